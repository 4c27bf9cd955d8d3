//! A guest on a loop that the test owns through libuv's own functions.

use std::cell::Cell;
use std::io::{ErrorKind, Read};
use std::rc::Rc;
use std::sync::mpsc;
use std::{mem, net, thread};

use libuv_sys2::{
    uv_close, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
    uv_timer_init, uv_timer_t,
};
use safe_uv::{Command, Loop, Signal, Stdin, Stdout, TcpListener, Timer, channel};

use crate::support::{Log, NEVER, NOW, OnDrop, holding, throw, timer};

struct Host(*mut uv_loop_t);

impl Host {
    fn new() -> Self {
        // SAFETY: zeroes are valid for a loop, which stays in its box until `drop`.
        unsafe {
            let raw = Box::into_raw(Box::new(mem::zeroed()));
            assert_eq!(uv_loop_init(raw), 0);
            Self(raw)
        }
    }

    fn guest(&self, log: &Log) -> Loop {
        let (panics, gone) = (log.clone(), log.clone());
        // SAFETY: the loop is open, and `drop` frees it only if the guest has gone.
        let guest = unsafe {
            Loop::guest(
                self.0,
                move |payload| panics.push(payload.downcast::<&str>().unwrap()),
                move || gone.push("gone"),
            )
        };
        guest.unwrap()
    }

    fn run(&self) {
        // SAFETY: the loop is open, and no callback calls this.
        assert_eq!(unsafe { uv_run(self.0, UV_RUN_DEFAULT) }, 0, "stopped");
    }

    fn turn(&self) {
        // SAFETY: as in `run`.
        unsafe { uv_run(self.0, UV_RUN_NOWAIT) };
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the loop came from a box, and is freed only if it has closed.
        unsafe {
            assert_eq!(uv_loop_close(self.0), 0);
            drop(Box::from_raw(self.0));
        }
    }
}

pub fn leave_the_hosts_loop_and_handles_alone() {
    let (host, log) = (Host::new(), Log::default());
    // SAFETY: zeroes are valid for a timer, which stays in its box until it has closed.
    let hosts_timer = unsafe {
        let raw = Box::into_raw(Box::new(mem::zeroed::<uv_timer_t>()));
        uv_timer_init(host.0, raw);
        (*host.0).data = raw.cast();
        raw
    };
    let guest = host.guest(&log);
    assert!(guest.run().is_err());
    for refused in [
        Signal::new(&guest).err(),
        Stdin::new(&guest).err(),
        Stdout::new(&guest).err(),
        Command::new("absent").spawn(&guest, |_, _, _| ()).err(),
    ] {
        assert_eq!(refused.unwrap().kind(), ErrorKind::Unsupported);
    }

    let _stopper = timer(&guest, NOW, |guest, _| guest.stop());
    let seen = log.clone();
    let done = move |_: &Loop, word| seen.push(word);
    guest.queue_work(|| "job", done).unwrap();
    host.run();
    log.expect(&["job"]);

    let kept = timer(&guest, NEVER, holding(log.on_drop("released")));
    drop(guest);
    assert!(kept.is_closed());
    log.expect(&[]);
    host.run();
    log.expect(&["released", "gone"]);
    assert!(kept.restart(NOW).is_err());
    // SAFETY: the loop and the timer are open, and the run finishes the close.
    unsafe {
        assert_eq!((*host.0).data, hosts_timer.cast());
        assert_eq!(uv_is_closing(hosts_timer.cast()), 0);
        uv_close(hosts_timer.cast(), None);
        host.run();
        drop(Box::from_raw(hosts_timer));
    }
}

#[cfg(unix)]
pub fn survive_a_host_that_closes_their_handles() {
    unsafe extern "C" fn close(handle: *mut libuv_sys2::uv_handle_t, _: *mut std::ffi::c_void) {
        // SAFETY: the walk gives it a handle.
        unsafe {
            if uv_is_closing(handle) == 0 {
                uv_close(handle, None);
            }
        }
    }

    // The guest goes while its handles are closing, or after the loop itself has closed.
    for loop_has_closed in [false, true] {
        let (host, log) = (Host::new(), Log::default());
        let guest = host.guest(&log);
        guest.allow_children();
        let dropped = timer(&guest, NEVER, |_, _| ());
        let kept = timer(&guest, NEVER, holding(log.on_drop("released")));
        let listener = TcpListener::bind(&guest, ([127, 0, 0, 1], 0).into(), |_, _| ()).unwrap();
        let (sender, _receiver) = channel(&guest, |_, _, ()| unreachable!()).unwrap();
        let (mut output, writer) = std::io::pipe().unwrap();
        let child = Command::new("sleep")
            .arg("600")
            .stdout(std::os::fd::OwnedFd::from(writer))
            .kill_on_drop(true)
            .spawn(&guest, |_, _, _| unreachable!())
            .unwrap();

        // SAFETY: the loop is open. Once it has closed, its memory stays until the guest has gone.
        unsafe {
            libuv_sys2::uv_walk(host.0, Some(close), std::ptr::null_mut());
            if loop_has_closed {
                host.run();
                assert_eq!(uv_loop_close(host.0), 0);
            }
        }
        assert!(kept.is_closed() && listener.is_closed() && child.is_closed());
        assert!(kept.restart(NOW).is_err());
        assert!(Timer::new(&guest).is_err());
        assert!(guest.queue_work(|| (), |_, ()| ()).is_err());
        let _ = sender.send(());
        drop((dropped, guest));
        assert_eq!(output.read(&mut [0]).unwrap(), 0, "the child has ended");
        if loop_has_closed {
            // SAFETY: the loop is closed, and `Host` closes it again.
            assert_eq!(unsafe { uv_loop_init(host.0) }, 0);
        } else {
            host.run();
        }
        log.expect(&["released", "gone"]);
    }
    crate::system::wait_for_stragglers();
}

pub fn go_only_after_their_last_job() {
    let (host, log) = (Host::new(), Log::default());
    let guest = host.guest(&log);
    let ((started, has_started), (finish, may_finish)) = (mpsc::channel(), mpsc::channel());
    let job = move || {
        started.send(()).unwrap();
        wait_for(&may_finish);
    };
    let mut done = holding(log.on_drop("uncalled"));
    guest.queue_work(job, move |l, ()| done(l, &())).unwrap();
    wait_for(&has_started);
    drop(guest);
    host.turn();
    log.expect(&[]);
    finish.send(()).unwrap();
    host.run();
    log.expect(&["uncalled", "gone"]);
}

/// A blocking receive would leave a block allocated at exit.
fn wait_for(message: &mpsc::Receiver<()>) {
    while message.try_recv().is_err() {
        thread::yield_now();
    }
}

pub fn may_be_dropped_by_their_own_callback() {
    let (host, log) = (Host::new(), Log::default());
    let (guest, owner) = (host.guest(&log), Rc::new(Cell::new(None)));
    let (seen, taken, late) = (log.clone(), Rc::clone(&owner), Rc::new(Cell::new(None)));
    let kept = Rc::clone(&late);
    let (sender, _receiver) = channel(&guest, move |guest, _, number: u8| {
        seen.push(number);
        drop::<Option<Loop>>(taken.take());
        kept.set(Some(timer(guest, NOW, holding(()))));
        guest.queue_work(|| (), |_, ()| throw("called")).unwrap();
    })
    .unwrap();
    owner.set(Some(guest));
    (1..=2).for_each(|number| sender.send(number).unwrap());
    host.run();
    log.expect(&["1", "gone"]);
    assert!(late.take().unwrap().is_closed());
    assert!(sender.send(3).is_err());
}

pub fn hand_panics_to_on_panic() {
    let (host, log) = (Host::new(), Log::default());
    let guest = host.guest(&log);
    let thrower = timer(&guest, NOW, |_, _| throw("callback"));
    host.run();
    thrower.restart(NOW).unwrap();
    host.run();
    guest.queue_work(|| throw("job"), |_, ()| ()).unwrap();
    host.run();
    let _bomb = timer(&guest, NEVER, holding(OnDrop(|| throw("destructor"))));
    drop(guest);
    host.run();
    log.expect(&["callback", "callback", "job", "destructor", "gone"]);

    // SAFETY: the loop is open until the guest has gone.
    let guest = unsafe { Loop::guest(host.0, |_| throw("on_panic"), || throw("on_gone")) };
    let _thrower = timer(guest.as_ref().unwrap(), NOW, |_, _| throw("callback"));
    host.run();
    drop(guest);
    host.run();
}

pub fn come_one_to_a_loop_and_beside_ordinary_loops() {
    let (hosts, log) = ([Host::new(), Host::new(), Host::new()], Log::default());
    let mut guests = hosts.each_ref().map(|host| Some(host.guest(&log)));
    // SAFETY: the loop is open.
    let second = unsafe { Loop::guest(hosts[0].0, drop, || ()) };
    assert_eq!(second.unwrap_err().kind(), ErrorKind::AlreadyExists);

    let (ordinary, seen) = (Loop::new().unwrap(), log.clone());
    let _timer = timer(&ordinary, NOW, move |_, _| seen.push("ordinary"));
    ordinary.run().unwrap();
    log.expect(&["ordinary"]);
    for index in [1, 2, 0] {
        let _timer = Timer::new(&guests[index].take().unwrap());
        hosts[index].run();
        log.expect(&["gone"]);
    }
    drop(hosts[0].guest(&log));
    hosts[0].run();
    log.expect(&["gone"]);
}

pub fn serve_tcp_and_cancel_its_requests() {
    let (host, log) = (Host::new(), Log::default());
    let (guest, seen) = (host.guest(&log), log.clone());
    let listener = TcpListener::bind(&guest, ([127, 0, 0, 1], 0).into(), move |_, listener| {
        let stream = Rc::new(listener.accept().unwrap());
        let owner = Rc::clone(&stream);
        stream.start_reading(move |_, _, _| _ = &owner).unwrap();
        stream.set_referenced(false);
        let mut done = holding(seen.on_drop("uncalled"));
        let more_than_fits = vec![7; 32 << 20];
        stream
            .write(more_than_fits, move |l, _, _| done(l, &()))
            .unwrap();
        listener.close();
    })
    .unwrap();
    let mut client = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    while !listener.is_closed() {
        host.turn();
    }
    let mut first = [0];
    client.read_exact(&mut first).unwrap();
    assert_eq!(first, [7]);
    drop((guest, client));
    host.run();
    log.expect(&["uncalled", "gone"]);
}
