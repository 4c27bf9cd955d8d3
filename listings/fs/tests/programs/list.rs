use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use crate::support::{LIST, Scratch};

#[test]
fn each_name_takes_one_line() {
    let scratch = Scratch::new();
    let folder = OsStr::from_bytes(b"odd \xff\nfolder");
    fs::create_dir(scratch.path(folder)).unwrap();
    assert_eq!(scratch.run(LIST, &[folder]).success(), "");

    let names: [&[u8]; 6] = [
        b"\"a\\nb\"",
        b"a\nb",
        b"caf\xe9",
        &[b'n'; 255],
        b"two words",
        "z\u{85}z".as_bytes(),
    ];
    for name in names {
        fs::write(scratch.path(folder).join(OsStr::from_bytes(name)), "").unwrap();
    }
    let output = scratch.run(LIST, &[folder]).stdout;
    let lines: Vec<_> = output.split(|&byte| byte == b'\n').collect();
    assert_eq!(
        lines,
        [
            &br#""\"a\\nb\"""#[..],
            br#""a\nb""#,
            names[2],
            names[3],
            names[4],
            br#""z\u{85}z""#,
            b"",
        ]
    );
}

#[test]
fn a_fifo_is_refused_without_waiting_for_a_writer() {
    let scratch = Scratch::new();
    scratch.mkfifo("fifo");
    assert_eq!(
        scratch.run(LIST, &["fifo"]).failure(1),
        "fs_list: \"fifo\": not a directory\n"
    );
}

#[test]
fn a_directory_of_several_batches_is_listed_whole_and_in_order() {
    let (scratch, expected) = directory_of(1_500);
    assert!(scratch.run(LIST, &["."]).success() == expected);
}

#[test]
#[ignore = "needs strace, and seconds to fill a directory; run by `cargo xtask test`"]
fn a_huge_directory_is_read_once() {
    let (scratch, expected) = directory_of(60_000);
    let (finished, calls) = scratch.trace(&["-e", "trace=/^open"], &[LIST, "."], Stdio::null());
    assert!(finished.success() == expected);
    let opens = calls.iter().filter(|call| call.contains("\".\""));
    assert_eq!(opens.count(), 1);
}

/// A directory of `count` long names, and its listing.
fn directory_of(count: usize) -> (Scratch, String) {
    let scratch = Scratch::new();
    let names: Vec<_> = (0..count)
        .map(|number| format!("{number:05}") + &"n".repeat(250))
        .collect();
    scratch.write(&names[0], "");
    // Links are quicker to make than files.
    // The stride keeps the order of creation from being the sorted one.
    for name in (1..count).map(|index| &names[index * 7 % count]) {
        fs::hard_link(scratch.path(&names[0]), scratch.path(name)).unwrap();
    }
    (scratch, names.join("\n") + "\n")
}
