//! Terminals.

use std::io;
use std::os::fd::AsFd;

use crate::Stream;
use crate::runtime::executor;

/// A terminal, with the promises of [`safe_uv::Tty`]. [`Stream`] says how it reads and writes. Unix only.
///
/// ```
/// await_uv::block_on(async {
///     match await_uv::Tty::open(std::io::stdin()) {
///         Ok(terminal) => println!("{:?} columns and rows", terminal.size()),
///         Err(error) => println!("standard input: {error}"),
///     }
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub type Tty = Stream<safe_uv::kind::Tty>;

impl Tty {
    /// Opens the terminal behind `descriptor`, such as `io::stdin()`, or fails if it is not one.
    pub fn open(descriptor: impl AsFd) -> io::Result<Self> {
        safe_uv::Tty::open(&executor::current_or_error()?.event_loop, descriptor).map(Self::new)
    }

    /// Opens standard input, as [`safe_uv::Tty::stdin`] does.
    pub fn stdin() -> io::Result<Self> {
        safe_uv::Tty::stdin(&executor::current_or_error()?.event_loop).map(Self::new)
    }

    /// Sets whether each key arrives as it is pressed. Dropping the terminal ends raw mode.
    pub fn set_raw_mode(&self, raw_mode: bool) -> io::Result<()> {
        self.0.socket.set_raw_mode(raw_mode)
    }

    /// The columns and the rows. Both are 0 if nobody has set them.
    pub fn size(&self) -> io::Result<(u16, u16)> {
        self.0.socket.size()
    }
}
