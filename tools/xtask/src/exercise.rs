//! `cargo xtask exercise`: checks the reader's own copy of a starter.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use preprocessor::exercise_file;
use toml::{Table, toml};
use walkdir::{DirEntry, WalkDir};

use crate::folder::{entries, write_new};
use crate::prerequisites::{BUILD, ensure_installed};
use crate::shell::{cargo, command, root, workspace};

/// Each one's name, chapter and title.
const EXERCISES: [(&str, u8, &str); 11] = [
    ("count", 1, "Count, and clean up"),
    ("teardown", 1, "Empty a loop"),
    ("batch", 2, "Batch writes"),
    ("alarm", 3, "Ring until answered"),
    ("throttle", 3, "Limit a rate"),
    ("map", 4, "Map in parallel, in order"),
    ("progress", 5, "Report progress"),
    ("tail", 6, "Read the end of a file"),
    ("chat", 7, "Serve a chat room"),
    ("wrapper", 10, "Wrap a handle"),
    ("executor", 11, "Limit a future's time"),
];

#[derive(clap::Args)]
pub struct Options {
    /// The exercise. Leave it out for a list
    name: Option<String>,
    /// Keep your work in this folder, in place of my-exercises/
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn check(options: &Options) -> Result<()> {
    let Some(name) = options.name.as_deref() else {
        println!("{}", list());
        return Ok(());
    };
    ensure!(
        EXERCISES.iter().any(|(known, ..)| *known == name),
        "no exercise is named `{name}`. {}",
        list()
    );
    // A relative path to the checks lets the checkout move.
    let (folder, to_root) = match &options.dir {
        Some(folder) => {
            ensure_for_exercises(folder)?;
            (path::absolute(folder)?, root())
        }
        None => (root().join("my-exercises"), Path::new("..")),
    };
    let file = folder.join(format!("src/bin/{name}.rs"));
    if write_new(&file, &starter(name)?)? {
        println!("Copied the starter to {}", file.display());
    }
    write_new(&folder.join("Cargo.toml"), &manifest(to_root)?)?;
    write_new(
        &folder.join("Cargo.lock"),
        &fs::read_to_string(root().join("Cargo.lock"))?,
    )?;

    ensure_installed(&[BUILD])?;
    println!("Building and checking {name}. A first build compiles libuv, and takes a while.\n");
    let advice = format!("Edit {}, and run this again", file.display());
    let program = build(&folder, name)?;
    let status = command(program.with_context(|| format!("{name} does not compile. {advice}"))?)
        .current_dir(&folder)
        .env_remove("UV_THREADPOOL_SIZE")
        .status()?;
    if status.success() {
        println!("\nEvery check passes.");
        return Ok(());
    }
    eprintln!();
    #[cfg(unix)]
    explain_signal(status);
    // Windows reports a crash as an exit status with its top two bits set.
    if status.code().is_some_and(|code| code < 0) {
        eprintln!(
            "Crash: the program ended with {status}. The usual causes are a panic in a callback, a\nsecond uv_close, and a handle, request or state that was freed too soon.\n"
        );
    }
    bail!("{name} does not pass yet. {advice}")
}

/// Accepts a project that uses the checks, or a folder with nothing but answers in it.
fn ensure_for_exercises(folder: &Path) -> Result<()> {
    let manifest = folder.join("Cargo.toml");
    let is_ours = if entries(folder)?.contains(&manifest) {
        let read = || anyhow::Ok(fs::read_to_string(&manifest)?.parse::<Table>()?);
        let table = read().with_context(|| format!("cannot read {}", manifest.display()))?;
        let dependencies = table.get("dependencies");
        dependencies.is_some_and(|all| all.get("exercises").is_some())
    } else {
        let answers = EXERCISES.map(|(name, ..)| folder.join(format!("src/bin/{name}.rs")));
        let counts = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !name.starts_with('.') && name != "target" && name != "Cargo.lock"
        };
        let inside = WalkDir::new(folder).min_depth(1).into_iter();
        (inside.filter_entry(counts).flatten())
            .all(|entry| answers.iter().any(|it| it.starts_with(entry.path())))
    };
    ensure!(
        is_ours,
        "{} holds something other than exercises. Give --dir a new or empty folder",
        folder.display()
    );
    Ok(())
}

/// The reader's program, unless it does not compile.
///
/// Its dependencies are in the book's target folder, where cargo tells two projects' programs
/// apart only by their files' dates. So the program goes into its own project instead.
/// Cargo never finds it where it looks, and compiles the reader's file every time.
fn build(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    let program = format!("target/{name}{EXE_SUFFIX}");
    fs::create_dir_all(folder.join("target"))?;
    _ = fs::remove_file(folder.join(&program));
    let status = cargo()
        .current_dir(folder)
        .args(["rustc", "--quiet", "--bin", name, "--target-dir"])
        .arg(workspace()?.target_directory)
        .args(["--", &format!("--emit=link={program}")])
        .status()?;
    Ok(status.success().then(|| folder.join(program)))
}

#[cfg(unix)]
fn explain_signal(status: std::process::ExitStatus) {
    use std::os::unix::process::ExitStatusExt;

    match status.signal() {
        Some(libc::SIGABRT) => eprintln!(
            "Crash: the program aborted, and the message above says why. The usual causes are a panic\n\
             in a callback, a second uv_close (`!uv__is_closing`), and memory freed twice or too soon.\n"
        ),
        Some(libc::SIGSEGV | libc::SIGBUS | libc::SIGILL) => eprintln!(
            "Crash: the program followed a bad pointer. The usual causes are a null `data`, and a\n\
             handle, request or state that was moved or freed before its last callback.\n"
        ),
        Some(_) => eprintln!("The program was ended by {status}.\n"),
        None => {}
    }
}

fn list() -> String {
    let rows = EXERCISES
        .iter()
        .map(|(name, chapter, title)| format!("\n  {name:<10}Chapter {chapter}: {title}"));
    format!(
        "Run `cargo xtask exercise NAME` with one of:{}",
        rows.collect::<String>()
    )
}

fn starter(name: &str) -> Result<String> {
    let path = root().join(format!("listings/exercise/src/starters/{name}.rs"));
    Ok(exercise_file(name, &fs::read_to_string(path)?))
}

/// A workspace of its own, so that the book's tests never build it. It has the
/// book's versions and profile, so that the two can share what is already compiled.
fn manifest(to_root: &Path) -> Result<String> {
    let book: Table = fs::read_to_string(root().join("Cargo.toml"))?.parse()?;
    let version = |name: &str| book["workspace"]["dependencies"][name].clone();
    let checks = to_root.join("listings/exercise");
    let checks = checks
        .to_str()
        .context("the checkout's path is not UTF-8")?;
    let mut manifest = toml! {
        [package]
        name = "my-exercises"
        edition = "2024"

        [dependencies]
        exercises = { path = checks }
        libc = (version("libc"))
        libuv-sys2 = (version("libuv-sys2"))

        [workspace]
    };
    manifest.insert("profile".into(), book["profile"].clone());
    Ok(manifest.to_string())
}
