//! Unix datagram sockets, which Node itself cannot open or watch.

use std::cell::Cell;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixDatagram;
use std::path::{self, PathBuf};
use std::rc::Rc;

use js::{Callback, Error, Js, Result, Value};
use safe_uv::{Loop, Poll, Ready};

/// The longest message that is delivered. A longer one is reported as an error.
const LONGEST: usize = 64 * 1024;

struct Socket {
    poll: Poll,
    file: SocketFile,
}

/// Closing a socket leaves its file behind, where it would be in the next listener's way.
struct SocketFile(Cell<Option<PathBuf>>);

impl SocketFile {
    /// Only once, since the path may then be someone else's.
    fn remove(&self) {
        if let Some(path) = self.0.take() {
            _ = fs::remove_file(path);
        }
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Returns an object with the functions `setReferenced` and `close`.
pub fn listen<'a>(js: Js<'a>, guest: &Loop, path: &str, callback: Callback) -> Result<Value<'a>> {
    let socket = open(guest, path, callback)
        .map_err(|why| Error::Io(format!("cannot listen on {path}"), why))?;
    // ANCHOR: handle
    let (handle, weak) = (js.object()?, Rc::downgrade(&socket));
    handle.define(c"close", move |js, []| {
        if let Some(socket) = weak.upgrade() {
            socket.poll.close();
            socket.file.remove();
        }
        js.undefined()
    })?;
    // ANCHOR_END: handle
    let weak = Rc::downgrade(&socket);
    handle.define(c"setReferenced", move |js, [referenced]| {
        let referenced = referenced.to_bool("referenced")?;
        if let Some(socket) = weak.upgrade() {
            socket.poll.set_referenced(referenced);
        }
        js.undefined()
    })?;
    Ok(handle)
}

// ANCHOR: open
fn open(guest: &Loop, path: &str, callback: Callback) -> io::Result<Rc<Socket>> {
    // The process may be in another folder by the time that we remove the file.
    let absolute = path::absolute(path)?;
    let descriptor = UnixDatagram::bind(path)?;
    let file = SocketFile(Cell::new(Some(absolute)));
    let poll = Poll::new(guest, descriptor)?;
    let socket = Rc::new(Socket { poll, file });

    // The callback owns the socket, which therefore lasts until it is closed.
    let (owner, mut room) = (Rc::clone(&socket), vec![0; LONGEST + 1]);
    socket.poll.start(Ready::Readable, move |_, _, _| {
        match receive(&owner.poll, &mut room) {
            Ok(message) => callback.report(|js| js.buffer(message)),
            Err(why) if why.kind() == ErrorKind::WouldBlock => {}
            Err(why) => callback.report(|_| Err(Error::Io("cannot receive".into(), why))),
        }
    })?;
    Ok(socket)
}
// ANCHOR_END: open

/// The kernel cuts a message to fit without saying so. Hence the spare byte in `room`.
fn receive<'a>(mut poll: &Poll, room: &'a mut [u8]) -> io::Result<&'a [u8]> {
    match poll.read(room)? {
        length @ 0..=LONGEST => Ok(&room[..length]),
        _ => Err(io::Error::other(format!(
            "a message is over {LONGEST} bytes"
        ))),
    }
}

pub fn send(path: &str, message: &[u8]) -> Result<()> {
    let sent = UnixDatagram::unbound().and_then(|socket| {
        // If the receiver is on this loop, waiting for it would be waiting for ever.
        socket.set_nonblocking(true)?;
        socket.send_to(message, path).map(drop)
    });
    sent.map_err(|why| Error::Io(format!("cannot send to {path}"), why))
}
