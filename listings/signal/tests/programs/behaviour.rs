//! Signals that arrive while a program is busy. A FIFO holds it at a known point.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::thread;

use testkit::{Run, command, wait_until};

fn make_fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
fn hangups_during_a_reload_cause_exactly_one_more() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.conf");
    fs::write(&path, "n = 1").unwrap();
    let mut service = command(env!("CARGO_BIN_EXE_signal_reload"))
        .arg(&path)
        .start();
    assert_eq!(service.read_line(), r#"started: {"n": "1"}"#);

    fs::remove_file(&path).unwrap();
    make_fifo(&path);
    service.signal(libc::SIGHUP);
    let opening = thread::spawn({
        let path = path.clone();
        || File::create(path).unwrap()
    });
    wait_until(|| opening.is_finished());
    let mut slow = opening.join().unwrap();
    fs::remove_file(&path).unwrap();
    fs::write(&path, "n = 3").unwrap();
    for _ in 0..3 {
        service.signal(libc::SIGHUP);
        service.signal(libc::SIGUSR1);
        assert_eq!(service.read_line(), r#"in force: {"n": "1"}"#);
    }
    // Two threads may take the two signals, so let the last SIGHUP's handler finish.
    let tasks = format!("/proc/{}/task", service.pid());
    wait_until(|| {
        fs::read_dir(&tasks).unwrap().all(|task| {
            let status = fs::read_to_string(task.unwrap().path().join("status")).unwrap();
            status.contains("State:\tS") && status.contains("ShdPnd:\t0000000000000000")
        })
    });

    slow.write_all(b"n = 2").unwrap();
    drop(slow);
    assert_eq!(service.read_line(), r#"reloaded: {"n": "2"}"#);
    assert_eq!(service.read_line(), r#"reloaded: {"n": "3"}"#);
    service.signal(libc::SIGTERM);
    assert_eq!(service.wait().success(), "");
}

#[test]
fn a_copy_of_a_signal_leaves_the_drain_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slow");
    make_fifo(&path);
    let mut drain = command(env!("CARGO_BIN_EXE_signal_drain"))
        .arg(&path)
        .start();
    drain.read_line();
    // Two kinds of signal cannot be merged, and both wait until the program continues.
    for signal in [libc::SIGSTOP, libc::SIGINT, libc::SIGTERM, libc::SIGCONT] {
        drain.signal(signal);
    }
    let writing = thread::spawn(|| fs::write(path, "hello").unwrap());
    wait_until(|| writing.is_finished());
    assert!(drain.read_line().ends_with(": 5 bytes"));
}

#[test]
fn a_later_sigint_ends_a_drain_whose_output_is_full() {
    let mut drain = Command::new(env!("CARGO_BIN_EXE_signal_drain"));
    // The first line is more than a pipe holds, and nobody reads it.
    let (_reader, writer) = std::io::pipe().unwrap();
    let drain = drain.arg("x".repeat(100_000)).stdout(writer).start();
    wait_until(|| drain.catches(libc::SIGINT));
    drain.signal(libc::SIGINT);
    thread::sleep(std::time::Duration::from_secs(2));
    drain.signal(libc::SIGINT);
    assert_eq!(drain.wait().status.code(), Some(130));
}
