//! The CPU time of a call from JavaScript: on Node's loop, on Tokio, and with no add-on.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::report::{ratios, table};
use crate::servers::Contender;

const ROUNDS: usize = 11;
/// In the order of node_calls.mjs.
const WORK: [&str; 3] = ["`ready`, one at a time", "`ready`, 100 at a time", "`ask`"];

pub fn measure() -> Result<String> {
    let beside = |file| env::current_exe().map(|this| this.with_file_name(file));
    let server = Contender::program("", &beside("floor_echo")?).start();
    let sides = [
        ("napi-rs on Tokio", Some(beside("libnapi_tokio.so")?)),
        ("`napi-uv`", Some(beside("libnode_async.so")?)),
        ("Plain JavaScript", None),
    ];
    let mut times: [[Vec<f64>; 3]; 3] = Default::default();
    for side in (0..ROUNDS).flat_map(|round| [0, 1, 2].map(|turn| (round + turn) % 3)) {
        let output = Command::new("node")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/node_calls.mjs"))
            .arg(server.address.port().to_string())
            .args(&sides[side].1)
            .output()?;
        let report = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {report}", sides[side].0);
        for (work, line) in String::from_utf8(output.stdout)?.lines().enumerate() {
            times[side][work].push(line.parse()?);
        }
    }
    let rows = sides.iter().zip(&times).map(|((name, _), own)| {
        let cells = own
            .iter()
            .zip(&times[0])
            .map(|(own, tokio)| ratios(own, tokio));
        [name.to_string()].into_iter().chain(cells).collect()
    });
    Ok(table(
        &[&["Exports"], &WORK[..]].concat(),
        &Vec::from_iter(rows),
    ))
}
