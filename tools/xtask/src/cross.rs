//! `cargo xtask test windows` and `cargo xtask test macos`: other systems, checked from Linux.
//!
//! The first lints for MinGW, type-checks with the enums of Microsoft's compiler, and runs the
//! main transcripts and the listings' tests under Wine. The second only type-checks, with Linux's
//! bindings, so it cannot see a difference inside libuv's structs or a test that calls a GNU tool.
//!
//! Prefer one spelling that works everywhere, and keep any `#[cfg]` in a small helper, outside
//! the excerpts. A program whose subject is not portable has `//! Unix only: REASON.` or
//! `//! Linux only: REASON.` in its header, and `required-features` as in listings/timer/Cargo.toml.
//! If it would compile elsewhere and then go wrong, it has a `compile_error!` too. A test says
//! `#[cfg_attr(not(target_os = "linux"), ignore = "Linux only: REASON")]`.

use std::collections::BTreeSet;
use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use preprocessor::Book;

use crate::chapters::listing_packages;
use crate::conda;
use crate::prerequisites::{BUILD, WINDOWS, ensure_installed};
use crate::shell::{cargo, command, installed, root, run, workspace};
use crate::suite;
use crate::timing::announce;

const WINDOWS_TARGET: &str = "x86_64-pc-windows-gnu";
const MACOS_TARGET: &str = "aarch64-apple-darwin";

pub fn windows(chapter: Option<&str>) -> Result<()> {
    let packages = listing_packages(chapter)?;
    let options = [
        "--config",
        ".cargo/windows.toml",
        "--target-dir",
        "target/windows",
    ];
    let mut cross = Cross::new("windows", WINDOWS_TARGET, options.map(String::from).into())?;
    // From 1.91, cargo then reuses bindgen and the macros that it built for Linux.
    let shared = (
        "CARGO_BUILD_BUILD_DIR",
        workspace()?.target_directory.into_string(),
    );
    cross.environment.push(shared.clone());
    ensure_installed(&[BUILD, WINDOWS])?;

    announce("linting for Windows");
    let report = cross.check(chapter, &packages)?;
    announce("type-checking with the enums of Microsoft's compiler");
    check_with_signed_enums(&cross, &packages, bindings(&report)?)?;
    announce("building the tests for Windows");
    run(cross
        .cargo("build", &packages)
        .args(["--keep-going", "--test", "*"]))?;
    start_wine()?;

    announce("transcripts, under Wine");
    let programs = root()
        .join("target/windows")
        .join(WINDOWS_TARGET)
        .join("debug");
    let mut binaries = suite::build(&mut for_linux(chapter, &packages)?)?;
    let copying_out = binaries.iter().find(|it| it.name == "copying_out").cloned();
    binaries.retain(|it| it.is_of_a_listing() && it.name == "transcripts");
    let jobs = binaries.iter().map(|binary| {
        let mut job = binary.command();
        job.env("LISTINGS_WINE", &programs);
        job.env("RUST_TEST_THREADS", "4");
        job
    });
    let transcripts = suite::run_all(jobs, 2);
    announce("tests, under Wine");
    run(cross
        .cargo("test", &packages)
        .args(["--no-fail-fast", "--test", "*"]))?;
    if let Some(tests) = copying_out {
        announce("the raw listings, copied out and type-checked for Windows");
        let mut job = tests.command();
        run(job
            .args(["--ignored", "is_a_program"])
            .envs([shared, ("LISTINGS_WINDOWS", "1".into())]))?;
    }
    transcripts
}

/// Nothing here can build libuv for macOS, so Linux's bindings stand in for it.
pub fn macos(chapter: Option<&str>) -> Result<()> {
    let packages = listing_packages(chapter)?;
    let mut cross = Cross::new("macos", MACOS_TARGET, Vec::new())?;
    ensure_installed(&[BUILD])?;
    let report = suite::compile(&mut for_linux(chapter, &packages)?)?;
    let option = using_bindings(MACOS_TARGET, bindings(&report)?);
    cross.options.push(option);

    announce("type-checking for macOS");
    cross.check(chapter, &packages).map(drop)
}

/// The build that `cargo xtask test` makes, so that there is usually nothing left to compile.
fn for_linux(chapter: Option<&str>, packages: &[String]) -> Result<Command> {
    match chapter {
        Some(_) => Ok(suite::of_packages(packages)),
        None => suite::of_workspace(),
    }
}

/// A C enum is an `int` to Microsoft's compiler, and mostly unsigned to MinGW's.
fn check_with_signed_enums(cross: &Cross, packages: &[String], mingw: &Path) -> Result<()> {
    let signed = with_signed_enums(&fs::read_to_string(mingw.join("bindings.rs"))?);
    ensure!(
        signed.contains("pub type uv_udp_flags = ::core::ffi::c_int;"),
        "cannot find the enums in libuv-sys2's bindings"
    );
    let folder = root().join("target/windows/signed-enums");
    let file = folder.join("bindings.rs");
    // Writing the same text again would make cargo check everything again.
    if !fs::read_to_string(&file).is_ok_and(|old| old == signed) {
        fs::create_dir_all(&folder)?;
        fs::write(file, signed)?;
    }
    run(cross
        .cargo("check", packages)
        .args(["--keep-going", "--bins", "--test", "*"])
        .arg(using_bindings(WINDOWS_TARGET, &folder)))
}

/// bindgen writes an enum as an alias, and constants that have the alias for their type.
fn with_signed_enums(bindings: &str) -> String {
    let lines = bindings.lines().map(|line| {
        let alias = line.strip_prefix("pub type ");
        match alias.and_then(|alias| alias.strip_suffix(" = ::core::ffi::c_uint;")) {
            Some(name) if bindings.contains(&format!(": {name} =")) => {
                format!("pub type {name} = ::core::ffi::c_int;\n")
            }
            _ => format!("{line}\n"),
        }
    });
    lines.collect()
}

/// The folder of libuv-sys2's bindings, according to cargo's `report`.
fn bindings(report: &[Message]) -> Result<&Path> {
    let found = report.iter().find_map(|message| match message {
        Message::BuildScriptExecuted(script) if script.package_id.repr.contains("libuv-sys2") => {
            Some(script.out_dir.as_std_path())
        }
        _ => None,
    });
    found.context("libuv-sys2 did not build")
}

/// The option with which cargo skips libuv-sys2's build script, and takes the bindings in `folder`.
fn using_bindings(target: &str, folder: &Path) -> String {
    let folder = toml::Value::from(folder.display().to_string());
    format!("--config=target.{target}.uv.rustc-env.OUT_DIR={folder}")
}

struct Cross {
    os: &'static str,
    options: Vec<String>,
    environment: Vec<(&'static str, String)>,
}

impl Cross {
    /// Gets a standard library for `target`: from rustup, or else built from conda-forge's source.
    fn new(os: &'static str, target: &str, mut options: Vec<String>) -> Result<Self> {
        ensure!(
            cfg!(target_os = "linux"),
            "this pass runs on Linux: here, run `cargo test`"
        );
        options.extend(["--target".into(), target.into()]);
        let mut environment = Vec::new();
        let rustc = |arguments: &[&str]| -> Result<String> {
            Ok(String::from_utf8(
                command("rustc").args(arguments).output()?.stdout,
            )?)
        };
        let library = rustc(&["--print", "target-libdir", "--target", target])?;
        if !root().join(library.trim()).is_dir()
            && run(command("rustup").args(["target", "add", target])).is_err()
        {
            ensure!(
                conda::is_available(),
                "this pass needs Rust's standard library for {target}"
            );
            let version = rustc(&["--version"])?;
            let version = version.split(' ').nth(1).context("rustc's version")?;
            let source = installed("rust-src").join("lib/rustlib/src/rust/library");
            if !source.is_dir() {
                conda::install("rust-src", &format!("={version}"), &["--no-deps"])?;
            }
            options.push("-Zbuild-std=std,panic_unwind".into());
            environment.push(("RUSTC_BOOTSTRAP", "1".into()));
            environment.push(("__CARGO_TESTS_ONLY_SRC_ROOT", source.display().to_string()));
        }
        Ok(Self {
            os,
            options,
            environment,
        })
    }

    fn cargo(&self, subcommand: &str, packages: &[String]) -> Command {
        let mut cargo = cargo();
        cargo
            .arg(subcommand)
            .args(&self.options)
            .args(selecting(packages));
        cargo.envs(self.environment.iter().cloned());
        cargo
    }

    /// Lints a chapter or the whole workspace, tests included. Then tries the marked
    /// programs too: exactly those that are marked for another system must fail.
    /// Returns what cargo reported of that.
    fn check(&self, chapter: Option<&str>, packages: &[String]) -> Result<Vec<Message>> {
        let mut lint = self.cargo("clippy", if chapter.is_some() { packages } else { &[] });
        run(lint.args([
            "--keep-going",
            "--all-targets",
            "--no-deps",
            "--",
            "--deny",
            "warnings",
        ]))?;

        let workspace = workspace()?;
        let selected = workspace
            .packages
            .iter()
            .filter(|package| packages.contains(&package.name));
        let programs = selected
            .flat_map(|package| &package.targets)
            .filter(|target| target.is_bin());
        let programs: Vec<_> = programs.collect();
        let mut check = self.cargo("check", packages);
        check.args(["--keep-going", "--bins"]).stderr(Stdio::null());
        if programs
            .iter()
            .any(|program| !program.required_features.is_empty())
        {
            check.args(["--features", "system/linux"]);
        }
        let report = messages(&mut check)?;
        let compiled: BTreeSet<&String> = (report.iter())
            .filter_map(|message| match message {
                Message::CompilerArtifact(artifact) => Some(&artifact.target.name),
                _ => None,
            })
            .collect();

        let mut listings = Book::new(root()).programs()?;
        listings.retain(|listing| programs.iter().any(|program| program.name == listing.name));
        let mut portable = 0;
        for listing in &listings {
            let (name, os) = (&listing.name, self.os);
            let is_allowed = listing.mark()?.is_none_or(|mark| mark.allows(os));
            match (is_allowed, compiled.contains(name)) {
                (true, false) => {
                    anyhow::bail!(
                        "{name} does not compile for {os}: port it, or mark it as tools/xtask/src/cross.rs says"
                    )
                }
                (false, true) => anyhow::bail!("{name} is marked, and yet compiles for {os}"),
                _ => portable += usize::from(is_allowed),
            }
        }
        eprintln!(
            "{portable} of {} programs compile for {}. The rest are marked.",
            listings.len(),
            self.os
        );
        Ok(report)
    }
}

fn selecting(packages: &[String]) -> impl Iterator<Item = &str> {
    packages.iter().flat_map(|package| ["--package", package])
}

/// What cargo reports, whether or not it succeeds.
fn messages(cargo: &mut Command) -> Result<Vec<Message>> {
    let output = cargo.arg("--message-format=json").output()?;
    Ok(Message::parse_stream(BufReader::new(&output.stdout[..])).collect::<Result<_, _>>()?)
}

/// Starts Wine's services here, or the first test would own them and its pipes would stay open.
fn start_wine() -> Result<()> {
    let prefix = root().join("target/windows/wine");
    fs::create_dir_all(&prefix)?;
    let quietly = |program| {
        let mut command = command(program);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    };
    // It stays for two minutes after the last program, and fails if it is there already.
    quietly("wineserver".into())
        .env("WINEPREFIX", &prefix)
        .arg("-p120")
        .status()?;
    run(quietly(root().join("tools/cross/wine")).args(["cmd", "/c", "exit"]))?;
    let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if !library.exists() {
        run(command("x86_64-w64-mingw32-gcc")
            .args(["-shared", "tools/cross/bcryptprimitives.c", "-o"])
            .arg(library))?;
    }
    Ok(())
}
