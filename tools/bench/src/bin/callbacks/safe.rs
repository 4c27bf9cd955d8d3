//! The work, on `safe-uv`.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use safe_uv::{Command, Idle, Loop, Pipe, Signal, Timer, UdpSocket, fs};

use crate::{BATCH, Counter, goes_on};

pub fn timers(count: u64, calls: Counter) -> io::Result<()> {
    let event_loop = Loop::new()?;
    let mut timers = Vec::new();
    for _ in 0..count / BATCH {
        for _ in 0..BATCH {
            let timer = Timer::new(&event_loop)?;
            timer.start(Duration::ZERO, move |_, timer| {
                calls.update(|calls| calls + 1);
                timer.close();
            })?;
            timers.push(timer);
        }
        event_loop.run()?;
        timers.clear();
    }
    Ok(())
}

pub fn idle(count: u64, calls: Counter) -> io::Result<()> {
    let event_loop = Loop::new()?;
    let idle = Idle::new(&event_loop)?;
    idle.start(move |_, idle| {
        calls.update(|calls| calls + 1);
        if calls.get() == count {
            idle.stop();
        }
    })?;
    event_loop.run()
}

/// Calls `start`, and runs the loop until that has finished, `count` times.
fn one_at_a_time<T>(count: u64, mut start: impl FnMut(&Loop) -> io::Result<T>) -> io::Result<()> {
    let event_loop = Loop::new()?;
    (0..count).try_for_each(|_| start(&event_loop).and_then(|_kept| event_loop.run()))
}

pub fn jobs(count: u64, calls: Counter) -> io::Result<()> {
    one_at_a_time(count, |l| {
        l.queue_work(|| {}, move |_, ()| calls.update(|calls| calls + 1))
    })
}

pub fn stats(count: u64, calls: Counter) -> io::Result<()> {
    one_at_a_time(count, |l| {
        fs::metadata(l, "/", move |_, found| {
            calls.update(|calls| calls + u64::from(found.is_ok()))
        })
    })
}

pub fn children(count: u64, calls: Counter) -> io::Result<()> {
    one_at_a_time(count, |l| {
        Command::new("/bin/true").spawn(l, move |_, _, _| calls.update(|calls| calls + 1))
    })
}

pub fn stream<const SIZE: usize>(count: u64, calls: Counter) -> io::Result<()> {
    let (event_loop, (near, far)) = (Loop::new()?, UnixStream::pair()?);
    let ends = [
        Pipe::open(&event_loop, near)?,
        Pipe::open(&event_loop, far)?,
    ];
    for end in &ends {
        end.start_reading(move |event_loop, end, bytes| match goes_on(count, calls) {
            true => assert_eq!(end.try_write(bytes.unwrap()).unwrap(), SIZE),
            false => event_loop.stop(),
        })?;
    }
    ends[0].try_write(&[7; SIZE])?;
    event_loop.run()
}

pub fn udp<const SIZE: usize>(count: u64, calls: Counter) -> io::Result<()> {
    let event_loop = Loop::new()?;
    let socket = UdpSocket::bind(&event_loop, ([127, 0, 0, 1], 0).into())?;
    socket.start_receiving(move |_, socket, datagram| {
        match (goes_on(count, calls), datagram.unwrap()) {
            (true, (bytes, sender)) => socket.try_send_to(bytes, sender).unwrap(),
            (false, _) => socket.close(),
        }
    })?;
    socket.try_send_to(&[7; SIZE], socket.local_addr()?)?;
    event_loop.run()
}

pub fn signals(count: u64, calls: Counter) -> io::Result<()> {
    let event_loop = Loop::new()?;
    let signal = Signal::new(&event_loop)?;
    signal.start(libc::SIGUSR1, move |_, signal| {
        match goes_on(count, calls) {
            true => Signal::raise(libc::SIGUSR1).unwrap(),
            false => signal.close(),
        }
    })?;
    Signal::raise(libc::SIGUSR1)?;
    event_loop.run()
}
