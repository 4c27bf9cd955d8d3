//! The index of libuv's functions and types: what each does, where the book teaches it, and where
//! libuv documents it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;
use toml::{Table, Value};

use crate::teaches::{self, Places};
use crate::{Book, c_source, page, read, search, top};

const REFERENCE: &str = "https://docs.libuv.org/en/v1.x";
const WORDS: &str = "src/reference/api.toml";

/// Fails with every entry that lacks its place or its words, or whose place never shows it.
pub fn render(book: &Book, this_page: &Path) -> Result<String> {
    let libuv = book.libuv()?.folder();
    let header = read(&libuv.join("include/uv.h"))?;
    let public: BTreeSet<&str> = uv_words(&header).collect();
    let functions: BTreeSet<&str> = header
        .split("UV_EXTERN")
        .filter_map(|declaration| uv_words(declaration.split_once('(')?.0).last())
        .collect();
    let documented = documented(libuv)?;
    let words: Table = read(&book.root.join(WORDS))?.parse().context(WORDS)?;
    let places = teaches::places(book, &functions)?;

    let mut used = BTreeMap::new();
    find_uses(&book.root, Path::new("listings"), &public, &mut used)?;
    let names: BTreeSet<&String> = used.keys().chain(places.keys()).collect();
    // A topic's types go before its functions.
    let (calls, types): (Vec<_>, Vec<_>) = names
        .into_iter()
        .partition(|name| functions.contains(name.as_str()));

    let up = top(this_page);
    let mut sections = BTreeMap::new();
    let mut topics: BTreeMap<&str, String> = BTreeMap::new();
    let mut faults = Vec::new();
    for name in types.into_iter().chain(calls) {
        let entry = if functions.contains(name.as_str()) {
            function_entry(name, &words, &places)
        } else {
            type_entry(name, &words, &places)
        };
        let (address, summary) = match entry {
            Ok(entry) => entry,
            Err(fault) => {
                let user = used
                    .get(name)
                    .map(|file| format!(", used in {}", file.display()));
                faults.push(format!("`{name}`{}: {fault}", user.unwrap_or_default()));
                continue;
            }
        };
        if !sections.contains_key(address) {
            sections.insert(address, section_text(book, address)?);
        }
        if !uv_words(&sections[address]).any(|word| word == name) {
            faults.push(format!(
                "`{name}` leads to {address}, which never shows it: name it there, or lead elsewhere"
            ));
        }
        let (topic, reference) = match documented.get(name) {
            Some((file, topic)) => (
                topic.as_str(),
                format!(" <small>[libuv]({REFERENCE}/{file}.html#c.{name})</small>"),
            ),
            None => ("Without an entry in the reference", String::new()),
        };
        *topics.entry(topic).or_default() +=
            &format!("- [`{name}`]({up}{address}) {summary}.{reference}\n");
    }
    ensure!(
        faults.is_empty(),
        "the API index is incomplete:\n  {}",
        faults.join("\n  ")
    );
    Ok(topics
        .iter()
        .map(|(topic, entries)| format!("## {topic}\n\n{entries}\n"))
        .collect())
}

/// What a reader sees in the section at `address`, without opening a whole program.
fn section_text(book: &Book, address: &str) -> Result<String> {
    let (file, id) = address.split_once('#').context("a section's address")?;
    let file = Path::new("src").join(file);
    let text = read(&book.root.join(&file))?;
    let section = page::sections(&text).into_iter().find(|it| it.id == id);
    let section = section.with_context(|| format!("{WORDS}: there is no section {address}"))?;
    // Blank lines stand for the text above, so that an error has the page's line number.
    let above = "\n".repeat(text[..section.range.start].lines().count());
    let expanded = book.expand(&file, &(above + &text[section.range]))?;
    Ok(format!("{} {}", section.title, search::shown(&expanded)))
}

/// The address of the section that teaches the function `name`, and what the function does.
fn function_entry<'a>(
    name: &str,
    words: &'a Table,
    places: &'a Places,
) -> Result<(&'a str, &'a str)> {
    let declare = || {
        format!("put `{{{{#teaches {name}}}}}` under the heading of the section that teaches it")
    };
    let describe = || format!("add `{name} = \"What it does\"` under [functions] in {WORDS}");
    let summary = words.get("functions").and_then(|all| text(all, name));
    match (places.get(name), summary) {
        (Some(place), Some(summary)) => Ok((&place.address, summary)),
        (None, Some(_)) => bail!(declare()),
        (Some(_), None) => bail!(describe()),
        (None, None) => bail!("{}, and {}", declare(), describe()),
    }
}

/// The address of the section that teaches the type `name`, and what the type is.
fn type_entry<'a>(name: &str, words: &'a Table, places: &'a Places) -> Result<(&'a str, &'a str)> {
    let entry = words.get("types").and_then(|all| all.get(name));
    let Some((summary, see)) = entry.and_then(|entry| text(entry, "is").zip(text(entry, "see")))
    else {
        bail!(
            "add `{name} = {{ is = \"What it is\", see = \"uv_FUNCTION\" }}` under [types] in {WORDS}"
        );
    };
    match places.get(see) {
        Some(place) => Ok((&place.address, summary)),
        None if see.contains(".md#") => Ok((see, summary)),
        None => bail!("{WORDS} says to see `{see}`, which no section teaches"),
    }
}

fn text<'a>(table: &'a Value, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// Adds each `public` name in the Rust under `folder`, with a file that uses it. Tests and comments do not count.
fn find_uses(
    root: &Path,
    folder: &Path,
    public: &BTreeSet<&str>,
    used: &mut BTreeMap<String, PathBuf>,
) -> Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            if !["tests", "target", "node_modules"]
                .iter()
                .any(|name| path.ends_with(name))
            {
                find_uses(root, &path, public, used)?;
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = read(&entry.path())?;
            let code = source
                .lines()
                .filter(|line| line.contains("uv_"))
                .filter_map(|line| line.split("//").next());
            for name in code.flat_map(uv_words).filter(|name| public.contains(name)) {
                used.entry(name.to_owned()).or_insert_with(|| path.clone());
            }
        }
    }
    Ok(())
}

/// The words that start with `uv_`, other than libuv's private `uv__` ones.
fn uv_words(text: &str) -> impl Iterator<Item = &str> {
    c_source::words(text).filter(|word| word.starts_with("uv_") && !word.starts_with("uv__"))
}

/// For each name in libuv's reference, the stem of its file and that file's subject.
fn documented(libuv: &Path) -> Result<BTreeMap<String, (String, String)>> {
    let entry = Regex::new(r"^\.\. c:(?:function|type|enum|struct)::.*?\b(uv_\w+)(?:\)?\(|\s*$)")?;
    let mut names = BTreeMap::new();
    for file in fs::read_dir(libuv.join("docs/src"))? {
        let path = file?.path();
        let Some(stem) = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".rst"))
        else {
            continue;
        };
        let text = read(&path)?;
        let lines: Vec<&str> = text.lines().collect();
        let title = lines
            .windows(2)
            .find(|pair| pair[1].starts_with("==="))
            .map_or(stem, |pair| pair[0]);
        let subject = title.rsplit("--- ").next().unwrap_or(title);
        for found in lines
            .iter()
            .filter(|line| line.starts_with(".. c:"))
            .filter_map(|line| entry.captures(line))
        {
            names.insert(found[1].to_owned(), (stem.to_owned(), subject.to_owned()));
        }
    }
    Ok(names)
}
