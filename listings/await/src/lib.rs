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
//! Making a task, a job, a handle or a request needs a [`block_on`] further up the stack.
//! Without one, whatever returns a `Result` fails, while tasks, jobs and timers panic. When
//! `block_on` returns, its handles are closed and their operations fail, even those that are pending.
//!
//! A task whose operations here are always ready yields after 32 of them.
//!
//! Any future may be dropped at any time. Each one says what that leaves behind.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod budget;
mod compat;
mod descendants;
pub mod fs;
mod listener;
mod lookup;
mod mailbox;
mod pipe;
#[cfg(unix)]
mod poll;
mod process;
mod random;
mod raw;
mod reader;
mod request;
mod runtime;
mod signal;
mod standard;
mod stream;
mod task;
mod time;
#[cfg(unix)]
mod tty;
mod udp;
#[cfg(unix)]
mod unix_socket;
mod watch;
mod writer;

pub use compat::Compat;
#[cfg(unix)]
pub use descendants::Descendants;
pub use descendants::Stopped;
pub use listener::TcpListener;
pub use lookup::{lookup_addr, lookup_host};
pub use pipe::Pipe;
#[cfg(unix)]
pub use poll::AsyncFd;
pub use process::{Child, Command};
pub use random::random;
pub use raw::with_loop;
pub use reader::{Chunk, Reader};
pub use safe_uv::{self, Change, FileSender, Stdio, kind};
pub use signal::Signal;
pub use standard::{Stdin, Stdout};
pub use stream::{Stream, TcpStream};
pub use task::{JoinHandle, TaskGroup, block_on, spawn, spawn_blocking, yield_now};
pub use time::{sleep, timeout};
#[cfg(unix)]
pub use tty::Tty;
pub use udp::UdpSocket;
#[cfg(unix)]
pub use unix_socket::{UnixListener, UnixStream};
pub use watch::{FsEvent, FsPoll};
pub use writer::Writer;
