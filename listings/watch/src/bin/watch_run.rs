//! Runs a command, and again after each change: `watch_run FILE... -- COMMAND [ARG...]`.
//!
//! A signal to stop is passed on to the command and its descendants. They are killed
//! two seconds later, or on a second signal.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
#[cfg(unix)]
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;
use std::{env, fs, iter, ptr};

#[cfg(unix)]
use libc::POLLOUT;
use libuv_sys2::{
    uv_close, uv_err_name_r, uv_errno_t_UV_ENOENT as UV_ENOENT,
    uv_errno_t_UV_ENOTDIR as UV_ENOTDIR, uv_fs_event_init, uv_fs_event_start, uv_fs_event_t,
    uv_handle_t, uv_handle_type_UV_FS_EVENT as UV_FS_EVENT,
    uv_handle_type_UV_PROCESS as UV_PROCESS, uv_handle_type_UV_SIGNAL as UV_SIGNAL,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_is_closing, uv_kill, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_now, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start, uv_signal_t,
    uv_spawn, uv_stdio_container_t, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD, uv_stop,
    uv_strerror_r, uv_timer_init, uv_timer_start, uv_timer_stop, uv_timer_t, uv_walk,
};

/// How long the files must be left alone before the command runs.
const QUIET_MS: u64 = 100;
/// How long a change waits for that quiet.
const LONGEST_MS: u64 = 1000;
/// How often the files are compared, in case an event was lost.
const COMPARE_MS: u64 = 500;
/// How long the command has between a signal and SIGKILL.
const GRACE_MS: u64 = 2000;
/// How long the program waits after that, for a process or a reader that is stuck.
const LAST_MS: u64 = 1000;
/// Linux follows no more symbolic links than this.
const MAX_LINKS: usize = 40;
/// The `libc` crate lacks this on Windows, where libuv gives it the same number.
const SIGKILL: c_int = 9;

// ANCHOR: state
/// The loop's `data` points to this.
#[derive(Default)]
struct State {
    files: Vec<PathBuf>,
    command: Vec<CString>,
    /// The open watchers. Each one's `data` is the `CString` name that it waits for.
    watchers: RefCell<Vec<*mut uv_fs_event_t>>,
    timer: Cell<*mut uv_timer_t>,
    /// While a change waits for its run, the loop time at which to stop waiting for quiet.
    due: Cell<Option<u64>>,
    /// How the files looked when the last run began.
    seen: RefCell<Vec<Option<Stamp>>>,
    /// The command, while it runs.
    child: Cell<Option<*mut uv_process_t>>,
    /// How it ended, until standard output has room for that.
    report: RefCell<Option<String>>,
    /// Children that a shell left to this process, such as the reader in `> >(tee log)`.
    strangers: Vec<c_int>,
    /// Once the program is stopping, the loop time at which to send SIGKILL.
    kill_at: Cell<Option<u64>>,
    error: Cell<Option<io::Error>>,
}
// ANCHOR_END: state

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let (Some(files @ [_, ..]), Some(command @ [_, ..])) = (parts.next(), parts.next()) else {
        let _ = writeln!(io::stderr(), "usage: watch_run FILE... -- COMMAND [ARG...]");
        return ExitCode::from(2);
    };
    match watch(files, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(&error);
            ExitCode::FAILURE
        }
    }
}

fn watch(files: &[OsString], command: &[OsString]) -> io::Result<()> {
    let mut state = State::default();
    for file in files {
        let problem = match fs::metadata(file) {
            Ok(metadata) if metadata.is_dir() => "is a directory; name the files in it".into(),
            Ok(_) => {
                state.files.push(file.into());
                continue;
            }
            Err(error) => error.to_string(),
        };
        return Err(io::Error::other(format!("{file:?}: {problem}")));
    }
    for argument in command {
        state
            .command
            .push(CString::new(argument.as_encoded_bytes())?);
    }
    state.strangers = adopt_orphans();
    // SAFETY: the loop is freed only once closed, and `state` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(&state).cast_mut().cast();

        let started = start(event_loop, &state);
        if started.is_ok() {
            uv_run(event_loop, UV_RUN_DEFAULT);
        }

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started?;
    }
    state.error.take().map_or(Ok(()), Err)
}

/// # Safety
/// The loop is initialised, and its `data` points to `state`.
unsafe fn start(event_loop: *mut uv_loop_t, state: &State) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    unsafe {
        for number in stop_signals() {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            unblock(number);
        }
        #[cfg(unix)]
        unblock(libc::SIGCHLD);
        let [timer, ticker] = [(); 2].map(|()| Box::into_raw(Box::new(zeroed::<uv_timer_t>())));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        assert_eq!(uv_timer_init(event_loop, ticker), 0);
        assert_eq!(
            uv_timer_start(ticker, Some(on_tick), COMPARE_MS, COMPARE_MS),
            0
        );
        state.timer.set(timer);

        renew_watchers(event_loop, state)?;
        match spawn(event_loop, state) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(error),
            Err(error) => failed_start(state, &error),
            Ok(()) => {}
        }
    }
    Ok(())
}

// ANCHOR: watch_name
/// Watches the directory that holds `path`, for events with its name.
///
/// # Safety
/// The loop is initialised, and its `data` points to `state`.
unsafe fn watch_name(event_loop: *mut uv_loop_t, state: &State, path: &Path) -> io::Result<()> {
    let name = CString::new(path.file_name().unwrap_or_default().as_encoded_bytes())?;
    // Events about the directory itself are named after the path's last part.
    let directory = CString::new(path.with_file_name(".").as_os_str().as_encoded_bytes())?;
    // SAFETY: the handle and the name live until `on_close`, and libuv copies the path.
    let status = unsafe {
        let watcher = Box::into_raw(Box::new(zeroed::<uv_fs_event_t>()));
        assert_eq!(uv_fs_event_init(event_loop, watcher), 0);
        (*watcher).data = Box::into_raw(Box::new(name)).cast();
        state.watchers.borrow_mut().push(watcher);
        uv_fs_event_start(watcher, Some(on_event), directory.as_ptr(), 0)
    };
    match status {
        // The directory is missing. `on_tick` will notice when the file is back.
        UV_ENOENT | UV_ENOTDIR => Ok(()),
        _ => check(status).map_err(|e| io::Error::other(format!("cannot watch {path:?}: {e}"))),
    }
}
// ANCHOR_END: watch_name

// ANCHOR: renew
/// Watches what the paths lead to now, and then closes the earlier watchers.
///
/// # Safety
/// The loop is initialised, and its `data` points to `state`.
unsafe fn renew_watchers(event_loop: *mut uv_loop_t, state: &State) -> io::Result<()> {
    let earlier = state.watchers.take();
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    for file in &state.files {
        for path in iter::successors(Some(file.clone()), follow).take(1 + MAX_LINKS) {
            // SAFETY: the caller's promise.
            unsafe { watch_name(event_loop, state, &path)? };
        }
    }
    for watcher in earlier {
        // SAFETY: it was open, and has left the list, so it is closed only once.
        unsafe { uv_close(watcher.cast(), Some(on_close)) };
    }
    state.seen.replace(state.files.iter().map(stamp).collect());
    Ok(())
}
// ANCHOR_END: renew

// ANCHOR: on_event
unsafe extern "C" fn on_event(
    watcher: *mut uv_fs_event_t,
    name: *const c_char,
    _events: c_int,
    status: c_int,
) {
    // SAFETY: the `State` outlives the loop. A name that is not null is a C
    // string until this returns.
    unsafe {
        let state = &*(*(*watcher).loop_).data.cast::<State>();
        let wanted = (*(*watcher).data.cast::<CString>()).as_c_str();
        let unsure = status < 0 || name.is_null();
        if unsure || ([wanted, c"."].contains(&CStr::from_ptr(name)) && !only_read(state)) {
            changed((*watcher).loop_, state);
        }
    }
}
// ANCHOR_END: on_event

// ANCHOR: on_tick
unsafe extern "C" fn on_tick(ticker: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it, and the `State` outlives the loop.
    unsafe {
        let state = &*(*(*ticker).loop_).data.cast::<State>();
        let now: Vec<_> = state.files.iter().map(stamp).collect();
        if now != *state.seen.borrow() {
            changed((*ticker).loop_, state);
        }
    }
}
// ANCHOR_END: on_tick

// ANCHOR: changed
/// # Safety
/// `start` has made the timer, and it is still open.
unsafe fn changed(event_loop: *mut uv_loop_t, state: &State) {
    if state.kill_at.get().is_some() {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let (timer, now) = (state.timer.get(), uv_now(event_loop));
        let due = state.due.get().unwrap_or(now + LONGEST_MS);
        state.due.set(Some(due));
        let wait = QUIET_MS.min(due.saturating_sub(now));
        assert_eq!(uv_timer_start(timer, Some(on_quiet), wait, QUIET_MS), 0);
    }
}
// ANCHOR_END: changed

// ANCHOR: on_quiet
unsafe extern "C" fn on_quiet(timer: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it, and the `State` outlives the loop.
    unsafe {
        let event_loop = (*timer).loop_;
        let state = &*(*event_loop).data.cast::<State>();
        if !print_report(event_loop, state) || state.kill_at.get().is_some() {
            return; // the timer repeats
        }
        uv_timer_stop(timer);
        if state.child.get().is_some() || state.due.take().is_none() {
            return;
        }
        if let Err(error) = renew_watchers(event_loop, state) {
            state.error.set(Some(error));
            stop(event_loop, state, libc::SIGTERM);
        } else if let Err(error) = spawn(event_loop, state) {
            failed_start(state, &error);
        }
    }
}
// ANCHOR_END: on_quiet

fn failed_start(state: &State, error: &io::Error) {
    complain(error);
    // No event comes when a writer closes the program, so have `on_tick` try again.
    if error.kind() == io::ErrorKind::ExecutableFileBusy {
        state.seen.take();
    }
}

/// Starts the command, with this program's input and outputs.
///
/// # Safety
/// The loop is initialised, and its `data` points to `state`.
unsafe fn spawn(event_loop: *mut uv_loop_t, state: &State) -> io::Result<()> {
    let pointers = state.command.iter().map(|word| word.as_ptr().cast_mut());
    let mut arguments: Vec<_> = pointers.chain([ptr::null_mut()]).collect();
    // SAFETY: zero is valid for these structs, and libuv reads the options only
    // during the call. The handle lives until `on_close`, even if the call fails.
    unsafe {
        let mut stdio = [0, 1, 2].map(|fd| {
            let mut container = zeroed::<uv_stdio_container_t>();
            container.flags = UV_INHERIT_FD;
            container.data.fd = fd;
            container
        });
        let mut options = zeroed::<uv_process_options_t>();
        options.exit_cb = Some(on_exit);
        options.file = arguments[0];
        options.args = arguments.as_mut_ptr();
        options.stdio_count = 3;
        options.stdio = stdio.as_mut_ptr();

        let child = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        if let Err(error) = check(uv_spawn(event_loop, child, &options)) {
            uv_close(child.cast(), Some(on_close));
            let program = &state.command[0];
            let message = format!("cannot run {program:?}: {error}");
            return Err(io::Error::new(error.kind(), message));
        }
        state.child.set(Some(child));
    }
    Ok(())
}

unsafe extern "C" fn on_exit(child: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: this runs once for the handle. The `State` outlives the loop, and
    // its timer is open while a child is.
    unsafe {
        let event_loop = (*child).loop_;
        let state = &*(*event_loop).data.cast::<State>();
        state.child.set(None);
        uv_close(child.cast(), Some(on_close));
        reap_orphans();
        state.report.replace(Some(match signal {
            0 => format!("-- exited with status {status}"),
            _ => format!("-- killed by signal {signal}"),
        }));
        print_report(event_loop, state);
        if state.kill_at.get().is_none() {
            let (timer, later) = (state.timer.get(), uv_now(event_loop) + LONGEST_MS);
            state.due.set(state.due.get().and(Some(later)));
            assert_eq!(uv_timer_start(timer, Some(on_quiet), QUIET_MS, QUIET_MS), 0);
        }
    }
}

/// Returns false if the report must wait. A write that blocked would keep signals unheard.
///
/// # Safety
/// `start` has made the timer, and it is still open.
unsafe fn print_report(event_loop: *mut uv_loop_t, state: &State) -> bool {
    let line = state
        .report
        .borrow_mut()
        .take_if(|_| is_ready(1, POLLOUT, 0));
    if let Some(Err(error)) = line.map(|line| writeln!(io::stdout(), "{line}")) {
        let error = io::Error::other(format!("standard output: {error}"));
        state.error.set(Some(error));
        // SAFETY: the caller's promise.
        unsafe { stop(event_loop, state, libc::SIGTERM) };
    }
    state.report.borrow().is_none()
}

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: the `State` outlives the loop, and its timer is open while a watcher is.
    unsafe {
        let event_loop = (*signal).loop_;
        let state = &*(*event_loop).data.cast::<State>();
        match state.kill_at.get() {
            None => stop(event_loop, state, number),
            Some(time) => state.kill_at.set(Some(time.min(uv_now(event_loop)))),
        }
    }
}

/// Passes a signal on, and gives the timer to `on_stopping`. A later call does nothing.
///
/// # Safety
/// `start` has made the timer, and it is still open.
unsafe fn stop(event_loop: *mut uv_loop_t, state: &State, number: c_int) {
    if state.kill_at.get().is_some() {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        state.kill_at.set(Some(uv_now(event_loop) + GRACE_MS));
        // Ctrl-C has reached the command already, and a second one could cut its drain short.
        if !came_from_keyboard(number) {
            signal_all(state, number);
        }
        let timer = state.timer.get();
        assert_eq!(uv_timer_start(timer, Some(on_stopping), 0, QUIET_MS), 0);
    }
}

unsafe extern "C" fn on_stopping(timer: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it, and the `State` outlives the loop.
    unsafe {
        let event_loop = (*timer).loop_;
        let state = &*(*event_loop).data.cast::<State>();
        let kill_at = state.kill_at.get().expect("set by `stop`");
        if state.child.get().is_none() {
            reap_orphans();
            if descendants("self", &state.strangers).is_empty() && print_report(event_loop, state) {
                return uv_stop(event_loop);
            }
        }
        if uv_now(event_loop) >= kill_at {
            signal_all(state, SIGKILL);
        }
        if uv_now(event_loop) >= kill_at + LAST_MS {
            let error = io::Error::other("gave up waiting for the command or for standard output");
            state.error.set(Some(error));
            uv_stop(event_loop);
        }
    }
}

fn signal_all(state: &State, number: c_int) {
    let mut pids = descendants("self", &state.strangers);
    // SAFETY: the `State` holds the child only while it is open, and `uv_kill` takes no pointers.
    unsafe {
        let child = state.child.get().map(|child| (*child).pid);
        pids.extend(child.filter(|pid| !pids.contains(pid)));
        for pid in pids {
            uv_kill(pid, number);
        }
    }
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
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
            UV_FS_EVENT => {
                drop(Box::from_raw((*handle).data.cast::<CString>()));
                drop(Box::from_raw(handle.cast::<uv_fs_event_t>()));
            }
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

fn complain(error: &io::Error) {
    if is_ready(2, POLLOUT, 1000) {
        let _ = writeln!(io::stderr(), "watch_run: {error}");
    }
}

/// A file's inode, size and modification time.
type Stamp = (u64, u64, SystemTime);

fn stamp(path: impl AsRef<Path>) -> Option<Stamp> {
    let metadata = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(windows)]
    let inode = 0; // std does not offer its counterpart
    Some((inode, metadata.len(), metadata.modified().ok()?))
}

/// On Windows, reading a file can bring an event too, so the command could set itself off.
fn only_read(state: &State) -> bool {
    cfg!(windows) && Vec::from_iter(state.files.iter().map(stamp)) == *state.seen.borrow()
}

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

/// Call this only while no command runs, or it may take the status that libuv waits for.
#[cfg(unix)]
fn reap_orphans() {
    // SAFETY: the place for the status may be null.
    while unsafe { libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG) } > 0 {}
}

/// Whether a key could have sent the signal, in which case the command has it too.
#[cfg(unix)]
fn came_from_keyboard(signal: c_int) -> bool {
    // SAFETY: neither call takes a pointer.
    let in_front = |tty: fs::File| unsafe { libc::tcgetpgrp(tty.as_raw_fd()) == libc::getpgrp() };
    matches!(signal, libc::SIGINT | libc::SIGQUIT) && fs::File::open("/dev/tty").is_ok_and(in_front)
}

#[cfg(unix)]
fn stop_signals() -> Vec<c_int> {
    let mut numbers = vec![libc::SIGINT, libc::SIGTERM, libc::SIGQUIT];
    // Under `nohup`, a hang-up stays ignored.
    if disposition(libc::SIGHUP).sa_sigaction != libc::SIG_IGN {
        numbers.push(libc::SIGHUP);
    }
    numbers
}

/// Whether `fd` is ready for `events` within `timeout_ms`, where -1 is no limit.
#[cfg(unix)]
fn is_ready(fd: c_int, events: i16, timeout_ms: c_int) -> bool {
    let mut wanted = libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    // SAFETY: the pointer is to one `pollfd`.
    unsafe { libc::poll(&mut wanted, 1, timeout_ms) > 0 }
}

#[cfg(unix)]
fn disposition(number: c_int) -> libc::sigaction {
    // SAFETY: with no new action, `sigaction` only fills in the current one.
    unsafe {
        let mut action = zeroed();
        assert_eq!(libc::sigaction(number, ptr::null(), &mut action), 0);
        action
    }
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
    pub const POLLOUT: i16 = 0;
    pub fn stop_signals() -> [i32; 1] {
        [libc::SIGINT]
    }
    pub fn came_from_keyboard(signal: i32) -> bool {
        signal == libc::SIGINT
    }
    /// There is no `poll` for an output, so a write may block.
    pub fn is_ready(_: i32, _: i16, _: i32) -> bool {
        true
    }
    pub fn reap_orphans() {}
    pub fn unblock(_: i32) {}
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
