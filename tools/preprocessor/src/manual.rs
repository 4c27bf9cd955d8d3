//! The libraries' rustdoc in the site: the page that lists their types, and the links to them.

use std::env;
use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::exports::{Type, public_types};

/// The name and the folder of each crate whose rustdoc is in the site, after those that it uses.
pub const DOCUMENTED: &[(&str, &str)] = &[
    ("safe-uv", "listings/safe-uv"),
    ("await-uv", "listings/await"),
    ("napi-uv", "listings/napi-uv"),
];
/// The site's folder for it.
pub const RUSTDOC: &str = "rustdoc";
/// Whoever will fill that folder, once mdBook has finished, sets this variable.
pub const WITH_RUSTDOC: &str = "BOOK_WITH_RUSTDOC";

const PAGE: &str = "reference/libraries";

pub struct Manual {
    pub types: Vec<Type>,
    pub has_rustdoc: bool,
}

impl Manual {
    pub fn read(root: &Path) -> Result<Self> {
        let mut types = Vec::new();
        for (name, folder) in DOCUMENTED {
            types.extend(public_types(name, &root.join(folder).join("src"))?);
        }
        let has_rustdoc = env::var_os(WITH_RUSTDOC).is_some();
        Ok(Self { types, has_rustdoc })
    }

    /// From the top of the site.
    fn address(&self, item: &Type) -> String {
        match self.has_rustdoc {
            true => format!("{RUSTDOC}/{}", item.page()),
            false => format!("{PAGE}.html#{}", item.library),
        }
    }

    /// The body of the libraries' page.
    pub fn render(&self, top: &str) -> String {
        let mut text = String::new();
        for (library, _) in DOCUMENTED {
            let folder = format!("{top}{RUSTDOC}/{}", library.replace('-', "_"));
            text += &format!("## `{library}`\n\n");
            text += &match self.has_rustdoc {
                true => format!("[Open the manual of `{library}`]({folder}/index.html), which also has its functions.\n\n"),
                false => "This copy of the site lacks the manual. [With libclang](../setup.md), this command adds it to `book/`:\n\n```sh\ncargo xtask build\n```\n\n".into(),
            };
            for item in self.types.iter().filter(|it| it.library == *library) {
                let name = match self.has_rustdoc {
                    true => format!("[`{}`]({top}{})", item.local_path(), self.address(item)),
                    false => format!("`{}`", item.local_path()),
                };
                text += &format!("- {name}: {}\n", item.summary());
            }
            text += "\n";
        }
        text
    }

    /// For each type, a `Section` of theme/search/rank.js.
    pub fn sections(&self) -> impl Iterator<Item = Value> {
        self.types.iter().map(|item| {
            json!({
                "url": self.address(item),
                "trail": ["The libraries' manuals"],
                "title": item.path(),
                "opens": false,
                "prose": item.summary().replace('`', ""),
                "code": "",
                "programs": [],
                "terms": [],
                "type": item.path(),
            })
        })
    }

    /// `text`, the expanded content of `page`, with a link on each type's first mention.
    pub fn link_types(&self, page: &Path, text: &str) -> String {
        if page.with_extension("").ends_with(PAGE) {
            return text.into();
        }
        let mention = Regex::new(r"^(?:&(?:mut )?)?((?:[a-z_]+::)*[A-Z]\w*)(?:$|::|<)").unwrap();
        let (mut linked, mut copied, mut seen) = (String::new(), 0, Vec::new());
        let mut depth = 0;
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. } | Tag::Link { .. }) => depth += 1,
                Event::End(TagEnd::Heading(_) | TagEnd::Link) => depth -= 1,
                Event::Code(code) if depth == 0 => {
                    let before = &text[..range.start];
                    let found = mention.captures(&code);
                    let item = found.and_then(|found| self.meant_by(&found[1], before, text));
                    if let Some(item) = item.filter(|item| !seen.contains(&item.path())) {
                        seen.push(item.path());
                        let address = crate::top(page) + &self.address(item);
                        linked += &text[copied..range.start];
                        linked += &format!("[{}]({address})", &text[range.clone()]);
                        copied = range.end;
                    }
                }
                _ => {}
            }
        }
        linked + &text[copied..]
    }

    /// The type that `name` stands for on a page. Many are also the names of std's or of a listing's own.
    fn meant_by(&self, name: &str, before: &str, page: &str) -> Option<&Type> {
        if let Some(item) = self.types.iter().find(|it| it.path() == name) {
            return Some(item);
        }
        let is_named =
            |it: &&Type| it.local_path() == name || it.modules == ["fs"] && it.name == name;
        let candidates: Vec<&Type> = self.types.iter().filter(is_named).collect();
        let owner = before
            .strip_suffix("'s ")
            .and_then(|it| it.rsplit([' ', '\n']).next());
        if let Some(owner) = owner.map(|it| it.trim_matches('`')) {
            let ours = candidates.iter().find(|it| it.library == owner);
            if ours.is_some() || ["std", "Rust", "Tokio", "Node"].contains(&owner) {
                return ours.copied();
            }
        }
        let has = |pattern: String| Regex::new(&pattern).is_ok_and(|it| it.is_match(page));
        let imports = |from: &str| has(format!(r"\b{from}::(?:\w+::)*(?:\{{[^;]*?)?\b{name}\b"));
        let mentions = |it: &Type| {
            let spellings = [it.library.into(), it.library.replace('-', "_")];
            spellings
                .iter()
                .map(|word| page.matches(word).count())
                .sum::<usize>()
        };
        let candidates = candidates.into_iter().filter(|it| mentions(it) > 0);
        let rank = |it: &&Type| (imports(&it.library.replace('-', "_")), mentions(it));
        let best = candidates.max_by_key(rank)?;
        let is_shown = (DOCUMENTED.iter()).any(|(_, it)| page.contains(&format!("{it}/src/")));
        let is_own = !is_shown && has(format!(r"\b(?:struct|enum|trait|type) {name}\b"));
        let is_foreign = !rank(&best).0 && imports("(?:std|tokio|futures|napi)");
        (!is_own && !is_foreign).then_some(best)
    }
}
