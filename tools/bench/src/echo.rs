//! Server CPU for each message, as a ratio to the floor's in the same round.

use anyhow::Result;
use testkit::server::Server;

use crate::cpu;
use crate::report::{ratios, table};
use crate::servers::{Contender, exchange, noise};

pub const CONNECTIONS: usize = 64;
const ROUNDS: usize = 41;
/// The size of a message, and how many each connection sends in a round.
const LOADS: [(usize, usize); 2] = [(64, 100), (64 * 1024, 30)];

pub fn measure(contenders: &[Contender]) -> Result<String> {
    let mut rows: Vec<Vec<String>> = contenders
        .iter()
        .map(|contender| vec![contender.name.clone()])
        .collect();
    for (size, messages) in LOADS {
        let costs = cpu::apart(
            || Ok(contenders.iter().map(Contender::start).collect()),
            |servers: Vec<Server>| rounds(&servers, size, messages),
        )?;
        for (row, cost) in rows.iter_mut().zip(&costs) {
            row.push(ratios(cost, &costs[0]));
        }
    }
    Ok(table(
        &["Server", "CPU per 64 B message", "CPU per 64 KiB message"],
        &rows,
    ))
}

/// Each server's CPU time in each round. The servers take turns in a shuffled order.
pub fn rounds(servers: &[Server], size: usize, messages: usize) -> Result<Vec<Vec<f64>>> {
    let noise = noise(1 << 20);
    let mut costs = vec![Vec::new(); servers.len()];
    let mut order: Vec<usize> = (0..servers.len()).collect();
    for _ in 0..ROUNDS {
        fastrand::shuffle(&mut order);
        for &index in &order {
            let server = &servers[index];
            // New connections in each round, so that no server keeps a lucky set.
            let mut clients: Vec<_> = (0..CONNECTIONS).map(|_| server.connect()).collect();
            clients
                .iter()
                .try_for_each(|client| client.set_nodelay(true))?;
            let mut send =
                |count: usize| (0..count).try_for_each(|_| exchange(&mut clients, &noise, size));
            send(messages / 4)?;
            let before = cpu::nanoseconds(server)?;
            send(messages)?;
            costs[index].push((cpu::nanoseconds(server)? - before) as f64);
        }
    }
    Ok(costs)
}
