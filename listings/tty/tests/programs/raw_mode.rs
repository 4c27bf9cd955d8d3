//! `tty_keys` on a real pseudo-terminal, through each way of ending.

use std::io::{self, BufRead, BufReader};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::pty::{Pty, is_blocking};
use libc::{SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use testkit::server::inherited::{block_signals, full_pipe};
use testkit::{Finished, Run, Running, command, time_limit};

const FATAL: [i32; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT];

type Settings = ([libc::tcflag_t; 4], [libc::cc_t; libc::NCCS]);

fn termios(pty: &Pty) -> libc::termios {
    // SAFETY: zero is a valid `termios`, and `tcgetattr` only fills it in.
    unsafe {
        let mut termios = zeroed();
        assert_eq!(libc::tcgetattr(pty.terminal.as_raw_fd(), &mut termios), 0);
        termios
    }
}

fn settings(pty: &Pty) -> Settings {
    let t = termios(pty);
    ([t.c_iflag, t.c_oflag, t.c_cflag, t.c_lflag], t.c_cc)
}

fn is_raw(pty: &Pty) -> bool {
    termios(pty).c_lflag & (libc::ICANON | libc::ECHO | libc::ISIG) == 0
}

/// A terminal with a setting of its user's own, which a reset to defaults would lose.
fn terminal() -> (Pty, Settings) {
    let pty = Pty::open();
    let mut custom = termios(&pty);
    custom.c_cc[libc::VERASE] = 8;
    // SAFETY: `tcsetattr` only reads the struct.
    let status = unsafe { libc::tcsetattr(pty.terminal.as_raw_fd(), libc::TCSANOW, &custom) };
    assert_eq!(status, 0);
    let before = settings(&pty);
    (pty, before)
}

fn keys(pty: &Pty, ignored: Option<i32>) -> Command {
    let mut keys = command(env!("CARGO_BIN_EXE_tty_keys"));
    keys.stdin(pty.terminal.try_clone().unwrap());
    // SAFETY: the closure makes only system calls, and zero is a valid `rlimit`.
    unsafe {
        keys.pre_exec(move || {
            for number in FATAL {
                libc::signal(number, libc::SIG_DFL);
            }
            if let Some(number) = ignored {
                libc::signal(number, libc::SIG_IGN);
            }
            libc::setrlimit(libc::RLIMIT_CORE, &zeroed());
            Ok(())
        });
    }
    keys
}

/// Sees the terminal go raw, lets `end` stop the program, and sees it restored.
fn restored_after(ignored: Option<i32>, end: impl FnOnce(&Pty, &mut Running)) -> Finished {
    let (pty, before) = terminal();
    let mut running = keys(&pty, ignored).start();
    running.read_line();
    assert!(is_raw(&pty) && is_blocking(&pty.terminal));
    end(&pty, &mut running);
    let finished = running.wait();
    assert_eq!(settings(&pty), before, "{finished:?}");
    finished
}

#[test]
fn keys_arrive_without_enter_and_quitting_restores() {
    let finished = restored_after(None, |pty, running| {
        pty.press(b"a");
        assert_eq!(running.read_line(), " 97 a");
        pty.press("\ré\x04x".as_bytes());
    });
    assert_eq!(finished.success(), " 13 \\r\n195 \\xc3\n169 \\xa9\n");
}

#[test]
fn an_error_restores() {
    let (pty, before) = terminal();
    let (reader, writer) = io::pipe().unwrap();
    let mut running = keys(&pty, None).stdout(writer).start();
    BufReader::new(reader)
        .read_line(&mut String::new())
        .unwrap();
    // Another test's fork may hold the pipe open for a moment, so keep typing.
    let began = Instant::now();
    assert!(is_raw(&pty));
    while running.is_running() {
        assert!(began.elapsed() < time_limit(), "it did not fail");
        pty.press(b"a");
        thread::sleep(Duration::from_millis(20));
    }
    assert!(
        running
            .wait()
            .failure(1)
            .contains("standard output: Broken pipe")
    );
    assert_eq!(settings(&pty), before);
}

#[test]
fn a_panic_restores_without_help_from_the_abort_handler() {
    let finished = restored_after(Some(SIGABRT), |pty, _| pty.press(b"!"));
    assert!(finished.stderr.contains("you asked for a panic"));
    assert!(finished.status.signal().is_some());
}

#[test]
fn each_fatal_signal_restores_and_still_kills() {
    for number in FATAL {
        let finished = restored_after(None, |_, running| running.signal(number));
        assert_eq!(finished.status.signal(), Some(number));
    }
}

#[test]
fn ctrl_c_restores_and_interrupts() {
    let finished = restored_after(None, |pty, _| pty.press(b"\x03"));
    assert_eq!(finished.status.signal(), Some(SIGINT));
}

#[test]
fn ctrl_c_works_when_signals_were_blocked() {
    let (pty, before) = terminal();
    let mut running = block_signals(&mut keys(&pty, None)).start();
    running.read_line();
    pty.press(b"\x03q");
    assert_eq!(running.wait().status.signal(), Some(SIGINT));
    assert_eq!(settings(&pty), before);
}

#[test]
fn a_slow_reader_of_a_non_blocking_output_gets_everything() {
    let (pty, _) = terminal();
    let (reader, writer, held) = full_pipe(libc::O_NONBLOCK);
    let running = keys(&pty, None).stdout(writer).start();
    thread::sleep(Duration::from_millis(200));
    let mut reader = BufReader::new(reader);
    let mut first = String::new();
    reader.read_line(&mut first).unwrap();
    assert!(first[held..].starts_with("0 columns"));
    pty.press(b"aq");
    running.wait().success();
    assert_eq!(io::read_to_string(reader).unwrap(), " 97 a\n");
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let finished = restored_after(Some(SIGHUP), |pty, running| {
        running.signal(SIGHUP);
        pty.press(b"q");
    });
    assert_eq!(finished.success(), "");
}

#[test]
fn ctrl_z_restores_until_the_job_continues_and_a_resize_is_reported() {
    let finished = restored_after(None, |pty, running| {
        pty.press(b"\x1a");
        let (stat, began) = (format!("/proc/{}/stat", running.pid()), Instant::now());
        while !fs::read_to_string(&stat).unwrap().contains(") T ") {
            assert!(began.elapsed() < time_limit(), "it did not stop");
            thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(settings(pty), terminal().1);
        running.signal(libc::SIGCONT);
        running.read_line();
        assert!(is_raw(pty));

        let size = libc::winsize {
            ws_row: 30,
            ws_col: 100,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: this request reads one `winsize`.
        let status = unsafe { libc::ioctl(pty.keyboard.as_raw_fd(), libc::TIOCSWINSZ, &size) };
        assert_eq!(status, 0);
        // The kernel signals only a process whose controlling terminal this is.
        running.signal(libc::SIGWINCH);
        assert!(running.read_line().starts_with("100 columns, 30 rows"));
        pty.press(b"q");
    });
    assert_eq!(finished.success(), "");
}

#[test]
fn sigkill_leaves_the_terminal_raw() {
    let pty = Pty::open();
    let mut running = keys(&pty, None).start();
    running.read_line();
    running.signal(libc::SIGKILL);
    running.wait();
    assert!(is_raw(&pty));
}
