//! One connection: reading, writing and closing.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::fmt::Display;
use std::mem::zeroed;
use std::rc::{Rc, Weak};
use std::slice;

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_errno_t_UV_EALREADY as UV_EALREADY,
    uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_loop_t, uv_read_start, uv_read_stop, uv_stream_t,
    uv_tcp_t, uv_write, uv_write_t,
};
use support::buf_of;

use super::framer::Framer;
use super::{Reply, Server};
use crate::free;

/// With this many bytes of replies on their way, a client's next command has to wait.
const MAX_UNSENT: usize = 4096;

pub struct Client {
    pub timeout_ms: u64,
    /// If this is set, what is sent waits for a call to `flush`.
    pub batched: Cell<bool>,
    pub(super) server: Rc<Server>,
    /// Open until `closed` is set, and freed soon after.
    socket: *mut uv_tcp_t,
    closed: Cell<bool>,
    input: RefCell<Framer>,
    output: RefCell<Vec<u8>>,
    /// The bytes in `output`, and in writes that have not called back.
    unsent: Cell<usize>,
    /// The ticket of the command that is not yet over, if there is one.
    pub(super) command: RefCell<Weak<()>>,
    pub(super) when_over: RefCell<Vec<Box<dyn FnOnce()>>>,
    when_closed: RefCell<Vec<Box<dyn FnOnce()>>>,
    on_send: RefCell<Vec<Rc<dyn Fn()>>>,
}

impl Client {
    /// # Safety
    /// `socket` is open, and nobody else closes it. By the time that the client
    /// closes, it is fit for `free::<uv_tcp_t, Rc<Client>>`.
    pub(super) unsafe fn new(server: Rc<Server>, socket: *mut uv_tcp_t) -> Self {
        Self {
            timeout_ms: server.timeout_ms,
            batched: Cell::new(false),
            server,
            socket,
            closed: Cell::new(false),
            input: RefCell::default(),
            output: RefCell::default(),
            unsent: Cell::new(0),
            command: RefCell::default(),
            when_over: RefCell::default(),
            when_closed: RefCell::default(),
            on_send: RefCell::default(),
        }
    }

    /// The server's loop. A `Client` can outlive it, and then this panics.
    pub fn event_loop(&self) -> *mut uv_loop_t {
        self.server.event_loop.get().expect("the loop has ended")
    }

    /// Whether one of its commands is still at work.
    pub fn is_waiting(&self) -> bool {
        self.command.borrow().strong_count() > 0
    }

    /// Calls `hook` for each line that is sent, and never once the client has closed.
    pub fn on_send(&self, hook: impl Fn() + 'static) {
        self.on_send.borrow_mut().push(Rc::new(hook));
    }

    /// Calls `tidy` exactly once, as soon as the client has closed.
    pub fn when_closed(&self, tidy: impl FnOnce() + 'static) {
        match self.closed.get() {
            true => tidy(),
            false => self.when_closed.borrow_mut().push(Box::new(tidy)),
        }
    }

    // ANCHOR: advance
    /// Starts what commands it can, then decides whether to read, to wait or to close.
    pub(super) fn advance(self: &Rc<Self>) {
        while !self.closed.get() && !self.is_waiting() && self.unsent.get() < MAX_UNSENT {
            let line = self.input.borrow_mut().next_line();
            match line {
                Some(Ok(line)) => self.begin_command(&line),
                Some(Err(complaint)) => self.send(complaint),
                None if self.input.borrow().ended && self.unsent.get() == 0 => self.close(),
                None => break,
            }
        }
        if self.closed.get() {
            return;
        }
        let wants_more = self.input.borrow().unread.is_empty() && !self.input.borrow().ended;
        // SAFETY: the socket is open.
        let status = unsafe {
            match wants_more {
                true => uv_read_start(self.socket.cast(), Some(on_alloc), Some(on_read)),
                false => uv_read_stop(self.socket.cast()),
            }
        };
        if status < 0 && status != UV_EALREADY {
            self.close();
        }
    }
    // ANCHOR_END: advance

    fn begin_command(self: &Rc<Self>, line: &str) {
        let (client, ticket) = (self.clone(), Rc::new(()));
        self.command.replace(Rc::downgrade(&ticket));
        // Some editors start a file with an invisible mark.
        let line = line.trim_start_matches('\u{feff}').trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        self.server.on_line.unwrap()(Reply { client, ticket }, word, rest.trim_start());
    }

    pub(super) fn end_command(&self) {
        self.command.take();
        self.when_over.take().into_iter().for_each(|tidy| tidy());
    }

    /// Takes no more commands, and closes once the replies have left.
    pub fn hang_up(&self) {
        self.input.take();
        self.input.borrow_mut().ended = true;
        if !self.is_waiting() && self.unsent.get() == 0 {
            self.close();
        }
    }

    /// Sends a line, unless the client has closed.
    pub fn send(&self, line: impl Display) {
        if self.closed.get() {
            return;
        }
        let line = format!("{line}\n");
        self.output.borrow_mut().extend(line.as_bytes());
        self.unsent.set(self.unsent.get() + line.len());
        let hooks = self.on_send.borrow().clone();
        for hook in hooks {
            // An earlier hook may have closed the client, and so may `line`'s `Display`.
            if !self.closed.get() {
                hook();
            }
        }
        if !self.batched.get() {
            self.flush();
        }
    }

    /// Gives libuv all that has been sent, in one write.
    pub fn flush(&self) {
        let bytes = self.output.take();
        if self.closed.get() || bytes.is_empty() {
            return;
        }
        let buf = buf_of(&bytes);
        // SAFETY: the socket is open. The request owns the bytes, and both are freed
        // in `on_write`, or here if the write is refused.
        unsafe {
            let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
            (*request).data = Box::into_raw(Box::new(bytes)).cast();
            if uv_write(request, self.socket.cast(), &buf, 1, Some(on_write)) < 0 {
                drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
                drop(Box::from_raw(request));
                self.close();
            }
        }
    }

    // ANCHOR: close
    /// The one way out. It is safe to call twice.
    pub fn close(&self) {
        if !self.closed.replace(true) {
            self.server.clients.borrow_mut().remove(&self.socket);
            self.end_command();
            self.when_closed.take().into_iter().for_each(|tidy| tidy());
            // SAFETY: the socket was open until now.
            unsafe { uv_close(self.socket.cast(), Some(free::<uv_tcp_t, Rc<Client>>)) };
        }
    }
    // ANCHOR_END: close
}

unsafe extern "C" fn on_alloc(socket: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` lives until `free`, and `on_read` keeps no pointer to the bytes.
    unsafe {
        let client = &*(*socket).data.cast::<Rc<Client>>();
        let buffer = &mut *client.server.buffer.get();
        *buf = uv_buf_init(buffer.as_mut_ptr().cast(), buffer.len() as u32);
    }
}

// ANCHOR: on_read
unsafe extern "C" fn on_read(socket: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: `data` lives until `free`.
    let client = unsafe { &*(*socket).data.cast::<Rc<Client>>() };
    if nread > 0 && !client.input.borrow().ended {
        // SAFETY: libuv has put `nread` bytes in the buffer.
        let bytes = unsafe { slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize) };
        client.input.borrow_mut().unread.extend(bytes);
    } else if nread == UV_EOF as isize {
        client.input.borrow_mut().ended = true;
    } else if nread < 0 {
        client.close();
    }
    client.advance();
}
// ANCHOR_END: on_read

// ANCHOR: on_write
unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: both boxes came from `flush`. A write calls back before its socket's `free`.
    unsafe {
        let client = &*(*(*request).handle).data.cast::<Rc<Client>>();
        let bytes = Box::from_raw((*request).data.cast::<Vec<u8>>());
        drop(Box::from_raw(request));
        client.unsent.set(client.unsent.get() - bytes.len());
        match status {
            0 => client.advance(),
            _ => client.close(),
        }
    }
}
// ANCHOR_END: on_write
