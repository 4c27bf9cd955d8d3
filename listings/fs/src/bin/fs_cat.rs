//! Copies files to standard output, byte for byte. `-` is standard input.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, OsString, c_int};
use std::mem::zeroed;
use std::process::ExitCode;
use std::ptr::null_mut;
use std::{env, io};

use libuv_sys2::{
    uv_buf_init, uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_errno_t_UV_EINTR as UV_EINTR, uv_file,
    uv_fs_cb, uv_fs_close, uv_fs_fstat, uv_fs_open, uv_fs_read, uv_fs_req_cleanup, uv_fs_t,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_queue_work, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stat_t, uv_work_t,
};
use support::{check, complain, survive_size_limit, uv_error, write_to};

const STDIN: uv_file = 0;
const STDOUT: uv_file = 1;
/// Small enough to stay in a core's cache from the read to the write.
const BUFFER_SIZE: usize = 128 * 1024;
/// How many buffers one job copies before it gives its thread back.
const ROUNDS: usize = 256;

// ANCHOR: step
#[derive(Clone, Copy, Default)]
enum Step {
    #[default]
    StatOutput,
    Open,
    StatInput,
    /// Many reads and writes in one job.
    Pump,
    Close,
}
// ANCHOR_END: step

#[derive(Default)]
struct Cat {
    event_loop: *mut uv_loop_t,
    /// Serves every step but `Pump`. Its `data` is this `Cat`.
    request: *mut uv_fs_t,
    step: Cell<Step>,
    /// The paths that have not been begun, last first.
    waiting: RefCell<Vec<OsString>>,
    path: RefCell<OsString>,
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
            (Step::StatInput, 0..) | (Step::Pump, 1.. | UV_EINTR) => Some(Step::Pump),
            (Step::Pump, 0) => self.close_input(),
            (Step::Close, 0..) => self.next_file(),
            (Step::StatOutput, code) => self.output_failed(uv_error(code)),
            (_, code) => self.input_failed(uv_error(code)),
        }
    }
    // ANCHOR_END: after

    fn next_file(&self) -> Option<Step> {
        self.path.replace(self.waiting.borrow_mut().pop()?);
        match *self.path.borrow() == "-" {
            true => Some(Step::StatInput),
            false => Some(Step::Open),
        }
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
        complain(format!("fs_cat: {:?}: {error}", self.path.borrow()));
        self.failed.set(true);
        self.close_input()
    }

    /// Gives up on every file.
    fn output_failed(&self, error: io::Error) -> Option<Step> {
        if error.kind() != io::ErrorKind::BrokenPipe {
            complain(format!("fs_cat: standard output: {error}"));
            self.failed.set(true);
        }
        self.waiting.borrow_mut().clear();
        self.close_input()
    }
    // ANCHOR_END: failed
}

// ANCHOR: proceed
/// Goes on from `next` until a step is in flight or none is left.
///
/// # Safety
/// No step is in flight, and `cat` stays in place until the loop has run.
unsafe fn proceed(cat: &Cat, next: Option<Step>) {
    let Some(step) = next else { return };
    cat.step.set(step);
    let (event_loop, request, input) = (cat.event_loop, cat.request, cat.input.get());
    let done: uv_fs_cb = Some(on_step);
    // SAFETY: the caller's promise, which holds again after a refusal. libuv copies the path.
    unsafe {
        let status = match step {
            Step::StatOutput => uv_fs_fstat(event_loop, request, STDOUT, done),
            Step::Open => {
                let path = CString::new(cat.path.borrow().as_encoded_bytes());
                let path = path.expect("an argument holds no NUL");
                uv_fs_open(event_loop, request, path.as_ptr(), libc::O_RDONLY, 0, done)
            }
            Step::StatInput => uv_fs_fstat(event_loop, request, input, done),
            Step::Pump => return start_pump(cat),
            Step::Close => uv_fs_close(event_loop, request, cat.input.replace(STDIN), done),
        };
        if status < 0 {
            uv_fs_req_cleanup(request);
            proceed(cat, cat.after(status, zeroed()));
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
        let (result, stat) = ((*request).result as c_int, (*request).statbuf);
        proceed(cat, cat.after(result, stat));
    }
}
// ANCHOR_END: on_step

/// Belongs to one worker until `on_pumped`, which alone may follow `cat`.
struct Pump {
    cat: *const Cat,
    input: uv_file,
    /// The result of the last read, unless a write failed.
    outcome: io::Result<c_int>,
}

/// # Safety
/// As for `proceed`.
unsafe fn start_pump(cat: &Cat) {
    let pump = Pump {
        cat,
        input: cat.input.get(),
        outcome: Ok(0),
    };
    // SAFETY: both allocations live until `on_pumped` frees them.
    unsafe {
        let work = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*work).data = Box::into_raw(Box::new(pump)).cast();
        let status = uv_queue_work(cat.event_loop, work, Some(on_pump), Some(on_pumped));
        assert_eq!(status, 0);
    }
}

// ANCHOR: pump
unsafe extern "C" fn on_pump(work: *mut uv_work_t) {
    // SAFETY: no other thread touches the `Pump` during the job.
    let pump = unsafe { &mut *(*work).data.cast::<Pump>() };
    let mut buffer = vec![0; BUFFER_SIZE];
    for _ in 0..ROUNDS {
        let count = read(pump.input, &mut buffer);
        pump.outcome = write_to(STDOUT, &buffer[..count.max(0) as usize]).map(|()| count);
        if !matches!(pump.outcome, Ok(1..)) {
            break;
        }
    }
}

unsafe extern "C" fn on_pumped(work: *mut uv_work_t, _status: c_int) {
    // SAFETY: both came from `Box::into_raw`, and the job is over. `cat` outlives the run.
    unsafe {
        let pump = Box::from_raw((*work).data.cast::<Pump>());
        drop(Box::from_raw(work));
        let cat = &*pump.cat;
        match pump.outcome {
            Ok(result) => proceed(cat, cat.after(result, zeroed())),
            Err(error) => proceed(cat, cat.output_failed(error)),
        }
    }
}
// ANCHOR_END: pump

// ANCHOR: read
fn read(file: uv_file, buffer: &mut [u8]) -> c_int {
    // SAFETY: the call is synchronous, so it uses no loop and keeps no pointer.
    unsafe {
        let buf = uv_buf_init(buffer.as_mut_ptr().cast(), buffer.len() as u32);
        let mut request = zeroed::<uv_fs_t>();
        loop {
            let result = uv_fs_read(null_mut(), &raw mut request, file, &buf, 1, -1, None);
            uv_fs_req_cleanup(&raw mut request);
            match result {
                UV_EAGAIN => wait_for_input(file),
                _ => return result,
            }
        }
    }
}
// ANCHOR_END: read

#[cfg_attr(windows, allow(unused_variables))]
fn wait_for_input(file: uv_file) {
    #[cfg(unix)]
    // SAFETY: zero is a valid `pollfd`. If the input is broken, the next read says how.
    unsafe {
        let mut input = zeroed::<libc::pollfd>();
        (input.fd, input.events) = (file, libc::POLLIN);
        libc::poll(&mut input, 1, -1);
    }
}

fn main() -> ExitCode {
    let paths: Vec<_> = env::args_os().skip(1).rev().collect();
    if paths.is_empty() {
        complain("usage: fs_cat FILE...");
        return ExitCode::from(2);
    }
    survive_size_limit();

    // SAFETY: zero is a valid value for libuv's structs. They and `cat`
    // all stay in place until `uv_run` has returned with nothing in flight.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            complain(format!("fs_cat: {error}"));
            return ExitCode::FAILURE;
        }
        let cat = Cat {
            event_loop,
            request: Box::into_raw(Box::new(zeroed())),
            waiting: RefCell::new(paths),
            ..Cat::default()
        };
        (*cat.request).data = (&raw const cat).cast_mut().cast();
        proceed(&cat, Some(Step::StatOutput));
        uv_run(event_loop, UV_RUN_DEFAULT);

        drop(Box::from_raw(cat.request));
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        ExitCode::from(u8::from(cat.failed.get()))
    }
}
