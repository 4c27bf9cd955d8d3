//! Runs a program with a time limit: `process_timeout SECONDS PROGRAM [ARG...]`.
//!
//! At the limit it sends SIGTERM, and SIGKILL a second later. The exit status is
//! then 124, and otherwise the child's. On Linux, the limit covers every process that
//! the command starts, and this program ends when the last of them has.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, ptr};
#[cfg(unix)]
use std::{fs, os::fd::AsRawFd};

use libuv_sys2::{
    uv_close, uv_err_name_r, uv_errno_t_UV_ESRCH as UV_ESRCH, uv_handle_t,
    uv_handle_type_UV_PROCESS as UV_PROCESS, uv_handle_type_UV_SIGNAL as UV_SIGNAL,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_is_closing, uv_kill, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_process_flags, uv_process_get_pid, uv_process_kill, uv_process_options_t,
    uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init,
    uv_signal_start, uv_signal_t, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_stop, uv_strerror_r, uv_timer_init, uv_timer_start, uv_timer_t, uv_update_time, uv_walk,
};

const GRACE_MS: u64 = 1000;
/// The `libc` crate lacks this on Windows, where libuv gives it the same number.
const SIGKILL: c_int = 9;
#[cfg(unix)]
const SIGCHLD: Option<c_int> = Some(libc::SIGCHLD);

/// The loop's `data` points to this.
#[derive(Default)]
struct Job {
    /// Children that we had before the command.
    strangers: Vec<c_int>,
    /// The child, until it exits.
    process: Cell<Option<*mut uv_process_t>>,
    /// Its status and signal, once it has.
    ending: Cell<(i64, c_int)>,
    /// The timer, until `stop` has used it.
    timer: Cell<Option<*mut uv_timer_t>>,
    timed_out: Cell<bool>,
    /// The last signal that told us to end.
    received: Cell<Option<c_int>>,
    error: Cell<Option<io::Error>>,
}

fn main() -> ExitCode {
    let words = arguments();
    let (Some(limit_ms), 2..) = (words.first().and_then(|word| parse_ms(word)), words.len()) else {
        let usage = "usage: process_timeout SECONDS PROGRAM [ARG...], with SECONDS above 0, such as 5 or 0.5";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let job = Job {
        strangers: adopt_orphans(),
        ..Job::default()
    };
    ExitCode::from(match run(&job, limit_ms, &words[1..]) {
        Ok(()) => report(&job),
        Err(error) => cannot_run(&words[1], &error),
    })
}

/// Runs after the loop, since a write that blocked in a callback would hold up signals.
fn report(job: &Job) -> u8 {
    let (status, signal) = job.ending.get();
    if let Some(error) = job.error.take() {
        complain(format!("cannot kill the command: {error}"));
        return 125;
    } else if job.timed_out.get() {
        complain(format!("timed out: status {status}, signal {signal}"));
        return 124;
    } else if job.received.get() == Some(signal) {
        die_of(signal);
    } else if signal != 0 && job.received.get().is_none() {
        complain(format!("killed: status {status}, signal {signal}"));
    }
    exit_code(status, signal)
}

fn parse_ms(seconds: &CStr) -> Option<u64> {
    let limit = Duration::try_from_secs_f64(seconds.to_str().ok()?.parse().ok()?).ok()?;
    let ms = u64::try_from(limit.as_nanos().div_ceil(1_000_000)).ok()?;
    (ms > 0).then_some(ms)
}

fn run(job: &Job, limit_ms: u64, command: &[CString]) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `job` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(job).cast_mut().cast();

        let started = start(event_loop, job, limit_ms, command);
        if started.is_ok() {
            uv_run(event_loop, UV_RUN_DEFAULT);
        }

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started
    }
}

/// # Safety
/// The loop is initialised, and its `data` points to `job`.
unsafe fn start(
    event_loop: *mut uv_loop_t,
    job: &Job,
    limit_ms: u64,
    command: &[CString],
) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    unsafe {
        for number in ending_signals().chain(SIGCHLD) {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            unblock(number);
        }
        // ANCHOR: start
        let process = spawn(event_loop, command, [0, 1, 2].map(inherit), 0)?;
        job.process.set(Some(process));

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        job.timer.set(Some(timer));
        uv_update_time(event_loop); // spawning took time
        assert_eq!(uv_timer_start(timer, Some(on_limit), limit_ms, 0), 0);
        // ANCHOR_END: start
    }
    Ok(())
}

unsafe extern "C" fn on_limit(timer: *mut uv_timer_t) {
    // SAFETY: the `Job` outlives the loop.
    let job = unsafe { &*(*(*timer).loop_).data.cast::<Job>() };
    job.timed_out.set(true);
    stop(job, libc::SIGTERM);
}

// ANCHOR: stop
/// Asks the command to end, unless it has been asked already.
fn stop(job: &Job, signal: c_int) {
    if let Some(timer) = job.timer.take() {
        let _ = signal_all(job, signal); // `on_grace` reports a refusal
        // SAFETY: the timer is open until the loop has stopped.
        unsafe { uv_timer_start(timer, Some(on_grace), GRACE_MS, GRACE_MS) };
    }
}

unsafe extern "C" fn on_grace(timer: *mut uv_timer_t) {
    // SAFETY: the `Job` outlives the loop, and the loop its handles.
    unsafe {
        let job = &*(*(*timer).loop_).data.cast::<Job>();
        if let Err(error) = signal_all(job, SIGKILL) {
            job.error.set(Some(error));
            uv_stop((*timer).loop_);
        }
    }
}
// ANCHOR_END: stop

/// Sends `signal` to the child and to every other descendant, whichever of them refuse it.
fn signal_all(job: &Job, signal: c_int) -> io::Result<()> {
    let others = others(job);
    // SAFETY: the `Job` holds the process only while it is open.
    let mut statuses = unsafe {
        Vec::from_iter(
            job.process
                .get()
                .map(|child| uv_process_kill(child, signal)),
        )
    };
    // SAFETY: `uv_kill` takes no pointers.
    statuses.extend(others.iter().map(|&pid| unsafe { uv_kill(pid, signal) }));
    statuses
        .into_iter()
        .filter(|&status| status != UV_ESRCH)
        .try_for_each(check)
}

/// The command's processes, apart from the child that libuv looks after.
fn others(job: &Job) -> Vec<c_int> {
    // SAFETY: the `Job` holds the process only while it is open.
    let child = job
        .process
        .get()
        .map(|child| unsafe { uv_process_get_pid(child) });
    let mut pids = descendants("self", &job.strangers);
    pids.retain(|&pid| Some(pid) != child);
    pids
}

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: the `Job` outlives the loop.
    let job = unsafe { &*(*(*signal).loop_).data.cast::<Job>() };
    if Some(number) != SIGCHLD {
        job.received.set(Some(number));
        if job.process.get().is_none() {
            job.ending.set((0, number)); // the rest of the command is cut short
        } else if !came_from_keyboard(number) {
            stop(job, number);
        }
    }
    // SAFETY: a handle's loop outlives it.
    unsafe { settle((*signal).loop_, job) };
}

// ANCHOR: on_exit
unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: the `Job` outlives the loop, and the handle is open until now.
    unsafe {
        let job = &*(*(*process).loop_).data.cast::<Job>();
        job.ending.set((status, signal));
        job.process.set(None);
        close(process.cast());
        settle((*process).loop_, job);
    }
}
// ANCHOR_END: on_exit

/// Reaps the orphans that have ended, and stops the loop if no process is left.
///
/// # Safety
/// The loop is running.
unsafe fn settle(event_loop: *mut uv_loop_t, job: &Job) {
    others(job).into_iter().for_each(reap_if_ended);
    if job.process.get().is_some() {
        return;
    }
    if others(job).is_empty() {
        // SAFETY: the caller vouches for the loop.
        unsafe { uv_stop(event_loop) };
    } else if job.received.get().is_some() {
        stop(job, libc::SIGTERM);
    }
}

// ANCHOR: exit_code
/// One number for both endings, as a shell gives it.
fn exit_code(status: i64, signal: c_int) -> u8 {
    match signal {
        0 => u8::try_from(status).unwrap_or(u8::MAX), // it has 32 bits on Windows
        _ => 128 + signal as u8,
    }
}
// ANCHOR_END: exit_code

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
    unsafe { close(handle) };
}

/// # Safety
/// `handle` is initialised, and its close callback has not run.
unsafe fn close(handle: *mut uv_handle_t) {
    // SAFETY: the caller vouches for the handle, and the test prevents a second close.
    unsafe {
        if uv_is_closing(handle) == 0 {
            uv_close(handle, Some(on_close));
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

/// Starts `command`, which must not be empty. On failure, disposes of the pipes and the process handle.
///
/// # Safety
/// The loop is initialised, and the pipes in `stdio` are new.
unsafe fn spawn(
    event_loop: *mut uv_loop_t,
    command: &[CString],
    mut stdio: [uv_stdio_container_t; 3],
    flags: uv_process_flags,
) -> io::Result<*mut uv_process_t> {
    let mut args: Vec<_> = command.iter().map(|word| word.as_ptr()).collect();
    args.push(ptr::null());
    // SAFETY: `uv_spawn` keeps no pointer into the options. The handle stays at
    // its heap address until `on_close` frees it.
    unsafe {
        let mut options = zeroed::<uv_process_options_t>();
        options.file = command[0].as_ptr();
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 3;
        options.exit_cb = Some(on_exit);
        options.flags = flags as _;

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        if status < 0 {
            for slot in stdio.iter().filter(|slot| slot.flags & UV_CREATE_PIPE != 0) {
                uv_close(slot.data.stream.cast(), Some(on_close));
            }
            discard(process.cast());
        }
        check(status).map(|()| process)
    }
}

/// # Safety
/// `uv_spawn` has just failed on `process`, and started no child.
unsafe fn discard(process: *mut uv_handle_t) {
    unsafe extern "C" fn close_if_found(handle: *mut uv_handle_t, wanted: *mut c_void) {
        if handle == wanted.cast() {
            // SAFETY: the handle is in the loop's list, and is not closing.
            unsafe { uv_close(handle, Some(on_close)) };
        }
    }
    // SAFETY: libuv keeps no pointer to an inactive handle that is not in its list.
    unsafe {
        uv_walk((*process).loop_, Some(close_if_found), process.cast());
        if uv_is_closing(process) == 0 {
            on_close(process); // 1.53 has unlinked it, and a close would do so again
        }
    }
}

/// Gives the child a copy of our descriptor `fd`.
fn inherit(fd: c_int) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_INHERIT_FD;
    slot.data.fd = fd;
    slot
}

/// The usual requests to end, less any that we were started to ignore, as by `nohup`.
#[cfg(unix)]
fn ending_signals() -> impl Iterator<Item = c_int> {
    // SAFETY: with no new action, `sigaction` only fills in the old one.
    let heeded = |&number: &c_int| unsafe {
        let mut action = zeroed::<libc::sigaction>();
        libc::sigaction(number, ptr::null(), &mut action);
        action.sa_sigaction != libc::SIG_IGN
    };
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]
        .into_iter()
        .filter(heeded)
}

// ANCHOR: descendants
/// Makes us the parent of any descendant whose own parent ends. Returns the
/// children that we had already, which are no part of the command.
fn adopt_orphans() -> Vec<c_int> {
    // SAFETY: this option takes no pointers.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1_usize)
    };
    descendants("self", &[])
}

/// The pids below `parent` in Linux's `/proc`, each before its own children.
#[cfg(target_os = "linux")]
fn descendants(parent: &str, strangers: &[c_int]) -> Vec<c_int> {
    let mut found = Vec::new();
    let threads = fs::read_dir(format!("/proc/{parent}/task"));
    for thread in threads.into_iter().flatten().flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        for pid in children.split_whitespace().flat_map(str::parse) {
            if !strangers.contains(&pid) {
                found.push(pid);
                found.extend(descendants(&pid.to_string(), strangers));
            }
        }
    }
    found
}
// ANCHOR_END: descendants

/// macOS lists a process's children too, but gives an orphan to `launchd`.
#[cfg(target_os = "macos")]
fn descendants(parent: &str, skipped: &[c_int]) -> Vec<c_int> {
    let parent = parent.parse().unwrap_or(std::process::id() as c_int);
    let mut pids = [0; 1024];
    // SAFETY: the size is that of `pids`, in bytes.
    unsafe { libc::proc_listchildpids(parent, pids.as_mut_ptr().cast(), size_of_val(&pids) as _) };
    let children = (pids.into_iter()).filter(|pid| *pid > 0 && !skipped.contains(pid));
    let family = |pid: c_int| [vec![pid], descendants(&pid.to_string(), skipped)].concat();
    children.flat_map(family).collect()
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn descendants(_: &str, _: &[c_int]) -> Vec<c_int> {
    Vec::new()
}

/// Does nothing unless `pid` is a child of ours that has ended.
#[cfg(unix)]
fn reap_if_ended(pid: c_int) {
    // SAFETY: a null status is allowed.
    unsafe { libc::waitpid(pid, ptr::null_mut(), libc::WNOHANG) };
}

/// Whether a key could have sent the signal, in which case the command has it too.
#[cfg(unix)]
fn came_from_keyboard(signal: c_int) -> bool {
    // SAFETY: neither call takes a pointer.
    let in_front = |tty: fs::File| unsafe { libc::tcgetpgrp(tty.as_raw_fd()) == libc::getpgrp() };
    matches!(signal, libc::SIGINT | libc::SIGQUIT) && fs::File::open("/dev/tty").is_ok_and(in_front)
}

/// A shell ends its script at Ctrl-C only if the command died of the signal.
fn die_of(signal: c_int) {
    // SAFETY: `raise` takes no pointers. Closing the handle restored the default action.
    unsafe { libc::raise(signal) };
}

/// A signal mask is inherited, and libuv never hears a signal that is blocked.
#[cfg(unix)]
fn unblock(number: c_int) {
    // SAFETY: zeroed bytes are a valid `sigset_t`.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, number);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

#[cfg(windows)]
use windows::*;

/// Windows has no zombies and no signal mask. Its SIGINT is Ctrl-C, which the command hears too.
#[cfg(windows)]
mod windows {
    pub const SIGCHLD: Option<i32> = None;
    pub fn ending_signals() -> impl Iterator<Item = i32> {
        [libc::SIGINT].into_iter()
    }
    pub fn came_from_keyboard(signal: i32) -> bool {
        signal == libc::SIGINT
    }
    pub fn reap_if_ended(_: i32) {}
    pub fn unblock(_: i32) {}
}

fn arguments() -> Vec<CString> {
    let convert = |word: OsString| CString::new(word.into_encoded_bytes()).expect("no NUL");
    env::args_os().skip(1).map(convert).collect()
}

/// Reports a command that did not start, and returns the status that a shell would.
fn cannot_run(program: &CStr, error: &io::Error) -> u8 {
    let name = program.to_string_lossy();
    complain(format!("cannot run {}: {error}", name.escape_debug()));
    match error.kind() {
        io::ErrorKind::NotFound => 127,
        _ => 126,
    }
}

fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "process_timeout: {message}");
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
