//! What the tools have in common.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;
use std::process::Stdio;
use std::thread;

use testkit::Run;

use crate::support::{
    CAT, COPY, LIST, MIB, STAT, Scratch, full_pipe, limit_file_size, pattern, set_nonblocking,
    until_waiting,
};

/// Each tool that prints, with its argument and its output in `with_a_file`.
const PRINTERS: [(&str, &str, &str); 3] = [
    (CAT, "a", "hello"),
    (STAT, "a", "file bytes=5\n"),
    (LIST, ".", "a\n"),
];

fn with_a_file() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a", "hello");
    scratch
}

#[test]
fn wrong_usage_exits_2() {
    let cases: [(&str, &[&str]); 8] = [
        (CAT, &[]),
        (STAT, &[]),
        (STAT, &["a", "b"]),
        (LIST, &[]),
        (LIST, &["a", "b"]),
        (COPY, &["a"]),
        (COPY, &["a", "b", "c"]),
        (COPY, &["a", "-"]),
    ];
    for (tool, arguments) in cases {
        assert!(
            with_a_file()
                .run(tool, arguments)
                .failure(2)
                .starts_with("usage: ")
        );
    }
}

#[test]
fn any_name_works() {
    let names: [&[u8]; 5] = [
        b"caf\xe9\xff",
        b" two words ",
        b"two\nlines",
        b"--help",
        &[b'n'; 255],
    ];
    for name in names.map(OsStr::from_bytes) {
        let scratch = with_a_file();
        scratch.run(COPY, &[OsStr::new("a"), name]).success();
        assert_eq!(scratch.run(CAT, &[name]).success(), "hello");
        assert_eq!(scratch.run(STAT, &[name]).success(), "file bytes=5\n");
        scratch.run(COPY, &[name, OsStr::new("b")]).success();
        assert_eq!(scratch.read("b"), b"hello");
        assert_eq!(scratch.names().len(), 3);
    }
}

#[test]
fn a_failure_is_one_line_with_the_path_and_the_cause() {
    let scratch = Scratch::new();
    let name = OsStr::from_bytes(b"no\nsuch\xff");
    for (tool, arguments) in [
        (CAT, &[name][..]),
        (STAT, &[name]),
        (LIST, &[name]),
        (COPY, &[name, name]),
    ] {
        let program = tool.rsplit('/').next().unwrap();
        assert_eq!(
            scratch.run(tool, arguments).failure(1),
            format!("{program}: \"no\\nsuch\\xFF\": no such file or directory\n")
        );
    }
}

#[test]
fn no_permission_is_reported() {
    let scratch = with_a_file();
    scratch.chmod("a", 0o644);
    for (name, mode) in [("secret", 0o000), ("read-only", 0o444)] {
        scratch.write(name, "old");
        scratch.chmod(name, mode);
    }
    fs::create_dir(scratch.path("shut")).unwrap();
    scratch.chmod("shut", 0o000);
    let cases: [(&str, &[&str], &str); 6] = [
        (CAT, &["secret"], "secret"),
        (STAT, &["shut/a"], "shut/a"),
        (LIST, &["shut"], "shut"),
        (COPY, &["secret", "b"], "secret"),
        (COPY, &["a", "shut/b"], "shut/b"),
        (COPY, &["a", "read-only"], "read-only"),
    ];
    for (tool, arguments, path) in cases {
        let error = scratch.run_unprivileged(tool, arguments).failure(1);
        assert!(
            error.ends_with(&format!(": {path:?}: permission denied\n")),
            "{error}"
        );
    }
    assert_eq!(scratch.read("read-only"), b"old");
    scratch.chmod("shut", 0o700);
}

#[test]
fn a_failing_output_is_reported() {
    let (scratch, elsewhere) = (with_a_file(), Scratch::new());
    for (tool, argument, _) in PRINTERS {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let error = scratch
            .command(tool, &[argument])
            .stdout(full)
            .run()
            .failure(1);
        assert!(
            error.ends_with(": standard output: no space left on device\n"),
            "{error}"
        );

        // There is room for one byte, so a short write comes before the error.
        elsewhere.write("out", pattern(MIB - 1));
        let output = File::options()
            .append(true)
            .open(elsewhere.path("out"))
            .unwrap();
        let mut command = scratch.command(tool, &[argument]);
        let error = limit_file_size(&mut command, MIB as u64)
            .stdout(output)
            .run()
            .failure(1);
        assert!(
            error.ends_with(": standard output: file too large\n"),
            "{error}"
        );
    }
}

#[test]
fn a_full_non_blocking_output_is_waited_for() {
    let scratch = with_a_file();
    for (tool, argument, expected) in PRINTERS {
        let (mut reader, writer, filled) = full_pipe();
        let mut running = scratch.command(tool, &[argument]).stdout(writer).start();
        until_waiting(&mut running);
        reader.read_exact(&mut vec![0; filled]).unwrap();
        running.wait().success();
        assert_eq!(io::read_to_string(reader).unwrap(), expected);
    }
}

#[test]
fn a_reader_that_leaves_ends_the_tool_quietly() {
    let scratch = with_a_file();
    for (tool, argument, _) in PRINTERS {
        let (reader, writer, _) = full_pipe();
        let mut running = scratch.command(tool, &[argument]).stdout(writer).start();
        until_waiting(&mut running);
        drop(reader);
        running.wait().success();
    }
}

#[test]
fn an_empty_non_blocking_input_is_waited_for() {
    let scratch = Scratch::new();
    for (tool, arguments) in [(CAT, &["-"][..]), (COPY, &["-", "out"])] {
        let (reader, mut writer) = io::pipe().unwrap();
        set_nonblocking(&reader);
        let mut running = scratch.command(tool, arguments).stdin(reader).start();
        for piece in ["one ", "two"] {
            until_waiting(&mut running);
            writer.write_all(piece.as_bytes()).unwrap();
        }
        until_waiting(&mut running);
        drop(writer);
        let printed = running.wait().success().into_bytes();
        let copied = if tool == CAT {
            printed
        } else {
            scratch.read("out")
        };
        assert_eq!(copied, b"one two");
    }
}

#[test]
fn standard_input_works_by_either_name_as_a_file_or_a_pipe() {
    let scratch = with_a_file();
    let file = || Stdio::from(File::open(scratch.path("a")).unwrap());
    let pipe = || {
        let (reader, mut writer) = io::pipe().unwrap();
        writer.write_all(b"hello").unwrap();
        Stdio::from(reader)
    };
    for name in ["-", "/dev/stdin"] {
        for input in [&file as &dyn Fn() -> Stdio, &pipe] {
            assert_eq!(
                scratch.command(CAT, &[name]).stdin(input()).run().success(),
                "hello"
            );
            scratch.write("out", "old");
            scratch
                .command(COPY, &[name, "out"])
                .stdin(input())
                .run()
                .success();
            assert_eq!(scratch.read("out"), b"hello");
        }
        assert_eq!(
            scratch.command(STAT, &[name]).stdin(file()).run().success(),
            "file bytes=5\n"
        );
    }
}

#[test]
fn what_is_not_a_file_is_given_its_real_type() {
    let scratch = Scratch::new();
    scratch.mkfifo("fifo");
    let _socket = UnixListener::bind(scratch.path("socket")).unwrap();
    for (name, kind) in [
        ("-", "pipe\n"),
        ("fifo", "pipe\n"),
        ("socket", "socket\n"),
        ("/dev/null", "character device\n"),
    ] {
        let (input, _writer) = io::pipe().unwrap();
        let finished = scratch.command(STAT, &[name]).stdin(input).run();
        assert_eq!(finished.success(), kind);
    }
}

#[test]
fn a_fifo_is_read_to_its_end() {
    let scratch = Scratch::new();
    scratch.mkfifo("fifo");
    for (tool, arguments) in [(CAT, &["fifo"][..]), (COPY, &["fifo", "out"])] {
        let path = scratch.path("fifo");
        thread::spawn(|| fs::write(path, pattern(300_000)));
        let finished = scratch.run(tool, arguments);
        let printed = finished.stdout.clone();
        finished.success();
        let copied = if tool == CAT {
            printed
        } else {
            scratch.read("out")
        };
        assert!(copied == pattern(300_000));
    }
}

#[test]
fn a_proc_file_is_read_although_its_size_is_0() {
    let scratch = Scratch::new();
    let text = fs::read_to_string("/proc/version").unwrap();
    assert_eq!(
        scratch.run(STAT, &["/proc/version"]).success(),
        "file bytes=0\n"
    );
    assert_eq!(scratch.run(CAT, &["/proc/version"]).success(), text);
    scratch.run(COPY, &["/proc/version", "out"]).success();
    assert_eq!(scratch.read("out"), text.as_bytes());
}

#[test]
fn a_size_past_32_bits_is_exact() {
    let scratch = Scratch::new();
    File::create(scratch.path("sparse"))
        .unwrap()
        .set_len(5_000_000_001)
        .unwrap();
    assert_eq!(
        scratch.run(STAT, &["sparse"]).success(),
        "file bytes=5000000001\n"
    );
}
