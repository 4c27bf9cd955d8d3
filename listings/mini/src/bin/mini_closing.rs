//! A loop of our own, stages 3 and 4: watchers, references and closing.
//!
//! Linux only: it calls epoll.

use std::io;
use std::process::ExitCode;

pub mod mini {
    use std::collections::{BTreeMap, HashMap, VecDeque};
    use std::io;
    use std::mem::take;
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
        /// Calls back once in each iteration, in the given phase.
        Watcher(Phase),
    }

    #[derive(Clone, Copy)]
    pub enum Phase {
        Idle,
        Prepare,
        Check,
    }

    type Callback = Box<dyn FnMut(&mut Loop, Handle) -> io::Result<()>>;
    type LastCallback = Box<dyn FnOnce(&mut Loop) -> io::Result<()>>;

    struct Entry {
        kind: Kind,
        /// Empty while the callback is running.
        callback: Option<Callback>,
        active: bool,
        referenced: bool,
        closing: bool,
        /// A timer's key in `Loop::timers`, while it is active.
        key: (u64, u64),
    }

    pub struct Loop {
        epoll: OwnedFd,
        entries: HashMap<Handle, Entry>,
        last_id: u64,
        /// How many handles are both active and referenced.
        active_handles: usize,
        /// The handles still waiting for their turn in the current phase.
        batch: VecDeque<Handle>,
        origin: Instant,
        /// Milliseconds from `origin` to the last `update_time`.
        now: u64,
        /// Active timers, by due time and then by order of starting.
        timers: BTreeMap<(u64, u64), Handle>,
        /// The active watchers of each `Phase`.
        watchers: [VecDeque<Handle>; 3],
        closing: Vec<(Handle, LastCallback)>,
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
                watchers: Default::default(),
                closing: Vec::new(),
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
                referenced: true,
                closing: false,
                key: (0, 0),
            };
            self.entries.insert(handle, entry);
            handle
        }

        pub fn start(&mut self, handle: Handle) -> io::Result<()> {
            if self.entry(handle).closing {
                return Err(io::Error::other("the handle is closing"));
            }
            match self.entry(handle).kind {
                // ANCHOR: start
                Kind::Watcher(phase) => {
                    if !self.entry(handle).active {
                        self.watchers[phase as usize].push_front(handle);
                    }
                }
                // ANCHOR_END: start
                Kind::Timer(delay) => {
                    self.stop(handle);
                    let key = (self.now.saturating_add(delay), self.next_id());
                    self.entry(handle).key = key;
                    self.timers.insert(key, handle);
                }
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
                Kind::Watcher(phase) => {
                    self.watchers[phase as usize].retain(|&other| other != handle);
                }
            }
            self.change(handle, |entry| entry.active = false);
        }

        // ANCHOR: count
        pub fn set_referenced(&mut self, handle: Handle, referenced: bool) {
            self.change(handle, |entry| entry.referenced = referenced);
        }

        /// Changes a handle's flags, and keeps `active_handles` in step.
        fn change(&mut self, handle: Handle, edit: impl FnOnce(&mut Entry)) {
            let entry = self.entry(handle);
            let before = usize::from(entry.active && entry.referenced);
            edit(entry);
            let after = usize::from(entry.active && entry.referenced);
            self.active_handles = self.active_handles + after - before;
        }
        // ANCHOR_END: count

        pub fn run(mut self) -> io::Result<()> {
            let mut alive = self.is_alive();
            if alive {
                self.update_time();
                self.run_timers()?;
            }
            while alive {
                self.run_watchers(Phase::Idle)?;
                self.run_watchers(Phase::Prepare)?;
                self.poll(self.timeout())?;
                self.run_watchers(Phase::Check)?;
                self.run_closing()?;
                self.update_time();
                self.run_timers()?;
                alive = self.is_alive();
            }
            Ok(())
        }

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

        // ANCHOR: alive
        fn is_alive(&self) -> bool {
            self.is_waiting() || !self.closing.is_empty()
        }

        fn is_waiting(&self) -> bool {
            self.active_handles > 0
        }

        /// How long the poll may sleep, in milliseconds. -1 means without limit.
        pub fn timeout(&self) -> i32 {
            let has_idle = !self.watchers[Phase::Idle as usize].is_empty();
            if !self.is_waiting() || has_idle || !self.closing.is_empty() {
                return 0;
            }
            match self.timers.first_key_value() {
                Some((&(due, _), _)) => due.saturating_sub(self.now).try_into().unwrap_or(i32::MAX),
                None => -1,
            }
        }
        // ANCHOR_END: alive

        fn update_time(&mut self) {
            self.now = self.origin.elapsed().as_millis() as u64;
        }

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

        // ANCHOR: run_watchers
        fn run_watchers(&mut self, phase: Phase) -> io::Result<()> {
            self.batch = take(&mut self.watchers[phase as usize]);
            while let Some(handle) = self.batch.pop_front() {
                self.watchers[phase as usize].push_back(handle);
                self.call(handle)?;
            }
            Ok(())
        }
        // ANCHOR_END: run_watchers

        // ANCHOR: close
        /// Stops the handle now, and frees it in the closing phase.
        pub fn close(
            &mut self,
            handle: Handle,
            on_close: impl FnOnce(&mut Loop) -> io::Result<()> + 'static,
        ) {
            assert!(!self.entry(handle).closing, "the handle was closed twice");
            self.entry(handle).closing = true;
            self.stop(handle);
            self.closing.push((handle, Box::new(on_close)));
        }

        fn run_closing(&mut self) -> io::Result<()> {
            for (handle, on_close) in take(&mut self.closing).into_iter().rev() {
                self.entries.remove(&handle);
                on_close(self)?;
            }
            Ok(())
        }
        // ANCHOR_END: close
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
    use mini::{Kind, Loop, Phase};
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = io::pipe()?;
    writer.write_all(b"x")?;
    // ANCHOR: demo
    let mut event_loop = Loop::new()?;
    for (name, kind) in [
        ("check a", Kind::Watcher(Phase::Check)),
        ("check b", Kind::Watcher(Phase::Check)),
        ("poll", Kind::Readable(reader.as_raw_fd())),
        ("prepare", Kind::Watcher(Phase::Prepare)),
        ("idle", Kind::Watcher(Phase::Idle)),
        ("timer", Kind::Timer(0)),
    ] {
        let handle = event_loop.init(kind, move |event_loop, handle| {
            println!("{name}");
            event_loop.close(handle, move |_| writeln!(io::stdout(), "closed {name}"));
            Ok(())
        });
        event_loop.start(handle)?;
    }
    event_loop.run()
    // ANCHOR_END: demo
}

fn main() -> ExitCode {
    if let Err(error) = demo() {
        eprintln!("mini_closing: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
