//! A loop of our own, stage 1: waiting for descriptors with epoll.
//!
//! Linux only: it calls epoll.

use std::io;
use std::process::ExitCode;

pub mod mini {
    use std::collections::{HashMap, VecDeque};
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

    // ANCHOR: types
    /// Names one entry of the loop that made it. Numbers are never used again.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Handle(u64);

    #[derive(Clone, Copy)]
    pub enum Kind {
        /// Calls back while the descriptor can be read. Keep it open until you stop the handle.
        Readable(RawFd),
    }

    type Callback = Box<dyn FnMut(&mut Loop, Handle) -> io::Result<()>>;

    struct Entry {
        kind: Kind,
        /// Empty while the callback is running.
        callback: Option<Callback>,
        active: bool,
    }

    pub struct Loop {
        epoll: OwnedFd,
        entries: HashMap<Handle, Entry>,
        last_id: u64,
        active_handles: usize,
        /// The handles still waiting for their turn in the current phase.
        batch: VecDeque<Handle>,
    }
    // ANCHOR_END: types

    impl Loop {
        pub fn new() -> io::Result<Self> {
            Ok(Self {
                epoll: epoll_create()?,
                entries: HashMap::new(),
                last_id: 0,
                active_handles: 0,
                batch: VecDeque::new(),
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
            };
            self.entries.insert(handle, entry);
            handle
        }

        // ANCHOR: start
        pub fn start(&mut self, handle: Handle) -> io::Result<()> {
            match self.entry(handle).kind {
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
            }
            self.change(handle, |entry| entry.active = false);
        }
        // ANCHOR_END: start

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
            while self.active_handles > 0 {
                self.poll(-1)?;
            }
            Ok(())
        }

        fn poll(&mut self, timeout: i32) -> io::Result<()> {
            self.batch = epoll_wait(&self.epoll, timeout)?;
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
        // ANCHOR_END: run

        fn entry(&mut self, handle: Handle) -> &mut Entry {
            self.entries.get_mut(&handle).expect("no such handle")
        }

        fn next_id(&mut self) -> u64 {
            self.last_id += 1;
            self.last_id
        }
    }

    fn or_errno(result: i32) -> io::Result<i32> {
        if result < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(result)
    }

    // ANCHOR: create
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
    // ANCHOR_END: create

    // ANCHOR: wait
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
    // ANCHOR_END: wait
}

fn demo() -> io::Result<()> {
    use mini::{Kind, Loop};
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::{AsRawFd, BorrowedFd};

    // `Stdin` reads ahead into a buffer that epoll cannot see. A `File` does not.
    // SAFETY: Rust opens descriptor 0 before `main` if it is closed, and nothing here closes it.
    let stdin = unsafe { BorrowedFd::borrow_raw(libc::STDIN_FILENO) };
    let mut input = File::from(stdin.try_clone_to_owned()?);
    // ANCHOR: demo
    let mut event_loop = Loop::new()?;
    let readable = Kind::Readable(input.as_raw_fd());
    let reader = event_loop.init(readable, move |event_loop, handle| {
        let mut bytes = [0; 4];
        match input.read(&mut bytes)? {
            0 => {
                println!("end of input");
                event_loop.stop(handle);
            }
            count => println!("read \"{}\"", bytes[..count].escape_ascii()),
        }
        Ok(())
    });
    event_loop.start(reader)?;
    event_loop.run()
    // ANCHOR_END: demo
}

fn main() -> ExitCode {
    if let Err(error) = demo() {
        eprintln!("mini_poll: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
