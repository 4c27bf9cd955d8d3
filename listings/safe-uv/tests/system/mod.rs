//! What the tests of `safe-uv` and `await-uv` do differently on each system.
#![allow(dead_code, reason = "each test program uses a part")]

/// Two signals that do nothing unless they are watched. On Windows, SIGBREAK and SIGHUP.
#[cfg(unix)]
pub const SIGNALS: [i32; 2] = [libc::SIGURG, libc::SIGWINCH];
#[cfg(windows)]
pub const SIGNALS: [i32; 2] = [21, 1];

/// Sends this process a signal. Windows has no way to reach one process alone,
/// so there this makes the call that libuv's console handler would.
pub fn raise(signal: i32) {
    #[cfg(unix)]
    use libc::raise as send;
    #[cfg(windows)]
    unsafe extern "C" {
        #[link_name = "uv__signal_dispatch"]
        fn send(signal: i32) -> i32;
    }
    // SAFETY: it takes no pointers, and every caller has made a loop, which sets up libuv's lock.
    unsafe { send(signal) };
}

/// How many descriptors are open. Windows has no such list.
pub fn descriptors() -> Option<usize> {
    cfg!(unix).then(|| std::fs::read_dir("/dev/fd").unwrap().count())
}

/// Tells threads apart. `thread::current` would leave an allocation for valgrind to find.
pub fn thread_id() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| std::ptr::from_ref(place).addr())
}

/// An empty folder, removed when this is dropped. `tempfile` would leave
/// its random generator's allocation for valgrind to find.
pub struct Folder(std::path::PathBuf);

impl Folder {
    pub fn new() -> Self {
        let attempt = |number: u32| {
            let name = format!("safe-uv-{}-{number}", std::process::id());
            let path = std::env::temp_dir().join(name);
            std::fs::create_dir(&path).ok().map(|()| Self(path))
        };
        (0..100).find_map(attempt).expect("a temporary folder")
    }
}

impl std::ops::Deref for Folder {
    type Target = std::path::Path;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}
