//! Server memory for each idle connection.

use std::net::TcpStream;
use std::path::Path;
use std::{fs, slice};

use anyhow::{Context, Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use testkit::server::Server;

use crate::report::{table, thousands};
use crate::servers::{Contender, exchange, noise};

const COUNTS: [usize; 2] = [1_000, 10_000];

fn raise_descriptor_limit() -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let needed = COUNTS[1] as u64 + 100;
    ensure!(
        maximum.is_none_or(|maximum| maximum >= needed),
        "`ulimit -Hn` must be at least {needed}"
    );
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: Some(needed),
            maximum,
        },
    )?;
    Ok(())
}

pub fn measure(contenders: &[Contender]) -> Result<String> {
    raise_descriptor_limit()?;
    let mut rows = Vec::new();
    for contender in contenders {
        let mut row = vec![contender.name.clone()];
        for count in COUNTS {
            row.push(thousands(bytes_per_connection(contender, count)?));
        }
        rows.push(row);
    }
    Ok(table(
        &["Server", "Bytes each, of 1,000", "Bytes each, of 10,000"],
        &rows,
    ))
}

/// What a thread for each client costs, beside one loop for all of them.
pub fn measure_crowd(listings: &Path) -> Result<String> {
    raise_descriptor_limit()?;
    let mut rows = Vec::new();
    for (name, program) in [
        ("A thread for each client", "start_threads"),
        ("One event loop", "start_server"),
    ] {
        let server = Contender::program(name, &listings.join(program)).start();
        let _clients = idle_clients(&server, COUNTS[1])?;
        let status = fs::read_to_string(format!("/proc/{}/status", server.process.pid()))?;
        let field = |name: &str| -> Result<usize> {
            let line = status.lines().find_map(|line| line.strip_prefix(name));
            Ok(line
                .context("a field of /proc")?
                .trim_end_matches("kB")
                .trim()
                .parse()?)
        };
        let mebibytes = |name| field(name).map(|size| format!("{} MiB", thousands(size / 1024)));
        rows.push(vec![
            name.into(),
            thousands(field("Threads:")?),
            mebibytes("VmRSS:")?,
            mebibytes("VmSize:")?,
        ]);
    }
    Ok(table(
        &[
            "10,000 idle clients",
            "Threads",
            "Memory in use",
            "Memory reserved",
        ],
        &rows,
    ))
}

fn bytes_per_connection(contender: &Contender, count: usize) -> Result<usize> {
    let server = contender.start();
    // The first connection pays for whatever the server sets up once.
    let _first = idle_clients(&server, 1)?;
    let before = server.memory();
    let _clients = idle_clients(&server, count)?;
    Ok(server.memory().saturating_sub(before) / count)
}

/// Connections that have each echoed one message.
fn idle_clients(server: &Server, count: usize) -> Result<Vec<TcpStream>> {
    let noise = noise(4096);
    let used_once = |_| {
        let mut client = server.connect();
        exchange(slice::from_mut(&mut client), &noise, 64).map(|()| client)
    };
    (0..count).map(used_once).collect()
}
