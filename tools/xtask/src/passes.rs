//! The passes of `cargo xtask test` and `cargo xtask refresh`.

use std::process::Command;

use anyhow::{Result, ensure};
use preprocessor::Project;

use crate::chapters::listings;
use crate::mdbook;
use crate::prerequisites::{BUILD, LISTINGS, SITE, ensure_installed};
use crate::shell::{cargo, command, root, run, workspace};

pub fn test(topic: Option<&str>) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "these passes need Linux, for valgrind and strace: run `cargo test` instead"
    );
    let (packages, projects) = listings(topic)?;
    ensure_installed(if topic.is_some() {
        &[BUILD, LISTINGS]
    } else {
        &[BUILD, LISTINGS, SITE]
    })?;
    for project in &projects {
        announce(&format!("{}, debug build", project.name));
        run(cargo_test_in(project)?.args(["--", "--include-ignored"]))?;
        announce(&format!("{}, under valgrind", project.name));
        run(cargo_test_in(project)?.env("LISTINGS_VALGRIND", "1"))?;
    }
    if packages.is_empty() {
        return Ok(());
    }

    if topic.is_some() {
        announce("debug build");
        run(cargo_test(&packages).args(["--", "--include-ignored"]))?;
    } else {
        let mdbook = mdbook::executable()?;
        announce("debug build, with skeptic and the checks on the book");
        run(cargo_test(&[])
            .env("MDBOOK", mdbook)
            .args(["--", "--include-ignored"]))?;
    }

    announce("optimised build");
    run(cargo_test(&packages).args(["--release", "--", "--include-ignored"]))?;
    announce("under valgrind");
    for selection in [&[][..], &["--", "--ignored", "deadline"]] {
        run(cargo_test(&packages)
            .args(selection)
            .env("LISTINGS_VALGRIND", "1"))?;
    }

    if topic.is_none() {
        announce("the site in Chromium");
        mdbook::build()?;
        let npm = |arguments: &[&str]| {
            run(command("npm")
                .current_dir(root().join("tools/browser"))
                .args(arguments))
        };
        npm(&["ci", "--no-audit", "--no-fund"])?;
        npm(&["test"])?;
    }
    Ok(())
}

pub fn refresh(topic: Option<&str>) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the book's output is recorded on Linux"
    );
    let (packages, projects) = listings(topic)?;
    ensure_installed(&[BUILD, LISTINGS])?;
    for project in &projects {
        announce(&format!("recording {}", project.name));
        run(cargo_test_in(project)?
            .env("LISTINGS_REFRESH", "1")
            .args(["--", "--include-ignored"]))?;
    }
    if packages.is_empty() {
        return Ok(());
    }

    for profile in ["dev", "release"] {
        announce(&format!("recording, {profile} profile"));
        run(cargo_test(&packages)
            .envs([("LISTINGS_REFRESH", "1"), ("TRYBUILD", "overwrite")])
            .args(["--profile", profile, "--", "--include-ignored"]))?;
    }
    announce("recording traces");
    run(cargo_test(&[])
        .args(["--package", "tracer", "--test", "recordings"])
        .args(["--", "--include-ignored"])
        .env("LISTINGS_REFRESH", "1"))
}

fn cargo_test(packages: &[String]) -> Command {
    let mut command = cargo();
    command.args(["test", "--no-fail-fast"]);
    if !packages.is_empty() {
        // Programs hold no unit tests, and a harness for each would double the build.
        command.args(["--test", "*"]);
    }
    command.args(packages.iter().flat_map(|package| ["--package", package]));
    command
}

/// Builds in the root's target folder, to reuse what is there.
fn cargo_test_in(project: &Project) -> Result<Command> {
    let mut command = cargo();
    command
        .args(["test", "--no-fail-fast", "--test", "*"])
        .current_dir(&project.folder)
        .env("CARGO_TARGET_DIR", workspace()?.target_directory);
    Ok(command)
}

pub fn announce(pass: &str) {
    eprintln!("\n=== {pass} ===");
}
