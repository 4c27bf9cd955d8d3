//! Finding the blocks of a page that are to be expanded, and refusing those that no test covers.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub struct Block {
    pub range: Range<usize>,
    /// `page:line`, for errors.
    pub place: String,
    pub kind: Kind,
}

pub enum Kind {
    /// A fence that holds one `{{#include target}}`.
    Include {
        info: String,
        target: String,
    },
    Timeline(String),
    /// A paragraph that is one `{{#name arguments}}`.
    Directive {
        name: String,
        arguments: Vec<String>,
    },
}

pub fn blocks(page: &Path, text: &str) -> Result<Vec<Block>> {
    let place = |offset: usize| {
        format!(
            "{}:{}",
            page.display(),
            text[..offset].matches('\n').count() + 1
        )
    };
    let mut blocks = Vec::new();
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let source = text[range.clone()].trim_end();
        let kind = classify(event, source).with_context(|| place(range.start))?;
        if let Some(kind) = kind {
            let place = place(range.start);
            let at_margin = range.start == 0 || text[..range.start].ends_with('\n');
            ensure!(
                at_margin,
                "{place}: a listing or directive cannot be inside a list or a quote"
            );
            blocks.push(Block {
                range: range.start..range.start + source.len(),
                place,
                kind,
            });
        }
    }
    for (offset, _) in text.match_indices("{{#") {
        let expanded = blocks.iter().any(|block| block.range.contains(&offset));
        ensure!(
            expanded,
            "{}: a directive needs a paragraph of its own",
            place(offset)
        );
    }
    Ok(blocks)
}

fn classify(event: Event, source: &str) -> Result<Option<Kind>> {
    match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => fence(&info, source),
        Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => {
            bail!("no test covers an indented code block")
        }
        Event::Html(html) if html.contains("<pre") => bail!("no test covers a <pre> block"),
        Event::Start(Tag::Paragraph) => {
            let Some(inner) = between_braces(source) else {
                return Ok(None);
            };
            let words = shlex::split(inner).context("unbalanced quotes in a directive")?;
            let (name, arguments) = words.split_first().context("an empty directive")?;
            Ok(Some(Kind::Directive {
                name: name.clone(),
                arguments: arguments.to_vec(),
            }))
        }
        _ => Ok(None),
    }
}

fn fence(info: &str, source: &str) -> Result<Option<Kind>> {
    let body = source.split_once('\n').map_or("", |(_, rest)| rest);
    let body = body.trim_end_matches(['`', '~']).trim();
    if let Some(target) = between_braces(body).and_then(|inner| inner.strip_prefix("include ")) {
        return Ok(Some(Kind::Include {
            info: info.to_owned(),
            target: target.trim().to_owned(),
        }));
    }
    match info {
        "timeline" => Ok(Some(Kind::Timeline(body.to_owned()))),
        "sh" => Ok(None),
        _ => bail!(
            "no test covers this `{info}` block: include code from listings/, show output with the output directive, and type only `sh` commands"
        ),
    }
}

fn between_braces(source: &str) -> Option<&str> {
    source
        .strip_prefix("{{#")?
        .strip_suffix("}}")
        .filter(|inner| !inner.contains("{{#"))
}

/// The destinations of the links in `text`.
pub fn links(text: &str) -> Vec<String> {
    let destination = |event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    };
    Parser::new(text).filter_map(destination).collect()
}

/// A heading, and the text from it to the next one.
pub struct Section {
    pub title: String,
    /// The fragment that mdBook gives it.
    pub id: String,
    pub range: Range<usize>,
}

pub fn sections(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut title = String::new();
    let mut given_id = None;
    let events = Parser::new_ext(text, Options::ENABLE_HEADING_ATTRIBUTES);
    for (event, range) in events.into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { id, .. }) => {
                title.clear();
                given_id = id;
            }
            Event::Text(words) | Event::Code(words) => title += &words,
            Event::End(TagEnd::Heading(_)) => {
                if let Some(previous) = sections.last_mut() {
                    previous.range.end = range.start;
                }
                let mut id = title.to_lowercase().replace(' ', "-");
                id.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                let repeats = sections
                    .iter()
                    .filter(|section| section.title == title)
                    .count();
                if repeats > 0 {
                    id += &format!("-{repeats}");
                }
                sections.push(Section {
                    title: title.clone(),
                    id: given_id.take().map_or(id, String::from),
                    range: range.start..text.len(),
                });
            }
            _ => {}
        }
    }
    sections
}
