//! Every use that this crate makes of what libuv keeps to itself.
//! Check each against the C whenever the version of libuv changes.

use libuv_sys2::{uv_alloc_cb, uv_close_cb, uv_handle_t, uv_udp_recv_cb, uv_udp_t};

/// A field that libuv does not touch until `uv_close`.
///
/// # Safety
/// The handle has not been freed.
#[inline]
pub(crate) unsafe fn close_callback(handle: *mut uv_handle_t) -> *mut uv_close_cb {
    // SAFETY: the caller vouches for the handle.
    unsafe { &raw mut (*handle).close_cb }
}

/// Whether libuv has reached the handle in its closing phase.
///
/// # Safety
/// The handle has not been freed.
pub(crate) unsafe fn has_finished_closing(handle: *mut uv_handle_t) -> bool {
    const UV_HANDLE_CLOSED: u32 = 0x0000_0002;
    // SAFETY: the caller vouches for the handle.
    unsafe { (*handle).flags & UV_HANDLE_CLOSED != 0 }
}

/// The watcher of `SIGCHLD` that `uv_spawn` starts, and that closing the last child stops.
///
/// # Safety
/// The loop is open.
#[cfg(unix)]
pub(crate) unsafe fn child_watcher(
    event_loop: *mut libuv_sys2::uv_loop_t,
) -> *mut libuv_sys2::uv_signal_t {
    // SAFETY: the caller vouches for the loop.
    unsafe { &raw mut (*event_loop).child_watcher }
}

/// Calls `write`, whose `uv_write` then waits for room, as it does behind another write.
///
/// # Safety
/// The stream is open, and its writes do not block.
#[cfg(unix)]
pub(crate) unsafe fn as_if_full<T>(
    stream: *mut libuv_sys2::uv_stream_t,
    write: impl FnOnce() -> T,
) -> T {
    // SAFETY: a stream is freed no sooner than its close callback.
    unsafe {
        (*stream).write_queue_size += 1;
        let result = write();
        (*stream).write_queue_size -= 1;
        result
    }
}

/// On Unix, an error that arrives while a send is queued makes libuv receive,
/// and abort if it has no callbacks. This gives them to a socket that is stopped.
///
/// # Safety
/// The socket is open.
pub(crate) unsafe fn keep_callbacks(
    socket: *mut uv_udp_t,
    alloc: uv_alloc_cb,
    receive: uv_udp_recv_cb,
) {
    // SAFETY: the caller vouches for the socket. Whether it is started is recorded elsewhere.
    unsafe { ((*socket).alloc_cb, (*socket).recv_cb) = (alloc, receive) };
}

/// On Windows, libuv does not record a read that fails at once, as one does when a datagram
/// is waiting. The next start would then put the same request in the loop's list twice.
///
/// # Safety
/// The socket is open, and has a read that libuv has yet to process.
pub(crate) unsafe fn mark_read_pending(socket: *mut uv_udp_t) {
    const UV_HANDLE_READ_PENDING: u32 = 0x0001_0000;
    if cfg!(windows) {
        // SAFETY: the caller vouches for the socket. Processing the read clears the flag.
        unsafe { (*socket).flags |= UV_HANDLE_READ_PENDING };
    }
}
