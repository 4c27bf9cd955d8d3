//! Terminals, on a pseudo-terminal.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::{env, mem, process};

use safe_uv::{Loop, Tty};

use crate::support::{caught, throw};
use crate::system::terminal;

fn is_raw(terminal: &File) -> bool {
    // SAFETY: this fills in `settings`, for which zeroes are valid.
    unsafe {
        let mut settings = mem::zeroed();
        assert_eq!(libc::tcgetattr(terminal.as_raw_fd(), &mut settings), 0);
        settings.c_lflag & libc::ICANON == 0
    }
}

pub fn read_single_keys_until_a_panic_restores_them() {
    let (mut master, slave) = terminal();
    let outcome = caught(|| {
        let event_loop = Loop::new().unwrap();
        let tty = Tty::open(&event_loop, &slave).unwrap();
        assert_eq!(tty.size().unwrap(), (80, 24));
        tty.set_raw_mode(true).unwrap();
        assert_eq!(tty.try_write(b"?").unwrap(), 1);
        master.read_exact(&mut [0]).unwrap();
        master.write_all(b"q").unwrap();
        let started = tty.start_reading(|_, _, bytes| {
            assert_eq!(bytes.unwrap(), b"q");
            throw("key");
        });
        started.unwrap();
        event_loop.run()
    });
    assert_eq!(outcome, "key");
    assert!(!is_raw(&slave));
}

/// libuv alone would restore only the first.
pub fn take_turns_in_raw_mode() {
    let (event_loop, (_master, slave)) = (Loop::new().unwrap(), terminal());
    let [first, second] = [(); 2].map(|()| Tty::open(&event_loop, &slave).unwrap());
    first.set_raw_mode(true).unwrap();
    assert_eq!(
        second.set_raw_mode(true).unwrap_err().kind(),
        ErrorKind::ResourceBusy
    );
    first.set_raw_mode(false).unwrap();
    second.set_raw_mode(true).unwrap();
    assert!(is_raw(&slave));
    drop(second);
    assert!(!is_raw(&slave));
    first.set_raw_mode(true).unwrap();
    drop(event_loop);
    assert!(!is_raw(&slave) && first.set_raw_mode(true).is_err());
}

pub fn are_restored_at_exit() {
    if env::var_os("EXITING").is_some() {
        let event_loop = Loop::new().unwrap();
        let tty = Tty::open(&event_loop, io::stdin()).unwrap();
        tty.set_raw_mode(true).unwrap();
        process::exit(7);
    }
    let (_master, slave) = terminal();
    let mut child = process::Command::new(env::current_exe().unwrap());
    child.env("EXITING", "1").stdin(slave.try_clone().unwrap());
    assert_eq!(child.status().unwrap().code(), Some(7));
    assert!(!is_raw(&slave));
}

pub fn keep_their_flags_and_nothing_else_is_one() {
    let (event_loop, (master, slave)) = (Loop::new().unwrap(), terminal());
    for side in [&master, &slave] {
        let _tty = Tty::open(&event_loop, side).unwrap();
        // SAFETY: this `fcntl` takes no pointer.
        let flags = unsafe { libc::fcntl(side.as_raw_fd(), libc::F_GETFL) };
        assert_eq!(flags & libc::O_NONBLOCK, 0);
    }
    let error = Tty::open(&event_loop, io::pipe().unwrap().0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

/// When the first handle that was ever raw closes, libuv puts back the settings that it found.
pub fn stay_raw_when_an_earlier_handle_closes() {
    let (event_loop, (_master, slave)) = (Loop::new().unwrap(), terminal());
    let [first, second] = [(); 2].map(|()| Tty::open(&event_loop, &slave).unwrap());
    first.set_raw_mode(true).unwrap();
    first.set_raw_mode(false).unwrap();
    second.set_raw_mode(true).unwrap();
    drop(first);
    assert!(is_raw(&slave));
    drop(second);
    assert!(!is_raw(&slave));
}
