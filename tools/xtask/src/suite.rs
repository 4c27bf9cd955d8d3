//! Test binaries that are built once, and then run in several passes and side by side.
//!
//! `cargo test` would run them one by one, though most wait more than they compute. And
//! choosing packages for it changes their features, so each pass would build everything again.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, Target};
use preprocessor::Project;

use crate::shell::{cargo, command, root, workspace};

#[derive(Clone)]
pub struct Binary {
    /// Its package's folder.
    pub folder: PathBuf,
    /// Its target, such as `transcripts`.
    pub name: String,
    executable: PathBuf,
    package: String,
}

impl Binary {
    pub fn is_of_a_listing(&self) -> bool {
        self.folder.starts_with(root().join("listings"))
    }

    /// Runs it as cargo would.
    pub fn command(&self) -> Command {
        let mut command = command(&self.executable);
        command
            .current_dir(&self.folder)
            .env("CARGO_MANIFEST_DIR", &self.folder)
            .env("CARGO_PKG_NAME", &self.package);
        command
    }
}

/// `cargo test` for the integration tests of `packages`.
pub fn of_packages(packages: &[String]) -> Command {
    let mut command = cargo();
    command.args(["test", "--test", "*"]);
    command.args(packages.iter().flat_map(|package| ["--package", package]));
    command
}

/// `cargo test` for a workspace of its own, in the root's target folder to reuse what is there.
pub fn of_project(project: &Project) -> Result<Command> {
    let mut command = of_packages(&[]);
    command
        .current_dir(&project.folder)
        .env("CARGO_TARGET_DIR", workspace()?.target_directory);
    Ok(command)
}

/// `cargo test` for the root workspace, without doctests or an empty harness for each listing.
pub fn of_workspace() -> Result<Command> {
    let has_tests = |program: &&Target| {
        let is_listing = program.src_path.starts_with(root().join("listings"));
        !is_listing || fs::read_to_string(&program.src_path).is_ok_and(|it| it.contains("[test]"))
    };
    let packages = workspace()?.packages;
    let targets = packages.iter().flat_map(|package| &package.targets);
    let programs = targets
        .filter(|it| it.is_bin() && it.test)
        .filter(has_tests);
    let mut command = of_packages(&[]);
    command.arg("--lib");
    command.args(programs.flat_map(|program| ["--bin", &program.name]));
    Ok(command)
}

/// Builds what `cargo_test` would run, and returns cargo's report.
pub fn compile(cargo_test: &mut Command) -> Result<Vec<Message>> {
    let output = cargo_test
        .args(["--no-run", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the tests do not compile");
    Ok(Message::parse_stream(&output.stdout[..]).collect::<Result<_, _>>()?)
}

/// Builds what `cargo_test` would run, and returns its test binaries.
pub fn build(cargo_test: &mut Command) -> Result<Vec<Binary>> {
    let mut binaries = Vec::new();
    for message in compile(cargo_test)? {
        if let Message::CompilerArtifact(artifact) = message
            && let Some(executable) = artifact.executable.filter(|_| artifact.profile.test)
        {
            let manifest: toml::Table = fs::read_to_string(&artifact.manifest_path)?.parse()?;
            let package = manifest["package"]["name"].as_str();
            binaries.push(Binary {
                folder: artifact.manifest_path.with_file_name("").into(),
                name: artifact.target.name,
                executable: executable.into(),
                package: package.context("a package's name")?.into(),
            });
        }
    }
    Ok(binaries)
}

/// Runs every job, and fails if any does. Those of one package share files, so they take turns.
pub fn run_all(jobs: impl IntoIterator<Item = Command>, at_once: usize) -> Result<()> {
    let folder = |job: &Command| job.get_current_dir().map(Path::to_owned);
    let mut queues: Vec<Vec<Command>> = Vec::new();
    for job in jobs {
        match queues.iter_mut().find(|it| folder(&it[0]) == folder(&job)) {
            Some(queue) => queue.push(job),
            None => queues.push(vec![job]),
        }
    }
    let (queues, failures) = (Mutex::new(queues.into_iter()), Mutex::new(Vec::new()));
    let next = || queues.lock().unwrap().next();
    let work = || {
        for job in std::iter::from_fn(next).flatten() {
            if let Err(error) = run_one(job) {
                failures.lock().unwrap().push(format!("{error:#}"));
            }
        }
    };
    thread::scope(|scope| (0..at_once).for_each(|_| _ = scope.spawn(work)));
    let failures = failures.into_inner()?;
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Prints the job's output in one piece, once it has ended.
fn run_one(mut job: Command) -> Result<()> {
    let folder = job.get_current_dir().unwrap_or(root());
    let program = Path::new(job.get_program()).file_name().unwrap_or_default();
    let name = format!("{} in {}", program.display(), folder.display());
    // A file, since a test's orphan would keep a pipe open.
    let mut log: File = tempfile::tempfile()?;
    let start = Instant::now();
    let status = job
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .status()
        .with_context(|| format!("cannot run {name}"))?;
    let mut stderr = io::stderr().lock();
    eprintln!("--- {name}: {} s", start.elapsed().as_secs());
    log.rewind()?;
    io::copy(&mut log, &mut stderr)?;
    ensure!(status.success(), "{name} failed ({status})");
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_reported_and_stops_no_other_job() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let job = |(folder, script): (usize, &str)| {
            let mut shell = Command::new("sh");
            shell.args(["-c", script]).current_dir(&folders[folder]);
            shell
        };
        let jobs = [(0, "exit 3"), (1, ": >ran"), (0, ": >ran")].map(job);
        let error = run_all(jobs, 2).unwrap_err().to_string();
        assert!(error.ends_with("failed (exit status: 3)"), "{error}");
        assert!(folders.iter().all(|it| it.path().join("ran").exists()));
    }
}
