//! A library's public types, read from its formatted source, since rustdoc would need libclang.
//! The browser's tests hold this list against rustdoc's.

use std::fs;
use std::path::Path;

use anyhow::Result;
use regex_lite::Regex;

use crate::read;

#[derive(Clone)]
pub struct Type {
    pub library: &'static str,
    pub modules: Vec<String>,
    pub name: String,
    /// `struct`, `enum`, `trait` or `type`.
    kind: String,
    pub docs: String,
}

impl Type {
    /// Such as `fs::File`.
    pub fn local_path(&self) -> String {
        let modules = self.modules.iter().map(|module| format!("{module}::"));
        modules.collect::<String>() + &self.name
    }

    pub fn path(&self) -> String {
        format!("{}::{}", self.library.replace('-', "_"), self.local_path())
    }

    /// Its file in rustdoc's output.
    pub fn page(&self) -> String {
        let path = self.path().replace("::", "/");
        let folder = &path[..path.len() - self.name.len()];
        format!("{folder}{}.{}.html", self.kind, self.name)
    }

    /// The first sentence of its documentation, without links.
    pub fn summary(&self) -> String {
        let paragraph = self.docs.split("\n\n").next().unwrap_or_default();
        let paragraph = paragraph.trim().replace('\n', " ") + " ";
        let sentence = paragraph.split_inclusive(". ").next().unwrap_or_default();
        let link = Regex::new(r"\[([^\]]+)\](?:\([^)]*\))?").unwrap();
        link.replace_all(sentence.trim(), "$1").into()
    }
}

/// The types that the crate in `src` defines and exports, in the order of their paths.
pub fn public_types(library: &'static str, src: &Path) -> Result<Vec<Type>> {
    let mut defined = Vec::new();
    for text in sources(src)? {
        defined.extend(definitions(library, &text));
    }
    let line =
        Regex::new(r"(?m)^pub (?:mod (\w+);|use ([^;]+);|(?:struct|enum|trait|type) (\w+))")?;
    let export = Regex::new(r"\b([A-Z]\w*)(?: as (\w+))?")?;
    let mut types = Vec::new();
    let mut public = vec![(Vec::new(), src.join("lib.rs"))];
    while let Some((modules, file)) = public.pop() {
        let text = read(&file)?;
        for found in line.captures_iter(&text) {
            if let Some(module) = found.get(1) {
                let modules = [&modules[..], &[module.as_str().to_owned()]].concat();
                let folder = src.join(modules.join("/"));
                let flat = Some(folder.with_extension("rs")).filter(|it| it.exists());
                public.push((modules, flat.unwrap_or(folder.join("mod.rs"))));
            }
            let names = found.get(2).or(found.get(3)).map_or("", |it| it.as_str());
            for name in export.captures_iter(names) {
                let definition = defined.iter().find(|it| it.name == name[1]);
                types.extend(definition.map(|definition| Type {
                    modules: modules.clone(),
                    name: name.get(2).map_or(&name[1], |it| it.as_str()).into(),
                    ..definition.clone()
                }));
            }
        }
    }
    types.sort_by_key(Type::local_path);
    types.dedup_by_key(|it| it.local_path());
    Ok(types)
}

/// The text of each Rust file in `folder` and below.
pub fn sources(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            texts.extend(sources(&path)?);
        } else if path.extension().is_some_and(|it| it == "rs") {
            texts.push(read(&path)?);
        }
    }
    Ok(texts)
}

/// Each `pub` type in `source`, and each that a macro makes from a line such as `Idle: uv_idle_t`.
fn definitions(library: &'static str, source: &str) -> Vec<Type> {
    let (mut types, mut docs) = (Vec::new(), String::new());
    for line in source.lines().map(str::trim) {
        if let Some(words) = line.strip_prefix("///") {
            docs = docs + words.trim() + "\n";
        } else if !line.starts_with("#[") && !line.starts_with("//") {
            let docs = std::mem::take(&mut docs);
            let (kind, name) = match line.split([' ', '<', '(', ';']).collect::<Vec<_>>()[..] {
                [
                    "pub",
                    kind @ ("struct" | "enum" | "trait" | "type"),
                    name,
                    ..,
                ] => (kind, name),
                [name, ..] if name.ends_with(':') && !docs.is_empty() => ("struct", name),
                _ => continue,
            };
            types.push(Type {
                library,
                modules: Vec::new(),
                name: name.trim_end_matches(':').into(),
                kind: kind.into(),
                docs,
            });
        }
    }
    types
}
