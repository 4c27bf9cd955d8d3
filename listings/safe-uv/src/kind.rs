//! The kinds of [`Stream`](crate::Stream). You need these names only to write code for all of them.

pub use crate::io::pipe::PipeKind as Pipe;
#[cfg(unix)]
pub use crate::io::tty::TtyKind as Tty;
pub use crate::net::tcp::TcpKind as Tcp;

/// A kind of stream. Only this crate can add one.
///
/// ```
/// use safe_uv::{Stream, kind::Kind};
///
/// fn is_behind<K: Kind>(stream: &Stream<K>) -> bool {
///     stream.queued_bytes() > 64 * 1024
/// }
/// ```
pub trait Kind: sealed::Differences {}

impl<K: sealed::Differences> Kind for K {}

pub(crate) mod sealed {
    use std::ffi::c_int;
    use std::fmt;

    use libuv_sys2::{uv_close_cb, uv_handle_t, uv_stream_t};

    use crate::runtime::closing;

    /// Where the kinds differ. The defaults suit a socket.
    pub trait Differences: Default + fmt::Debug + Unpin + 'static {
        /// libuv's type, which starts with a `uv_stream_t`.
        type Raw;

        /// Whether to read again after an end that libuv has reported without a read.
        ///
        /// # Safety
        /// The stream is open.
        #[inline]
        unsafe fn may_hold_bytes(_stream: *mut uv_stream_t) -> bool {
            true
        }

        /// Finishes a shutdown, and gives the status to report.
        ///
        /// # Safety
        /// libuv is calling back for a shutdown of this stream.
        #[inline]
        unsafe fn after_shutdown(_stream: *mut uv_stream_t, status: c_int) -> c_int {
            status
        }

        /// Undoes what the stream has changed outside the loop, and starts to close it.
        ///
        /// # Safety
        /// The stream is open, and `on_close` is its close callback.
        #[inline]
        unsafe fn close(stream: *mut uv_handle_t, on_close: uv_close_cb) {
            // SAFETY: the caller vouches for both.
            unsafe { closing::close(stream, on_close) };
        }

        /// Takes the stream away from other threads, just before it closes.
        #[inline]
        fn stop_senders(&self) {}

        /// Whether libuv finishes each write before it returns.
        #[inline]
        fn blocks(&self) -> bool {
            false
        }
    }
}
