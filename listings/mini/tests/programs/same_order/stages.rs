//! The four listings behind one trait, so that a test can be played on any of them.

use std::io;
use std::os::fd::RawFd;

use super::script::{Source, Stage};

pub trait Callback<L>: FnMut(&mut L) -> io::Result<()> + 'static {}
impl<L, F: FnMut(&mut L) -> io::Result<()> + 'static> Callback<L> for F {}

/// A method with a body belongs to a later stage than the first.
pub trait MiniLoop: Sized + 'static {
    const STAGE: Stage;
    type Handle: Copy;

    fn new() -> Self;
    fn readable(&mut self, fd: RawFd, callback: impl Callback<Self>) -> Self::Handle;
    fn start(&mut self, handle: Self::Handle) -> io::Result<()>;
    fn stop(&mut self, handle: Self::Handle);
    fn run(self) -> io::Result<()>;

    fn timer(&mut self, _delay: u64, _: impl Callback<Self>) -> Self::Handle {
        unreachable!("{:?} has no timers", Self::STAGE)
    }
    fn timeout(&self) -> i32 {
        unreachable!("{:?} has no timeout", Self::STAGE)
    }
    fn watcher(&mut self, _: Source, _: impl Callback<Self>) -> Self::Handle {
        unreachable!("{:?} has no watchers", Self::STAGE)
    }
    fn set_referenced(&mut self, _: Self::Handle, _: bool) {
        unreachable!("{:?} has no references", Self::STAGE)
    }
    fn close(&mut self, _: Self::Handle, _: impl Callback<Self>) {
        unreachable!("{:?} has no closing", Self::STAGE)
    }
    /// Returns the handle, and a function that wakes it.
    fn init_async(&mut self, _: impl Callback<Self>) -> (Self::Handle, Box<dyn Fn()>) {
        unreachable!("{:?} has no async handles", Self::STAGE)
    }
}

/// The methods of a stage: its own, and those of the stage before.
macro_rules! methods {
    (Poll, $listing:ident) => {
        type Handle = $listing::mini::Handle;

        fn new() -> Self {
            Self::new().unwrap()
        }
        fn readable(&mut self, fd: RawFd, mut callback: impl Callback<Self>) -> Self::Handle {
            self.init($listing::mini::Kind::Readable(fd), move |l, _| callback(l))
        }
        fn start(&mut self, handle: Self::Handle) -> io::Result<()> {
            Self::start(self, handle)
        }
        fn stop(&mut self, handle: Self::Handle) {
            Self::stop(self, handle)
        }
        fn run(self) -> io::Result<()> {
            Self::run(self)
        }
    };
    (Timers, $listing:ident) => {
        methods!(Poll, $listing);

        fn timer(&mut self, delay: u64, mut callback: impl Callback<Self>) -> Self::Handle {
            self.init($listing::mini::Kind::Timer(delay), move |l, _| callback(l))
        }
        fn timeout(&self) -> i32 {
            Self::timeout(self)
        }
    };
    (Closing, $listing:ident) => {
        methods!(Timers, $listing);

        fn watcher(&mut self, source: Source, mut callback: impl Callback<Self>) -> Self::Handle {
            use $listing::mini::{Kind, Phase};
            let phase = match source {
                Source::Idle => Phase::Idle,
                Source::Prepare => Phase::Prepare,
                Source::Check => Phase::Check,
                _ => unreachable!("{source:?} is not a watcher"),
            };
            self.init(Kind::Watcher(phase), move |l, _| callback(l))
        }
        fn set_referenced(&mut self, handle: Self::Handle, referenced: bool) {
            Self::set_referenced(self, handle, referenced)
        }
        fn close(&mut self, handle: Self::Handle, callback: impl Callback<Self>) {
            Self::close(self, handle, callback)
        }
    };
    (Finished, $listing:ident) => {
        methods!(Closing, $listing);

        fn init_async(
            &mut self,
            mut callback: impl Callback<Self>,
        ) -> (Self::Handle, Box<dyn Fn()>) {
            let (handle, waker) = Self::init_async(self, move |l, _| callback(l));
            (handle, Box::new(move || waker.wake()))
        }
    };
}

macro_rules! stage {
    ($stage:ident, $listing:ident, $path:literal) => {
        #[allow(
            dead_code,
            reason = "a listing's `main` and the pool are not used here"
        )]
        #[path = $path]
        pub mod $listing;

        impl MiniLoop for $listing::mini::Loop {
            const STAGE: Stage = Stage::$stage;
            methods!($stage, $listing);
        }
    };
}

stage!(Poll, mini_poll, "../../../src/bin/mini_poll.rs");
stage!(Timers, mini_timers, "../../../src/bin/mini_timers.rs");
stage!(Closing, mini_closing, "../../../src/bin/mini_closing.rs");
stage!(Finished, mini_loop, "../../../src/bin/mini_loop.rs");
