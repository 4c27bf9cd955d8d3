//! Makes one file of a listing and the helpers that it uses from `listings/support`.
//!
//! That crate is read as rustfmt lays it out: plain `use` lines, then functions. An import is
//! kept if a function names it, so a trait that is needed only for its methods will be missed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use textwrap::{Options, fill, indent};

use crate::anchors::without_anchors;
use crate::read;

/// The name of the crate, of its folder, and of the module that stands in for it.
pub const SUPPORT: &str = "support";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static USE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^use ([\w:]+)::(?:\{([\w\s,]+)\}|([\w ]+));\n"));
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:(?://|#\[).*\n)*(?:pub\S* )?(?:unsafe )?fn (\w+)(?s:.*?)\n\}\n"));
/// Comments, strings, members and the rest of a path come first, so that they are passed over.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"//.*|"(?:\\.|[^"\\])*"|\.\.|(?:\.|::)\w+|(\w+)"#));
static WANTED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"//.*|\bsupport::(?:\{([^}]*)\}|([\w*]+))"));

struct Helper {
    name: String,
    text: String,
    /// The imports that it needs: each a parent's path, and a name in that.
    imports: Vec<(String, String)>,
}

/// `source`, followed by a module with what it uses of the crate in `folder`. No line moves.
pub fn appended(source: &str, folder: &Path) -> Result<String> {
    if !source.contains("support::") {
        return Ok(source.to_owned());
    }
    let lists = WANTED.captures_iter(source);
    let lists = lists.filter_map(|found| found.get(1).or(found.get(2)));
    let entries = lists.flat_map(|list| list.as_str().split(','));
    let mut wanted = Vec::from_iter(entries.filter_map(|entry| entry.split_whitespace().next()));
    if wanted.is_empty() {
        return Ok(source.to_owned());
    }

    let helpers = helpers(folder)?;
    let find = |name: &str| helpers.iter().position(|helper| helper.name == name);
    let mut used = BTreeSet::new();
    while let Some(name) = wanted.pop() {
        let index = find(name).with_context(|| {
            format!("`{SUPPORT}::{name}` is not a helper: import each function by its name")
        })?;
        if used.insert(index) {
            wanted.extend(names(&helpers[index].text).filter(|name| find(name).is_some()));
        }
    }

    let mut imports = BTreeMap::<_, BTreeSet<&str>>::new();
    let mut functions = String::new();
    for helper in used.into_iter().map(|index| &helpers[index]) {
        for (parent, name) in &helper.imports {
            let key = (!parent.starts_with("std"), parent);
            imports.entry(key).or_default().insert(name);
        }
        functions += &format!("\n{}", helper.text);
    }
    let imports = imports.into_iter();
    let body = String::from_iter(imports.map(|((_, parent), names)| use_line(parent, names)));
    let allowance = match source.contains("#[cfg(") {
        true => "#[allow(dead_code)] // Not every system needs all of them.\n",
        false => "",
    };
    Ok(format!(
        "{source}\n{}\n{allowance}mod {SUPPORT} {{\n{}}}\n",
        trace::HELPERS_HEADING,
        indent((body + &functions).trim_start(), "    ")
    ))
}

fn use_line(parent: &str, names: BTreeSet<&str>) -> String {
    let list = Vec::from_iter(names).join(", ");
    if !list.contains(',') {
        format!("use {parent}::{list};\n")
    } else if parent.len() + list.len() < 86 {
        format!("use {parent}::{{{list}}};\n")
    } else {
        let lines = indent(&fill(&list, Options::new(90)), "    ");
        format!("use {parent}::{{\n{lines},\n}};\n")
    }
}

/// The names in `code` that have to be in scope.
fn names(code: &str) -> impl Iterator<Item = &str> {
    let found = NAME.captures_iter(code);
    found.filter_map(|found| Some(found.get(1)?.as_str()))
}

/// The functions of every module that the crate's root declares.
fn helpers(folder: &Path) -> Result<Vec<Helper>> {
    let mut helpers = Vec::new();
    for line in read(&folder.join("src/lib.rs"))?.lines() {
        if let Some(module) = line.strip_prefix("mod ") {
            let path = folder.join(format!("src/{}.rs", module.trim_end_matches(';')));
            let text = read(&path)?;
            let text = without_anchors(text.lines().filter(|line| !line.starts_with("//!")));
            helpers.extend(parse(&text).with_context(|| path.display().to_string())?);
        }
    }
    Ok(helpers)
}

fn parse(module: &str) -> Result<Vec<Helper>> {
    let mut rest = module.trim_start();
    let mut imports = Vec::new();
    while let Some(found) = USE.captures(rest) {
        let (whole, [parent, list]) = found.extract();
        for entry in list.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            imports.push(match parent.rsplit_once("::") {
                Some(module) if entry == "self" => module,
                _ => (parent, entry),
            });
        }
        rest = rest[whole.len()..].trim_start();
    }
    // In one module, the helpers see each other without an import.
    imports.retain(|(parent, _)| !parent.starts_with("crate"));

    let mut helpers = Vec::new();
    while let Some(found) = FUNCTION.captures(rest) {
        let (text, [name]) = found.extract();
        let named = BTreeSet::from_iter(names(text).map(Some));
        let needed = imports.iter();
        let needed = needed.filter(|(_, entry)| named.contains(&entry.rsplit(' ').next()));
        helpers.push(Helper {
            name: name.to_owned(),
            text: text.to_owned(),
            imports: needed.map(|&(a, b)| (a.into(), b.into())).collect(),
        });
        rest = rest[text.len()..].trim_start();
    }
    ensure!(
        rest.is_empty(),
        "only plain `use` lines, then functions, can be appended to a listing, and not `{}`",
        rest.lines()
            .find(|it| !it.starts_with("//"))
            .unwrap_or(rest)
    );
    Ok(helpers)
}
