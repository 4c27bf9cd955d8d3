//! Child processes.

use std::ffi::{OsStr, c_int};
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Output};
use std::rc::Rc;

use futures_util::future::try_join3;

use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;
use crate::{Pipe, Stdio};

/// A program to run, built like [`std::process::Command`].
///
/// ```
/// use await_uv::{Command, block_on};
///
/// let (shell, option) = if cfg!(windows) { ("cmd", "/c") } else { ("sh", "-c") };
/// let output = block_on(async move {
///     Command::new(shell).args([option, "echo hello"]).output().await
/// })??;
/// assert!(output.status.success());
/// assert_eq!(output.stdout.trim_ascii(), b"hello");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Command {
    inner: safe_uv::Command,
    /// Which of the three standard descriptors the caller has set.
    chosen: [bool; 3],
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $(sets $slot:literal)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $($argument: $type),*) -> &mut Self {
            self.inner.$name($($argument),*);
            $(self.chosen[$slot] = true;)?
            self
        }
    )*};
}

impl Command {
    /// A command for `program`, which is looked up in the child's `PATH` if it has no directory.
    /// No shell is involved.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            inner: safe_uv::Command::new(program),
            chosen: [false; 3],
        }
    }

    settings! {
        /// Adds an argument.
        arg(argument: impl AsRef<OsStr>);
        /// Adds several arguments.
        args(arguments: impl IntoIterator<Item: AsRef<OsStr>>);
        /// Sets a variable for the child.
        env(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>);
        /// Keeps a variable from the child.
        env_remove(name: impl AsRef<OsStr>);
        /// Gives the child no variables but those that are set after this.
        env_clear();
        /// Sets the directory in which the child starts.
        current_dir(directory: impl AsRef<Path>);
        /// Says where the child's input comes from.
        stdin(stdio: impl Into<Stdio>) sets 0;
        /// Says where the child's output goes.
        stdout(stdio: impl Into<Stdio>) sets 1;
        /// Says where the child's standard error goes.
        stderr(stdio: impl Into<Stdio>) sets 2;
        /// Makes the child lead a new session and process group, which the terminal's Ctrl-C does not reach.
        new_group(new_group: bool);
        /// Gives the child a group, and follows those that leave it, as [`safe_uv::Command::track_descendants`] explains.
        track_descendants(track_descendants: bool);
        /// Has the child killed if its [`Child`] is dropped while it runs.
        kill_on_drop(kill_on_drop: bool);
    }

    /// Starts the child.
    ///
    /// # Errors
    /// As for [`safe_uv::Command::spawn`].
    pub fn spawn(&mut self) -> io::Result<Child> {
        self.spawn_with([Stdio::inherit; 3])
    }

    /// Runs the child to its end. Dropping the future drops the [`Child`].
    pub async fn status(&mut self) -> io::Result<ExitStatus> {
        budget::spend().await;
        self.spawn()?.wait().await
    }

    /// Runs the child to its end, and collects its output, without a limit. Unless you have chosen
    /// otherwise, it gets no input and both outputs are collected. Dropping the future drops the [`Child`].
    pub async fn output(&mut self) -> io::Result<Output> {
        budget::spend().await;
        let child = self.spawn_with([Stdio::null, Stdio::piped, Stdio::piped])?;
        child.wait_with_output().await
    }

    fn spawn_with(&mut self, defaults: [fn() -> Stdio; 3]) -> io::Result<Child> {
        use safe_uv::Command as Inner;
        let setters = [Inner::stdin, Inner::stdout, Inner::stderr];
        for slot in (0..3).filter(|&slot| !self.chosen[slot]) {
            setters[slot](&mut self.inner, defaults[slot]());
        }
        let (outbox, ended) = Mailbox::pair();
        let event_loop = &executor::current_or_error()?.event_loop;
        let process = self
            .inner
            .spawn(event_loop, move |_, _, _| outbox.deliver(()))?;
        Ok(Child {
            stdin: process.take_stdin().map(Pipe::new),
            stdout: process.take_stdout().map(Pipe::new),
            stderr: process.take_stderr().map(Pipe::new),
            process,
            ended,
        })
    }
}

/// A process that [`Command::spawn`] has started. If you drop it, the child runs on unless the
/// command said [`kill_on_drop`](Command::kill_on_drop). Either way it leaves no zombie.
///
/// ```
/// # #[cfg(unix)]
/// await_uv::block_on(async {
///     let mut child = await_uv::Command::new("sleep").arg("60").spawn()?;
///     child.signal(libc::SIGTERM)?;
///     assert!(!child.wait().await?.success());
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Child {
    /// The pipe to the child's input, if it has one. Drop it to end the input.
    pub stdin: Option<Pipe>,
    /// The pipe from the child's output, if it has one. While nobody reads, the child has to wait.
    pub stdout: Option<Pipe>,
    /// The same for its standard error.
    pub stderr: Option<Pipe>,
    pub(crate) process: safe_uv::Child,
    ended: Rc<Mailbox<()>>,
}

impl Child {
    /// The process id. Once the child has ended, the system may give it to another process.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Closes [`stdin`](Self::stdin), and waits for the child to end. Its pipes may still hold
    /// output then. Dropping the future loses nothing, and you may wait again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        budget::spend().await;
        self.stdin = None;
        loop {
            if let Some(status) = self.try_wait()? {
                return Ok(status);
            }
            self.ended.take().await?;
        }
    }

    /// How the child ended, if the loop has heard that it has.
    pub fn try_wait(&self) -> io::Result<Option<ExitStatus>> {
        match self.process.status() {
            None if self.process.is_closed() => Err(io::Error::other("the handle is closed")),
            status => Ok(status),
        }
    }

    /// Waits for the child and for the end of both its outputs, and collects
    /// those without a limit. Dropping the future drops the child.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        let (stdout, stderr) = (collect(self.stdout.take()), collect(self.stderr.take()));
        let (status, stdout, stderr) = try_join3(self.wait(), stdout, stderr).await?;
        Ok(Output {
            status,
            stdout,
            stderr,
        })
    }

    /// Sends `SIGKILL`, and waits for the child to end. Dropping the future does not take the signal back.
    pub async fn kill(&mut self) -> io::Result<()> {
        self.process.kill()?;
        self.wait().await.map(drop)
    }

    /// Sends the child a signal, such as `libc::SIGTERM`. If it has ended, this does nothing.
    /// On Windows, `SIGINT` and `SIGTERM` end it at once, with status 1.
    pub fn signal(&self, signal: c_int) -> io::Result<()> {
        self.process.signal(signal)
    }

    /// Sends a signal to the child's whole group, even after the child has ended. On Windows it
    /// reaches only the child. It fails without [`Command::new_group`] or [`Command::track_descendants`].
    pub fn signal_group(&self, signal: c_int) -> io::Result<()> {
        self.process.signal_group(signal)
    }

    /// Whether the child, or any process in a group that it was given, is left.
    pub fn group_exists(&self) -> bool {
        self.process.group_exists()
    }
}

async fn collect(pipe: Option<Pipe>) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    if let Some(mut pipe) = pipe {
        while let Some(bytes) = pipe.read().await? {
            all.extend_from_slice(&bytes);
        }
    }
    Ok(all)
}
