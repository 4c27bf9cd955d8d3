//! `watch_safe`, through each way in which a file can change.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use testkit::{Run, Running, command};

const PROGRAM: &str = env!("CARGO_BIN_EXE_watch_safe");
/// So long that only an event can explain a line.
const NEVER: &str = "86400000";

fn save(file: &Path, text: &str) {
    let new = file.with_extension("new");
    fs::write(&new, text).unwrap();
    fs::rename(new, file).unwrap();
}

fn stop(running: Running) {
    running.signal(libc::SIGTERM);
    assert_eq!(running.wait().success(), "");
}

#[test]
fn events_follow_a_file_that_is_made_replaced_and_removed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes");
    let mut running = command(PROGRAM).arg(&file).arg(NEVER).start();
    assert!(running.read_line().contains("No such file"));
    for text in ["one", "two", "three"] {
        save(&file, text);
        assert_eq!(running.read_line(), format!("{text:?}"));
    }
    save(&file, "three");
    fs::remove_file(&file).unwrap();
    assert!(running.read_line().contains("No such file"));
    stop(running);
}

#[test]
fn a_change_that_brings_no_event_is_found() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (link, target) = (folder.path().join("link"), elsewhere.path().join("notes"));
    save(&target, "one");
    symlink(&target, &link).unwrap();
    let mut running = command(PROGRAM).arg(&link).arg("10").start();
    assert_eq!(running.read_line(), "\"one\"");
    save(&target, "two");
    assert_eq!(running.read_line(), "\"two\"");

    fs::remove_dir_all(&folder).unwrap();
    assert!(running.read_line().contains("No such file"));
    fs::create_dir(&folder).unwrap();
    save(&link, "three");
    assert_eq!(running.read_line(), "\"three\"");
    stop(running);
}

#[test]
fn a_pipe_or_a_device_is_refused_at_the_start_or_later() {
    let folder = tempfile::tempdir().unwrap();
    let (file, pipe) = (folder.path().join("notes"), folder.path().join("pipe"));
    Command::new("mkfifo").arg(&pipe).run().success();
    for path in [&pipe, Path::new("/dev/null"), folder.path()] {
        let message = command(PROGRAM).arg(path).run().failure(1);
        assert!(message.contains("not a regular file"), "{message}");
    }
    save(&file, "one");
    let mut running = command(PROGRAM).arg(&file).arg(NEVER).start();
    assert_eq!(running.read_line(), "\"one\"");
    fs::rename(pipe, file).unwrap();
    assert!(running.wait().failure(1).contains("not a regular file"));
}

#[test]
fn a_missing_directory_and_wrong_usage_are_reported() {
    let message = command(PROGRAM).arg("missing/notes").run().failure(1);
    assert!(message.contains("\"missing/notes\": No such"), "{message}");
    let message = command(PROGRAM).args(["notes", "soon"]).run().failure(2);
    assert!(message.starts_with("usage"), "{message}");
}
