//! Transcripts: shell sessions that pages show and tests replay.
//! This crate's README.md describes the format.

#[cfg_attr(not(unix), allow(dead_code))]
mod format;
mod harness;
#[cfg(unix)]
mod session;
#[cfg(not(unix))]
mod session {
    use super::{Programs, Transcript};

    pub fn run(_: &Transcript, _: &Programs) -> Result<Transcript, String> {
        Err(super::harness::NO_SHELL.into())
    }
}

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use similar::TextDiff;

use format::Transcript;
pub use harness::{main, skeptic_main};

/// The listings that a transcript may call by name.
#[derive(Clone, Default)]
pub struct Programs {
    /// Each name with its executable.
    pub executables: Vec<(String, PathBuf)>,
    /// The listing's crate, which commands know as `$CRATE`.
    pub crate_dir: PathBuf,
    pub under_valgrind: bool,
    /// Whether the executables are for Windows.
    pub under_wine: bool,
    pub built_by_skeptic: bool,
}

/// What differs between any two runs: process and thread ids, addresses and ports.
/// Older compilers put no thread id in a panic's message.
const ALWAYS_VARIES: &str =
    r"==\d+==|(\(\d+\) )?panicked at|0x[0-9A-Fa-f]{5,}|(127\.0\.0\.1|\[::1\]):\d{5}";

/// Replays the transcript at `path`, and describes how the real run differs.
pub fn check(path: &Path, programs: &Programs) -> Result<(), String> {
    match replay(path, programs)? {
        None => Ok(()),
        Some(Stale { diff, .. }) => Err(format!(
            "{} does not match a real run. If the run is right, `cargo xtask refresh` records it.\n{diff}",
            path.display()
        )),
    }
}

/// Replays the transcript at `path`, and rewrites it if the real run differs.
pub fn refresh(path: &Path, programs: &Programs) -> Result<(), String> {
    let Some(stale) = replay(path, programs)? else {
        return Ok(());
    };
    println!("rewrote {}\n{}", path.display(), stale.diff);
    fs::write(path, stale.actual).map_err(|error| format!("{}: {error}", path.display()))
}

struct Stale {
    actual: String,
    diff: String,
}

fn replay(path: &Path, programs: &Programs) -> Result<Option<Stale>, String> {
    let recorded = Transcript::load(path)?;
    let actual =
        session::run(&recorded, programs).map_err(|why| format!("{}: {why}", path.display()))?;

    let mut masks = recorded.varies.clone();
    masks.push(Regex::new(ALWAYS_VARIES).expect("a valid pattern"));
    if programs.built_by_skeptic {
        masks.push(Regex::new(r"\S*\.rs:\d+:\d+").expect("a valid pattern"));
    }
    let (expected, got) = (recorded.text(&masks), actual.text(&masks));
    Ok((expected != got).then(|| Stale {
        actual: actual.text(&[]),
        diff: TextDiff::from_lines(&expected, &got)
            .unified_diff()
            .header("recorded", "real run")
            .to_string(),
    }))
}
