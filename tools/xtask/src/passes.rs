//! The passes of `cargo xtask test`, of its `sweeps`, and of `cargo xtask refresh`.
//!
//! A test that needs more than libclang, calls cargo or waits out a long deadline is marked
//! `#[ignore = "REASON"]`, which keeps it out of a plain `cargo test`. These passes run it. Of
//! such tests, the valgrind pass runs those with `deadline` in their name. Listings also run
//! optimised, since valgrind cannot see an aliasing fault.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use preprocessor::Project;

use crate::chapters::listings;
use crate::mdbook;
use crate::prerequisites::{BUILD, LISTINGS, Need, SITE, ensure_installed, has_neovim};
use crate::shell::{cargo, command, root, run, workspace};
use crate::suite::{self, Binary};
use crate::timing::announce;

/// Tests that go over every listing or build libuv anew, by package folder and part of the name.
const SWEEPS: &[(&str, &str)] = &[
    ("tools/xtask", "every_listing_"),
    ("tools/xtask", "the_archive_"),
    ("tools/xtask", "the_c_port_"),
    ("tools/xtask", "libraries::"),
    ("tools/xtask", "exercise::a_copy_"),
    ("tools/xtask", "exercise::the_verdict_"),
    ("tools/tracer", "a_correct_listing_"),
    ("tools/tracer", "in_an_optimised_build"),
    ("listings/setup", ".new_project"),
    ("listings/setup", ".no_libclang"),
    ("listings/napi-uv", "the_manual_"),
    ("listings/node-async", "a_copy_"),
    ("listings/nvim-plugin", ".new_project"),
    ("listings/node-addon", "terminated_workers_"),
];

/// The same, among the files in tools/browser.
const BROWSER_SWEEPS: [&str; 4] = [
    "access.test.js",
    "dist.test.js",
    "file-server.test.js",
    "takeaway.test.js",
];

/// Only our own code and libuv gain from being optimised in a test.
const OPTIMISED: [&str; 4] = [
    "--release",
    "--config=profile.release.codegen-units=1",
    "--config=profile.release.package.'*'.opt-level=0",
    "--config=profile.release.package.libuv-sys2.opt-level=3",
];

/// Every test but the sweeps in a debug build, the transcripts under valgrind, and the site.
pub fn test() -> Result<()> {
    let binaries = build_everything()?;
    let mdbook = mdbook::executable()?;

    announce("tests, with skeptic and the checks on the book");
    let job = |binary: &Binary| {
        let mut job = binary.command();
        job.arg("--include-ignored").env("MDBOOK", &mdbook);
        job.args(sweeps_of(binary).flat_map(|name| ["--skip", name]));
        job
    };
    run_jobs(binaries.iter().map(job), 3)?;
    run(cargo().args(["test", "--doc", "--no-fail-fast"]))?;

    announce("transcripts, under valgrind");
    under_valgrind(binaries.iter().filter(|it| it.name == "transcripts"))?;
    in_chromium(false)?;
    eprintln!("\nThe slowest checks are left to `cargo xtask test sweeps`.");
    Ok(())
}

/// All that [`test`] leaves out.
pub fn sweeps() -> Result<()> {
    let binaries = build_everything()?;

    announce("every listing traced, copied out and built anew");
    let jobs = binaries.iter().flat_map(|binary| {
        sweeps_of(binary).map(|name| {
            let mut job = binary.command();
            job.args(["--include-ignored", name]);
            job
        })
    });
    run_jobs(jobs, 2)?;
    crate::newest_node::test(&binaries)?;

    announce("the listings' other tests, under valgrind");
    under_valgrind(binaries.iter().filter(|it| it.name != "transcripts"))?;
    optimised(&listings(None)?.0)?;
    in_chromium(true)
}

/// One chapter's tests: in a debug build, optimised and under valgrind.
pub fn chapter(topic: &str) -> Result<()> {
    let (packages, projects) = listings(Some(topic))?;
    prepare(&[BUILD, LISTINGS])?;
    announce("debug build");
    let mut binaries = build_projects(&projects)?;
    ensure!(
        binaries.len() + packages.len() > 0,
        "nothing could be tested"
    );
    if !packages.is_empty() {
        binaries.extend(suite::build(&mut suite::of_packages(&packages))?);
    }
    run_jobs(binaries.iter().map(in_full), 3)?;
    if !packages.is_empty() {
        optimised(&packages)?;
    }
    announce("under valgrind");
    under_valgrind(binaries.iter())
}

fn prepare(needs: &[&[Need]]) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "these passes need Linux, for valgrind and strace: run `cargo test` instead"
    );
    announce("tools");
    ensure_installed(needs)
}

fn has_its_host(project: &&Project) -> bool {
    project.name != "nvim-plugin" || has_neovim()
}

fn build_projects(projects: &[Project]) -> Result<Vec<Binary>> {
    let mut binaries = Vec::new();
    for project in projects.iter().filter(has_its_host) {
        binaries.extend(suite::build(&mut suite::of_project(project)?)?);
    }
    Ok(binaries)
}

/// The debug build of every workspace, with the slowest packages first.
fn build_everything() -> Result<Vec<Binary>> {
    prepare(&[BUILD, LISTINGS, SITE])?;
    announce("building the workspaces of their own");
    let mut binaries = build_projects(&listings(None)?.1)?;
    announce("building the root workspace");
    binaries.extend(suite::build(&mut suite::of_workspace()?)?);
    binaries.sort_by_key(|it| (it.name != "skeptic", it.is_of_a_listing()));
    Ok(binaries)
}

fn sweeps_of(binary: &Binary) -> impl Iterator<Item = &'static str> {
    let sweeps = SWEEPS.iter().filter(|it| binary.folder.ends_with(it.0));
    sweeps.map(|(_, name)| *name)
}

fn in_full(binary: &Binary) -> Command {
    let mut job = binary.command();
    job.arg("--include-ignored");
    job
}

/// Whether another build, or valgrind, could change the verdict.
fn runs_a_listing(binary: &&Binary) -> bool {
    binary.is_of_a_listing() && binary.name != "compile_fail"
}

fn run_jobs(jobs: impl Iterator<Item = Command>, at_once: usize) -> Result<()> {
    let target = workspace()?.target_directory;
    let share = |mut job: Command| {
        job.env("CARGO_TARGET_DIR", &target);
        // From 1.91, a test that builds into a folder of its own still reuses bindgen.
        // One that spells this same folder in another way would make cargo wait for itself.
        job.env("CARGO_BUILD_BUILD_DIR", &target);
        job.env("RUST_TEST_THREADS", "4");
        job
    };
    suite::run_all(jobs.map(share), at_once)
}

fn optimised(packages: &[String]) -> Result<()> {
    announce("building the listings optimised");
    let binaries = suite::build(suite::of_packages(packages).args(OPTIMISED))?;
    announce("tests, optimised");
    run_jobs(binaries.iter().filter(runs_a_listing).map(in_full), 3)
}

fn under_valgrind<'a>(binaries: impl Iterator<Item = &'a Binary>) -> Result<()> {
    let jobs = binaries.filter(runs_a_listing).flat_map(|binary| {
        let [mut usual, mut slow] = [(); 2].map(|()| binary.command());
        usual.env("LISTINGS_VALGRIND", "1");
        slow.env("LISTINGS_VALGRIND", "1");
        slow.args(["--ignored", "deadline"]);
        [usual, slow]
    });
    run_jobs(jobs, 2)
}

fn in_chromium(sweeps: bool) -> Result<()> {
    announce("the site in Chromium");
    mdbook::build()?;
    let folder = root().join("tools/browser");
    run(command("npm")
        .current_dir(&folder)
        .args(["ci", "--no-audit", "--no-fund"]))?;
    let mut node = command("node");
    node.args(["--test", "--test-concurrency=2"]);
    for entry in fs::read_dir(&folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".test.js") && BROWSER_SWEEPS.contains(&&*name) == sweeps {
            node.arg(name);
        }
    }
    run(node.current_dir(folder))
}

pub fn refresh(topic: Option<&str>) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the book's output is recorded on Linux"
    );
    let (packages, projects) = listings(topic)?;
    ensure_installed(&[BUILD, LISTINGS])?;
    for project in projects.iter().filter(has_its_host) {
        announce(&format!("recording {}", project.name));
        run(suite::of_project(project)?
            .env("LISTINGS_REFRESH", "1")
            .args(["--no-fail-fast", "--", "--include-ignored"]))?;
    }
    if packages.is_empty() {
        return Ok(());
    }

    for profile in ["dev", "release"] {
        announce(&format!("recording, {profile} profile"));
        run(suite::of_packages(&packages)
            .envs([("LISTINGS_REFRESH", "1"), ("TRYBUILD", "overwrite")])
            .arg("--no-fail-fast")
            .args(["--profile", profile, "--", "--include-ignored"]))?;
    }
    announce("recording traces");
    run(suite::of_packages(&["tracer".into()])
        .args(["--", "--include-ignored", "recordings::"])
        .env("LISTINGS_REFRESH", "1"))
}
