//! `cargo xtask new` and `cargo xtask dist`, used from outside the checkout.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

use preprocessor::Book;

fn xtask(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap()
}

/// Runs cargo in `project`, and returns its output unless it fails or warns.
fn cargo(project: &Path, target: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO"))
        .args(["--quiet", "--offline"])
        .args(arguments)
        .current_dir(project)
        .env("CARGO_TARGET_DIR", target)
        .output()
        .unwrap();
    if output.status.success() && output.stderr.is_empty() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Fetches what the workspaces other than the root's need.
fn fetch() {
    let book = Book::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    for project in book.projects().unwrap() {
        let mut fetch = Command::new(env!("CARGO"));
        fetch.args(["fetch", "--quiet"]).current_dir(project.folder);
        assert!(fetch.status().unwrap().success());
    }
}

#[test]
fn a_copy_ends_with_the_helpers_that_it_uses_and_has_their_dependencies() {
    let outside = tempfile::tempdir().unwrap();
    for (name, helper, other, needs_libc) in [
        ("loop_errors", "fn kind_of(", "fn say(", false),
        ("timer_debounce", "fn wait_for_room(", "fn unblock(", true),
    ] {
        assert!(xtask(outside.path(), &["new", name, name]).status.success());
        let read = |file: &str| fs::read_to_string(outside.path().join(name).join(file)).unwrap();
        let copy = read("src/main.rs");
        let (lesson, helpers) = copy.split_once("\nmod support {\n").unwrap();
        assert!(lesson.contains("fn main()"), "{copy}");
        assert!(
            helpers.contains(helper) && !helpers.contains(other),
            "{copy}"
        );
        assert_eq!(read("Cargo.toml").contains("libc"), needs_libc, "{name}");
    }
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

/// The copies that have the same dependency lines are checked together, in the first one's
/// project. With `LISTINGS_WINDOWS` set, the raw ones are checked for Windows instead.
#[test]
#[ignore = "calls cargo; run by `cargo xtask test sweeps`"]
fn every_listing_that_is_a_program_compiles_alone_with_no_warning() {
    let outside = tempfile::tempdir().unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let for_windows = env::var_os("LISTINGS_WINDOWS").is_some();
    let os = if for_windows {
        "windows"
    } else {
        env::consts::OS
    };
    fetch();
    let mut projects = BTreeMap::new();
    for program in Book::new(&root).programs().unwrap() {
        // One that has its project's name is copied as that project, by the next test.
        let project = program.project().unwrap().map(|it| it.name);
        let is_project = project == Some(program.name.replace('_', "-"));
        if is_project || program.mark().unwrap().is_some_and(|mark| !mark.allows(os)) {
            continue;
        }
        let name = &program.name;
        let made = xtask(outside.path(), &["new", name, name]);
        assert!(made.status.success(), "{made:?}");
        let copy = outside.path().join(name);
        let manifest = fs::read_to_string(copy.join("Cargo.toml")).unwrap();
        let (_, lines) = manifest.split_once("[dependencies]").unwrap();
        assert!(!lines.contains("support"), "{manifest}");
        let project = projects.entry(lines.to_owned()).or_insert(copy.clone());
        fs::create_dir_all(project.join("src/bin")).unwrap();
        let file = project.join(format!("src/bin/{name}.rs"));
        fs::rename(copy.join("src/main.rs"), file).unwrap();
    }

    // With the book's profile and target folder, cargo can reuse the libuv that is built.
    let ours = include_str!("../../../Cargo.toml");
    let profile = &ours[ours.find("[profile.dev]").unwrap()..];
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let target = target.join(if for_windows { "windows" } else { "" });
    let config = format!("--config={}/.cargo/windows.toml", root.display());
    let mut arguments = vec!["check", "--keep-going"];
    arguments.extend(for_windows.then_some(config.as_str()));
    let mut faults = String::new();
    for (lines, project) in projects {
        let is_raw = !lines.contains("path =");
        if for_windows && !is_raw {
            continue;
        }
        let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap() + profile;
        for edition in ["2024", "2021"].iter().take(if is_raw { 2 } else { 1 }) {
            let manifest = manifest.replacen("\"2024\"", &format!("{edition:?}"), 1);
            fs::write(project.join("Cargo.toml"), manifest).unwrap();
            faults.extend(cargo(&project, &target, &arguments).err());
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
#[ignore = "builds libuv again; run by `cargo xtask test sweeps`"]
fn every_listing_that_is_a_project_builds_alone_with_no_warning() {
    let outside = tempfile::tempdir().unwrap();
    let book = Book::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    // With the book's profile, cargo can reuse the dependencies that are built.
    let profile = "[profile.dev]\ndebug = 'line-tables-only'\n\
                   package.'*' = { debug = false, strip = false }\npackage.libuv-sys2.debug = true";
    fs::create_dir(outside.path().join(".cargo")).unwrap();
    fs::write(outside.path().join(".cargo/config.toml"), profile).unwrap();
    let cargo = |project: &Path, arguments: &[&str]| cargo(project, &target, arguments);
    fetch();
    let projects = book.projects().unwrap().into_iter().map(|it| it.name);
    for name in &Vec::from_iter(projects.chain(["timer_ticks".into()])) {
        let made = xtask(outside.path(), &["new", name, name]);
        assert!(made.status.success(), "{made:?}");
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
#[ignore = "needs mdBook; run by `cargo xtask test sweeps`"]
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
#[ignore = "calls cargo and CMake; run by `cargo xtask test sweeps`"]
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
