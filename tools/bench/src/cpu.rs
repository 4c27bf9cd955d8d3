//! Giving a server a core of its own, and reading how much of it the server has used.

use std::fs;

use anyhow::{Context, Result};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use testkit::server::Server;

/// Calls `start` on one core and `drive` on another. A process inherits its parent's core.
pub fn apart<S, T>(
    start: impl FnOnce() -> Result<S>,
    drive: impl FnOnce(S) -> Result<T>,
) -> Result<T> {
    let allowed = sched_getaffinity(None)?;
    let cores: Vec<usize> = (0..CpuSet::MAX_CPU)
        .filter(|&core| allowed.is_set(core))
        .collect();
    pin(cores[0])?;
    let servers = start()?;
    pin(cores[cores.len() - 1])?;
    let result = drive(servers);
    sched_setaffinity(None, &allowed)?;
    result
}

fn pin(core: usize) -> Result<()> {
    let mut set = CpuSet::new();
    set.set(core);
    Ok(sched_setaffinity(None, &set)?)
}

/// User and kernel time, over all of the server's threads.
pub fn nanoseconds(server: &Server) -> Result<u64> {
    let mut total = 0;
    for thread in fs::read_dir(format!("/proc/{}/task", server.process.pid()))? {
        let statistics = fs::read_to_string(thread?.path().join("schedstat"))?;
        total += statistics
            .split(' ')
            .next()
            .context("an empty schedstat")?
            .parse::<u64>()?;
    }
    Ok(total)
}
