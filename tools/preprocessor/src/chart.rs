//! Bar charts of a recorded table: a group of bars for each column, and a bar for each row.

use anyhow::{Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

use crate::markup::{drawing, escape};

const ROW: usize = 22;
const LONGEST_BAR: f64 = 140.0;
/// The width of a character in a label, rounded up.
const CHARACTER: usize = 7;

/// A cell such as `173 MiB` or `1.04 (0.96 to 1.06)`.
struct Measure<'a> {
    /// The cell without its range.
    label: &'a str,
    value: f64,
    unit: &'a str,
    range: Option<(f64, f64)>,
}

impl<'a> Measure<'a> {
    fn parse(cell: &'a str) -> Option<Self> {
        let pattern = r"^(([\d,.]+) ?([^(]*?))(?: \(([\d,.]+) to ([\d,.]+)[^)]*\))?$";
        let parts = Regex::new(pattern).expect("valid").captures(cell)?;
        let text = |index| Some(parts.get(index)?.as_str());
        let number = |index| text(index)?.replace(',', "").parse().ok();
        Some(Self {
            label: text(1)?,
            value: number(2)?,
            unit: text(3)?,
            range: number(4).zip(number(5)),
        })
    }

    fn reach(&self) -> f64 {
        self.value.max(self.range.map_or(0.0, |(_, high)| high))
    }
}

/// `table` is Markdown, and its first column names the rows. All bars share one scale, from zero.
pub fn render(table: &str, caption: &str, columns: &[String]) -> Result<String> {
    let cells = cells(table);
    ensure!(cells.len() > 1, "a chart needs a table with rows");
    let (heads, rows) = (&cells[0], &cells[1..]);
    for name in columns {
        ensure!(
            heads[1..].contains(name),
            "no column is headed `{name}`: there are {:?}",
            &heads[1..]
        );
    }
    let drawn = (1..heads.len()).filter(|&at| columns.is_empty() || columns.contains(&heads[at]));
    let measures: Vec<Measure> = drawn
        .clone()
        .flat_map(|at| rows.iter().filter_map(move |row| Measure::parse(&row[at])))
        .collect();
    let most = measures.iter().map(Measure::reach).fold(0.0, f64::max);
    ensure!(most > 0.0, "a chart needs a number above zero");
    ensure!(
        measures.iter().all(|other| other.unit == measures[0].unit),
        "a chart has one scale, and these cells differ in their units: name the columns to draw"
    );

    let width_of = |text: &str| text.chars().count() * CHARACTER;
    let left = rows.iter().map(|row| width_of(&row[0])).max().unwrap_or(0);
    let x = |value: f64| left + (value / most * LONGEST_BAR).round() as usize;
    let mut alternative = String::from("A bar chart.");
    let mut body = String::new();
    let (mut width, mut y) = (0, ROW / 2);
    for at in drawn {
        alternative += &format!(" {}:", heads[at]);
        body += &text("heading", 0, y, &heads[at]);
        width = width.max(width_of(&heads[at]) * 5 / 4);
        for row in rows {
            y += ROW;
            alternative += &format!(" {}, {}.", row[0], row[at]);
            body += &text("small end", left - CHARACTER.min(left), y, &row[0]);
            let (end, label) = match Measure::parse(&row[at]) {
                Some(measure) => {
                    body += &bar(&measure, x, y);
                    (x(measure.reach()), measure.label)
                }
                None => (left, row[at].as_str()),
            };
            body += &text("small", end + 5, y, label);
            width = width.max(end + 5 + width_of(label));
        }
        y += ROW * 3 / 2;
    }
    let svg = format!(
        "<svg role=\"img\" aria-label=\"{}\" viewBox=\"0 0 {width} {}\" width=\"{width}\">\n{body}</svg>",
        escape(&alternative),
        y - ROW
    );
    Ok(drawing(&svg, caption))
}

/// The text of each cell, by row.
fn cells(table: &str) -> Vec<Vec<String>> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    let mut words = String::new();
    for event in Parser::new_ext(table, Options::ENABLE_TABLES) {
        match (event, rows.last_mut()) {
            (Event::Start(Tag::TableHead | Tag::TableRow), _) => rows.push(Vec::new()),
            (Event::Start(Tag::TableCell), _) => words.clear(),
            (Event::Text(more) | Event::Code(more), _) => words += &more,
            (Event::End(TagEnd::TableCell), Some(row)) => row.push(words.clone()),
            (Event::End(TagEnd::Table), _) => break,
            _ => {}
        }
    }
    rows
}

fn bar(measure: &Measure, x: impl Fn(f64) -> usize, y: usize) -> String {
    let mut svg = format!(
        "<rect class=\"box lit\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"14\"/>",
        x(0.0),
        y - 7,
        (x(measure.value) - x(0.0)).max(1)
    );
    if let Some((low, high)) = measure.range {
        svg += &format!(
            "<path class=\"line range\" d=\"M{} {}v8m0 -4H{}m0 -4v8\"/>",
            x(low),
            y - 4,
            x(high)
        );
    }
    svg
}

fn text(class: &str, x: usize, y: usize, words: &str) -> String {
    format!(
        "<text class=\"{class}\" x=\"{x}\" y=\"{y}\">{}</text>\n",
        escape(words)
    )
}
