//! Lookups, random bytes, and what every request on the pool shares with a job.

use std::env;
use std::io::ErrorKind;
use std::sync::Barrier;
use std::time::Duration;

use safe_uv::{FsPoll, Loop, fs, lookup_addr, lookup_host, random};

#[cfg(unix)]
use crate::exiting::exits;
use crate::files::answer;
use crate::support::{Log, caught, throw};
use crate::system::Folder;

pub fn names_are_found_both_ways() {
    let found = answer(|l, done| lookup_host(l, "localhost", 8080, done)).unwrap();
    assert!(
        found
            .iter()
            .all(|found| found.ip().is_loopback() && found.port() == 8080)
    );
    for (text, address) in [("127.0.0.1", "127.0.0.1:80"), ("::1", "[::1]:80")] {
        let found = answer(|l, done| lookup_host(l, text, 80, done)).unwrap();
        assert_eq!(found, [address.parse().unwrap()]);
    }
    let name = answer(|l, done| lookup_addr(l, [127, 0, 0, 1].into(), done)).unwrap();
    assert!(name.contains(char::is_alphabetic), "{name}");
    for bad in ["", "localhost\0"] {
        let refused = answer(|l, done| lookup_host(l, bad, 80, done));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

pub fn random_bytes_fill_the_buffer() {
    let get = |length| answer(|l, done| random(l, length, done));
    let (first, second) = (get(1000).unwrap(), get(1000).unwrap());
    assert!(first.len() == 1000 && first[984..] != second[984..]);
    assert!(get(0).unwrap().is_empty());
    assert_eq!(get(usize::MAX).unwrap_err().kind(), ErrorKind::InvalidInput);
}

pub fn a_panic_in_an_answer_comes_out_of_run() {
    let event_loop = Loop::new().unwrap();
    let kinds: [fn(&Loop) -> std::io::Result<()>; 3] = [
        |l| fs::read_dir(l, ".", |_, _| throw("answer")),
        |l| lookup_host(l, "127.0.0.1", 0, |_, _| throw("answer")),
        |l| random(l, 1, |_, _| throw("answer")),
    ];
    for start in kinds {
        start(&event_loop).unwrap();
        assert_eq!(caught(|| event_loop.run()), "answer");
    }
}

/// Another loop's job holds the pool's one thread until the drop has returned.
pub fn dropping_the_loop_cancels_every_kind() {
    static DROPPED: Barrier = Barrier::new(2);
    // SAFETY: the process has no other thread yet.
    unsafe { env::set_var("UV_THREADPOOL_SIZE", "1") };
    let (folder, log) = (Folder::new(), Log::default());
    let (other, l) = (Loop::new().unwrap(), Loop::new().unwrap());
    let file = answer(|l, done| fs::File::create(l, folder.join("data"), done)).unwrap();
    other.queue_work(|| DROPPED.wait(), |_, _| {}).unwrap();

    fn never<T>(log: &Log) -> impl FnOnce(&Loop, T) + use<T> {
        let held = log.on_drop("dropped");
        move |_, _| unreachable!("{:p}", &held)
    }
    fs::create_dir(&l, folder.join("new"), never(&log)).unwrap();
    fs::read_dir(&l, ".", never(&log)).unwrap();
    file.write(&l, vec![1], never(&log)).unwrap();
    lookup_host(&l, "localhost", 0, never(&log)).unwrap();
    lookup_addr(&l, [127, 0, 0, 1].into(), never(&log)).unwrap();
    random(&l, 8, never(&log)).unwrap();
    let _watch = FsPoll::watch(&l, ".", Duration::MAX, |_, _, _| unreachable!()).unwrap();
    drop(l);
    log.expect(&["dropped"; 6]);
    DROPPED.wait();
    other.run().unwrap();
    assert!(!folder.join("new").exists());
    assert_eq!(std::fs::read(folder.join("data")).unwrap(), b"");
}

#[cfg(unix)]
pub fn an_exit_waits_for_no_read() {
    exits(1, || {
        let (event_loop, (reader, _silent)) = (Loop::new().unwrap(), std::io::pipe().unwrap());
        let file = fs::File::from(std::os::fd::OwnedFd::from(reader));
        file.read(&event_loop, 1, |_, _| unreachable!()).unwrap();
        std::process::exit(7);
    });
}

/// The exit lingers, so that the other thread's next `stat` comes after libuv's shutdown.
/// Windows has no such shutdown, and Wine can deadlock if an exit ends a thread inside `stat`.
#[cfg(unix)]
pub fn an_exit_is_not_aborted_by_polling_on_another_thread() {
    static STARTED: Barrier = Barrier::new(2);
    extern "C" fn linger() {
        std::thread::sleep(Duration::from_millis(100));
    }
    exits(3, || {
        // SAFETY: it only sleeps. Handlers run in reverse, so this follows the library's.
        unsafe { libc::atexit(linger) };
        std::thread::spawn(|| {
            let event_loop = Loop::new().unwrap();
            let _watch = FsPoll::watch(&event_loop, ".", Duration::from_millis(10), |_, _, _| {});
            STARTED.wait();
            event_loop.run().unwrap();
        });
        STARTED.wait();
        std::process::exit(7);
    });
}
