//! Reading and writing `.console` files.

use std::fs;
use std::path::Path;
use std::time::Duration;

use regex_lite::Regex;

#[derive(Clone, Default)]
pub(super) struct Transcript {
    /// The file's name up to its first dot.
    pub program: String,
    /// `PROGRAM.console`, as against `PROGRAM.CASE.console`.
    pub is_main: bool,
    /// `PROGRAM.windows.console` or `PROGRAM.windows-CASE.console`, replayed under Wine alone.
    pub is_for_wine: bool,
    /// Why another Unix cannot replay it.
    pub linux_only: Option<String>,
    header: Vec<String>,
    pub setup: Vec<String>,
    pub needs: Vec<String>,
    pub varies: Vec<Regex>,
    pub omit: Vec<Regex>,
    pub limit: Option<Duration>,
    /// `Some(true)` for optimised builds only, `Some(false)` for debug builds only.
    pub only_optimised: Option<bool>,
    pub never_under_valgrind: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Default)]
pub(super) struct Step {
    pub command: String,
    /// Stop the command at its first line that matches.
    pub until: Option<Regex>,
    /// After the command, take the background job's output up to a line that matches.
    pub awaits: Option<Regex>,
    pub output: Vec<String>,
}

impl Transcript {
    pub fn load(path: &Path) -> Result<Self, String> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        fs::read_to_string(path)
            .map_err(|error| error.to_string())
            .and_then(|text| Self::parse(&name, &text))
            .map_err(|why| format!("{}: {why}", path.display()))
    }

    fn parse(name: &str, text: &str) -> Result<Self, String> {
        let program = name.split('.').next().unwrap_or_default();
        let mut transcript = Self {
            program: program.to_owned(),
            is_main: program == name,
            is_for_wine: name[program.len()..].starts_with(".windows"),
            ..Self::default()
        };
        for line in text.lines() {
            if let Some(command) = line.strip_prefix("$ ") {
                transcript.steps.push(Step {
                    command: command.to_owned(),
                    ..Step::default()
                });
            } else if let Some(step) = transcript.steps.last_mut() {
                match setting(line) {
                    Some(("until", value)) => step.until = Some(pattern(value)?),
                    Some(("await", value)) => step.awaits = Some(pattern(value)?),
                    _ => step.output.push(line.to_owned()),
                }
            } else {
                transcript.read_header(line)?;
            }
        }

        if !transcript
            .steps
            .iter()
            .any(|step| step.command.contains(program))
            && !transcript
                .setup
                .iter()
                .any(|command| command.contains(program))
        {
            return Err(format!("no command runs {program}"));
        }
        let restricted = !transcript.needs.is_empty()
            || transcript.only_optimised.is_some()
            || transcript.never_under_valgrind;
        if transcript.is_main && restricted {
            return Err(format!(
                "a main transcript runs in every pass; move `needs`, `only` and `no-valgrind` to {program}.CASE.console"
            ));
        }
        Ok(transcript)
    }

    fn read_header(&mut self, line: &str) -> Result<(), String> {
        match setting(line) {
            Some(("setup", value)) => self.setup.push(value.to_owned()),
            Some(("needs", value)) => self
                .needs
                .extend(value.split_whitespace().map(String::from)),
            Some(("varies", value)) => self.varies.push(pattern(value)?),
            Some(("omit", value)) => self.omit.push(pattern(value)?),
            Some(("limit", value)) => {
                let seconds = value
                    .parse()
                    .map_err(|_| format!("`{value}` is not a number of seconds"))?;
                self.limit = Some(Duration::from_secs(seconds));
            }
            Some(("only", "debug")) => self.only_optimised = Some(false),
            Some(("only", "release")) => self.only_optimised = Some(true),
            Some(("linux", reason)) => self.linux_only = Some(reason.to_owned()),
            Some(("no-valgrind", _reason)) => self.never_under_valgrind = true,
            _ => return Err(format!("unknown setting `{line}`")),
        }
        self.header.push(line.to_owned());
        Ok(())
    }

    /// The file's text, with whatever `masks` match in the output replaced by `[..]`.
    pub fn text(&self, masks: &[Regex]) -> String {
        let mut lines = self.header.clone();
        for step in &self.steps {
            lines.push(format!("$ {}", step.command));
            lines.extend(step.until.iter().map(|until| format!("# until: {until}")));
            lines.extend(
                step.awaits
                    .iter()
                    .map(|awaits| format!("# await: {awaits}")),
            );
            lines.extend(step.output.iter().map(|line| {
                masks.iter().fold(line.clone(), |line, mask| {
                    mask.replace_all(&line, "[..]").into_owned()
                })
            }));
        }
        lines.join("\n") + "\n"
    }
}

fn setting(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("# ")?.split_once(": ")
}

fn pattern(source: &str) -> Result<Regex, String> {
    Regex::new(source).map_err(|error| format!("bad pattern `{source}`: {error}"))
}
