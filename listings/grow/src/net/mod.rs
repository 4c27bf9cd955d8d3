//! The network half. This file listens, accepts and quits.

mod client;
mod framer;
mod reply;

use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::HashMap;
use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::net::SocketAddr;
use std::rc::{Rc, Weak};

use libuv_sys2::{
    uv_accept, uv_close, uv_listen, uv_loop_t, uv_stream_t, uv_tcp_bind, uv_tcp_getsockname,
    uv_tcp_init, uv_tcp_nodelay, uv_tcp_t,
};
use support::{check, from_sockaddr, say, to_sockaddr};

pub use self::{client::Client, reply::Reply};
use crate::free;

/// What all clients share.
#[derive(Default)]
pub struct Server {
    /// Set until the loop has ended.
    pub event_loop: Cell<Option<*mut uv_loop_t>>,
    pub on_client: &'static [fn(&Rc<Client>)],
    pub on_line: Option<fn(Reply, &str, &str)>,
    pub timeout_ms: u64,
    pub buffer: UnsafeCell<Vec<u8>>,
    /// The clients that are open, by socket.
    pub clients: RefCell<HashMap<*mut uv_tcp_t, Weak<Client>>>,
    /// Set while the listener is open.
    pub listener: Cell<Option<*mut uv_tcp_t>>,
}

impl Server {
    fn stop_listening(&self) {
        if let Some(listener) = self.listener.take() {
            // SAFETY: it was open until now.
            unsafe { uv_close(listener.cast(), Some(free::<uv_tcp_t, Rc<Server>>)) };
        }
    }
}

/// # Safety
/// The loop is initialised, and will be run even if this fails. It is freed only
/// after `server.event_loop` has been cleared.
pub unsafe fn listen(
    event_loop: *mut uv_loop_t,
    server: &Rc<Server>,
    address: SocketAddr,
) -> io::Result<()> {
    server.event_loop.set(Some(event_loop));
    let mut storage = to_sockaddr(address)?;
    let (name, mut length) = ((&raw mut storage).cast(), size_of_val(&storage) as c_int);
    // SAFETY: both boxes live until `free`, and `name` has room for any address.
    unsafe {
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        (*listener).data = Box::into_raw(Box::new(server.clone())).cast();
        server.listener.set(Some(listener));
        check(uv_tcp_bind(listener, name, 0))
            .and_then(|()| check(uv_listen(listener.cast(), 4096, Some(on_connection))))
            .and_then(|()| check(uv_tcp_getsockname(listener, name, &mut length)))
            .and_then(|()| say(format!("listening on {}", from_sockaddr(name).unwrap())))
            .inspect_err(|_| server.stop_listening())
    }
}

// ANCHOR: on_connection
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    // SAFETY: the listener's `data` is an `Rc<Server>`. Only the `Client` closes the
    // socket, after its `data` is set, and the close callback frees both new boxes.
    unsafe {
        let server = &*(*listener).data.cast::<Rc<Server>>();
        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init((*listener).loop_, socket), 0);
        let client = Rc::new(Client::new(server.clone(), socket));
        let listed = Rc::downgrade(&client);
        server.clients.borrow_mut().insert(socket, listed);
        (*socket).data = Box::into_raw(Box::new(client.clone())).cast();
        if status < 0 || uv_accept(listener, socket.cast()) < 0 || uv_tcp_nodelay(socket, 1) < 0 {
            return client.close();
        }
        server.on_client.iter().for_each(|attach| attach(&client));
        client.advance();
    }
}
// ANCHOR_END: on_connection

/// Closes the listener and every client. The one that asked gets its replies first.
pub fn quit(reply: Reply) {
    reply.finish("bye");
    reply.client.hang_up();
    let server = &reply.client.server;
    server.stop_listening();
    for client in server.clients.take().values().filter_map(Weak::upgrade) {
        if !Rc::ptr_eq(&client, &reply.client) {
            client.flush();
            client.close();
        }
    }
}
