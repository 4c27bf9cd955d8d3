//! The macro in watcher_template against the real libuv, on seeded random starts and stops.

#[expect(dead_code, reason = "the program's own `main` is not called here")]
#[path = "../../src/bin/watcher_template.rs"]
mod listing;

use std::cell::RefCell;
use std::ffi::c_int;
use std::mem::zeroed;

use fastrand::Rng;
use libuv_sys2 as uv;

const SEEDS: u64 = 500;
const ITERATIONS: usize = 20;
const OF_EACH_KIND: usize = 4;

/// Which of two callbacks.
type Which = bool;

#[derive(Clone, Debug, PartialEq)]
enum Event {
    Started(usize, Option<Which>, c_int),
    Stopped(usize, c_int),
    Fired(usize, Which),
    IterationEnded { active: u32 },
}

/// A handle of any kind, from either implementation.
struct Watcher {
    address: usize,
    start: Box<dyn Fn(Option<Which>) -> c_int>,
    stop: Box<dyn Fn() -> c_int>,
}

struct Game {
    rng: Rng,
    watchers: Vec<Watcher>,
    log: Vec<Event>,
}

impl Game {
    fn act(&mut self, most: usize) {
        for _ in 0..self.rng.usize(..=most) {
            let id = self.rng.usize(..self.watchers.len());
            let watcher = &self.watchers[id];
            self.log.push(match self.rng.u8(..10) {
                0..4 => Event::Stopped(id, (watcher.stop)()),
                roll => {
                    let which = (roll != 4).then(|| self.rng.bool());
                    Event::Started(id, which, (watcher.start)(which))
                }
            });
        }
    }
}

thread_local! {
    static GAME: RefCell<Option<Game>> = const { RefCell::new(None) };
}

fn with_game(action: impl FnOnce(&mut Game)) {
    GAME.with_borrow_mut(|game| action(game.as_mut().unwrap()));
}

extern "C" fn on_fire<T, const WHICH: bool>(handle: *mut T) {
    with_game(|game| {
        let id = game
            .watchers
            .iter()
            .position(|w| w.address == handle.addr());
        game.log.push(Event::Fired(id.unwrap(), WHICH));
        assert!(game.log.len() < 100_000, "a run step does not end");
        game.act(3);
    });
}

/// `iterate` runs one iteration, and returns the count of active handles.
fn play(seed: u64, watchers: Vec<Watcher>, iterate: impl Fn() -> u32) -> Vec<Event> {
    let (rng, log) = (Rng::with_seed(seed), Vec::new());
    GAME.set(Some(Game { rng, watchers, log }));
    for _ in 0..ITERATIONS {
        with_game(|game| game.act(6));
        let active = iterate();
        with_game(|game| game.log.push(Event::IterationEnded { active }));
    }
    GAME.take().unwrap().log
}

/// Adds handles of one kind to `$watchers`, and evaluates to their pointers.
macro_rules! add {
    ($watchers:ident, $event_loop:ident, $handle:ty, $init:path, $start:path, $stop:path) => {
        [(); OF_EACH_KIND].map(|()| {
            let handle = Box::into_raw(Box::new(zeroed::<$handle>()));
            assert_eq!($init($event_loop, handle), 0);
            let callbacks: [unsafe extern "C" fn(*mut $handle); 2] =
                [on_fire::<_, false>, on_fire::<_, true>];
            $watchers.push(Watcher {
                address: handle.addr(),
                start: Box::new(move |which| {
                    $start(handle, which.map(|w| callbacks[usize::from(w)]))
                }),
                stop: Box::new(move || $stop(handle)),
            });
            handle
        })
    };
}

unsafe extern "C" fn on_close<T>(handle: *mut uv::uv_handle_t) {
    // SAFETY: the handle came from a `Box<T>`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

fn with_libuv(seed: u64) -> Vec<Event> {
    let mut all = Vec::new();
    // SAFETY: everything stays on the heap until it is closed, after `play` has dropped `all`.
    unsafe {
        let l = Box::into_raw(Box::new(zeroed::<uv::uv_loop_t>()));
        assert_eq!(uv::uv_loop_init(l), 0);
        let idles = add!(
            all,
            l,
            uv::uv_idle_t,
            uv::uv_idle_init,
            uv::uv_idle_start,
            uv::uv_idle_stop
        );
        let prepares = add!(
            all,
            l,
            uv::uv_prepare_t,
            uv::uv_prepare_init,
            uv::uv_prepare_start,
            uv::uv_prepare_stop
        );
        let checks = add!(
            all,
            l,
            uv::uv_check_t,
            uv::uv_check_init,
            uv::uv_check_start,
            uv::uv_check_stop
        );
        let log = play(seed, all, || {
            uv::uv_run(l, uv::uv_run_mode_UV_RUN_NOWAIT);
            (*l).active_handles
        });
        for at in 0..OF_EACH_KIND {
            uv::uv_close(idles[at].cast(), Some(on_close::<uv::uv_idle_t>));
            uv::uv_close(prepares[at].cast(), Some(on_close::<uv::uv_prepare_t>));
            uv::uv_close(checks[at].cast(), Some(on_close::<uv::uv_check_t>));
        }
        uv::uv_run(l, uv::uv_run_mode_UV_RUN_DEFAULT);
        assert_eq!(uv::uv_loop_close(l), 0);
        drop(Box::from_raw(l));
        log
    }
}

fn with_template(seed: u64) -> Vec<Event> {
    use listing::{check, idle, prepare};

    let mut all = Vec::new();
    let l = listing::new_loop();
    // SAFETY: everything stays on the heap until `play` has dropped `all`, and is not used again.
    unsafe {
        let idles = add!(all, l, idle::Handle, idle::init, idle::start, idle::stop);
        let prepares = add!(
            all,
            l,
            prepare::Handle,
            prepare::init,
            prepare::start,
            prepare::stop
        );
        let checks = add!(
            all,
            l,
            check::Handle,
            check::init,
            check::start,
            check::stop
        );
        let log = play(seed, all, || {
            listing::run_once(l);
            (*l).active_handles
        });
        for at in 0..OF_EACH_KIND {
            drop(Box::from_raw(idles[at]));
            drop(Box::from_raw(prepares[at]));
            drop(Box::from_raw(checks[at]));
        }
        drop(Box::from_raw(l));
        log
    }
}

#[test]
fn random_starts_and_stops_fire_in_libuvs_order() {
    let mut fired = 0;
    for seed in 0..SEEDS {
        let (real, rebuilt) = (with_libuv(seed), with_template(seed));
        for (at, (real, rebuilt)) in real.iter().zip(&rebuilt).enumerate() {
            assert_eq!(rebuilt, real, "seed {seed}, event {at}");
        }
        assert_eq!(rebuilt.len(), real.len(), "seed {seed}");
        fired += real
            .iter()
            .filter(|event| matches!(event, Event::Fired(..)))
            .count();
    }
    assert!(
        fired > SEEDS as usize * ITERATIONS,
        "only {fired} callbacks ran"
    );
}
