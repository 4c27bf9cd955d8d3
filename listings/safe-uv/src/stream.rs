use std::ffi::c_int;
use std::net::SocketAddr;
use std::{io, ptr};

use libuv_sys2::{
    uv_buf_t, uv_connect_t, uv_errno_t_UV_EALREADY as UV_EALREADY,
    uv_errno_t_UV_ECANCELED as UV_ECANCELED, uv_errno_t_UV_ENOTCONN as UV_ENOTCONN,
    uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_loop_t, uv_read_start, uv_read_stop, uv_shutdown,
    uv_shutdown_t, uv_stream_get_write_queue_size, uv_stream_t, uv_tcp_connect, uv_tcp_getpeername,
    uv_tcp_getsockname, uv_tcp_init, uv_tcp_nodelay, uv_tcp_t, uv_try_write, uv_write, uv_write_t,
};
use socket2::SockAddr;

use crate::Loop;
use crate::address::address_of;
use crate::callback::Slot;
use crate::early::{self, Early};
use crate::error::check;
use crate::handle::{Handle, State, close_if_open, common_methods};
use crate::request::Request;

/// Over 64 KiB, so that a message of that size does not cost a second, empty read.
/// Under 128 KiB, since from there glibc puts a block 16 bytes into a fresh page,
/// and on some AMD processors the kernel's copy to such an address is four times slower.
const READ_BUFFER: usize = 96 * 1024;

type OnRead = dyn FnMut(&Loop, &TcpStream, io::Result<&mut Vec<u8>>);

struct Stream {
    on_read: Slot<OnRead>,
    early: Early,
}

impl State for Stream {
    fn release(&self) {
        self.on_read.release();
    }
}

/// A TCP connection.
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
#[must_use = "dropping a handle closes it"]
pub struct TcpStream(Handle<uv_tcp_t, Stream>);

common_methods!(TcpStream);

impl TcpStream {
    /// Starts to connect, and tells `done` how it went. A failure closes the stream.
    /// There is no timeout: to give up, drop the stream.
    ///
    /// You may write and start reading at once. Both wait for the connection.
    pub fn connect<F>(event_loop: &Loop, address: SocketAddr, done: F) -> io::Result<Self>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        unsafe extern "C" fn on_connect<F: Done>(request: *mut uv_connect_t, status: c_int) {
            // SAFETY: this is the callback of a request that owns an `F`, on a `TcpStream`.
            unsafe {
                let stream = (*request).handle;
                if status < 0 {
                    // Left open, it could take a shutdown that libuv would never finish.
                    close_if_open(stream.cast(), ptr::null_mut());
                }
                let mut unsent = Vec::new();
                Handle::enter(stream.cast(), TcpStream, |_, this| unsent = this.catch_up());
                complete(stream, status, Request::<_, F>::finish(request));
                for (_, done) in unsent {
                    complete(stream, UV_ECANCELED, done);
                }
            }
        }
        // SAFETY: a borrowed loop is open.
        let this = unsafe { Self::unconnected(event_loop.raw()) }?;
        let (socket, address) = (this.0.open()?, SockAddr::from(address));
        // SAFETY: the socket is open, and libuv does not keep the address.
        Request::<uv_connect_t, _>::submit(done, |request| unsafe {
            uv_tcp_connect(
                request.cast(),
                socket,
                address.as_ptr().cast(),
                Some(on_connect::<F>),
            )
        })?;
        this.early().connecting.set(true);
        Ok(this)
    }

    /// Gives libuv the calls that have waited for the connect. Returns the writes, if it failed.
    fn catch_up(&self) -> Vec<early::Write> {
        self.early().connecting.set(false);
        let writes = self.early().writes.take();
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
    fn early(&self) -> &Early {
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
        self.0.state().on_read.set(Box::new(callback));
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
        match unsafe { uv_read_start(stream, Some(on_alloc), Some(on_read)) } {
            UV_EALREADY => Ok(()),
            status => check(status),
        }
    }

    /// Writes as much of `bytes` as the socket takes now, and returns how much that was.
    /// It is 0 while the socket is full or earlier writes are queued.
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

    // ANCHOR: write
    /// Queues `bytes` behind any earlier writes, and calls `done` when the kernel has them all.
    ///
    /// The queue has no bound. While [`queued_bytes`](Self::queued_bytes) is
    /// high, stop producing, and go on from `done`. libuv refuses 2 GB at once.
    pub fn write<F>(&self, bytes: Vec<u8>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        unsafe extern "C" fn on_write<F: Done>(request: *mut uv_write_t, status: c_int) {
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
        if self.early().holds_back() {
            return self.early().keep((bytes, Box::new(done)));
        }
        // SAFETY: the stream is open, and the request owns the bytes until its callback.
        Request::<uv_write_t, _>::submit((bytes, done), |request| unsafe {
            let buffer = buffer(&(*request).owned.0);
            uv_write(request.cast(), stream, &buffer, 1, Some(on_write::<F>))
        })
    }
    // ANCHOR_END: write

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
    ///
    /// # Errors
    /// `NotConnected` while the stream is still connecting, and after an earlier shutdown.
    pub fn shutdown<F>(&self, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        unsafe extern "C" fn on_shutdown<F: Done>(request: *mut uv_shutdown_t, status: c_int) {
            // SAFETY: this is the callback of a request that owns an `F`.
            unsafe { complete((*request).handle, status, Request::<_, F>::finish(request)) };
        }
        let stream = self.raw()?;
        // With no write queued, libuv on Unix would take this request for news of the
        // connection, report success too soon, and never finish the shutdown.
        if self.early().connecting.get() {
            return check(UV_ENOTCONN);
        }
        // SAFETY: the stream is open.
        Request::<uv_shutdown_t, _>::submit(done, |request| unsafe {
            uv_shutdown(request.cast(), stream, Some(on_shutdown::<F>))
        })
    }

    /// Sets whether small writes go out at once, without waiting to be joined.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        // SAFETY: the socket is open.
        check(unsafe { uv_tcp_nodelay(self.0.open()?, nodelay.into()) })
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        // SAFETY: the socket is open.
        unsafe { address_of(self.0.open()?, uv_tcp_getsockname) }
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        // SAFETY: the socket is open.
        unsafe { address_of(self.0.open()?, uv_tcp_getpeername) }
    }

    /// # Safety
    /// The loop is open and is not being dropped.
    pub(crate) unsafe fn unconnected(event_loop: *mut uv_loop_t) -> io::Result<Self> {
        let state = Stream {
            on_read: Slot::empty(),
            early: Early::default(),
        };
        // SAFETY: this is TCP's init function, and the caller vouches for the loop.
        unsafe { Handle::new(event_loop, state, |l, raw| uv_tcp_init(l, raw)) }.map(Self)
    }

    #[inline]
    pub(crate) fn raw(&self) -> io::Result<*mut uv_stream_t> {
        self.0.open().map(|socket| socket.cast())
    }
}

fn buffer(bytes: &[u8]) -> uv_buf_t {
    uv_buf_t {
        base: bytes.as_ptr().cast_mut().cast(),
        // It has 32 bits on Windows. libuv refuses the largest, as it should a longer one.
        len: bytes.len().min(u32::MAX as usize) as _,
    }
}

/// The callback of a connect, a write or a shutdown.
trait Done: FnOnce(&Loop, &TcpStream, io::Result<()>) {}
impl<F: FnOnce(&Loop, &TcpStream, io::Result<()>)> Done for F {}

/// # Safety
/// libuv is calling back for a request on this `TcpStream`, which it does before the close callback.
unsafe fn complete(stream: *mut uv_stream_t, status: c_int, done: impl Done) {
    let call = move |event_loop: &Loop, this: &TcpStream| {
        if !event_loop.is_dropping() {
            done(event_loop, this, check(status));
        }
    };
    // SAFETY: the caller vouches for the stream.
    unsafe { Handle::enter(stream.cast(), TcpStream, call) };
}

// ANCHOR: on_alloc
unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _suggested: usize, out: *mut uv_buf_t) {
    // SAFETY: libuv reads into this buffer and calls `on_read` before any other callback.
    // That holds for TCP on Windows too, where it waits for data with an empty buffer.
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
// ANCHOR_END: on_alloc

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, count: isize, lent: *const uv_buf_t) {
    let call = |event_loop: &Loop, this: &TcpStream| {
        let mut status = count as c_int;
        if status == UV_EOF {
            // SAFETY: libuv always passes a `uv_buf_t`, though it may hold no buffer.
            let has_not_read = unsafe { (*lent).base.is_null() };
            // On Unix, a hang-up that was collected before reading started gives an
            // end without a read, while bytes may be waiting. Only a read can tell.
            if cfg!(unix) && has_not_read && this.resume_reading().is_ok() {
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
        // SAFETY: only `TcpStream` names this function, and it passes its own handle.
        unsafe { Handle::enter(stream.cast(), TcpStream, call) };
    }
}
// ANCHOR_END: on_read
