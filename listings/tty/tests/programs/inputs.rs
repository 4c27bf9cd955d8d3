//! The filter on each kind of input, and `tty_poll_alarm` on its own descriptor.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::pty::{Pty, is_blocking};
use testkit::server::{Server, inherited::full_pipe};
use testkit::{Run, command, time_limit};

fn number(input: impl Into<Stdio>) -> Command {
    let mut number = command(env!("CARGO_BIN_EXE_tty_number"));
    number.stdin(input);
    number
}

/// Lines longer than a read, bytes that are not UTF-8, and no final newline.
fn awkward() -> (Vec<u8>, Vec<u8>) {
    let long = vec![0xff; 500_000];
    let input = [b"\n", &long[..], b"\r\n\0end"].concat();
    let output = [b"     1\t\n     2\t", &long[..], b"\r\n     3\t\0end"].concat();
    (input, output)
}

#[test]
fn a_terminal_gives_edited_lines_until_ctrl_d() {
    let pty = Pty::open();
    let mut running = number(pty.terminal.try_clone().unwrap()).start();
    pty.press(b"onx\x7fe\r");
    assert_eq!(running.read_line(), "     1\tone");
    assert!(is_blocking(&pty.terminal));
    pty.press(b"two\r\x04");
    assert_eq!(running.wait().success(), "     2\ttwo\n");
}

#[test]
fn a_pipe_stays_blocking() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut running = number(reader.try_clone().unwrap()).start();
    writer.write_all(b"one\n").unwrap();
    assert_eq!(running.read_line(), "     1\tone");
    assert!(is_blocking(&reader));
    drop(writer);
    assert_eq!(running.wait().success(), "");
    assert!(is_blocking(&reader));
}

#[test]
fn a_fatal_signal_leaves_the_pipe_blocking() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut running = number(reader.try_clone().unwrap()).start();
    writer.write_all(b"one\n").unwrap();
    running.read_line();
    running.signal(libc::SIGTERM);
    assert_eq!(running.wait().status.signal(), Some(libc::SIGTERM));
    assert!(is_blocking(&reader));
}

#[test]
fn a_file_is_not_appended_to_itself() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "one\n").unwrap();
    let mut number = number(file.reopen().unwrap());
    number.stdout(File::options().append(true).open(&file).unwrap());
    let mut running = number.start();
    // Panicking here kills it before it can fill the disk.
    while running.is_running() {
        assert_eq!(fs::metadata(&file).unwrap().len(), 4);
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(
        running.wait().failure(1),
        "tty_number: standard input: input file is output file\n"
    );
    assert_eq!(fs::read(&file).unwrap(), b"one\n");
}

#[test]
fn a_file_is_read_from_its_current_position() {
    let (input, output) = awkward();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[b"skip", &input[..]].concat()).unwrap();
    file.seek(io::SeekFrom::Start(4)).unwrap();
    let finished = number(file).run();
    assert!(finished.stdout == output);
    finished.success();
}

#[test]
fn a_tcp_connection_is_read() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    client.write_all(b"one\n").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let socket = OwnedFd::from(listener.accept().unwrap().0);
    assert_eq!(number(socket).run().success(), "     1\tone\n");
}

#[test]
fn one_socket_for_input_and_output_loses_nothing_to_a_slow_reader() {
    let (input, output) = awkward();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(time_limit())).unwrap();
    let theirs = OwnedFd::from(theirs);
    let running = number(theirs.try_clone().unwrap()).stdout(theirs).start();
    let mut sender = ours.try_clone().unwrap();
    let sending = thread::spawn(move || {
        sender.write_all(&input).unwrap();
        sender.shutdown(Shutdown::Write).unwrap();
    });
    let mut received = vec![0];
    ours.read_exact(&mut received).unwrap();
    thread::sleep(Duration::from_millis(200));
    ours.read_to_end(&mut received).unwrap();
    running.wait().success();
    sending.join().unwrap();
    assert!(received == output);
}

#[test]
fn each_kind_of_stream_is_opened_and_gets_its_flags_back() {
    let (pty, pipe) = (Pty::open(), io::pipe().unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    for input in [OwnedFd::from(pty.terminal), pipe.0.into(), socket.into()] {
        let mut open = command(env!("CARGO_BIN_EXE_tty_open"));
        let output = open.stdin(input.try_clone().unwrap()).run().success();
        assert!(output.ends_with("uv_close, blocking: false\n"), "{output}");
        assert!(is_blocking(&input));
    }
}

#[test]
fn the_alarm_waits_for_room_in_a_non_blocking_output() {
    let (reader, writer, held) = full_pipe(libc::O_NONBLOCK);
    let alarm = env!("CARGO_BIN_EXE_tty_poll_alarm");
    let process = command(alarm).arg("0").stdout(writer).start();
    let address = ([127, 0, 0, 1], 0).into();
    let mut stuck = Server { process, address };
    stuck.wait_until_idle();
    assert_eq!(&io::read_to_string(reader).unwrap()[held..], "it is time\n");
    stuck.process.wait().success();
}

#[test]
fn the_alarm_does_not_ring_early() {
    let due = SystemTime::now() + Duration::from_millis(300);
    let seconds = due.duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    let mut alarm = command(env!("CARGO_BIN_EXE_tty_poll_alarm"));
    assert_eq!(
        alarm.arg(seconds.to_string()).run().success(),
        "it is time\n"
    );
    assert!(SystemTime::now() >= due);
}
