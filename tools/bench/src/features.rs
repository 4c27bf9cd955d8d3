//! The CPU time of each feature, as a multiple of a peer's for the same work.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::report::{median_ratio, ratios, table};

const ROUNDS: usize = 11;

/// `program` lists its work, and does a piece of it for either of the two `sides`, the peer's first.
pub fn measure(program: &str, sides: [&str; 2], heading: &str) -> Result<String> {
    let program = env::current_exe()?.with_file_name(program);
    let names = String::from_utf8(Command::new(&program).output()?.stdout)?;
    let (mut rows, mut logarithms) = (Vec::new(), 0.0);
    for (number, name) in names.lines().enumerate() {
        let mut times = [Vec::new(), Vec::new()];
        for side in (0..ROUNDS).flat_map(|round| [round % 2, 1 - round % 2]) {
            let mut run = Command::new(&program);
            let output = run
                .args([sides[side], &number.to_string()])
                .stdout(Stdio::null())
                .output()?;
            let report = String::from_utf8_lossy(&output.stderr);
            ensure!(
                output.status.success(),
                "{name} failed on {}: {report}",
                sides[side]
            );
            times[side].push(report.trim().parse()?);
        }
        logarithms += median_ratio(&times[1], &times[0]).ln();
        rows.push(vec![name.to_owned(), ratios(&times[1], &times[0])]);
    }
    let mean = (logarithms / rows.len() as f64).exp();
    rows.push(vec!["Geometric mean".into(), format!("{mean:.2}")]);
    Ok(table(&["Work", heading], &rows))
}
