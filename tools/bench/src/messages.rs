//! The instructions and system calls that an echo server spends on each small message.

use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use testkit::server::Server;

use crate::instructions::summary;
use crate::report::{table, thousands};
use crate::servers::{Contender, exchange, noise};

const MESSAGES: usize = 1280;

/// A program that runs a server and counts something.
struct Counter {
    words: &'static [&'static str],
    /// The option that names the file for its report.
    output: &'static str,
    total: fn(&str) -> Result<usize>,
}

const INSTRUCTIONS: Counter = Counter {
    words: &["valgrind", "--quiet", "--tool=callgrind"],
    output: "--callgrind-out-file",
    total: summary,
};

const SYSTEM_CALLS: Counter = Counter {
    // `-I2` lets SIGTERM end it, and the server with it.
    words: &["strace", "-I2", "-fqc", "--summary-columns=calls"],
    output: "--output",
    total: |report| {
        let line = report.lines().find_map(|line| line.strip_suffix("total"));
        Ok(line.context("no total")?.trim().parse()?)
    },
};

pub fn measure(contenders: &[Contender]) -> Result<String> {
    let mut rows = Vec::new();
    for contender in contenders {
        let mut row = vec![contender.name.clone()];
        for clients in [1, 64] {
            let count = each(contender, &INSTRUCTIONS, clients)?;
            row.push(thousands(count.round() as usize));
        }
        for clients in [1, 64] {
            row.push(format!("{:.1}", each(contender, &SYSTEM_CALLS, clients)?));
        }
        rows.push(row);
    }
    let headings = [
        "Server",
        "Instructions, 1 client",
        "64 clients",
        "System calls, 1 client",
        "64 clients",
    ];
    Ok(table(&headings, &rows))
}

/// The difference between a run and a longer one leaves out start-up, connecting and exit.
fn each(contender: &Contender, counter: &Counter, clients: usize) -> Result<f64> {
    let total = |messages| total(contender, counter, clients, messages);
    Ok((total(3 * MESSAGES)? as f64 - total(MESSAGES)? as f64) / (2 * MESSAGES) as f64)
}

fn total(
    contender: &Contender,
    counter: &Counter,
    clients: usize,
    messages: usize,
) -> Result<usize> {
    let report = tempfile::NamedTempFile::new()?;
    let output = format!("{}={}", counter.output, report.path().display());
    let server = contender.start_under(&[counter.words, &[&output]].concat());
    let mut connections: Vec<_> = (0..clients).map(|_| server.connect()).collect();
    let noise = noise(4096);
    for _ in 0..messages / clients {
        exchange(&mut connections, &noise, 64)?;
        wait_for_sleep(&server)?;
    }
    drop(connections);
    server.process.signal(Signal::TERM.as_raw());
    server.process.wait();
    (counter.total)(&fs::read_to_string(report.path())?)
}

/// A server that found the next message waiting would skip a poll, as often as chance had it.
fn wait_for_sleep(server: &Server) -> Result<()> {
    // strace runs the server as its child, and valgrind in its own process.
    let tool = server.process.pid().to_string();
    let children = fs::read_to_string(format!("/proc/{tool}/task/{tool}/children"))?;
    let pid = children.split_whitespace().next().unwrap_or(&tool);
    loop {
        let status = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        ensure!(!status.contains(") Z "), "the server has died");
        if status.contains(") S ") {
            return Ok(());
        }
        thread::yield_now();
    }
}
