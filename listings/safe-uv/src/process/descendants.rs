//! Every process below this one, whichever group it has moved to.

use std::ffi::{c_int, c_void};
use std::time::Instant;
use std::{io, process, ptr};

use libuv_sys2::{
    uv_handle_t, uv_handle_type_UV_PROCESS as UV_PROCESS, uv_is_active, uv_process_t, uv_walk,
};

use crate::process::family::{self, Family, Table};
use crate::{Loop, Signal};

/// The processes that this one starts from here on, and all that those start. Unix only.
///
/// While it exists, a descendant whose parent ends becomes a child of this process, so that even
/// a daemon can be found. The loop collects the status of every new child that it did not start
/// itself. So make only one, and start children only on that loop: a `wait` elsewhere may fail.
///
/// Children that the process had already, perhaps from before an `exec`, are left alone with all
/// that they start. An orphan might then be theirs, so it counts only if it can be traced to a new
/// child in the ways that `track_descendants` uses, and new children get its variable.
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
    _exits: Signal,
}

impl Descendants {
    /// Starts to adopt orphans. This does not keep the loop running.
    ///
    /// # Errors
    /// On Linux, if `/proc` cannot be read.
    pub fn adopt(event_loop: &Loop) -> io::Result<Self> {
        let exits = Signal::new(event_loop)?;
        exits.set_referenced(false);
        if cfg!(target_os = "linux") {
            let strangers = family::children().map_err(|error| {
                let cause = format!("cannot read /proc: {}", crate::error_text(&error));
                io::Error::new(error.kind(), cause)
            })?;
            let family = (!strangers.is_empty()).then(Family::new);
            exits.start(libc::SIGCHLD, move |event_loop, _| {
                reap(event_loop, strangers.clone())
            })?;
            set_subreaper(true)?;
            *family::everyone() = family;
        }
        Ok(Self { _exits: exits })
    }

    /// Sends `signal` to each of them, and says whether any may be left. Signal 0 only asks.
    /// One that has ended counts until its status has been collected.
    ///
    /// A process that starts during the call may be missed, and all are while `/proc` cannot be
    /// read, as when no descriptor is free. So repeat `SIGKILL` until none is left.
    pub fn signal(&self, signal: c_int) -> bool {
        if !cfg!(target_os = "linux") {
            return false;
        }
        let Ok(table) = Table::since(Instant::now()) else {
            return true;
        };
        let found = match &*family::everyone() {
            Some(family) => family.members(&table),
            None => table.trees(|each| each.parent == process::id() as c_int),
        };
        for each in &found {
            // SAFETY: this takes no pointers.
            unsafe { libc::kill(each.identity.0, signal) };
        }
        !found.is_empty()
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        let _ = set_subreaper(false);
        *family::everyone() = None;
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
    let children = family::children().unwrap_or_default();
    for id in children.iter().filter(|id| !spared.contains(id)) {
        // SAFETY: a null status is allowed.
        unsafe { libc::waitpid(*id, ptr::null_mut(), libc::WNOHANG) };
    }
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
