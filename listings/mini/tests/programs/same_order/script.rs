//! A seeded script, which decides what each callback does on either loop.
//!
//! Nothing here depends on the clock. A zero-delay timer is due at the loop's
//! cached time, which never goes back, so such timers sort in the order of
//! starting and all are due in the next timers phase, whenever the clock ticks.

use std::io::{self, PipeReader, Write};

use fastrand::Rng;

/// After this many callbacks, the next one closes or stops every handle.
const BUDGET: usize = 60;

/// A script for one stage uses only what that stage has.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    Poll,
    Timers,
    Closing,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Timer,
    Idle,
    Prepare,
    Check,
    Pipe,
    Async,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Start,
    Stop,
    Ref,
    Unref,
    Send,
    Close,
}

/// A `usize` is an index into `Script::sources`.
#[derive(Debug, PartialEq)]
pub enum Event {
    Called(Source, usize),
    Closed(usize),
    Did(Action, usize),
    Timeout(i32),
}

pub struct Script {
    pub sources: Vec<Source>,
    pub log: Vec<Event>,
    stage: Stage,
    open: Vec<usize>,
    callbacks: usize,
    rng: Rng,
}

impl Script {
    pub fn new(seed: u64, stage: Stage) -> Self {
        use Source::{Async, Check, Idle, Pipe, Prepare, Timer};
        let mut rng = Rng::with_seed(seed);
        // Pipes and async handles never mix. The loops register their eventfds at
        // different moments, so epoll may list that before or after a pipe.
        let polled = if rng.bool() || stage < Stage::Finished {
            Pipe
        } else {
            Async
        };
        let choices: &[Source] = match stage {
            Stage::Poll => &[Pipe],
            Stage::Timers => &[Timer, Timer, Pipe],
            _ => &[Timer, Timer, Idle, Prepare, Check, polled, polled],
        };
        let sources: Vec<_> = (0..rng.usize(1..=12))
            .map(|_| choices[rng.usize(..choices.len())])
            .collect();
        let open = (0..sources.len()).collect();
        Self {
            stage,
            open,
            sources,
            log: Vec::new(),
            callbacks: 0,
            rng,
        }
    }

    /// What to do before the loop runs.
    pub fn opening(&mut self) -> Vec<(Action, usize)> {
        self.actions(2 * self.sources.len())
    }

    /// Logs a callback, and says what it does.
    pub fn react(&mut self, event: Event) -> Vec<(Action, usize)> {
        self.log.push(event);
        self.callbacks += 1;
        if self.callbacks > BUDGET {
            return self.close_the_rest();
        }
        let count = self.rng.usize(..=3);
        self.actions(count)
    }

    pub fn close_the_rest(&mut self) -> Vec<(Action, usize)> {
        let action = if self.stage >= Stage::Closing {
            Action::Close
        } else {
            Action::Stop
        };
        self.open.drain(..).map(|index| (action, index)).collect()
    }

    /// Logs the poll's timeout, as a callback has left it. Against libuv, that is only for
    /// check callbacks in scripts without pipes: `uv_backend_timeout` says 0 while a
    /// descriptor is waiting to be registered.
    pub fn note_timeout(&mut self, index: usize, timeout: i32) {
        let registered =
            self.sources[index] == Source::Check && !self.sources.contains(&Source::Pipe);
        if registered || self.stage < Stage::Finished {
            self.log.push(Event::Timeout(timeout));
        }
    }

    fn actions(&mut self, count: usize) -> Vec<(Action, usize)> {
        (0..count).map_while(|_| self.action()).collect()
    }

    fn action(&mut self) -> Option<(Action, usize)> {
        let index = *self.rng.choice(&self.open)?;
        let action = match self.rng.u8(..20) {
            roll if self.stage < Stage::Closing && roll < 6 => Action::Stop,
            _ if self.stage < Stage::Closing => Action::Start,
            0 => Action::Close,
            // An async handle stays unreferenced, or the loop could wait for it for ever.
            _ if self.sources[index] == Source::Async => Action::Send,
            1..=4 => Action::Stop,
            5..=6 => Action::Ref,
            7..=9 => Action::Unref,
            _ => Action::Start,
        };
        self.open
            .retain(|&other| action != Action::Close || other != index);
        self.log.push(Event::Did(action, index));
        Some((action, index))
    }
}

/// A pipe that is always readable, since nobody reads its byte. Besides a script's
/// own, each loop that can do so watches one, unreferenced and unlogged, so that no poll blocks.
pub fn ready_pipe() -> PipeReader {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"x").unwrap();
    reader
}
