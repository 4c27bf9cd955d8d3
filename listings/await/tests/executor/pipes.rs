//! Children, pipes, terminals, the standard streams, and the `futures-io` adapter on each.

use std::env;
use std::io::ErrorKind;

use await_uv::{Command, Stdin, Stdio, Stdout, timeout};
use futures::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, io, join};

use crate::system::{play_role, wait_for_stragglers};
use crate::{FLOOD, MOMENT, connection, pattern, run};

fn role(name: &str) -> Command {
    play_role();
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("ROLE", name);
    command
}

pub fn a_childs_output_is_collected() {
    let mut command = role("report");
    let output = run(async move { command.arg("one").output().await.unwrap() });
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(output.stdout, br#"["one"] None"#);
    assert!(!output.stderr.is_empty());
}

pub fn a_dropped_wait_loses_no_status_and_a_dropped_child_leaves_no_zombie() {
    let mut command = role("sleep");
    let mut left = run(async move {
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        assert!(timeout(MOMENT, child.wait()).await.is_err());
        child.kill().await.unwrap();
        assert!(!child.wait().await.unwrap().success());
        command.spawn().unwrap()
    });
    assert!(run(async move { left.wait().await }).is_err());
    wait_for_stragglers();
}

/// The child copies its standard input to its standard output, also through the adapter.
pub fn a_child_that_is_not_read_holds_up_its_writer_and_loses_nothing() {
    if env::var_os("COPY").is_some() {
        return run(async {
            let mut output = Stdout::new().unwrap().compat();
            io::copy_buf(Stdin::new().unwrap().compat(), &mut output)
                .await
                .unwrap();
            output.close().await.unwrap();
        });
    }
    run(async {
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .env("COPY", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let sent = pattern(4 << 20);
        assert!(timeout(MOMENT, input.write(&sent)).await.is_err());
        let mut all = output.read().await.unwrap().unwrap().to_vec();
        // This waits for the first write, which cannot finish while nobody reads.
        assert!(timeout(MOMENT * 50, input.write(b"never")).await.is_err());
        let (mut input, mut output) = (input.compat(), output.compat());
        let (closed, read) = join!(input.close(), io::copy_buf(&mut output, &mut all));
        closed.and(read).unwrap();
        assert!(all == sent && child.wait().await.unwrap().success());
    });
}

pub fn the_adapter_carries_lines_and_a_flood_and_then_the_end() {
    run(async {
        let (near, far) = connection().await;
        let (mut near, mut far) = (near.split().1.compat(), far.compat());
        let send = async {
            near.write_all(b"first\n").await?;
            near.write_all(&pattern(FLOOD)).await?;
            near.close().await?;
            near.close().await
        };
        let (mut line, mut rest) = (String::new(), Vec::with_capacity(FLOOD));
        let receive = async {
            far.read_line(&mut line).await?;
            io::copy_buf(&mut far, &mut rest).await
        };
        let (sent, received) = join!(send, receive);
        sent.and(received).unwrap();
        assert!(line == "first\n" && rest == pattern(FLOOD));
    });
}

/// Only a timer ends each loop, so it hangs unless the future yields.
pub fn what_is_always_ready_still_yields() {
    let mut command = role("cat");
    run(async move {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut pipe = child.stdout.take().unwrap().compat();
        child.wait().await.unwrap();
        assert_eq!(pipe.read(&mut [0]).await.unwrap(), 0);
        for kind in 0..4 {
            let busy = async {
                loop {
                    match kind {
                        0 => assert_eq!(pipe.read(&mut [0]).await.unwrap(), 0),
                        1 => pipe.flush().await.unwrap(),
                        2 => child.kill().await.unwrap(),
                        _ => assert!(Command::new("\0").output().await.is_err()),
                    }
                }
            };
            assert_eq!(
                timeout(MOMENT, busy).await.unwrap_err().kind(),
                ErrorKind::TimedOut
            );
        }
    });
}

#[cfg(unix)]
pub fn a_dropped_accept_on_a_unix_socket_loses_no_connection() {
    use await_uv::{UnixListener, UnixStream};
    run(async {
        let path = env::temp_dir().join(format!("await-uv-test-{}", std::process::id()));
        let mut listener = UnixListener::bind(&path).unwrap();
        assert!(timeout(MOMENT, listener.accept()).await.is_err());
        for byte in 0..3 {
            let mut client = UnixStream::connect(&path).await.unwrap();
            client.write(&[byte]).await.unwrap();
        }
        for byte in 0..3 {
            let mut server = listener.accept().await.unwrap();
            assert_eq!(*server.read().await.unwrap().unwrap(), [byte]);
        }
        drop(listener);
        assert_eq!(
            UnixStream::connect(&path).await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
    });
}

#[cfg(unix)]
pub fn a_terminal_gives_single_keys() {
    let (mut master, slave) = crate::system::terminal();
    run(async move {
        let mut tty = await_uv::Tty::open(&slave).unwrap();
        tty.set_raw_mode(true).unwrap();
        std::io::Write::write_all(&mut master, b"q").unwrap();
        assert_eq!(*tty.read().await.unwrap().unwrap(), *b"q");
        assert_eq!(tty.size().unwrap(), (80, 24));
        tty.compat().close().await.unwrap();
    });
}
