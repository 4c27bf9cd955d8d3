//! The work, on raw libuv. What lasts until the end is never freed.

use std::ffi::{c_int, c_uint};
use std::mem::{MaybeUninit, zeroed};
use std::net::UdpSocket;
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::ptr;

use libuv_sys2::{uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, *};

use crate::{BATCH, Counter, goes_on};

/// A handle and its state in one allocation, which is the cheapest raw form.
#[repr(C)]
struct WithState<Raw> {
    raw: MaybeUninit<Raw>,
    calls: Counter,
    count: u64,
}

fn allocate<Raw>(count: u64, calls: Counter) -> *mut Raw {
    Box::into_raw(Box::new(WithState::<Raw> {
        raw: MaybeUninit::uninit(),
        calls,
        count,
    }))
    .cast()
}

fn default_loop() -> *mut uv_loop_t {
    // SAFETY: this program has one thread.
    let event_loop = unsafe { uv_default_loop() };
    assert!(!event_loop.is_null());
    event_loop
}

pub fn timers(count: u64, calls: Counter) {
    unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
        // SAFETY: it came from `allocate`, and fires once.
        unsafe {
            (*timer.cast::<WithState<uv_timer_t>>())
                .calls
                .update(|calls| calls + 1);
            uv_close(timer.cast(), Some(on_close));
        }
    }
    unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
        // SAFETY: it came from `allocate`, and libuv is done with it.
        drop(unsafe { Box::from_raw(handle.cast::<WithState<uv_timer_t>>()) });
    }
    let event_loop = default_loop();
    for _ in 0..count / BATCH {
        // SAFETY: each timer stays at its heap address until `on_close`.
        unsafe {
            for _ in 0..BATCH {
                let timer = allocate(count, calls);
                assert_eq!(uv_timer_init(event_loop, timer), 0);
                assert_eq!(uv_timer_start(timer, Some(on_timer), 0, 0), 0);
            }
            uv_run(event_loop, UV_RUN_DEFAULT);
        }
    }
}

pub fn idle(count: u64, calls: Counter) {
    unsafe extern "C" fn on_idle(idle: *mut uv_idle_t) {
        // SAFETY: it came from `allocate`, and is never freed.
        unsafe {
            let this = idle.cast::<WithState<uv_idle_t>>();
            (*this).calls.update(|calls| calls + 1);
            if (*this).calls.get() == (*this).count {
                uv_idle_stop(idle);
            }
        }
    }
    // SAFETY: the handle stays at its heap address.
    unsafe {
        let idle = allocate(count, calls);
        assert_eq!(uv_idle_init(default_loop(), idle), 0);
        assert_eq!(uv_idle_start(idle, Some(on_idle)), 0);
        uv_run(default_loop(), UV_RUN_DEFAULT);
    }
}

/// Counts a call, and says whether more are to come.
///
/// # Safety
/// `raw` came from `allocate`.
unsafe fn called<Raw>(raw: *mut Raw) -> bool {
    let this = raw.cast::<WithState<Raw>>();
    // SAFETY: the caller vouches for it.
    unsafe { goes_on((*this).count, (*this).calls) }
}

/// Gives `start` a new `Raw`, runs the loop until it has finished, and frees it, `count` times.
fn one_at_a_time<Raw>(
    count: u64,
    calls: Counter,
    start: impl Fn(*mut uv_loop_t, *mut Raw) -> c_int,
) {
    for _ in 0..count {
        let raw = allocate(count, calls);
        assert_eq!(start(default_loop(), raw), 0);
        // SAFETY: libuv is done with it when the loop returns.
        unsafe {
            uv_run(default_loop(), UV_RUN_DEFAULT);
            drop(Box::from_raw(raw.cast::<WithState<Raw>>()));
        }
    }
}

pub fn jobs(count: u64, calls: Counter) {
    extern "C" fn on_pool(_: *mut uv_work_t) {}
    unsafe extern "C" fn on_done(work: *mut uv_work_t, _: c_int) {
        // SAFETY: it came from `allocate`.
        unsafe { called(work) };
    }
    // SAFETY: the request outlives its callback.
    one_at_a_time(count, calls, |l, work| unsafe {
        uv_queue_work(l, work, Some(on_pool), Some(on_done))
    });
}

pub fn stats(count: u64, calls: Counter) {
    unsafe extern "C" fn on_stat(request: *mut uv_fs_t) {
        // SAFETY: it came from `allocate`, and has finished.
        unsafe {
            called(request);
            uv_fs_req_cleanup(request);
        }
    }
    // SAFETY: the request outlives its callback.
    one_at_a_time(count, calls, |l, request| unsafe {
        uv_fs_stat(l, request, c"/".as_ptr(), Some(on_stat))
    });
}

pub fn children(count: u64, calls: Counter) {
    unsafe extern "C" fn on_exit(child: *mut uv_process_t, _: i64, _: c_int) {
        // SAFETY: it came from `allocate`, and exits once.
        unsafe {
            called(child);
            uv_close(child.cast(), None);
        }
    }
    // SAFETY: zero is every option's default, and `uv_spawn` keeps no pointer into them.
    one_at_a_time(count, calls, |l, child| unsafe {
        let mut arguments = [c"/bin/true".as_ptr().cast_mut(), ptr::null_mut()];
        let mut stdio = [0, 1, 2].map(|descriptor| {
            let mut slot: uv_stdio_container_t = zeroed();
            (slot.flags, slot.data.fd) = (uv_stdio_flags_UV_INHERIT_FD, descriptor);
            slot
        });
        let mut options: uv_process_options_t = zeroed();
        (options.file, options.args) = (arguments[0], arguments.as_mut_ptr());
        (options.stdio, options.stdio_count) = (stdio.as_mut_ptr(), 3);
        options.exit_cb = Some(on_exit);
        uv_spawn(l, child, &options)
    });
}

unsafe extern "C" fn on_alloc(_: *mut uv_handle_t, _: usize, buffer: *mut uv_buf_t) {
    static mut ROOM: [u8; 96 * 1024] = [0; 96 * 1024];
    // SAFETY: one thread uses the room, for one read at a time.
    unsafe { *buffer = uv_buf_init((&raw mut ROOM).cast(), 96 * 1024) };
}

pub fn stream<const SIZE: usize>(count: u64, calls: Counter) {
    unsafe extern "C" fn on_read<const SIZE: usize>(
        end: *mut uv_stream_t,
        length: isize,
        buffer: *const uv_buf_t,
    ) {
        // SAFETY: it came from `allocate`, and the buffer holds `length` bytes.
        unsafe {
            let bytes = uv_buf_init((*buffer).base, length as _);
            match called(end.cast::<uv_pipe_t>()) {
                true => assert_eq!(uv_try_write(end, &bytes, 1), SIZE as c_int),
                false => uv_stop((*end).loop_),
            }
        }
    }
    let (mut near, far) = UnixStream::pair().expect("two sockets");
    std::io::Write::write_all(&mut near, &[7; SIZE]).expect("room");
    // SAFETY: each handle stays at its heap address.
    unsafe {
        for socket in [near, far] {
            let end = allocate(count, calls);
            assert_eq!(uv_pipe_init(default_loop(), end, 0), 0);
            assert_eq!(uv_pipe_open(end, socket.into_raw_fd()), 0);
            assert_eq!(
                uv_read_start(end.cast(), Some(on_alloc), Some(on_read::<SIZE>)),
                0
            );
        }
        uv_run(default_loop(), UV_RUN_DEFAULT);
    }
}

pub fn udp<const SIZE: usize>(count: u64, calls: Counter) {
    unsafe extern "C" fn on_datagram(
        socket: *mut uv_udp_t,
        length: isize,
        buffer: *const uv_buf_t,
        sender: *const sockaddr,
        _: c_uint,
    ) {
        // SAFETY: it came from `allocate`, and the buffer holds `length` bytes.
        unsafe {
            let bytes = uv_buf_init((*buffer).base, length as _);
            match length > 0 && called(socket) {
                true => assert!(uv_udp_try_send(socket, &bytes, 1, sender) > 0),
                false if length > 0 => uv_close(socket.cast(), None),
                false => {}
            }
        }
    }
    let bound = UdpSocket::bind("127.0.0.1:0").expect("a socket");
    bound
        .send_to(&[7; SIZE], bound.local_addr().expect("an address"))
        .expect("room");
    // SAFETY: the handle stays at its heap address.
    unsafe {
        let socket = allocate(count, calls);
        assert_eq!(uv_udp_init(default_loop(), socket), 0);
        assert_eq!(uv_udp_open(socket, bound.into_raw_fd()), 0);
        assert_eq!(
            uv_udp_recv_start(socket, Some(on_alloc), Some(on_datagram)),
            0
        );
        uv_run(default_loop(), UV_RUN_DEFAULT);
    }
}

pub fn signals(count: u64, calls: Counter) {
    unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
        // SAFETY: it came from `allocate`, and the signal is watched.
        unsafe {
            match called(signal) {
                true => assert_eq!(libc::raise(number), 0),
                false => uv_close(signal.cast(), None),
            }
        }
    }
    // SAFETY: the handle stays at its heap address.
    unsafe {
        let signal = allocate(count, calls);
        assert_eq!(uv_signal_init(default_loop(), signal), 0);
        assert_eq!(uv_signal_start(signal, Some(on_signal), libc::SIGUSR1), 0);
        libc::raise(libc::SIGUSR1);
        uv_run(default_loop(), UV_RUN_DEFAULT);
    }
}
