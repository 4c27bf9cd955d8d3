//! `process_unix_server`: echoing, and the life of the socket's file.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::{env, fs, process, thread};

use crate::support::{full_pipe, wait_until_asleep};
use testkit::server::inherited::block_signals;
use testkit::{Run, Running, command, time_limit};

const PROGRAM: &str = env!("CARGO_BIN_EXE_process_unix_server");

/// A socket's path, in a folder that is removed on drop.
struct Socket(PathBuf);

impl Socket {
    fn new(name: &str) -> Self {
        let folder = env::temp_dir().join(format!("unix-server-{}-{name}", process::id()));
        fs::create_dir(&folder).unwrap();
        Self(folder.join("s"))
    }

    fn serve(&self) -> Running {
        let mut server = command(PROGRAM).arg(&self.0).start();
        assert_eq!(
            server.read_line(),
            format!("listening on {}", self.0.display())
        );
        server
    }

    fn connect(&self) -> UnixStream {
        let client = UnixStream::connect(&self.0).unwrap();
        client.set_read_timeout(Some(time_limit())).unwrap();
        client
    }

    fn assert_echoes(&self, length: usize) {
        let sent: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
        let client = self.connect();
        let mut received = Vec::new();
        thread::scope(|scope| {
            scope.spawn(|| {
                (&client).write_all(&sent).unwrap();
                client.shutdown(Shutdown::Write).unwrap();
            });
            (&client).read_to_end(&mut received).unwrap();
        });
        assert!(received == sent);
    }

    fn stop(&self, server: Running) {
        server.signal(libc::SIGINT);
        server.wait().success();
        assert!(!self.0.exists());
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.0.parent().unwrap());
    }
}

#[test]
fn it_replaces_a_stale_socket_and_outlives_a_client_that_leaves() {
    let socket = Socket::new("stale");
    // Not `UnixListener`: a child that another test is starting could hold it open.
    drop(socket.serve()); // SIGKILL
    assert!(socket.0.exists());
    let server = socket.serve();
    socket.connect().write_all(b"never read back").unwrap();
    socket.assert_echoes(2 << 20);
    socket.stop(server);
}

#[test]
fn it_leaves_a_live_socket_alone() {
    let socket = Socket::new("live");
    let _owner = UnixListener::bind(&socket.0).unwrap();
    let message = command(PROGRAM).arg(&socket.0).run().failure(1);
    assert!(message.contains("already in use"), "{message}");
    drop(socket.connect());
}

#[test]
fn a_long_path_is_refused_and_not_cut_short() {
    let socket = Socket::new("long");
    let path = socket.0.with_file_name("s".repeat(120));
    let message = command(PROGRAM).arg(&path).run().failure(1);
    assert!(message.contains("invalid argument"), "{message}");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 0);
}

#[test]
fn an_empty_path_is_wrong_usage() {
    assert!(
        command(PROGRAM)
            .arg("")
            .run()
            .failure(2)
            .starts_with("usage")
    );
}

#[test]
fn a_live_socket_with_a_full_backlog_does_not_hold_it_up() {
    let socket = Socket::new("backlog");
    let owner = UnixListener::bind(&socket.0).unwrap();
    // SAFETY: `listen` takes no pointers.
    assert_eq!(unsafe { libc::listen(owner.as_raw_fd(), 0) }, 0);
    let _waiting = socket.connect();
    let message = command(PROGRAM).arg(&socket.0).run().failure(1);
    assert!(message.contains("already in use"), "{message}");
}

#[test]
fn it_leaves_a_stale_socket_to_a_server_that_is_replacing_it() {
    let socket = Socket::new("race");
    drop(socket.serve()); // SIGKILL
    let folder = fs::File::open(socket.0.parent().unwrap()).unwrap();
    // SAFETY: `flock` takes no pointers.
    assert_eq!(unsafe { libc::flock(folder.as_raw_fd(), libc::LOCK_EX) }, 0);
    let message = command(PROGRAM).arg(&socket.0).run().failure(1);
    assert!(message.contains("already in use"), "{message}");
}

#[test]
fn an_inherited_mask_does_not_keep_it_running() {
    let socket = Socket::new("mask");
    let mut server = block_signals(command(PROGRAM).arg(&socket.0)).start();
    server.read_line();
    socket.stop(server);
}

#[test]
fn a_full_output_does_not_keep_it_running() {
    let socket = Socket::new("full");
    let (_reader, writer) = full_pipe();
    let server = command(PROGRAM).arg(&socket.0).stdout(writer).start();
    wait_until_asleep(server.pid());
    server.signal(libc::SIGTERM);
    assert_eq!(server.wait().status.signal(), Some(libc::SIGTERM));
    assert!(!socket.0.exists());
}

#[test]
fn a_path_cannot_forge_a_line() {
    let socket = Socket::new("line");
    let mut server = command(PROGRAM)
        .arg(socket.0.with_file_name("a\nb"))
        .start();
    assert!(server.read_line().ends_with(r"/a\nb"));
}
