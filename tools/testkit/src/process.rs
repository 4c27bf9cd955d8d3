//! Child processes that cannot hang a test or outlive it.

use std::ffi::OsStr;
use std::io::Read;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::valgrind;

/// How long a test waits for any one thing before it calls the program hung.
pub fn time_limit() -> Duration {
    Duration::from_secs(if valgrind::enabled() { 180 } else { 30 })
}

/// Asks every 2 ms until `condition` holds, and panics at the time limit.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + time_limit();
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(2));
    }
}

/// A command for a listing, under valgrind in the valgrind pass. Its input is
/// empty and its output is captured, unless the caller says otherwise.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command;
    if valgrind::enabled() {
        command = Command::new(valgrind::COMMAND[0]);
        command.args(&valgrind::COMMAND[1..]).arg(program);
    } else {
        command = Command::new(program);
    }
    command
        .env_remove("RUST_BACKTRACE")
        .env_remove("UV_THREADPOOL_SIZE");
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Runs a `Command` with a time limit and, on Unix, in a process group of its own.
pub trait Run {
    fn start(&mut self) -> Running;

    fn run(&mut self) -> Finished {
        self.start().wait()
    }
}

impl Run for Command {
    fn start(&mut self) -> Running {
        #[cfg(unix)]
        {
            static ONCE: std::sync::Once = std::sync::Once::new();
            ONCE.call_once(keep_ignored_signals_from_children);
            std::os::unix::process::CommandExt::process_group(self, 0);
        }
        let mut child = self
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"));
        Running {
            name: format!("{self:?}"),
            stdout: Capture::new(child.stdout.take()),
            stderr: Capture::new(child.stderr.take()),
            limit: time_limit(),
            child,
        }
    }
}

/// Under `nohup` or in the background, the tests ignore these signals, and so would their
/// programs. A handler that does nothing has the same effect here, and is not inherited.
#[cfg(unix)]
fn keep_ignored_signals_from_children() {
    extern "C" fn ignore(_: libc::c_int) {}
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: all zeroes is a valid action, and the handler touches nothing.
        unsafe {
            let mut action = std::mem::zeroed::<libc::sigaction>();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_IGN {
                libc::signal(signal, ignore as *const () as libc::sighandler_t);
            }
        }
    }
}

/// A program that has ended.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    /// What `Running::read_line` has not already taken.
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Finished {
    /// Asserts status 0 and an empty standard error, and returns standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(
            self.status.success() && self.stderr.is_empty(),
            "{}\n{}",
            self.status,
            self.stderr
        );
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Asserts the exit status, and returns standard error.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(
            self.status.code(),
            Some(code),
            "{}\n{}",
            self.status,
            self.stderr
        );
        self.stderr
    }
}

/// A started program. Dropping it kills its whole process group.
pub struct Running {
    name: String,
    child: Child,
    stdout: Capture,
    stderr: Capture,
    limit: Duration,
}

impl Running {
    /// Starts `command` with both outputs on one pipe, in the order a terminal shows.
    #[cfg(unix)]
    pub(crate) fn merged(mut command: Command, name: &str, limit: Duration) -> Self {
        let (reader, writer) = std::io::pipe().expect("a pipe");
        command
            .stdout(writer.try_clone().expect("a descriptor"))
            .stderr(writer);
        let mut running = command.start();
        running.stdout = Capture::new(Some(reader));
        running.name = format!("`{name}`");
        running.with_limit(limit)
    }

    /// Replaces the usual time limit.
    pub fn with_limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Whether the process has a handler for `signal`, by Linux's `/proc`. Valgrind always has one.
    pub fn catches(&self, signal: i32) -> bool {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
        u64::from_str_radix(mask.unwrap().trim(), 16).unwrap() & (1 << (signal - 1)) != 0
    }

    /// The writing end of a piped standard input.
    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("standard input is piped")
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: i32) {
        // SAFETY: `kill` takes no pointers.
        assert_eq!(unsafe { libc::kill(self.pid(), signal) }, 0);
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("a child").is_none()
    }

    /// The next line of standard output, without its newline.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        let deadline = Instant::now() + self.limit;
        loop {
            if let Some(end) = self.stdout.bytes.iter().position(|&byte| byte == b'\n') {
                let line =
                    valgrind::without_openat2_notice(self.stdout.bytes.drain(..=end).collect());
                if line.is_empty() {
                    continue;
                }
                return String::from_utf8_lossy(&line[..end]).into_owned();
            }
            match self.stdout.receive(deadline) {
                Ok(()) => {}
                Err(RecvTimeoutError::Timeout) => self.fail("hung before the next line"),
                Err(RecvTimeoutError::Disconnected) => self.fail("ended before the next line"),
            }
        }
    }

    /// Waits for the program to exit and for both outputs to end.
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        drop(self.child.stdin.take());
        let deadline = Instant::now() + self.limit;
        if !(self.stdout.finish(deadline) && self.stderr.finish(deadline)) {
            self.fail("hung");
        }
        while self.is_running() {
            if Instant::now() > deadline {
                self.fail("hung");
            }
            thread::sleep(Duration::from_millis(1));
        }
        let stderr = valgrind::without_openat2_notice(std::mem::take(&mut self.stderr.bytes));
        Finished {
            status: self.child.wait().expect("a child"),
            stdout: valgrind::without_openat2_notice(std::mem::take(&mut self.stdout.bytes)),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        }
    }

    #[track_caller]
    fn fail(&mut self, what: &str) -> ! {
        self.stderr
            .finish(Instant::now() + Duration::from_millis(200));
        let (stdout, stderr) = (self.stdout.tail(), self.stderr.tail());
        panic!(
            "{} {what} (time limit {:?}). It printed:\n{stdout}{stderr}",
            self.name, self.limit
        );
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // SAFETY: `kill` takes no pointers.
        #[cfg(unix)]
        unsafe {
            libc::kill(-self.pid(), libc::SIGKILL)
        };
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// One output, read by a thread so that the program never blocks on it.
struct Capture {
    chunks: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
}

impl Capture {
    fn new(source: Option<impl Read + Send + 'static>) -> Self {
        let (sender, chunks) = mpsc::channel();
        if let Some(mut source) = source {
            thread::spawn(move || {
                let mut buffer = vec![0; 64 * 1024];
                while let Ok(count @ 1..) = source.read(&mut buffer) {
                    if sender.send(buffer[..count].to_vec()).is_err() {
                        break;
                    }
                }
            });
        }
        Self {
            chunks,
            bytes: Vec::new(),
        }
    }

    fn receive(&mut self, deadline: Instant) -> Result<(), RecvTimeoutError> {
        let left = deadline.checked_duration_since(Instant::now());
        let chunk = self
            .chunks
            .recv_timeout(left.ok_or(RecvTimeoutError::Timeout)?)?;
        self.bytes.extend(chunk);
        Ok(())
    }

    /// Reads to the end. False if the deadline came first.
    fn finish(&mut self, deadline: Instant) -> bool {
        loop {
            if let Err(error) = self.receive(deadline) {
                return error == RecvTimeoutError::Disconnected;
            }
        }
    }

    fn tail(&self) -> String {
        String::from_utf8_lossy(&self.bytes[self.bytes.len().saturating_sub(4096)..]).into_owned()
    }
}
