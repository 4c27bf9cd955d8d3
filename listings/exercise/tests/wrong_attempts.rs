//! A typical mistake gets a message that names it.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::{env, future, io, mem, ptr};

use exercises::checks::wrapper::Watcher;
use exercises::solutions::map::{Emit, Work};
use exercises::{checks, solutions};
use libuv_sys2::{
    uv_close, uv_fs_open, uv_fs_req_cleanup, uv_handle_t, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_walk,
};

testkit::scenarios!(
    no_close_callback,
    an_alarm_that_rings_too_soon,
    a_handle_never_told_to_close,
    results_in_finishing_order,
    a_file_left_open,
    a_timeout_that_spins,
    a_watcher_that_is_never_closed
);

/// Runs this scenario again in a child, where `attempt` runs and must fail with `phrases`.
fn fails_with(seconds: &str, phrases: &[&str], attempt: impl FnOnce()) {
    if env::var_os("WRONG_ATTEMPT").is_some() {
        return attempt();
    }
    let output = Command::new(env::current_exe().unwrap())
        .envs([("WRONG_ATTEMPT", "1"), ("EXERCISE_SECONDS", seconds)])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{report}");
    assert!(
        phrases.iter().all(|phrase| report.contains(phrase)),
        "{report}"
    );
}

fn no_close_callback() {
    unsafe extern "C" fn close(handle: *mut uv_handle_t, _: *mut c_void) {
        // SAFETY: no handle is closing in the first check, which is as far as this gets.
        unsafe { uv_close(handle, None) };
    }
    // SAFETY: the attempt only closes the handles of an open loop.
    fails_with("30", &["Leak", "3 of Rust's", "Box::from_raw"], || unsafe {
        checks::teardown::run(|event_loop| {
            uv_walk(event_loop, Some(close), ptr::null_mut());
            uv_run(event_loop, UV_RUN_DEFAULT);
        });
    });
}

fn a_handle_never_told_to_close() {
    // SAFETY: the attempt is the solution, with a clone that is never dropped.
    fails_with(
        "1",
        &["Hang", "when the last clone is dropped"],
        || unsafe {
            checks::progress::run(|event_loop, show| {
                let add = solutions::progress::progress(event_loop, show);
                mem::forget(add.clone());
                add
            });
        },
    );
}

fn an_alarm_that_rings_too_soon() {
    // SAFETY: the attempt is the solution, with every wait cut to 0.
    fails_with("30", &["doubles its wait", "should wait"], || unsafe {
        checks::alarm::run(|event_loop, _, ring| solutions::alarm::alarm(event_loop, 0, ring));
    });
}

fn results_in_finishing_order() {
    /// # Safety
    /// As for the solution.
    unsafe fn map(
        event_loop: *mut uv_loop_t,
        inputs: Range<u64>,
        limit: usize,
        work: Work,
        emit: Emit,
    ) {
        let finished = Arc::new(Mutex::new(Vec::new()));
        let (sink, next) = (finished.clone(), Cell::new(0));
        // Holding the lock through every job but the slow first one fixes the finishing order.
        let first = inputs.start;
        let work = move |input| {
            let held = (input != first).then(|| sink.lock().unwrap());
            let output = work(input);
            held.unwrap_or_else(|| sink.lock().unwrap()).push(output);
            output
        };
        let emit = move |_| emit(finished.lock().unwrap()[next.replace(next.get() + 1)]);
        // SAFETY: the caller's promise.
        unsafe { solutions::map::map(event_loop, inputs, limit, Arc::new(work), Box::new(emit)) };
    }
    // SAFETY: the attempt has the solution's terms.
    fails_with(
        "30",
        &["[1, 4, 9]", "Jobs finish in any order"],
        || unsafe { checks::map::run(map) },
    );
}

fn a_file_left_open() {
    // SAFETY: the attempt is the solution, and one more open file.
    fails_with("30", &["Leak: a descriptor is still open"], || unsafe {
        checks::tail::run(|event_loop, path, lines, done| {
            let (mut request, flags) = (mem::zeroed(), libc::O_RDONLY);
            assert!(uv_fs_open(event_loop, &mut request, path.as_ptr(), flags, 0, None) >= 0);
            uv_fs_req_cleanup(&mut request);
            solutions::tail::tail(event_loop, path, lines, done);
        });
    });
}

fn a_timeout_that_spins() {
    // SAFETY: these checks have no terms.
    fails_with("30", &["lets the loop sleep", "was polled"], || unsafe {
        checks::executor::run(|limit, work| {
            let (mut limited, mut spins) = (solutions::executor::executor(limit, work), 0);
            Box::pin(future::poll_fn(move |context| {
                spins += 1;
                if spins > 5 {
                    return limited.as_mut().poll(context);
                }
                context.waker().wake_by_ref();
                Poll::Pending
            }))
        });
    });
}

fn a_watcher_that_is_never_closed() {
    #[repr(transparent)]
    struct Leaky(mem::ManuallyDrop<solutions::wrapper::Idle>);
    impl Watcher for Leaky {
        fn start(&self, mut callback: impl FnMut(&Self) + 'static) -> io::Result<()> {
            // SAFETY: a `Leaky` is an `Idle` and nothing more.
            (self.0).start(move |idle| callback(unsafe { &*ptr::from_ref(idle).cast() }))
        }
        fn stop(&self) {
            self.0.stop();
        }
    }
    // SAFETY: these checks have no terms.
    fails_with("30", &["Leak"], || unsafe {
        checks::wrapper::run(|it| Leaky(mem::ManuallyDrop::new(solutions::wrapper::wrapper(it))));
    });
}
