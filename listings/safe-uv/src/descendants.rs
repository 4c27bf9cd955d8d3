//! Every process below this one, whichever group it has moved to.

use std::ffi::{c_int, c_void};
use std::{fs, io, ptr};

use libuv_sys2::{
    uv_handle_t, uv_handle_type_UV_PROCESS as UV_PROCESS, uv_is_active, uv_process_t, uv_walk,
};

use crate::{Loop, Signal};

/// The processes that this one starts from here on, and all that those start. Unix only.
///
/// While it exists, a descendant whose parent ends becomes a child of this process, so that even
/// a daemon can be found. The loop collects the status of every new child that it did not start
/// itself. So make only one, and start children only on that loop: a `wait` elsewhere may fail.
///
/// The children stay in your process group, and so keep the terminal. To tell one child's
/// descendants from another's, see [`Command::track_descendants`](crate::Command::track_descendants).
///
/// It needs Linux's `/proc`. Elsewhere it finds no process, and you have only
/// [`Child::signal_group`](crate::Child::signal_group). Dropping it signals nobody.
/// Keep it and its loop until no descendant is left: an adopted one that ends later stays a zombie.
///
/// ```
/// use safe_uv::{Command, Descendants, Loop};
///
/// let event_loop = Loop::new()?;
/// let descendants = Descendants::adopt(&event_loop)?;
/// let _shell = Command::new("sh").args(["-c", "sleep 2 &"]).spawn(&event_loop, |_, _, _| {})?;
/// event_loop.run()?;
/// assert_eq!(descendants.signal(libc::SIGKILL), cfg!(target_os = "linux"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Descendants {
    /// The children that the process had already, perhaps from before an `exec`.
    strangers: Vec<c_int>,
    _exits: Signal,
}

impl Descendants {
    /// Starts to adopt orphans. This does not keep the loop running.
    pub fn adopt(event_loop: &Loop) -> io::Result<Self> {
        let strangers = children("self");
        let (exits, spared) = (Signal::new(event_loop)?, strangers.clone());
        exits.start(libc::SIGCHLD, move |event_loop, _| {
            reap(event_loop, spared.clone())
        })?;
        exits.set_referenced(false);
        set_subreaper(true)?;
        Ok(Self {
            strangers,
            _exits: exits,
        })
    }

    /// Sends `signal` to each of them, and says whether there were any. Signal 0 only asks.
    /// One that has ended counts until its status has been collected.
    ///
    /// A process that starts during the call may be missed, so repeat `SIGKILL` until none is left.
    pub fn signal(&self, signal: c_int) -> bool {
        let mut found = children("self");
        found.retain(|id| !self.strangers.contains(id));
        // List them all first, since a process that dies hands its children on.
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            found.extend(children(&parent.to_string()));
            next += 1;
        }
        for &id in &found {
            // SAFETY: this takes no pointers.
            unsafe { libc::kill(id, signal) };
        }
        !found.is_empty()
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        let _ = set_subreaper(false);
    }
}

/// Collects each child that has ended, except the `spared` and those that libuv waits for.
fn reap(event_loop: &Loop, mut spared: Vec<c_int>) {
    unsafe extern "C" fn spare(handle: *mut uv_handle_t, spared: *mut c_void) {
        // SAFETY: the handle is in the loop's list, and `reap` lends its vector.
        unsafe {
            if (*handle).type_ == UV_PROCESS && uv_is_active(handle) != 0 {
                (*spared.cast::<Vec<c_int>>()).push((*handle.cast::<uv_process_t>()).pid);
            }
        }
    }
    // SAFETY: a borrowed loop is open, and the walk ends before `spared` is used again.
    unsafe { uv_walk(event_loop.raw(), Some(spare), (&raw mut spared).cast()) };
    for id in children("self").iter().filter(|id| !spared.contains(id)) {
        // SAFETY: a null status is allowed.
        unsafe { libc::waitpid(*id, ptr::null_mut(), libc::WNOHANG) };
    }
}

fn children(parent: &str) -> Vec<c_int> {
    let threads = fs::read_dir(format!("/proc/{parent}/task"));
    let mut found = Vec::new();
    for thread in threads.into_iter().flatten().flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        found.extend(list.split_whitespace().flat_map(str::parse::<c_int>));
    }
    found
}

#[cfg(target_os = "linux")]
fn set_subreaper(on: bool) -> io::Result<()> {
    // SAFETY: this option takes no pointers.
    match unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, usize::from(on)) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn set_subreaper(_: bool) -> io::Result<()> {
    Ok(())
}
