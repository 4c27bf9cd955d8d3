//! Finds descendants in Linux's `/proc`. No other module reads it for processes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};
use std::{fs, io, process};

const MARK: &str = "SAFE_UV_FAMILY_";

/// A process id, and a start time that tells its holders apart.
type Identity = (c_int, u64);

pub(crate) struct Process {
    pub identity: Identity,
    pub parent: c_int,
    pub group: c_int,
    session: c_int,
    /// A zombie: only its status is left.
    pub ended: bool,
    marks: Vec<String>,
}

/// Every process, as it was at one time.
pub(crate) struct Table {
    taken: Instant,
    processes: Vec<Process>,
}

/// Some children, and all that descend from them.
pub(crate) struct Family {
    /// An environment variable that the children have and their descendants inherit, as `NAME=value`.
    mark: String,
    /// Each child, until it and any session that it led have ended.
    roots: RefCell<Vec<Identity>>,
    /// Those found last time. A signal may have killed the parents that led to them.
    known: RefCell<BTreeSet<Identity>>,
    died_out: Cell<bool>,
    /// An earlier table would lack the latest child.
    pub spawned: Cell<Instant>,
}

/// The family that every new child joins, while a `Descendants` needs one.
pub(crate) fn everyone() -> MutexGuard<'static, Option<Family>> {
    static FAMILY: Mutex<Option<Family>> = Mutex::new(None);
    FAMILY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The variables for a child that is about to start.
pub(crate) fn marks(own: Option<&Family>) -> Vec<String> {
    let everyone = everyone();
    let families = everyone.iter().chain(own);
    families.map(|family| family.mark.clone()).collect()
}

/// Records a child that has just started.
pub(crate) fn enrol(own: Option<&Family>, id: c_int) {
    for family in everyone().iter().chain(own) {
        let child = Process::read(id).ok().flatten().map(|child| child.identity);
        family.roots.borrow_mut().extend(child);
        family.spawned.set(Instant::now());
    }
}

pub(crate) fn can_be_found() -> bool {
    cfg!(target_os = "linux") && Path::new("/proc/self/stat").exists()
}

impl Family {
    /// The name is unique, so that a descendant that tracks children of its own adds to it.
    pub fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (id, count) = (process::id(), COUNT.fetch_add(1, Relaxed));
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            mark: format!("{MARK}{id}_{count}={}", time.as_nanos()),
            roots: RefCell::default(),
            known: RefCell::default(),
            died_out: Cell::new(false),
            spawned: Cell::new(Instant::now()),
        }
    }

    /// Whether the last look found nobody, so that nobody is left to start a new member.
    pub fn has_died_out(&self) -> bool {
        self.died_out.get()
    }

    pub fn members<'a>(&self, table: &'a Table) -> Vec<&'a Process> {
        let (mut roots, mut known) = (self.roots.borrow_mut(), self.known.borrow_mut());
        // Once a process and its session have both ended, their number may be given to another.
        roots.retain(|&root| match table.find(root.0) {
            Some(holder) => holder.identity == root,
            None => table.processes.iter().any(|each| each.session == root.0),
        });
        let members = table.trees(|each| {
            let ids = [each.identity.0, each.session];
            roots.iter().any(|root| ids.contains(&root.0))
                || known.contains(&each.identity)
                || each.marks.contains(&self.mark)
        });
        *known = members.iter().map(|each| each.identity).collect();
        self.died_out.set(members.iter().all(|each| each.ended));
        members
    }
}

impl Table {
    /// A table that was begun after `asked`. Callers that ask together share one.
    pub fn since(asked: Instant) -> io::Result<Rc<Self>> {
        thread_local!(static LATEST: Cell<Option<Rc<Table>>> = const { Cell::new(None) });
        let table = match LATEST.try_with(Cell::take) {
            Ok(Some(table)) if table.taken > asked => table,
            _ => Rc::new(Self::read()?),
        };
        let _ = LATEST.try_with(|latest| latest.set(Some(Rc::clone(&table))));
        Ok(table)
    }

    fn read() -> io::Result<Self> {
        let (taken, mut processes) = (Instant::now(), Vec::new());
        let ours = Process::read(process::id() as c_int)?.ok_or(io::ErrorKind::NotFound)?;
        for entry in fs::read_dir("/proc")? {
            let id = entry?.file_name().to_string_lossy().parse();
            // One that is older than we are is no descendant.
            if let Ok(id) = id
                && let Some(mut process) = Process::read(id)?
                && process.identity.1 >= ours.identity.1
            {
                let variables = read(id, "environ")?;
                let marks = variables.split('\0').filter(|each| each.starts_with(MARK));
                process.marks = marks.map(String::from).collect();
                processes.push(process);
            }
        }
        Ok(Self { taken, processes })
    }

    fn find(&self, id: c_int) -> Option<&Process> {
        self.processes.iter().find(|each| each.identity.0 == id)
    }

    /// The chosen processes, and then all below them.
    pub fn trees(&self, chosen: impl Fn(&Process) -> bool) -> Vec<&Process> {
        let (mut found, mut others): (Vec<_>, Vec<_>) =
            self.processes.iter().partition(|each| chosen(each));
        let mut next = 0;
        while let Some(parent) = found.get(next).map(|each| each.identity.0) {
            found.extend(others.extract_if(.., |each| each.parent == parent));
            next += 1;
        }
        found
    }
}

impl Process {
    fn read(id: c_int) -> io::Result<Option<Self>> {
        Ok(Self::parse(id, &read(id, "stat")?))
    }

    fn parse(id: c_int, stat: &str) -> Option<Self> {
        // The program's name comes before these fields, and may contain anything.
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let &[state, parent, group, session, .., threads, _, started] = fields.get(..20)? else {
            return None;
        };
        Some(Self {
            identity: (id, started.parse().ok()?),
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            session: session.parse().ok()?,
            // A process whose first thread has ended looks like a zombie, but has more threads.
            ended: state == "Z" && threads == "1",
            marks: Vec::new(),
        })
    }
}

/// The ids of our own children, which cost far less than a table.
#[cfg(unix)]
pub(crate) fn children() -> io::Result<Vec<c_int>> {
    let mut found = Vec::new();
    for thread in fs::read_dir("/proc/self/task")? {
        let file = format!("task/{}/children", thread?.file_name().display());
        let list = read(process::id() as c_int, &file)?;
        found.extend(list.split_whitespace().flat_map(str::parse::<c_int>));
    }
    Ok(found)
}

/// The file is empty if its process has just ended, or is hidden from us.
fn read(id: c_int, file: &str) -> io::Result<String> {
    let absent = [libc::ENOENT, libc::ESRCH, libc::EACCES, libc::EPERM].map(Some);
    match fs::read(format!("/proc/{id}/{file}")) {
        Err(error) if absent.contains(&error.raw_os_error()) => Ok(String::new()),
        bytes => Ok(String::from_utf8_lossy(&bytes?).into_owned()),
    }
}
