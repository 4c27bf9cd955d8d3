//! A command's processes, and the signals that end them early.

use std::ffi::{OsString, c_int};
use std::io;
use std::time::Duration;

use await_uv::{Child, Command, Signal, Stdio, safe_uv, timeout};
use futures::future::select_all;
use futures::{FutureExt, select_biased};

use crate::Abort;

/// How long a process has between a request to end and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(1);

/// The usual requests to end, less any that we were started to ignore, as by `nohup`.
pub struct Signals(Vec<(c_int, Signal)>);

impl Signals {
    fn new() -> io::Result<Self> {
        #[cfg(unix)]
        let numbers = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]
            .into_iter()
            .filter(|&number| !safe_uv::Signal::is_ignored(number));
        #[cfg(windows)]
        let numbers = [libc::SIGINT].into_iter();
        let caught = numbers.map(|number| Ok((number, Signal::new(number)?)));
        caught.collect::<io::Result<_>>().map(Self)
    }

    pub async fn recv(&mut self) -> c_int {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        let each = self.0.iter_mut();
        let each = each.map(|(number, signal)| Box::pin(signal.recv().map(|()| *number)));
        select_all(each).await.0
    }
}

/// Our children and, on Unix, the processes that they start.
pub struct Job {
    pub children: Vec<Child>,
    #[cfg(unix)]
    descendants: await_uv::Descendants,
}

impl Job {
    /// The signals are caught from now on, so that none can come between us and a new child.
    pub fn new() -> Result<(Self, Signals), Abort> {
        let failed = Abort::with(126, "cannot supervise a command");
        let job = Self {
            children: Vec::new(),
            #[cfg(unix)]
            descendants: await_uv::Descendants::adopt().map_err(&failed)?,
        };
        Ok((job, Signals::new().map_err(failed)?))
    }

    /// Starts `words`, which must not be empty. A failure has the status that a shell gives it.
    pub fn spawn(&mut self, words: &[OsString], stdio: [Stdio; 3]) -> Result<&mut Child, Abort> {
        let [stdin, stdout, stderr] = stdio;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        let child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        self.children.push(child.map_err(|error| {
            let missing = error.kind() == io::ErrorKind::NotFound;
            let doing = format!("cannot run {}", words[0].to_string_lossy().escape_debug());
            Abort::with(if missing { 127 } else { 126 }, &doing)(error)
        })?);
        Ok(self.children.last_mut().expect("it was just added"))
    }

    /// Waits for the children, and with `background` for whatever they leave running.
    pub async fn wait(&mut self, background: bool) -> io::Result<()> {
        for child in &mut self.children {
            child.wait().await?;
        }
        if background {
            #[cfg(unix)]
            self.descendants.stop(0, Duration::MAX).await?;
        }
        Ok(())
    }

    /// Sends `signal` to every process, kills those that outlast the grace, and waits for them.
    pub async fn stop(&mut self, signal: c_int) -> Result<(), Abort> {
        let failed = Abort::with(125, "cannot kill the command");
        #[cfg(unix)]
        let _ = self
            .descendants
            .stop(signal, GRACE)
            .await
            .map_err(&failed)?;
        for child in &mut self.children {
            child.signal(signal).map_err(&failed)?;
            if timeout(GRACE, child.wait()).await.is_err() {
                child.kill().await.map_err(&failed)?;
            }
        }
        Ok(())
    }

    /// Runs `work`. If it fails, or a signal comes first, this stops the job.
    pub async fn guard<T>(
        &mut self,
        signals: &mut Signals,
        work: impl AsyncFnOnce(&mut [Child]) -> Result<T, Abort>,
    ) -> Result<T, Abort> {
        let result = select_biased! {
            number = signals.recv().fuse() => Err(Abort::Signal(number)),
            result = work(&mut self.children).fuse() => result,
        };
        if matches!(result, Err(Abort::Signal(number)) if safe_uv::Signal::could_be_typed(number)) {
            let _ = timeout(GRACE, self.wait(true)).await; // The command has had it too.
        }
        if result.is_err() {
            self.stop(libc::SIGTERM).await?;
        }
        result
    }
}
