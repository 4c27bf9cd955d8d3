//! Pipes.

use crate::Stream;

/// One end of a pipe, such as a [`Child`](crate::Child)'s, or a connection on a Unix socket.
/// [`Stream`] says how it reads and writes, and [`Command`](crate::Command) has an example.
pub type Pipe = Stream<safe_uv::kind::Pipe>;

#[cfg(unix)]
impl Pipe {
    /// Takes over a pipe or a Unix stream socket, as [`safe_uv::Pipe`] does. Unix only.
    pub fn open(descriptor: impl Into<std::os::fd::OwnedFd>) -> std::io::Result<Self> {
        let runtime = crate::runtime::executor::current_or_error()?;
        safe_uv::Pipe::open(&runtime.event_loop, descriptor).map(Self::new)
    }
}
