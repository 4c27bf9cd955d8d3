use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use safe_uv::{Command, Loop, Poll, Ready, Stdio};

use crate::support::Log;

pub fn closing_closes_the_file_but_keeps_the_number_that_was_lent() {
    for drops_the_loop in [false, true] {
        let event_loop = Loop::new().unwrap();
        let (near, far) = UnixStream::pair().unwrap();
        let poll = Poll::new(&event_loop, near).unwrap();
        poll.start(Ready::Writable, |_, _, _| unreachable!())
            .unwrap();
        (&poll).write_all(b"open").unwrap();
        let lent = poll.as_fd();
        match drops_the_loop {
            true => drop(event_loop),
            false => poll.close(),
        }
        assert_eq!(io::read_to_string(far).unwrap(), "open");
        assert!(poll.start(Ready::Both, |_, _, _| {}).is_err());
        assert!((&poll).write(b"late").is_err() && lent.try_clone_to_owned().is_ok());
    }
}

/// `uv_spawn` clears the flag, even if it fails. Descriptor 0 is inherited.
pub fn a_spawn_leaves_a_duplicate_non_blocking() {
    let event_loop = Loop::new().unwrap();
    let (near, _far) = UnixStream::pair().unwrap();
    let poll = Poll::new(&event_loop, near).unwrap();
    let copy = || poll.as_fd().try_clone_to_owned().unwrap();
    // SAFETY: this scenario has a process of its own, which reads no input.
    unsafe { libc::dup2(poll.as_fd().as_raw_fd(), 0) };
    for program in ["true", "/no/such/program"] {
        for given in [false, true] {
            let mut command = Command::new(program);
            if given {
                command.stdin(Stdio::null()).stdout(copy());
            }
            let _child = command.spawn(&event_loop, |_, _, _| {});
            event_loop.run().unwrap();
            let error = (&poll).read(&mut [0]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
        }
    }
}

pub fn duplicates_are_polled_apart() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (near, mut far) = UnixStream::pair().unwrap();
    let reader = Poll::new(&event_loop, near).unwrap();
    let writer = Poll::new(&event_loop, reader.as_fd().try_clone_to_owned().unwrap()).unwrap();
    assert_eq!(
        (&reader).read(&mut [0]).unwrap_err().kind(),
        ErrorKind::WouldBlock
    );
    let (first, second) = (log.clone(), log.clone());
    let on_readable = move |_: &Loop, poll: &Poll, found| {
        second.push(format!("{found:?}"));
        poll.stop();
    };
    let on_writable = move |_: &Loop, poll: &Poll, found| {
        first.push(format!("{found:?}"));
        poll.close();
        far.write_all(b"!").unwrap();
    };
    reader.start(Ready::Readable, on_readable).unwrap();
    writer.start(Ready::Both, on_writable).unwrap();
    event_loop.run().unwrap();
    log.expect(&["Writable", "Readable"]);
}

/// On Linux libuv calls this `EBADF`, and stops.
pub fn an_error_counts_as_ready_every_time() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let poll = Poll::new(&event_loop, io::pipe().unwrap().1).unwrap();
    let (seen, mut calls) = (log.clone(), 0);
    poll.start(Ready::Writable, move |_, mut poll, _| {
        seen.push(poll.write(b"!").unwrap_err().kind());
        calls += 1;
        if calls == 2 {
            poll.stop();
        }
    })
    .unwrap();
    event_loop.run().unwrap();
    log.expect(&["broken pipe", "broken pipe"]);
}

#[cfg(target_os = "linux")]
pub fn a_regular_file_is_refused_and_closed() {
    let event_loop = Loop::new().unwrap();
    let before = crate::system::descriptors();
    assert!(Poll::new(&event_loop, std::fs::File::open("/proc/self/exe").unwrap()).is_err());
    assert_eq!(crate::system::descriptors(), before);
}
