//! The conditions in which a program may be started, and ways to watch a process.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use testkit::wait_until;

pub fn set_action(command: &mut Command, signal: i32, action: libc::sighandler_t) -> &mut Command {
    // SAFETY: the closure makes only a call that is allowed after a fork.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, action);
            Ok(())
        })
    }
}

pub fn set_nonblocking(pipe: &impl AsRawFd, on: bool) {
    let flags = if on { libc::O_NONBLOCK } else { 0 };
    // SAFETY: this command takes no pointers.
    let status = unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, flags) };
    assert_eq!(status, 0);
}

/// A pipe with no room left. It holds only `#`.
pub fn full_pipe() -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    set_nonblocking(&writer, true);
    while writer.write(&[b'#'; 4096]).is_ok() {}
    set_nonblocking(&writer, false);
    (reader, writer)
}

/// The letter for a process's state, such as `T` for stopped, unless it has been reaped.
pub fn state(pid: i32) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}

/// Waits until every thread of the process has been asleep for a while, or it has ended.
pub fn wait_until_asleep(pid: i32) {
    let mut looks = 0;
    wait_until(|| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let mut ids = threads.map(|thread| thread.file_name().to_str().unwrap().parse().unwrap());
        let asleep = ids.all(|id| matches!(state(id), Some('S' | 'Z')));
        looks = if asleep { looks + 1 } else { 0 };
        looks == 25
    });
}
