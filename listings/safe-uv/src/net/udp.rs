//! Datagrams.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::net::SocketAddr;
use std::{io, ptr};

use libuv_sys2::{
    sockaddr, uv_buf_t, uv_close_cb, uv_errno_t_UV_EMSGSIZE as UV_EMSGSIZE, uv_handle_t,
    uv_udp_bind, uv_udp_connect, uv_udp_flags_UV_UDP_REUSEADDR as UV_UDP_REUSEADDR,
    uv_udp_get_send_queue_count, uv_udp_getsockname, uv_udp_init, uv_udp_open, uv_udp_recv_start,
    uv_udp_recv_stop, uv_udp_send, uv_udp_send_t, uv_udp_set_broadcast, uv_udp_t, uv_udp_try_send,
};
use socket2::SockAddr;

use crate::Loop;
use crate::io::descriptor::{Duplicate, lends_descriptor};
use crate::net::address::{address_of, copy_address};
use crate::net::socket::hand_over;
use crate::os::private::{keep_callbacks, mark_read_pending};
use crate::runtime::callback::Slot;
use crate::runtime::closing;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::runtime::request::Request;

/// More than any datagram holds, so none is cut short. It is no multiple of a page: the
/// next block would start 16 bytes further into one, and some AMD processors copy to that slowly.
const ROOM: usize = 66 * 1024;

type OnDatagram = dyn FnMut(&Loop, &UdpSocket, io::Result<(&[u8], SocketAddr)>);

pub(super) struct Udp {
    on_datagram: Slot<OnDatagram>,
    receiving: Cell<bool>,
    in_callback: Cell<bool>,
    duplicate: Duplicate,
}

impl State for Udp {
    fn release(&self) {
        self.on_datagram.release();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe {
            closing::close(handle, on_close);
            Handle::<uv_udp_t, Self>::state_of(handle.cast())
                .duplicate
                .close(handle);
        }
    }
}

/// A UDP socket.
///
/// The callback of a send is called exactly once, unless the method itself fails or
/// the loop is dropped first. Closing the socket cancels the sends that are queued.
///
/// ```
/// use safe_uv::{Loop, UdpSocket};
///
/// let event_loop = Loop::new()?;
/// let socket = UdpSocket::bind(&event_loop, ([127, 0, 0, 1], 0).into())?;
/// socket.start_receiving(|_, socket, datagram| {
///     let (bytes, _sender) = datagram.unwrap();
///     assert_eq!(bytes, b"ping");
///     socket.close();
/// })?;
/// socket.send_to(b"ping".to_vec(), socket.local_addr()?, |_, _, sent| sent.unwrap())?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct UdpSocket(pub(super) Handle<uv_udp_t, Udp>);

common_methods!(UdpSocket);
lends_descriptor!(UdpSocket);

impl UdpSocket {
    /// Makes a socket that is bound to `address`.
    pub fn bind(event_loop: &Loop, address: SocketAddr) -> io::Result<Self> {
        Self::bind_with(event_loop, address, 0)
    }

    /// Like [`bind`](Self::bind), but shares `address` with other sockets that were made this way.
    /// Each gets every multicast datagram, but only one gets a datagram that is not for a group.
    pub fn bind_reuse_address(event_loop: &Loop, address: SocketAddr) -> io::Result<Self> {
        Self::bind_with(event_loop, address, UV_UDP_REUSEADDR as _)
    }

    /// Takes over a socket, connected or not, and makes it non-blocking.
    pub fn from_std(event_loop: &Loop, socket: std::net::UdpSocket) -> io::Result<Self> {
        let socket = socket2::Socket::from(socket);
        // On Unix `uv_udp_open` lets others bind the same port, so put those options back.
        #[cfg(unix)]
        let shared = (socket.reuse_address()?, socket.reuse_port()?);
        // SAFETY: `open` passes an open handle.
        let open = |raw| hand_over(socket, |number| unsafe { uv_udp_open(raw, number) });
        let this = Self::open(event_loop, open)?;
        #[cfg(unix)]
        this.0.with_socket(|socket| {
            socket.set_reuse_address(shared.0)?;
            socket.set_reuse_port(shared.1)
        })?;
        Ok(this)
    }

    fn bind_with(event_loop: &Loop, address: SocketAddr, flags: c_uint) -> io::Result<Self> {
        let address = SockAddr::from(address);
        // SAFETY: `open` passes an open handle, and libuv does not keep the address.
        let bind = |raw| check(unsafe { uv_udp_bind(raw, address.as_ptr().cast(), flags) });
        Self::open(event_loop, bind)
    }

    /// Makes a handle, and lets `give_socket` finish it.
    fn open(
        event_loop: &Loop,
        give_socket: impl FnOnce(*mut uv_udp_t) -> io::Result<()>,
    ) -> io::Result<Self> {
        let state = Udp {
            on_datagram: Slot::empty(),
            receiving: Cell::new(false),
            in_callback: Cell::new(false),
            duplicate: Duplicate::default(),
        };
        // SAFETY: this is UDP's init function, and a borrowed loop is open.
        unsafe {
            let this = Self(Handle::new(event_loop.raw(), state, |l, raw| {
                uv_udp_init(l, raw)
            })?);
            let socket = this.0.open()?;
            give_socket(socket)?;
            keep_callbacks(socket, Some(on_alloc), Some(on_datagram));
            Ok(this)
        }
    }

    /// Chooses the only peer, once. From then on, use [`send`](Self::send) and not `send_to`.
    ///
    /// On Unix, if nothing listens there, a later send or receive fails with `ConnectionRefused`.
    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        // SAFETY: the socket is open, and libuv does not keep the address.
        check(unsafe { uv_udp_connect(self.0.open()?, SockAddr::from(peer).as_ptr().cast()) })
    }

    /// Calls `callback` with each datagram and its sender. This replaces any earlier callback.
    ///
    /// A datagram is always whole, and may be empty. Receiving goes on after an error.
    pub fn start_receiving(
        &self,
        callback: impl FnMut(&Loop, &Self, io::Result<(&[u8], SocketAddr)>) + 'static,
    ) -> io::Result<()> {
        self.resume_receiving()?;
        self.0.state().on_datagram.set(Box::new(callback));
        Ok(())
    }

    /// Leaves datagrams in the kernel's buffer, which drops new ones when it is full.
    pub fn stop_receiving(&self) {
        let (Ok(socket), state) = (self.0.open(), self.0.state()) else {
            return;
        };
        if state.receiving.replace(false) {
            // SAFETY: the socket is open. Outside its callback, a receiving socket has a read out.
            unsafe {
                if !state.in_callback.get() {
                    mark_read_pending(socket);
                }
                uv_udp_recv_stop(socket);
                keep_callbacks(socket, Some(on_alloc), Some(on_datagram));
            }
        }
    }

    /// Receives again with the latest callback. If there has been none, datagrams are thrown away.
    pub fn resume_receiving(&self) -> io::Result<()> {
        let (socket, state) = (self.0.open()?, self.0.state());
        if !state.receiving.get() {
            // SAFETY: the socket is open, and a start leaves it with a read out.
            unsafe {
                check(uv_udp_recv_start(socket, Some(on_alloc), Some(on_datagram)))?;
                mark_read_pending(socket);
            }
            state.receiving.set(true);
        }
        Ok(())
    }

    /// Takes a datagram now. It fails with `WouldBlock` if none
    /// is waiting, or while a callback is receiving them. Unix only.
    #[cfg(unix)]
    pub fn try_recv_from(&self) -> io::Result<(Vec<u8>, SocketAddr)> {
        self.0.with_socket(|socket| {
            if self.0.state().receiving.get() {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let mut room = [const { std::mem::MaybeUninit::uninit() }; ROOM];
            let (count, sender) = socket.recv_from(&mut room)?;
            // SAFETY: the kernel has written that many bytes.
            let bytes = unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), count) };
            let sender = sender.as_socket().ok_or(io::ErrorKind::InvalidData)?;
            Ok((bytes.to_vec(), sender))
        })
    }

    /// Queues a datagram for `peer`, and calls `done` when the kernel has it. It may still be lost.
    ///
    /// The queue has no bound: watch [`queued_sends`](Self::queued_sends), or go on from `done`.
    pub fn send_to<F>(&self, bytes: Vec<u8>, peer: SocketAddr, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        self.queue(bytes, Some(peer.into()), done)
    }

    /// Like [`send_to`](Self::send_to), for a connected socket.
    pub fn send<F>(&self, bytes: Vec<u8>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        self.queue(bytes, None, done)
    }

    /// Sends a datagram now. It fails with `WouldBlock` while the socket is full or sends are queued.
    pub fn try_send_to(&self, bytes: &[u8], peer: SocketAddr) -> io::Result<()> {
        self.send_now(bytes, Some(peer.into()))
    }

    /// Like [`try_send_to`](Self::try_send_to), for a connected socket.
    pub fn try_send(&self, bytes: &[u8]) -> io::Result<()> {
        self.send_now(bytes, None)
    }

    /// How many sends have not had their callback.
    pub fn queued_sends(&self) -> usize {
        let Ok(socket) = self.0.open() else { return 0 };
        // SAFETY: the socket is open.
        unsafe { uv_udp_get_send_queue_count(socket) }
    }

    /// Sets whether the socket may send to a broadcast address.
    pub fn set_broadcast(&self, allowed: bool) -> io::Result<()> {
        // SAFETY: the socket is open.
        check(unsafe { uv_udp_set_broadcast(self.0.open()?, allowed.into()) })
    }

    /// The address that the socket is bound to, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        // SAFETY: the socket is open.
        unsafe { address_of(self.0.open()?, uv_udp_getsockname) }
    }

    fn send_now(&self, bytes: &[u8], peer: Option<SockAddr>) -> io::Result<()> {
        // SAFETY: the socket is open, and libuv only reads the rest, before it returns.
        check(unsafe { uv_udp_try_send(self.0.open()?, &buffer(bytes)?, 1, pointer(&peer)) })
    }

    fn queue<F: Done>(&self, bytes: Vec<u8>, peer: Option<SockAddr>, done: F) -> io::Result<()> {
        let (socket, buffer) = (self.0.open()?, buffer(&bytes)?);
        // SAFETY: the socket is open, libuv copies the address, and the request
        // owns the bytes until its callback. Moving a `Vec` does not move them.
        Request::<uv_udp_send_t, _>::submit((bytes, done), |request| unsafe {
            uv_udp_send(
                request.cast(),
                socket,
                &buffer,
                1,
                pointer(&peer),
                Some(on_sent::<F>),
            )
        })
    }
}

trait Done: FnOnce(&Loop, &UdpSocket, io::Result<()>) {}
impl<F: FnOnce(&Loop, &UdpSocket, io::Result<()>)> Done for F {}

fn buffer(bytes: &[u8]) -> io::Result<uv_buf_t> {
    check(if bytes.len() > ROOM { UV_EMSGSIZE } else { 0 })?;
    Ok(uv_buf_t {
        base: bytes.as_ptr().cast_mut().cast(),
        len: bytes.len() as _,
    })
}

fn pointer(peer: &Option<SockAddr>) -> *const sockaddr {
    peer.as_ref()
        .map_or(ptr::null(), |peer| peer.as_ptr().cast())
}

unsafe extern "C" fn on_sent<F: Done>(request: *mut uv_udp_send_t, status: c_int) {
    // SAFETY: the request owns bytes and an `F`, and reports before its socket's close callback.
    unsafe {
        Handle::enter((*request).handle, UdpSocket, |event_loop, this| {
            let (_, done) = Request::<_, (Vec<u8>, F)>::finish(request);
            if !event_loop.is_dropping() {
                done(event_loop, this, check(status));
            }
        });
    }
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _suggested: usize, out: *mut uv_buf_t) {
    // SAFETY: libuv receives into this buffer and calls `on_datagram` before any other callback.
    // If it is given none, it receives nothing.
    unsafe {
        Handle::enter(handle.cast(), UdpSocket, |event_loop, this| {
            if this.0.state().receiving.get() {
                let mut bytes = event_loop.inner().read_buffer.take();
                bytes.clear();
                bytes.reserve_exact(ROOM);
                out.write(uv_buf_t {
                    base: bytes.as_mut_ptr().cast(),
                    len: ROOM as _,
                });
                event_loop.inner().read_buffer.set(bytes);
            }
        });
    }
}

unsafe extern "C" fn on_datagram(
    socket: *mut uv_udp_t,
    count: isize,
    _lent: *const uv_buf_t,
    sender: *const sockaddr,
    _flags: c_uint,
) {
    let call = |event_loop: &Loop, this: &UdpSocket| {
        let state = this.0.state();
        if !state.receiving.get() {
            return;
        }
        // SAFETY: the sender is null or an address.
        let sender = match (check(count as c_int), unsafe { copy_address(sender) }) {
            (Ok(()), Some(sender)) => Ok(sender),
            (Ok(()), None) => return, // There was nothing to receive.
            (Err(error), _) => Err(error),
        };
        if cfg!(windows) && sender.is_err() {
            state.receiving.set(false); // libuv has stopped, which on Unix it does not.
            this.resume_receiving().expect("a bound socket can receive");
        }
        let mut bytes = event_loop.inner().read_buffer.take();
        // SAFETY: a positive count is how much libuv has written into the buffer.
        unsafe { bytes.set_len(count.max(0) as usize) };
        let datagram = sender.map(|sender| (&bytes[..], sender));
        state.in_callback.set(true);
        // Its own guard, since dropping a replaced closure may panic.
        event_loop.guard(|| {
            state
                .on_datagram
                .call(event_loop, |f| f(event_loop, this, datagram))
        });
        state.in_callback.set(false);
        event_loop.inner().read_buffer.set(bytes);
    };
    // SAFETY: only `UdpSocket` names this function, and it passes its own handle.
    unsafe { Handle::enter(socket, UdpSocket, call) };
}
