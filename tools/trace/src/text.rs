//! A trace in words.

use std::fmt::{self, Display, Formatter};

use crate::{Callback, Change, Function, Job, Phase, SERVED_BOOK, Step, Trace};

fn time(microseconds: u64) -> String {
    let decimals = if microseconds < 10_000 { 2 } else { 0 };
    format!("{:.decimals$} ms", microseconds as f64 / 1000.0)
}

impl Step {
    /// The callback, the note and the timeout.
    pub fn remark(&self) -> String {
        let callback = self.callback.as_ref().map(Callback::to_string);
        let note = Some(self.note.clone()).filter(|note| !note.is_empty());
        let timeout = self.timeout.map(|timeout| match timeout {
            -1 => "timeout -1 (none)".to_owned(),
            _ => format!("timeout {timeout} ms"),
        });
        let parts: Vec<String> = [callback, note, timeout].into_iter().flatten().collect();
        parts.join(", ")
    }

    pub fn job(&self) -> Option<&Job> {
        self.callback.as_ref()?.job.as_ref()
    }
}

impl Trace {
    /// The ending and the findings.
    pub fn conclusion(&self) -> String {
        let mut text = format!("{}\n", self.ending);
        if self.findings.is_empty() {
            text += "No findings.\n";
        }
        for finding in &self.findings {
            let (sentence, entry) = (&finding.sentence, &finding.entry);
            text += &format!("\nFinding: {sentence}\n  See {SERVED_BOOK}{entry}\n");
        }
        text
    }
}

impl Display for Phase {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.place.iter().try_for_each(|at| write!(f, " ({at})"))
    }
}

impl Display for Callback {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} for {}", self.function, self.subject)?;
        self.microseconds
            .map_or(Ok(()), |ran| write!(f, ", {}", time(ran)))
    }
}

impl Display for Job {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "on the pool: {}", self.function)?;
        self.microseconds.map_or(Ok(()), |(queued, ran)| {
            write!(f, ", queued {}, ran {}", time(queued), time(ran))
        })
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.state)?;
        self.made
            .iter()
            .try_for_each(|place| write!(f, " (made at {place})"))
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.first {
            writeln!(f, "-- iteration {}", self.iteration)?;
        }
        let heading = format!("{:<9}{}", self.phase, self.remark());
        writeln!(f, "{}", heading.trim_end())?;
        if let Some(job) = self.job() {
            writeln!(f, "  {job}")?;
        }
        for line in &self.output {
            writeln!(f, "  | {}", line.text)?;
        }
        self.changes
            .iter()
            .try_for_each(|change| writeln!(f, "  {change}"))
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.steps.iter().try_for_each(|step| write!(f, "{step}"))?;
        f.write_str(&self.conclusion())
    }
}
