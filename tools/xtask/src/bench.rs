//! Building and running the benchmark, which is a workspace of its own.

use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::chapters::listing_packages;
use crate::nginx;
use crate::prerequisites::{BUILD, LISTINGS, ensure_installed};
use crate::shell::{cargo, run, workspace};

const BENCH: &str = "tools/bench";

#[derive(Args)]
pub struct Options {
    /// What to measure; everything if none is named
    #[arg(value_parser = ["tasks", "callbacks", "echo", "messages", "memory", "crowd", "instructions", "cat", "files", "js", "node"])]
    measures: Vec<String>,
    /// Also write the tables that the book's page of figures shows
    #[arg(long)]
    record: bool,
}

pub fn measure(options: &Options) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the benchmark needs Linux's epoll and /proc"
    );
    ensure_installed(&[BUILD, LISTINGS])?;
    let mut bench = in_workspace(BENCH, "run")?;
    bench.args(["--quiet", "--"]);
    let wants = |name| options.measures.is_empty() || options.measures.iter().any(|it| it == name);
    if wants("files") {
        bench.arg("--nginx").arg(nginx::find_or_unpack()?);
    }
    if wants("node") {
        run(&mut in_workspace("listings/node-async", "build")?)?;
        // With the profile of the other add-on.
        let peer = ["--package=napi-tokio", "--config=profile.release.lto=true"];
        run(in_workspace(BENCH, "build")?.args(peer))?;
    }
    if wants("js") {
        run(cargo()
            .args(["build", "--release", "--bin=js_runtime"])
            .arg("--manifest-path=listings/js-runtime/Cargo.toml")
            .arg(format!("--target-dir={}", workspace()?.target_directory)))?;
    }
    if options.measures != ["node"] && options.measures != ["js"] {
        let packages = listing_packages(None)?;
        run(cargo()
            .args(["build", "--release"])
            .args(packages.iter().flat_map(|name| ["--package", name])))?;
    }
    run(&mut in_workspace(BENCH, "build")?)?;
    let listings = workspace()?.target_directory.join("release");
    run(bench
        .args(["--listings", listings.as_str()])
        .args(&options.measures)
        .args(options.record.then_some("--record")))
}

fn in_workspace(folder: &str, subcommand: &str) -> Result<Command> {
    let mut command = cargo();
    command.args([
        subcommand,
        "--release",
        "--manifest-path",
        &format!("{folder}/Cargo.toml"),
        "--target-dir",
    ]);
    command.arg(workspace()?.target_directory.join("bench"));
    Ok(command)
}
