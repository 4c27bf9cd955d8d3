//! The program's handles and requests, by address.

use std::collections::{BTreeMap, HashMap};

use crate::symbols::Place;

const ACTIVE: u64 = 1;
const REFERENCED: u64 = 2;
const CLOSING: u64 = 4;

/// How many closed handles are remembered, in case one is closed again.
const MOST_CLOSED: usize = 50_000;

#[derive(Clone, Default)]
pub struct Object {
    pub noun: &'static str,
    /// Counted from 1 for each noun.
    pub number: u64,
    pub made: Place,
    pub event_loop: u64,
    pub is_request: bool,
    pub flags: u64,
    /// Whether it waits for clients or the like.
    pub serves: bool,
    /// Whether it is the async handle with which `await-uv` keeps a loop alive for its tasks.
    pub holds_for_tasks: bool,
    /// Where `uv_close` was called, if it has been.
    pub closed: Option<Place>,
    /// How many writes have joined its queue since that was empty, and its bytes after the first.
    pub backlog: (u64, u64),
}

#[derive(Default)]
pub struct Objects {
    pub open: HashMap<u64, Object>,
    pub closed: HashMap<u64, Object>,
    counts: HashMap<&'static str, u64>,
    /// Whether the program has made any handle but a signal watcher.
    has_other_handles: bool,
}

impl Object {
    pub fn name(&self) -> String {
        format!("{} {}", self.noun, self.number)
    }

    pub fn name_and_place(&self) -> String {
        self.name() + &made_at(self.noun, &self.made)
    }

    pub fn state(&self) -> String {
        let word = |flag, set, clear| if self.flags & flag != 0 { set } else { clear };
        let words = [
            word(ACTIVE, "active", "inactive"),
            word(REFERENCED, ", referenced", ", unreferenced"),
            word(CLOSING, ", closing", ""),
        ];
        words.concat()
    }

    pub fn keeps_the_loop_alive(&self) -> bool {
        self.is_request || self.flags == ACTIVE | REFERENCED || self.flags & CLOSING != 0
    }
}

impl Objects {
    pub fn add(&mut self, address: u64, mut object: Object) {
        let count = self.counts.entry(object.noun).or_default();
        *count += 1;
        object.number = *count;
        self.has_other_handles |= !object.is_request && object.noun != "signal";
        self.closed.remove(&address);
        self.open.insert(address, object);
    }

    /// Notes that `await-uv` has made its handles, which are not the program's.
    pub fn enter_runtime(&mut self, async_handle: u64) {
        self.has_other_handles = false;
        (self.open.entry(async_handle)).and_modify(|it| it.holds_for_tasks = true);
    }

    /// Undoes `add`, for a call that failed.
    pub fn withdraw(&mut self, address: u64) {
        if let Some(object) = self.open.remove(&address)
            && self.counts[object.noun] == object.number
        {
            self.counts.insert(object.noun, object.number - 1);
        }
    }

    pub fn finish(&mut self, address: u64) {
        if self.closed.len() == MOST_CLOSED {
            self.closed.clear();
        }
        let handle = self.open.remove(&address).filter(|it| !it.is_request);
        self.closed.extend(handle.map(|handle| (address, handle)));
    }

    pub fn get(&self, address: u64) -> Option<&Object> {
        self.open
            .get(&address)
            .or_else(|| self.closed.get(&address))
    }

    /// Whether the program waits for the world outside, as a correct one may do for ever.
    pub fn are_serving(&self) -> bool {
        let serves = |it: &Object| it.serves || (it.noun == "signal" && !self.has_other_handles);
        let mut all = self.open.values();
        all.any(|it| serves(it) && it.flags == ACTIVE | REFERENCED)
    }

    pub fn on(&self, event_loop: u64) -> impl Iterator<Item = &Object> {
        let all = self.open.values();
        all.filter(move |object| object.event_loop == event_loop)
    }
}

fn made_at(noun: &str, place: &Place) -> String {
    let made = if noun == "task" { "spawned" } else { "made" };
    place
        .iter()
        .map(|at| format!(" ({made} at {at})"))
        .collect()
}

/// Names each object and its place. A crowd from one place is counted.
pub fn list<'a>(objects: impl Iterator<Item = &'a Object>) -> String {
    let mut groups: BTreeMap<_, Vec<&Object>> = BTreeMap::new();
    for object in objects {
        let group = groups.entry((object.noun, &object.made));
        group.or_default().push(object);
    }
    let describe = |((noun, made), mut group): ((_, &Place), Vec<&Object>)| {
        group.sort_by_key(|object| object.number);
        let mut names: Vec<String> = group.iter().take(8).map(|it| it.name()).collect();
        names.extend((group.len() > 8).then(|| format!("{} more", group.len() - 8)));
        join(names) + &made_at(noun, made)
    };
    join(groups.into_iter().map(describe).collect())
}

/// `a, b and c`.
pub fn join(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        return last;
    }
    format!("{} and {last}", items.join(", "))
}
