//! Copies files to standard output, byte for byte. `-` is standard input.

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::{CStr, CString, c_int};
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::ptr::null_mut;

use libuv_sys2::{
    uv_buf_init, uv_close, uv_err_name_r, uv_errno_t_UV_EAGAIN as UV_EAGAIN,
    uv_errno_t_UV_EINTR as UV_EINTR, uv_errno_t_UV_EIO as UV_EIO, uv_errno_t_UV_EPIPE as UV_EPIPE,
    uv_file, uv_fs_cb, uv_fs_close, uv_fs_fstat, uv_fs_open, uv_fs_read, uv_fs_req_cleanup,
    uv_fs_t, uv_fs_write, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_event_UV_WRITABLE as UV_WRITABLE,
    uv_poll_init, uv_poll_start, uv_poll_t, uv_queue_work, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stat_t, uv_strerror_r, uv_work_t,
};

const STDIN: uv_file = 0;
const STDOUT: uv_file = 1;
/// Small enough to stay in a core's cache from the read to the write.
const BUFFER_SIZE: usize = 128 * 1024;
/// How many buffers one job copies before it gives its thread back.
const ROUNDS: usize = 256;

// ANCHOR: step
#[derive(Clone, Copy)]
enum Step {
    StatOutput,
    Open,
    StatInput,
    Read,
    /// Write the buffer's bytes from the first position up to the second.
    Write(usize, usize),
    /// Many reads and writes in one job. It ends as a `Read` or a `Write`.
    Pump,
    Close,
}
// ANCHOR_END: step

struct Cat {
    event_loop: *mut uv_loop_t,
    /// `BUFFER_SIZE` bytes that only libuv touches.
    buffer: *mut u8,
    step: Cell<Step>,
    /// The paths that have not been begun, last first.
    waiting: RefCell<Vec<CString>>,
    path: RefCell<CString>,
    input: Cell<uv_file>,
    /// The device and inode of standard output.
    output: Cell<(u64, u64)>,
    failed: Cell<bool>,
}

impl Cat {
    // ANCHOR: after
    /// What to do now that the current step has ended with `result`.
    fn after(&self, result: c_int, stat: uv_stat_t) -> Option<Step> {
        match (self.step.get(), result) {
            (Step::StatOutput, 0..) => {
                self.output.set((stat.st_dev, stat.st_ino));
                self.next_file()
            }
            (Step::Open, 0..) => {
                self.input.set(result);
                Some(Step::StatInput)
            }
            (Step::StatInput, 0..) if self.would_feed_itself(stat) => {
                self.input_failed(io::Error::other("input file is output file"))
            }
            (Step::StatInput, 0..) | (Step::Read, UV_EINTR) => Some(Step::Read),
            (Step::Read, 0) => self.close_input(),
            (Step::Read, 1..) => Some(Step::Write(0, result as usize)),
            (Step::Write(from, to), 1..) => match from + result as usize {
                from if from < to => Some(Step::Write(from, to)),
                _ => Some(Step::Pump),
            },
            (Step::Close, 0..) => self.next_file(),

            (Step::Write(..), 0) => self.output_failed(UV_EIO),
            (Step::StatOutput | Step::Write(..), code) => self.output_failed(code),
            (_, code) => self.input_failed(uv_error(code)),
        }
    }
    // ANCHOR_END: after

    fn next_file(&self) -> Option<Step> {
        let path = self.waiting.borrow_mut().pop()?;
        let step = if path.as_bytes() == b"-" {
            Step::StatInput
        } else {
            Step::Open
        };
        self.path.replace(path);
        Some(step)
    }

    /// Standard input stays open, and stands in while no file is.
    fn close_input(&self) -> Option<Step> {
        match self.input.get() {
            STDIN => self.next_file(),
            _ => Some(Step::Close),
        }
    }

    fn would_feed_itself(&self, input: uv_stat_t) -> bool {
        input.st_mode & libc::S_IFMT as u64 == libc::S_IFREG as u64
            && input.st_size > 0
            && (input.st_dev, input.st_ino) == self.output.get()
    }

    // ANCHOR: failed
    /// Gives up on this file, and goes on with the rest.
    fn input_failed(&self, error: io::Error) -> Option<Step> {
        let path = quoted(self.path.take().as_bytes());
        let _ = writeln!(io::stderr(), "fs_cat: {path}: {error}");
        self.failed.set(true);
        self.close_input()
    }

    /// Gives up on every file.
    fn output_failed(&self, code: c_int) -> Option<Step> {
        if code != UV_EPIPE {
            let _ = writeln!(io::stderr(), "fs_cat: standard output: {}", uv_error(code));
            self.failed.set(true);
        }
        self.waiting.borrow_mut().clear();
        self.close_input()
    }
    // ANCHOR_END: failed
}

// ANCHOR: submit
/// Submits the current step.
///
/// # Safety
/// The request is not in flight, and its `data` is `cat`.
unsafe fn submit(request: *mut uv_fs_t, cat: &Cat) -> c_int {
    let (event_loop, input) = (cat.event_loop, cat.input.get());
    let done: uv_fs_cb = Some(on_step);
    // SAFETY: libuv copies the path and the list of buffers. Each range lies in
    // `cat.buffer`, which outlives the run and serves one request at a time.
    unsafe {
        match cat.step.get() {
            Step::StatOutput => uv_fs_fstat(event_loop, request, STDOUT, done),
            Step::Open => {
                let path = cat.path.borrow();
                uv_fs_open(event_loop, request, path.as_ptr(), libc::O_RDONLY, 0, done)
            }
            Step::StatInput => uv_fs_fstat(event_loop, request, input, done),
            Step::Read => {
                let list = [uv_buf_init(cat.buffer.cast(), BUFFER_SIZE as u32)];
                uv_fs_read(event_loop, request, input, list.as_ptr(), 1, -1, done)
            }
            Step::Write(from, to) => {
                let list = [uv_buf_init(cat.buffer.add(from).cast(), (to - from) as u32)];
                uv_fs_write(event_loop, request, STDOUT, list.as_ptr(), 1, -1, done)
            }
            Step::Pump => start_pump(request, cat),
            Step::Close => uv_fs_close(event_loop, request, cat.input.replace(STDIN), done),
        }
    }
}
// ANCHOR_END: submit

// ANCHOR: proceed
/// Goes on from `next` until a step is in flight or none is left.
///
/// # Safety
/// The request is not in flight, and its `data` is `cat`.
unsafe fn proceed(request: *mut uv_fs_t, cat: &Cat, mut next: Option<Step>) {
    while let Some(step) = next {
        cat.step.set(step);
        // SAFETY: the caller's promise, which holds again after a refusal.
        unsafe {
            let status = submit(request, cat);
            if status == 0 {
                return;
            }
            uv_fs_req_cleanup(request);
            next = cat.after(status, zeroed());
        }
    }
}
// ANCHOR_END: proceed

// ANCHOR: on_step
unsafe extern "C" fn on_step(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request, and `data` outlives the run.
    unsafe {
        let cat = &*(*request).data.cast::<Cat>();
        uv_fs_req_cleanup(request);
        step_ended(request, cat, (*request).result as c_int);
    }
}

/// # Safety
/// The request is not in flight, and its `data` is `cat`.
unsafe fn step_ended(request: *mut uv_fs_t, cat: &Cat, mut result: c_int) {
    // SAFETY: the caller's promise.
    unsafe {
        if result == UV_EAGAIN && matches!(cat.step.get(), Step::Read | Step::Write(..)) {
            result = retry_when_ready(request, cat);
            if result == 0 {
                return;
            }
        }
        proceed(request, cat, cat.after(result, (*request).statbuf));
    }
}
// ANCHOR_END: on_step

/// Belongs to one worker, along with the buffer, until `on_pumped`.
struct Pump {
    /// The chain's idle request, which only `on_pumped` uses.
    request: *mut uv_fs_t,
    input: uv_file,
    buffer: *mut u8,
    /// The last call that the job made, and its result.
    last: Cell<(Step, c_int)>,
}

/// # Safety
/// The request is not in flight, and its `data` is `cat`.
unsafe fn start_pump(request: *mut uv_fs_t, cat: &Cat) -> c_int {
    let pump = Pump {
        request,
        input: cat.input.get(),
        buffer: cat.buffer,
        last: Cell::new((Step::Read, 0)),
    };
    // SAFETY: both allocations live until `on_pumped` frees them.
    unsafe {
        let work = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*work).data = Box::into_raw(Box::new(pump)).cast();
        let status = uv_queue_work(cat.event_loop, work, Some(on_pump), Some(on_pumped));
        assert_eq!(status, 0);
    }
    0
}

// ANCHOR: pump
unsafe extern "C" fn on_pump(work: *mut uv_work_t) {
    // SAFETY: no other thread touches the `Pump` or its buffer during the job. The
    // calls are synchronous, so they use no loop and keep no pointer to `request`.
    unsafe {
        let pump = &*(*work).data.cast::<Pump>();
        let mut request = zeroed::<uv_fs_t>();
        let request = &raw mut request;
        for _ in 0..ROUNDS {
            let list = [uv_buf_init(pump.buffer.cast(), BUFFER_SIZE as u32)];
            let count = uv_fs_read(null_mut(), request, pump.input, list.as_ptr(), 1, -1, None);
            uv_fs_req_cleanup(request);
            if count <= 0 {
                return pump.last.set((Step::Read, count));
            }
            let list = [uv_buf_init(pump.buffer.cast(), count as u32)];
            let written = uv_fs_write(null_mut(), request, STDOUT, list.as_ptr(), 1, -1, None);
            uv_fs_req_cleanup(request);
            pump.last.set((Step::Write(0, count as usize), written));
            if written != count {
                return;
            }
        }
    }
}
// ANCHOR_END: pump

// ANCHOR: pumped
unsafe extern "C" fn on_pumped(work: *mut uv_work_t, _status: c_int) {
    // SAFETY: both came from `Box::into_raw`, and the job is over. The chain's
    // request is idle, and its `data` outlives the run.
    unsafe {
        let pump = Box::from_raw((*work).data.cast::<Pump>());
        drop(Box::from_raw(work));
        let cat = &*(*pump.request).data.cast::<Cat>();
        let (step, result) = pump.last.get();
        cat.step.set(step);
        step_ended(pump.request, cat, result);
    }
}
// ANCHOR_END: pumped

// ANCHOR: wait
/// Waits on the loop for a non-blocking descriptor, then repeats the current step.
///
/// # Safety
/// The request is not in flight, and its `data` is `cat`.
unsafe fn retry_when_ready(request: *mut uv_fs_t, cat: &Cat) -> c_int {
    let (file, event) = match cat.step.get() {
        Step::Read => (cat.input.get(), UV_READABLE),
        _ => (STDOUT, UV_WRITABLE),
    };
    // SAFETY: the handle lives until `on_poll_closed`. A failed init has not
    // linked it to the loop, so then it is freed without a close.
    unsafe {
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        let status = uv_poll_init(cat.event_loop, poll, file);
        if status < 0 {
            drop(Box::from_raw(poll));
            return status;
        }
        (*poll).data = request.cast();
        assert_eq!(uv_poll_start(poll, event as c_int, Some(on_ready)), 0);
    }
    0
}
// ANCHOR_END: wait

// ANCHOR: ready
/// The status is ignored: if the descriptor is broken, the repeated step says how.
unsafe extern "C" fn on_ready(poll: *mut uv_poll_t, _status: c_int, _events: c_int) {
    // SAFETY: a closing handle never fires again, so this runs once.
    unsafe { uv_close(poll.cast(), Some(on_poll_closed)) };
}

unsafe extern "C" fn on_poll_closed(handle: *mut uv_handle_t) {
    // SAFETY: libuv is done with the handle, whose `data` is the idle request.
    unsafe {
        let request = (*handle).data.cast::<uv_fs_t>();
        drop(Box::from_raw(handle.cast::<uv_poll_t>()));
        let cat = &*(*request).data.cast::<Cat>();
        proceed(request, cat, Some(cat.step.get()));
    }
}
// ANCHOR_END: ready

fn main() -> ExitCode {
    let paths: Vec<_> = env::args_os()
        .skip(1)
        .rev()
        .map(|path| CString::new(path.into_encoded_bytes()).expect("an argument holds no NUL"))
        .collect();
    if paths.is_empty() {
        let _ = writeln!(io::stderr(), "usage: fs_cat FILE...");
        return ExitCode::from(2);
    }
    #[cfg(unix)]
    // SAFETY: no handler is installed. A write past `ulimit -f` now fails instead of killing.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };

    let mut buffer = vec![0; BUFFER_SIZE];
    // SAFETY: zero is a valid value for libuv's structs. They, `cat` and `buffer`
    // all stay in place until `uv_run` has returned with nothing in flight.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            let _ = writeln!(io::stderr(), "fs_cat: {error}");
            return ExitCode::FAILURE;
        }
        let cat = Cat {
            event_loop,
            buffer: buffer.as_mut_ptr(),
            step: Cell::new(Step::StatOutput),
            waiting: RefCell::new(paths),
            path: RefCell::default(),
            input: Cell::new(STDIN),
            output: Cell::default(),
            failed: Cell::new(false),
        };
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        (*request).data = (&raw const cat).cast_mut().cast();
        proceed(request, &cat, Some(Step::StatOutput));
        uv_run(event_loop, UV_RUN_DEFAULT);

        drop(Box::from_raw(request));
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        ExitCode::from(u8::from(cat.failed.get()))
    }
}

/// A name in quotes, with escapes. libuv's names are bytes on Unix, and UTF-8 on Windows.
fn quoted(name: &[u8]) -> String {
    #[cfg(unix)]
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(name);
    #[cfg(windows)]
    let name = String::from_utf8_lossy(name);
    format!("{name:?}")
}

/// Turns one of libuv's negative codes into an error.
fn uv_error(code: c_int) -> io::Error {
    let (mut name, mut text) = ([0; 32], [0; 128]);
    // SAFETY: libuv writes a C string of at most the given length into each.
    unsafe {
        let name = CStr::from_ptr(uv_err_name_r(code, name.as_mut_ptr(), name.len()));
        let text = CStr::from_ptr(uv_strerror_r(code, text.as_mut_ptr(), text.len()));
        io::Error::new(kind_of(&name.to_string_lossy()), text.to_string_lossy())
    }
}

fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        code => Err(uv_error(code)),
    }
}

/// An error's number differs between systems, but its name does not.
#[rustfmt::skip]
fn kind_of(name: &str) -> io::ErrorKind {
    use io::ErrorKind as K;
    match name {
        "ENOENT" => K::NotFound, "EEXIST" => K::AlreadyExists, "EINVAL" => K::InvalidInput,
        "EACCES" | "EPERM" => K::PermissionDenied, "ETXTBSY" => K::ExecutableFileBusy,
        "EISDIR" => K::IsADirectory, "ENOTDIR" => K::NotADirectory, "ENOSPC" => K::StorageFull,
        "EAGAIN" => K::WouldBlock, "EINTR" => K::Interrupted, "EBUSY" => K::ResourceBusy,
        "EPIPE" => K::BrokenPipe, "ENOTCONN" => K::NotConnected, "ETIMEDOUT" => K::TimedOut,
        "ECONNREFUSED" => K::ConnectionRefused, "ECONNRESET" => K::ConnectionReset,
        "ECONNABORTED" => K::ConnectionAborted, "EADDRINUSE" => K::AddrInUse,
        "EADDRNOTAVAIL" => K::AddrNotAvailable, _ => K::Other,
    }
}
