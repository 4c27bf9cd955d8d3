//! A signal's action and mask, which are not the loop's alone.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::{mem, ptr, thread};

use safe_uv::{Check, Loop, Signal};
use testkit::valgrind;

use crate::support::{Log, NOW, holding, timer};
use crate::system::signal_a_child;

fn handler(signal: i32) -> usize {
    // SAFETY: this only fills in `action`, for which zeroes are valid.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        assert_eq!(libc::sigaction(signal, ptr::null(), &mut action), 0);
        action.sa_sigaction
    }
}

fn watching(event_loop: &Loop, number: i32) -> Signal {
    let signal = Signal::new(event_loop).unwrap();
    signal.start(number, holding(())).unwrap();
    signal
}

/// First while the watcher lasts, and then when it is freed before the next poll.
pub fn of_a_forked_child_do_not_reach_the_parent() {
    let event_loop = Loop::new().unwrap();
    let mut signal = Some(watching(&event_loop, libc::SIGUSR1));
    assert_eq!(signal_a_child(libc::SIGUSR1).signal(), Some(libc::SIGUSR1));
    let (check, mut turns) = (Check::new(&event_loop).unwrap(), 0);
    let each_turn = move |_: &Loop, check: &Check| {
        turns += 1;
        match turns {
            1 => {
                assert_eq!(signal_a_child(libc::SIGUSR1).signal(), Some(libc::SIGUSR1));
                drop(signal.take());
            }
            2 => {}
            _ => check.stop(),
        }
    };
    check.start(each_turn).unwrap();
    let pacer = timer(&event_loop, NOW, |_, timer| timer.restart(NOW).unwrap());
    pacer.set_referenced(false);
    event_loop.run().unwrap();
}

/// Rust starts a program with SIGPIPE ignored.
pub fn get_their_earlier_action_back_from_the_last_watcher() {
    for way in 0..5 {
        let event_loop = Loop::new().unwrap();
        let [first, last] = [(); 2].map(|()| watching(&event_loop, libc::SIGPIPE));
        last.start(libc::SIGPIPE, holding(())).unwrap();
        drop(first);
        assert!(![libc::SIG_IGN, libc::SIG_DFL].contains(&handler(libc::SIGPIPE)));
        match way {
            0 => last.stop(),
            1 => last.close(),
            2 => last.start(libc::SIGURG, holding(())).unwrap(),
            3 => drop(last),
            _ => drop(event_loop),
        }
        assert_eq!(handler(libc::SIGPIPE), libc::SIG_IGN, "way {way}");
    }
    assert_eq!(handler(libc::SIGURG), libc::SIG_DFL);
}

pub fn arrive_even_if_they_were_blocked() {
    // SAFETY: these calls use only `all`, for which zeroes are valid.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
    }
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (signal, seen) = (Signal::new(&event_loop).unwrap(), log.clone());
    let callback = move |_: &Loop, signal: &Signal| {
        seen.push("caught");
        signal.stop();
    };
    signal.start(libc::SIGTERM, callback).unwrap();
    // SAFETY: the signal is watched.
    unsafe { libc::raise(libc::SIGTERM) };
    event_loop.run().unwrap();
    log.expect(&["caught"]);
}

pub fn can_be_raised_and_are_not_ignored_while_watched() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    assert!(Signal::is_ignored(libc::SIGPIPE) && Signal::raise(-1).is_err());
    let (signal, shared) = (Signal::new(&event_loop).unwrap(), log.clone());
    let started = signal.start(libc::SIGPIPE, move |_, signal| {
        shared.push("raised");
        signal.close();
    });
    started.unwrap();
    assert!(!Signal::is_ignored(libc::SIGPIPE));
    Signal::raise(libc::SIGPIPE).unwrap();
    event_loop.run().unwrap();
    log.expect(&["raised"]);
}

/// libuv's pipe has room for 4,096.
pub fn all_arrive_after_a_flood_and_so_does_a_childs_exit() {
    const FLOOD: usize = 5000;
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let _watchers = [(libc::SIGUSR1, FLOOD), (libc::SIGUSR2, 1)].map(|(number, mut left)| {
        let (signal, seen) = (Signal::new(&event_loop).unwrap(), log.clone());
        let count = left;
        let callback = move |_: &Loop, signal: &Signal| {
            left -= 1;
            if left == 0 {
                seen.push("heard");
                signal.stop();
            }
        };
        signal.start(number, callback).unwrap();
        (0..count).for_each(|_| Signal::raise(number).unwrap());
        signal
    });
    let seen = log.clone();
    let child = safe_uv::Command::new("true").spawn(&event_loop, move |_, _, _| seen.push("heard"));
    let id = child.as_ref().unwrap().id();
    // SAFETY: zeroes are a valid `siginfo_t`. This waits for the end, and reaps nothing.
    unsafe {
        libc::waitid(
            libc::P_PID,
            id,
            &mut mem::zeroed(),
            libc::WEXITED | libc::WNOWAIT,
        )
    };
    event_loop.run().unwrap();
    log.expect(&["heard"; 3]);
}

pub fn that_were_ignored_are_never_fatal_while_watchers_come_and_go() {
    let event_loop = Loop::new().unwrap();
    let writer = thread::spawn(|| {
        let mut pipe = io::pipe().unwrap().1;
        for _ in 0..if valgrind::enabled() { 500 } else { 50_000 } {
            assert!(pipe.write(b"!").is_err());
        }
    });
    while !writer.is_finished() {
        drop(watching(&event_loop, libc::SIGPIPE));
        event_loop.run().unwrap();
    }
    writer.join().unwrap();
}
