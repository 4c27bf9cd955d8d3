//! Lifetime timelines: events down the page, with a bar for each thing that lasts.

use anyhow::{Context, Result, bail, ensure};

use crate::markup::{drawing, escape};

const TOP: usize = 44;
const ROW: usize = 32;
/// What each further line of an event adds to its row.
const LINE: usize = 16;
/// A phone shrinks a drawing of this width until its smallest labels are 10 px.
const WIDEST: usize = 400;
/// The widths of a character in an event and in a bar's name, rounded up.
const EVENT_CHARACTER: usize = 8;
const NAME_CHARACTER: usize = 7;

struct Event<'a> {
    text: &'a str,
    is_callback: bool,
}

struct Bar<'a> {
    name: &'a str,
    /// The rows on which each stretch starts and ends.
    spans: Vec<(usize, Option<usize>)>,
}

/// `source` is a caption, then one `event | +starts, -ends` on each line.
pub fn render(source: &str) -> Result<String> {
    let mut lines = source.lines().filter(|line| !line.trim().is_empty());
    let caption = lines.next().context("a timeline starts with its caption")?;
    let mut events = Vec::new();
    let mut bars = Vec::new();
    let mut alternative = String::from("A timeline.");
    for (row, line) in lines.enumerate() {
        let (text, changes) = line.split_once('|').unwrap_or((line, ""));
        let is_callback = text.starts_with('>');
        let text = text.trim_start_matches('>').trim();
        alternative += &format!(" {}{text}", if is_callback { "Callback " } else { "" });
        for change in changes
            .split(',')
            .map(str::trim)
            .filter(|change| !change.is_empty())
        {
            alternative += &apply(&mut bars, change, row)?;
        }
        alternative.push('.');
        events.push(Event { text, is_callback });
    }
    ensure!(!bars.is_empty(), "a timeline needs a bar");
    Ok(drawing(&svg(&events, &bars, &alternative)?, caption))
}

/// Starts or ends a bar, and says so in words.
fn apply<'a>(bars: &mut Vec<Bar<'a>>, change: &'a str, row: usize) -> Result<String> {
    let name = change.trim_start_matches(['+', '-']);
    let index = bars
        .iter()
        .position(|bar| bar.name == name)
        .unwrap_or_else(|| {
            bars.push(Bar {
                name,
                spans: Vec::new(),
            });
            bars.len() - 1
        });
    let spans = &mut bars[index].spans;
    match (change.chars().next(), spans.last_mut()) {
        (Some('-'), Some((_, end @ None))) => {
            *end = Some(row);
            Ok(format!("; {name} ends"))
        }
        (Some('+'), None | Some((_, Some(_)))) => {
            spans.push((row, None));
            Ok(format!("; {name} starts"))
        }
        _ => bail!("`{change}` must start a bar that is not running (+) or end one that is (-)"),
    }
}

fn svg(events: &[Event], bars: &[Bar], alternative: &str) -> Result<String> {
    let column_width = |bar: &Bar| (bar.name.chars().count() * NAME_CHARACTER + 10).max(40);
    let columns: usize = bars.iter().map(column_width).sum();
    let room = WIDEST.saturating_sub(columns + 20) / EVENT_CHARACTER;
    let wrapping = textwrap::Options::new(room).break_words(false);
    let wrap = |event: &Event| textwrap::fill(event.text, &wrapping);
    let labels: Vec<String> = events.iter().map(wrap).collect();
    let label_width = |label: &String| {
        let longest = label.lines().map(|line| line.chars().count()).max();
        longest.unwrap_or(0) * EVENT_CHARACTER + 16
    };
    let extra = |label: &String| label.matches('\n').count() * LINE;
    let above = |row: usize| TOP + row * ROW + labels[..row].iter().map(extra).sum::<usize>();
    let y = |row: usize| above(row) + extra(&labels[row]) / 2;

    let mut left = labels.iter().map(label_width).max().unwrap_or(0) + 4;
    let (width, height) = (left + columns, above(events.len()) - 8);
    ensure!(
        width <= WIDEST,
        "this timeline is too wide to read on a phone: shorten the names of its bars"
    );

    let mut svg = format!(
        "<svg role=\"img\" aria-label=\"{}\" viewBox=\"0 0 {width} {height}\" width=\"{width}\">\n",
        escape(alternative)
    );
    for (row, event) in events.iter().enumerate() {
        let label = &labels[row];
        let (y, end) = (y(row), label_width(label));
        svg += &format!(
            "<path class=\"line faint\" d=\"M{} {y}H{width}\"/>",
            end + 2
        );
        if event.is_callback {
            svg += &format!(
                "<rect class=\"box lit\" x=\"1\" y=\"{}\" width=\"{end}\" height=\"{}\" rx=\"12\"/>",
                above(row) - 12,
                24 + extra(label)
            );
        }
        for (index, line) in label.lines().enumerate() {
            svg += &format!(
                "<text class=\"code\" x=\"9\" y=\"{}\">{}</text>\n",
                above(row) + index * LINE,
                escape(line)
            );
        }
    }
    for bar in bars {
        let x = left + column_width(bar) / 2;
        left += column_width(bar);
        svg += &format!(
            "<text class=\"middle small\" x=\"{x}\" y=\"16\">{}</text>",
            escape(bar.name)
        );
        for &(start, end) in &bar.spans {
            let (top, bottom) = (y(start) - 6, end.map_or(height, |end| y(end) + 6));
            svg += &format!(
                "<rect class=\"bar\" x=\"{}\" y=\"{top}\" width=\"12\" height=\"{}\" rx=\"6\"/>\n",
                x - 6,
                bottom - top
            );
        }
    }
    Ok(svg + "</svg>")
}
