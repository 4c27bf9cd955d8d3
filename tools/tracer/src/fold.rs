//! Turns one loop's events into steps, and folds quiet iterations away.

use std::collections::HashMap;
use std::mem;

use trace::{Callback, Change, Line, Phase, Step};

use crate::findings::LONG;
use crate::objects::join;
use crate::symbols::Place;

const MODES: [&str; 3] = ["UV_RUN_DEFAULT", "UV_RUN_ONCE", "UV_RUN_NOWAIT"];
const MOST_STEPS: usize = 10_000;
const MOST_OUTPUT: usize = 1_000_000;
/// How many silent iterations with the same callbacks are shown before the rest are folded.
const REPEATS: u64 = 3;

/// A point in `uv_run`, in the order of hooks.c.
#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    Run,
    Return,
    /// After the timers.
    Next,
    Begin(Phase),
}

impl Point {
    pub fn numbered(number: u64) -> Self {
        use Phase::*;
        let phases = [Idle, Prepare, Poll, Pending, Check, Closing, Timers];
        match number {
            0 => Self::Run,
            1 => Self::Return,
            2 => Self::Next,
            _ => Self::Begin(phases[number as usize - 3]),
        }
    }
}

#[derive(Default)]
pub struct Folder {
    /// The steps that will not change again.
    pub steps: Vec<Step>,
    /// The limit at which steps stopped being kept.
    pub full: Option<String>,
    current: Step,
    /// The earlier steps of this iteration, while it may yet be folded.
    earlier: Vec<Step>,
    /// Whether this iteration has printed or changed something.
    is_loud: bool,
    iterations: u64,
    /// The iterations that are being folded: how many, the last one's timeout, and their callbacks.
    quiet: Option<(u64, Option<i32>, Vec<String>)>,
    /// The callbacks of the last silent iteration that had any, and how many in a row had those.
    repeated: (Vec<String>, u64),
    /// Each handle's state, as last shown.
    states: HashMap<String, String>,
    unfinished_line: Vec<u8>,
    printed: usize,
}

impl Folder {
    pub fn output(&mut self, bytes: &[u8], place: Place) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.full.is_some() {
                return;
            }
            self.unfinished_line.extend(piece);
            self.printed += piece.len();
            if piece.ends_with(b"\n") {
                self.end_line(&place);
            }
            if self.printed >= MOST_OUTPUT {
                self.stop(format!("{MOST_OUTPUT} bytes of output"));
            }
        }
    }

    fn end_line(&mut self, place: &Place) {
        let bytes = mem::take(&mut self.unfinished_line);
        // A program's escape sequences must not act on the reader's terminal.
        let visible = |c: char| match c.is_control() && c != '\t' {
            true => c.escape_default().collect(),
            false => c.to_string(),
        };
        for line in String::from_utf8_lossy(&bytes).lines() {
            self.current.output.push(Line {
                text: line.chars().map(visible).collect(),
                place: place.as_deref().map(String::from),
            });
        }
    }

    pub fn change(&mut self, name: String, state: String, made: &Place) {
        let changes = &mut self.current.changes;
        if let Some(change) = changes.iter_mut().rfind(|change| change.name == name) {
            change.state = state;
        } else if self.states.len() + changes.len() < MOST_STEPS {
            let made = made.as_deref().map(String::from);
            changes.push(Change { name, state, made });
        } else {
            self.stop(format!("{MOST_STEPS} handles"));
        }
    }

    pub fn enter(&mut self, callback: Callback) {
        // The poll keeps a step of its own, for the wait.
        if !self.current.is_empty() || self.current.timeout.is_some() {
            self.begin(self.current.phase);
        }
        self.current.callback = Some(callback);
    }

    /// The latest callback that has not returned.
    pub fn running(&mut self) -> Option<&mut Callback> {
        let steps = self.earlier.iter_mut().chain([&mut self.current]);
        let mut callbacks = steps.flat_map(|step| &mut step.callback);
        callbacks.rfind(|callback| callback.microseconds.is_none())
    }

    pub fn reach(&mut self, point: Point, value: i32) {
        match point {
            Point::Run => {
                let mode = MODES.get(value as usize).unwrap_or(&"an unknown mode");
                let note = &mut self.current.note;
                let separator = if note.is_empty() { "" } else { "; " };
                *note += &format!("{separator}calls uv_run with {mode}");
                self.end_iteration();
            }
            Point::Next => self.end_iteration(),
            // Until the next point, a gap is taken for a pending phase. These two show that it was not.
            Point::Return => self.reinterpret(Phase::Main, format!("uv_run returned {value}")),
            Point::Begin(Phase::Timers) if self.current.first => {
                self.reinterpret(Phase::Timers, "before the first iteration".into());
            }
            Point::Begin(phase) => {
                self.begin(phase);
                match phase {
                    Phase::Poll => self.current.timeout = Some(value),
                    Phase::Pending => self.current.note = "again, after the poll".into(),
                    _ => {}
                }
            }
        }
    }

    /// Releases what has been printed outside a callback, such as a server's
    /// address, when the program has gone quiet in the middle of a step.
    pub fn pause(&mut self) {
        let step = &mut self.current;
        if !step.output.is_empty() && step.callback.is_none() && !step.first {
            let so_far = Step {
                phase: step.phase,
                iteration: step.iteration,
                note: mem::take(&mut step.note),
                timeout: step.timeout.take(),
                output: mem::take(&mut step.output),
                ..Step::default()
            };
            self.keep(so_far);
        }
    }

    fn keep(&mut self, step: Step) {
        self.is_loud |= !step.is_silent();
        self.earlier.push(step);
        if self.is_loud {
            self.flush_quiet();
            self.steps.append(&mut self.earlier);
        }
    }

    /// Keeps the unfinished iteration too, since that is where the program stopped.
    pub fn finish(&mut self) {
        if self.full.is_none() {
            self.flush_quiet();
            self.settle();
            self.steps.append(&mut self.earlier);
            self.steps.push(mem::take(&mut self.current));
        }
    }

    fn stop(&mut self, limit: String) {
        self.finish();
        self.full.get_or_insert(limit);
    }

    /// Ends the current step's last line, and drops the changes that came to nothing.
    fn settle(&mut self) {
        self.end_line(&None);
        self.current.changes.retain_mut(|change| {
            let before = self
                .states
                .insert(change.name.clone(), change.state.clone());
            change.made.take_if(|_| before.is_some());
            before.as_ref() != Some(&change.state)
        });
    }

    fn begin(&mut self, phase: Phase) {
        self.settle();
        let next = Step {
            phase,
            iteration: self.current.iteration,
            ..Step::default()
        };
        let ended = mem::replace(&mut self.current, next);
        let is_second_pending = ended.phase == Phase::Pending && !ended.first;
        if !(is_second_pending && ended.is_empty()) {
            self.keep(ended);
        }
        if self.steps.len() + self.earlier.len() >= MOST_STEPS {
            self.stop(format!("{MOST_STEPS} steps"));
        }
    }

    fn reinterpret(&mut self, phase: Phase, note: String) {
        self.current = Step {
            phase,
            note,
            iteration: 0,
            first: false,
            ..mem::take(&mut self.current)
        };
    }

    fn end_iteration(&mut self) {
        let is_iteration = self.current.iteration > 0;
        self.begin(Phase::Pending);
        let mut steps = mem::take(&mut self.earlier);
        let callbacks = || steps.iter().flat_map(|step| &step.callback);
        let is_silent = !mem::take(&mut self.is_loud)
            && is_iteration
            && callbacks().all(|callback| callback.microseconds < Some(LONG / 1000));
        let names: Vec<String> = callbacks().map(|it| it.function.name.clone()).collect();
        if !is_silent || !(names.is_empty() || names == self.repeated.0) {
            self.repeated = (names.clone(), 0);
        }
        self.repeated.1 += u64::from(is_silent && !names.is_empty());

        if is_silent && (names.is_empty() || self.repeated.1 > REPEATS) {
            let (count, timeout, folded) = self.quiet.get_or_insert_default();
            *count += 1;
            *timeout = steps.iter().find_map(|step| step.timeout);
            if !names.is_empty() {
                *folded = names;
            }
        } else {
            self.flush_quiet();
            self.steps.append(&mut steps);
        }
        self.iterations += u64::from(is_iteration);
        self.current.iteration = self.iterations + 1;
        self.current.first = true;
    }

    fn flush_quiet(&mut self) {
        if let Some((count, timeout, mut callbacks)) = self.quiet.take() {
            let mut note = format!("{count} iteration{}", if count == 1 { "" } else { "s" });
            callbacks.dedup();
            if !callbacks.is_empty() {
                note += &format!(" with {} again", join(callbacks));
            }
            self.steps.push(Step {
                phase: Phase::Quiet,
                note,
                timeout,
                ..Step::default()
            });
        }
    }
}
