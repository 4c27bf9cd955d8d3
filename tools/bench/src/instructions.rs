//! What safe-uv adds to raw libuv, in instructions as callgrind counts them.

use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::report::{table, thousands};

const COUNT: usize = 20_000;

pub fn measure() -> Result<String> {
    let mut rows = Vec::new();
    for (task, number) in [
        ("Create, start, fire and close a timer", "0"),
        ("An iteration with one idle callback", "1"),
    ] {
        let (raw, safe) = (each(["raw", number])?, each(["safe", number])?);
        let ratio = format!("{:.2}", safe as f64 / raw as f64);
        rows.push(vec![
            task.to_owned(),
            thousands(raw),
            thousands(safe),
            ratio,
        ]);
    }
    Ok(table(&["Instructions", "Raw", "`safe-uv`", "Ratio"], &rows))
}

/// The difference between a run and one twice as long leaves out start-up and exit.
fn each(variant: [&str; 2]) -> Result<usize> {
    Ok((total(variant, 2 * COUNT)? - total(variant, COUNT)? + COUNT / 2) / COUNT)
}

fn total(variant: [&str; 2], count: usize) -> Result<usize> {
    let file = tempfile::NamedTempFile::new()?;
    let status = Command::new("valgrind")
        .args([
            "--quiet",
            "--tool=callgrind",
            &format!("--callgrind-out-file={}", file.path().display()),
        ])
        .arg(env::current_exe()?.with_file_name("callbacks"))
        .args(variant)
        .arg(count.to_string())
        .stderr(Stdio::null())
        .status()
        .context("cannot run valgrind")?;
    ensure!(status.success(), "{variant:?} failed under callgrind");
    summary(&fs::read_to_string(file.path())?)
}

/// The count of instructions in a profile that callgrind wrote.
pub fn summary(profile: &str) -> Result<usize> {
    Ok(profile
        .lines()
        .find_map(|line| line.strip_prefix("summary: "))
        .context("no summary")?
        .parse()?)
}
