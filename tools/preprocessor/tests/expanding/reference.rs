//! The API index and the page of errors, on a small book of their own.

use std::fs;
use std::path::Path;

use preprocessor::Book;

const PAGE: &str = "# Loops\n\n`uv_run`, `uv_run` and `uv_run`.\n\n## Running\n\n{{#teaches uv_run}}\n\
     \n`uv_run` takes a `uv_loop_t`.\n";
const CODE: &str = "fn run(it: *mut uv_loop_t) { uv_run(it, 0) } // Not uv_stop.\n";
const WORDS: &str = "[types]\nuv_loop_t = { is = \"A loop\", see = \"uv_run\" }\n\
                     [functions]\nuv_run = \"Runs it\"\n";

/// Expands `directive` in a book of one `page`, one library's `code` and the index's `words`.
fn expand(directive: &str, page: &str, code: &str, words: &str) -> Result<String, String> {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in [
        ("src/SUMMARY.md", "[Loops](page.md)\n"),
        ("src/page.md", page),
        ("src/reference/api.toml", words),
        ("listings/demo/src/deep/down.rs", code),
        (
            "listings/demo/tests/transcripts/trouble_errors.console",
            "EPIPE | -32 | ours | Theirs (os error 32) | Kind\n",
        ),
    ] {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Book::new(root.path())
        .expand(Path::new("src/reference/page.md"), directive)
        .map_err(|error| format!("{error:#}"))
}

fn assert_refused(page: &str, code: &str, words: &str, expected: &[&str]) {
    let error = expand("{{#api-index}}", page, code, words).unwrap_err();
    for part in expected {
        assert!(error.contains(part), "no {part:?} in {error}");
    }
}

#[test]
fn an_entry_leads_to_the_declared_section() {
    let index = expand("{{#api-index}}", PAGE, CODE, WORDS).unwrap();
    assert!(index.contains("- [`uv_run`](../page.md#running) Runs it."));
    assert!(index.contains("- [`uv_loop_t`](../page.md#running) A loop."));
    assert!(!index.contains("uv_stop"));
}

#[test]
fn a_new_name_is_refused_with_what_to_add() {
    let code = format!("{CODE}fn stop(_: uv_timer_t) {{ uv_stop() }}");
    let expected = [
        "`uv_stop`, used in listings/demo/src/deep/down.rs",
        "{{#teaches uv_stop}}",
        "`uv_stop = \"What it does\"` under [functions] in src/reference/api.toml",
        "`uv_timer_t = { is = ",
    ];
    assert_refused(PAGE, &code, WORDS, &expected);
}

#[test]
fn a_function_needs_both_its_place_and_its_words() {
    assert_refused("# Loops\n", CODE, WORDS, &["{{#teaches uv_run}}"]);
    let words = WORDS.replace("Runs it", "");
    assert_refused(PAGE, CODE, &words, &["`uv_run = "]);
}

#[test]
fn a_name_must_be_shown_in_the_section_that_it_leads_to() {
    // The section above names `uv_run`, and a longer name is another name.
    let page = PAGE.replace("`uv_run` takes a `uv_loop_t`", "`uv_run_mode`");
    let expected = [
        "`uv_run` leads to page.md#running, which never shows it",
        "`uv_loop_t` leads to page.md#running, which never shows it",
    ];
    assert_refused(&page, CODE, WORDS, &expected);
    let words = WORDS.replace("see = \"uv_run\"", "see = \"page.md#gone\"");
    assert_refused(PAGE, CODE, &words, &["no section page.md#gone"]);
}

#[test]
fn two_places_are_refused() {
    let page = format!("{PAGE}\n## Again\n\n{{{{#teaches uv_run}}}}\n");
    assert_refused(&page, CODE, WORDS, &["src/page.md:7 and src/page.md:13"]);
}

#[test]
fn only_a_function_can_be_declared() {
    for name in ["uv_rnu", "uv_loop_t", "uv_close_cb"] {
        let page = PAGE.replace("}}", &format!(" {name}}}}}"));
        let expected = format!("src/page.md:7: `{name}` is not a function");
        assert_refused(&page, CODE, WORDS, &[&expected]);
    }
}

#[test]
fn an_error_takes_its_names_from_the_transcript() {
    assert_eq!(
        expand("{{#error EPIPE}}", "", "", "").unwrap(),
        "### `EPIPE`: ours {#epipe}\n\n`UV_EPIPE` · `-32` · `Theirs (os error 32)` · `ErrorKind::Kind`"
    );
    let error = expand("{{#error EPIP}}", "", "", "").unwrap_err();
    assert!(error.contains("no error `EPIP`"), "{error}");
}
