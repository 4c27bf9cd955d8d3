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

/// Waits until no child is left, not even a zombie, and then for the threads that
/// the library has let go of, whose memory valgrind would report.
pub fn wait_for_stragglers() {
    #[cfg(unix)]
    {
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: zeroes are a valid `siginfo_t`. With these options nothing is reaped.
        let has_child =
            || unsafe { libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), options) == 0 };
        let has_thread = || {
            let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten();
            let mut names = threads.flat_map(|each| std::fs::read(each?.path().join("comm")));
            names.any(|name| name.starts_with(b"safe-uv"))
        };
        while has_child() || has_thread() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}

/// In a child that runs the same scenario again with `ROLE` set, plays that role and exits.
pub fn play_role() {
    use std::io::{Write, copy, stdin, stdout};
    match std::env::var("ROLE").as_deref() {
        Err(_) => return,
        Ok("cat") => _ = copy(&mut stdin(), &mut stdout()).unwrap(),
        Ok("sleep") => std::thread::sleep(std::time::Duration::from_secs(100)),
        Ok(_) => {
            let arguments: Vec<_> = std::env::args().skip(1).collect();
            print!("{arguments:?} {:?}", std::env::var("REMOVED").ok());
            eprint!("{}", std::env::current_dir().unwrap().display());
        }
    }
    stdout().flush().unwrap();
    std::process::exit(3);
}

/// A pseudo-terminal of 80 by 24: the master side, and the side that a program uses.
#[cfg(unix)]
pub fn terminal() -> (std::fs::File, std::fs::File) {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    let mut options = std::fs::File::options();
    options.read(true).write(true).custom_flags(libc::O_NOCTTY);
    // Not `openpty`, whose `ioctl` makes an older valgrind print a warning.
    let master = options.open("/dev/ptmx").unwrap();
    let number = master.as_raw_fd();
    // SAFETY: the master is open, no other thread calls `ptsname`, and zeroes are a valid size.
    unsafe {
        assert_eq!((libc::grantpt(number), libc::unlockpt(number)), (0, 0));
        let name = std::ffi::CStr::from_ptr(libc::ptsname(number));
        let slave = options.open(name.to_str().unwrap()).unwrap();
        let mut size: libc::winsize = std::mem::zeroed();
        (size.ws_col, size.ws_row) = (80, 24);
        assert_eq!(libc::ioctl(number, libc::TIOCSWINSZ, &size), 0);
        (master, slave)
    }
}

/// Runs a child that gets `signal` between its fork and its exec.
#[cfg(unix)]
pub fn signal_a_child(signal: i32) -> std::process::ExitStatus {
    use std::os::unix::process::CommandExt;
    let mut command = std::process::Command::new("true");
    // SAFETY: `raise` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::raise(signal);
            Ok(())
        });
    }
    command.status().unwrap()
}
