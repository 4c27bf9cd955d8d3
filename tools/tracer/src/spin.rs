//! Whether a loop spins, and what makes it.

use std::collections::HashMap;
use std::rc::Rc;

use trace::Function;

use crate::findings::{Fault, Findings, MS, SPIN, STUCK, at};
use crate::objects::{Object, join};
use crate::symbols::Place;

/// The polls in a row that have neither waited nor found anything.
#[derive(Default)]
pub struct Spin {
    polls: u64,
    /// How long they took, and when the last began.
    time: u64,
    last: u64,
    /// The time in callbacks.
    work: u64,
    /// The idle handles and timers that ran, by where they were made, and how often.
    suspects: HashMap<(&'static str, Place), (Object, Rc<Function>, u64)>,
}

impl Spin {
    pub fn poll(&mut self, time: u64) {
        if self.polls > 0 {
            // A longer gap is real work, or a wait for a core.
            self.time += (time - self.last).min(MS / 2);
        }
        self.last = time;
        self.polls += 1;
    }

    pub fn callback(&mut self, subject: Object, function: Rc<Function>, time: u64) {
        self.work += time;
        if matches!(subject.noun, "idle" | "timer") {
            let suspect = self.suspects.entry((subject.noun, subject.made.clone()));
            suspect.or_insert((subject, function, 0)).2 += 1;
        }
    }

    pub fn is_recent(&self, time: u64) -> bool {
        self.polls > 0 && self.last + STUCK > time
    }

    /// `run` is where `uv_run` was called.
    pub fn end(&mut self, run: &Place, findings: &mut Findings) {
        let spin = std::mem::take(self);
        let time = spin.time;
        // Slices of real work are what an idle handle is for.
        if spin.polls < SPIN.0 || time < SPIN.1 || spin.work > spin.polls * MS / 2 {
            return;
        }
        let mut causes: Vec<String> = (spin.suspects.values())
            .filter(|(.., calls)| *calls >= spin.polls / 3)
            .map(|(it, function, _)| format!("{}, which calls {function},", it.name_and_place()))
            .collect();
        causes.sort();
        if causes.is_empty() {
            causes.push(format!("the call of uv_run{}", at(run)));
        }
        let cause = join(causes);
        let sentence = format!(
            "The loop spun for at least {} ms, because {cause} kept the poll's timeout at 0.",
            time / MS,
        );
        findings.add(Fault::Spins, cause, time, sentence);
    }
}
