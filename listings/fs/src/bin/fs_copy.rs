//! Copies SOURCE to DEST, so that DEST is at every moment either as it was or complete.
//! A SOURCE of `-` is standard input. If DEST is a directory, the copy goes inside it.
//!
//! Unix only: it keeps Unix's owners and modes, and cleans up after its signals.

use std::env;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use libuv_sys2::{
    UV_FS_O_CREAT, UV_FS_O_EXCL, UV_FS_O_RDONLY, UV_FS_O_WRONLY, uv_buf_init, uv_close,
    uv_errno_t_UV_EISDIR as UV_EISDIR, uv_fs_access, uv_fs_close, uv_fs_fchmod, uv_fs_fchown,
    uv_fs_fstat, uv_fs_fsync, uv_fs_lstat, uv_fs_open, uv_fs_read, uv_fs_realpath, uv_fs_rename,
    uv_fs_req_cleanup, uv_fs_stat, uv_fs_t, uv_fs_unlink, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_queue_work, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init,
    uv_signal_start, uv_signal_stop, uv_signal_t, uv_stat_t, uv_walk, uv_work_t,
};
use support::{check, complain, survive_size_limit, unblock, uv_error, write_to};

const BUFFER_SIZE: usize = 1024 * 1024;
/// A synchronous call never looks at its loop.
const NO_LOOP: *mut uv_loop_t = null_mut();

/// Shared by the worker that copies and the loop thread that hears signals.
#[derive(Default)]
struct Job {
    source: CString,
    dest: CString,
    /// The temporary file's path, for as long as that file exists.
    temporary: Mutex<Option<CString>>,
    outcome: OnceLock<Result<(), String>>,
}

impl Job {
    // ANCHOR: copy
    fn copy(&self) -> Result<(), String> {
        let dest = name_of_copy(&self.source, &self.dest);
        let (at_source, at_dest) = (blame(&self.source), blame(&dest));
        let (input, source) = open_source(&self.source).map_err(&at_source)?;
        let (target, old) = find_target(&dest, source).map_err(&at_dest)?;
        let folder = join(&[split(&target).0, b"."]);
        let folder = open(&folder, UV_FS_O_RDONLY, 0).map_err(&at_dest)?;
        let output = self.create(&target, source, old).map_err(&at_dest)?;

        let mut buffer = vec![0; BUFFER_SIZE];
        while let count @ 1.. = read_from(input.as_raw_fd(), &mut buffer).map_err(&at_source)? {
            write_to(output.as_raw_fd(), &buffer[..count]).map_err(&at_dest)?;
        }
        self.commit(output, &target, &folder).map_err(&at_dest)
    }
    // ANCHOR_END: copy

    fn create(&self, target: &CStr, new: uv_stat_t, old: Option<uv_stat_t>) -> io::Result<OwnedFd> {
        let private = old.is_some() || kind(new) != libc::S_IFREG;
        let mode = if private { 0o600 } else { new.st_mode & 0o777 };
        let name = format!(".fs_copy.{:08x}", RandomState::new().hash_one(0) as u32);
        let path = join(&[split(target).0, name.as_bytes()]);
        let mut temporary = self.temporary.lock().unwrap();
        let output = open(&path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL, mode)?;
        *temporary = Some(path);

        let Some(old) = old else { return Ok(output) };
        let (file, user, group) = (output.as_raw_fd(), old.st_uid as _, old.st_gid as _);
        // SAFETY: the call is synchronous.
        call(|request| unsafe { uv_fs_fchown(NO_LOOP, request, file, user, group, None) })
            .map_err(|why| io::Error::other(format!("cannot keep its owner and group: {why}")))?;
        #[cfg(target_os = "linux")]
        copy_attributes(target, file)?;
        let mode = (old.st_mode & 0o777) as c_int;
        // SAFETY: the call is synchronous.
        call(|request| unsafe { uv_fs_fchmod(NO_LOOP, request, file, mode, None) })?;
        Ok(output)
    }

    // ANCHOR: commit
    fn commit(&self, output: OwnedFd, target: &CStr, folder: &OwnedFd) -> io::Result<()> {
        // SAFETY: the calls are synchronous, both paths are C strings, and `output`
        // gives up the descriptor before it is closed.
        unsafe {
            call(|request| uv_fs_fsync(NO_LOOP, request, output.as_raw_fd(), None))?;
            call(|request| uv_fs_close(NO_LOOP, request, output.into_raw_fd(), None))?;
            let mut temporary = self.temporary.lock().unwrap();
            let from = temporary.as_ref().expect("it was created").as_ptr();
            call(|request| uv_fs_rename(NO_LOOP, request, from, target.as_ptr(), None))?;
            *temporary = None;
            call(|request| uv_fs_fsync(NO_LOOP, request, folder.as_raw_fd(), None)).map(drop)
        }
    }
    // ANCHOR_END: commit
}

/// Copies extended attributes, which include the access list. libuv has no call for them.
#[cfg(target_os = "linux")]
fn copy_attributes(from: &CStr, to: c_int) -> io::Result<()> {
    let (mut names, mut value) = (vec![0_u8; 65536], vec![0_u8; 65536]);
    // SAFETY: each name ends in a NUL, and each buffer has the length that is given.
    unsafe {
        libc::fremovexattr(to, c"system.posix_acl_access".as_ptr()); // The directory's default.
        let size = libc::listxattr(from.as_ptr(), names.as_mut_ptr().cast(), 65536);
        let names = names[..size.max(0) as usize].split_inclusive(|&byte| byte == 0);
        for name in names.filter(|name| !name.starts_with(b"security.")) {
            let (name, value) = (name.as_ptr().cast(), value.as_mut_ptr().cast());
            let size = libc::getxattr(from.as_ptr(), name, value, 65536);
            if size < 0 || libc::fsetxattr(to, name, value, size as usize, 0) < 0 {
                return Err(io::Error::last_os_error());
            }
        }
    }
    Ok(())
}

fn open(path: &CStr, flags: u32, mode: u64) -> io::Result<OwnedFd> {
    let (path, flags, mode) = (path.as_ptr(), flags as c_int, mode as c_int);
    // SAFETY: the call is synchronous, and nothing else owns the descriptor.
    call(|request| unsafe { uv_fs_open(NO_LOOP, request, path, flags, mode, None) })
        .map(|file| unsafe { OwnedFd::from_raw_fd(file as c_int) })
}

fn open_source(path: &CStr) -> io::Result<(OwnedFd, uv_stat_t)> {
    let input = match path.to_bytes() {
        // SAFETY: nothing in this program closes standard input.
        b"-" => unsafe { BorrowedFd::borrow_raw(0) }.try_clone_to_owned()?,
        _ => open(path, UV_FS_O_RDONLY, 0)?,
    };
    // SAFETY: the call is synchronous.
    let source = stat(|request| unsafe { uv_fs_fstat(NO_LOOP, request, input.as_raw_fd(), None) })?;
    match kind(source) {
        libc::S_IFDIR => Err(uv_error(UV_EISDIR)),
        _ => Ok((input, source)),
    }
}

/// The directory, with its final slash if it has one, and the name inside it.
fn split(path: &CStr) -> (&[u8], &[u8]) {
    let slash = path.to_bytes().iter().rposition(|&byte| byte == b'/');
    path.to_bytes().split_at(slash.map_or(0, |slash| slash + 1))
}

fn join(parts: &[&[u8]]) -> CString {
    CString::new(parts.concat()).expect("no part holds a NUL")
}

/// `dest`, or the source's own name inside it if `dest` is a directory.
fn name_of_copy(source: &CStr, dest: &CStr) -> CString {
    // SAFETY: the call is synchronous, and `dest` is a C string.
    let found = stat(|request| unsafe { uv_fs_stat(NO_LOOP, request, dest.as_ptr(), None) });
    if source == c"-" || !found.is_ok_and(|found| kind(found) == libc::S_IFDIR) {
        return dest.to_owned();
    }
    let dest = dest.to_bytes();
    let folder = dest.strip_suffix(b"/").unwrap_or(dest);
    join(&[folder, b"/", split(source).1])
}

/// The path to rename onto and the file that is there, if `dest` may be replaced.
fn find_target(dest: &CStr, source: uv_stat_t) -> io::Result<(CString, Option<uv_stat_t>)> {
    let path = dest.as_ptr();
    // SAFETY: the calls are synchronous, and `path` is a C string. After a successful
    // `uv_fs_realpath`, so is `ptr` until the clean-up.
    unsafe {
        let entry = match stat(|request| uv_fs_lstat(NO_LOOP, request, path, None)) {
            Err(error) if error.kind() == ErrorKind::NotFound && !split(dest).1.is_empty() => {
                return Ok((dest.to_owned(), None));
            }
            entry => entry?,
        };
        let old = stat(|request| uv_fs_stat(NO_LOOP, request, path, None))?;
        match kind(old) {
            libc::S_IFREG if (old.st_dev, old.st_ino) == (source.st_dev, source.st_ino) => {
                return Err(io::Error::other("is the same file as the source"));
            }
            libc::S_IFREG => {}
            libc::S_IFDIR => return Err(uv_error(UV_EISDIR)),
            _ => return Err(io::Error::other("not a regular file")),
        }
        call(|request| uv_fs_access(NO_LOOP, request, path, libc::W_OK, None))?;
        match kind(entry) {
            libc::S_IFLNK => with_request(|request| {
                check(uv_fs_realpath(NO_LOOP, request, path, None))?;
                Ok((CStr::from_ptr((*request).ptr.cast()).to_owned(), Some(old)))
            }),
            _ => Ok((dest.to_owned(), Some(old))),
        }
    }
}

fn read_from(file: c_int, buffer: &mut [u8]) -> io::Result<usize> {
    // SAFETY: the read is synchronous, and fills no more than `buffer`. Zero is a
    // valid `pollfd`, and `ready` is the one entry that the count promises.
    unsafe {
        let buf = uv_buf_init(buffer.as_mut_ptr().cast(), buffer.len() as u32);
        let mut ready = zeroed::<libc::pollfd>();
        (ready.fd, ready.events) = (file, libc::POLLIN);
        loop {
            match call(|request| uv_fs_read(NO_LOOP, request, file, &buf, 1, -1, None)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    libc::poll(&mut ready, 1, -1)
                }
                result => return result,
            };
        }
    }
}

fn remove(temporary: Option<CString>) {
    if let Some(path) = temporary {
        // SAFETY: the call is synchronous, and `path` is a C string.
        let _ = call(|request| unsafe { uv_fs_unlink(NO_LOOP, request, path.as_ptr(), None) });
    }
}

/// Lends out a request for one synchronous call, and cleans it up afterwards.
fn with_request<T>(body: impl FnOnce(*mut uv_fs_t) -> T) -> T {
    // SAFETY: zero is a valid value, and libuv keeps no pointer to the request
    // once a synchronous call has returned.
    unsafe {
        let mut request = zeroed::<uv_fs_t>();
        let value = body(&raw mut request);
        uv_fs_req_cleanup(&raw mut request);
        value
    }
}

fn call(body: impl FnOnce(*mut uv_fs_t) -> c_int) -> io::Result<usize> {
    let result = with_request(body);
    check(result).map(|()| result as usize)
}

fn stat(body: impl FnOnce(*mut uv_fs_t) -> c_int) -> io::Result<uv_stat_t> {
    // SAFETY: `with_request` passes a valid request.
    with_request(|request| check(body(request)).map(|()| unsafe { (*request).statbuf }))
}

fn kind(stat: uv_stat_t) -> libc::mode_t {
    stat.st_mode as libc::mode_t & libc::S_IFMT
}

fn blame(path: &CStr) -> impl Fn(io::Error) -> String + '_ {
    |error| format!("{:?}: {error}", OsStr::from_bytes(path.to_bytes()))
}

// ANCHOR: callbacks
unsafe extern "C" fn on_work(work: *mut uv_work_t) {
    // SAFETY: `data` is a `Job`, which is `Sync` and outlives the run.
    let job = unsafe { &*(*work).data.cast::<Job>() };
    job.outcome.get_or_init(|| job.copy());
    remove(job.temporary.lock().unwrap().take());
}

unsafe extern "C" fn on_signal(handle: *mut uv_signal_t, signal: c_int) {
    // SAFETY: `data` is a `Job`, which outlives the run.
    let job = unsafe { &*(*handle).data.cast::<Job>() };
    // Held to the end, so that the job can neither create nor rename a file.
    let mut temporary = job.temporary.lock().unwrap();
    remove(temporary.take());
    // SAFETY: the handle is open. Stopping it restores the signal's default action.
    unsafe {
        uv_signal_stop(handle);
        libc::raise(signal);
        // Process 1 of a container is immune to that action.
        libc::_exit(128 + signal);
    }
}
// ANCHOR_END: callbacks

unsafe extern "C" fn on_worked(work: *mut uv_work_t, _status: c_int) {
    // SAFETY: libuv is done with the request, which came from `Box::into_raw`.
    unsafe {
        uv_walk((*work).loop_, Some(close_signal), null_mut());
        drop(Box::from_raw(work));
    }
}

unsafe extern "C" fn close_signal(handle: *mut uv_handle_t, _: *mut libc::c_void) {
    // SAFETY: the loop is walked once, and holds only open signal handles.
    unsafe { uv_close(handle, Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_signal_t>()) });
}

/// # Safety
/// The loop is initialised and has no other handles.
unsafe fn run(event_loop: *mut uv_loop_t, job: &Job) {
    let data = (&raw const *job).cast_mut().cast();
    // SAFETY: zero is a valid value for these structs, and each of libuv's lives
    // until its last callback frees it. `job` outlives the run.
    unsafe {
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2] {
            // A signal that is being ignored, as under `nohup`, stays ignored.
            let mut action = zeroed::<libc::sigaction>();
            libc::sigaction(signal, null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                let handle = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
                assert_eq!(uv_signal_init(event_loop, handle), 0);
                (*handle).data = data;
                assert_eq!(uv_signal_start(handle, Some(on_signal), signal), 0);
                unblock(&[signal]);
            }
        }
        survive_size_limit();
        let work = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*work).data = data;
        let status = uv_queue_work(event_loop, work, Some(on_work), Some(on_worked));
        assert_eq!(status, 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
}

fn main() -> ExitCode {
    let paths: Vec<_> = env::args_os().skip(1).collect();
    if paths.len() != 2 || paths[1] == "-" {
        complain("usage: fs_copy SOURCE DEST (only SOURCE may be -)");
        return ExitCode::from(2);
    }
    let mut job = Job::default();
    (job.source, job.dest) = (join(&[paths[0].as_bytes()]), join(&[paths[1].as_bytes()]));
    // SAFETY: the loop stays at its heap address until it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            job.outcome = Err(error.to_string()).into();
        } else {
            run(event_loop, &job);
            assert_eq!(uv_loop_close(event_loop), 0);
        }
        drop(Box::from_raw(event_loop));
    }
    if let Err(failure) = job.outcome.into_inner().expect("the job has run") {
        complain(format!("fs_copy: {failure}"));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
