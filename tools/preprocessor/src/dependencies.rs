//! The dependency lines that a listing needs in a project of its own.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use toml::{Table, Value};

use crate::archive::SOURCE;
use crate::library::mentions;
use crate::markup::escape;
use crate::{Book, Program, read};

/// A crate that some code uses.
pub enum Dependency {
    /// One that cargo fetches, with its entry for a manifest.
    Fetched(Value),
    /// The same, for only the targets that a `cfg(…)` selects.
    FetchedFor(String, Value),
    /// One of the book's libraries, with its canonical folder and the features that are asked of it.
    Library(PathBuf, Option<Value>),
}

/// The lines for `[dependencies]`. `path_to` is given each library's name and
/// folder, and says where the new project will find it.
pub fn dependency_lines(
    dependencies: BTreeMap<String, Dependency>,
    mut path_to: impl FnMut(&str, &Path) -> Result<String>,
) -> Result<String> {
    let mut lines = String::new();
    let mut targets = BTreeMap::<String, String>::new();
    for (name, dependency) in dependencies {
        let entry = match dependency {
            Dependency::Fetched(entry) => entry,
            Dependency::FetchedFor(target, entry) => {
                *targets.entry(target).or_default() += &format!("{name} = {entry}\n");
                continue;
            }
            Dependency::Library(folder, features) => {
                let path = ("path".into(), path_to(&name, &folder)?.into());
                let features = features.map(|features| ("features".into(), features));
                Table::from_iter([path].into_iter().chain(features)).into()
            }
        };
        lines += &format!("{name} = {entry}\n");
    }
    for (target, entries) in targets {
        lines += &format!("\n[target.'{target}'.dependencies]\n{entries}");
    }
    Ok(lines)
}

/// A fold with the lines that a program needs, in a project next to the unpacked source.
pub fn fold(book: &Book, top: &str, program: &Program) -> Result<String> {
    let mut archive = String::new();
    let lines = dependency_lines(book.dependencies_of(program)?, |_, library| {
        archive = format!(
            "<p>A <code>path</code> leads into <a href=\"{top}{SOURCE}.zip\">the book's source</a>. \
             Unpack that so that <code>{SOURCE}</code>, the folder that holds <code>listings</code>, \
             is next to your project's folder.</p>"
        );
        let within = library.strip_prefix(book.root.join("listings").canonicalize()?)?;
        let parts: Vec<_> = within.iter().map(|part| part.to_string_lossy()).collect();
        Ok(format!("../{SOURCE}/listings/{}", parts.join("/")))
    })?;
    if lines.is_empty() {
        return Ok(lines);
    }
    Ok(format!(
        " <details class=\"dependencies\"><summary>Dependencies</summary><div>\
         <p>In a project from <code>cargo new</code>, paste the program over <code>src/main.rs</code>, \
         and these lines under <code>[dependencies]</code> in <code>Cargo.toml</code>. \
         Compiling libuv needs <a href=\"{top}setup.html\">a C compiler and libclang</a>.</p>\
         <pre>{}</pre>{archive}</div></details>",
        escape(&lines).replace('\n', "&#10;")
    ))
}

/// Parses each `Cargo.toml` once. Asking cargo would cost a process for every workspace.
#[derive(Default)]
pub struct Manifests(RefCell<HashMap<PathBuf, Rc<Table>>>);

impl Manifests {
    /// The crates that `source`, which belongs to the package in `folder`, has paths into.
    pub fn used_by(&self, folder: &Path, source: &str) -> Result<BTreeMap<String, Dependency>> {
        let manifest = self.of(folder)?;
        let mut used = BTreeMap::new();
        let targets = manifest.get("target").and_then(Value::as_table);
        let targets = targets.into_iter().flatten();
        let tables = targets.map(|(target, it)| (Some(target), it.get("dependencies")));
        for (target, table) in tables.chain([(None, manifest.get("dependencies"))]) {
            let listed = table.and_then(Value::as_table).into_iter().flatten();
            for (name, entry) in listed.filter(|(name, _)| mentions(source, name)) {
                let dependency = self
                    .resolve(folder, name, entry)
                    .with_context(|| format!("cannot resolve {name} in {}", folder.display()))?;
                let dependency = match (target, dependency) {
                    (Some(target), Dependency::Fetched(entry)) => {
                        Dependency::FetchedFor(target.clone(), entry)
                    }
                    (_, dependency) => dependency,
                };
                used.insert(name.clone(), dependency);
            }
        }
        // A program may use the library of its own package.
        let name = manifest["package"]["name"].as_str().context("a name")?;
        if folder.join("src/lib.rs").exists() && mentions(source, name) {
            used.insert(
                name.to_owned(),
                Dependency::Library(folder.canonicalize()?, None),
            );
        }
        Ok(used)
    }

    fn resolve(&self, folder: &Path, name: &str, entry: &Value) -> Result<Dependency> {
        let (mut base, mut entry) = (folder, as_table(entry));
        if entry.remove("workspace").is_some() {
            let inherited;
            (base, inherited) = self.inherited(folder, name)?;
            for (key, value) in inherited {
                match (entry.get_mut(&key), value) {
                    (Some(Value::Array(features)), Value::Array(more)) => features.extend(more),
                    (_, value) => drop(entry.insert(key, value)),
                }
            }
        }
        Ok(match (entry.get("path"), entry.get("version")) {
            (Some(Value::String(path)), _) => Dependency::Library(
                base.join(path).canonicalize()?,
                entry.get("features").cloned(),
            ),
            (_, Some(version)) if entry.len() == 1 => Dependency::Fetched(version.clone()),
            _ => Dependency::Fetched(entry.into()),
        })
    }

    /// The folder of the nearest workspace, and its entry for `name`.
    fn inherited<'a>(&self, folder: &'a Path, name: &str) -> Result<(&'a Path, Table)> {
        let has_manifest = |folder: &&Path| folder.join("Cargo.toml").exists();
        for folder in folder.ancestors().filter(has_manifest) {
            if let Some(workspace) = self.of(folder)?.get("workspace") {
                let entry = workspace.get("dependencies").and_then(|all| all.get(name));
                let entry = entry.context("the workspace does not list it")?;
                return Ok((folder, as_table(entry)));
            }
        }
        bail!("the package is in no workspace")
    }

    fn of(&self, folder: &Path) -> Result<Rc<Table>> {
        let mut parsed = self.0.borrow_mut();
        if !parsed.contains_key(folder) {
            let manifest = read(&folder.join("Cargo.toml"))?.parse()?;
            parsed.insert(folder.to_owned(), Rc::new(manifest));
        }
        Ok(parsed[folder].clone())
    }
}

/// Spells out `name = "1"` as `name = { version = "1" }`.
fn as_table(entry: &Value) -> Table {
    match entry {
        Value::Table(table) => table.clone(),
        version => Table::from_iter([("version".into(), version.clone())]),
    }
}
