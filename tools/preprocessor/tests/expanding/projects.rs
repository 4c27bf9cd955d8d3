//! Pages that include code from a workspace of its own.

use std::fs;
use std::path::Path;

use preprocessor::Book;

const MANIFEST: &str = r#"
[package]
name = "guest"

[package.metadata.tested-by]
"src/lib.rs" = "host"
"CMakeLists.txt" = "host"
"main.c" = "absent"

[dependencies]
heavy = "1"

[workspace]
"#;

fn expand(language: &str, file: &str) -> Result<String, String> {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("src")).unwrap();
    for (file, text) in [
        ("Cargo.toml", MANIFEST),
        ("src/bin/guest_run.rs", "fn main() { heavy::run() }"),
        ("tests/host.rs", ""),
        (file, "heavy::run()"),
    ] {
        let path = root.path().join("listings/guest").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let page = format!("```{language}\n{{{{#include ../listings/guest/{file}}}}}\n```\n");
    let expanded = Book::new(root.path()).expand(Path::new("src/page.md"), &page);
    expanded.map_err(|error| format!("{error:#}"))
}

#[test]
fn a_program_names_its_manifest_and_its_dependencies() {
    let html = expand("rust", "src/bin/guest_run.rs").unwrap();
    let command = "cargo run --manifest-path listings/guest/Cargo.toml --bin guest_run";
    assert!(html.contains(command), "{html}");
    assert!(html.contains("<pre>heavy = "), "{html}");
}

#[test]
fn any_other_file_needs_a_test_that_exists() {
    for (language, file) in [("rust", "src/lib.rs"), ("cmake", "CMakeLists.txt")] {
        let html = expand(language, file).unwrap();
        assert!(html.contains("cargo xtask new guest ../guest"), "{html}");
    }
    for (language, file, cause) in [
        ("rust", "src/other.rs", "[package.metadata.tested-by]"),
        ("js", "index.js", "[package.metadata.tested-by]"),
        ("c", "main.c", "tests/absent.rs does not exist"),
    ] {
        let error = expand(language, file).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
