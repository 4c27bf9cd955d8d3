//! What a page may hold, checked on the real listings and the real libuv.

use std::fs;
use std::path::Path;

use preprocessor::Book;

const COUNTDOWN: &str = "../listings/loop/src/bin/loop_countdown.rs";
const SAFE_TIMER: &str = "../listings/safe-uv/src/time/timer.rs";

fn book() -> Book {
    Book::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))
}

fn expand(book: &Book, text: &str) -> Result<String, String> {
    book.expand(Path::new("src/page.md"), text)
        .map_err(|error| format!("{error:#}"))
}

fn include(info: &str, target: &str) -> String {
    format!("```{info}\n{{{{#include {target}}}}}\n```\n")
}

#[test]
fn excerpts_lose_their_anchors_and_offer_the_whole_program_once() {
    let page =
        ["start", "callbacks"].map(|anchor| include("rust", &format!("{COUNTDOWN}:{anchor}")));
    let html = expand(&book(), &page.join("\n")).unwrap();
    assert_eq!(html.matches("cargo run --bin loop_countdown").count(), 2);
    assert_eq!(html.matches("fn main()").count(), 1);
    assert!(!html.contains("ANCHOR") && !html.contains("Wrong on purpose"));
}

#[test]
fn a_program_shown_whole_still_offers_its_helpers_and_needs_no_other_crate() {
    let page = include("rust", "../listings/loop/src/bin/loop_errors.rs");
    let html = expand(&book(), &page).unwrap();
    let (shown, copied) = html.split_once("data-whole=").unwrap();
    assert!(shown.contains("fn main()") && !shown.contains("fn check("));
    assert!(copied.contains("fn main()") && copied.contains("fn check("));
    assert!(html.contains("libuv-sys2 = ") && !html.contains("support = "));
}

#[test]
fn a_program_that_would_break_out_of_its_fold_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("listings/demo/src/bin");
    fs::create_dir_all(&folder).unwrap();
    fs::create_dir(root.path().join("src")).unwrap();
    let program = "// ANCHOR: main\nfn main() {}\n// ANCHOR_END: main\n// </SCRIPT>\n";
    fs::write(folder.join("demo.rs"), program).unwrap();
    let page = include("rust", "../listings/demo/src/bin/demo.rs:main");
    let error = expand(&Book::new(root.path()), &page).unwrap_err();
    assert!(
        error.contains("src/page.md:1") && error.contains("`</script`"),
        "{error}"
    );
}

#[test]
fn a_library_is_shown_through_a_program_that_links_it() {
    for program in ["safe_hello", "await_hello"] {
        let page = include(&format!("rust,via={program}"), SAFE_TIMER);
        assert!(expand(&book(), &page).unwrap().contains("struct Timer"));
    }
}

#[test]
fn a_starter_and_a_solution_are_each_the_whole_of_the_readers_file() {
    for kind in ["starters", "solutions"] {
        let file = format!("../listings/exercise/src/{kind}/count.rs");
        let html = expand(&book(), &include("rust,via=exercise_check", &file)).unwrap();
        assert_eq!(html.matches("fn main()").count(), 1, "{html}");
        assert!(html.contains("checks::count::run(count)"), "{html}");
        assert!(html.contains("my-exercises/src/bin/count.rs"), "{html}");
    }
}

#[test]
fn a_stepper_says_why_a_time_is_missing() {
    let html = expand(&book(), "{{#stepper trace_wrong_slow}}").unwrap();
    assert!(html.contains("The time varies from run to run"), "{html}");
}

#[test]
fn a_wrong_program_is_marked() {
    let page = include("rust", "../listings/loop/src/bin/loop_wrong_moved.rs:fault");
    assert!(expand(&book(), &page).unwrap().contains("Wrong on purpose"));
}

#[test]
fn a_correct_part_of_a_wrong_program_is_not_red() {
    let part = "../listings/tcp/src/bin/tcp_wrong_truncating.rs:send";
    let html = expand(&book(), &include("rust,correct", part)).unwrap();
    assert!(html.contains("wrong elsewhere") && !html.contains("listing wrong"));
}

#[test]
fn output_stays_text() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("listings/demo/tests/transcripts");
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("demo.console"),
        "# limit: 5\n$ demo\n<b>&</b>\n",
    )
    .unwrap();
    let html = expand(&Book::new(root.path()), "{{#output demo}}").unwrap();
    assert!(
        html.contains("&lt;b&gt;&amp;&lt;/b&gt;") && !html.contains("limit"),
        "{html}"
    );
}

#[test]
fn a_diagnostic_shows_paths_from_its_crate() {
    let html = expand(&book(), "{{#diagnostic work_captures_rc}}").unwrap();
    assert!(
        html.contains("--&gt; src/bin/work_typed.rs") && !html.contains("$DIR"),
        "{html}"
    );
}

#[test]
fn c_is_found_by_its_definition() {
    let book = book();
    let libuv = book.libuv().unwrap();
    for (file, symbol, first, last) in [
        // Declared near the top of the file, and defined further down.
        (
            "src/unix/core.c",
            "uv__run_pending",
            "static void uv__run_pending(uv_loop_t* loop) {",
            "}",
        ),
        (
            "src/timer.c",
            "uv_timer_start",
            "int uv_timer_start(uv_timer_t* handle,",
            "}",
        ),
        (
            "src/uv-common.h",
            "uv__handle_start",
            "#define uv__handle_start(h)",
            "while (0)",
        ),
        ("include/uv.h", "uv_timer_s", "struct uv_timer_s {", "};"),
        (
            "include/uv.h",
            "uv_run_mode",
            "typedef enum {",
            "} uv_run_mode;",
        ),
    ] {
        let code = libuv.definition(file, symbol).unwrap();
        assert!(code.starts_with(first) && code.ends_with(last), "{code}");
    }
}

#[test]
fn what_does_not_resolve_or_is_not_tested_names_the_page_and_the_cause() {
    let book = book();
    for (text, cause) in [
        (include("rust", "../listings/absent.rs"), "cannot read"),
        (
            include("rust", &format!("{COUNTDOWN}:strat")),
            "`ANCHOR: strat`, found 0",
        ),
        (include("rust", &format!("{COUNTDOWN}:3:9")), "found 0"),
        (include("rust,no_run", COUNTDOWN), "is not the fence"),
        (include("rust,correct", COUNTDOWN), "is not the fence"),
        (include("text", COUNTDOWN), "is not the fence"),
        (
            include("rust,via=timer_ticks", SAFE_TIMER),
            "`timer_ticks` does not link safe-uv",
        ),
        // Its crate depends on the library, and the program does not use it.
        (
            include("rust,via=safe_wrong_borrowing", SAFE_TIMER),
            "does not link safe-uv",
        ),
        (
            include("rust,via=safe_hello", "../listings/await/src/time/mod.rs"),
            "does not link await-uv",
        ),
        (include("rust,via=timer_ticks", COUNTDOWN), "no test covers"),
        (include("rust", "../build.rs"), "outside listings/"),
        (
            include("rust", "../listings/loop/tests/transcripts.rs"),
            "no test covers",
        ),
        ("```rust\nfn main() {}\n```".into(), "no test covers"),
        ("```\nfn main() {}\n```".into(), "no test covers"),
        ("```console\ntick 1\n```".into(), "no test covers"),
        ("    fn main() {}".into(), "no test covers"),
        ("<pre>tick 1</pre>".into(), "no test covers"),
        (
            "See {{#output loop_countdown}} here.".into(),
            "a paragraph of its own",
        ),
        ("{{#output loop_absent}}".into(), "loop_absent.console"),
        ("{{#ouptut loop_countdown}}".into(), "unknown directive"),
        (
            "{{#c src/unix/core.c uv_absent}}".into(),
            "`uv_absent` is not defined",
        ),
        (
            "{{#c src/unix/core.c uv_run from=absent}}".into(),
            "`absent` is not in `uv_run`",
        ),
        (
            "{{#c src/uv-common.h UV_REQ_INIT}}".into(),
            "defined 2 times",
        ),
        (
            format!("```timeline\nCaption\nstart | +{}\n```", "long".repeat(13)),
            "too wide to read on a phone",
        ),
        ("{{#ring Caption pole}}".into(), "not a phase"),
        (
            "```timeline\nCaption\nfree | -memory\n```".into(),
            "`-memory` must",
        ),
    ] {
        let error = expand(&book, &format!("# Title\n\n{text}")).unwrap_err();
        assert!(
            error.starts_with("src/page.md:3: ") && error.contains(cause),
            "{text}: {error}"
        );
    }
}
