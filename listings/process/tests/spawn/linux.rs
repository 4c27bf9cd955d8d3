//! What the pages say of `uv_spawn`, and `discard` on the path that unlinks its handle.

use std::ffi::{CString, c_int, c_void};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::{env, fs, io, process, ptr};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE,
    uv_handle_type_UV_PROCESS as UV_PROCESS, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_init, uv_pipe_t, uv_process_flags,
    uv_process_flags_UV_PROCESS_SETUID as UV_PROCESS_SETUID, uv_process_options_t, uv_process_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags, uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE,
    uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_stdio_flags_UV_READABLE_PIPE as UV_READABLE_PIPE, uv_timer_init, uv_timer_t, uv_walk,
};

testkit::scenarios!(
    discard_here_is_that_of_the_listing,
    the_neighbour_may_be_closed_after_the_failure,
    the_neighbour_may_be_closing_already,
    a_handle_may_be_made_after_the_failure,
    every_slot_becomes_blocking,
    sending_2_to_1_makes_our_descriptor_3_blocking,
    a_script_with_no_interpreter_line_runs_only_after_a_fork,
);

pub fn run_all() -> process::ExitCode {
    main()
}

fn discard_here_is_that_of_the_listing() {
    let text = |source: &'static str, start| {
        let rest = &source[source.find(start).unwrap()..];
        &rest[..rest.find("\n}\n").unwrap()]
    };
    let start = "\nunsafe fn discard(";
    let listing = include_str!("../../src/bin/process_collect.rs");
    assert_eq!(text(include_str!("linux.rs"), start), text(listing, start));
}

fn the_neighbour_may_be_closed_after_the_failure() {
    // SAFETY: each handle is closed once, on a loop that is open.
    with_loop(|event_loop| unsafe {
        let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
        let timer = new_timer(event_loop);
        fail_early(event_loop, piped(pipe, UV_READABLE_PIPE));
        uv_close(timer, Some(on_close));
    });
}

/// No order of closes helps here: the neighbour is freed an iteration earlier.
fn the_neighbour_may_be_closing_already() {
    unsafe extern "C" fn fail_on_close(handle: *mut uv_handle_t) {
        // SAFETY: the handle is ours until `on_close` frees it.
        unsafe {
            fail_early((*handle).loop_, inherit(0));
            on_close(handle);
        }
    }
    // SAFETY: each handle is closed once, on a loop that is open.
    with_loop(|event_loop| unsafe {
        let [first, neighbour] = [(); 2].map(|()| new_timer(event_loop));
        uv_close(neighbour, Some(on_close));
        uv_close(first, Some(fail_on_close));
    });
}

fn a_handle_may_be_made_after_the_failure() {
    // SAFETY: the timer is closed once, on a loop that is open.
    with_loop(|event_loop| unsafe {
        fail_early(event_loop, inherit(0));
        let timer = new_timer(event_loop);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), -libc::EBUSY);
        uv_close(timer, Some(on_close));
    });
}

fn every_slot_becomes_blocking() {
    let (socket, _peer) = UnixStream::pair().unwrap();
    socket.set_nonblocking(true).unwrap();
    let mut stdio = [0, 1, 2, socket.as_raw_fd()].map(inherit);
    assert_eq!(run(c"true".into(), &mut stdio, 0), 0);
    assert_eq!(is_blocking(socket.as_raw_fd()), uses_posix_spawn());
}

fn sending_2_to_1_makes_our_descriptor_3_blocking() {
    let (socket, _peer) = UnixStream::pair().unwrap();
    // SAFETY: whatever descriptor 3 was, this process has no other use for it.
    assert_eq!(unsafe { libc::dup2(socket.as_raw_fd(), 3) }, 3);
    socket.set_nonblocking(true).unwrap();
    assert_eq!(run(c"true".into(), &mut [0, 1, 2].map(inherit), 0), 0);
    assert!(!is_blocking(3));
    assert_eq!(run(c"true".into(), &mut [0, 1, 1].map(inherit), 0), 0);
    assert_eq!(is_blocking(3), uses_posix_spawn());
}

fn a_script_with_no_interpreter_line_runs_only_after_a_fork() {
    let path = env::temp_dir().join(format!("no-interpreter-{}", process::id()));
    fs::write(&path, "exit 0\n").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    let file = CString::new(path.to_str().unwrap()).unwrap();
    let statuses = [0, UV_PROCESS_SETUID].map(|flags| run(file.clone(), &mut [], flags));
    fs::remove_file(path).unwrap();
    let plain = if uses_posix_spawn() {
        -libc::ENOEXEC
    } else {
        0
    };
    assert_eq!(statuses, [plain, 0]);
}

/// Valgrind turns `vfork` into `fork`, and libuv then falls back on forking too.
fn uses_posix_spawn() -> bool {
    !testkit::valgrind::enabled()
}

fn with_loop(body: impl FnOnce(*mut uv_loop_t)) {
    // SAFETY: the loop is freed only once closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        body(event_loop);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

/// Runs `file` to its end, and returns what `uv_spawn` did.
fn run(file: CString, stdio: &mut [uv_stdio_container_t], flags: uv_process_flags) -> c_int {
    let mut status = 0;
    // SAFETY: the options outlive `uv_spawn`, and `on_close` frees the handle.
    with_loop(|event_loop| unsafe {
        let mut args = [file.as_ptr(), ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = stdio.len() as c_int;
        options.exit_cb = Some(on_exit);
        options.flags = flags;
        options.uid = libc::getuid();
        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        status = uv_spawn(event_loop, process, &options);
        if status < 0 {
            discard(process.cast());
        }
    });
    status
}

fn is_blocking(fd: c_int) -> bool {
    // SAFETY: this command takes no pointers.
    unsafe { libc::fcntl(fd, libc::F_GETFL) & libc::O_NONBLOCK == 0 }
}

/// # Safety
/// As for `spawn`.
unsafe fn fail_early(event_loop: *mut uv_loop_t, stdin: uv_stdio_container_t) {
    // SAFETY: the caller vouches for both.
    let result = unsafe {
        spawn(
            event_loop,
            &[c"true".into()],
            [stdin, inherit(-1), inherit(2)],
            0,
        )
    };
    assert_eq!(result.unwrap_err().raw_os_error(), Some(libc::EINVAL));
}

/// # Safety
/// The loop is initialised.
unsafe fn new_timer(event_loop: *mut uv_loop_t) -> *mut uv_handle_t {
    // SAFETY: the timer stays at its heap address until `on_close` frees it.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        timer.cast()
    }
}

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    assert_eq!((status, signal), (0, 0));
    // SAFETY: nothing else closes the handle of a child that started.
    unsafe { uv_close(process.cast(), Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
        }
    }
}

fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        code => Err(io::Error::from_raw_os_error(-code)),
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

/// Connects `pipe` to the child. `direction` is from the child's side.
fn piped(pipe: *mut uv_pipe_t, direction: uv_stdio_flags) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_CREATE_PIPE | direction;
    slot.data.stream = pipe.cast();
    slot
}

/// Gives the child a copy of our descriptor `fd`.
fn inherit(fd: c_int) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_INHERIT_FD;
    slot.data.fd = fd;
    slot
}
