//! What may cross threads, and what may not.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::{env, thread};

use safe_uv::{
    Check, Idle, Loop, Prepare, Receiver, Signal, TcpListener, TcpStream, Timer, channel,
};

use crate::support::{Log, NEVER, OnDrop, holding, timer};
use crate::system::thread_id;

/// A type that is `Send` or `Sync` has more than one impl, so naming `check` is ambiguous.
trait StaysOnItsThread<Which> {
    fn check() {}
}
impl<T> StaysOnItsThread<()> for T {}
impl<T: Send> StaysOnItsThread<u8> for T {}
impl<T: Sync> StaysOnItsThread<u16> for T {}

const _: &[fn()] = &[
    Loop::check,
    safe_uv::UdpSocket::check,
    safe_uv::FsEvent::check,
    safe_uv::FsPoll::check,
    safe_uv::fs::File::check,
    #[cfg(unix)]
    safe_uv::Poll::check,
    Timer::check,
    Idle::check,
    Prepare::check,
    Check::check,
    Signal::check,
    TcpListener::check,
    TcpStream::check,
    Receiver::<u8>::check,
];

pub fn a_job_runs_on_the_pool_and_reports_on_the_loop() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (main, seen) = (thread_id(), log.clone());
    let done = move |_: &Loop, pool| seen.push(pool != main && thread_id() == main);
    event_loop.queue_work(thread_id, done).unwrap();
    event_loop.run().unwrap();
    log.expect(&["true"]);
}

pub fn dropping_the_loop_waits_for_a_running_job() {
    static FINISHED: AtomicBool = AtomicBool::new(false);
    static SECOND_RAN: AtomicBool = AtomicBool::new(false);
    static STEP: Barrier = Barrier::new(2);
    // SAFETY: the process has no other thread yet.
    unsafe { env::set_var("UV_THREADPOOL_SIZE", "1") };

    let event_loop = Loop::new().unwrap();
    let first = || {
        STEP.wait();
        STEP.wait();
        FINISHED.store(true, SeqCst);
    };
    event_loop
        .queue_work(first, |_, ()| unreachable!())
        .unwrap();
    let second = || SECOND_RAN.store(true, SeqCst);
    event_loop
        .queue_work(second, |_, ()| unreachable!())
        .unwrap();
    STEP.wait();

    // The first job goes on only once the drop has released this callback.
    let _timer = timer(&event_loop, NEVER, holding(OnDrop(|| _ = STEP.wait())));
    drop(event_loop);
    assert!(FINISHED.load(SeqCst) && !SECOND_RAN.load(SeqCst));
}

/// Another loop's job holds the pool's one thread until the drop has returned.
pub fn dropping_the_loop_does_not_wait_for_a_turn_on_the_pool() {
    static DROPPED: Barrier = Barrier::new(2);
    // SAFETY: the process has no other thread yet.
    unsafe { env::set_var("UV_THREADPOOL_SIZE", "1") };
    let (other, event_loop) = (Loop::new().unwrap(), Loop::new().unwrap());
    other.queue_work(|| DROPPED.wait(), |_, _| {}).unwrap();
    event_loop
        .queue_work(|| unreachable!(), |_, ()| unreachable!())
        .unwrap();
    drop(event_loop);
    DROPPED.wait();
    other.run().unwrap();
}

pub fn messages_arrive_in_order_until_the_last_sender_goes() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (seen, mut next) = (log.clone(), [0; 4]);
    let (sender, receiver) = channel(&event_loop, move |_, _, (from, number): (usize, u32)| {
        assert_eq!(number, next[from]);
        next[from] += 1;
        if next == [1000; 4] {
            seen.push("all");
        }
    })
    .unwrap();
    let threads = [0, 1, 2, 3].map(|from| {
        let sender = sender.clone();
        thread::spawn(move || (0..1000).try_for_each(|number| sender.send((from, number))))
    });
    drop(sender);
    event_loop.run().unwrap();
    log.expect(&["all"]);
    assert!(receiver.is_closed());
    for thread in threads {
        thread.join().unwrap().unwrap();
    }
}

/// The sender is busy while the loop is dropped, and sends once more afterwards.
pub fn a_sender_may_outlive_the_loop() {
    for _ in 0..20 {
        let event_loop = Loop::new().unwrap();
        let (sender, _receiver) = channel(&event_loop, |l, _, _| l.stop()).unwrap();
        let loop_is_gone = Arc::new(Barrier::new(2));
        let barrier = Arc::clone(&loop_is_gone);
        let thread = thread::spawn(move || {
            while sender.send("early").is_ok() {
                thread::yield_now();
            }
            barrier.wait();
            sender.send("late")
        });
        event_loop.run().unwrap();
        drop(event_loop);
        loop_is_gone.wait();
        assert_eq!(thread.join().unwrap().unwrap_err().0, "late");
    }
}

/// On Windows, a send just before the close callback is delivered after it, to a freed handle.
pub fn a_send_fails_once_the_loops_drop_has_closed_the_receiver() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (sender, _receiver) = channel(&event_loop, |_, _, ()| unreachable!()).unwrap();
    sender.send(()).unwrap();
    // The later handle's close callback comes first.
    let seen = log.clone();
    let late = OnDrop(move || seen.push(sender.send(()).is_ok()));
    let _timer = timer(&event_loop, NEVER, holding(late));
    drop(event_loop);
    log.expect(&["false"]);
}
