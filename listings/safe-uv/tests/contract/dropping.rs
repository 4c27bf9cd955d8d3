//! Dropping a handle starts its close, any order will do, and nothing is left.

use std::any::Any;
use std::mem;
use std::rc::Rc;

use safe_uv::{Check, Idle, Loop, Prepare, Signal, TcpListener, TcpStream, Timer, channel};
use testkit::valgrind;

use crate::support::{Log, NEVER, NOW, OnDrop, allocations, holding, timer};
use crate::system::{SIGNALS, descriptors, raise};
use crate::tcp::ANY_PORT;

pub fn memory_goes_in_the_close_callback() {
    let event_loop = Loop::new().unwrap();
    let before = allocations();
    let small = timer(&event_loop, NOW, holding(0_usize));
    assert_eq!(allocations(), before + 1, "the closure is in the handle");
    let large = timer(&event_loop, NOW, holding([0_usize; 2]));
    assert_eq!(allocations(), before + 3, "a handle and its closure");
    drop((small, large));
    assert_eq!(allocations(), before + 3);
    event_loop.run().unwrap();
    assert_eq!(allocations(), before);
}

/// A loop and four active handles, whose callbacks each hold a clone of `token`.
fn loop_and_handles(token: &Rc<()>) -> Vec<Box<dyn Any>> {
    let event_loop = Loop::new().unwrap();
    let timer = timer(&event_loop, NOW, holding(token.clone()));
    let signal = Signal::new(&event_loop).unwrap();
    signal.start(SIGNALS[0], holding(token.clone())).unwrap();
    let listener = TcpListener::bind(&event_loop, ANY_PORT, holding(token.clone())).unwrap();
    let held = token.clone();
    let ends = channel(&event_loop, move |_, _, ()| unreachable!("{held:?}")).unwrap();
    ends.0.send(()).unwrap();
    vec![
        Box::new(event_loop),
        Box::new(timer),
        Box::new(signal),
        Box::new(listener),
        Box::new(ends),
    ]
}

pub fn handles_and_the_loop_go_in_any_order() {
    let token = Rc::new(());
    let before = allocations();
    for mut order in 0..5 * 4 * 3 * 2 {
        let mut left = loop_and_handles(&token);
        for count in (1..=5).rev() {
            drop(left.remove(order % count));
            order /= count;
        }
        assert_eq!(Rc::strong_count(&token), 1);
    }
    assert_eq!(allocations(), before);
}

pub fn a_handle_that_outlives_its_loop_refuses_to_start() {
    let event_loop = Loop::new().unwrap();
    let timer = timer(&event_loop, NEVER, holding(()));
    let idle = Idle::new(&event_loop).unwrap();
    let prepare = Prepare::new(&event_loop).unwrap();
    let check = Check::new(&event_loop).unwrap();
    let signal = Signal::new(&event_loop).unwrap();
    let listener = TcpListener::bind(&event_loop, ANY_PORT, holding(())).unwrap();
    let address = listener.local_addr().unwrap();
    let stream = TcpStream::connect(&event_loop, address, |_, _, _| unreachable!()).unwrap();
    drop(event_loop);

    for result in [
        timer.start(NOW, holding(())),
        timer.start_repeating(NOW, holding(())),
        timer.restart(NEVER),
        idle.start(holding(())),
        prepare.start(holding(())),
        check.start(holding(())),
        signal.start(SIGNALS[0], holding(())),
        listener.accept().map(drop),
        listener.local_addr().map(drop),
        stream.start_reading(|_, _, _| {}),
        stream.try_write(b"late").map(drop),
        stream.write(vec![1], |_, _, _| {}),
        stream.shutdown(|_, _, _| {}),
        stream.set_nodelay(true),
        stream.peer_addr().map(drop),
    ] {
        assert_eq!(result.unwrap_err().to_string(), "the handle is closed");
    }
    timer.stop();
    timer.set_referenced(false);
    timer.close();
    idle.stop();
    signal.stop();
    stream.stop_reading();
    assert_eq!(stream.queued_bytes(), 0);
}

/// Valgrind would report the leak, so under it the value is handed back, for
/// the scenario to drop when it is over. Until then the library sees no difference.
fn forget<T>(value: T) -> Option<T> {
    if valgrind::enabled() {
        return Some(value);
    }
    mem::forget(value);
    None
}

pub fn a_forgotten_handle_is_still_closed() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let _leak = forget(timer(&event_loop, NOW, holding(log.on_drop("released"))));
    drop(event_loop);
    log.expect(&["released"]);
}

pub fn a_forgotten_loop_leaves_its_handles_usable() {
    let event_loop = Loop::new().unwrap();
    let timer = Timer::new(&event_loop).unwrap();
    event_loop.queue_work(|| 1, |_, _| unreachable!()).unwrap();
    let _leak = forget(event_loop);
    timer.start(NEVER, holding(())).unwrap();
    drop(timer);
}

pub fn a_destructor_may_drop_the_loop() {
    let event_loop = Loop::new().unwrap();
    let timer = Timer::new(&event_loop).unwrap();
    timer.start(NEVER, holding(event_loop)).unwrap();
    timer.start(NEVER, holding(())).unwrap();
    assert!(timer.is_closed());

    // While the loop is being dropped, a destructor finds every handle closed.
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (other, seen) = (Timer::new(&event_loop).unwrap(), log.clone());
    let restarts = OnDrop(move || seen.push(other.restart(NEVER).unwrap_err()));
    let _timer = self::timer(&event_loop, NEVER, holding(restarts));
    drop(event_loop);
    log.expect(&["the handle is closed"]);
}

pub fn a_signal_may_be_dropped_before_its_delivery() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let signal = Signal::new(&event_loop).unwrap();
    let callback = holding(log.on_drop("released"));
    signal.start(SIGNALS[0], callback).unwrap();
    raise(SIGNALS[0]); // This posts the handle's address to the loop.
    drop((signal, event_loop));
    log.expect(&["released"]);
}

pub fn a_signal_may_close_in_its_callback_with_another_on_its_way() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (signal, seen) = (Signal::new(&event_loop).unwrap(), log.clone());
    let released = log.on_drop("released");
    let callback = move |_: &Loop, signal: &Signal| {
        let _held = &released;
        raise(SIGNALS[0]);
        signal.close();
        seen.push(signal.is_closed());
    };
    signal.start(SIGNALS[0], callback).unwrap();
    raise(SIGNALS[0]);
    event_loop.run().unwrap();
    log.expect(&["true", "released"]);
}

pub fn ten_thousand_loops_leave_nothing() {
    let in_use = || (descriptors(), allocations());
    let token = Rc::new(());
    // The first loop makes a pipe that the whole process shares.
    drop(loop_and_handles(&token));
    let before = in_use();
    // Under Wine a listener, with its 32 sockets, takes milliseconds.
    for _ in 0..if cfg!(windows) { 20 } else { 10_000 } {
        drop(loop_and_handles(&token));
    }
    assert_eq!(in_use(), before);
}

#[cfg(unix)]
pub fn a_loop_without_descriptors_is_an_error() {
    use std::{fs::File, iter};
    // Valgrind lets a program lower only the soft limit.
    // SAFETY: both calls only use `limit`, for which zeroes are valid.
    unsafe {
        let mut limit = mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        limit.rlim_cur = 64;
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
    let mut files: Vec<File> = iter::from_fn(|| File::open("/dev/null").ok()).collect();
    let mut failures = 0;
    // Each descriptor that is given back moves the failure one step further on.
    while let Err(error) = Loop::new() {
        assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
        failures += 1;
        files.pop().unwrap();
    }
    assert!(failures >= 4, "{failures} failures");
}
