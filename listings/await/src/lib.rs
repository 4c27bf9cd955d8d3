//! A single-threaded executor for `async` Rust, on [`safe_uv`].
//!
//! ```
//! use std::time::Duration;
//! use await_uv::{block_on, sleep, spawn};
//!
//! let answer = block_on(async {
//!     let task = spawn(async {
//!         sleep(Duration::from_millis(10)).await;
//!         42
//!     });
//!     task.await
//! })?;
//! assert_eq!(answer, 42);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Making a task, a job, a handle or a request needs a [`block_on`] further up the stack, or a [`Guest`].
//! Without one, whatever returns a `Result` fails, while tasks, jobs and timers panic. When
//! `block_on` returns, its handles are closed and their operations fail, even those that are pending.
//!
//! A task whose operations here are always ready yields after 32 of them, and tasks that keep
//! waking each other give the loop a turn about every 200 µs. A panic ends only its own task.
//!
//! There are no locks or channels here: `tokio::sync` and `async-channel` work as they are.
//!
//! Any future may be dropped at any time. Each one says what that leaves behind.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

pub mod fs;
#[cfg(feature = "hyper")]
pub mod hyper;
mod io;
mod net;
mod process;
mod random;
mod runtime;
mod time;

pub use fs::watch::{FsEvent, FsPoll};
pub use io::chunk::Chunk;
pub use io::compat::Compat;
#[cfg(unix)]
pub use io::ipc::IpcPipe;
pub use io::pipe::Pipe;
#[cfg(unix)]
pub use io::poll::AsyncFd;
pub use io::standard::{Stdin, Stdout};
pub use io::stream::{Reader, Stream, Writer};
#[cfg(unix)]
pub use io::tty::Tty;
pub use net::listener::TcpListener;
pub use net::lookup::{lookup_addr, lookup_host, lookup_service};
pub use net::tcp::TcpStream;
pub use net::udp::UdpSocket;
#[cfg(unix)]
pub use net::unix_socket::{UnixListener, UnixStream};
pub use process::child::{Child, Command};
#[cfg(unix)]
pub use process::descendants::Descendants;
pub use process::descendants::Stopped;
pub use process::shutdown::Shutdown;
pub use process::signal::Signal;
pub use random::random;
pub use runtime::group::TaskGroup;
pub use runtime::guest::Guest;
pub use runtime::raw::with_loop;
pub use runtime::task::{JoinHandle, block_on, spawn, spawn_blocking, yield_now};
pub use safe_uv::{self, Change, FileSender, Stdio, kind};
pub use time::{Interval, Sleep, interval, interval_at, sleep, sleep_until, timeout, timeout_at};
