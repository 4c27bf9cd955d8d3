//! Every type of handle and request in the bundled `uv.h` has a listing, and a place in `safe-uv`.

use std::fs;
use std::path::Path;

use preprocessor::Book;
use walkdir::WalkDir;

/// The structs that others begin with, which no program makes.
const ABSTRACT: [&str; 3] = ["uv_handle_t", "uv_stream_t", "uv_req_t"];

/// The types in a map whose rows are `XX(TIMER, timer)`.
fn concrete_types(book: &Book, map: &str) -> Vec<String> {
    let definition = book
        .libuv()
        .unwrap()
        .definition("include/uv.h", map)
        .unwrap();
    let names = definition
        .lines()
        .filter_map(|row| Some(row.split_once(", ")?.1.split_once(')')?.0));
    names
        .map(|name| format!("uv_{name}_t"))
        .filter(|name| !ABSTRACT.contains(&name.as_str()))
        .collect()
}

/// The types that `sources` do not name outside their comments.
/// An import that went unused would be a warning, and warnings are denied.
fn missing_from(book: &Book, sources: impl Iterator<Item = String>) -> Vec<String> {
    let handles = concrete_types(book, "UV_HANDLE_TYPE_MAP");
    let requests = concrete_types(book, "UV_REQ_TYPE_MAP");
    assert_eq!(
        (handles.len(), requests.len()),
        (14, 9),
        "the numbers that the book states"
    );
    let mut missing = [handles, requests].concat();
    for source in sources {
        for code in source.lines().map(|line| line.split("//").next().unwrap()) {
            for word in code.split(|c: char| !c.is_alphanumeric() && c != '_') {
                missing.retain(|name| name != word);
            }
        }
    }
    missing
}

#[test]
fn every_handle_and_request_type_is_used_by_a_correct_program() {
    let book = Book::new(Path::new(env!("CARGO_MANIFEST_DIR")));
    let programs = book.programs().unwrap();
    let correct = programs
        .iter()
        .filter(|program| !program.name.contains("_wrong_"));
    let sources = correct.map(|program| program.source().unwrap());
    assert_eq!(
        missing_from(&book, sources),
        [""; 0],
        "no listing uses these"
    );
}

#[test]
fn every_handle_and_request_type_is_wrapped_by_safe_uv() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sources = WalkDir::new(root.join("listings/safe-uv/src"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .map(|path| fs::read_to_string(path).unwrap());
    assert_eq!(
        missing_from(&Book::new(root), sources),
        ["uv_fs_poll_t"],
        "safe-uv lacks these, though its `FsPoll` does that one's job"
    );
}
