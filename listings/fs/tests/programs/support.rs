//! A scratch folder to run the tools in, and ways to watch them run.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use testkit::{Finished, Run, Running, valgrind};

pub const CAT: &str = env!("CARGO_BIN_EXE_fs_cat");
pub const COPY: &str = env!("CARGO_BIN_EXE_fs_copy");
pub const LIST: &str = env!("CARGO_BIN_EXE_fs_list");
pub const STAT: &str = env!("CARGO_BIN_EXE_fs_stat");
pub const MIB: usize = 1024 * 1024;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    pub fn mkfifo(&self, name: &str) {
        let path = CString::new(self.path(name).into_os_string().into_vec()).unwrap();
        // SAFETY: `path` is a C string.
        assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
    }

    pub fn names(&self) -> Vec<OsString> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    }

    pub fn command(&self, tool: &str, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = testkit::command(tool);
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn run(&self, tool: &str, arguments: &[impl AsRef<OsStr>]) -> Finished {
        self.command(tool, arguments).run()
    }

    /// Runs a program under strace, and never under valgrind. Also returns its calls.
    pub fn trace(
        &self,
        options: &[&str],
        program: &[&str],
        input: Stdio,
    ) -> (Finished, Vec<String>) {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut strace = Command::new("strace");
        strace
            .args(["-fqq", "-e", "signal=none", "-o"])
            .arg(log.path());
        strace
            .args(options)
            .args(program)
            .current_dir(self.0.path());
        strace.stdout(Stdio::piped()).stderr(Stdio::piped());
        let finished = strace.stdin(input).run();
        let calls = fs::read_to_string(log).unwrap();
        (finished, calls.lines().map(String::from).collect())
    }

    /// Runs a tool as someone whom permissions bind. Another user may be unable to
    /// reach the build folder, so this runs a copy, and never under valgrind.
    pub fn run_unprivileged(&self, tool: &str, arguments: &[&str]) -> Finished {
        // Written by another process: one written here could still be open in
        // another test's fork, and then cannot be executed.
        let copy = self.path("tool");
        Command::new("cp").arg(tool).arg(&copy).run().success();
        self.chmod("tool", 0o755);
        self.chmod(".", 0o777);
        let mut command = Command::new(copy);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .stderr(Stdio::piped());
        // SAFETY: `geteuid` takes no arguments.
        if unsafe { libc::geteuid() } == 0 {
            command.uid(65534).gid(65534);
        }
        command.run()
    }
}

/// Bytes that show any loss, repeat or change of order.
pub fn pattern(length: usize) -> Vec<u8> {
    let cycle: Vec<u8> = (0..=255).chain([7]).collect();
    let mut bytes = cycle.repeat(length / cycle.len() + 1);
    bytes.truncate(length);
    bytes
}

pub fn limit_file_size(command: &mut Command, bytes: u64) -> &mut Command {
    let limit = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: `setrlimit` is a bare system call, so it may follow a fork.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_FSIZE, &limit) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    }
}

pub fn set_nonblocking(file: &impl AsRawFd) {
    // SAFETY: `F_SETFL` takes an integer.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    assert_eq!(status, 0);
}

/// A non-blocking pipe with no room, and the number of bytes that fill it.
pub fn full_pipe() -> (PipeReader, PipeWriter, usize) {
    let (reader, mut writer) = io::pipe().unwrap();
    set_nonblocking(&writer);
    let mut filled = 0;
    while let Ok(count) = writer.write(&[0; 4096]) {
        filled += count;
    }
    (reader, writer, filled)
}

#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + testkit::time_limit();
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        thread::sleep(Duration::from_millis(2));
    }
}

/// Waits until every thread is asleep. A tool that spins or exits fails this.
#[track_caller]
pub fn until_waiting(tool: &mut Running) {
    let mut sightings = 0;
    until(|| {
        assert!(tool.is_running(), "it exited instead of waiting");
        let mut threads = fs::read_dir(format!("/proc/{}/task", tool.pid()))
            .unwrap()
            .flatten();
        let asleep = threads.all(|thread| {
            fs::read_to_string(thread.path().join("stat")).is_ok_and(|stat| stat.contains(") S "))
        });
        // The threads are not sampled at one instant, so one sighting is not enough.
        sightings = if asleep { sightings + 1 } else { 0 };
        sightings == 3
    });
}

/// Checks the peak resident memory so far. Under valgrind that would be valgrind's.
#[track_caller]
pub fn assert_under_16_mb(tool: &Running) {
    if valgrind::enabled() {
        return;
    }
    let status = fs::read_to_string(format!("/proc/{}/status", tool.pid())).unwrap();
    let peak = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap();
    assert!(
        peak.parse::<u64>().unwrap() * 1024 < 16_000_000,
        "{peak} KiB"
    );
}
