//! What scripts leave out, because their loops never sleep: real delays, and the sleep itself.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::rc::Rc;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;

use super::script::{Event, Source, Stage};
use super::stages::MiniLoop;

/// Starts and stops timers of several delays, and then runs the loop. The cached
/// clock stands still until then, so the timeouts and the order are exact.
pub fn delays<L: MiniLoop>(seed: u64) -> Vec<Event> {
    let mut rng = Rng::with_seed(seed);
    let log = Rc::new(RefCell::new(Vec::new()));
    let before = Instant::now();
    let mut event_loop = L::new();
    let timers = [0, 1, 2, 3, 4, 5, 6, 7].map(|index| {
        let (log, delay) = (Rc::clone(&log), rng.u64(..5));
        event_loop.timer(delay, move |_: &mut L| {
            assert!(before.elapsed() >= Duration::from_millis(delay), "early");
            log.borrow_mut().push(Event::Called(Source::Timer, index));
            Ok(())
        })
    });
    for _ in 0..24 {
        let timer = timers[rng.usize(..timers.len())];
        match rng.u8(..4) {
            0 => event_loop.stop(timer),
            _ => event_loop.start(timer).unwrap(),
        }
        log.borrow_mut().push(Event::Timeout(event_loop.timeout()));
    }
    event_loop.run().unwrap();
    log.take()
}

/// The loop sleeps until a pipe is readable, and a timer started then counts from the waking.
pub fn sleeps_until_ready<L: MiniLoop>() {
    const DELAY: u64 = 20;
    let (mut reader, mut writer) = io::pipe().unwrap();
    let (started, start) = mpsc::channel();
    let (ended, end) = mpsc::channel();
    thread::spawn(move || {
        let mut event_loop = L::new();
        if L::STAGE == Stage::Finished {
            // A wake-up that has been delivered must not end later polls.
            let (handle, wake) = event_loop.init_async(|_: &mut L| Ok(()));
            event_loop.set_referenced(handle, false);
            wake();
        }
        let own = Rc::new(RefCell::new(None));
        let (handle, fd) = (Rc::clone(&own), reader.as_raw_fd());
        let pipe = event_loop.readable(fd, move |event_loop: &mut L| {
            reader.read_exact(&mut [0])?;
            event_loop.stop(handle.take().unwrap());
            if L::STAGE >= Stage::Timers {
                let timer = event_loop.timer(DELAY, |_: &mut L| Ok(()));
                event_loop.start(timer)?;
            }
            Ok(())
        });
        own.replace(Some(pipe));
        event_loop.start(pipe).unwrap();
        started.send(fs::read_link("/proc/thread-self")).unwrap();
        event_loop.run().unwrap();
        ended.send(Instant::now()).unwrap();
    });

    let stat = Path::new("/proc")
        .join(start.recv().unwrap().unwrap())
        .join("stat");
    let deadline = Instant::now() + testkit::time_limit();
    while !fs::read_to_string(&stat)
        .expect("a running loop")
        .contains(") S ")
    {
        assert!(Instant::now() < deadline, "the loop never slept");
        thread::sleep(Duration::from_millis(1));
    }
    // A clock that was last read before the sleep is now behind by the whole delay.
    thread::sleep(Duration::from_millis(DELAY));
    let written = Instant::now();
    writer.write_all(b"x").unwrap();
    let ended = end.recv_timeout(testkit::time_limit()).expect("an end");
    if L::STAGE >= Stage::Timers {
        // The cached clock drops the fraction of a millisecond.
        let least = Duration::from_millis(DELAY - 1);
        assert!(ended - written >= least, "the timer was early");
    }
}
