//! What the scripts of `same_order` leave out: real delays, and the pool.
#![cfg(target_os = "linux")]

use std::sync::{Arc, Barrier, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::same_order::stages::mini_loop::mini::{Kind, Loop};

/// Runs a loop to its end, and returns what its callbacks sent. A hang fails the test.
fn collect<T: Send + 'static>(set_up: fn(&mut Loop, mpsc::Sender<T>) -> io::Result<()>) -> Vec<T> {
    let (sender, results) = mpsc::channel();
    let (ended, end) = mpsc::channel();
    thread::spawn(move || {
        let mut event_loop = Loop::new().unwrap();
        set_up(&mut event_loop, sender).unwrap();
        ended.send(event_loop.run()).unwrap();
    });
    end.recv_timeout(testkit::time_limit()).unwrap().unwrap();
    results.try_iter().collect()
}

#[test]
fn a_timer_is_not_early() {
    let before = Instant::now();
    let fired = collect(|event_loop, sender| {
        let timer = event_loop.init(Kind::Timer(30), move |_, _| {
            sender.send(Instant::now()).map_err(io::Error::other)
        });
        event_loop.start(timer)
    });
    assert!(fired[0] - before >= Duration::from_millis(30));
}

#[test]
fn four_jobs_run_at_once_and_each_reports_its_own_result_or_panic() {
    let mut results = collect(|event_loop, sender| {
        let barrier = Arc::new(Barrier::new(4));
        for number in 0..100 {
            let (barrier, sender) = (Arc::clone(&barrier), sender.clone());
            let work = move || {
                barrier.wait();
                assert_ne!(number, 7, "this job panics on purpose");
                number * 2
            };
            event_loop.queue_work(work, move |_, result| {
                sender.send((number, result.ok())).map_err(io::Error::other)
            })?;
        }
        Ok(())
    });
    results.sort();
    let expected: Vec<_> = (0..100)
        .map(|number| (number, (number != 7).then_some(number * 2)))
        .collect();
    assert_eq!(results, expected);
}
