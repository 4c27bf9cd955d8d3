//! The tools that run on every system keep a file's bytes and its name.

use std::fs;

use testkit::{Run, command};

#[test]
fn bytes_and_names_are_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let run = |tool, argument| command(tool).arg(argument).current_dir(&folder).run();
    // Windows's text mode would change the line endings, and stop at 0x1A.
    let (name, text) = ("日本 語.txt", "a\r\nb\n\x1a\0".repeat(100_000));
    fs::write(folder.path().join(name), &text).unwrap();

    assert!(run(env!("CARGO_BIN_EXE_fs_cat"), name).success() == text);
    let size = run(env!("CARGO_BIN_EXE_fs_stat"), name).success();
    assert_eq!(size, "file bytes=700000\n");
    let names = run(env!("CARGO_BIN_EXE_fs_list"), ".").success();
    assert_eq!(names, format!("{name}\n"));
}

#[test]
fn cat_writes_to_a_file_but_not_to_its_own_input() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
    fs::write(&a, "one").unwrap();
    fs::write(&b, "two").unwrap();
    let output = fs::File::options().append(true).open(&a).unwrap();
    let mut cat = command(env!("CARGO_BIN_EXE_fs_cat"));
    let error = cat.args([&a, &b]).stdout(output).run().failure(1);
    assert!(error.ends_with("input file is output file\n"), "{error}");
    assert_eq!(fs::read_to_string(a).unwrap(), "onetwo");
}
