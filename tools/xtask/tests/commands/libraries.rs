//! `safe-uv` and `await-uv`, used from outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::root;

const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/outside");

/// It passes a value of one crate to the other, so both must come from the same place.
const PROGRAM: &str = r#"fn main() {
    let length = await_uv::block_on(async {
        await_uv::with_loop(safe_uv::Timer::new).unwrap().close();
        await_uv::random(3).await.unwrap().len()
    });
    print!("{}", length.unwrap());
}"#;

fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", TARGET)
        .env("CARGO_INCREMENTAL", "0")
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{program} {arguments:?}: {report}");
    String::from_utf8(output.stdout).unwrap()
}

/// Makes a project with these dependencies, and the checkout's versions of the rest.
fn project(outside: &Path, name: &str, dependencies: &str) -> PathBuf {
    let project = outside.join("user");
    fs::create_dir_all(project.join("src")).unwrap();
    let package = format!("[package]\nname = '{name}'\nedition = '2021'\n[workspace]");
    let manifest = format!("{package}\n[dependencies]\n{dependencies}\n");
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::write(project.join("src/main.rs"), PROGRAM).unwrap();
    fs::copy(root().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    project
}

#[test]
#[ignore = "calls cargo; run by `cargo xtask test sweeps`"]
fn both_work_from_their_packages() {
    let (outside, version) = (tempfile::tempdir().unwrap(), env!("CARGO_PKG_VERSION"));
    let package = "package --allow-dirty -p safe-uv -p await-uv";
    run(
        &root(),
        env!("CARGO"),
        &package.split(' ').collect::<Vec<_>>(),
    );
    for name in ["safe-uv", "await-uv"] {
        let archive = fs::File::open(format!("{TARGET}/package/{name}-{version}.crate")).unwrap();
        tar::Archive::new(flate2::read::GzDecoder::new(archive))
            .unpack(&outside)
            .unwrap();

        let unpacked = outside.path().join(format!("{name}-{version}"));
        let read = |folder: &Path, file| fs::read_to_string(folder.join(file)).unwrap();
        assert_eq!(
            read(&unpacked, "LICENSE"),
            read(&root(), "LICENSE"),
            "{name}"
        );
        assert!(read(&unpacked, "README.md").starts_with(&format!("# {name}")));
    }
    let dependencies = format!(
        "await-uv.path = '../await-uv-{version}'\nsafe-uv = '{version}'\n\
         [patch.crates-io]\nsafe-uv.path = '../safe-uv-{version}'"
    );
    let project = project(outside.path(), "from-packages", &dependencies);
    assert_eq!(run(&project, env!("CARGO"), &["run", "--offline"]), "3");

    // The README's command gives the stand-in that `cargo xtask test old-libuv` builds.
    let unpacked = outside.path().join(format!("safe-uv-{version}"));
    let readme = fs::read_to_string(unpacked.join("README.md")).unwrap();
    let restore = readme.lines().find(|line| line.starts_with("cp "));
    run(&unpacked, "sh", &["-c", restore.unwrap()]);
    let ours = root().join("listings/safe-uv/host");
    let compare = [
        "-r",
        "-x",
        "target",
        "-x",
        "Cargo.lock",
        "host",
        ours.to_str().unwrap(),
    ];
    run(&unpacked, "diff", &compare);
}

/// The repository is a new one with today's files, since the source may have come without git.
#[test]
#[ignore = "calls cargo and git; run by `cargo xtask test sweeps`"]
fn both_work_from_a_git_url() {
    let outside = tempfile::tempdir().unwrap();
    let git = |arguments: &[&str]| {
        let tree = format!("--work-tree={}", root().display());
        let folder = format!("--git-dir={}", outside.path().join("book.git").display());
        let author = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
        run(
            &root(),
            "git",
            &[&[&*tree, &*folder][..], &author, arguments].concat(),
        );
    };
    run(outside.path(), "git", &["init", "--bare", "book.git"]);
    git(&[
        "add",
        "Cargo.toml",
        "build.rs",
        "tests",
        "listings",
        "tools",
    ]);
    git(&[
        "commit",
        "--no-gpg-sign",
        "--no-verify",
        "--message=The book",
    ]);

    let source = format!(
        "git = 'file://{}'",
        outside.path().join("book.git").display()
    );
    let project = project(
        outside.path(),
        "from-git",
        &format!("await-uv.{source}\nsafe-uv.{source}"),
    );
    // Offline, cargo will not clone even a local repository.
    assert_eq!(run(&project, env!("CARGO"), &["run"]), "3");
}
