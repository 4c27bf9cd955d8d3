//! `process::exit` while other threads are at work. The random test exits from each callback.

use std::process::{self, Command};
use std::sync::Barrier;
use std::time::Duration;
use std::{env, thread};

use safe_uv::{Loop, Signal};
use testkit::Run;

use crate::support::holding;
use crate::system::SIGNALS;

/// Runs this scenario again in a child, where `body` must exit with status 7.
/// Valgrind does not follow it there, since an exit frees nothing.
pub fn exits(times: u32, body: fn()) {
    if env::var_os("EXITING").is_some() {
        return body();
    }
    for _ in 0..times {
        let mut child = Command::new(env::current_exe().unwrap());
        child.env("EXITING", "1").run().failure(7);
    }
}

pub fn from_a_job_keeps_its_status() {
    exits(1, || {
        let event_loop = Loop::new().unwrap();
        event_loop
            .queue_work(|| process::exit(7), |_, ()| {})
            .unwrap();
        event_loop.run().unwrap();
    });
}

pub fn waits_for_no_job() {
    exits(1, || {
        let event_loop = Loop::new().unwrap();
        for _ in 0..10 {
            let for_ever = || thread::sleep(Duration::MAX);
            event_loop.queue_work(for_ever, |_, ()| {}).unwrap();
        }
        process::exit(7);
    });
}

/// On Unix the loop's drop waits for the job. On Windows the job has been cut short by then.
pub fn with_a_thread_local_loop_and_a_job_ends() {
    static STARTED: Barrier = Barrier::new(2);
    thread_local!(static LOOP: Loop = Loop::new().unwrap());
    exits(1, || {
        let job = || {
            STARTED.wait();
            thread::sleep(Duration::from_millis(500));
        };
        LOOP.with(|event_loop| event_loop.queue_work(job, |_, ()| {}).unwrap());
        STARTED.wait();
        process::exit(7);
    });
}

/// Each thread keeps taking one of the locks that libuv destroys at exit.
pub fn is_not_aborted_by_loops_on_other_threads() {
    static BUSY: Barrier = Barrier::new(3);
    fn keep_busy(step: fn(&Loop)) {
        thread::spawn(move || {
            let event_loop = Loop::new().unwrap();
            step(&event_loop);
            BUSY.wait();
            loop {
                step(&event_loop);
                event_loop.run().unwrap();
            }
        });
    }
    exits(if cfg!(unix) { 30 } else { 3 }, || {
        keep_busy(|event_loop| event_loop.queue_work(|| {}, |_, ()| {}).unwrap());
        keep_busy(|event_loop| {
            let signal = Signal::new(event_loop).unwrap();
            signal.start(SIGNALS[0], holding(())).unwrap();
        });
        BUSY.wait();
        process::exit(7);
    });
}
