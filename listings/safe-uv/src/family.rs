//! Finds a child's descendants on Linux, even those that have left its process group.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use std::{fs, io, process};

/// A process id, and a start time that tells its holders apart.
type Identity = (c_int, u64);

pub(crate) struct Family {
    /// An environment variable that the child has and its descendants inherit, as `NAME=value`.
    pub mark: String,
    /// Once the session has ended, its number may be given to another.
    session_ended: Cell<bool>,
    /// Those found last time. A signal may have killed the parents that led to them.
    known: RefCell<BTreeSet<Identity>>,
}

pub(crate) struct Process {
    pub identity: Identity,
    pub group: c_int,
    parent: c_int,
    session: c_int,
}

impl Family {
    /// The name is unique, so that a descendant that tracks children of its own adds to it.
    pub fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (id, count) = (process::id(), COUNT.fetch_add(1, Relaxed));
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            mark: format!("SAFE_UV_FAMILY_{id}_{count}={}", time.as_nanos()),
            session_ended: Cell::new(false),
            known: RefCell::default(),
        }
    }

    /// The members that have not ended. `leader` is the child, which was given a session.
    pub fn members(&self, leader: c_int, reaped: bool) -> io::Result<Vec<Process>> {
        let mut others = living()?;
        let reused = reaped && others.iter().any(|each| each.identity.0 == leader);
        if reused || !others.iter().any(|each| each.session == leader) {
            self.session_ended.set(true);
        }
        let mut known = self.known.borrow_mut();
        let belongs = |each: &mut Process| {
            each.session == leader && !self.session_ended.get()
                || known.contains(&each.identity)
                || self.has_marked(each.identity.0)
        };
        let mut members: Vec<_> = others.extract_if(.., belongs).collect();
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|each| each.identity.0) {
            members.extend(others.extract_if(.., |each| each.parent == parent));
            next += 1;
        }
        *known = members.iter().map(|each| each.identity).collect();
        Ok(members)
    }

    fn has_marked(&self, id: c_int) -> bool {
        let variables = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        let mut variables = variables.split(|&byte| byte == 0);
        variables.any(|each| each == self.mark.as_bytes())
    }
}

fn living() -> io::Result<Vec<Process>> {
    let mut all = Vec::new();
    for entry in fs::read_dir("/proc")? {
        let entry = entry?;
        let Ok(id) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        match fs::read(entry.path().join("stat")) {
            Ok(stat) => all.extend(parse(id, &String::from_utf8_lossy(&stat))),
            Err(error) if error.raw_os_error() == Some(libc::EMFILE) => return Err(error),
            Err(_) => {} // It has just ended, or is hidden from us.
        }
    }
    Ok(all)
}

/// `None` for a zombie. A process whose first thread has ended looks like one, but has more threads.
fn parse(id: c_int, stat: &str) -> Option<Process> {
    // The program's name comes before these fields, and may contain anything.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let &[state, parent, group, session, .., threads, _, started] = fields.get(..20)? else {
        return None;
    };
    (state != "Z" || threads != "1").then_some(Process {
        identity: (id, started.parse().ok()?),
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        session: session.parse().ok()?,
    })
}
