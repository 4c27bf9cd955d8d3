use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::net::SocketAddr;

use libuv_sys2::{
    uv_accept, uv_close_cb, uv_handle_t, uv_listen, uv_stream_t, uv_tcp_bind, uv_tcp_getsockname,
    uv_tcp_init, uv_tcp_open, uv_tcp_t,
};
use socket2::SockAddr;

use crate::io::descriptor::{Duplicate, lends_descriptor};
use crate::net::address::address_of;
use crate::net::socket::hand_over;
use crate::runtime::callback::Callback;
use crate::runtime::closing;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::{Loop, TcpStream, os};

/// A listening TCP socket.
///
/// ```
/// use safe_uv::{Loop, TcpListener};
///
/// let event_loop = Loop::new()?;
/// let listener = TcpListener::bind(&event_loop, ([127, 0, 0, 1], 0).into(), |_, listener| {
///     println!("{:?}", listener.accept().and_then(|stream| stream.peer_addr()));
///     listener.close();
/// })?;
/// let _client = std::net::TcpStream::connect(listener.local_addr()?)?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct TcpListener(Handle<uv_tcp_t, Listening>);

struct Listening {
    callback: Callback<TcpListener>,
    /// The error with which libuv stopped listening, which it does only on Windows.
    status: Cell<c_int>,
    duplicate: Duplicate,
}

impl State for Listening {
    fn release(&self) {
        self.callback.release();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe {
            closing::close(handle, on_close);
            Handle::<uv_tcp_t, Self>::state_of(handle.cast())
                .duplicate
                .close(handle);
        }
    }
}

common_methods!(TcpListener);
lends_descriptor!(TcpListener);

impl TcpListener {
    /// Listens on `address`, and calls `callback` when a connection is waiting.
    ///
    /// There is one call for each connection, which you may [`accept`](Self::accept) then or
    /// later. While one is waiting, or 32 on Windows, new clients stay in the kernel's queue.
    ///
    /// When sockets run out, libuv on Unix closes new connections without a call. On
    /// Windows it stops listening, and makes a last call, from which on `accept` fails.
    pub fn bind(
        event_loop: &Loop,
        address: SocketAddr,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        let address = SockAddr::from(address);
        // SAFETY: `listen` passes an open handle, and libuv copies the address.
        let bind = |raw| check(unsafe { uv_tcp_bind(raw, address.as_ptr().cast(), 0) });
        Self::listen(event_loop, bind, callback)
    }

    /// Like [`bind`](Self::bind), but shares `address` with the same user's other listeners
    /// that were made this way. The kernel spreads new connections over them, so
    /// each thread or process can have its own. For port 0, give the others the first one's address.
    ///
    /// # Errors
    /// `Unsupported` on any system but Linux. macOS and Windows would not spread the connections.
    ///
    /// ```
    /// use safe_uv::{Loop, TcpListener};
    ///
    /// let event_loop = Loop::new()?;
    /// let listen = |address| TcpListener::bind_reuse_port(&event_loop, address, |_, _| {});
    /// if cfg!(target_os = "linux") {
    ///     let first = listen(([127, 0, 0, 1], 0).into())?;
    ///     let second = listen(first.local_addr()?)?;
    ///     assert_eq!(first.local_addr()?, second.local_addr()?);
    /// }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn bind_reuse_port(
        event_loop: &Loop,
        address: SocketAddr,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        Self::from_std(event_loop, bind_shared(address)?, callback)
    }

    /// Like [`bind`](Self::bind), for a listener that you have inherited or set up yourself.
    /// It becomes non-blocking, and gets the longest backlog that the system allows.
    pub fn from_std(
        event_loop: &Loop,
        listener: std::net::TcpListener,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        // SAFETY: `listen` passes an open handle.
        let open = |raw| hand_over(listener, |number| unsafe { uv_tcp_open(raw, number) });
        Self::listen(event_loop, open, callback)
    }

    /// Makes a handle, lets `bind` give it an address, and listens.
    fn listen(
        event_loop: &Loop,
        bind: impl FnOnce(*mut uv_tcp_t) -> io::Result<()>,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        let state = Listening {
            callback: Callback::empty(),
            status: Cell::new(0),
            duplicate: Duplicate::default(),
        };
        // SAFETY: this is TCP's init function, and a borrowed loop is open.
        let handle = unsafe {
            let handle = Handle::new(event_loop.raw(), state, |l, raw| uv_tcp_init(l, raw))?;
            let raw = handle.open()?;
            bind(raw)?;
            // It is this call that reports an address in use.
            check(uv_listen(
                raw.cast(),
                os::BACKLOG,
                Some(Self::on_connection),
            ))?;
            handle
        };
        let this = Self(handle);
        this.0.state().callback.set(Box::new(callback));
        Ok(this)
    }

    /// Takes the waiting connection, or fails with `WouldBlock` if there is none.
    /// On Windows, where several can be waiting, it takes the newest.
    pub fn accept(&self) -> io::Result<TcpStream> {
        let listener = self.0.open()?;
        // Once it has stopped listening, `uv_accept` would fail an assertion.
        check(self.0.state().status.get())?;
        // SAFETY: the listener is open, so its loop is open and is not being dropped.
        unsafe {
            let stream = TcpStream::unconnected((*listener).loop_)?;
            check(uv_accept(listener.cast(), stream.raw()?))?;
            Ok(stream)
        }
    }

    /// The address that the socket is bound to, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        // SAFETY: the socket is open.
        unsafe { address_of(self.0.open()?, uv_tcp_getsockname) }
    }

    unsafe extern "C" fn on_connection(raw: *mut uv_stream_t, status: c_int) {
        let call = |event_loop: &Loop, this: &Self| {
            this.0.state().status.set(status);
            this.0
                .state()
                .callback
                .call(event_loop, |f| f(event_loop, this))
        };
        // SAFETY: only `listen` names this function, and it passes a `TcpListener`'s handle.
        unsafe { Handle::enter(raw.cast(), Self, call) };
    }
}

/// Sets the socket's options itself, since a host's libuv may be older than `UV_TCP_REUSEPORT`.
#[cfg(target_os = "linux")]
fn bind_shared(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    use socket2::{Domain, Socket, Type};

    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_port(true)?;
    // `uv_tcp_bind` sets these two.
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}

#[cfg(not(target_os = "linux"))]
fn bind_shared(_: SocketAddr) -> io::Result<std::net::TcpListener> {
    let cause = "listeners can share a port only on Linux";
    Err(io::Error::new(io::ErrorKind::Unsupported, cause))
}
