//! `cargo xtask exercise`, with the reader's work in a temporary folder.

use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../listings/exercise/src");

/// The exit status, and both outputs.
fn exercise(folder: &Path, name: Option<&str>) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(["exercise", "--dir"])
        .arg(folder)
        .args(name)
        .env("EXERCISE_SECONDS", "30")
        .output()
        .unwrap();
    let text = [output.stdout, output.stderr].concat();
    (output.status.code(), String::from_utf8(text).unwrap())
}

fn names() -> Vec<String> {
    let files = fs::read_dir(Path::new(SOURCE).join("starters")).unwrap();
    files
        .map(|file| {
            file.unwrap()
                .path()
                .file_stem()
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned()
        })
        .collect()
}

#[test]
fn no_name_or_an_unknown_one_lists_every_starter() {
    let folder = tempfile::tempdir().unwrap();
    for (name, code) in [(None, 0), (Some("chta"), 1)] {
        let (status, text) = exercise(folder.path(), name);
        assert_eq!(status, Some(code), "{text}");
        assert!(
            names()
                .iter()
                .all(|name| text.contains(&format!("  {name} "))),
            "{text}"
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn another_project_is_refused_and_left_as_it_was() {
    for (file, dir, cause) in [
        ("Cargo.toml", ".", "other than exercises"),
        ("package.json", ".", "other than exercises"),
        ("src/main.c", ".", "other than exercises"),
        ("Cargo.toml", "missing/..", "does not exist"),
        ("Cargo.toml", "Cargo.toml", "cannot use"),
    ] {
        let project = tempfile::tempdir().unwrap();
        let path = project.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "[dependencies]").unwrap();
        let count = || walkdir::WalkDir::new(&project).into_iter().count();
        let before = count();
        let (status, text) = exercise(&project.path().join(dir), Some("count"));
        // Windows takes `missing/..` for `.` without looking.
        let is_named = text.contains(cause) || cfg!(windows);
        assert!(status == Some(1) && is_named, "{text}");
        assert_eq!(count(), before);
    }
}

#[test]
#[ignore = "builds a project; run by `cargo xtask test sweeps`"]
fn the_verdict_is_about_the_file_whatever_was_built_last() {
    let [mine, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let answer = |folder: &Path| folder.join("src/bin/count.rs");
    let check = |folder: &Path| exercise(folder, Some("count"));
    let solution = fs::read_to_string(Path::new(SOURCE).join("solutions/count.rs")).unwrap();
    fs::create_dir_all(mine.path().join("src/bin")).unwrap();
    let solved = preprocessor::exercise_file("count", &solution);
    fs::write(answer(mine.path()), solved).unwrap();
    for (folder, code) in [(&mine, 0), (&other, 1), (&mine, 0), (&other, 1), (&mine, 0)] {
        let (status, text) = check(folder.path());
        assert_eq!(status, Some(code), "{text}");
    }
    // The starter is older than the last build.
    fs::rename(answer(other.path()), answer(mine.path())).unwrap();
    assert!(check(mine.path()).1.contains("FAILED"));
    fs::write(answer(mine.path()), "fn main() {").unwrap();
    assert!(check(mine.path()).1.contains("count does not compile"));
}

#[test]
#[ignore = "builds a project; run by `cargo xtask test sweeps`"]
fn a_copy_fails_without_warnings_and_keeps_the_readers_edits() {
    let outside = tempfile::tempdir().unwrap();
    let folder = outside.path().join("my work");
    for name in names() {
        let (status, text) = exercise(&folder, Some(&name));
        assert!(
            status == Some(1) && text.contains("FAILED") && !text.contains("warning"),
            "{text}"
        );
    }

    let file = folder.join("src/bin/teardown.rs");
    let starter = fs::read_to_string(&file).unwrap();
    let solved = fs::read_to_string(Path::new(SOURCE).join("solutions/teardown.rs")).unwrap()
        + &starter[starter.find("fn main").unwrap()..];
    let closes_twice = solved.replace("uv_is_closing(handle) == 0", "uv_is_closing(handle) >= 0");
    for (edit, code, phrase) in [
        (solved, 0, "Every check passes"),
        (closes_twice, 1, "a second uv_close"),
    ] {
        fs::write(&file, &edit).unwrap();
        let (status, text) = exercise(&folder, Some("teardown"));
        assert!(status == Some(code) && text.contains(phrase), "{text}");
        assert_eq!(fs::read_to_string(&file).unwrap(), edit);
    }
}
