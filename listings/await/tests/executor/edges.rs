//! Wakers that are not a task's own, panics outside a poll, and handing a connection on.

use std::future::pending;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use await_uv::safe_uv::{Check, Loop, sys};
use await_uv::{Guest, block_on, sleep, spawn, with_loop, yield_now};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, poll};

use crate::{MOMENT, OnDrop, connection, fail, run, shared, turns};

/// The set polls only those of its futures that have been woken.
pub fn the_end_of_a_loop_wakes_a_sleep_in_a_set() {
    let mut set = FuturesUnordered::from_iter([sleep(MOMENT * 50)]);
    block_on(async { assert!(poll!(set.next()).is_pending()) }).unwrap();
    assert_eq!(block_on(set.next()).unwrap(), Some(()));
}

pub fn the_end_of_a_loop_wakes_a_read_in_a_set() {
    let mut set = FuturesUnordered::new();
    block_on(async {
        let (mut near, far) = connection().await;
        set.push(async move { (near.read().await.is_err(), far).0 });
        assert!(poll!(set.next()).is_pending());
    })
    .unwrap();
    assert_eq!(block_on(set.next()).unwrap(), Some(true));
}

pub fn a_yield_in_a_set_gives_the_loop_a_turn() {
    run(async {
        let (count, iterations) = shared(0);
        let check = with_loop(Check::new).unwrap();
        check.start(move |_, _| count.set(count.get() + 1)).unwrap();
        let yields = async {
            for _ in 0..10 {
                yield_now().await;
            }
        };
        FuturesUnordered::from_iter([yields]).next().await;
        assert_eq!(iterations.get(), 10);
    });
}

pub fn a_waker_that_panics_loses_no_other_wake() {
    struct Bomb;
    impl Wake for Bomb {
        fn wake(self: Arc<Self>) {
            fail();
        }
    }
    run(async {
        let (waker, mut first) = (Waker::from(Arc::new(Bomb)), sleep(Duration::ZERO));
        _ = Pin::new(&mut first).poll(&mut Context::from_waker(&waker));
        sleep(Duration::ZERO).await;
    });
}

pub fn a_host_that_panics_before_a_batch_loses_no_task() {
    let ((arm, armed), (set, finished)) = (shared(false), shared(false));
    // SAFETY: only this thread uses the default loop, and it runs until the guest has gone.
    unsafe {
        let host = sys::uv_default_loop();
        let around = move |polls: &mut dyn FnMut()| if armed.take() { fail() } else { polls() };
        let guest = Guest::new(Loop::guest(host, drop, || ()).unwrap(), around).unwrap();
        spawn(async move {
            sleep(Duration::ZERO).await;
            set.set(true);
        });
        // This leaves a task ready for when the timer wakes the first.
        let check = with_loop(Check::new).unwrap();
        let once = move |_: &Loop, check: &Check| {
            spawn(async {});
            arm.set(true);
            check.stop();
        };
        check.start(once).unwrap();
        for _ in 0..4 {
            sys::uv_run(host, sys::uv_run_mode_UV_RUN_NOWAIT);
        }
        assert!(finished.get());
        drop(guest);
        sys::uv_run(host, sys::uv_run_mode_UV_RUN_DEFAULT);
        assert_eq!(sys::uv_loop_close(host), 0);
    }
}

pub fn several_panics_at_the_end_do_not_abort() {
    for main_fails in [false, true] {
        let main = async move {
            for bomb in [OnDrop(fail), OnDrop(fail)] {
                spawn(async move { (pending::<()>().await, bomb) });
            }
            turns().await;
            main_fails.then(fail);
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| run(main)));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"on purpose"));
    }
}

#[cfg(unix)]
pub fn a_connection_that_is_handed_on_keeps_its_unread_bytes() {
    use await_uv::IpcPipe;
    run(async {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        let [mut sender, mut receiver] = [ours, theirs].map(|end| IpcPipe::open(end).unwrap());
        let (mut client, mut server) = connection().await;
        client.write(b"route").await.unwrap();
        server.read().await.unwrap();
        turns().await;
        client.write(b"body").await.unwrap();
        sender.send(server).await.unwrap();
        drop(client);
        let mut server = receiver.recv().await.unwrap().unwrap();
        assert_eq!(crate::read_to_end(&mut server).await, b"body");
    });
}
