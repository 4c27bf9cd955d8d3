//! Sending a file to a socket from a pool job.
//!
//! `uv_fs_sendfile` will not do. Given a socket on Linux, it copies 8 KiB at a time and
//! waits for the peer on the pool's thread. On Windows it is meant for files alone.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard};

use libuv_sys2::{uv_close, uv_close_cb, uv_fileno, uv_handle_t};

use crate::error::{check, closed};
use crate::event_loop::Inner;
use crate::{TcpStream, guest};

/// A socket's descriptor, until its handle starts to close. Whoever holds the lock may use it.
type Loan = Arc<Mutex<Option<usize>>>;

/// The loan of each of a loop's open sockets that has had a sender.
pub(crate) type Loans = RefCell<BTreeMap<*mut uv_handle_t, Loan>>;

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
pub struct FileSender(Loan);

impl TcpStream {
    /// Makes a sender for this stream. What it sends does not queue behind
    /// [`write`](Self::write), so let each of the two finish before you use the other.
    ///
    /// # Errors
    /// `NotConnected` while the stream is still connecting.
    pub fn file_sender(&self) -> io::Result<FileSender> {
        let handle = self.raw()?.cast::<uv_handle_t>();
        // A send would take the connect's error, and libuv would then report a success.
        if self.early().connecting.get() {
            return Err(io::ErrorKind::NotConnected.into());
        }
        let mut descriptor = 0 as _;
        // SAFETY: the handle is open, and so is its loop.
        let loans = unsafe {
            check(uv_fileno(handle, &mut descriptor))?;
            loans_of(handle)
        };
        let mut loans = loans.borrow_mut();
        let lend = || Arc::new(Mutex::new(Some(descriptor as usize)));
        let loan = loans.entry(handle).or_insert_with(lend);
        Ok(FileSender(Arc::clone(loan)))
    }
}

/// Takes a socket back from its senders, since its number will be reused, and closes it.
///
/// # Safety
/// The handle is open, and `on_close` is its close callback.
pub(crate) unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
    // SAFETY: the caller vouches for the handle.
    if let Some(loan) = unsafe { loans_of(handle) }.borrow_mut().remove(&handle) {
        *loan.lock().expect("no holder panics") = None;
    }
    // SAFETY: as above.
    unsafe { uv_close(handle, on_close) };
}

/// # Safety
/// The handle is open, and its loop outlives the reference.
unsafe fn loans_of<'a>(handle: *mut uv_handle_t) -> &'a Loans {
    // SAFETY: a loop either has a guest or is the start of an `Inner`.
    unsafe {
        let raw = (*handle).loop_;
        let inner: *mut Inner = guest::find(raw).map_or(raw.cast(), NonNull::as_ptr);
        &(*inner).loans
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
    /// full when 128 KiB wait to leave. Replacing the file by a rename changes none.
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

    // SAFETY: `close` needs the lock before libuv may close the descriptor.
    let socket = unsafe { BorrowedFd::borrow_raw(socket as _) }.try_clone_to_owned()?;
    // With a descriptor of our own, a close on the loop need not wait for the disk.
    drop(loan);
    let socket = socket2::Socket::from(socket);
    socket.set_tcp_notsent_lowat(128 * 1024)?;

    let more = if limit > 0 { libc::MSG_MORE } else { 0 };
    let sent = match head {
        [] => 0,
        _ => socket.send_with_flags(head, more)?,
    };
    if sent < head.len() {
        return Ok(sent);
    }
    let (to, from) = (socket.as_raw_fd(), file.as_raw_fd());
    // SAFETY: both are open, and a null offset stands for the file's position.
    let count = unsafe { libc::sendfile(to, from, std::ptr::null_mut(), limit.min(1 << 30)) };
    Ok(sent + count.max(0) as usize)
}

#[cfg(not(target_os = "linux"))]
fn send(_: usize, _: Held, _: &[u8], _: &File, _: usize) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
