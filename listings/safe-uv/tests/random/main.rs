//! Random sequences of safe calls, made from `main`, from callbacks and from destructors.
//!
//! A failure names its seed. `SEEDS=7..8` runs that one alone, and a wider range searches
//! further. The seed fixes the choices, but not when the kernel and the pool answer.

mod exits;
mod replies;
#[path = "../system/mod.rs"]
mod system;

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::rc::{Rc, Weak};
use std::time::Duration;
use std::{env, io, process, thread};

use fastrand::Rng;
use safe_uv::kind::Kind;
use safe_uv::{
    Check, Idle, Loop, Prepare, Receiver, Sender, Signal, Stream, TcpListener, TcpStream, Timer,
    channel,
};
use socket2::{Domain, Socket, Type};
use testkit::{Run, valgrind};

use crate::system::{SIGNALS, descriptors, play_role, raise, wait_for_stragglers};

/// Raised only in children, so its watchers must never be called.
#[cfg(unix)]
const FOR_CHILDREN: i32 = libc::SIGUSR2;
const CALLS_PER_SEED: u32 = 400;

thread_local! {
    /// fastrand's own generator leaves an allocation for valgrind to find.
    static RANDOM: RefCell<Rng> = const { RefCell::new(Rng::with_seed(0)) };
}

fn below(end: usize) -> usize {
    RANDOM.with_borrow_mut(|random| random.usize(..end))
}

fn coin() -> bool {
    below(2) == 0
}

enum Handle {
    Timer(Timer),
    /// With a socket that refuses its datagrams.
    Udp(safe_uv::UdpSocket, #[expect(dead_code)] std::net::UdpSocket),
    #[cfg(unix)]
    Poll(safe_uv::Poll),
    FsEvent(safe_uv::FsEvent),
    FsPoll(safe_uv::FsPoll),
    Idle(Idle),
    Prepare(Prepare),
    Check(Check),
    Signal(Signal),
    Listener(TcpListener),
    Stream(TcpStream),
    Pipe(safe_uv::Pipe),
    #[cfg(unix)]
    UnixListener(safe_uv::UnixListener),
    /// With the other side of its terminal.
    #[cfg(unix)]
    Tty(safe_uv::Tty, #[expect(dead_code)] std::fs::File),
    Child(safe_uv::Child),
    Stdin(safe_uv::Stdin),
    Stdout(safe_uv::Stdout),
    Channel(Sender<Box<u8>>, Receiver<Box<u8>>),
}

/// Evaluates `$body` for whichever type of handle this is.
macro_rules! any {
    ($handle:expr, $name:ident => $body:expr) => {
        match $handle {
            Handle::Timer($name) => $body,
            Handle::Udp($name, _) => $body,
            #[cfg(unix)]
            Handle::Poll($name) => $body,
            Handle::FsEvent($name) => $body,
            Handle::FsPoll($name) => $body,
            Handle::Idle($name) => $body,
            Handle::Prepare($name) => $body,
            Handle::Check($name) => $body,
            Handle::Signal($name) => $body,
            Handle::Listener($name) => $body,
            Handle::Stream($name) => $body,
            Handle::Pipe($name) => $body,
            #[cfg(unix)]
            Handle::UnixListener($name) => $body,
            #[cfg(unix)]
            Handle::Tty($name, _) => $body,
            Handle::Child($name) => $body,
            Handle::Stdin($name) => $body,
            Handle::Stdout($name) => $body,
            Handle::Channel(_, $name) => $body,
        }
    };
}

/// A callback for a handle's events, which come only while it is open.
macro_rules! on_event {
    ($world:expr $(, $extra:pat)?) => {{
        let probe = $world.probe();
        move |_, handle $(, $extra)?| {
            assert!(!handle.is_closed(), "an event after close");
            probe.called();
        }
    }};
}

// These come after the macro that they use.
mod recipes;
mod streams;

struct World {
    /// `run` holds a clone, so a callback that takes this only delays the drop.
    owner: Cell<Option<Rc<Loop>>>,
    event_loop: Weak<Loop>,
    handles: RefCell<Vec<Rc<Handle>>>,
    /// The handle whose callback is running, or the last one used.
    recent: RefCell<Weak<Handle>>,
    refusing: SocketAddr,
    folder: system::Folder,
    calls_left: Cell<u32>,
    running: Cell<bool>,
    may_throw: Cell<bool>,
    threw: Cell<bool>,
}

/// Captured by every callback. It makes more calls when it is called and when it is dropped.
struct Probe {
    world: Rc<World>,
    handle: Weak<Handle>,
    /// Set while this belongs to a request that libuv has accepted and not answered.
    owed: Rc<Cell<bool>>,
}

impl Probe {
    fn called(&self) {
        assert!(self.world.running.get(), "a callback outside `run`");
        self.owed.set(false);
        self.world.recent.replace(self.handle.clone());
        (0..below(4)).for_each(|_| self.world.act());
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let loop_is_gone = self.world.event_loop.strong_count() == 0;
        assert!(
            !self.owed.get() || loop_is_gone,
            "a request went unanswered"
        );
        if coin() {
            self.world.act();
        }
    }
}

type Done<K> = Box<dyn FnOnce(&Loop, &Stream<K>, io::Result<()>)>;

impl World {
    fn probe(self: &Rc<Self>) -> Probe {
        Probe {
            world: Rc::clone(self),
            handle: self.recent.borrow().clone(),
            owed: Rc::default(),
        }
    }

    fn request<K: Kind, T>(
        self: &Rc<Self>,
        submit: impl FnOnce(Done<K>) -> io::Result<T>,
    ) -> io::Result<T> {
        let probe = self.probe();
        let owed = Rc::clone(&probe.owed);
        submit(Box::new(move |_, _, _| probe.called())).inspect(|_| owed.set(true))
    }

    fn add(&self, handle: Handle) {
        let handle = Rc::new(handle);
        self.recent.replace(Rc::downgrade(&handle));
        self.handles.borrow_mut().push(handle);
    }

    fn pick(&self) -> Option<Rc<Handle>> {
        let recent = self.recent.borrow().upgrade().filter(|_| coin());
        let any =
            || RANDOM.with_borrow_mut(|random| random.choice(&*self.handles.borrow()).cloned());
        let handle = recent.or_else(any)?;
        self.recent.replace(Rc::downgrade(&handle));
        Some(handle)
    }

    fn act(self: &Rc<Self>) {
        let Some(left) = self.calls_left.get().checked_sub(1) else {
            return;
        };
        self.calls_left.set(left);
        match (below(1000), self.pick()) {
            (0..2, _) => drop(self.owner.take()),
            (2..20, _) if self.may_throw.get() && !thread::panicking() => {
                self.threw.set(true);
                panic::resume_unwind(Box::new("callback"));
            }
            (20..120, _) => self.run(),
            (120..280, _) => {
                if let Some(event_loop) = self.event_loop.upgrade() {
                    match below(4) {
                        0 => self.create_recipe(&event_loop).unwrap(),
                        1 => self.create_stream(&event_loop).unwrap(),
                        _ => self.create(&event_loop).unwrap(),
                    }
                }
            }
            (280..350, Some(handle)) => {
                let others = |other: &Rc<Handle>| !Rc::ptr_eq(other, &handle);
                self.handles.borrow_mut().retain(others);
            }
            (350..370, Some(handle)) => any!(&*handle, handle => handle.close()),
            (370..400, Some(handle)) => any!(&*handle, h => h.set_referenced(coin())),
            (400..500, Some(handle)) => stop(&handle),
            (_, Some(handle)) => {
                let was_closed = any!(&*handle, handle => handle.is_closed());
                // Rust leaks a function's result, here the error, if an argument's destructor panics.
                let may_throw = self.may_throw.get();
                self.may_throw.set(may_throw && !was_closed);
                let result = self.start(&handle);
                self.may_throw.set(may_throw);
                assert!(!was_closed || result.is_err());
            }
            (_, None) => {}
        }
    }

    /// Runs a few iterations. A callback's panic must come out, and a nested run must fail.
    fn run(&self) {
        let Some(event_loop) = self.event_loop.upgrade() else {
            return;
        };
        if self.running.replace(true) {
            return assert!(event_loop.run().is_err(), "a nested run");
        }
        let pacer = Idle::new(&event_loop).unwrap();
        let pace = |event_loop: &Loop, _: &Idle| {
            if below(3) == 0 {
                event_loop.stop();
            }
        };
        pacer.start(pace).unwrap();
        self.threw.set(false);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| event_loop.run().unwrap()));
        self.running.set(false);
        assert!(outcome.is_err() || !self.threw.get(), "a panic was lost");
    }

    fn create(self: &Rc<Self>, event_loop: &Loop) -> io::Result<()> {
        let handle = match below(13) {
            0 => Handle::Timer(Timer::new(event_loop)?),
            1 => Handle::Idle(Idle::new(event_loop)?),
            2 => Handle::Prepare(Prepare::new(event_loop)?),
            3 => Handle::Check(Check::new(event_loop)?),
            4 => Handle::Signal(Signal::new(event_loop)?),
            5 => {
                let (sender, receiver) = channel(event_loop, on_event!(self, _))?;
                Handle::Channel(sender, receiver)
            }
            6 => {
                let (probe, fails) = (self.probe(), below(8) == 0);
                let job = move || match fails {
                    true => panic::resume_unwind(Box::new("job")),
                    false => Box::new(1),
                };
                return event_loop.queue_work(job, move |_, _| probe.called());
            }
            7 | 8 => {
                let (probe, any_port) = (self.probe(), SocketAddr::new(self.refusing.ip(), 0));
                let listener = TcpListener::bind(event_loop, any_port, move |_, listener| {
                    if below(4) > 0 {
                        probe.world.add(Handle::Stream(listener.accept().unwrap()));
                    }
                    probe.called();
                });
                Handle::Listener(listener?)
            }
            _ => {
                let listening = self.handles.borrow().iter().find_map(|h| match &**h {
                    Handle::Listener(listener) => listener.local_addr().ok(),
                    _ => None,
                });
                let address = listening.unwrap_or(self.refusing);
                Handle::Stream(self.request(|done| TcpStream::connect(event_loop, address, done))?)
            }
        };
        self.add(handle);
        Ok(())
    }

    fn start(self: &Rc<Self>, handle: &Handle) -> io::Result<()> {
        let delay = Duration::from_millis(below(4) as u64 / 3);
        match (handle, below(6)) {
            (Handle::Timer(timer), 0) => timer.restart(delay),
            (Handle::Timer(timer), 1) => timer.start_repeating(delay, on_event!(self)),
            (Handle::Timer(timer), _) => timer.start(delay, on_event!(self)),
            (Handle::Udp(socket, _), _) => self.use_udp(socket),
            #[cfg(unix)]
            (Handle::Poll(poll), _) => self.use_poll(poll),
            (Handle::FsEvent(watch), _) => watch.as_raw().map(|_| self.change_the_file()),
            (Handle::FsPoll(watch), _) => watch.as_raw().map(|_| self.change_the_file()),
            (Handle::Idle(idle), _) => idle.start(on_event!(self)),
            (Handle::Prepare(prepare), _) => prepare.start(on_event!(self)),
            (Handle::Check(check), _) => check.start(on_event!(self)),
            #[cfg(unix)]
            (Handle::Signal(signal), 0) if coin() => {
                let result = signal.start(FOR_CHILDREN, |_, _| panic!("a child's signal"));
                system::signal_a_child(FOR_CHILDREN);
                result
            }
            (Handle::Signal(signal), choice) => {
                let number = SIGNALS[choice % 2];
                let result = signal.start(number, on_event!(self));
                raise(number);
                result
            }
            (Handle::Listener(listener), _) => {
                listener.accept().map(|new| self.add(Handle::Stream(new)))
            }
            (Handle::Stream(stream), 1) if coin() => {
                let (sender, file) = (
                    stream.file_sender()?,
                    std::fs::File::open(std::env::current_exe()?)?,
                );
                sender.try_send(b"now", &file, 0)?;
                self.act();
                assert_eq!(sender.try_send(&[], &file, 0).is_err(), stream.is_closed());
                Ok(())
            }
            (Handle::Stream(stream), _) => self.use_stream(stream),
            (Handle::Pipe(pipe), _) => self.use_stream(pipe),
            #[cfg(unix)]
            (Handle::UnixListener(listener), _) => {
                listener.accept().map(|new| self.add(Handle::Pipe(new)))
            }
            #[cfg(unix)]
            (Handle::Tty(tty, _), 0 | 1) => tty.set_raw_mode(coin()),
            #[cfg(unix)]
            (Handle::Tty(tty, _), _) => self.use_stream(tty),
            (Handle::Child(child), _) => self.use_child(child),
            (Handle::Stdin(input), _) => self.use_stdin(input),
            (Handle::Stdout(output), _) => self.use_stdout(output),
            (Handle::Channel(sender, _), _) => sender.send(Box::new(1)).map_err(io::Error::other),
        }
    }

    fn use_stream<K: Kind>(self: &Rc<Self>, stream: &Stream<K>) -> io::Result<()> {
        match below(6) {
            0 => stream.resume_reading(),
            1 => stream.try_write(b"now").map(drop),
            2 => self.request(|done| stream.shutdown(done)),
            3 => {
                let probe = self.probe();
                stream.start_reading(move |_, stream, bytes| {
                    assert!(!stream.is_closed(), "a read after close");
                    if let Ok(bytes) = bytes {
                        assert!(bytes.last().is_none_or(|byte| b"\0now".contains(byte)));
                        if coin() {
                            *bytes = vec![1];
                        }
                    }
                    probe.called();
                })
            }
            _ => {
                // The largest is more than a socket takes at once.
                let size = match below(64) {
                    0 => 6 << 20,
                    small => small / 16 * 100,
                };
                self.request(|done| stream.write(vec![0; size], done))
            }
        }
    }
}

fn stop(handle: &Handle) {
    match handle {
        Handle::Timer(timer) => timer.stop(),
        Handle::Udp(socket, _) => socket.stop_receiving(),
        #[cfg(unix)]
        Handle::Poll(poll) => poll.stop(),
        Handle::FsEvent(_) | Handle::FsPoll(_) => {}
        Handle::Idle(idle) => idle.stop(),
        Handle::Prepare(prepare) => prepare.stop(),
        Handle::Check(check) => check.stop(),
        Handle::Signal(signal) => signal.stop(),
        Handle::Stream(stream) => stream.stop_reading(),
        Handle::Pipe(pipe) => pipe.stop_reading(),
        #[cfg(unix)]
        Handle::Tty(tty, _) => tty.stop_reading(),
        Handle::Stdin(input) => input.stop_reading(),
        #[cfg(unix)]
        Handle::UnixListener(_) => {}
        Handle::Listener(_) | Handle::Channel(..) | Handle::Child(_) | Handle::Stdout(_) => {}
    }
}

fn seeds(count: u64, under_valgrind: u64) -> Range<u64> {
    let Ok(seeds) = env::var("SEEDS") else {
        return 0..if valgrind::enabled() {
            under_valgrind
        } else if cfg!(windows) {
            count / 6 // Under Wine, sockets and processes are slow.
        } else {
            count
        };
    };
    let (first, end) = seeds.split_once("..").expect("SEEDS such as 7..8");
    first.parse().unwrap()..end.parse().unwrap()
}

fn begin(seed: u64) {
    // Planned panics skip the hook, so any panic that reaches it is a failure.
    panic::set_hook(Box::new(move |panic| {
        eprintln!("seed {seed}: {panic}");
        process::abort();
    }));
    RANDOM.set(Rng::with_seed(seed));
}

fn play(refusing: SocketAddr) {
    let event_loop = Rc::new(Loop::new().unwrap());
    let world = Rc::new(World {
        event_loop: Rc::downgrade(&event_loop),
        owner: Cell::new(Some(event_loop)),
        handles: RefCell::default(),
        recent: RefCell::default(),
        refusing,
        folder: system::Folder::new(),
        calls_left: Cell::new(CALLS_PER_SEED),
        running: Cell::new(false),
        may_throw: Cell::new(true),
        threw: Cell::new(false),
    });
    // The last few calls are left for the destructors that run as the loop goes.
    while world.calls_left.get() > 20 {
        let _ = panic::catch_unwind(AssertUnwindSafe(|| world.act()));
    }
    let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(world.owner.take())));
    assert_eq!(Rc::strong_count(&world), 1, "a callback outlived the loop");
}

fn random_calls_keep_the_contract() {
    play_role();
    let not_listening = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
    not_listening.bind(&any_port.into()).unwrap();
    let refusing = not_listening.local_addr().unwrap().as_socket().unwrap();

    // The first loop makes a pipe that the whole process shares.
    drop(Loop::new().unwrap());
    let before = descriptors();
    for seed in seeds(if cfg!(windows) { 120 } else { 300 }, 100) {
        begin(seed);
        play(refusing);
        wait_for_stragglers();
        assert_eq!(descriptors(), before);
    }
    drop(panic::take_hook());
}

fn random_readers_get_every_byte() {
    for seed in seeds(300, 100) {
        begin(seed);
        replies::play();
    }
    drop(panic::take_hook());
}

/// Each seed needs a process, which runs this scenario again.
fn random_exits_keep_their_status() {
    if let Ok(seed) = env::var("EXIT_SEED") {
        let seed = seed.parse().unwrap();
        begin(seed);
        return exits::play(seed);
    }
    for seed in seeds(6 * exits::KINDS, exits::KINDS) {
        let program = env::current_exe().unwrap();
        let mut child = Command::new(&program);
        if valgrind::enabled() {
            // An exit frees nothing, so look only for errors.
            child = Command::new("valgrind");
            child
                .args(["--quiet", "--vgdb=no", "--error-exitcode=99"])
                .arg(program);
        }
        let status = child.env("EXIT_SEED", seed.to_string()).run().status;
        assert_eq!(status.code(), Some(exits::STATUS), "seed {seed}: {status}");
    }
}

testkit::scenarios![
    random_calls_keep_the_contract,
    random_readers_get_every_byte,
    random_exits_keep_their_status,
];
