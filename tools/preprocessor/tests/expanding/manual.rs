//! The libraries' documentation, and the links to it.

use std::path::Path;

use preprocessor::{DOCUMENTED, Manual, rust_sources};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn manual() -> Manual {
    Manual::read(ROOT.as_ref()).unwrap()
}

#[test]
fn every_public_type_has_an_example() {
    let mut types = manual().types;
    assert!(types.len() > 40);
    types.retain(|it| !it.docs.contains("```"));
    let paths: Vec<String> = types.iter().map(|it| it.path()).collect();
    assert_eq!(paths, [""; 0]);
}

#[test]
fn no_doc_comment_starts_by_sending_the_reader_elsewhere() {
    let mut found = Vec::new();
    for (_, folder) in DOCUMENTED {
        for text in rust_sources(&Path::new(ROOT).join(folder).join("src")).unwrap() {
            let lines: Vec<&str> = text.lines().map(str::trim).collect();
            let starts = lines.windows(2).filter(|it| !it[0].starts_with("///"));
            let sends =
                |line: &&str| line.starts_with("/// See ") || line.contains("doc = concat!(\"See ");
            found.extend(starts.map(|it| it[1]).filter(sends).map(String::from));
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn only_the_first_mention_of_a_librarys_own_type_is_linked() {
    let mut manual = manual();
    let page = Path::new("src/a/b.md");
    manual.has_rustdoc = true;
    for (text, linked) in [
        (
            "safe-uv `Timer::new` `Timer`",
            "safe-uv [`Timer::new`](../rustdoc/safe_uv/struct.Timer.html) `Timer`",
        ),
        (
            "await-uv `TcpStream`",
            "await-uv [`TcpStream`](../rustdoc/await_uv/type.TcpStream.html)",
        ),
        (
            "`safe_uv::fs::File`",
            "[`safe_uv::fs::File`](../rustdoc/safe_uv/fs/struct.File.html)",
        ),
    ] {
        assert_eq!(manual.link_types(page, text), linked);
    }
    for text in [
        "`Timer`",
        "# `safe_uv::Timer`",
        "[`safe_uv::Timer`](a.md)",
        "safe-uv has std's `Command`",
        "safe-uv `Poll`, after use std::task::{Context, Poll};",
        "`Loop`, after use safe_uv::Loop; and struct Loop;",
    ] {
        assert_eq!(manual.link_types(page, text), text);
    }
    manual.has_rustdoc = false;
    let linked = manual.link_types(page, "`safe_uv::Loop`");
    assert_eq!(
        linked,
        "[`safe_uv::Loop`](../reference/libraries.html#safe-uv)"
    );
    assert!(manual.render("../").contains("\ncargo xtask build\n"));
}
