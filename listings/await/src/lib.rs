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
mod listener;
mod mailbox;
mod reader;
mod runtime;
mod signal;
mod stream;
mod task;
mod time;
mod writer;

pub use listener::TcpListener;
pub use reader::{Chunk, Reader};
pub use signal::Signal;
pub use stream::TcpStream;
pub use task::{JoinHandle, TaskGroup, block_on, spawn, spawn_blocking, yield_now};
pub use time::{sleep, timeout};
pub use writer::Writer;
