//! The book's JavaScript runtime beside Node, on the same scripts.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use testkit::server::Server;

use crate::report::table;
use crate::{cpu, echo};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

pub fn measure(listings: &Path) -> Result<String> {
    let runtimes = [&listings.join("js_runtime"), Path::new("node")];
    let version = Command::new("node").arg("--version").output();
    let version = String::from_utf8(version.context("cannot run node")?.stdout)?;
    let empty = tempfile::NamedTempFile::new()?;
    let timeouts = Path::new(HERE).join("timeouts.cjs");
    let mut rows = Vec::new();
    for (name, script, rounds) in [
        ("Start and exit, ms", empty.path(), 41),
        ("A million timeouts, ms", &timeouts, 3),
    ] {
        let mut times = vec![Vec::new(); 2];
        for round in 0..2 * rounds {
            let start = Instant::now();
            let status = Command::new(runtimes[round % 2]).arg(script).status()?;
            ensure!(status.success(), "{name}: {status}");
            times[round % 2].push(start.elapsed().as_secs_f64());
        }
        rows.push(row(name, times, 1e3));
    }
    let script = format!("{HERE}/../../listings/js-runtime/js/echo.cjs");
    let start = |runtime| Server::start(Command::new(runtime).arg(&script).stdout(Stdio::piped()));
    for (name, size, messages) in [
        ("Echo 64 B, CPU µs", 64, 40),
        ("Echo 64 KiB, CPU µs", 64 << 10, 4),
    ] {
        let costs = cpu::apart(
            || Ok(runtimes.map(start)),
            |servers| echo::rounds(&servers, size, messages),
        )?;
        let count = messages * echo::CONNECTIONS;
        rows.push(row(name, costs, 1e-3 / count as f64));
    }
    let node = format!("Node {}", version.trim().trim_start_matches('v'));
    Ok(table(&["Median", "`js_runtime`", &node], &rows))
}

fn row(name: &str, samples: Vec<Vec<f64>>, scale: f64) -> Vec<String> {
    let medians = samples.into_iter().map(|mut values| {
        values.sort_by(f64::total_cmp);
        format!("{:.1}", values[values.len() / 2] * scale)
    });
    [name.to_owned()].into_iter().chain(medians).collect()
}
