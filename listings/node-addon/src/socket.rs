//! Unix datagram sockets, which Node itself cannot open or watch.

use std::cell::Cell;
use std::os::unix::{fs::MetadataExt, net::UnixDatagram};
use std::path::{self, Path, PathBuf};
use std::rc::{Rc, Weak};
use std::{fs, io};

use await_uv::{AsyncFd, JoinHandle};
use napi::bindgen_prelude::{Buffer, FnArgs, Function};
use napi_derive::napi;
use napi_uv::{Callback, Error, Result};

/// The longest message that is delivered. A longer one is reported as an error.
const LONGEST: usize = 64 * 1024;

/// A callback's arguments, in Node's style: an error, or else a message.
type Report = FnArgs<(Option<Error>, Option<Buffer>)>;

/// Controls the task that owns a socket. If this is collected, the task goes on.
#[napi]
pub struct Handle {
    task: JoinHandle<()>,
    file: Weak<SocketFile>,
}

#[napi]
impl Handle {
    #[napi]
    pub fn set_referenced(&self, referenced: bool) {
        self.task.set_referenced(referenced);
    }

    /// Frees the path at once, even if it is the task's own callback that calls this.
    #[napi]
    pub fn close(&self) {
        if let Some(file) = self.file.upgrade() {
            file.remove();
        }
        self.task.abort();
    }
}

// ANCHOR: listen
#[napi]
pub fn listen(path: String, callback: Function<Report, ()>) -> Result<Handle> {
    let callback = Callback::new(callback)?;
    let socket = Socket::bind(&path)
        .map_err(|why| Error::from(why).context(format!("cannot listen on {path}")))?;
    let file = Rc::downgrade(&socket.file);
    let task = await_uv::spawn(deliver(socket, callback));
    Ok(Handle { task, file })
}

async fn deliver(mut socket: Socket, callback: Callback<Report>) {
    // The kernel cuts a message to fit without saying so. Hence the spare byte.
    let mut room = vec![0; LONGEST + 1];
    let too_long = || Error::new("EMSGSIZE", format!("a message is over {LONGEST} bytes"));
    loop {
        let report = match socket.descriptor.read(&mut room).await {
            Ok(length @ 0..=LONGEST) => (None, Some(room[..length].to_vec().into())),
            Ok(_) => (Some(too_long()), None),
            Err(why) => (Some(Error::from(why).context("cannot receive")), None),
        };
        callback.call(report.into());
        await_uv::yield_now().await; // If the callback closed the socket, we stop here.
    }
}
// ANCHOR_END: listen

#[napi]
pub fn send(path: String, message: &[u8]) -> Result<()> {
    let sent = UnixDatagram::unbound().and_then(|socket| {
        // If the receiver is on this loop, waiting for it would be waiting for ever.
        socket.set_nonblocking(true)?;
        socket.send_to(message, &path).map(drop)
    });
    sent.map_err(|why| Error::from(why).context(format!("cannot send to {path}")))
}

struct Socket {
    /// Dropped first, while the open socket keeps the file's number from being reused.
    file: Rc<SocketFile>,
    descriptor: AsyncFd,
}

impl Socket {
    fn bind(path: &str) -> io::Result<Self> {
        // The process may be in another folder by the time that we remove the file.
        let absolute = path::absolute(path)?;
        let socket = UnixDatagram::bind(path)?;
        let ours = Cell::new(identity(&absolute));
        let file = Rc::new(SocketFile { absolute, ours });
        AsyncFd::new(socket).map(|descriptor| Self { file, descriptor })
    }
}

/// Closing a socket leaves its file behind, where it would be in the next listener's way.
struct SocketFile {
    absolute: PathBuf,
    ours: Cell<Option<(u64, u64)>>,
}

impl SocketFile {
    /// Does nothing if another file has taken the path, such as a successor's socket.
    fn remove(&self) {
        let ours = self.ours.take();
        if ours.is_some() && ours == identity(&self.absolute) {
            _ = fs::remove_file(&self.absolute);
        }
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        self.remove();
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    let found = fs::symlink_metadata(path).ok()?;
    Some((found.dev(), found.ino()))
}
