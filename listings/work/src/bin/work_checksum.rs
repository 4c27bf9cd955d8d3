//! Prints the FNV-1a 64-bit hash of each file, in the order of the arguments,
//! with a bounded number of jobs on the pool.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::env;
use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::mem::zeroed;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_queue_work, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_work_t,
};
use support::{check, complain, print};

/// One less than the default pool, which leaves a worker for everything else.
const MAX_IN_FLIGHT: usize = 3;
static STOP: AtomicBool = AtomicBool::new(false);

/// What only the loop's thread touches. It lives behind the loop's `data`.
#[derive(Default)]
struct Batch {
    waiting: RefCell<VecDeque<PathBuf>>,
    /// A slot for each job that is queued but not yet printed, oldest first.
    slots: RefCell<VecDeque<Option<Box<Job>>>>,
    /// The number of the job in the first slot.
    first: Cell<usize>,
    failed: Cell<bool>,
}

/// What goes to a worker and comes back.
struct Job {
    number: usize,
    path: PathBuf,
    hash: Cell<io::Result<u64>>,
}

/// Fails to compile if `Job` gains a field that may not cross threads.
const _: fn(Box<Job>) -> Box<dyn Send> = |job| job;

fn hash_file(path: &Path) -> io::Result<u64> {
    let mut file = File::open(path)?;
    let mut buffer = vec![0; 64 * 1024];
    let mut hash = 0xcbf2_9ce4_8422_2325;
    while !STOP.load(Ordering::Relaxed) {
        let count = match file.read(&mut buffer) {
            Ok(0) => return Ok(hash),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            other => other?,
        };
        for &byte in &buffer[..count] {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
    Err(io::Error::other("stopped"))
}

unsafe extern "C" fn on_work(request: *mut uv_work_t) {
    // SAFETY: `data` is a `Job`, which is `Send`, and this thread alone has it for now.
    let job = unsafe { &*(*request).data.cast::<Job>() };
    job.hash.set(hash_file(&job.path));
}

// ANCHOR: top_up
/// Queues jobs until every slot is taken or no file is left.
///
/// # Safety
/// `event_loop` is open, and its `data` points to `batch`.
unsafe fn top_up(event_loop: *mut uv_loop_t, batch: &Batch) {
    while batch.slots.borrow().len() < MAX_IN_FLIGHT && !STOP.load(Ordering::Relaxed) {
        let Some(path) = batch.waiting.borrow_mut().pop_front() else {
            return;
        };
        let job = Box::new(Job {
            number: batch.first.get() + batch.slots.borrow().len(),
            path,
            hash: Cell::new(Err(io::Error::other("never ran"))),
        });
        batch.slots.borrow_mut().push_back(None);
        // SAFETY: the caller vouches for the loop, and both allocations live until `on_done`.
        unsafe {
            let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
            (*request).data = Box::into_raw(job).cast();
            let status = uv_queue_work(event_loop, request, Some(on_work), Some(on_done));
            assert_eq!(status, 0, "it fails only without a work callback");
        }
    }
}
// ANCHOR_END: top_up

unsafe extern "C" fn on_done(request: *mut uv_work_t, _status: c_int) {
    // SAFETY: the request and the job came from `Box::into_raw`, and the worker and libuv
    // are done with them. The loop is running, and its `data` is a `Batch`.
    unsafe {
        let event_loop = (*request).loop_;
        let job = Box::from_raw((*request).data.cast::<Job>());
        drop(Box::from_raw(request));
        let batch = &*(*event_loop).data.cast::<Batch>();
        let mut slots = batch.slots.borrow_mut();
        let slot = job.number - batch.first.get();
        slots[slot] = Some(job);
        while let Some(job) = slots.front_mut().and_then(Option::take) {
            slots.pop_front();
            batch.first.set(job.number + 1);
            report(batch, *job);
        }
        drop(slots);
        top_up(event_loop, batch);
    }
}

/// Prints one result. If standard output takes no more, stops the batch.
fn report(batch: &Batch, job: Job) {
    let (subject, error) = match job.hash.into_inner() {
        _ if STOP.load(Ordering::Relaxed) => return,
        Err(error) => (format!("{:?}", job.path), error),
        Ok(hash) => {
            let mut line = format!("{hash:016x}  ").into_bytes();
            push_line(&mut line, job.path.as_os_str());
            let Err(error) = print(&line) else { return };
            STOP.store(true, Ordering::Relaxed);
            ("standard output".into(), error)
        }
    };
    batch.failed.set(true);
    if error.kind() != ErrorKind::BrokenPipe {
        complain(format_args!("work_checksum: {subject}: {error}"));
    }
}

/// Adds a name as it is, unless it could break the line or pass for a quoted name.
fn push_line(text: &mut Vec<u8>, name: &OsStr) {
    let shown = name.to_string_lossy();
    if shown.starts_with('"') || shown.contains(char::is_control) {
        text.extend(format!("{name:?}").bytes());
    } else {
        text.extend(name.as_encoded_bytes());
    }
    text.push(b'\n');
}

fn main() -> ExitCode {
    let paths = env::args_os().skip(1).map(PathBuf::from).collect();
    let batch = Batch::default();
    batch.waiting.replace(paths);
    if batch.waiting.borrow().is_empty() {
        complain("usage: work_checksum FILE...");
        return ExitCode::from(2);
    }
    // SAFETY: the loop stays at its heap address until it is closed, and `batch` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            complain(format_args!("work_checksum: {error}"));
            batch.failed.set(true);
        } else {
            (*event_loop).data = (&raw const batch).cast_mut().cast();
            top_up(event_loop, &batch);
            uv_run(event_loop, UV_RUN_DEFAULT);
            assert_eq!(uv_loop_close(event_loop), 0);
        }
        drop(Box::from_raw(event_loop));
    }
    ExitCode::from(u8::from(batch.failed.get()))
}
