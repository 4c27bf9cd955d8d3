//! A request to stop, however many signals bring it.

use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::select_all;

use crate::{Signal, sleep};

/// Signals that come this soon after the first are copies of it.
const ECHO: Duration = Duration::from_millis(500);

/// Catches the signals that ask a program to stop, and takes one Ctrl-C that arrives twice, as
/// it does under a wrapper such as `timeout`, for one request.
///
/// If you drop it after a request, Unix ignores those signals from then on, so that a late copy
/// cannot kill you on your way out. A child that you start after that inherits the setting.
///
/// ```
/// # #[cfg(unix)]
/// await_uv::block_on(async {
///     let mut shutdown = await_uv::Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
///     safe_uv::Signal::raise(libc::SIGTERM)?;
///     assert_eq!(shutdown.requested().await, libc::SIGTERM);
///     drop(shutdown);
///     safe_uv::Signal::raise(libc::SIGTERM)
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Shutdown {
    signals: Vec<(c_int, Signal)>,
    first: Option<(c_int, Instant)>,
}

impl Shutdown {
    /// Starts to catch `signals` at once.
    ///
    /// # Errors
    /// As for [`Signal::new`], or `InvalidInput` if there are none.
    pub fn on(signals: impl IntoIterator<Item = c_int>) -> io::Result<Self> {
        let catch = |number| Ok((number, Signal::new(number)?));
        let signals: Vec<_> = signals.into_iter().map(catch).collect::<io::Result<_>>()?;
        if signals.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "no signals"));
        }
        let first = None;
        Ok(Self { signals, first })
    }

    /// Waits for the first signal, and returns its number, then and on every later call.
    /// Dropping the future loses nothing.
    pub async fn requested(&mut self) -> c_int {
        if let Some((number, _)) = self.first {
            return number;
        }
        let number = self.next().await;
        self.first = Some((number, Instant::now()));
        number
    }

    /// Waits for a signal that comes after this call, and half a second or more after the first.
    // ANCHOR: repeated
    pub async fn repeated(&mut self) -> c_int {
        self.requested().await;
        let since = self.first.map(|(_, time)| time.elapsed());
        sleep(ECHO.saturating_sub(since.unwrap_or_default())).await;
        while self.next().now_or_never().is_some() {}
        self.next().await
    }
    // ANCHOR_END: repeated

    async fn next(&mut self) -> c_int {
        let each = self.signals.iter_mut();
        let each = each.map(|(number, signal)| Box::pin(signal.recv().map(|()| *number)));
        select_all(each).await.0
    }
}

#[cfg(unix)]
impl Drop for Shutdown {
    fn drop(&mut self) {
        for (number, _) in self.signals.iter().filter(|_| self.first.is_some()) {
            safe_uv::Signal::ignore(*number);
        }
    }
}
