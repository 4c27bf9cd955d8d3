//! Pipes.

use crate::Stream;

/// One end of a pipe, such as a [`Child`](crate::Child)'s, or a connection on a Unix socket.
/// [`Stream`] says how it reads and writes.
///
/// ```
/// # #[cfg(unix)] {
/// await_uv::block_on(async {
///     use await_uv::{Command, Stdio};
///     let mut child = Command::new("echo").stdout(Stdio::piped()).spawn()?;
///     let mut output = child.stdout.take().expect("a pipe");
///     assert_eq!(&*output.read().await?.expect("a line"), b"\n");
///     child.wait().await?;
///     std::io::Result::Ok(())
/// })??;
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
pub type Pipe = Stream<safe_uv::kind::Pipe>;

#[cfg(unix)]
impl Pipe {
    /// Takes over a pipe or a Unix stream socket, as [`safe_uv::Pipe`] does. Unix only.
    pub fn open(descriptor: impl Into<std::os::fd::OwnedFd>) -> std::io::Result<Self> {
        let runtime = crate::runtime::executor::current_or_error()?;
        safe_uv::Pipe::open(&runtime.event_loop, descriptor).map(Self::new)
    }
}
