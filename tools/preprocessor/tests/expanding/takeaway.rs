//! The source archive, and the dependency lines beside a program.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use flate2::read::DeflateDecoder;
use preprocessor::{Book, pack_source};
use rawzip::ZipArchive;
use tempfile::{TempDir, tempdir};

const ZIP: &str = "libuv-from-rust-source.zip";

fn write(root: &Path, file: &str, text: &str) {
    fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    fs::write(root.join(file), text).unwrap();
}

fn project(files: &[&str]) -> TempDir {
    let root = tempdir().unwrap();
    for file in files {
        write(root.path(), file, "text");
    }
    root
}

/// Packs `root` into `folder`, and returns each file's path, mode and content.
fn packed(root: &Path, folder: &Path) -> Vec<(String, u32, Vec<u8>)> {
    pack_source(root, folder).unwrap();
    let archive = ZipArchive::from_slice(fs::read(folder.join(ZIP)).unwrap()).unwrap();
    let (mut entries, mut files) = (archive.entries(), Vec::new());
    while let Some(entry) = entries.next_entry().unwrap() {
        let path = entry.file_path().try_normalize().unwrap();
        let name = path
            .as_str()
            .strip_prefix("libuv-from-rust-source/")
            .unwrap();
        let data = archive.get_entry(entry.wayfinder()).unwrap();
        let mut content = Vec::new();
        let mut reader = data.verifying_reader(DeflateDecoder::new(data.data()));
        reader.read_to_end(&mut content).unwrap();
        files.push((
            name.to_owned(),
            entry.external_attributes() >> 16 & 0o777,
            content,
        ));
    }
    files
}

fn names(root: &Path) -> Vec<String> {
    let files = packed(root, &root.join("src"));
    files.into_iter().map(|(name, ..)| name).collect()
}

#[test]
fn without_git_it_leaves_out_what_is_built_or_private() {
    let kept = [
        ".cargo/config.toml",
        "book.toml",
        "listings/a/src/lib.rs",
        "src/index.md",
    ];
    let root = project(&kept);
    for stray in [
        ".env",
        "notes.md",
        "book/index.md",
        "my-exercises/src/bin/count.rs",
        "target/a.rs",
        "listings/a/.env",
        "listings/a/key.pem",
        "listings/a/target/a.rs",
        "src/index.md~",
        "tools/browser/node_modules/a.js",
        ".cargo/credentials.toml",
    ] {
        write(root.path(), stray, "private");
    }
    assert_eq!(names(root.path()), kept);
    assert_eq!(names(root.path()), kept, "the archive must not hold itself");
}

#[test]
#[ignore = "needs git; run by `cargo xtask test`"]
fn with_git_it_holds_only_tracked_files() {
    let root = project(&["src/index.md", "src/deleted.md", "src/diary.md"]);
    for words in [&["init"][..], &["add", "src/index.md", "src/deleted.md"]] {
        let git = Command::new("git").args(words).current_dir(&root).output();
        assert!(git.expect("git is not installed").status.success());
    }
    fs::remove_file(root.path().join("src/deleted.md")).unwrap();
    assert_eq!(names(root.path()), ["src/index.md"]);
}

#[test]
fn the_unpacked_project_packs_itself_whole() {
    let copy = tempdir().unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = packed(&root, tempdir().unwrap().path());
    assert!(files.len() > 500);
    for (name, ..) in &files {
        write(copy.path(), name, "");
    }
    let again = names(copy.path());
    let lost: Vec<_> = files
        .iter()
        .map(|(name, ..)| name)
        .filter(|name| !again.contains(name))
        .collect();
    assert!(
        lost.is_empty(),
        "the lists in src/archive.rs leave out {lost:?}"
    );
}

#[test]
fn it_is_written_only_when_the_source_changes() {
    let root = project(&["src/a.md", "src/b.md", "src/c.md"]);
    let (root, src) = (root.path(), &root.path().join("src"));
    write(src, ZIP, "damaged");
    pack_source(root, src).unwrap();
    let zip = File::options().write(true).open(src.join(ZIP)).unwrap();
    zip.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    drop(zip);
    pack_source(root, src).unwrap();
    let modified = fs::metadata(src.join(ZIP)).unwrap().modified().unwrap();
    assert_eq!(modified, SystemTime::UNIX_EPOCH);

    write(src, "a.md", "#!/x");
    fs::remove_file(src.join("c.md")).unwrap();
    assert_eq!(
        packed(root, src),
        [
            ("src/a.md".into(), 0o755, b"#!/x".into()),
            ("src/b.md".into(), 0o644, b"text".into())
        ]
    );
}

#[test]
fn a_program_in_a_workspace_of_its_own_gets_the_lines_that_it_uses() {
    let root = project(&["src/page.md", "listings/lib/src/lib.rs"]);
    let manifest = r#"
        [workspace.dependencies]
        shared = { version = "2", features = ["a"] }
        [package]
        name = "own"
        [dependencies]
        my-lib = { path = "../lib" }
        plain = "1"
        shared = { workspace = true, features = ["b"] }
        unused = "3"
    "#;
    write(root.path(), "listings/own/Cargo.toml", manifest);
    let program = "use {my_lib::A, plain::B, shared::C}; // unused::D\n";
    write(root.path(), "listings/own/src/bin/own.rs", program);
    let page = "```rust\n{{#include ../listings/own/src/bin/own.rs}}\n```\n";
    let html = Book::new(root.path())
        .expand(Path::new("src/page.md"), page)
        .unwrap();

    let (_, rest) = html.split_once("<pre>").unwrap();
    assert_eq!(
        html_escape::decode_html_entities(rest.split_once("</pre>").unwrap().0),
        r#"my-lib = { path = "../libuv-from-rust-source/listings/lib" }
plain = "1"
shared = { features = ["b", "a"], version = "2" }
"#
    );
}
