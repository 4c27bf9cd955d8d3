//! Waiting for a signal.

use std::ffi::c_int;
use std::io;
use std::rc::Rc;

use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;

/// Catches a signal for as long as it exists. When a signal's last watcher is
/// dropped, the signal has its earlier action again.
///
/// ```
/// # #[cfg(unix)] {
/// await_uv::block_on(async {
///     let mut hangup = await_uv::Signal::new(libc::SIGHUP)?;
///     await_uv::Command::new("sh").args(["-c", "kill -HUP $PPID"]).status().await?;
///     hangup.recv().await;
///     std::io::Result::Ok(())
/// })??;
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Signal {
    signal: c_int,
    _watcher: safe_uv::Signal,
    caught: Rc<Mailbox<()>>,
}

impl Signal {
    /// Starts to catch `signal`, such as `libc::SIGINT`, at once.
    ///
    /// # Errors
    /// As for [`safe_uv::Signal::start`].
    pub fn new(signal: c_int) -> io::Result<Self> {
        let (outbox, caught) = Mailbox::pair();
        let watcher = safe_uv::Signal::new(&executor::current_or_error()?.event_loop)?;
        watcher.start(signal, move |_, _| outbox.deliver(()))?;
        Ok(Self {
            signal,
            _watcher: watcher,
            caught,
        })
    }

    /// Waits for the signal. Any number that came while nobody waited count as
    /// one. Dropping the future loses none. If this has outlived its `block_on`, it starts again.
    pub async fn recv(&mut self) {
        while self.caught.take().await.is_err() {
            *self = Self::new(self.signal).expect("it could be caught before");
        }
    }
}
