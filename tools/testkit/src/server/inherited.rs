//! What a server's parent may leave it: blocked signals, and an output with no room.
//! Each case takes the path of the executable, and any arguments that go before `ADDR`.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::mem::zeroed;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::ptr;

use super::Server;
use super::conventions::command;
use crate::Run;

/// Makes `command` start with every signal blocked.
pub fn block_signals(command: &mut Command) -> &mut Command {
    // SAFETY: the closure calls only async-signal-safe functions, on a set of its own.
    unsafe {
        command.pre_exec(|| {
            let mut all = zeroed();
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_SETMASK, &all, ptr::null_mut());
            Ok(())
        })
    }
}

/// A pipe with no room, whose writing end has the status `flags`, and how many bytes it holds.
pub fn full_pipe(flags: libc::c_int) -> (PipeReader, PipeWriter, usize) {
    let (reader, mut writer) = io::pipe().expect("a pipe");
    let descriptor = writer.as_raw_fd();
    let set = |flags: libc::c_int| {
        // SAFETY: this `fcntl` command takes no pointers.
        let status = unsafe { libc::fcntl(descriptor, libc::F_SETFL, flags) };
        assert_eq!(status, 0);
    };
    set(libc::O_NONBLOCK);
    let mut held = 0;
    while let Ok(count) = writer.write(&[0; 4096]) {
        held += count;
    }
    set(flags);
    (reader, writer, held)
}

/// A server that has got as far as it can without printing.
fn start_stuck(program: &[&str], output: PipeWriter) -> Server {
    let mut server = Server {
        process: command(program).stdout(output).start(),
        address: (Ipv4Addr::LOCALHOST, 0).into(),
    };
    server.wait_until_idle();
    server
}

pub fn a_signal_that_was_blocked_ends_it_cleanly(program: &[&str]) {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let server = Server::start(block_signals(&mut command(program)));
        server.process.signal(signal);
        server.process.wait().success();
    }
}

/// It has served nobody, so the signal may simply kill it.
pub fn a_full_output_cannot_keep_it_running(program: &[&str]) {
    let (_reader, writer, _) = full_pipe(0);
    let server = start_stuck(program, writer);
    server.process.signal(libc::SIGTERM);
    let finished = server.process.wait();
    assert!(
        finished.status.success() || finished.status.signal() == Some(libc::SIGTERM),
        "{finished:?}"
    );
}

pub fn the_first_line_waits_for_room_in_a_non_blocking_output(program: &[&str]) {
    let (mut reader, writer, held) = full_pipe(libc::O_NONBLOCK);
    let server = start_stuck(program, writer);
    reader.read_exact(&mut vec![0; held]).expect("a read");
    let (mut reader, mut line) = (BufReader::new(reader), String::new());
    reader.read_line(&mut line).expect("a read");
    assert!(line.starts_with("listening on "), "{line}");
    server.stop();
}
