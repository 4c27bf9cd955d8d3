//! The channel of `async_channel`, compiled from the listing itself.

use std::cell::{Cell, RefCell};
use std::mem::zeroed;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{SendError, TrySendError};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{array, fs};

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};
use testkit::valgrind;

#[allow(dead_code, reason = "the listing's `main` is not called")]
#[path = "../../src/bin/async_channel.rs"]
mod listing;
use listing::channel::{self, Closer, Event, Sender};

const PRODUCERS: usize = 8;

/// A producer's number, and how many messages it sent before this one.
type Message = (usize, usize);

/// A loop with one channel, whose receiver checks each producer's order.
struct Fixture {
    event_loop: *mut uv_loop_t,
    received: Rc<RefCell<[usize; PRODUCERS]>>,
    closed: Rc<Cell<bool>>,
    closer: Arc<Closer<Message>>,
}

impl Fixture {
    /// `after` is called after each message, with the number received so far.
    fn open(
        capacity: usize,
        after: impl Fn(usize, &Closer<Message>) + 'static,
    ) -> (Self, Sender<Message>) {
        let received = Rc::new(RefCell::new([0; PRODUCERS]));
        let closed = Rc::new(Cell::new(false));
        let on_event = {
            let (received, closed) = (Rc::clone(&received), Rc::clone(&closed));
            move |event: Event<Message>, closer: &Closer<Message>| {
                assert!(!closed.get(), "an event after Closed");
                let Event::Message((producer, number)) = event else {
                    return closed.set(true);
                };
                let mut received = received.borrow_mut();
                assert_eq!(number, received[producer], "producer {producer}'s order");
                received[producer] += 1;
                after(received.iter().sum(), closer);
            }
        };
        let capacity = NonZeroUsize::new(capacity).unwrap();
        // SAFETY: `finish` frees the loop, after the channel has closed its own handle.
        unsafe {
            let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
            assert_eq!(uv_loop_init(event_loop), 0);
            let (sender, closer) = channel::open(event_loop, capacity, on_event).unwrap();
            (
                Self {
                    event_loop,
                    received,
                    closed,
                    closer: Arc::new(closer),
                },
                sender,
            )
        }
    }

    /// Runs one iteration, and returns the number of messages received so far.
    fn turn(&self) -> usize {
        // SAFETY: the loop is live until `finish`.
        unsafe { uv_run(self.event_loop, UV_RUN_NOWAIT) };
        self.received.borrow().iter().sum()
    }

    /// Runs the loop to its end, frees it, and returns each producer's count.
    fn finish(self) -> [usize; PRODUCERS] {
        // SAFETY: the loop came from `Box::into_raw`, and is freed only once it is closed.
        unsafe {
            uv_run(self.event_loop, UV_RUN_DEFAULT);
            assert_eq!(uv_loop_close(self.event_loop), 0);
            drop(Box::from_raw(self.event_loop));
        }
        assert!(self.closed.get(), "no Closed");
        self.closer.close();
        self.received.take()
    }
}

fn spawn_producers<R: Send + 'static>(
    sender: Sender<Message>,
    produce: impl Fn(usize, Sender<Message>) -> R + Clone + Send + 'static,
) -> [JoinHandle<R>; PRODUCERS] {
    array::from_fn(|producer| {
        let (sender, produce) = (sender.clone(), produce.clone());
        thread::spawn(move || produce(producer, sender))
    })
}

fn scaled(full: usize, under_valgrind: usize) -> usize {
    if valgrind::enabled() {
        under_valgrind
    } else {
        full
    }
}

/// Checks the count, the order, and that at most two queues' worth is ever under way.
fn flood(capacity: usize, each: usize) {
    static ACCEPTED: AtomicUsize = AtomicUsize::new(0);
    let (fixture, sender) = Fixture::open(capacity, move |received, _| {
        assert!(
            ACCEPTED.load(SeqCst) <= received + 2 * capacity,
            "the bound"
        );
    });
    let producers = spawn_producers(sender, move |producer, sender| {
        for number in 0..each {
            sender.send((producer, number)).unwrap();
            ACCEPTED.fetch_add(1, SeqCst);
        }
    });
    assert_eq!(fixture.finish(), [each; PRODUCERS]);
    for producer in producers {
        producer.join().unwrap();
    }
}

fn a_million_messages_arrive_in_each_producers_order() {
    flood(1024, scaled(1_000_000, 20_000) / PRODUCERS);
}

fn no_wake_up_is_lost_with_room_for_one() {
    flood(1, scaled(200, 25));
}

/// Even rounds close from the receiver, and odd rounds from a producer's thread.
fn a_close_that_races_the_senders_loses_nothing_accepted() {
    for round in 0..scaled(120, 6) {
        let (close_at, from_the_loop) = (1 + round, round % 2 == 0);
        let (fixture, sender) = Fixture::open([1, 4, 256][round % 3], move |received, closer| {
            if from_the_loop && received == close_at {
                closer.close();
            }
        });
        let closer = Arc::clone(&fixture.closer);
        let sent = Arc::new(AtomicUsize::new(0));
        let loop_is_freed = Arc::new(Barrier::new(PRODUCERS + 1));
        let producers = spawn_producers(sender, {
            let loop_is_freed = Arc::clone(&loop_is_freed);
            move |producer, sender| {
                let mut accepted = 0;
                while sender.send((producer, accepted)).is_ok() {
                    accepted += 1;
                    if !from_the_loop && sent.fetch_add(1, SeqCst) == close_at {
                        closer.close();
                    }
                }
                loop_is_freed.wait();
                assert_eq!(sender.send((producer, 0)), Err(SendError((producer, 0))));
                accepted
            }
        });
        let received = fixture.finish();
        loop_is_freed.wait();
        assert_eq!(received, producers.map(|thread| thread.join().unwrap()));
        assert!(received.iter().sum::<usize>() >= close_at);
    }
}

/// This thread's number in `/proc`. Without `/proc`, any number but 0.
fn thread_id() -> i32 {
    #[cfg(target_os = "linux")]
    // SAFETY: `gettid` takes no arguments.
    return unsafe { libc::gettid() };
    #[cfg(not(target_os = "linux"))]
    return 1;
}

/// Only Linux can tell. Elsewhere, a thread that has started gets a moment to fall asleep.
fn is_asleep(id: &AtomicI32) -> bool {
    let id = id.load(SeqCst);
    if cfg!(target_os = "linux") {
        let stat = fs::read_to_string(format!("/proc/self/task/{id}/stat"));
        return stat.is_ok_and(|stat| stat.contains(") S "));
    }
    thread::sleep(Duration::from_millis(10));
    id != 0
}

fn close_releases_blocked_senders_while_the_loop_stands_still() {
    static THREAD_IDS: [AtomicI32; PRODUCERS] = [const { AtomicI32::new(0) }; PRODUCERS];
    let (fixture, sender) = Fixture::open(1, |_, _| {});
    sender.send((0, 0)).unwrap();
    let producers = spawn_producers(sender, |producer, sender| {
        THREAD_IDS[producer].store(thread_id(), SeqCst);
        sender.send((producer, 7))
    });
    while !THREAD_IDS.iter().all(is_asleep) {
        assert!(
            !producers.iter().any(JoinHandle::is_finished),
            "a send did not block"
        );
        thread::sleep(Duration::from_millis(1));
    }
    fixture.closer.close();
    for (producer, thread) in producers.into_iter().enumerate() {
        assert_eq!(thread.join().unwrap(), Err(SendError((producer, 7))));
    }
    assert_eq!(fixture.finish(), [1, 0, 0, 0, 0, 0, 0, 0]);
}

fn try_send_reports_full_and_then_closed() {
    let (fixture, sender) = Fixture::open(2, |_, _| {});
    assert_eq!(sender.try_send((0, 0)), Ok(()));
    assert_eq!(sender.try_send((0, 1)), Ok(()));
    assert_eq!(sender.try_send((0, 2)), Err(TrySendError::Full((0, 2))));
    fixture.closer.close();
    let refused = sender.try_send((0, 3));
    assert_eq!(refused, Err(TrySendError::Disconnected((0, 3))));
    assert_eq!(fixture.turn(), 2);
    assert!(fixture.closed.get());
    fixture.finish();
}

fn only_the_last_sender_closes_and_it_wakes_an_idle_loop() {
    let (fixture, sender) = Fixture::open(1, |_, _| {});
    drop(sender.clone());
    sender.try_send((0, 0)).unwrap();
    assert_eq!(fixture.turn(), 1);
    assert!(!fixture.closed.get());
    drop(sender);
    assert_eq!(fixture.finish()[0], 1);
}

fn the_receiver_may_send_and_drop_the_last_sender() {
    let held = Rc::new(Cell::new(None::<Sender<Message>>));
    let (fixture, sender) = Fixture::open(1, {
        let held = Rc::clone(&held);
        move |_, _| {
            if let Some(sender) = held.take() {
                sender.try_send((0, 1)).unwrap();
            }
        }
    });
    sender.try_send((0, 0)).unwrap();
    held.set(Some(sender));
    assert_eq!(fixture.finish()[0], 2);
}

testkit::scenarios![
    a_million_messages_arrive_in_each_producers_order,
    no_wake_up_is_lost_with_room_for_one,
    a_close_that_races_the_senders_loses_nothing_accepted,
    close_releases_blocked_senders_while_the_loop_stands_still,
    try_send_reports_full_and_then_closed,
    only_the_last_sender_closes_and_it_wakes_an_idle_loop,
    the_receiver_may_send_and_drop_the_last_sender,
];
