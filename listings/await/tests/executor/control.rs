//! Panics, aborts, deadlines, and a runtime on a host's loop.

use std::cell::Cell;
use std::future::pending;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Barrier};
use std::time::Instant;

use await_uv::safe_uv::{Loop, sys};
use await_uv::{Guest, TaskGroup, interval, sleep, sleep_until, spawn, spawn_blocking, yield_now};
use futures::{FutureExt, future, poll};

use crate::{FOREVER, MOMENT, OnDrop, abandon, connection, fail, run, shared, turns};

pub fn a_panic_ends_its_own_task_and_reaches_whoever_waits() {
    run(async {
        let group = TaskGroup::new();
        group.spawn(async { fail() });
        let bomb = OnDrop(fail);
        group.spawn(async move { (pending::<()>().await, bomb).0 });
        drop((spawn(async { fail() }), spawn_blocking(fail)));
        for task in [spawn(async { fail() }), spawn_blocking(fail)] {
            let payload = AssertUnwindSafe(task).catch_unwind().await.unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"on purpose"));
        }
        assert_eq!(group.len(), 1);
        group.abort_all();
        group.join().await;
    });
}

pub fn an_abort_drops_only_its_own_task_and_keeps_a_result() {
    panic::set_hook(Box::new(|_| {}));
    run(async {
        let (set, dropped) = shared(false);
        let held = OnDrop(move || set.set(true));
        let (endless, done) = (
            spawn(async move { (sleep(FOREVER).await, held).0 }),
            spawn(async { 7 }),
        );
        turns().await;
        let (group, successor) = (TaskGroup::new(), spawn(sleep(MOMENT)));
        group.spawn(pending());
        group.abort_all();
        group.spawn(pending());
        endless.abort();
        done.abort();
        assert!(AssertUnwindSafe(endless).catch_unwind().await.is_err() && dropped.get());
        successor.await;
        assert_eq!((done.await, group.len()), (7, 1));
    });
}

pub fn an_aborted_job_that_has_not_started_never_runs() {
    run(async {
        let gate = Arc::new(Barrier::new(5));
        for gate in [(); 4].map(|()| Arc::clone(&gate)) {
            spawn_blocking(move || gate.wait());
        }
        let job = spawn_blocking(|| std::process::abort());
        job.abort();
        gate.wait();
        while !job.is_finished() {
            sleep(MOMENT).await;
        }
    });
}

pub fn sleeps_all_end_and_none_early() {
    run(async {
        let (start, ended) = (Instant::now() + MOMENT, Rc::new(Cell::new(0)));
        let order = (0..200).map(|number| number * 77 % 200);
        let tasks = order.map(|step| {
            let (deadline, ended) = (start + MOMENT * step / 50, Rc::clone(&ended));
            spawn(async move {
                assert!(poll!(sleep_until(start)).is_pending());
                sleep_until(deadline).await;
                assert!(Instant::now() >= deadline);
                ended.set(ended.get() + 1);
            })
        });
        future::join_all(tasks).await;
        assert_eq!(ended.get(), 200);
    });
}

pub fn a_sleep_can_be_reset_either_way_and_after_its_end() {
    run(async {
        let mut nap = sleep(FOREVER);
        assert!(poll!(&mut nap).is_pending());
        for _ in 0..2 {
            let deadline = Instant::now() + MOMENT;
            nap.reset(deadline);
            (&mut nap).await;
            assert!(Instant::now() >= deadline);
        }
        nap.reset(Instant::now());
        nap.reset(Instant::now() + MOMENT * 1_000_000);
        sleep(MOMENT).await;
        assert!(poll!(nap).is_pending());
    });
}

pub fn ticks_do_not_drift() {
    run(async {
        let mut ticks = interval(MOMENT);
        let first = ticks.tick().await;
        for number in 1..6 {
            let due = ticks.tick().await;
            assert!(due == first + MOMENT * number && due <= Instant::now());
            std::thread::sleep(MOMENT * (number % 3));
        }
    });
}

/// Gives `body` a way to run the host until nothing keeps it running, and a count of batches.
fn hosted(body: impl FnOnce(Guest, &dyn Fn(), &Cell<u32>)) {
    let ((set, gone), (count, batches)) = (shared(false), shared(0));
    // SAFETY: only this thread uses the default loop, and it is closed after the guest has gone.
    unsafe {
        let host = sys::uv_default_loop();
        let run_host = || _ = sys::uv_run(host, sys::uv_run_mode_UV_RUN_DEFAULT);
        let borrowed = Loop::guest(host, |_| std::process::abort(), move || set.set(true)).unwrap();
        borrowed.allow_children();
        let around = move |polls: &mut dyn FnMut()| (count.set(count.get() + 1), polls()).1;
        body(Guest::new(borrowed, around).unwrap(), &run_host, &batches);
        run_host();
        assert!(gone.get());
        assert_eq!(sys::uv_loop_close(host), 0);
    }
}

pub fn a_guest_keeps_its_host_only_for_tasks_that_are_referenced() {
    hosted(|_guest, run_host, batches| {
        assert!(await_uv::block_on(async {}).is_err());
        let tasks = [(); 10].map(|()| spawn(async {}));
        run_host();
        assert!(tasks.iter().all(|task| task.is_finished()) && batches.get() == 1);

        let background = spawn(async {
            loop {
                yield_now().await;
            }
        });
        background.set_referenced(false);
        let work = spawn(async {
            let (mut near, mut far) = connection().await;
            abandon(near.read()).await;
            spawn(async move { far.read().await }).set_referenced(false);
            sleep(MOMENT).await;
            #[cfg(unix)]
            assert!(
                await_uv::Command::new("true")
                    .status()
                    .await
                    .unwrap()
                    .success()
            );
            (near, spawn_blocking(|| 7).await)
        });
        run_host();
        assert!(!background.is_finished());
        assert_eq!(work.now_or_never().unwrap().1, 7);
    });
}

pub fn a_guest_may_be_dropped_by_its_own_task() {
    hosted(|guest, run_host, _| {
        let other = spawn(async {
            connection()
                .await
                .0
                .read()
                .await
                .map(|_| pending::<()>())
                .unwrap()
                .await
        });
        let ended = spawn(async move {
            sleep(MOMENT).await;
            drop(guest);
            pending::<()>().await;
        });
        run_host();
        assert!(other.is_finished() && ended.is_finished());
    });
}
