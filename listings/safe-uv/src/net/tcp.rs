//! What only a TCP stream can do.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;
use std::{io, vec};

use libuv_sys2::{
    uv_loop_t, uv_tcp_connect, uv_tcp_getpeername, uv_tcp_getsockname, uv_tcp_init,
    uv_tcp_keepalive, uv_tcp_nodelay, uv_tcp_open, uv_tcp_t,
};
use socket2::SockAddr;

use crate::kind::sealed::Differences;
use crate::net::address::address_of;
use crate::net::file_sender::Loan;
use crate::net::socket::hand_over;
use crate::runtime::error::check;
use crate::{Loop, Stream, lookup_host};

/// The kind of a [`TcpStream`].
///
/// ```
/// fn same(stream: safe_uv::Stream<safe_uv::kind::Tcp>) -> safe_uv::TcpStream {
///     stream
/// }
/// ```
#[derive(Debug, Default)]
pub struct TcpKind {
    pub(crate) loan: Loan,
}

impl Differences for TcpKind {
    type Raw = uv_tcp_t;

    fn stop_senders(&self) {
        self.loan.recall();
    }
}

/// A TCP connection. [`Stream`] says how it reads, writes and closes.
///
/// ```
/// use safe_uv::{Loop, TcpStream};
///
/// let server = std::net::TcpListener::bind("127.0.0.1:0")?;
/// let event_loop = Loop::new()?;
/// let stream = TcpStream::connect(&event_loop, server.local_addr()?, |_, _, result| {
///     result.expect("a connection");
/// })?;
/// stream.write(b"hello".to_vec(), |_, stream, _| stream.close())?;
/// event_loop.run()?;
/// assert_eq!(std::io::read_to_string(server.accept()?.0)?, "hello");
/// # Ok::<(), std::io::Error>(())
/// ```
pub type TcpStream = Stream<TcpKind>;

impl TcpStream {
    /// Starts to connect, and tells `done` how it went. A failure closes the stream.
    /// There is no timeout: to give up, drop the stream.
    ///
    /// You may write and start reading at once. Both wait for the connection.
    pub fn connect<F>(event_loop: &Loop, address: SocketAddr, done: F) -> io::Result<Self>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        let address = SockAddr::from(address);
        // SAFETY: a borrowed loop is open, and libuv does not keep the address.
        unsafe {
            Self::unconnected(event_loop.raw())?.start_connect(done, |request, socket, callback| {
                uv_tcp_connect(request, socket, address.as_ptr().cast(), callback)
            })
        }
    }

    /// Looks up `host`, and tries each of its addresses in turn. `done` gets the first
    /// connection, or the last error. Only dropping the loop gives up sooner.
    ///
    /// ```
    /// let server = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// let (event_loop, port) = (safe_uv::Loop::new()?, server.local_addr()?.port());
    /// safe_uv::TcpStream::connect_host(&event_loop, "localhost", port, move |_, stream| {
    ///     assert_eq!(stream.unwrap().peer_addr().unwrap().port(), port);
    /// })?;
    /// event_loop.run()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn connect_host<F>(event_loop: &Loop, host: &str, port: u16, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Self>) + 'static,
    {
        lookup_host(event_loop, host, port, |event_loop, found| match found {
            Ok(found) => {
                let none = io::ErrorKind::AddrNotAvailable.into();
                try_next(event_loop, found.into_iter(), none, Box::new(done));
            }
            Err(error) => done(event_loop, Err(error)),
        })
    }

    /// Takes over a connection, and makes it non-blocking.
    pub fn from_std(event_loop: &Loop, stream: std::net::TcpStream) -> io::Result<Self> {
        // SAFETY: a borrowed loop is open.
        let this = unsafe { Self::unconnected(event_loop.raw()) }?;
        let raw = this.0.open()?;
        // SAFETY: the handle is open.
        hand_over(stream, |number| unsafe { uv_tcp_open(raw, number) }).map(|()| this)
    }

    /// Sets whether small writes go out at once, without waiting to be joined.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        // SAFETY: the socket is open.
        check(unsafe { uv_tcp_nodelay(self.0.open()?, nodelay.into()) })
    }

    /// After a silence of `idle`, has the kernel ask whether the peer is still there, and
    /// fail the connection if it is not. `None` turns that off.
    ///
    /// # Errors
    /// If `idle`, rounded up to whole seconds, is zero or more than the system allows.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        let seconds = idle.unwrap_or_default().as_nanos().div_ceil(1_000_000_000);
        let seconds = i32::try_from(seconds).map_err(|_| io::ErrorKind::InvalidInput)?;
        // SAFETY: the socket is open.
        check(unsafe { uv_tcp_keepalive(self.0.open()?, idle.is_some().into(), seconds as _) })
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
        // SAFETY: this is TCP's init function, and the caller vouches for the loop.
        unsafe { Self::init(event_loop, |l, raw| uv_tcp_init(l, raw)) }
    }
}

type Connected = Box<dyn FnOnce(&Loop, io::Result<TcpStream>)>;

fn try_next(
    event_loop: &Loop,
    mut rest: vec::IntoIter<SocketAddr>,
    last: io::Error,
    done: Connected,
) {
    let Some(address) = rest.next() else {
        return done(event_loop, Err(last));
    };
    // The attempt's own callback keeps it open.
    let attempt = Rc::new(Cell::new(None));
    let (kept, later) = (Rc::clone(&attempt), rest.clone());
    let started = TcpStream::connect(event_loop, address, move |event_loop, _, result| {
        let (stream, done): (_, Connected) = kept.take().expect("an attempt");
        match result {
            Ok(()) => done(event_loop, Ok(stream)),
            Err(error) => try_next(event_loop, later, error, done),
        }
    });
    match started {
        Ok(stream) => attempt.set(Some((stream, done))),
        Err(error) => try_next(event_loop, rest, error, done),
    }
}
