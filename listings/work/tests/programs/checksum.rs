//! `work_checksum`, with named pipes to decide when each job may finish.
#![cfg(unix)]

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use testkit::{Run, command, time_limit};

const CHECKSUM: &str = env!("CARGO_BIN_EXE_work_checksum");
/// Published FNV-1a test vectors.
const HASH_OF_A: &str = "af63dc4c8601ec8c";
const HASH_OF_FOOBAR: &str = "85944171f73967e8";

/// The writing end of a named pipe, if a job opens it for reading within `limit`.
fn opened_within(pipe: &Path, limit: Duration) -> Option<File> {
    let deadline = Instant::now() + limit;
    let mut options = OpenOptions::new();
    options.write(true).custom_flags(libc::O_NONBLOCK);
    while Instant::now() < deadline {
        match options.open(pipe) {
            Ok(file) => return Some(file),
            Err(error) => assert_eq!(error.raw_os_error(), Some(libc::ENXIO)),
        }
        thread::sleep(Duration::from_millis(1));
    }
    None
}

#[test]
fn three_jobs_run_at_once_and_print_in_argument_order() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["1", "2", "3", "4"];
    let mut mkfifo = Command::new("mkfifo");
    mkfifo.args(names).current_dir(&folder).run().success();
    let running = command(CHECKSUM).args(names).current_dir(&folder).start();
    let feed = |name: &str, text: &str| {
        let pipe = opened_within(&folder.path().join(name), time_limit());
        let mut pipe = pipe.expect("a job reads it");
        pipe.write_all(text.as_bytes()).unwrap();
    };

    feed("3", "foobar");
    feed("2", "a");
    let fourth = opened_within(&folder.path().join("4"), Duration::from_millis(100));
    assert!(fourth.is_none(), "job 4 began before job 1 was printed");
    feed("1", "foobar");
    feed("4", "a");

    assert_eq!(
        running.wait().success(),
        format!("{HASH_OF_FOOBAR}  1\n{HASH_OF_A}  2\n{HASH_OF_FOOBAR}  3\n{HASH_OF_A}  4\n")
    );
}

#[test]
fn many_files_of_many_sizes_and_odd_names_all_come_back() {
    let folder = tempfile::tempdir().unwrap();
    let mut checksum = command(CHECKSUM);
    let mut expected = Vec::new();
    // macOS refuses a name that is not UTF-8.
    let odd = if cfg!(target_os = "linux") {
        b"\xff "
    } else {
        b"' "
    };
    for number in 0..50_usize {
        let name = [odd, number.to_string().as_bytes()].concat();
        let name = OsStr::from_bytes(&name);
        let bytes: Vec<u8> = (0..number % 5 * 33_000)
            .map(|at| (at % 251) as u8)
            .collect();
        fs::write(folder.path().join(name), &bytes).unwrap();
        let hash = bytes
            .iter()
            .fold(14_695_981_039_346_656_037_u64, |hash, &byte| {
                (hash ^ u64::from(byte)).wrapping_mul(1_099_511_628_211)
            });
        write!(expected, "{hash:016x}  ").unwrap();
        expected.extend([name.as_bytes(), b"\n"].concat());
        checksum.arg(name);
    }
    let output = folder.path().join("output");
    checksum.stdout(File::create(&output).unwrap());
    checksum.current_dir(&folder).run().success();
    assert_eq!(fs::read(output).unwrap(), expected);
}

#[test]
fn a_reader_that_has_gone_stops_an_endless_job_quietly() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    // Another test's fork may hold the reading end for a moment, until it execs.
    while (&writer).write(b"x").is_ok() {}
    let mut checksum = command(CHECKSUM);
    checksum.args(["/dev/null", "/dev/zero"]).stdout(writer);
    assert_eq!(checksum.run().failure(1), "");
}

#[test]
fn a_name_cannot_forge_a_line() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["a\n0000000000000000  b", "c\rd", "\"e\""];
    for name in names {
        fs::write(folder.path().join(name), "a").unwrap();
    }
    let mut checksum = command(CHECKSUM);
    let finished = checksum
        .args(names)
        .arg("no\nsuch")
        .current_dir(&folder)
        .run();
    let quoted = [r#""a\n0000000000000000  b""#, r#""c\rd""#, r#""\"e\"""#];
    let expected = quoted.map(|name| format!("{HASH_OF_A}  {name}\n")).concat();
    assert_eq!(String::from_utf8_lossy(&finished.stdout), expected);
    assert_eq!(
        finished.failure(1),
        "work_checksum: \"no\\nsuch\": No such file or directory (os error 2)\n"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Linux only: it reads /proc")]
fn a_full_non_blocking_output_is_waited_for() {
    let (mut reader, mut writer) = io::pipe().unwrap();
    // SAFETY: `F_SETFL` takes an integer.
    let status = unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    assert_eq!(status, 0);
    let mut filled = 0;
    while let Ok(count) = writer.write(&[0; 4096]) {
        filled += count;
    }
    let mut running = command(CHECKSUM)
        .args(["/dev/null"; 5])
        .stdout(writer)
        .start();

    // Nothing is read until the loop's thread is waiting for one descriptor, without limit.
    let deadline = Instant::now() + time_limit();
    let call = format!("/proc/{}/syscall", running.pid());
    loop {
        assert!(running.is_running(), "it exited instead of waiting");
        assert!(Instant::now() < deadline, "it never waited");
        let call = fs::read_to_string(&call).unwrap_or_default();
        let words: Vec<_> = call.split(' ').collect();
        if matches!(
            words[..],
            [_, _, "0x1", "0x0" | "0xffffffff" | "0xffffffffffffffff", ..]
        ) {
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    reader.read_exact(&mut vec![0; filled]).unwrap();
    running.wait().success();
    let expected = "cbf29ce484222325  /dev/null\n".repeat(5);
    assert_eq!(io::read_to_string(reader).unwrap(), expected);
}
