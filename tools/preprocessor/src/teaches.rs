//! Where each of libuv's functions is taught, as the pages declare it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

use crate::markup::escape;
use crate::page::{self, Kind};
use crate::{Book, read};

/// The section that teaches a function.
pub struct Place {
    /// `page.md#section`, relative to `src/`.
    pub address: String,
    /// `page:line` of the directive, for errors.
    declared_at: String,
}

pub type Places = BTreeMap<String, Place>;

/// An invisible mark in the section that teaches `names`.
pub fn render(names: &[String]) -> String {
    format!(
        "<span class=\"teaches\" data-names=\"{}\"></span>",
        escape(&names.join(" "))
    )
}

/// Every declared name. Fails on one that is declared twice, or is not among libuv's `functions`.
pub fn places(book: &Book, functions: &BTreeSet<&str>) -> Result<Places> {
    let mut places = Places::new();
    for page in book.pages()? {
        let text = read(&book.root.join(&page))?;
        if !text.contains("{{#teaches") {
            continue;
        }
        let file = page.strip_prefix("src")?.display();
        let sections = page::sections(&text);
        for block in page::blocks(&page, &text)? {
            let names = match &block.kind {
                Kind::Directive { name, arguments } if name == "teaches" => arguments,
                _ => continue,
            };
            let here = &block.place;
            let section = sections
                .iter()
                .find(|section| section.range.contains(&block.range.start))
                .with_context(|| format!("{here}: `teaches` goes under a heading"))?;
            for name in names {
                ensure!(
                    functions.contains(name.as_str()),
                    "{here}: `{name}` is not a function in libuv's uv.h"
                );
                let place = Place {
                    address: format!("{file}#{}", section.id),
                    declared_at: here.clone(),
                };
                if let Some(first) = places.insert(name.clone(), place) {
                    bail!(
                        "`{name}` is taught at both {} and {here}: keep one",
                        first.declared_at
                    );
                }
            }
        }
    }
    Ok(places)
}
