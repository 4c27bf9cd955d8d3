//! A loop of our own, finished: epoll, timers, watchers, closing, waking and a pool.
//!
//! Linux only: it calls epoll.

use std::io;
use std::process::ExitCode;

pub mod mini {
    use std::collections::{BTreeMap, HashMap, VecDeque};
    use std::fs::File;
    use std::io::{self, Read, Write};
    use std::mem::take;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Arc, Mutex, mpsc};
    use std::thread::{self, JoinHandle};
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
        /// Calls back after a wake-up. `init_async` makes one with its `Waker`.
        Async,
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
        eventfd: Arc<File>,
        /// Each async handle, with its pending flag.
        asyncs: Vec<(Handle, Arc<AtomicBool>)>,
        /// The callbacks of work that has not been reported yet.
        requests: HashMap<u64, LastCallback>,
        pool: Option<Pool>,
    }

    impl Loop {
        pub fn new() -> io::Result<Self> {
            let mut event_loop = Self {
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
                eventfd: Arc::new(eventfd()?),
                asyncs: Vec::new(),
                requests: HashMap::new(),
                pool: None,
            };
            // ANCHOR: new
            let readable = Kind::Readable(event_loop.eventfd.as_raw_fd());
            let wake_up = event_loop.init(readable, |event_loop, _| event_loop.run_asyncs());
            event_loop.set_referenced(wake_up, false);
            event_loop.start(wake_up)?;
            // ANCHOR_END: new
            Ok(event_loop)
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
                Kind::Async => {}
                Kind::Watcher(phase) => {
                    if !self.entry(handle).active {
                        self.watchers[phase as usize].push_front(handle);
                    }
                }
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
                Kind::Async => {}
            }
            self.change(handle, |entry| entry.active = false);
        }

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

        // ANCHOR: run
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

        // ANCHOR: alive
        fn is_alive(&self) -> bool {
            self.is_waiting() || !self.closing.is_empty()
        }

        fn is_waiting(&self) -> bool {
            self.active_handles > 0 || !self.requests.is_empty()
        }
        // ANCHOR_END: alive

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

        fn run_watchers(&mut self, phase: Phase) -> io::Result<()> {
            self.batch = take(&mut self.watchers[phase as usize]);
            while let Some(handle) = self.batch.pop_front() {
                self.watchers[phase as usize].push_back(handle);
                self.call(handle)?;
            }
            Ok(())
        }

        /// Stops the handle now, and frees it in the closing phase.
        pub fn close(
            &mut self,
            handle: Handle,
            on_close: impl FnOnce(&mut Loop) -> io::Result<()> + 'static,
        ) {
            assert!(!self.entry(handle).closing, "the handle was closed twice");
            self.entry(handle).closing = true;
            self.stop(handle);
            self.asyncs.retain(|&(other, _)| other != handle);
            self.closing.push((handle, Box::new(on_close)));
        }

        fn run_closing(&mut self) -> io::Result<()> {
            for (handle, on_close) in take(&mut self.closing).into_iter().rev() {
                self.entries.remove(&handle);
                on_close(self)?;
            }
            Ok(())
        }

        /// Adds an async handle, already started.
        pub fn init_async(
            &mut self,
            callback: impl FnMut(&mut Loop, Handle) -> io::Result<()> + 'static,
        ) -> (Handle, Waker) {
            let handle = self.init(Kind::Async, callback);
            self.change(handle, |entry| entry.active = true);
            let pending = Arc::new(AtomicBool::new(false));
            self.asyncs.push((handle, Arc::clone(&pending)));
            let eventfd = Arc::clone(&self.eventfd);
            (handle, Waker { pending, eventfd })
        }

        // ANCHOR: async
        fn run_asyncs(&mut self) -> io::Result<()> {
            // Reset the counter first, so that a later wake-up ends the next poll.
            self.eventfd.as_ref().read_exact(&mut [0; 8])?;
            for (handle, pending) in self.asyncs.clone() {
                if pending.swap(false, Ordering::SeqCst) && self.entry(handle).active {
                    self.call(handle)?;
                }
            }
            Ok(())
        }
        // ANCHOR_END: async

        // ANCHOR: queue_work
        /// Runs `work` on the pool, and then `after` on the loop, with its result or its panic.
        pub fn queue_work<T: Send + 'static>(
            &mut self,
            work: impl FnOnce() -> T + Send + 'static,
            after: impl FnOnce(&mut Loop, thread::Result<T>) -> io::Result<()> + 'static,
        ) -> io::Result<()> {
            if self.pool.is_none() {
                self.pool = Some(self.start_pool()?);
            }
            let id = self.next_id();
            let (sender, result) = mpsc::channel();
            let job = move || drop(sender.send(catch_unwind(AssertUnwindSafe(work))));
            let report = move |event_loop: &mut Loop| {
                after(event_loop, result.try_recv().expect("the job has run"))
            };
            self.requests.insert(id, Box::new(report));
            let pool = self.pool.as_ref().expect("started above");
            pool.jobs.send((id, Box::new(job))).expect("workers live");
            Ok(())
        }
        // ANCHOR_END: queue_work

        fn start_pool(&mut self) -> io::Result<Pool> {
            // ANCHOR: done
            let (done, finished) = mpsc::channel();
            let (handle, waker) = self.init_async(move |event_loop, _| {
                for id in finished.try_iter().collect::<Vec<u64>>() {
                    let report = event_loop.requests.remove(&id).expect("reported once");
                    report(event_loop)?;
                }
                Ok(())
            });
            self.set_referenced(handle, false);
            // ANCHOR_END: done

            let (jobs, queue) = mpsc::channel();
            let queue = Arc::new(Mutex::new(queue));
            let mut pool = Pool {
                jobs,
                workers: Workers(Vec::new()),
            };
            for _ in 0..4 {
                let (queue, done, waker) = (Arc::clone(&queue), done.clone(), waker.clone());
                let thread = thread::Builder::new().spawn(move || worker(&queue, &done, &waker))?;
                pool.workers.0.push(thread);
            }
            Ok(pool)
        }
    }

    // ANCHOR: waker
    /// The one part of a loop that other threads may hold.
    #[derive(Clone)]
    pub struct Waker {
        pending: Arc<AtomicBool>,
        eventfd: Arc<File>,
    }

    impl Waker {
        pub fn wake(&self) {
            if !self.pending.swap(true, Ordering::SeqCst) {
                let written = self.eventfd.as_ref().write_all(&1u64.to_ne_bytes());
                written.expect("the counter is far from full");
            }
        }
    }
    // ANCHOR_END: waker

    type Job = (u64, Box<dyn FnOnce() + Send>);

    /// Fields drop in order: closing `jobs` is what lets the workers end.
    struct Pool {
        jobs: mpsc::Sender<Job>,
        workers: Workers,
    }

    struct Workers(Vec<JoinHandle<()>>);

    impl Drop for Workers {
        fn drop(&mut self) {
            for thread in self.0.drain(..) {
                let _ = thread.join();
            }
        }
    }

    // ANCHOR: worker
    fn worker(queue: &Mutex<mpsc::Receiver<Job>>, done: &mpsc::Sender<u64>, waker: &Waker) {
        loop {
            // The lock is released at the end of this statement, before the job runs.
            let next = queue.lock().expect("no job runs under the lock").recv();
            let Ok((id, job)) = next else { return };
            job();
            // Nobody is listening if `run` has ended with an error.
            let _ = done.send(id);
            waker.wake();
        }
    }
    // ANCHOR_END: worker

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

    fn eventfd() -> io::Result<File> {
        let flags = libc::EFD_CLOEXEC | libc::EFD_NONBLOCK;
        // SAFETY: the call takes no pointers, and nothing else owns the new descriptor.
        unsafe { or_errno(libc::eventfd(0, flags)).map(|fd| File::from_raw_fd(fd)) }
    }
}

fn demo() -> io::Result<()> {
    use mini::Loop;
    use std::thread;

    // ANCHOR: demo
    let mut event_loop = Loop::new()?;
    let (_, waker) = event_loop.init_async(|event_loop, handle| {
        println!("woken by another thread");
        event_loop.close(handle, |_| Ok(()));
        let work = || (1..=1000).sum::<u32>();
        event_loop.queue_work(work, |_, result| {
            let sum = result.map_err(|_| io::Error::other("the work panicked"))?;
            println!("the pool says {sum}");
            Ok(())
        })
    });
    let sender = thread::spawn(move || waker.wake());
    event_loop.run()?;
    // ANCHOR_END: demo
    sender.join().expect("the sender does not panic");
    Ok(())
}

fn main() -> ExitCode {
    if let Err(error) = demo() {
        eprintln!("mini_loop: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
