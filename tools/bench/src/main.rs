//! Measures the book's programs beside their peers. `cargo xtask bench` builds and runs it.

mod cat;
mod cpu;
mod echo;
mod features;
mod files;
mod instructions;
mod js;
mod memory;
mod messages;
mod node;
mod report;
mod servers;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    /// What to measure; everything if none is named
    measures: Vec<Measure>,
    /// Also write the tables that the book's page of figures shows
    #[arg(long)]
    record: bool,
    /// The folder that holds the optimised listings
    #[arg(long)]
    listings: PathBuf,
    /// The nginx that `files` runs
    #[arg(long, default_value = "nginx")]
    nginx: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// CPU for each feature of await-uv, beside Tokio's
    Tasks,
    /// CPU for each feature of safe-uv, beside raw libuv's
    Callbacks,
    /// Server CPU for each echoed message
    Echo,
    /// Instructions and system calls for each echoed message
    Messages,
    /// Server memory for each idle connection
    Memory,
    /// Ten thousand idle clients, on threads and on a loop
    Crowd,
    /// Start-up, timeouts and an echo server in js_runtime, beside Node
    Js,
    /// The time that fs_cat takes
    Cat,
    /// The file server's CPU for each response, beside nginx's
    Files,
    /// Instructions for each timer and each idle callback, raw and with safe-uv
    Instructions,
    /// CPU for each call from JavaScript, beside napi-rs on Tokio
    Node,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let measures = if options.measures.is_empty() {
        Measure::value_variants()
    } else {
        &options.measures
    };
    for measure in measures {
        let (name, table) = match measure {
            Measure::Tasks => (
                "tasks",
                features::measure("tasks", ["tokio", "await-uv"], "CPU against Tokio")?,
            ),
            Measure::Callbacks => (
                "callbacks",
                features::measure("callbacks", ["raw", "safe"], "CPU against raw libuv")?,
            ),
            Measure::Echo => ("echo", echo::measure(&servers::all(&options.listings)?)?),
            Measure::Messages => (
                "messages",
                messages::measure(&servers::closest(&options.listings)?)?,
            ),
            Measure::Files => ("files", files::measure(&options.listings, &options.nginx)?),
            Measure::Memory => (
                "memory",
                memory::measure(&servers::all(&options.listings)?)?,
            ),
            Measure::Crowd => ("crowd", memory::measure_crowd(&options.listings)?),
            Measure::Instructions => ("instructions", instructions::measure()?),
            Measure::Node => ("node", node::measure()?),
            Measure::Js => ("js", js::measure(&options.listings)?),
            Measure::Cat => ("cat", cat::measure(&options.listings)?),
        };
        let text = format!("{table}\n{}\n", report::machine()?);
        println!("{text}");
        if options.record {
            let pages = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../src/performance");
            fs::write(pages.join(format!("{name}.table")), text)?;
        }
    }
    Ok(())
}
