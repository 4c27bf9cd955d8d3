//! Runs one check on a fresh loop, and reports a failure, a hang or a leak in words.

mod event_loop;
mod memory;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, mem, ptr, thread};

use libuv_sys2::{uv_errno_t_UV_EBADF as UV_EBADF, uv_fs_fstat, uv_fs_req_cleanup};

pub use event_loop::{Loop, soon};
pub use memory::largest_allocation;

/// The rule that is being checked.
static RULE: Mutex<&str> = Mutex::new("");
/// What the check is waiting for, in case it never comes.
static WAITING: Mutex<Option<String>> = Mutex::new(None);

/// Fails the current check with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::harness::fail(format_args!($($message)+))
        }
    }};
}
pub(crate) use require;

/// Ends the process from any thread or callback.
pub fn fail(why: impl Display) -> ! {
    // The guard is never released, so only the first failure is printed.
    let rule = RULE.lock().unwrap_or_else(PoisonError::into_inner);
    let _ = writeln!(io::stderr(), "FAILED  {rule}\n\n{why}");
    // SAFETY: it takes no pointers. Unlike `exit`, it does not wait for a stuck pool.
    unsafe { libc::_exit(1) }
}

/// Tells threads apart. `thread::current` would leave a block for valgrind to report.
pub fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| ptr::from_ref(place).addr())
}

/// Runs `wait`. If it hangs, the report includes the sentence `state`.
pub fn waiting_for<T>(state: String, wait: impl FnOnce() -> T) -> T {
    *WAITING.lock().unwrap() = Some(state);
    let result = wait();
    *WAITING.lock().unwrap() = None;
    result
}

/// Runs `body`, which tests `rule`. `if_hung` is the likely cause of a hang.
pub fn check(rule: &'static str, if_hung: &'static str, body: impl Fn(&Loop)) {
    memory::count_libuv();
    *RULE.lock().unwrap() = rule;
    // Some things are allocated once for the process, so only a leak that repeats counts.
    if leak_of(if_hung, &body).is_some()
        && let Some(leak) = leak_of(if_hung, &body)
    {
        fail(leak);
    }
    let _ = writeln!(io::stdout(), "ok      {rule}");
}

fn leak_of(if_hung: &'static str, body: &impl Fn(&Loop)) -> Option<String> {
    let (before, descriptors) = (memory::Blocks::now(), open_descriptors());
    with_time_limit(if_hung, || {
        let event_loop = Loop::new();
        body(&event_loop);
        event_loop.close();
    });
    before.leak_since().or_else(|| {
        (open_descriptors() > descriptors).then(|| {
            "Leak: a descriptor is still open. Close it on every path, errors included.".into()
        })
    })
}

/// On Windows, this counts the files of `uv_fs_open`, but not sockets or Rust's own files.
fn open_descriptors() -> usize {
    // SAFETY: zero is valid for a request, and a synchronous one needs no loop.
    let is_open = |&descriptor: &i32| unsafe {
        let mut request = mem::zeroed();
        let status = uv_fs_fstat(ptr::null_mut(), &mut request, descriptor, None);
        uv_fs_req_cleanup(&mut request);
        status != UV_EBADF
    };
    (3..256).filter(is_open).count()
}

fn with_time_limit(if_hung: &'static str, body: impl FnOnce()) {
    let limit = match env::var("EXERCISE_SECONDS") {
        Err(_) => Duration::from_secs(5),
        Ok(text) => (text.trim().parse().ok())
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or_else(|| fail(format!("EXERCISE_SECONDS is {text:?}, not a duration."))),
    };
    let (running, finished) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        if finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            let state = WAITING.lock().unwrap().take();
            let state = state
                .as_deref()
                .unwrap_or("Your code has not returned, or has left a thread waiting.");
            fail(format!("Hang: no end after {limit:?}. {state}\n{if_hung}"));
        }
    });
    body();
    drop(running);
    watchdog.join().unwrap();
}
