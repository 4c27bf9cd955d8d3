//! `cargo xtask test` on a machine that lacks its tools. PATH holds only stand-ins.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

/// What `xtask test` says when `manager` is the only program on PATH. The
/// stand-in is `echo`, so it prints its arguments and installs nothing.
fn complaint(manager: Option<&str>) -> String {
    let path = tempfile::tempdir().unwrap();
    if let Some(manager) = manager {
        symlink("/bin/echo", path.path().join(manager)).unwrap();
    }
    fs::create_dir(path.path().join("no-clang")).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .arg("test")
        .env("PATH", path.path())
        .env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"))
        .env("LIBCLANG_PATH", path.path().join("no-clang"))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn another_distribution_gets_the_line_to_run() {
    let text = complaint(Some("dnf"));
    assert!(
        text.contains("\n    sudo dnf install clang-devel valgrind "),
        "{text}"
    );
}

#[test]
fn an_unknown_system_gets_the_list() {
    let text = complaint(None);
    assert!(
        text.contains("this command needs libclang, valgrind, "),
        "{text}"
    );
}

#[test]
fn debian_installs_as_root_and_otherwise_gives_the_line() {
    let text = complaint(Some("apt-get"));
    // SAFETY: `geteuid` has no preconditions.
    if unsafe { libc::geteuid() } == 0 {
        assert!(
            text.starts_with(
                "update\nsatisfy --yes --no-install-recommends libclang-dev valgrind "
            ),
            "{text}"
        );
        assert!(text.contains("still cannot find libclang"), "{text}");
    } else {
        assert!(
            text.contains("\n    sudo apt-get update && sudo apt-get satisfy libclang-dev "),
            "{text}"
        );
    }
}

/// What a copy of xtask says with every tool on PATH, when Node is version 18.
/// The copy has a target folder of its own, for whatever it installs.
fn with_an_old_node(micromamba: Option<&str>) -> String {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = folder.path().join("debug");
    fs::create_dir(&path).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_xtask"), path.join("xtask")).unwrap();
    let others = [
        "valgrind", "strace", "nc", "script", "curl", "openssl", "wrk", "chromium", "git", "unzip",
        "cmake", "make", "c++", "cc",
    ];
    let scripts = others
        .map(|name| (name, "echo 99.0"))
        .into_iter()
        .chain([("node", "echo v18.19.0"), ("npm", "echo 6.14.4")])
        .chain(micromamba.map(|script| ("micromamba", script)));
    for (name, script) in scripts {
        fs::write(path.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let output = Command::new(path.join("xtask"))
        .arg("test")
        .env("PATH", &path)
        .env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn an_old_node_is_refused_or_replaced() {
    let text = with_an_old_node(None);
    assert!(
        text.contains("needs node 20.5 or newer, and `node --version` says `v18.19.0`"),
        "{text}"
    );

    // The stand-in installs a new Node at the prefix, so the next complaint is about npm.
    let text = with_an_old_node(Some(
        r#"PATH=/usr/bin:/bin; mkdir -p "$8/bin"; cd "$8/bin"
        printf '#!/bin/sh\necho v22.1.0' > node; chmod +x node"#,
    ));
    assert!(text.contains("needs npm 7.0 or newer"), "{text}");
}
