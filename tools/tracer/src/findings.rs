//! The faults that the tracer knows: when each counts as one, and how it is worded.

use trace::{Finding, Function};

use crate::objects::Object;
use crate::symbols::Place;

pub const MS: u64 = 1_000_000;
/// A callback or a job is long from here, not counting its waits for a core.
pub const LONG: u64 = 50 * MS;
/// One that has not returned cannot report those waits, so it gets more time.
pub const STUCK: u64 = 500 * MS;
/// A job has been held up once it has queued for this long.
pub const HELD_UP: u64 = 100 * MS;
/// A loop spins after this many polls in a row that neither wait nor find anything, over at least this long.
pub const SPIN: (u64, u64) = (1000, 100 * MS);
/// A write queue is growing once this many writes have added this many bytes, without it emptying.
pub const BACKLOG: (u64, u64) = (8, 4 << 20);
const MOST_FINDINGS: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Blocks,
    NeverEnds,
    TasksWait,
    Busy,
    Spins,
    PoolFull,
    QueueGrows,
    ClosedTwice,
    OtherThread,
}

impl Fault {
    fn entry(self) -> &'static str {
        match self {
            Self::Blocks => "callbacks.html#every-callback-is-late-one-of-them-blocks-the-loop",
            Self::NeverEnds => "running.html#the-program-never-exits-uv_run-does-not-return",
            Self::TasksWait => "running.html#a-task-waits-for-ever-block_on-does-not-return",
            Self::Busy => "running.html#uv_loop_close-returns-uv_ebusy-resource-busy-or-locked",
            Self::Spins => "running.html#100-cpu-while-nothing-is-happening",
            Self::PoolFull => "callbacks.html#file-and-dns-callbacks-stall-while-jobs-run",
            Self::QueueGrows => "io.html#memory-grows-without-limit-with-a-slow-client",
            Self::ClosedTwice => "crashes.html#uv_close-assertion-uv__is_closinghandle-failed",
            Self::OtherThread => {
                "running.html#uv_stop-or-uv_timer_start-from-another-thread-has-no-effect"
            }
        }
    }
}

/// The worst case of each fault at each site.
#[derive(Default)]
pub struct Findings(Vec<Case>);

struct Case {
    fault: Fault,
    site: String,
    size: u64,
    sentence: String,
}

impl Findings {
    pub fn add(&mut self, fault: Fault, site: String, size: u64, sentence: String) {
        let mut cases = self.0.iter();
        let known = cases.position(|it| it.fault == fault && it.site == site);
        let case = Case {
            fault,
            site,
            size,
            sentence,
        };
        match known {
            Some(index) if self.0[index].size < size => self.0[index] = case,
            None if self.0.len() < MOST_FINDINGS => self.0.push(case),
            _ => {}
        }
    }

    pub fn retract(&mut self, fault: Fault, site: &str) {
        self.0.retain(|it| it.fault != fault || it.site != site);
    }

    pub fn blocks(&mut self, function: &Function, subject: &Object, time: u64, returned: bool) {
        let sentence = format!(
            "{function} blocked the loop for {} ms{}, in a callback of {}.",
            time / MS,
            if returned {
                ""
            } else {
                " and had not returned"
            },
            subject.name_and_place(),
        );
        self.add(Fault::Blocks, function.to_string(), time, sentence);
    }

    pub fn closed_twice(&mut self, handle: &Object, first: &Place, second: &Place) {
        let (name, first, second) = (handle.name_and_place(), at(first), at(second));
        let sentence = format!("{name} was closed twice: first{first}, and again{second}.");
        self.add(Fault::ClosedTwice, second, 0, sentence);
    }

    pub fn other_thread(&mut self, api: &str, on: Option<&Object>, call: &Place, run: &Place) {
        let on = on.map_or("the loop".into(), Object::name_and_place);
        let (call, run) = (at(call), at(run));
        let sentence = format!(
            "uv_{api} was called on {on} from another thread{call}, while the loop was running{run}."
        );
        self.add(Fault::OtherThread, call, 0, sentence);
    }

    pub fn queue_grows(&mut self, stream: &Object, bytes: u64) {
        let name = stream.name_and_place();
        let sentence = format!("The write queue of {name} kept growing, to {bytes} bytes.");
        self.add(Fault::QueueGrows, at(&stream.made), bytes, sentence);
    }

    pub fn into_vec(self) -> Vec<Finding> {
        let finding = |case: Case| Finding {
            sentence: case.sentence,
            entry: format!("troubleshooting/{}", case.fault.entry()),
        };
        self.0.into_iter().map(finding).collect()
    }
}

pub fn at(place: &Place) -> String {
    place.iter().map(|place| format!(" at {place}")).collect()
}
