//! A safe layer over libuv: timers, sockets, files,
//! processes, signals, terminals, watches, pool work, and messages from other threads.
//!
//! ```
//! use std::time::Duration;
//! use safe_uv::{Loop, Timer};
//!
//! let event_loop = Loop::new()?;
//! let timer = Timer::new(&event_loop)?;
//! timer.start(Duration::from_millis(10), |_, _| println!("hello"))?;
//! event_loop.run()?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Errors are `io::Error`, times are `Duration`, and addresses are `SocketAddr`.
//! [`Loop::as_raw`] leads to whatever is not wrapped, and gives the rules.
//!
//! # The contract
//!
//! ## Threads
//!
//! - The loop and its handles are neither `Send` nor `Sync`. A job, its result and a
//!   channel's messages must be `Send`.
//! - A [`Sender`] may outlive the loop or the receiver, and then gets its message back in an
//!   error. Messages that were not yet delivered are dropped. The queue has no bound.
//!
//! ## Handles and callbacks
//!
//! - Dropping a handle closes it, as does `close`, which may be repeated. Its callback is
//!   dropped later, when libuv has finished with it.
//! - Handles and the loop may be dropped in any order, and `mem::forget` only leaks. Dropping
//!   the loop closes every handle, and drops the callbacks uncalled. On a closed handle, `stop`
//!   does nothing and `start` fails.
//! - A callback may stop, restart, close or drop its own handle. If it replaces itself, it
//!   finishes with its captures intact.
//! - A nested [`Loop::run`] is refused with an error. A callback may run a different loop.
//! - A panic in a callback or a job stops the loop at the end of that iteration, and comes out
//!   of [`Loop::run`]. Of several, you get the first. The loop can still be run or dropped.
//!   A destructor's panic comes out of whichever call dropped its value.
//! - A [`Timer`] does not fire before its delay has passed.
//!
//! ## Input and output
//!
//! - The callback of a connect, a write or a shutdown is called once, unless the method itself
//!   fails or the loop is dropped first. Closing the stream cancels those that have not finished.
//! - Writes own their bytes. Their queue has no bound: watch [`TcpStream::queued_bytes`].
//! - A reader gets every byte before the end of the stream, however often it stops and starts.
//! - A datagram arrives whole, and a [`UdpSocket`] goes on receiving after an error.
//! - [`Stdin`] and [`Stdout`] work on anything, change no flags, and never hold up the loop.
//!   Closing a `Stdout` drops its unfinished writes.
//! - An error has the same `kind` on every system, but a `raw_os_error` only on Unix.
//!
//! ## Nothing is left behind
//!
//! - Dropping the loop cancels the jobs that have not started and waits for the rest, so every
//!   job must end. File requests, lookups and [`random()`] are jobs too.
//! - A descriptor outlives the poll handle or the file requests that use it.
//! - A dropped [`Child`] runs on, unless you asked to have it killed. It leaves no zombie and
//!   delays nothing. A failed spawn leaves nothing.
//! - A terminal leaves raw mode when its handle closes, and when the process exits.
//! - A signal gets back its earlier action when its last [`Signal`] stops, and in a forked child.
//! - `process::exit` may be called from any callback, job or thread. It waits for
//!   no job, unless it drops a thread-local loop that is not running.
//!
//! ## Limits
//!
//! - This is tested, on Linux and under Wine, and not proven.
//! - As anywhere in Rust, a destructor that panics during another panic aborts the process.
//!   One that panics while a refused call is dropping your closure leaks that call's error.
//! - libuv aborts in a few places if the system refuses it something, such as a pool thread.
//! - Once exit has begun, other threads that queue a job or change a signal watcher stop
//!   there, so an `atexit` handler must not join them.
//! - On Windows, signals come only from the console, and `SIGTERM` never arrives.
//!
//! # On a host's loop
//!
//! [`Loop::guest`] borrows a loop that another program owns. The contract changes in these ways:
//!
//! - A guest never runs, stops, walks or closes that loop, and leaves its `data` alone.
//! - A panic goes to the guest's `on_panic`, and never into the host.
//! - Dropping a guest closes its own handles without waiting. `on_gone` follows the last.
//! - Signals and exit are the host's. A guest cannot make a [`Signal`], and an exit
//!   waits for its jobs, as libuv's does. So a job must not call `process::exit`.
//! - So are terminals and the standard streams, for which a guest gets `Unsupported`,
//!   and children, until it calls [`Loop::allow_children`].
//!
//! The process must have one libuv. If the host brings its own, patch `libuv-sys2` with
//! the crate in this one's `host` folder, which reads the host's `uv.h` and links nothing.
//! Its feature `system` links the system's libuv instead. The README has the lines for both.
//! That needs libuv 1.46: an older one lacks `uv_pipe_connect2`, and the build fails.
//!
//! # Keeping a handle open
//!
//! A handle lasts as long as you keep it. To let one look after itself, put it
//! in an `Rc` and move a clone into its own callback. Closing the handle, or
//! dropping the loop, drops the callback and so breaks the cycle. A callback that
//! holds an `Rc<Loop>` keeps the loop from being dropped, so use the `&Loop` that
//! every callback is given.

#![warn(missing_docs, missing_debug_implementations)]

pub mod fs;
mod io;
pub mod kind;
mod net;
mod os;
mod process;
mod runtime;
mod threads;
mod time;

pub use fs::event::{Change, FsEvent};
pub use fs::poll::FsPoll;
pub use io::pipe::Pipe;
#[cfg(unix)]
pub use io::poll::{Poll, Ready};
pub use io::standard::{Stdin, Stdout};
pub use io::stream::Stream;
#[cfg(unix)]
pub use io::tty::Tty;
/// The raw bindings that this crate links. See [`Loop::as_raw`].
pub use libuv_sys2 as sys;
pub use net::file_sender::FileSender;
pub use net::listener::TcpListener;
pub use net::lookup::{lookup_addr, lookup_host, lookup_service};
pub use net::tcp::TcpStream;
pub use net::udp::UdpSocket;
#[cfg(unix)]
pub use net::unix_socket::{UnixListener, UnixStream};
pub use process::child::Child;
pub use process::command::Command;
#[cfg(unix)]
pub use process::descendants::Descendants;
pub use process::redirect::Stdio;
pub use process::signal::Signal;
pub use runtime::error::{error_name, error_text};
pub use runtime::event_loop::Loop;
pub use threads::channel::{Receiver, Sender, channel};
pub use threads::random::random;
pub use time::timer::Timer;
pub use time::watcher::{Check, Idle, Prepare};
