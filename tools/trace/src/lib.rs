//! A trace: what the tracer writes, and what the book's pages read.

mod recording;
mod text;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use recording::Recording;

pub const DEFAULT_SECONDS: u64 = 10;
/// Where `cargo xtask serve` puts the book.
pub const SERVED_BOOK: &str = "http://localhost:3000/";

/// A place in the source, here and in sentences, is written `main.rs:15`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// The program's name and arguments.
    pub command: Vec<String>,
    /// The time limit, if it was not the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
    pub steps: Vec<Step>,
    /// How the run ended, in words.
    pub ending: String,
    /// Whether the program ended by itself, with status 0.
    pub succeeded: bool,
    pub findings: Vec<Finding>,
    /// The text of each file that has a place in the trace.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Outside `uv_run`.
    #[default]
    Main,
    Pending,
    Idle,
    Prepare,
    Poll,
    Check,
    Closing,
    Timers,
    /// Whole iterations in which nothing new happened.
    Quiet,
}

/// One callback, or a phase's time outside its callbacks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub phase: Phase,
    /// Counted from 1. Zero outside an iteration.
    pub iteration: u64,
    /// Whether this is the first step of its iteration.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub first: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// The poll's timeout in milliseconds, or -1 for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback: Option<Callback>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub output: Vec<Line>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// Where it is defined, if that is in the program's own code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Callback {
    pub function: Function,
    /// Its handle or request, such as `timer 1`.
    pub subject: String,
    /// Where that was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made: Option<String>,
    /// What made it run, as the end of a sentence that starts with the subject.
    pub why: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub microseconds: Option<u64>,
    /// What its request did on the thread pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Job>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub function: Function,
    /// How long it queued, and how long it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub microseconds: Option<(u64, u64)>,
}

/// A line of the program's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    /// What printed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

/// The state that a handle, or the count of requests, has at the end of a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// A handle's type and number, such as `timer 1`, or `requests`.
    pub name: String,
    pub state: String,
    /// Where the handle was made, if this step made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub sentence: String,
    /// The Troubleshooting entry, as an address within the book.
    pub entry: String,
}

impl Step {
    /// Whether it printed nothing and changed nothing.
    pub fn is_silent(&self) -> bool {
        self.output.is_empty() && self.changes.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.is_silent() && self.callback.is_none()
    }
}

/// The line above the module of helpers that ends a copied listing. A trace does not enter that.
pub const HELPERS_HEADING: &str = "/// The helpers that this program uses, from *libuv from Rust*.";
