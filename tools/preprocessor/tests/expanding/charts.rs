//! Charts follow the recorded table.

use std::fs;
use std::path::Path;

use preprocessor::Book;

const TABLE: &str = "\
| Server | CPU | Memory |
|---|---|---|
| `a<b>` | 500 | 3 MiB |
| second | 1,000 (750 to 2,000) | 6 MiB |
| third | not run | 1 MiB |

*Measured on 2 cores.*
";

fn chart(table: &str, columns: &str) -> Result<String, String> {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("demo.table"), table).unwrap();
    let page = format!("{{{{#chart demo.table Caption {columns}}}}}");
    Book::new(root.path())
        .expand(Path::new("page.md"), &page)
        .map_err(|error| format!("{error:#}"))
}

fn bars(html: &str) -> Vec<&str> {
    let widths = html.split("<rect").skip(1);
    widths.map(|rect| rect.split('"').nth(7).unwrap()).collect()
}

#[test]
fn bars_are_in_proportion_and_leave_room_for_the_range() {
    let html = chart(TABLE, "CPU").unwrap();
    assert_eq!(bars(&html), ["35", "70"]);
    assert_eq!(html.matches("line range").count(), 1);
    assert_eq!(bars(&chart(TABLE, "Memory").unwrap()), ["70", "140", "23"]);
}

#[test]
fn the_alternative_holds_every_cell_as_text() {
    let html = chart(TABLE, "CPU").unwrap();
    let words = "CPU: a&lt;b&gt;, 500. second, 1,000 (750 to 2,000). third, not run.\"";
    assert!(html.contains(words) && !html.contains("<b>"), "{html}");
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    for (table, columns, cause) in [
        (TABLE, "", "units"),
        (TABLE, "Time", "`Time`"),
        ("No table.", "", "with rows"),
        ("| a | b |\n|---|---|\n| c | d |\n", "", "a number"),
    ] {
        let error = chart(table, columns).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
