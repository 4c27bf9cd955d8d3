//! The one script that search downloads: the text of each section, and the code in theme/search/
//! that ranks it. The browser builds the index, which would be larger than the text.

use std::fs;
use std::path::Path;
use std::process;

use anyhow::{Context, Result};
use html_escape::decode_html_entities;
use mdbook_preprocessor::book::{Book, Chapter};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::{Manual, page, read};

/// theme/header.hbs names this file too.
const SCRIPT: &str = "search-the-book.js";
const PARTS: [&str; 4] = ["vendor/minisearch.js", "words.js", "rank.js", "mdbook.js"];

/// Brings the script in `folder` up to date with `book`, whose pages are already expanded.
pub fn write_search(root: &Path, folder: &Path, book: &Book, manual: &Manual) -> Result<()> {
    let pages = book.chapters().flat_map(sections);
    let sections: Vec<Value> = pages.chain(manual.sections()).collect();
    let mut script = format!("const SECTIONS = {};\n", Value::from(sections));
    for part in PARTS {
        script += &read(&root.join("theme/search").join(part))?;
    }
    let script = format!("(() => {{\n\"use strict\";\n{script}}})();\n");

    let path = folder.join(SCRIPT);
    // Writing the same bytes again could make `mdbook serve` build for ever.
    if fs::read(&path).is_ok_and(|before| before == script.as_bytes()) {
        return Ok(());
    }
    // Another build may be copying the old one.
    let draft = path.with_extension(format!("js.{}", process::id()));
    fs::write(&draft, script)
        .and_then(|()| fs::rename(&draft, &path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Each is a `Section` of theme/search/rank.js.
fn sections(chapter: &Chapter) -> Vec<Value> {
    let Some(path) = &chapter.path else {
        return Vec::new();
    };
    let address = path.with_extension("html");
    let address = address.to_string_lossy().replace('\\', "/");
    let mut trail = chapter.parent_names.clone();
    trail.push(chapter.name.clone());
    let entry = |(index, section): (usize, page::Section)| {
        let text = Text::of(&chapter.content[section.range]);
        json!({
            "url": format!("{address}#{}", section.id),
            "trail": trail,
            "title": section.title,
            "opens": index == 0,
            "prose": single_spaced(&text.prose),
            "code": single_spaced(&text.code),
            "programs": text.programs,
            "terms": text.terms,
        })
    };
    let sections = page::sections(&chapter.content);
    sections.into_iter().enumerate().map(entry).collect()
}

/// What a reader sees under the heading of `section`, which is already expanded.
pub fn shown(section: &str) -> String {
    let text = Text::of(section);
    format!("{} {}", text.prose, text.code)
}

/// What a section says under its heading.
#[derive(Default)]
struct Text {
    prose: String,
    /// Listings and output, with their captions.
    code: String,
    /// The names of the programs that it shows.
    programs: Vec<String>,
    /// Each link in bold or in code, such as an entry of an index: where it leads, and its words.
    terms: Vec<(String, String)>,
    in_code: bool,
}

impl Text {
    fn of(markdown: &str) -> Self {
        let mut text = Self::default();
        let mut html = String::new();
        let mut link = None;
        let mut term = None;
        let events = Parser::new_ext(markdown, Options::ENABLE_TABLES);
        for event in events.skip_while(|event| !matches!(event, Event::End(TagEnd::Heading(_)))) {
            let opened = link.take();
            if matches!(event, Event::Start(Tag::Strong) | Event::Code(_)) {
                term = term.or(opened.map(|to| (to, text.prose.len())));
            }
            match event {
                Event::Text(words) | Event::Code(words) => text.add(&words),
                Event::Html(line) => html += &line,
                Event::InlineHtml(tag) => text.add_html(&tag),
                Event::End(TagEnd::HtmlBlock) => text.add_html(&std::mem::take(&mut html)),
                Event::Start(Tag::Link { dest_url, .. }) => link = Some(dest_url.into_string()),
                Event::End(TagEnd::Link) => {
                    if let Some((to, start)) = term.take() {
                        text.terms.push((to, text.prose[start..].to_owned()));
                    }
                }
                Event::Start(Tag::Emphasis | Tag::Strong)
                | Event::End(TagEnd::Emphasis | TagEnd::Strong) => {}
                _ => text.add(" "),
            }
        }
        text
    }

    fn add(&mut self, words: &str) {
        if self.in_code {
            self.code += words;
        } else {
            self.prose += words;
        }
    }

    /// `html` is the book's own, in which `<` and `>` are escaped in text and in attributes.
    fn add_html(&mut self, mut html: &str) {
        while let Some((words, rest)) = html.split_once('<') {
            self.add(&decode_html_entities(words));
            let (tag, rest) = rest.split_once('>').unwrap_or((rest, ""));
            html = rest;
            if let Some((_, value)) = tag.split_once(" data-program=\"") {
                self.programs
                    .extend(value.split('"').next().map(str::to_owned));
            }
            match tag.split(' ').next().unwrap_or(tag) {
                "figure" => self.in_code = !tag.contains("class=\"drawing"),
                "/figure" => self.in_code = false,
                "details" if tag.contains("class=\"dependencies") => {
                    html = rest.split_once("</details>").map_or("", |(_, after)| after);
                }
                // A folded program, the label of its fold, and the labels in a drawing.
                name @ ("script" | "style" | "summary" | "svg") => {
                    let end = format!("</{name}>");
                    html = rest.split_once(&end).map_or("", |(_, after)| after);
                }
                _ => {}
            }
            self.add(" ");
        }
        self.add(&decode_html_entities(html));
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
