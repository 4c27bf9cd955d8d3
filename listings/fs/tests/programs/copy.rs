use std::ffi::CStr;
use std::fs::{self, File};
use std::io::Write;
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdin, Stdio};
use std::ptr::null_mut;

use testkit::{Run, Running};

use crate::support::{COPY, MIB, Scratch, assert_under_16_mb, limit_file_size, pattern, until};

pub fn source_and_dest() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("source", "new");
    scratch.write("dest", "old");
    scratch
}

/// Starts a copy from a pipe onto `dest`, and waits until part of it is on disk.
/// It inherits `action` for `signal`, and a mask that blocks every signal.
pub fn half_done(
    scratch: &Scratch,
    signal: i32,
    action: libc::sighandler_t,
) -> (Running, ChildStdin) {
    let mut command = scratch.command(COPY, &["-", "dest"]);
    // SAFETY: these calls may follow a fork, and `action` is not a handler.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, action);
            let mut all = zeroed();
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_SETMASK, &all, null_mut());
            // `SIGQUIT` must not leave a core file.
            libc::setrlimit(libc::RLIMIT_CORE, &zeroed());
            Ok(())
        })
    };
    let mut running = command.stdin(Stdio::piped()).start();
    let mut input = running.take_stdin();
    input.write_all(b"first half").unwrap();
    let holds_it = |name| scratch.read(name) == b"first half";
    until(|| scratch.names().into_iter().any(holds_it));
    (running, input)
}

#[test]
fn it_keeps_the_bytes() {
    let scratch = source_and_dest();
    for size in [2 * MIB + 1, 0, MIB] {
        scratch.write("source", pattern(size));
        scratch.run(COPY, &["source", "dest"]).success();
        assert!(scratch.read("dest") == pattern(size));
        assert_eq!(scratch.names(), ["dest", "source"]);
    }
}

#[test]
fn a_directory_receives_the_copy_under_the_name_of_the_source() {
    let scratch = source_and_dest();
    fs::create_dir_all(scratch.path("folder/dest")).unwrap();
    symlink("folder", scratch.path("link")).unwrap();
    for dest in ["folder", "folder/", "folder/.", "link"] {
        scratch.write("source", dest);
        scratch.run(COPY, &["folder/../source", dest]).success();
        assert_eq!(scratch.read("folder/source"), dest.as_bytes());
    }
    for (pair, error) in [
        (
            ["source", "."],
            r#""./source": is the same file as the source"#,
        ),
        (
            ["dest", "folder/"],
            r#""folder/dest": illegal operation on a directory"#,
        ),
        (
            ["-", "folder"],
            r#""folder": illegal operation on a directory"#,
        ),
    ] {
        assert_eq!(
            scratch.run(COPY, &pair).failure(1),
            format!("fs_copy: {error}\n")
        );
    }
    assert_eq!(fs::read_dir(scratch.path("folder")).unwrap().count(), 2);
}

#[test]
fn one_file_under_two_names_is_refused() {
    let scratch = source_and_dest();
    fs::hard_link(scratch.path("source"), scratch.path("hard")).unwrap();
    symlink("source", scratch.path("soft")).unwrap();
    for pair in [
        ["source", "source"],
        ["source", "hard"],
        ["source", "soft"],
        ["soft", "./source"],
    ] {
        let error = scratch.run(COPY, &pair).failure(1);
        assert!(
            error.ends_with("is the same file as the source\n"),
            "{error}"
        );
        assert_eq!(scratch.read("source"), b"new");
    }
}

#[test]
fn a_symbolic_link_stays_and_its_target_is_replaced() {
    let scratch = source_and_dest();
    fs::create_dir(scratch.path("folder")).unwrap();
    symlink("../dest", scratch.path("folder/link")).unwrap();
    scratch.run(COPY, &["source", "folder/link"]).success();
    assert!(scratch.path("folder/link").is_symlink());
    assert_eq!(scratch.read("dest"), b"new");
}

#[test]
fn what_cannot_be_replaced_is_refused_and_left_alone() {
    let scratch = source_and_dest();
    fs::create_dir(scratch.path("folder")).unwrap();
    symlink("nowhere", scratch.path("dangling")).unwrap();
    scratch.mkfifo("fifo");

    // A new terminal is a device that belongs to this test.
    let terminal = File::open("/dev/ptmx").unwrap();
    let mut name = [0; 64];
    // SAFETY: `ptsname_r` writes a C string of at most `name.len()` bytes.
    let device = unsafe {
        assert_eq!(
            libc::ptsname_r(terminal.as_raw_fd(), name.as_mut_ptr(), name.len()),
            0
        );
        CStr::from_ptr(name.as_ptr()).to_str().unwrap()
    };

    let before = scratch.names();
    for (dest, cause) in [
        ("fifo", "not a regular file"),
        (device, "not a regular file"),
        ("dangling", "no such file or directory"),
        ("missing/", "no such file or directory"),
        ("missing/file", "no such file or directory"),
        ("", "no such file or directory"),
        (&"n".repeat(256), "name too long"),
    ] {
        let error = scratch.run(COPY, &["source", dest]).failure(1);
        assert_eq!(error, format!("fs_copy: {dest:?}: {cause}\n"));
    }
    assert_eq!(
        scratch.run(COPY, &["folder", "dest"]).failure(1),
        "fs_copy: \"folder\": illegal operation on a directory\n"
    );
    assert_eq!(scratch.names(), before);
    assert!(
        scratch
            .path("fifo")
            .metadata()
            .unwrap()
            .file_type()
            .is_fifo()
    );
}

#[test]
fn a_failing_write_changes_nothing() {
    let scratch = source_and_dest();
    // The last write is the short one, so only asking again reveals the error.
    scratch.write("source", pattern(MIB + 100));
    for dest in ["dest", "fresh"] {
        let mut command = scratch.command(COPY, &["source", dest]);
        let error = limit_file_size(&mut command, MIB as u64 + 50)
            .run()
            .failure(1);
        assert_eq!(error, format!("fs_copy: {dest:?}: file too large\n"));
    }
    assert_eq!(scratch.names(), ["dest", "source"]);
    assert_eq!(scratch.read("dest"), b"old");
    assert!(scratch.read("source") == pattern(MIB + 100));
}

#[test]
fn a_signal_leaves_dest_alone_and_only_sigkill_leaves_the_temporary_file() {
    for signal in [
        libc::SIGHUP,
        libc::SIGINT,
        libc::SIGQUIT,
        libc::SIGTERM,
        libc::SIGALRM,
        libc::SIGUSR1,
        libc::SIGUSR2,
        libc::SIGKILL,
    ] {
        let scratch = source_and_dest();
        let (running, _input) = half_done(&scratch, signal, libc::SIG_DFL);
        running.signal(signal);
        assert_eq!(running.wait().status.signal(), Some(signal));
        assert_eq!(scratch.read("dest"), b"old");
        assert_eq!(
            scratch.names().len(),
            2 + usize::from(signal == libc::SIGKILL)
        );
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let scratch = source_and_dest();
    let (running, mut input) = half_done(&scratch, libc::SIGHUP, libc::SIG_IGN);
    running.signal(libc::SIGHUP);
    input.write_all(b", second half").unwrap();
    drop(input);
    running.wait().success();
    assert_eq!(scratch.read("dest"), b"first half, second half");
}

#[test]
fn memory_does_not_grow() {
    let scratch = Scratch::new();
    let mut running = scratch
        .command(COPY, &["-", "dest"])
        .stdin(Stdio::piped())
        .start();
    let mut input = running.take_stdin();
    input.write_all(&pattern(24 * MIB)).unwrap();
    assert_under_16_mb(&running);
    drop(input);
    running.wait().success();
    assert!(scratch.read("dest") == pattern(24 * MIB));
}

#[test]
#[ignore = "needs strace; run by `cargo xtask test`"]
fn it_syncs_the_file_before_the_rename_and_the_directory_after_it() {
    let scratch = source_and_dest();
    fs::create_dir(scratch.path("far")).unwrap();
    scratch.write("far/real", "old");
    symlink("far/real", scratch.path("link")).unwrap();
    let options = ["-y", "-e", "trace=fsync,/^rename"];
    let (finished, calls) = scratch.trace(&options, &[COPY, "source", "link"], Stdio::null());
    finished.success();
    let [file, rename, folder] = &calls[..] else {
        panic!("{calls:?}")
    };
    assert!(
        file.contains("fsync(") && file.contains("/far/.fs_copy."),
        "{file}"
    );
    assert!(rename.contains("/far/real\""), "{rename}");
    assert!(
        folder.contains("fsync(") && folder.contains("/far>)"),
        "{folder}"
    );

    let options = ["-e", "trace=fsync", "-e", "inject=fsync:error=EIO:when=2"];
    let (finished, _) = scratch.trace(&options, &[COPY, "source", "dest"], Stdio::null());
    assert_eq!(finished.failure(1), "fs_copy: \"dest\": i/o error\n");
}
