//! Each program can be stopped, whatever it inherited and whatever it waits for.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::{TempDir, tempdir};
use testkit::server::inherited::{block_signals, full_pipe};
use testkit::{Run, command, time_limit, wait_until};

const RELOAD: &str = env!("CARGO_BIN_EXE_signal_reload");
const DRAIN: &str = env!("CARGO_BIN_EXE_signal_drain");
const STARTED: &str = r#"started: {"n": "1"}"#;

/// A folder with the settings `app.conf` and the named pipe `slow`.
fn folder() -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("app.conf"), "n = 1").unwrap();
    let made = Command::new("mkfifo")
        .arg(folder.path().join("slow"))
        .status();
    assert!(made.unwrap().success());
    folder
}

/// A program that may end with `exit`, which frees nothing, so it runs without valgrind.
fn unchecked(program: &str, file: &str, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command.arg(file).current_dir(folder);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[test]
fn a_mask_that_blocks_every_signal_changes_nothing() {
    let folder = folder();
    let mut service = block_signals(command(RELOAD).arg("app.conf").current_dir(&folder)).start();
    assert_eq!(service.read_line(), STARTED);
    service.signal(libc::SIGHUP);
    assert_eq!(service.read_line(), r#"reloaded: {"n": "1"}"#);
    service.signal(libc::SIGTERM);
    service.wait().success();

    let mut watch = block_signals(&mut command(env!("CARGO_BIN_EXE_signal_watch"))).start();
    assert_eq!(watch.read_line(), "watching");
    watch.signal(libc::SIGTERM);
    assert_eq!(watch.wait().success(), "stopping on signal 15\n");

    let mut drain = block_signals(&mut unchecked(DRAIN, "slow", &folder)).start();
    assert_eq!(drain.read_line(), "reading \"slow\"");
    drain.signal(libc::SIGTERM);
    fs::write(folder.path().join("slow"), "").unwrap();
    drain.wait().failure(143);
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn a_program_whose_output_is_full_ends_at_the_deadline() {
    let folder = folder();
    for program in [RELOAD, DRAIN] {
        let (_reader, writer, _) = full_pipe(0);
        let program = unchecked(program, "app.conf", &folder)
            .stderr(writer.try_clone().unwrap())
            .stdout(writer)
            .start();
        wait_until(|| program.catches(libc::SIGTERM));
        program.signal(libc::SIGTERM);
        program.wait().failure(1);
    }
}

#[test]
fn a_line_longer_than_a_pipe_reaches_a_slow_reader_whole() {
    let (folder, value) = (folder(), "\\".repeat(60_000));
    fs::write(folder.path().join("app.conf"), format!("n = {value}")).unwrap();
    let (reader, writer, _) = full_pipe(libc::O_NONBLOCK);
    let service = command(RELOAD)
        .arg("app.conf")
        .current_dir(&folder)
        .stdout(writer)
        .start();
    let reading = thread::spawn(move || {
        thread::sleep(Duration::from_millis(300));
        BufReader::new(reader).lines().next().unwrap().unwrap()
    });
    wait_until(|| reading.is_finished());
    let expected = format!("started: {{\"n\": {value:?}}}");
    assert!(reading.join().unwrap().trim_start_matches('\0') == expected);
    service.signal(libc::SIGTERM);
    service.wait().success();
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn a_service_whose_reload_is_stuck_ends_at_the_deadline() {
    let folder = folder();
    let mut service = unchecked(RELOAD, "app.conf", &folder).start();
    assert_eq!(service.read_line(), STARTED);
    let path = folder.path().join("app.conf");
    fs::rename(folder.path().join("slow"), &path).unwrap();
    service.signal(libc::SIGHUP);
    let opening = thread::spawn(|| fs::File::create(path).unwrap());
    wait_until(|| opening.is_finished());
    let _writer = opening.join().unwrap();
    service.signal(libc::SIGTERM);
    assert_eq!(
        service.wait().failure(1),
        "signal_reload: gave up waiting for a file\n"
    );
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn a_drain_has_a_deadline() {
    let folder = folder();
    let mut drain = unchecked(DRAIN, "slow", &folder).start();
    assert_eq!(drain.read_line(), "reading \"slow\"");
    drain.signal(libc::SIGTERM);
    let errors = drain.wait().failure(1);
    assert!(errors.ends_with("signal_drain: gave up waiting for a file\n"));
}

#[test]
fn copies_of_a_ctrl_c_do_not_kill_a_service_on_its_way_out() {
    let folder = folder();
    let mut service = unchecked(RELOAD, "app.conf", &folder).start();
    assert_eq!(service.read_line(), STARTED);
    let began = Instant::now();
    while service.is_running() && began.elapsed() < time_limit() {
        service.signal(libc::SIGINT);
        thread::sleep(Duration::from_micros(20));
    }
    service.wait().success();
}
