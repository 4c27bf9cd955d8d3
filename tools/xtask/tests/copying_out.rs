//! `cargo xtask new` and `cargo xtask dist`, used from outside the checkout.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use preprocessor::Book;

fn xtask(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap()
}

/// Runs cargo in `project`, and returns its output unless it fails or warns.
fn cargo(project: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO"))
        .args(["--quiet", "--offline"])
        .args(arguments)
        .current_dir(project)
        .env(
            "CARGO_TARGET_DIR",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/outside"),
        )
        .envs([
            ("CARGO_INCREMENTAL", "0"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ])
        .output()
        .unwrap();
    if output.status.success() && output.stderr.is_empty() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn a_project_has_only_what_its_program_uses() {
    let outside = tempfile::tempdir().unwrap();
    assert!(
        xtask(outside.path(), &["new", "timer_ticks", "a b/ticks"])
            .status
            .success()
    );
    let read =
        |file: &str| fs::read_to_string(outside.path().join("a b/ticks").join(file)).unwrap();
    let manifest = read("Cargo.toml");
    assert!(
        manifest.contains(r#"version = "=1."#)
            && manifest.contains("skip-pkg-config")
            && !manifest.contains("libc"),
        "{manifest}"
    );
    assert!(read("src/main.rs").contains("fn main()") && !read("src/main.rs").contains("ANCHOR"));
}

#[test]
fn a_whole_project_has_its_libraries_and_nothing_that_is_only_for_the_book() {
    let outside = tempfile::tempdir().unwrap();
    assert!(xtask(outside.path(), &["new", "tls", "."]).status.success());
    let has = |file: &str| outside.path().join(file).exists();
    assert!(has("certificate.sh") && has("safe-uv/src/lib.rs") && !has("tests"));
    let read = |file: &str| fs::read_to_string(outside.path().join(file)).unwrap();
    let manifest = read("Cargo.toml");
    assert!(
        !manifest.contains("../") && manifest.contains("[workspace]"),
        "{manifest}"
    );
    assert!(!read("src/lib.rs").contains("ANCHOR") && read("Cargo.lock").contains("rustls"));
}

#[test]
fn a_refusal_names_the_cause_and_changes_nothing() {
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join(".mine"), "kept").unwrap();
    for (arguments, cause) in [
        (["new", "timer_ticks", "."], ". is not empty"),
        (["new", "timer_ticks", "missing/.."], "does not exist"),
        (["new", "tls", "a/b/../../c/.."], "does not exist"),
        (["new", "timer_ticks", ".mine"], "cannot use .mine"),
        (
            ["new", "tcp-echo", "fresh"],
            "The nearest are tcp_echo_server",
        ),
    ] {
        let output = xtask(outside.path(), &arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && stderr.contains(cause),
            "{stderr}"
        );
    }
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
    assert_eq!(
        fs::read_to_string(outside.path().join(".mine")).unwrap(),
        "kept"
    );
}

#[test]
#[ignore = "builds every listing again; run by `cargo xtask test`"]
fn every_listing_builds_alone_with_no_warning() {
    let outside = tempfile::tempdir().unwrap();
    let book = Book::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    for project in book.projects().unwrap() {
        let mut fetch = Command::new(env!("CARGO"));
        fetch.args(["fetch", "--quiet"]).current_dir(project.folder);
        assert!(fetch.status().unwrap().success());
    }
    let programs = book.programs().unwrap().into_iter().map(|it| it.name);
    let projects = book.projects().unwrap().into_iter().map(|it| it.name);
    for name in &Vec::from_iter(programs.chain(projects)) {
        assert!(
            xtask(outside.path(), &["new", name, name]).status.success(),
            "{name}"
        );
        if let Err(report) = cargo(&outside.path().join(name), &["build"]) {
            panic!("{name}: {report}");
        }
    }

    let ticks = outside.path().join("timer_ticks");
    assert_eq!(
        cargo(&ticks, &["run"]).unwrap(),
        "tick 1\ntick 2\ntick 3\ntimer closed\n"
    );
    fs::write(ticks.join("src/main.rs"), "fn main() { let unused = 1; }").unwrap();
    assert!(
        cargo(&ticks, &["build"])
            .unwrap_err()
            .contains("warning: unused variable")
    );
}

/// tools/browser/dist.test.js reads the archive's pages, and takeaway.test.js builds the source.
#[test]
#[ignore = "needs mdBook; run by `cargo xtask test`"]
fn the_archive_holds_the_licences_and_the_source() {
    let outside = tempfile::tempdir().unwrap();
    let output = xtask(outside.path(), &["dist"]);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let archive = String::from_utf8(output.stdout).unwrap();
    assert!(
        Command::new("tar")
            .args(["-xzf", archive.trim_end()])
            .current_dir(&outside)
            .status()
            .unwrap()
            .success()
    );

    let top = outside.path().join("libuv-from-rust");
    for file in [
        "index.html",
        "LICENSE",
        "libuv-licences/LICENSE",
        "libuv-from-rust-source.zip",
    ] {
        assert!(top.join(file).exists(), "{file}");
    }
}

/// With the book's profile and target folder, it reuses the libuv and cbindgen that are built.
#[test]
#[ignore = "calls cargo and CMake; run by `cargo xtask test`"]
fn the_c_port_builds_with_cmake() {
    let outside = tempfile::tempdir().unwrap();
    let made = xtask(outside.path(), &["new", "port", "a b"]);
    assert!(made.status.success(), "{made:?}");
    let project = outside.path().join("a b");
    let ours = include_str!("../../../listings/port/Cargo.toml");
    let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    let profile = &ours[ours.find("[profile.dev]").unwrap()..];
    fs::write(project.join("Cargo.toml"), manifest + profile).unwrap();

    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    for arguments in [&["-B", "build", "-DSTAGE=3"][..], &["--build", "build"]] {
        let output = Command::new("cmake")
            .args(arguments)
            .current_dir(&project)
            .env("CARGO_TARGET_DIR", target)
            .output()
            .expect("cmake");
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{report}");
    }
    let server = project.join("build/port_server");
    let refusal = Command::new(server).arg("nowhere").output().unwrap();
    assert!(refusal.stderr.starts_with(b"usage: "), "{refusal:?}");
}
