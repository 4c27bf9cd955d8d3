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
/// It needs Linux's `/proc`. On macOS it adopts nobody, and so loses a process whose parent has
/// ended. Elsewhere it finds none. Dropping it signals nobody.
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
    #[cfg(target_os = "macos")]
    strangers: Vec<c_int>,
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
        Ok(Self {
            _exits: exits,
            #[cfg(target_os = "macos")]
            strangers: below(process::id() as c_int, &[]),
        })
    }

    /// Sends `signal` to each of them, and says whether any may be left. Signal 0 only asks.
    /// One that has ended counts until its status has been collected.
    ///
    /// A process that starts during the call may be missed, and all are while `/proc` cannot be
    /// read, as when no descriptor is free. So repeat `SIGKILL` until none is left.
    pub fn signal(&self, signal: c_int) -> bool {
        let Ok(found) = self.find() else { return true };
        for id in &found {
            // SAFETY: this takes no pointers.
            unsafe { libc::kill(*id, signal) };
        }
        !found.is_empty()
    }

    fn find(&self) -> io::Result<Vec<c_int>> {
        if !cfg!(target_os = "linux") {
            #[cfg(target_os = "macos")]
            return Ok(below(process::id() as c_int, &self.strangers));
            #[cfg(not(target_os = "macos"))]
            return Ok(Vec::new());
        }
        let table = Table::since(Instant::now())?;
        let found = match &*family::everyone() {
            Some(family) => family.members(&table),
            None => table.trees(|each| each.parent == process::id() as c_int),
        };
        Ok(found.iter().map(|each| each.identity.0).collect())
    }
}

#[cfg(target_os = "macos")]
fn below(parent: c_int, spared: &[c_int]) -> Vec<c_int> {
    let mut ids = [0; 1024];
    // SAFETY: the size is that of `ids`, in bytes.
    unsafe { libc::proc_listchildpids(parent, ids.as_mut_ptr().cast(), size_of_val(&ids) as _) };
    let children = ids.into_iter().filter(|id| *id > 0 && !spared.contains(id));
    let tree = |id| [id].into_iter().chain(below(id, spared));
    children.flat_map(tree).collect()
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
