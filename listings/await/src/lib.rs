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
//! Making a task, a job, a timer, a socket or a signal needs a [`block_on`] further
//! up the stack. Without one, [`TcpListener::bind`] and [`Signal::new`] fail, and the
//! rest panic. When `block_on` returns, its sockets are closed and their operations
//! fail. Its signals and unfinished tasks never report again.
//!
//! A task whose operations here are always ready yields after 32 of them.
//!
//! Any future may be dropped at any time. Each one says what that leaves behind.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod budget;
mod compat;
mod listener;
mod mailbox;
mod pipe;
mod process;
mod reader;
mod runtime;
mod signal;
mod standard;
mod stream;
mod task;
mod time;
#[cfg(unix)]
mod tty;
#[cfg(unix)]
mod unix_socket;
mod writer;

pub use compat::Compat;
pub use listener::TcpListener;
pub use pipe::Pipe;
pub use process::{Child, Command};
pub use reader::{Chunk, Reader};
pub use safe_uv::{Stdio, kind};
pub use signal::Signal;
pub use standard::{Stdin, Stdout};
pub use stream::{Stream, TcpStream};
pub use task::{JoinHandle, TaskGroup, block_on, spawn, spawn_blocking, yield_now};
pub use time::{sleep, timeout};
#[cfg(unix)]
pub use tty::Tty;
#[cfg(unix)]
pub use unix_socket::{UnixListener, UnixStream};
pub use writer::Writer;
