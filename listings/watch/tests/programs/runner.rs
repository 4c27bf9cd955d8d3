//! `watch_run` against the ways in which editors save.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::{TempDir, tempdir};
use testkit::{Run, Running, command, time_limit};

const DONE: &str = "-- exited with status 0";
/// Long enough for a run that should not happen to show itself.
const PAUSE: Duration = Duration::from_millis(200);

/// A folder with `docs/notes` in it, which holds the line `first`.
fn folder() -> TempDir {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("docs")).unwrap();
    fs::write(folder.path().join("docs/notes"), "first\n").unwrap();
    folder
}

fn start(folder: &Path, files: &[&OsStr], script: &str) -> Running {
    command(env!("CARGO_BIN_EXE_watch_run"))
        .current_dir(folder)
        .args(files)
        .args(["--", "bash", "-c", script])
        .stdin(Stdio::piped())
        .start()
}

#[track_caller]
fn expect_run(runner: &mut Running, line: &str) {
    assert_eq!(runner.read_line(), line);
    assert_eq!(runner.read_line(), DONE);
}

/// Saves while the runner is stopped, so that a busy machine cannot stretch one
/// save past the quiet time.
fn at_once(runner: &Running, save: impl FnOnce()) {
    runner.signal(libc::SIGSTOP);
    let (stat, began) = (format!("/proc/{}/stat", runner.pid()), Instant::now());
    while !fs::read_to_string(&stat).unwrap().contains(") T ") {
        assert!(began.elapsed() < time_limit(), "it did not stop");
        thread::sleep(Duration::from_millis(1));
    }
    save();
    runner.signal(libc::SIGCONT);
}

#[track_caller]
fn finish_with_no_more_runs(runner: Running) {
    thread::sleep(PAUSE);
    runner.signal(libc::SIGTERM);
    assert_eq!(runner.wait().success(), "");
}

/// Saves twice, because a watcher on the file itself survives the first save.
fn each_save_runs_once(save: impl Fn(&Path, &str)) {
    let folder = folder();
    let mut runner = start(folder.path(), &["docs/notes".as_ref()], "cat docs/notes");
    expect_run(&mut runner, "first");
    for line in ["second", "third"] {
        let began = Instant::now();
        let file = folder.path().join("docs/notes");
        at_once(&runner, || save(&file, &format!("{line}\n")));
        expect_run(&mut runner, line);
        assert!(began.elapsed() >= Duration::from_millis(95), "no debounce");
    }
    finish_with_no_more_runs(runner);
}

fn rename_over(file: &Path, text: &str) {
    let temporary = file.with_extension("tmp");
    fs::write(&temporary, text).unwrap();
    fs::rename(temporary, file).unwrap();
}

#[test]
fn saving_in_place() {
    each_save_runs_once(|file, text| {
        let mut file = fs::File::create(file).unwrap();
        for byte in text.bytes() {
            file.write_all(&[byte]).unwrap();
        }
    });
}

#[test]
fn saving_by_renaming_a_temporary_file_over_it() {
    each_save_runs_once(rename_over);
}

#[test]
fn saving_by_moving_the_original_away_first() {
    each_save_runs_once(|file, text| {
        let backup = file.with_file_name("notes~");
        fs::rename(file, &backup).unwrap();
        fs::write(file, text).unwrap();
        fs::set_permissions(file, fs::metadata(&backup).unwrap().permissions()).unwrap();
        fs::remove_file(backup).unwrap();
    });
}

#[test]
fn replacing_the_whole_directory() {
    each_save_runs_once(|file, text| {
        let directory = file.parent().unwrap();
        fs::rename(directory, directory.with_file_name(text.trim())).unwrap();
        fs::create_dir(directory).unwrap();
        fs::write(file, text).unwrap();
    });
}

#[test]
fn swap_backup_and_lock_files_run_nothing() {
    let folder = folder();
    let docs = folder.path().join("docs");
    let mut runner = start(&docs, &["notes".as_ref()], "cat notes");
    expect_run(&mut runner, "first");
    // The last has its directory's name, as a compiled program often does.
    for name in [".notes.swp", "notes~", "#notes#", "4913", "docs"] {
        fs::copy(docs.join("notes"), docs.join(name)).unwrap();
        fs::remove_file(docs.join(name)).unwrap();
    }
    symlink("user@host.1", docs.join(".#notes")).unwrap();
    thread::sleep(PAUSE);
    rename_over(&docs.join("notes"), "second\n");
    expect_run(&mut runner, "second");
    finish_with_no_more_runs(runner);
}

#[test]
fn a_slow_save_ends_with_a_run_on_the_new_text() {
    let folder = folder();
    let docs = folder.path().join("docs");
    let mut runner = start(&docs, &["notes".as_ref()], "cat notes 2>/dev/null");
    expect_run(&mut runner, "first");
    fs::rename(docs.join("notes"), docs.join("notes~")).unwrap();
    assert_eq!(runner.read_line(), "-- exited with status 1");
    rename_over(&docs.join("notes"), "second\n");
    expect_run(&mut runner, "second");
    finish_with_no_more_runs(runner);
}

#[test]
fn links_and_names_that_are_not_utf8_are_watched() {
    let folder = folder();
    let (root, odd) = (folder.path(), OsStr::from_bytes(b"odd \xff"));
    symlink("docs/notes", root.join("link")).unwrap();
    fs::write(root.join(odd), "").unwrap();
    let mut runner = start(root, &["link".as_ref(), odd], "cat link");
    expect_run(&mut runner, "first");
    rename_over(&root.join("docs/notes"), "target\n");
    expect_run(&mut runner, "target");
    rename_over(&root.join(odd), "");
    expect_run(&mut runner, "target");
    rename_over(&root.join("link"), "no longer a link\n");
    expect_run(&mut runner, "no longer a link");
    finish_with_no_more_runs(runner);
}

#[test]
fn saves_during_a_run_give_one_more_run_after_it() {
    let folder = folder();
    let docs = folder.path().join("docs");
    let mut runner = start(&docs, &["notes".as_ref()], "cat notes; read");
    let mut input = runner.take_stdin();
    assert_eq!(runner.read_line(), "first");
    for text in ["second\n", "third\n"] {
        rename_over(&docs.join("notes"), text);
        thread::sleep(PAUSE);
    }
    input.write_all(b"\n\n").unwrap();
    assert_eq!(runner.read_line(), DONE);
    expect_run(&mut runner, "third");
    finish_with_no_more_runs(runner);
}

#[test]
fn a_directory_that_goes_away_is_waited_for() {
    let folder = folder();
    let docs = folder.path().join("docs");
    let script = "cat docs/notes 2>/dev/null";
    let mut runner = start(folder.path(), &["docs/notes".as_ref()], script);
    expect_run(&mut runner, "first");
    at_once(&runner, || fs::remove_dir_all(&docs).unwrap());
    assert_eq!(runner.read_line(), "-- exited with status 1");
    fs::create_dir(&docs).unwrap();
    for line in ["second", "third"] {
        rename_over(&docs.join("notes"), &format!("{line}\n"));
        expect_run(&mut runner, line);
    }
    finish_with_no_more_runs(runner);
}

#[test]
fn replacing_a_directory_further_up_is_noticed() {
    let (old, new, root) = (folder(), folder(), tempdir().unwrap());
    let link = root.path().join("current");
    symlink(old.path(), &link).unwrap();
    let file = "current/docs/notes";
    let mut runner = start(root.path(), &[file.as_ref()], &format!("cat {file}"));
    expect_run(&mut runner, "first");
    fs::write(new.path().join("docs/notes"), "second\n").unwrap();
    symlink(new.path(), root.path().join("next")).unwrap();
    fs::rename(root.path().join("next"), link).unwrap();
    expect_run(&mut runner, "second");
    finish_with_no_more_runs(runner);
}

#[test]
fn a_save_whose_events_were_dropped_still_runs() {
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let folder = folder();
    let docs = folder.path().join("docs");
    let mut runner = start(&docs, &["notes".as_ref()], "cat notes");
    expect_run(&mut runner, "first");
    at_once(&runner, || {
        // Two files in turn, because the kernel merges equal events that follow each other.
        let neighbours = ["a", "b"].map(|name| fs::File::create(docs.join(name)).unwrap());
        for mut file in neighbours
            .iter()
            .cycle()
            .take(limit.trim().parse().unwrap())
        {
            file.write_all(b"x").unwrap();
        }
        fs::write(docs.join("notes"), "second\n").unwrap();
    });
    expect_run(&mut runner, "second");
    finish_with_no_more_runs(runner);
}

#[test]
fn a_file_that_is_never_quiet_still_runs() {
    let folder = folder();
    let docs = folder.path().join("docs");
    let mut runner = start(&docs, &["notes".as_ref()], "echo ran");
    expect_run(&mut runner, "ran");
    let (ran, began) = (AtomicBool::new(false), Instant::now());
    thread::scope(|scope| {
        scope.spawn(|| {
            while !ran.load(SeqCst) {
                assert!(
                    began.elapsed() < time_limit() / 2,
                    "no run while it changed"
                );
                fs::write(docs.join("notes"), "again\n").unwrap();
                thread::sleep(Duration::from_millis(5));
            }
        });
        expect_run(&mut runner, "ran");
        ran.store(true, SeqCst);
    });
}

#[test]
fn a_program_that_is_missing_or_being_written_runs_when_it_can() {
    let folder = folder();
    let app = folder.path().join("app");
    let install = || {
        let mut copy = Command::new("cp");
        assert!(copy.arg("/bin/true").arg(&app).status().unwrap().success());
    };
    install();
    // Valgrind cannot report a failed `posix_spawn`. The shell puts both outputs on one pipe.
    let mut runner = Command::new("sh")
        .args([
            "-c",
            "exec \"$0\" app -- ./app 2>&1",
            env!("CARGO_BIN_EXE_watch_run"),
        ])
        .current_dir(folder.path())
        .stdout(Stdio::piped())
        .start();
    assert_eq!(runner.read_line(), DONE);

    fs::remove_file(&app).unwrap();
    let missing = "watch_run: cannot run \"./app\": no such file or directory";
    assert_eq!(runner.read_line(), missing);
    at_once(&runner, install);
    assert_eq!(runner.read_line(), DONE);

    let mut writer = fs::File::options().append(true).open(&app).unwrap();
    writer.write_all(b"\0").unwrap();
    let busy = "watch_run: cannot run \"./app\": text file is busy";
    assert_eq!(runner.read_line(), busy);
    drop(writer);
    let next = std::iter::repeat_with(|| runner.read_line()).find(|line| line != busy);
    assert_eq!(next.unwrap(), DONE);
}

#[test]
fn a_command_that_makes_many_files_does_not_set_itself_off() {
    let folder = folder();
    let docs = folder.path().join("docs");
    let mut runner = start(&docs, &["notes".as_ref()], "touch {1..600}; echo ran");
    expect_run(&mut runner, "ran");
    finish_with_no_more_runs(runner);
}
