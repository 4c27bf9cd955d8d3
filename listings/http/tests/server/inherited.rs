//! What the server inherits: outputs that take nothing, and a signal mask.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use testkit::{Run, command};

use crate::site::{PROGRAM, Site, get};

/// Not under valgrind, which would report the thread that is left behind.
#[test]
fn a_full_standard_error_stops_neither_serving_nor_stopping() {
    let (mut full, _unread) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[0; 4096]).is_ok() {}
    full.set_nonblocking(false).unwrap();
    let mut command = Command::new(PROGRAM);
    command.stdout(Stdio::piped()).stderr(OwnedFd::from(full));
    let site = Site::start(&mut command, &[]);

    let file = site.large_file();
    let mut client = site.send(get("/large"));
    client.head();
    file.set_len(0).unwrap();
    client.0.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(site.get("/a.txt").text(), "a");
    site.stop();
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: it writes to /dev/full"
)]
fn an_address_that_cannot_be_announced_is_a_failure() {
    let full = File::create("/dev/full").unwrap();
    let message = command(PROGRAM).arg(".").stdout(full).run().failure(1);
    assert!(message.contains("standard output: No space"), "{message}");
}

#[test]
fn a_blocked_sigterm_still_stops_it() {
    let mut command = command(PROGRAM);
    // SAFETY: these calls are allowed between a fork and an exec.
    unsafe {
        command.pre_exec(|| {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, libc::SIGTERM);
            libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            Ok(())
        });
    }
    Site::start(&mut command, &[]).stop();
}
