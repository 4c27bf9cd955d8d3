//! Shows two settings of the parent that `uv_spawn` changes.
//!
//! Unix only: they are a signal's handler and a descriptor's flag.

use std::ffi::c_int;
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_loop_close, uv_loop_init, uv_loop_t, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
};

extern "C" fn on_sigchld(_: c_int) {}

unsafe extern "C" fn on_exit(child: *mut uv_process_t, _: i64, _: c_int) {
    // SAFETY: the handle is open, and this is its only exit callback.
    unsafe { uv_close(child.cast(), None) };
}

fn report(when: &str, socket: &UnixStream) {
    // SAFETY: both calls only read a setting.
    let (flags, action) = unsafe {
        let mut action = zeroed::<libc::sigaction>();
        assert_eq!(libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action), 0);
        (libc::fcntl(socket.as_raw_fd(), libc::F_GETFL), action)
    };
    let blocking = flags & libc::O_NONBLOCK == 0;
    let handled = action.sa_sigaction != libc::SIG_DFL;
    println!("{when}: socket blocks: {blocking}, SIGCHLD has a handler: {handled}");
}

fn main() {
    let (socket, _peer) = UnixStream::pair().unwrap();
    socket.set_nonblocking(true).unwrap();
    let mut args = [c"true".as_ptr(), ptr::null()];

    // SAFETY: the options outlast `uv_spawn`, and the heap blocks outlast the loop.
    unsafe {
        libc::signal(libc::SIGCHLD, on_sigchld as *const () as libc::sighandler_t);
        report("before", &socket);

        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut stdin = zeroed::<uv_stdio_container_t>();
        (stdin.flags, stdin.data.fd) = (UV_INHERIT_FD, socket.as_raw_fd());
        let options = uv_process_options_t {
            file: args[0],
            args: args.as_mut_ptr().cast(),
            stdio: &mut stdin,
            stdio_count: 1,
            exit_cb: Some(on_exit),
            ..zeroed()
        };
        let child = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, child, &options), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(child));
        drop(Box::from_raw(event_loop));
    }
    report("after", &socket);
}
