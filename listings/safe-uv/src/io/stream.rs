//! Reading and writing, for every kind of stream.

use std::ffi::c_int;
use std::io;

use libuv_sys2::{
    uv_buf_t, uv_close_cb, uv_connect_cb, uv_connect_t, uv_errno_t_UV_EALREADY as UV_EALREADY,
    uv_errno_t_UV_ECANCELED as UV_ECANCELED, uv_errno_t_UV_ENOTCONN as UV_ENOTCONN,
    uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_loop_t, uv_read_start, uv_read_stop, uv_shutdown,
    uv_shutdown_t, uv_stream_get_write_queue_size, uv_stream_t, uv_try_write, uv_write, uv_write_t,
};

use crate::Loop;
use crate::io::descriptor::{Duplicate, lends_descriptor};
use crate::io::early::{self, Early};
use crate::kind::Kind;
use crate::runtime::callback::{SmallSlot, small_box};
use crate::runtime::closing::close_if_open;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::runtime::request::Request;

/// Over 64 KiB, so that a message of that size does not cost a second, empty read.
/// Under 128 KiB, since from there glibc puts a block 16 bytes into a fresh page,
/// and on some AMD processors the kernel's copy to such an address is four times slower.
const READ_BUFFER: usize = 96 * 1024;

/// The most that libuv 1.53 queues at once. An older one would cut a longer write short.
const LONGEST_WRITE: usize = 0x7fff_f000;

type OnRead<K> = dyn FnMut(&Loop, &Stream<K>, io::Result<&mut Vec<u8>>);

pub(crate) struct Inner<K: Kind> {
    on_read: SmallSlot<OnRead<K>>,
    early: Early<K>,
    duplicate: Duplicate,
    pub kind: K,
}

impl<K: Kind> State for Inner<K> {
    fn release(&self) {
        self.on_read.release();
    }

    fn stop_senders(&self) {
        self.kind.stop_senders();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe {
            K::close(handle, on_close);
            Handle::<K::Raw, Self>::state_of(handle.cast())
                .duplicate
                .close(handle);
        }
    }
}

/// What a [`TcpStream`](crate::TcpStream), a [`Pipe`](crate::Pipe) and a terminal have in common.
///
/// The callback of a connect, a write or a shutdown is called exactly once,
/// unless the method itself fails or the loop is dropped first. Closing the
/// stream cancels those that have not finished, and they get `ECANCELED`, whose
/// `kind` is none of the specific ones.
/// So to deliver what you have written, close from the callback of
/// [`shutdown`](Self::shutdown) or of the last write.
///
/// Writing to a peer that has gone raises `SIGPIPE`. A Rust program ignores
/// that signal and sees an error, but a host in another language may not.
///
/// ```
/// use safe_uv::{Stream, kind::Kind};
///
/// fn say_goodbye<K: Kind>(stream: &Stream<K>) -> std::io::Result<()> {
///     stream.write(b"goodbye".to_vec(), |_, stream, _| stream.close())
/// }
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Stream<K: Kind>(pub(crate) Handle<K::Raw, Inner<K>>);

common_methods!(Stream<K: Kind>);
lends_descriptor!(Stream<K: Kind>);

impl<K: Kind> Stream<K> {
    /// # Safety
    /// `connect` is this kind's connect function, given the request, the stream and the callback.
    pub(crate) unsafe fn start_connect<F: Done<K>>(
        self,
        done: F,
        connect: impl FnOnce(*mut uv_connect_t, *mut K::Raw, uv_connect_cb) -> c_int,
    ) -> io::Result<Self> {
        unsafe extern "C" fn on_connect<K: Kind, F: Done<K>>(
            request: *mut uv_connect_t,
            status: c_int,
        ) {
            // SAFETY: this is the callback of a request that owns an `F`, on a `Stream<K>`.
            unsafe {
                let stream = (*request).handle;
                if status < 0 {
                    // Left open, it could take a shutdown that libuv would never finish.
                    close_if_open(stream.cast());
                }
                let mut unsent = Vec::new();
                Handle::enter(stream.cast(), Stream::<K>, |_, this| {
                    unsent = this.catch_up()
                });
                complete(stream, status, Request::<_, F>::finish(request));
                for (_, done) in unsent {
                    complete(stream, UV_ECANCELED, done);
                }
            }
        }
        let raw = self.0.open()?;
        Request::<uv_connect_t, _>::submit(done, |request| {
            connect(request.cast(), raw, Some(on_connect::<K, F>))
        })?;
        self.early().connecting.set(true);
        Ok(self)
    }

    /// Gives libuv the calls that have waited for the connect. Returns the writes, if it failed.
    fn catch_up(&self) -> Vec<early::Write<K>> {
        self.early().connecting.set(false);
        let writes = self.early().take_writes();
        if self.is_closed() {
            return writes;
        }
        for (bytes, done) in writes {
            self.write(bytes, done)
                .expect("a new connection is writable");
        }
        if self.early().reading.take() {
            self.resume_reading().expect("a new connection is readable");
        }
        Vec::new()
    }

    #[inline]
    pub(crate) fn early(&self) -> &Early<K> {
        &self.0.state().early
    }

    /// Calls `callback` with whatever arrives. This replaces any earlier callback.
    ///
    /// No bytes means that the peer has finished sending. That, or an error,
    /// stops the reading. The bytes are in a buffer that all of the loop's
    /// streams share. To keep them without a copy, take or swap the `Vec`.
    pub fn start_reading(
        &self,
        callback: impl FnMut(&Loop, &Self, io::Result<&mut Vec<u8>>) + 'static,
    ) -> io::Result<()> {
        self.resume_reading()?;
        self.0.state().on_read.set(small_box!(callback));
        Ok(())
    }

    /// Stops reading, so that the kernel's buffer fills and the peer has to wait.
    pub fn stop_reading(&self) {
        self.early().reading.set(false);
        if let Ok(stream) = self.raw() {
            // SAFETY: the stream is open.
            unsafe { uv_read_stop(stream) };
        }
    }

    /// Reads again with the latest callback, after [`stop_reading`](Self::stop_reading).
    /// If there has been no callback, what arrives is thrown away.
    ///
    /// After the end of the input, this finds the end again. After a failed read it fails.
    /// [`start_reading`](Self::start_reading) does the same.
    pub fn resume_reading(&self) -> io::Result<()> {
        let stream = self.raw()?;
        if self.early().holds_back() {
            self.early().reading.set(true);
            return Ok(());
        }
        // SAFETY: the stream is open.
        match unsafe { uv_read_start(stream, Some(on_alloc), Some(on_read::<K>)) } {
            UV_EALREADY => Ok(()),
            status => check(status),
        }
    }

    /// Writes as much of `bytes` as the kernel takes now, and returns how much that was.
    /// It is 0 while the kernel has no room or earlier writes are queued, and for a pipe on Windows.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        let stream = self.raw()?;
        if self.early().holds_back() {
            return Ok(0);
        }
        // libuv refuses 2 GB at once.
        let buffer = buffer(&bytes[..bytes.len().min(1 << 30)]);
        // SAFETY: the stream is open, and libuv only reads the bytes, before it returns.
        let status = unsafe { uv_try_write(stream, &buffer, 1) };
        match check(status) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
            result => result.map(|()| status as usize),
        }
    }

    /// Queues `bytes` behind any earlier writes, and calls `done` when the kernel has them all.
    ///
    /// The queue has no bound. While [`queued_bytes`](Self::queued_bytes) is
    /// high, stop producing, and go on from `done`. It refuses 2 GB at once.
    pub fn write<F>(&self, bytes: Vec<u8>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        unsafe extern "C" fn on_write<K: Kind, F: Done<K>>(
            request: *mut uv_write_t,
            status: c_int,
        ) {
            // SAFETY: this is the callback of a request that owns bytes and an `F`.
            unsafe {
                let stream = (*request).handle;
                complete(
                    stream,
                    status,
                    Request::<_, (Vec<u8>, F)>::finish(request).1,
                );
            }
        }
        let stream = self.raw()?;
        self.check_write(bytes.len())?;
        if self.early().holds_back() {
            self.early().keep((bytes, Box::new(done)));
            return Ok(());
        }
        // SAFETY: the stream is open, and the request owns the bytes until its callback.
        Request::<uv_write_t, _>::submit((bytes, done), |request| unsafe {
            let buffer = buffer(&(*request).owned.0);
            uv_write(request.cast(), stream, &buffer, 1, Some(on_write::<K, F>))
        })
    }

    fn check_write(&self, length: usize) -> io::Result<()> {
        if length > LONGEST_WRITE {
            Err(io::ErrorKind::InvalidInput.into())
        } else if self.0.state().kind.blocks() && self.queued_bytes() > 0 {
            // Only a write that has failed is still queued then, and libuv asserts that none is.
            Err(io::ErrorKind::BrokenPipe.into())
        } else {
            Ok(())
        }
    }

    /// Calls `done` when the queued writes have finished and the kernel has room, so that
    /// [`try_write`](Self::try_write) is worth another try. It counts as a write of no bytes. Unix only.
    #[cfg(unix)]
    pub fn wait_for_room<F>(&self, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        let write = || self.write(Vec::new(), done);
        if self.0.state().kind.blocks() {
            return write();
        }
        // SAFETY: the stream is open, and does not block.
        unsafe { crate::os::private::as_if_full(self.raw()?, write) }
    }

    /// How many bytes [`write`](Self::write) has accepted that the kernel has not.
    /// On Windows, a write counts in full until it has finished.
    pub fn queued_bytes(&self) -> usize {
        let Ok(stream) = self.raw() else { return 0 };
        if self.early().holds_back() {
            return self.early().queued_bytes();
        }
        // SAFETY: the stream is open.
        unsafe { uv_stream_get_write_queue_size(stream) }
    }

    /// Tells the peer, after the queued writes, that no more will come. Reading goes on.
    /// A pipe that only writes has no other way to tell than to close, so it does that.
    ///
    /// # Errors
    /// `NotConnected` while the stream is still connecting, and after an earlier shutdown.
    pub fn shutdown<F>(&self, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        unsafe extern "C" fn on_shutdown<K: Kind, F: Done<K>>(
            request: *mut uv_shutdown_t,
            status: c_int,
        ) {
            // SAFETY: this is the callback of a request that owns an `F`.
            unsafe {
                let stream = (*request).handle;
                let status = K::after_shutdown(stream, status);
                complete(stream, status, Request::<_, F>::finish(request));
            }
        }
        let stream = self.raw()?;
        // With no write queued, libuv on Unix would take this request for news of the
        // connection, report success too soon, and never finish the shutdown.
        if self.early().connecting.get() {
            return check(UV_ENOTCONN);
        }
        // SAFETY: the stream is open.
        Request::<uv_shutdown_t, _>::submit(done, |request| unsafe {
            uv_shutdown(request.cast(), stream, Some(on_shutdown::<K, F>))
        })
    }

    /// # Safety
    /// The loop is open and is not being dropped, and `init` is this kind's init function.
    pub(crate) unsafe fn init(
        event_loop: *mut uv_loop_t,
        init: impl FnOnce(*mut uv_loop_t, *mut K::Raw) -> c_int,
    ) -> io::Result<Self> {
        let state = Inner {
            on_read: SmallSlot::empty(),
            early: Early::default(),
            duplicate: Duplicate::default(),
            kind: K::default(),
        };
        // SAFETY: the caller vouches for both.
        unsafe { Handle::new(event_loop, state, init) }.map(Self)
    }

    #[inline]
    pub(crate) fn raw(&self) -> io::Result<*mut uv_stream_t> {
        self.0.open().map(|socket| socket.cast())
    }
}

pub(crate) fn buffer(bytes: &[u8]) -> uv_buf_t {
    uv_buf_t {
        base: bytes.as_ptr().cast_mut().cast(),
        len: bytes.len() as _,
    }
}

/// The callback of a connect, a write or a shutdown.
pub(crate) trait Done<K: Kind>: FnOnce(&Loop, &Stream<K>, io::Result<()>) {}
impl<K: Kind, F: FnOnce(&Loop, &Stream<K>, io::Result<()>)> Done<K> for F {}

/// # Safety
/// libuv is calling back for a request on this `Stream<K>`, which it does before the close callback.
pub(crate) unsafe fn complete<K: Kind>(
    stream: *mut uv_stream_t,
    status: c_int,
    done: impl Done<K>,
) {
    let call = move |event_loop: &Loop, this: &Stream<K>| {
        if !event_loop.is_dropping() {
            done(event_loop, this, check(status));
        }
    };
    // SAFETY: the caller vouches for the stream.
    unsafe { Handle::enter(stream.cast(), Stream, call) };
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _suggested: usize, out: *mut uv_buf_t) {
    // SAFETY: libuv reads into this buffer and calls `on_read` before any other callback.
    // That holds for TCP and pipes on Windows too, where it waits for data with an empty buffer.
    unsafe {
        Loop::enter((*handle).loop_, |event_loop| {
            let mut bytes = event_loop.inner().read_buffer.take();
            bytes.clear();
            bytes.reserve_exact(READ_BUFFER);
            out.write(uv_buf_t {
                base: bytes.as_mut_ptr().cast(),
                len: READ_BUFFER as _,
            });
            event_loop.inner().read_buffer.set(bytes);
        });
    }
}

unsafe extern "C" fn on_read<K: Kind>(
    stream: *mut uv_stream_t,
    count: isize,
    lent: *const uv_buf_t,
) {
    let call = |event_loop: &Loop, this: &Stream<K>| {
        let mut status = count as c_int;
        if status == UV_EOF {
            // SAFETY: libuv always passes a `uv_buf_t`, though it may hold no
            // buffer, and the stream is open.
            let doubtful = unsafe { (*lent).base.is_null() && K::may_hold_bytes(stream) };
            // On Unix, a hang-up that was collected before reading started gives an
            // end without a read, while bytes may be waiting. Only a read can tell.
            if cfg!(unix) && doubtful && this.resume_reading().is_ok() {
                return;
            }
            status = 0;
        } else if status < 0 {
            this.stop_reading(); // libuv would stop only after this callback.
        }
        let mut bytes = event_loop.inner().read_buffer.take();
        // SAFETY: a positive count is how much libuv has written into the buffer.
        unsafe { bytes.set_len(count.max(0) as usize) };
        this.0.state().on_read.call(event_loop, |f| {
            f(event_loop, this, check(status).map(|()| &mut bytes))
        });
        event_loop.inner().read_buffer.set(bytes);
    };
    // A count of 0 means only that there was nothing to read.
    if count != 0 {
        // SAFETY: only `Stream<K>` names this function, and it passes its own handle.
        unsafe { Handle::enter(stream.cast(), Stream, call) };
    }
}
