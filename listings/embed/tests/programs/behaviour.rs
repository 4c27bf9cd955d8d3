//! The programs, from outside.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use testkit::server::{Server, inherited::block_signals};
use testkit::{Run, Running, command, time_limit, uninterrupted, valgrind};

const REUSEPORT: &str = env!("CARGO_BIN_EXE_embed_reuseport");
const RANDOM: &str = env!("CARGO_BIN_EXE_embed_random");

testkit::server_tests!(REUSEPORT);

#[test]
fn a_second_copy_shares_the_port() {
    let first = Server::start(command(REUSEPORT).env("LOOPS", "1"));
    let address = first.address.to_string();
    let second = Server::start(command(REUSEPORT).env("LOOPS", "1").arg(address));
    first.stop();
    let greeting = BufReader::new(second.connect()).lines().next();
    assert_eq!(greeting.unwrap().unwrap(), "loop 0");
    second.stop();
}

#[test]
fn a_bad_number_of_loops_is_wrong_usage() {
    for loops in ["0", "257"] {
        let message = command(REUSEPORT).env("LOOPS", loops).run().failure(2);
        assert!(message.starts_with("usage"), "{message}");
    }
}

#[test]
fn a_loop_that_cannot_start_ends_the_others() {
    if valgrind::enabled() {
        return; // valgrind keeps descriptors of its own under the limit
    }
    let script = "ulimit -n 40; LOOPS=64 exec \"$0\"";
    let message = command("bash")
        .args(["-c", script, REUSEPORT])
        .run()
        .failure(1);
    assert!(message.contains("Too many open files"), "{message}");
}

#[test]
fn at_the_descriptor_limit_every_loop_keeps_room_and_sleeps() {
    let script = "ulimit -n 64; LOOPS=4 exec \"$0\"";
    let mut bash = Command::new("bash"); // valgrind keeps descriptors of its own under the limit
    bash.args(["-c", script, REUSEPORT]);
    let mut server = Server::start(bash.stdout(Stdio::piped()).stderr(Stdio::piped()));
    let before = server.descriptors();
    let crowd: Vec<_> = (0..600).map(|_| server.connect()).collect();
    let is_greeted =
        |mut client: &std::net::TcpStream| uninterrupted(|| client.read(&mut [0; 16])).unwrap() > 0;
    let greeted = crowd.iter().filter(|client| is_greeted(client)).count();
    assert_ne!(greeted, 0);
    server.wait_until_idle();
    assert!(server.descriptors() <= 64 - 4);

    drop(crowd);
    server.wait_for_descriptors(before);
    assert!(is_greeted(&server.connect()));
    server.stop();
}

#[test]
fn an_inherited_mask_does_not_keep_it_running() {
    Server::start(block_signals(&mut command(REUSEPORT))).stop();
}

/// Starting this many loops takes long enough for the signal to fall among them.
#[test]
fn one_signal_during_start_up_stops_every_loop() {
    let mut command = Command::new(REUSEPORT);
    let mut program = command.env("LOOPS", "64").stdout(Stdio::null()).start();
    let threads = format!("/proc/{}/task", program.pid());
    while fs::read_dir(&threads).unwrap().count() < 3 {
        assert!(program.is_running());
        thread::yield_now();
    }
    program.signal(libc::SIGTERM);
    program.wait().success();
}

fn wait_until_asleep(program: &Running) {
    let status = format!("/proc/{}/status", program.pid());
    let deadline = Instant::now() + time_limit();
    while !fs::read_to_string(&status).unwrap().contains("State:\tS") {
        assert!(Instant::now() < deadline, "it never sleeps");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_full_output_does_not_keep_it_running() {
    let (mut output, _unread) = UnixStream::pair().unwrap();
    output.set_nonblocking(true).unwrap();
    while output.write(&[0; 4096]).is_ok() {}
    output.set_nonblocking(false).unwrap();
    let program = Command::new(REUSEPORT)
        .stdout(OwnedFd::from(output))
        .start();
    wait_until_asleep(&program);
    thread::sleep(Duration::from_millis(100)); // time to start its loops, if it were going to
    program.signal(libc::SIGTERM);
    assert_eq!(program.wait().status.signal(), Some(libc::SIGTERM));
}

#[test]
fn a_token_waits_for_room_in_a_non_blocking_output() {
    let (mut reader, output) = std::io::pipe().unwrap();
    // SAFETY: the call takes no pointers.
    unsafe { libc::fcntl(output.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    let program = command(RANDOM).arg("65536").stdout(output).start();
    reader.read_exact(&mut [0]).unwrap();
    wait_until_asleep(&program); // the token is twice the size of the pipe
    let rest = reader.read_to_end(&mut Vec::new()).unwrap();
    program.wait().success();
    assert_eq!(rest, 2 * 65536);
}

#[test]
fn the_outer_loop_serves_libuv_while_input_is_open_and_then_sleeps() {
    let mut program = command(env!("CARGO_BIN_EXE_embed_poll"))
        .stdin(Stdio::piped())
        .start();
    let mut input = program.take_stdin();
    for _ in 0..2 {
        input.write_all(b"x").unwrap();
        assert_eq!(program.read_line(), "outer: read 1 bytes");
        assert_eq!(program.read_line(), "libuv: the timer fired");
        assert_eq!(program.read_line(), "libuv: the job is done");
        wait_until_asleep(&program);
    }
    drop(input);
    assert_eq!(program.wait().success(), "");
}

#[test]
fn a_stall_is_measured_and_is_not_counted_as_idle() {
    let finished = command(env!("CARGO_BIN_EXE_embed_stalls")).run();
    assert!(finished.status.success(), "{}", finished.stderr);
    let numbers = |line: &str| -> Vec<u64> { line.split(' ').flat_map(str::parse).collect() };
    let stall = finished
        .stderr
        .lines()
        .find(|line| line.contains("compress"));
    let busy = numbers(stall.unwrap())[0];
    let summary = String::from_utf8(finished.stdout).unwrap();
    let [idle, total] = numbers(summary.lines().last().unwrap())[..] else {
        panic!("{summary}");
    };
    // A loaded machine may add reports, but none of them may hold time spent waiting.
    let reported: u64 = finished.stderr.lines().map(|line| numbers(line)[0]).sum();
    assert!(
        busy >= 120 && idle > 0 && idle + reported <= total,
        "{busy}, {summary}"
    );
}

#[test]
fn a_long_token_is_filled_to_its_end_and_never_repeats() {
    let tokens = [(); 2].map(|()| command(RANDOM).arg("65536").run().success());
    let mut blocks = HashSet::new();
    for token in &tokens {
        assert_eq!(token.trim_end().len(), 2 * 65536);
        for block in token.trim_end().as_bytes().chunks(32) {
            assert!(blocks.insert(block));
        }
    }
}

#[test]
fn a_token_that_cannot_be_written_is_a_failure() {
    let full = File::create("/dev/full").unwrap();
    let message = command(RANDOM).stdout(full).run().failure(1);
    assert!(message.contains("No space left"), "{message}");
}
