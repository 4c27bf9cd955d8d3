//! A listing's trace as the book keeps it: without times, and tied to the text of
//! the listing's lines, so that it outlives an edit that only moves them.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::Trace;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    #[serde(flatten)]
    pub trace: Trace,
    /// For each line with a place: its text, and how many earlier lines have that text.
    lines: BTreeMap<String, (String, usize)>,
}

fn places() -> Regex {
    Regex::new(r"(\w+\.rs):(\d+)").expect("a valid pattern")
}

fn json(trace: &Trace) -> String {
    serde_json::to_string(trace).expect("plain data")
}

impl Recording {
    pub fn new(mut trace: Trace) -> Self {
        for callback in trace.steps.iter_mut().flat_map(|step| &mut step.callback) {
            callback.microseconds = None;
            if let Some(job) = &mut callback.job {
                job.microseconds = None;
            }
        }
        let times = Regex::new(r"\d+ ms").expect("a valid pattern");
        for finding in &mut trace.findings {
            finding.sentence = times.replace_all(&finding.sentence, "… ms").into_owned();
        }

        let sources = std::mem::take(&mut trace.sources);
        let locate = |place: Captures| {
            let lines = sources.get(&place[1])?.lines().map(str::trim);
            let lines: Vec<&str> = lines.take(place[2].parse().ok()?).collect();
            let (text, earlier) = lines.split_last()?;
            let twins = earlier.iter().filter(|line| *line == text).count();
            Some((place[0].to_owned(), (text.to_string(), twins)))
        };
        let text = json(&trace);
        let lines = places().captures_iter(&text).filter_map(locate).collect();
        Self { trace, lines }
    }

    /// The trace, with its places moved to where their lines are in `source`.
    pub fn placed_in(&self, file: &str, source: &str) -> Trace {
        let relocate = |place: &Captures| {
            let moved = self.lines.get(&place[0]).and_then(|(text, twins)| {
                let lines = source.lines().zip(1..);
                lines.filter(|(line, _)| line.trim() == text).nth(*twins)
            });
            moved.map_or(place[0].to_owned(), |(_, line)| format!("{file}:{line}"))
        };
        let text = json(&self.trace);
        let mut trace: Trace = serde_json::from_str(&places().replace_all(&text, relocate))
            .expect("only places have changed");
        trace.sources.insert(file.to_owned(), source.to_owned());
        trace
    }
}

impl Trace {
    /// What is the same in every run, unlike iteration counts and timeouts: each line and
    /// each change of a handle with its step, the callbacks that ran, and the conclusion.
    pub fn outline(&self) -> Vec<String> {
        let (mut output, mut changes, mut callbacks) = (Vec::new(), Vec::new(), BTreeSet::new());
        for step in &self.steps {
            let mut heading = step.phase.to_string();
            if let Some(callback) = &step.callback {
                heading += &format!(" {} for {}", callback.function, callback.subject);
                callbacks.insert(heading.clone());
            }
            for line in &step.output {
                output.push(format!("{heading} | {} {:?}", line.text, line.place));
            }
            let handles = step.changes.iter().filter(|it| it.name != "requests");
            changes.extend(handles.map(|change| format!("{heading}: {change}")));
        }
        let events = output.into_iter().chain(changes).chain(callbacks);
        events.chain([self.conclusion()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Finding;

    #[test]
    fn a_recording_has_no_times_and_follows_lines_that_move() {
        let trace = Trace {
            findings: vec![Finding {
                sentence: "f (a.rs:3) took 120 ms".into(),
                entry: String::new(),
            }],
            sources: [("a.rs".into(), "f();\ng();\nf();\n".into())].into(),
            ..Trace::default()
        };
        let moved = Recording::new(trace).placed_in("a.rs", "// New.\nf();\n\ng();\n    f();\n");
        assert_eq!(moved.findings[0].sentence, "f (a.rs:5) took … ms");
    }
}
