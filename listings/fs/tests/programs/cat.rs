use std::fs::{self, File};
use std::io::{self, Read};
use std::process::Stdio;
use std::thread;

use testkit::Run;

use crate::support::{
    CAT, MIB, Scratch, assert_under_16_mb, limit_file_size, pattern, set_nonblocking, until_waiting,
};

#[test]
fn files_come_out_in_order_whether_or_not_the_output_blocks() {
    let scratch = Scratch::new();
    let sizes = [0, 1, MIB - 1, MIB, 2 * MIB + 1];
    for size in sizes {
        scratch.write(size.to_string(), pattern(size));
    }
    for blocks in [true, false] {
        let (mut reader, writer) = io::pipe().unwrap();
        if !blocks {
            set_nonblocking(&writer);
        }
        let output = thread::spawn(move || {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).unwrap();
            bytes
        });
        scratch
            .command(CAT, &sizes.map(|size| size.to_string()))
            .stdout(writer)
            .run()
            .success();
        assert!(output.join().unwrap() == sizes.map(pattern).concat());
    }
}

#[test]
fn a_short_last_write_deep_in_a_file_is_reported() {
    let scratch = Scratch::new();
    scratch.write("a", pattern(MIB + 100));
    let mut command = scratch.command(CAT, &["a"]);
    command.stdout(File::create(scratch.path("out")).unwrap());
    let error = limit_file_size(&mut command, MIB as u64 + 50)
        .run()
        .failure(1);
    assert_eq!(error, "fs_cat: standard output: file too large\n");
    assert!(scratch.read("out") == pattern(MIB + 50));
}

#[test]
fn it_goes_on_after_a_file_that_it_cannot_read() {
    let scratch = Scratch::new();
    scratch.write("a", "hello");
    let finished = scratch.run(CAT, &["missing", "a", ".", "-", "-", "a"]);
    assert_eq!(finished.stdout, b"hellohello");
    assert_eq!(
        finished.failure(1),
        "fs_cat: \"missing\": no such file or directory\n\
         fs_cat: \".\": illegal operation on a directory\n"
    );
}

#[test]
fn it_does_not_append_a_file_to_itself() {
    let scratch = Scratch::new();
    scratch.write("a", "one");
    scratch.write("b", "two");
    fs::hard_link(scratch.path("a"), scratch.path("link")).unwrap();
    let output = File::options()
        .append(true)
        .open(scratch.path("a"))
        .unwrap();
    let mut command = scratch.command(CAT, &["a", "link", "-", "b"]);
    command
        .stdin(File::open(scratch.path("a")).unwrap())
        .stdout(output);
    let error = limit_file_size(&mut command, MIB as u64).run().failure(1);
    assert_eq!(error.matches("input file is output file\n").count(), 3);
    assert_eq!(scratch.read("a"), b"onetwo");
}

#[test]
fn a_reader_that_leaves_stops_an_endless_file_and_those_after_it() {
    let scratch = Scratch::new();
    let (mut reader, writer) = io::pipe().unwrap();
    let running = scratch
        .command(CAT, &["/dev/zero", "missing"])
        .stdout(writer)
        .start();
    reader.read_exact(&mut [0; 10]).unwrap();
    drop(reader);
    running.wait().success();
}

#[test]
fn memory_and_descriptors_do_not_grow() {
    let scratch = Scratch::new();
    File::create(scratch.path("big"))
        .unwrap()
        .set_len(64 * MIB as u64)
        .unwrap();
    scratch.write("empty", "");
    let arguments = [&["big"][..], &["empty"; 100], &["-"]].concat();
    let (reader, writer) = io::pipe().unwrap();
    let mut running = scratch
        .command(CAT, &arguments)
        .stdin(Stdio::piped())
        .stdout(writer)
        .start();
    // A stalled reader must not make it read ahead.
    until_waiting(&mut running);
    let copied = io::copy(&mut (&reader).take(64 * MIB as u64), &mut io::sink()).unwrap();
    assert_eq!(copied, 64 * MIB as u64);
    until_waiting(&mut running);
    assert_under_16_mb(&running);
    assert!(
        fs::read_dir(format!("/proc/{}/fd", running.pid()))
            .unwrap()
            .count()
            < 50
    );
    running.wait().success();
}
