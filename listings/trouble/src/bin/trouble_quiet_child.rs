//! Gives `sed` a line, and hears neither its answer nor its exit until its input ends.
//!
//! Unix only: it runs `sed`.

use std::ffi::c_int;
use std::io::{self, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::time::Duration;
use std::{ptr, thread};

use libuv_sys2::{
    uv_close, uv_loop_close, uv_loop_init, uv_loop_t, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
    uv_spawn, uv_stdio_container_t, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
};

unsafe extern "C" fn on_exit(child: *mut uv_process_t, status: i64, _: c_int) {
    println!("exit callback: {status}");
    // SAFETY: the handle is open, and this is its only exit callback.
    unsafe { uv_close(child.cast(), None) };
}

fn main() -> io::Result<()> {
    let (stdin, mut input) = io::pipe()?;
    let (mut output, stdout) = io::pipe()?;
    let mut args = [c"sed".as_ptr(), c"s/i/o/".as_ptr(), ptr::null()];

    // SAFETY: the options outlast `uv_spawn`, and the heap blocks outlast the loop.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut stdio = [stdin.as_raw_fd(), stdout.as_raw_fd()].map(|fd| {
            let mut slot = zeroed::<uv_stdio_container_t>();
            (slot.flags, slot.data.fd) = (UV_INHERIT_FD, fd);
            slot
        });
        let options = uv_process_options_t {
            file: args[0],
            args: args.as_mut_ptr().cast(),
            stdio: stdio.as_mut_ptr(),
            stdio_count: 2,
            exit_cb: Some(on_exit),
            ..zeroed()
        };
        let child = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, child, &options), 0);
        drop((stdin, stdout));

        input.write_all(b"ping\n")?;
        thread::sleep(Duration::from_millis(200));
        uv_run(event_loop, UV_RUN_NOWAIT);
        let mut waiting: c_int = 0;
        assert_eq!(
            libc::ioctl(output.as_raw_fd(), libc::FIONREAD, &mut waiting),
            0
        );
        println!("200 ms after the ping: {waiting} bytes of output");

        println!("ending the input");
        drop(input);
        io::copy(&mut output, &mut io::stdout())?;
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(child));
        drop(Box::from_raw(event_loop));
    }
    Ok(())
}
