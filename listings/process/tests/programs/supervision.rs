//! No part of a command outlives the program that runs it, however that was started.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::{env, process};

use crate::support::{full_pipe, set_action, set_nonblocking, state, wait_until_asleep};
use testkit::server::inherited::block_signals;
use testkit::{Run, Running, command, time_limit, wait_until};

const CAPTURE: &[&str] = &[env!("CARGO_BIN_EXE_process_capture")];
const FEED: &[&str] = &[env!("CARGO_BIN_EXE_process_feed")];
const PIPELINE: &[&str] = &[env!("CARGO_BIN_EXE_process_pipeline"), "true", "|"];
const TIMEOUT: &[&str] = &[env!("CARGO_BIN_EXE_process_timeout"), "600"];
const SUPERVISORS: [&[&str]; 4] = [CAPTURE, FEED, PIPELINE, TIMEOUT];

fn shell(program: &[&str], script: &str) -> Command {
    let mut command = command(program[0]);
    command.args(&program[1..]).args(["sh", "-c", script]);
    // The tests themselves may have been started in the background, or by `nohup`.
    for signal in [libc::SIGHUP, libc::SIGINT] {
        set_action(&mut command, signal, libc::SIG_DFL);
    }
    command
}

/// Starts a script that writes a pid to the file `$PID`, and returns that pid too.
fn start_for_pid(command: &mut Command) -> (Running, i32) {
    let name = format!(
        "supervision-{}-{:?}",
        process::id(),
        std::thread::current().id()
    );
    let path = env::temp_dir().join(name);
    let running = command.env("PID", &path).start();
    let read = || fs::read_to_string(&path).ok()?.trim().parse().ok();
    wait_until(|| read().is_some());
    let pid = read().unwrap();
    fs::remove_file(path).unwrap();
    (running, pid)
}

fn assert_signal_ends_all(program: &[&str], signal: i32, script: &str) {
    let (running, pid) = start_for_pid(&mut shell(program, script));
    running.signal(signal);
    let finished = running.wait();
    assert_eq!(
        finished.status.signal(),
        Some(signal),
        "{program:?}: {finished:?}"
    );
    assert_eq!(state(pid), None, "{program:?}");
}

#[test]
fn a_signal_ends_the_descendants() {
    for program in SUPERVISORS {
        for signal in [libc::SIGTERM, libc::SIGHUP] {
            assert_signal_ends_all(program, signal, "sleep 600 & echo $! > $PID; wait");
        }
    }
}

#[test]
fn a_signal_ends_an_orphan_in_a_session_of_its_own() {
    let script = "pid=$(setsid sleep 60 >/dev/null & echo $!); echo $pid > $PID; exec sleep 600";
    for program in SUPERVISORS {
        assert_signal_ends_all(program, libc::SIGTERM, script);
    }
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn a_descendant_that_ignores_the_signal_is_killed_at_the_deadline() {
    let script = r#"sh -c 'trap "" INT TERM; echo $$ > $PID; exec sleep 600' & wait"#;
    for program in [CAPTURE, TIMEOUT] {
        assert_signal_ends_all(program, libc::SIGINT, script);
    }
}

#[test]
fn an_orphan_that_ends_is_reaped() {
    let script = "pid=$(true & echo $!); while kill -0 $pid 2>/dev/null; do sleep 0.01; done";
    for program in [CAPTURE, TIMEOUT] {
        shell(program, script).run().success();
    }
}

/// `run` reads the outputs to their end, and any survivor would hold them open.
#[test]
fn the_limit_covers_the_descendants() {
    for script in ["sleep 600; true", "sleep 600 &", "setsid sleep 60 & wait"] {
        let message = shell(&[TIMEOUT[0], "0.2"], script).run().failure(124);
        assert!(message.contains("timed out"), "{message}");
    }
}

#[test]
fn a_background_job_may_finish_within_the_limit() {
    let script = "{ while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late; } &";
    assert_eq!(shell(TIMEOUT, script).run().success(), "late\n");
}

#[test]
fn a_child_from_before_the_exec_is_no_part_of_the_command() {
    let script = r#"sleep 600 >/dev/null 2>&1 & echo $! > $PID; exec "$0" 600 echo done"#;
    let mut outer = Command::new("sh");
    outer
        .args(["-c", script, TIMEOUT[0]])
        .stdout(Stdio::piped());
    let (mut running, pid) = start_for_pid(&mut outer);
    assert_eq!(running.read_line(), "done");
    wait_until(|| !running.is_running());
    assert!(matches!(state(pid), Some('S' | 'R' | 'D')));
}

#[test]
fn capture_leaves_nothing_when_it_gives_up() {
    let script = "setsid sleep 60 & echo $! > $PID; cat /dev/zero";
    let (running, pid) = start_for_pid(&mut shell(CAPTURE, script));
    assert!(running.wait().failure(1).contains("more than 64 MiB"));
    assert_eq!(state(pid), None);
}

#[test]
fn an_inherited_mask_or_an_ignored_sigchld_hides_no_exit() {
    for program in SUPERVISORS {
        block_signals(&mut shell(program, "exit 3"))
            .run()
            .failure(3);
        set_action(&mut shell(program, "exit 3"), libc::SIGCHLD, libc::SIG_IGN)
            .run()
            .failure(3);
    }
    block_signals(&mut command(env!("CARGO_BIN_EXE_process_exit_first")))
        .run()
        .success();
}

#[test]
fn nohup_is_respected() {
    for program in [CAPTURE, TIMEOUT] {
        let mut command = shell(program, "kill -HUP $PPID; sleep 0.05; exit 3");
        set_action(&mut command, libc::SIGHUP, libc::SIG_IGN)
            .run()
            .failure(3);
    }
}

#[test]
fn a_full_output_does_not_keep_a_signal_out() {
    for program in SUPERVISORS {
        let (_reader, writer) = full_pipe();
        let mut command = shell(program, "echo $$ > $PID; echo more");
        let (running, _) = start_for_pid(command.stdout(writer));
        wait_until_asleep(running.pid());
        running.signal(libc::SIGTERM);
        assert_eq!(running.wait().status.signal(), Some(libc::SIGTERM));
    }
}

#[test]
fn a_non_blocking_output_gets_everything() {
    for program in SUPERVISORS {
        let (mut reader, writer) = full_pipe();
        set_nonblocking(&writer, true);
        let running = shell(program, "head -c 1000000 /dev/zero")
            .stdout(writer)
            .start();
        wait_until_asleep(running.pid());
        let mut output = Vec::new();
        reader.read_to_end(&mut output).unwrap();
        assert_eq!(output.iter().filter(|&&byte| byte == 0).count(), 1_000_000);
        running.wait().success();
    }
}

#[test]
fn feed_waits_for_a_non_blocking_input() {
    let (reader, mut writer) = io::pipe().unwrap();
    set_nonblocking(&reader, true);
    writer.write_all(b"early ").unwrap();
    let running = shell(FEED, "cat").stdin(reader).start();
    wait_until_asleep(running.pid());
    writer.write_all(b"late").unwrap();
    drop(writer);
    assert_eq!(running.wait().success(), "early late");
}

#[test]
fn a_name_cannot_forge_a_line() {
    for program in [CAPTURE, FEED, PIPELINE] {
        let mut command = command(program[0]);
        let message = command.args(&program[1..]).arg("a\nb").run().failure(127);
        assert_eq!(message.lines().count(), 1, "{message}");
    }
}

#[test]
fn capture_reads_both_pipes_to_their_ends() {
    let script = "head -c 1000000 /dev/zero >&2; { sleep 0.05; head -c 2000000 /dev/zero; } &";
    let report = shell(CAPTURE, script).run().success();
    assert_eq!(report.matches('\0').count(), 3_000_000);
}

#[test]
fn feed_reports_an_input_that_cannot_be_read() {
    let folder = File::open("/").unwrap();
    let message = shell(FEED, "cat").stdin(folder).run().failure(1);
    assert!(message.contains("directory"), "{message}");
}

/// A session on a pseudo-terminal.
struct Terminal {
    master: File,
    leader: Child,
}

impl Terminal {
    fn start(mut command: Command) -> Self {
        let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
        // SAFETY: each descriptor is new, and the closure makes only system calls.
        let master = unsafe {
            let master = libc::posix_openpt(flags);
            assert_eq!(libc::unlockpt(master), 0);
            let slave = libc::ioctl(master, libc::TIOCGPTPEER, flags);
            assert!(slave >= 0);
            let slave = File::from_raw_fd(slave);
            command.stdin(slave.try_clone().unwrap());
            command.stdout(slave.try_clone().unwrap()).stderr(slave);
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            });
            File::from_raw_fd(master)
        };
        let leader = command.spawn().unwrap();
        Self { master, leader }
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Reads up to `text`, and returns what came before it.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        let mut seen = String::new();
        while !seen.ends_with(text) {
            let mut wanted = libc::pollfd {
                fd: self.master.as_raw_fd(),
                events: libc::POLLIN,
                revents: 0,
            };
            let mut byte = [0];
            // SAFETY: the pointer is to one `pollfd`.
            let ready = unsafe { libc::poll(&mut wanted, 1, time_limit().as_millis() as i32) };
            assert!(
                ready == 1 && self.master.read_exact(&mut byte).is_ok(),
                "no {text:?} in {seen:?}"
            );
            seen.push(byte[0].into());
        }
        seen[..seen.len() - text.len()].to_owned()
    }

    /// Keeps reading, since valgrind's report on a program that a signal ends can fill a terminal.
    fn wait(&mut self) -> process::ExitStatus {
        set_nonblocking(&self.master, true);
        wait_until(|| {
            let _ = io::copy(&mut self.master, &mut io::sink());
            self.leader.try_wait().unwrap().is_some()
        });
        self.leader.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.leader.kill();
        let _ = self.leader.wait();
    }
}

#[test]
fn a_command_can_use_the_terminal() {
    // `process_feed` would take what is typed as its own input.
    for program in [CAPTURE, PIPELINE, TIMEOUT] {
        let script = "read word </dev/tty; echo got $word >/dev/tty";
        let mut terminal = Terminal::start(shell(program, script));
        terminal.press("it\n");
        terminal.expect("got it");
        assert!(terminal.wait().success());
    }
}

#[test]
fn ctrl_c_ends_a_background_job_too() {
    for program in [CAPTURE, TIMEOUT] {
        let script = r#"sh -c 'trap "" HUP; echo $$ up >/dev/tty; exec sleep 60' & wait"#;
        let mut terminal = Terminal::start(shell(program, script));
        let pid = terminal.expect(" up").parse().unwrap();
        terminal.press("\x03");
        assert_eq!(terminal.wait().signal(), Some(libc::SIGINT));
        assert_eq!(state(pid), None);
    }
}

#[test]
fn timeout_leaves_ctrl_c_to_a_command_that_handles_it() {
    // It outlasts the second after which SIGKILL would come.
    let script = "trap 'trap - INT; sleep 1.2; exit 0' INT; echo up; while :; do sleep 0.01; done";
    let mut terminal = Terminal::start(shell(TIMEOUT, script));
    terminal.expect("up");
    terminal.press("\x03");
    assert!(terminal.wait().success());
}

#[test]
fn ctrl_z_stops_the_command_and_fg_continues_it() {
    let script = r#"set -m; "$@" sh -c 'echo $$ up; read word; echo got $word'; read; fg"#;
    let mut bash = Command::new("bash");
    bash.args(["-c", script, "bash"]).args(TIMEOUT);
    let mut terminal = Terminal::start(bash);
    let pid = terminal.expect(" up").parse().unwrap();
    terminal.press("\x1a");
    wait_until(|| state(pid) == Some('T'));
    terminal.press("\nit\n");
    terminal.expect("got it");
    assert!(terminal.wait().success());
}
