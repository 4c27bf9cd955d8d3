//! Stopping a tree of processes, and waiting until it has gone.

use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use crate::{Child, sleep, yield_now};

/// libuv gives it the same number on Windows.
const SIGKILL: c_int = 9;
/// No event tells us that a process has ended, unless it is our own child.
const PAUSE: Duration = Duration::from_millis(40);
const KILL_ROUNDS: usize = 50;

/// How a tree of processes came to an end.
///
/// ```
/// # #[cfg(unix)] {
/// await_uv::block_on(async {
///     use await_uv::{Command, Stopped};
///     let child = Command::new("sleep").arg("60").new_group(true).spawn()?;
///     let grace = std::time::Duration::from_secs(10);
///     if child.stop_group(libc::SIGTERM, grace).await? == Stopped::Killed {
///         eprintln!("it ignored the signal");
///     }
///     std::io::Result::Ok(())
/// })??;
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// Every process ended within the grace.
    InTime,
    /// At least one was still there, and got `SIGKILL`.
    Killed,
}

impl Child {
    /// Sends `signal` as [`signal_group`](Self::signal_group) does, and waits until the whole group
    /// has gone. What is left after `grace` is killed. Signal 0 only waits. Tasks that stop their
    /// children at the same time share each reading of `/proc`.
    ///
    /// Dropping the future takes no signal back, and sends no more.
    ///
    /// # Errors
    /// As for `signal_group`, or `TimedOut` if a process outlasts `SIGKILL` by two seconds.
    ///
    /// ```
    /// # #[cfg(unix)]
    /// await_uv::block_on(async {
    ///     use await_uv::{Command, Stopped};
    ///     let child = Command::new("sleep").arg("60").track_descendants(true).spawn()?;
    ///     let grace = std::time::Duration::from_secs(10);
    ///     assert_eq!(child.stop_group(libc::SIGTERM, grace).await?, Stopped::InTime);
    ///     std::io::Result::Ok(())
    /// })??;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub async fn stop_group(&self, signal: c_int, grace: Duration) -> io::Result<Stopped> {
        stop(|n, asked| self.process.sweep_group(n, asked), signal, grace).await
    }
}

/// The processes that this one starts from here on, and all that those start, on the terms of
/// [`safe_uv::Descendants`]. Unlike a child's group, they can keep the terminal. Unix only.
///
/// ```
/// await_uv::block_on(async {
///     let descendants = await_uv::Descendants::adopt()?;
///     await_uv::Command::new("sh").args(["-c", "sleep 2 &"]).status().await?;
///     descendants.stop(libc::SIGTERM, std::time::Duration::from_secs(10)).await?;
///     assert!(!descendants.signal(0));
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[cfg(unix)]
#[derive(Debug)]
pub struct Descendants(safe_uv::Descendants);

#[cfg(unix)]
impl Descendants {
    /// Starts to adopt orphans, until this is dropped. Make only one.
    pub fn adopt() -> io::Result<Self> {
        crate::with_loop(safe_uv::Descendants::adopt).map(Self)
    }

    /// Sends `signal` to each of them, and says whether any may be left. Signal 0 only asks.
    pub fn signal(&self, signal: c_int) -> bool {
        self.0.signal(signal)
    }

    /// Does for them all what [`Child::stop_group`] does for one child's group.
    /// With signal 0 and [`Duration::MAX`], it waits for them to end by themselves.
    pub async fn stop(&self, signal: c_int, grace: Duration) -> io::Result<Stopped> {
        stop(|n, _| Ok(self.signal(n)), signal, grace).await
    }
}

async fn stop(
    sweep: impl Fn(c_int, Instant) -> io::Result<bool>,
    signal: c_int,
    grace: Duration,
) -> io::Result<Stopped> {
    let started = Instant::now();
    yield_now().await; // Other tasks may be about to ask too.
    let (mut left, mut kills) = (sweep(signal, started), 0);
    // Any other error may pass, or concern only one of the processes.
    let refused = |error: &io::Error| error.kind() == io::ErrorKind::InvalidInput;
    loop {
        match left {
            Ok(false) if kills == 0 => return Ok(Stopped::InTime),
            Ok(false) => return Ok(Stopped::Killed),
            Err(error) if kills == KILL_ROUNDS || refused(&error) => return Err(error),
            _ if kills == KILL_ROUNDS => {
                let cause = "a process is still there after SIGKILL";
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
            _ => {}
        }
        let asked = Instant::now();
        sleep(PAUSE).await;
        left = sweep(0, asked);
        if asked - started >= grace && !matches!(left, Ok(false)) {
            (left, kills) = (sweep(SIGKILL, asked), kills + 1);
        }
    }
}
