//! A loop and its handles in thread-locals, and one kind of callback that ends the process.

use std::any::Any;
use std::cell::RefCell;
use std::io::Write;
use std::time::Duration;
use std::{net, process, thread};

use safe_uv::{Check, Idle, Loop, Prepare, Signal, TcpListener, TcpStream, Timer, channel};

use crate::system::{SIGNALS, raise};
use crate::{below, coin};

pub const STATUS: i32 = 7;
pub const KINDS: u64 = 20;

thread_local! {
    static LOOP: Loop = Loop::new().unwrap();
    static HANDLES: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn keep<T: 'static>(handle: T, start: impl FnOnce(&T) -> std::io::Result<()>) {
    start(&handle).unwrap();
    HANDLES.with_borrow_mut(|handles| handles.push(Box::new(handle)));
}

/// Arranges for a callback of this kind to call `hit`.
fn arrange(l: &Loop, kind: u64, hit: impl Fn() + Copy + Send + 'static) {
    match kind {
        0 => keep(Timer::new(l).unwrap(), |h| {
            h.start(Duration::ZERO, move |_, _| hit())
        }),
        1 => keep(Idle::new(l).unwrap(), |h| h.start(move |_, _| hit())),
        2 => keep(Prepare::new(l).unwrap(), |h| h.start(move |_, _| hit())),
        3 => {
            keep(Check::new(l).unwrap(), |h| h.start(move |_, _| hit()));
            // A check watcher does not wake the loop, but the end of a job does.
            l.queue_work(|| {}, |_, ()| {}).unwrap();
        }
        4 => {
            keep(Signal::new(l).unwrap(), |h| {
                h.start(SIGNALS[0], move |_, _| hit())
            });
            raise(SIGNALS[0]);
        }
        5 => {
            let ends = channel(l, move |_, _, ()| hit()).unwrap();
            ends.0.send(()).unwrap();
            keep(ends, |_| Ok(()));
        }
        6 => l.queue_work(hit, |_, ()| {}).unwrap(),
        7 => l.queue_work(|| {}, move |_, ()| hit()).unwrap(),
        8 => {
            let (timer, held) = (Timer::new(l).unwrap(), OnDrop(hit));
            timer.start(Duration::MAX, move |_, _| _ = &held).unwrap();
        }
        9 => {
            let listener = TcpListener::bind(l, ([127, 0, 0, 1], 0).into(), move |_, _| hit());
            keep(listener.unwrap(), |h| {
                net::TcpStream::connect(h.local_addr()?).map(drop)
            });
        }
        14 => safe_uv::fs::read_dir(l, ".", move |_, _| hit()).unwrap(),
        15 => safe_uv::lookup_host(l, "127.0.0.1", 0, move |_, _| hit()).unwrap(),
        16 => safe_uv::random(l, 8, move |_, _| hit()).unwrap(),
        17 => {
            let watch = safe_uv::FsPoll::watch(l, "missing", Duration::ZERO, move |_, _, _| hit());
            keep(watch.unwrap(), |_| Ok(()));
        }
        18 | 19 => keep(
            safe_uv::UdpSocket::bind(l, ([127, 0, 0, 1], 0).into()).unwrap(),
            |h| {
                h.start_receiving(move |_, _, _| (kind == 18).then(hit).unwrap_or_default())?;
                h.send_to(vec![1], h.local_addr()?, move |_, _, _| {
                    (kind == 19).then(hit).unwrap_or_default()
                })
            },
        ),
        _ => {
            let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
            let connected = move |_: &Loop, stream: &TcpStream, _| match kind {
                10 => hit(),
                11 => stream.start_reading(move |_, _, _| hit()).unwrap(),
                12 => stream.write(vec![1], move |_, _, _| hit()).unwrap(),
                _ => stream.shutdown(move |_, _, _| hit()).unwrap(),
            };
            let stream = TcpStream::connect(l, listener.local_addr().unwrap(), connected);
            keep(stream.unwrap(), |_| Ok(()));
            keep(listener.accept().unwrap().0, |mut peer| {
                peer.write_all(b"!")
            });
        }
    }
}

/// Each kind takes its turn to exit, among a random choice of the others.
pub fn play(seed: u64) {
    // Whichever is used first is dropped last.
    if coin() {
        HANDLES.with(|_| {});
    }
    LOOP.with(|event_loop| {
        if coin() {
            let for_ever = || thread::sleep(Duration::MAX);
            event_loop.queue_work(for_ever, |_, ()| {}).unwrap();
        }
        (0..below(8)).for_each(|_| arrange(event_loop, below(KINDS as usize) as u64, || {}));
        arrange(event_loop, seed % KINDS, || process::exit(STATUS));
        event_loop.run().unwrap();
    });
}
