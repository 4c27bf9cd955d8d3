//! Wakers that are called often, late, and from other threads.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Poll, Waker};
use std::thread;

use await_uv::{sleep, spawn};
use futures::poll;

use crate::{MOMENT, run, shared, turns};

async fn own_waker() -> Waker {
    poll_fn(|context| Poll::Ready(context.waker().clone())).await
}

/// Spawns a task that never ends. Returns its waker, and a count of its polls after the first.
async fn counting_task() -> (Waker, Rc<Cell<u32>>) {
    let ((count, polls), (outbox, inbox)) = (shared(0), shared(None));
    spawn(poll_fn(move |context| {
        outbox.set(Some(context.waker().clone()));
        count.set(count.get() + 1);
        Poll::<()>::Pending
    }));
    turns().await;
    assert_eq!(polls.take(), 1);
    (inbox.take().unwrap(), polls)
}

pub fn many_wakes_make_one_poll() {
    run(async {
        let (waker, polls) = counting_task().await;
        (0..100).for_each(|_| waker.wake_by_ref());
        assert_eq!(polls.get(), 0);
        turns().await;
        assert_eq!(polls.get(), 1);
    });
}

/// An async handle would write to its eventfd for each.
#[cfg(target_os = "linux")]
pub fn a_wake_on_the_loops_thread_makes_no_system_call() {
    // valgrind makes writes of its own.
    testkit::scenario::skip_under_valgrind();
    let writes = || {
        let counts = std::fs::read_to_string("/proc/self/io").unwrap();
        let line = counts.lines().find(|line| line.starts_with("syscw"));
        line.unwrap().to_owned()
    };
    run(async move {
        let before = writes();
        turns().await;
        assert_eq!(writes(), before);
    });
}

pub fn the_latest_waker_is_the_one_woken() {
    run(async {
        let (sender, receiver) = futures::channel::oneshot::channel();
        let mut task = spawn(receiver);
        assert!(poll!(&mut task).is_pending());
        let second_owner = spawn(task);
        turns().await;
        sender.send(7).unwrap();
        assert_eq!(second_owner.await, Ok(7));
    });
}

pub fn a_finished_tasks_waker_does_not_wake_its_successor() {
    run(async {
        let stale = spawn(own_waker()).await;
        let (_, polls) = counting_task().await;
        stale.wake();
        turns().await;
        assert_eq!(polls.get(), 0);
    });
}

/// Both counting tasks have the same id.
pub fn a_waker_of_an_earlier_loop_does_not_wake_this_one() {
    let (stale, _) = run(counting_task());
    run(async {
        let (_, polls) = counting_task().await;
        stale.wake();
        turns().await;
        assert_eq!(polls.get(), 0);
    });
}

pub fn wakes_may_race_the_end_of_the_loop() {
    for round in 1..=10 {
        let (outbox, inbox) = mpsc::channel::<Waker>();
        let loop_is_gone = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&loop_is_gone);
        let thread = thread::spawn(move || {
            let (busy, unused) = (inbox.recv().unwrap(), inbox.recv().unwrap());
            while !flag.load(SeqCst) {
                busy.wake_by_ref();
                thread::yield_now();
            }
            unused.wake();
        });
        run(async move {
            let ((busy, polls), (unused, _)) = (counting_task().await, counting_task().await);
            outbox.send(busy).unwrap();
            outbox.send(unused).unwrap();
            while polls.get() < round {
                sleep(MOMENT / 2).await;
            }
        });
        loop_is_gone.store(true, SeqCst);
        thread.join().unwrap();
    }
}
