//! The expansions that the book shows, against the C preprocessor's.

use std::fs;
use std::path::Path;
use std::process::Command;

use html5gum::{Token, Tokenizer};
use preprocessor::Book;
use testkit::Run;

const FILE: &str = "src/unix/loop-watcher.c";
const MACRO: &str = "UV_LOOP_WATCHER_DEFINE";

fn book() -> Book {
    Book::new(Path::new(env!("CARGO_MANIFEST_DIR")))
}

fn expand(arguments: &str) -> Result<String, String> {
    let directive = format!("{{{{#expand {arguments}}}}}");
    let html = book().expand(Path::new("src/page.md"), &directive);
    html.map_err(|error| format!("{error:#}"))
}

/// What a reader sees for one use of the macro.
#[derive(Default)]
struct Panel {
    code: String,
    marked: Vec<String>,
}

fn panels(cuts: &str) -> Vec<Panel> {
    let html = expand(&format!("{FILE} {MACRO} {cuts}")).unwrap();
    let mut panels = Vec::new();
    let (mut panel, mut mark_start) = (Panel::default(), 0);
    for Ok(token) in Tokenizer::new(&html) {
        match token {
            Token::StartTag(tag) if *tag.name == b"code" => panel = Panel::default(),
            Token::StartTag(tag) if *tag.name == b"mark" => mark_start = panel.code.len(),
            Token::String(text) => panel.code += str::from_utf8(&text).unwrap(),
            Token::EndTag(tag) if *tag.name == b"mark" => {
                panel.marked.push(panel.code[mark_start..].to_owned());
            }
            Token::EndTag(tag) if *tag.name == b"code" => panels.push(std::mem::take(&mut panel)),
            _ => {}
        }
    }
    assert_eq!(panels.len(), 3);
    panels
}

/// Words, the two-character operators that the macro uses, and single characters.
fn tokens(code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while !rest.is_empty() {
        let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let length = match word.unwrap_or(rest.len()) {
            0 if rest.starts_with("->") || rest.starts_with("==") => 2,
            length => length.max(1),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

#[test]
fn the_expansion_is_the_c_preprocessors_token_for_token() {
    // Without the headers, the macros inside this one stay as the page shows them.
    let source = fs::read_to_string(book().libuv().unwrap().folder().join(FILE)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("watcher.c"), source).unwrap();
    for header in ["uv.h", "internal.h"] {
        fs::write(folder.path().join(header), "").unwrap();
    }
    let expected = Command::new("cc")
        .args(["-E", "-P", "watcher.c"])
        .current_dir(folder.path())
        .stdout(std::process::Stdio::piped())
        .run()
        .success();

    let shown: Vec<String> = panels("").into_iter().map(|panel| panel.code).collect();
    assert!(tokens(&expected).contains(&"uv__run_idle"));
    assert_eq!(tokens(&shown.join("\n")), tokens(&expected));
}

#[test]
fn the_marked_tokens_are_those_that_differ_between_uses() {
    let panels = panels("");
    for (index, panel) in panels.iter().enumerate() {
        let other = &panels[(index + 1) % panels.len()];
        let pairs = tokens(&panel.code).into_iter().zip(tokens(&other.code));
        let differing: Vec<&str> = pairs.filter(|(a, b)| a != b).map(|(a, _)| a).collect();
        assert!(!differing.is_empty());
        assert_eq!(panel.marked, differing);
    }
}

#[test]
fn a_cut_shows_part_of_each_expansion() {
    for (part, whole) in panels("from=uv__run_ before=_close").iter().zip(panels("")) {
        assert!(part.code.starts_with("void uv__run_") && part.code.ends_with('}'));
        assert!(whole.code.contains(&part.code) && !part.code.contains("_close"));
    }
}

#[test]
fn what_cannot_be_expanded_is_refused() {
    for (arguments, reason) in [
        ("src/unix/loop-watcher.c UV_NO_SUCH", "is not defined"),
        ("include/uv.h UV_HANDLE_FIELDS", "with parameters"),
        ("src/uv-common.h uv__handle_start", "0 times"),
    ] {
        let error = expand(arguments).unwrap_err();
        assert!(
            error.contains("src/page.md:1") && error.contains(reason),
            "{error}"
        );
    }
}
