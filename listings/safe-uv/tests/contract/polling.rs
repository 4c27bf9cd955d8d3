use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use safe_uv::{Loop, Poll, Ready};

use crate::support::Log;

pub fn the_descriptor_lasts_until_both_owners_have_finished() {
    let event_loop = Loop::new().unwrap();
    let (near, mut far) = UnixStream::pair().unwrap();
    far.set_nonblocking(true).unwrap();
    let poll = Poll::new(&event_loop, near).unwrap();
    poll.start(Ready::Writable, |_, _, _| unreachable!())
        .unwrap();
    drop(event_loop);
    assert!(poll.start(Ready::Both, |_, _, _| {}).is_err());
    (&poll).write_all(b"open").unwrap();
    drop(poll);
    assert_eq!(io::read_to_string(&mut far).unwrap(), "open");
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
