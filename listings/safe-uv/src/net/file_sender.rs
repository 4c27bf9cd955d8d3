//! Sending a file to a socket from a pool job.
//!
//! `uv_fs_sendfile` will not do. Given a socket on Linux, it copies 8 KiB at a time and
//! waits for the peer on the pool's thread. On Windows it is meant for files alone.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{io, ptr};

use libuv_sys2::uv_fileno;

use crate::TcpStream;
use crate::runtime::error::{check, closed};

/// A socket's descriptor, until its handle starts to close. Whoever holds the lock may use it.
type Lent = Arc<Mutex<Option<usize>>>;

/// What each socket has lent to its senders, by the address of its `Loan`.
/// A pointer in every stream would put it in the allocator's next size.
static LOANS: Mutex<BTreeMap<usize, Lent>> = Mutex::new(BTreeMap::new());

/// Whether a stream has had a sender.
#[derive(Debug, Default)]
pub(crate) struct Loan(Cell<bool>);

impl Loan {
    fn lend(&self, descriptor: usize) -> Lent {
        self.0.set(true);
        let mut loans = LOANS.lock().expect("no holder panics");
        let entry = loans.entry(ptr::from_ref(self).addr());
        Arc::clone(entry.or_insert_with(|| Arc::new(Mutex::new(Some(descriptor)))))
    }

    /// Takes the socket back before it closes, since its number will be reused.
    pub fn recall(&self) {
        if self.0.take() {
            let mut loans = LOANS.lock().expect("no holder panics");
            let lent = loans.remove(&ptr::from_ref(self).addr()).expect("a loan");
            *lent.lock().expect("no holder panics") = None;
            if loans.is_empty() {
                loans.clear(); // Frees the last node.
            }
        }
    }
}

/// Lets a pool job pass a file's bytes to a [`TcpStream`] without copying them.
///
/// It may wait for the disk, but never for the peer. It does not keep the stream open.
///
/// ```
/// # use std::{fs::File, io::{self, Read}};
/// # use safe_uv::FileSender;
/// /// A job. The loop writes its result, and then starts it again, until that is empty.
/// fn advance(sender: &FileSender, file: &File) -> io::Result<Vec<u8>> {
///     sender.try_send(&[], file, 1 << 20)?;
///     let mut next = Vec::new();
///     file.take(4096).read_to_end(&mut next)?;
///     Ok(next)
/// }
/// ```
#[derive(Debug)]
pub struct FileSender(Lent);

impl TcpStream {
    /// Makes a sender for this stream. What it sends does not queue behind
    /// [`write`](Self::write), so let each of the two finish before you use the other.
    ///
    /// # Errors
    /// `NotConnected` while the stream is still connecting.
    pub fn file_sender(&self) -> io::Result<FileSender> {
        let handle = self.raw()?.cast();
        // A send would take the connect's error, and libuv would then report a success.
        if self.early().connecting.get() {
            return Err(io::ErrorKind::NotConnected.into());
        }
        let mut descriptor = 0 as _;
        // SAFETY: the handle is open.
        check(unsafe { uv_fileno(handle, &mut descriptor) })?;
        Ok(FileSender(
            self.0.state().kind.loan.lend(descriptor as usize),
        ))
    }
}

impl FileSender {
    /// Sends what the socket takes now of `head`, and then of the next `limit` bytes of
    /// `file`. Returns how many bytes that was in all, and moves the file's position to match.
    ///
    /// It stops early if the socket is full, the file has ended, or something fails. Off
    /// Linux it sends nothing. So follow it with an ordinary read and write, which work
    /// everywhere, wait for the peer on the loop, and find the end of the file or the failure.
    ///
    /// The socket holds the file's own pages, so overwriting or cutting one changes bytes
    /// that are on their way. To keep those few, from this call on the socket counts as
    /// full when 512 KiB wait to leave. Replacing the file by a rename changes none.
    ///
    /// # Errors
    /// If the stream has been closed.
    pub fn try_send(&self, head: &[u8], file: &File, limit: usize) -> io::Result<usize> {
        let loan = self.0.lock().expect("no holder panics");
        Ok(send(loan.ok_or_else(closed)?, loan, head, file, limit).unwrap_or(0))
    }
}

type Held<'a> = MutexGuard<'a, Option<usize>>;

#[cfg(target_os = "linux")]
fn send(socket: usize, loan: Held, head: &[u8], file: &File, limit: usize) -> io::Result<usize> {
    use std::os::fd::{AsRawFd, BorrowedFd};

    // SAFETY: `recall` needs the lock before libuv may close the descriptor.
    let socket = unsafe { BorrowedFd::borrow_raw(socket as _) }.try_clone_to_owned()?;
    // With a descriptor of our own, a close on the loop need not wait for the disk.
    drop(loan);
    let socket = socket2::Socket::from(socket);
    socket.set_tcp_notsent_lowat(512 * 1024)?;

    let sent = match head {
        [] => 0,
        _ => socket.send_with_flags(head, libc::MSG_MORE)?,
    };
    let limit = if sent < head.len() {
        0
    } else {
        limit.min(1 << 30)
    };
    let (to, from) = (socket.as_raw_fd(), file.as_raw_fd());
    // SAFETY: both are open, and a null offset stands for the file's position.
    let count = unsafe { libc::sendfile(to, from, ptr::null_mut(), limit) };
    if count <= 0 || (count as usize) < limit {
        // The kernel has been told that more is coming, and would wait 200 ms for it.
        let _ = socket.set_tcp_cork(false);
    }
    Ok(sent + count.max(0) as usize)
}

#[cfg(not(target_os = "linux"))]
fn send(_: usize, _: Held, _: &[u8], _: &File, _: usize) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
