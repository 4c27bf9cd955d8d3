use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::net::SocketAddr;

use libuv_sys2::{
    uv_accept, uv_listen, uv_stream_t, uv_tcp_bind, uv_tcp_getsockname, uv_tcp_init, uv_tcp_t,
};
use socket2::SockAddr;

use crate::net::address::address_of;
use crate::runtime::callback::Callback;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::{Loop, TcpStream, os};

/// A listening TCP socket.
#[must_use = "dropping a handle closes it"]
pub struct TcpListener(Handle<uv_tcp_t, Listening>);

struct Listening {
    callback: Callback<TcpListener>,
    /// The error with which libuv stopped listening, which it does only on Windows.
    status: Cell<c_int>,
}

impl State for Listening {
    fn release(&self) {
        self.callback.release();
    }
}

common_methods!(TcpListener);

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
        let state = Listening {
            callback: Callback::empty(),
            status: Cell::new(0),
        };
        // SAFETY: this is TCP's init function, a borrowed loop is open, and libuv copies the address.
        let handle = unsafe {
            let handle = Handle::new(event_loop.raw(), state, |l, raw| uv_tcp_init(l, raw))?;
            let raw = handle.open()?;
            check(uv_tcp_bind(raw, address.as_ptr().cast(), 0))?;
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
        // SAFETY: only `bind` names this function, and it passes a `TcpListener`'s handle.
        unsafe { Handle::enter(raw.cast(), Self, call) };
    }
}
