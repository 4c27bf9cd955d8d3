//! A loop of our own, stage 2: timers, and the timeout of the poll.
//!
//! Linux only: it calls epoll.

use std::io;
use std::process::ExitCode;

pub mod mini {
    use std::collections::{BTreeMap, HashMap, VecDeque};
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
    use std::time::Instant;

    /// Names one entry of the loop that made it. Numbers are never used again.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Handle(u64);

    #[derive(Clone, Copy)]
    pub enum Kind {
        /// Calls back while the descriptor can be read. Keep it open until you stop the handle.
        Readable(RawFd),
        /// Calls back once, this many milliseconds after each start.
        Timer(u64),
    }

    type Callback = Box<dyn FnMut(&mut Loop, Handle) -> io::Result<()>>;

    struct Entry {
        kind: Kind,
        /// Empty while the callback is running.
        callback: Option<Callback>,
        active: bool,
        /// A timer's key in `Loop::timers`, while it is active.
        key: (u64, u64),
    }

    pub struct Loop {
        epoll: OwnedFd,
        entries: HashMap<Handle, Entry>,
        last_id: u64,
        active_handles: usize,
        /// The handles still waiting for their turn in the current phase.
        batch: VecDeque<Handle>,
        // ANCHOR: fields
        origin: Instant,
        /// Milliseconds from `origin` to the last `update_time`.
        now: u64,
        /// Active timers, by due time and then by order of starting.
        timers: BTreeMap<(u64, u64), Handle>,
        // ANCHOR_END: fields
    }

    impl Loop {
        pub fn new() -> io::Result<Self> {
            Ok(Self {
                epoll: epoll_create()?,
                entries: HashMap::new(),
                last_id: 0,
                active_handles: 0,
                batch: VecDeque::new(),
                origin: Instant::now(),
                now: 0,
                timers: BTreeMap::new(),
            })
        }

        /// Adds a handle, not yet started. An error from its callback ends `run`.
        pub fn init(
            &mut self,
            kind: Kind,
            callback: impl FnMut(&mut Loop, Handle) -> io::Result<()> + 'static,
        ) -> Handle {
            let handle = Handle(self.next_id());
            let entry = Entry {
                kind,
                callback: Some(Box::new(callback)),
                active: false,
                key: (0, 0),
            };
            self.entries.insert(handle, entry);
            handle
        }

        pub fn start(&mut self, handle: Handle) -> io::Result<()> {
            match self.entry(handle).kind {
                // ANCHOR: start
                Kind::Timer(delay) => {
                    self.stop(handle);
                    let key = (self.now.saturating_add(delay), self.next_id());
                    self.entry(handle).key = key;
                    self.timers.insert(key, handle);
                }
                // ANCHOR_END: start
                Kind::Readable(fd) => {
                    self.stop(handle);
                    epoll_ctl(&self.epoll, libc::EPOLL_CTL_ADD, fd, handle)?;
                }
            }
            self.change(handle, |entry| entry.active = true);
            Ok(())
        }

        pub fn stop(&mut self, handle: Handle) {
            self.batch.retain(|&other| other != handle);
            if !self.entry(handle).active {
                return;
            }
            match self.entry(handle).kind {
                Kind::Readable(fd) => {
                    // This fails only if the descriptor was closed too early.
                    let _ = epoll_ctl(&self.epoll, libc::EPOLL_CTL_DEL, fd, handle);
                }
                Kind::Timer(_) => {
                    let key = self.entry(handle).key;
                    self.timers.remove(&key);
                }
            }
            self.change(handle, |entry| entry.active = false);
        }

        /// Changes a handle's flags, and keeps `active_handles` in step.
        fn change(&mut self, handle: Handle, edit: impl FnOnce(&mut Entry)) {
            let entry = self.entry(handle);
            let before = usize::from(entry.active);
            edit(entry);
            let after = usize::from(entry.active);
            self.active_handles = self.active_handles + after - before;
        }

        // ANCHOR: run
        pub fn run(mut self) -> io::Result<()> {
            let mut alive = self.is_alive();
            if alive {
                self.update_time();
                self.run_timers()?;
            }
            while alive {
                self.poll(self.timeout())?;
                self.update_time();
                self.run_timers()?;
                alive = self.is_alive();
            }
            Ok(())
        }
        // ANCHOR_END: run

        fn poll(&mut self, timeout: i32) -> io::Result<()> {
            self.batch = epoll_wait(&self.epoll, timeout)?;
            self.update_time();
            while let Some(handle) = self.batch.pop_front() {
                self.call(handle)?;
            }
            Ok(())
        }

        fn call(&mut self, handle: Handle) -> io::Result<()> {
            let mut callback = self.entry(handle).callback.take().expect("not running");
            let result = callback(self, handle);
            self.entry(handle).callback = Some(callback);
            result
        }

        fn entry(&mut self, handle: Handle) -> &mut Entry {
            self.entries.get_mut(&handle).expect("no such handle")
        }

        fn next_id(&mut self) -> u64 {
            self.last_id += 1;
            self.last_id
        }

        fn is_alive(&self) -> bool {
            self.active_handles > 0
        }

        // ANCHOR: timeout
        /// How long the poll may sleep, in milliseconds. -1 means without limit.
        pub fn timeout(&self) -> i32 {
            if !self.is_alive() {
                return 0;
            }
            match self.timers.first_key_value() {
                Some((&(due, _), _)) => due.saturating_sub(self.now).try_into().unwrap_or(i32::MAX),
                None => -1,
            }
        }
        // ANCHOR_END: timeout

        fn update_time(&mut self) {
            self.now = self.origin.elapsed().as_millis() as u64;
        }

        // ANCHOR: run_timers
        fn run_timers(&mut self) -> io::Result<()> {
            while let Some((&(due, _), &handle)) = self.timers.first_key_value() {
                if due > self.now {
                    break;
                }
                self.stop(handle);
                self.batch.push_back(handle);
            }
            while let Some(handle) = self.batch.pop_front() {
                self.call(handle)?;
            }
            Ok(())
        }
        // ANCHOR_END: run_timers
    }

    fn or_errno(result: i32) -> io::Result<i32> {
        if result < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(result)
    }

    fn epoll_create() -> io::Result<OwnedFd> {
        // SAFETY: the call takes no pointers, and nothing else owns the new descriptor.
        unsafe {
            or_errno(libc::epoll_create1(libc::EPOLL_CLOEXEC)).map(|fd| OwnedFd::from_raw_fd(fd))
        }
    }

    fn epoll_ctl(epoll: &OwnedFd, operation: i32, fd: RawFd, handle: Handle) -> io::Result<()> {
        let mut event = libc::epoll_event {
            events: libc::EPOLLIN as u32,
            u64: handle.0,
        };
        // SAFETY: `event` outlives the call, and the kernel copies it.
        or_errno(unsafe { libc::epoll_ctl(epoll.as_raw_fd(), operation, fd, &mut event) })?;
        Ok(())
    }

    fn epoll_wait(epoll: &OwnedFd, timeout: i32) -> io::Result<VecDeque<Handle>> {
        const ROOM: i32 = 1024;
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; ROOM as usize];
        // SAFETY: the kernel writes at most `ROOM` events, and the array holds that many.
        let result =
            unsafe { libc::epoll_wait(epoll.as_raw_fd(), events.as_mut_ptr(), ROOM, timeout) };
        let count = match or_errno(result) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            other => other? as usize,
        };
        let ready = events[..count].iter();
        Ok(ready.map(|event| Handle(event.u64)).collect())
    }
}

fn demo() -> io::Result<()> {
    use mini::{Kind, Loop};

    // ANCHOR: demo
    let mut event_loop = Loop::new()?;
    for (name, delay) in [("a", 30), ("b", 10), ("c", 30), ("d", 20)] {
        let timer = event_loop.init(Kind::Timer(delay), move |_, _| {
            println!("{name}, due at {delay} ms");
            Ok(())
        });
        event_loop.start(timer)?;
        println!("started {name}: the timeout is {}", event_loop.timeout());
    }
    event_loop.run()
    // ANCHOR_END: demo
}

fn main() -> ExitCode {
    if let Err(error) = demo() {
        eprintln!("mini_timers: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
