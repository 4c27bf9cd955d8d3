//! Tasks, timers, jobs and signals.

use std::future::pending;
use std::io::ErrorKind;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use await_uv::{Signal, TaskGroup, block_on, sleep, spawn, spawn_blocking, timeout};
use futures::future::{Either, select};
use testkit::Run;

use crate::system::{SIGNALS, raise, thread_id};
use crate::{FOREVER, MOMENT, OnDrop, connection, run, shared, turns};

pub fn sleep_waits_for_its_own_delay() {
    run(async {
        let start = Instant::now();
        let (short, long) = (sleep(Duration::from_millis(30)), sleep(FOREVER));
        let first = select(Box::pin(long), Box::pin(short)).await;
        assert!(matches!(first, Either::Right(_)));
        assert!(start.elapsed() >= Duration::from_millis(30));
    });
}

pub fn timeout_prefers_a_ready_value() {
    run(async {
        assert_eq!(timeout(Duration::ZERO, async { 7 }).await.unwrap(), 7);
        timeout(FOREVER, sleep(MOMENT)).await.unwrap();
        let error = timeout(MOMENT, pending::<()>()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
    });
}

pub fn a_job_runs_on_another_thread() {
    assert_ne!(run(async { spawn_blocking(thread_id).await }), thread_id());
}

pub fn a_signal_is_kept_until_it_is_awaited() {
    run(async {
        assert!(Signal::new(libc::SIGSEGV).is_err());
        #[cfg(unix)]
        assert!(Signal::new(libc::SIGKILL).is_err());
        let mut signal = Signal::new(SIGNALS[0]).unwrap();
        assert!(timeout(MOMENT, signal.recv()).await.is_err());
        for _ in 0..2 {
            raise(SIGNALS[0]);
        }
        turns().await;
        signal.recv().await;
        assert!(timeout(MOMENT, signal.recv()).await.is_err());
    });
}

pub fn a_group_waits_for_its_last_task() {
    run(async {
        TaskGroup::new().join().await;
        let (group, (ended, _)) = (TaskGroup::new(), shared(0));
        for number in 0..3 {
            let ended = ended.clone();
            group.spawn(async move {
                sleep(MOMENT * number).await;
                ended.set(ended.get() + 1);
            });
        }
        group.join().await;
        assert_eq!(ended.get(), 3);
    });
}

pub fn a_nested_block_on_is_refused() {
    run(async {
        assert!(block_on(async {}).is_err());
        assert_eq!(spawn(async { 7 }).await, 7);
    });
}

/// From the idle phase, from a timer's callback, from a job, and from a destructor at the end.
pub fn a_panic_comes_out_of_block_on_and_drops_the_other_tasks() {
    fn fail() {
        panic::resume_unwind(Box::new("on purpose"));
    }
    for place in 0..4 {
        let (set, dropped) = shared(false);
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            run(async move {
                let (mut near, far) = connection().await;
                let held = (far, OnDrop(move || set.set(true)));
                spawn(async move { (near.read().await, held) });
                match place {
                    0 => spawn(async { fail() }).await,
                    1 => spawn(async { (sleep(MOMENT).await, fail()).1 }).await,
                    2 => spawn_blocking(fail).await,
                    _ => {
                        let bomb = OnDrop(fail);
                        spawn(async move { (pending::<()>().await, bomb) });
                    }
                }
            });
        }));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"on purpose"));
        assert!(dropped.get());
        assert_eq!(run(async { 7 }), 7);
    }
}

pub fn leftover_tasks_are_dropped_and_their_destructors_may_spawn() {
    let (set, dropped) = shared(false);
    let mut inner = Some(OnDrop(move || set.set(true)));
    let outer = OnDrop(move || {
        let inner = inner.take();
        spawn(async move { (pending::<()>().await, inner) });
    });
    run(async {
        spawn(async move { (sleep(FOREVER).await, outer) });
        turns().await;
    });
    assert!(dropped.get());
}

/// The scenario runs again in a child, which exits while a job is running.
pub fn a_task_or_a_job_may_exit() {
    let Ok(place) = env::var("EXIT_FROM") else {
        for place in ["task", "job"] {
            let mut child = Command::new(env::current_exe().unwrap());
            child.env("EXIT_FROM", place).run().failure(7);
        }
        return;
    };
    run(async move {
        spawn_blocking(|| thread::sleep(FOREVER));
        match &*place {
            "task" => process::exit(7),
            _ => spawn_blocking(|| process::exit(7)).await,
        }
    })
}
