//! Each program can be stopped, whatever it inherited, and leaves no process behind.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::os::fd::FromRawFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::{NamedTempFile, tempdir};
use testkit::server::inherited::{block_signals, full_pipe};
use testkit::{Run, Running, command, time_limit, wait_until};

const RUN: &str = env!("CARGO_BIN_EXE_watch_run");
/// Each of these prints a line as it starts, in a folder that holds `notes`.
const PROGRAMS: [(&str, &[&str], &str); 3] = [
    (env!("CARGO_BIN_EXE_watch_events"), &["."], "watching \".\""),
    (
        env!("CARGO_BIN_EXE_watch_poll"),
        &["missing"],
        "no such file or directory",
    ),
    (RUN, &["notes", "--", "true"], "-- exited with status 0"),
];

fn folder() -> tempfile::TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("notes"), "").unwrap();
    folder
}

fn start(file: &NamedTempFile, script: &str) -> Running {
    let mut runner = command(RUN);
    runner.arg(file.path()).args(["--", "bash", "-c", script]);
    runner.stdin(Stdio::piped()).start()
}

fn exists(pid: &str) -> bool {
    Path::new("/proc").join(pid).exists()
}

#[test]
fn a_mask_that_blocks_every_signal_changes_nothing() {
    let folder = folder();
    for (program, arguments, line) in PROGRAMS {
        let mut program = command(program);
        program.args(arguments).current_dir(&folder);
        let mut program = block_signals(&mut program).start();
        assert_eq!(program.read_line(), line);
        program.signal(libc::SIGTERM);
        assert_eq!(program.wait().success(), "");
    }
}

#[test]
fn a_full_output_that_does_not_block_loses_nothing() {
    let folder = folder();
    for (program, arguments, line) in PROGRAMS {
        let (reader, writer, _) = full_pipe(libc::O_NONBLOCK);
        let program = command(program)
            .args(arguments)
            .current_dir(&folder)
            .stdout(writer)
            .start();
        thread::sleep(Duration::from_millis(300));
        let first = BufReader::new(&reader).lines().next().unwrap().unwrap();
        assert_eq!(first.trim_start_matches('\0'), line);
        program.signal(libc::SIGTERM);
        program.wait().success();
    }
}

#[test]
#[ignore = "waits out deadlines; run by `cargo xtask test`"]
fn one_sigterm_ends_a_program_whose_output_is_full() {
    let folder = folder();
    for (program, arguments, _) in PROGRAMS {
        let (_reader, writer, _) = full_pipe(0);
        let mut program = Command::new(program);
        program.args(arguments).current_dir(&folder);
        let program = program
            .stderr(writer.try_clone().unwrap())
            .stdout(writer)
            .start();
        wait_until(|| program.catches(libc::SIGTERM));
        thread::sleep(Duration::from_millis(300));
        program.signal(libc::SIGTERM);
        // 1 says that a line was lost. A `watch_poll` that had not yet polled gives 0.
        assert!(matches!(program.wait().status.code(), Some(0 | 1)));
    }
}

#[test]
fn a_signal_is_passed_on_and_a_second_one_kills() {
    let script = "trap 'echo refused' TERM; echo ready; while :; do read -t 0.05; done";
    let file = NamedTempFile::new().unwrap();
    let mut runner = start(&file, script);
    assert_eq!(runner.read_line(), "ready");
    runner.signal(libc::SIGTERM);
    assert_eq!(runner.read_line(), "refused");
    thread::sleep(Duration::from_millis(600)); // Any sooner, it would be a copy.
    runner.signal(libc::SIGTERM);
    assert_eq!(runner.wait().success(), "-- killed by signal 9\n");
}

#[test]
fn a_copy_of_a_signal_leaves_the_command_its_grace() {
    let script = "trap 'sleep 0.2; exit 7' TERM HUP; echo ready; while :; do read -t 0.05; done";
    let file = NamedTempFile::new().unwrap();
    let mut runner = start(&file, script);
    assert_eq!(runner.read_line(), "ready");
    // Two kinds of signal cannot be merged, and both wait until the program continues.
    for signal in [libc::SIGSTOP, libc::SIGHUP, libc::SIGTERM, libc::SIGCONT] {
        runner.signal(signal);
    }
    assert_eq!(runner.wait().success(), "-- exited with status 7\n");
}

#[test]
fn copies_of_a_ctrl_c_do_not_kill_a_program_on_its_way_out() {
    let folder = folder();
    for (program, arguments, line) in PROGRAMS {
        let mut program = Command::new(program);
        program.args(arguments).current_dir(&folder);
        let mut program = program.stdout(Stdio::piped()).start();
        assert_eq!(program.read_line(), line);
        let began = Instant::now();
        while program.is_running() && began.elapsed() < time_limit() {
            program.signal(libc::SIGINT);
            thread::sleep(Duration::from_micros(20));
        }
        program.wait().success();
    }
}

#[test]
fn sigterm_ends_a_command_that_waits_for_a_named_pipe() {
    let folder = folder();
    let pipe = folder.path().join("pipe");
    Command::new("mkfifo").arg(&pipe).run().success();
    let mut runner = command(RUN);
    runner.args(["pipe", "--", "sh", "-c", "echo ready; exec cat pipe"]);
    let mut runner = runner.current_dir(&folder).start();
    assert_eq!(runner.read_line(), "ready");
    runner.signal(libc::SIGTERM);
    assert_eq!(runner.wait().success(), "-- killed by signal 15\n");
}

#[test]
fn children_orphans_and_other_sessions_all_end() {
    let script = "sleep 600 & echo $!; (setsid sleep 600 & echo $!); wait";
    let file = NamedTempFile::new().unwrap();
    for signal in [libc::SIGTERM, libc::SIGHUP] {
        let mut runner = start(&file, script);
        let pids = [runner.read_line(), runner.read_line()];
        runner.signal(signal);
        assert_eq!(
            runner.wait().success(),
            format!("-- killed by signal {signal}\n")
        );
        assert!(!pids.iter().any(|pid| exists(pid)));
    }
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn what_an_earlier_run_left_is_killed_at_the_deadline() {
    let file = NamedTempFile::new().unwrap();
    let mut runner = start(&file, "trap '' TERM; sleep 600 & echo $!");
    let pid = runner.read_line();
    assert_eq!(runner.read_line(), "-- exited with status 0");
    runner.signal(libc::SIGTERM);
    assert_eq!(runner.wait().success(), "");
    assert!(!exists(&pid));
}

#[test]
fn a_reader_that_the_shell_started_is_left_to_finish() {
    let script = r#"exec "$0" notes -- sh -c 'echo ready; exec sleep 600' > >(cat)"#;
    let folder = folder();
    let mut shell = Command::new("bash");
    shell.args(["-c", script, RUN]).current_dir(&folder);
    let mut runner = shell.stdout(Stdio::piped()).start();
    assert_eq!(runner.read_line(), "ready");
    runner.signal(libc::SIGTERM);
    assert_eq!(runner.wait().success(), "-- killed by signal 15\n");
}

/// `setsid` takes its command out of the group that `Running` kills.
struct KillOnDrop(i32);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(-self.0, libc::SIGKILL) };
    }
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn the_command_reads_the_terminal_and_gets_one_ctrl_c_before_the_deadline() {
    let (mut near, mut far) = (0, 0);
    // SAFETY: the name and the settings may be null, and both descriptors are new.
    let (mut keyboard, terminal) = unsafe {
        let (name, settings, size) = (std::ptr::null_mut(), std::ptr::null(), std::ptr::null());
        assert_eq!(libc::openpty(&mut near, &mut far, name, settings, size), 0);
        (fs::File::from_raw_fd(near), fs::File::from_raw_fd(far))
    };
    let script = "trap 'echo interrupted' INT; echo $PPID; read word </dev/tty; echo $word
                  while :; do read -t 0.05; done";
    let folder = folder();
    let mut session = Command::new("setsid");
    session.args(["--ctty", "--wait", RUN, "notes", "--", "bash", "-c", script]);
    let mut runner = session
        .current_dir(&folder)
        .stdin(terminal)
        .stdout(Stdio::piped())
        .start();
    let pid: i32 = runner.read_line().parse().unwrap();
    let _group = KillOnDrop(pid);
    keyboard.write_all(b"typed\n").unwrap();
    assert_eq!(runner.read_line(), "typed");

    // Hold the runner back, so that the kernel cannot merge a second SIGINT with the first.
    // SAFETY: `kill` takes no pointers.
    let send = |signal| assert_eq!(unsafe { libc::kill(pid, signal) }, 0);
    send(libc::SIGSTOP);
    keyboard.write_all(b"\x03").unwrap();
    assert_eq!(runner.read_line(), "interrupted");
    send(libc::SIGCONT);
    assert_eq!(runner.wait().success(), "-- killed by signal 9\n");
}
