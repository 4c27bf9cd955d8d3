//! Code included from `listings/`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use system::Mark;

use crate::markup::{captioned, escape, fenced, unindexed};
use crate::{Book, Project, dependencies, library, read};

/// One file in a listing crate's `src/bin/`.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub name: String,
    pub crate_dir: PathBuf,
}

impl Program {
    pub fn path(&self) -> PathBuf {
        self.crate_dir.join(format!("src/bin/{}.rs", self.name))
    }

    /// The workspace that it is in, unless that is the root's.
    pub fn project(&self) -> Result<Option<Project>> {
        Project::at(&self.crate_dir)
    }

    /// The command that runs it, from the top of the book's source.
    pub fn command(&self) -> Result<String> {
        let manifest = self.project()?.map_or(String::new(), |project| {
            format!(" --manifest-path listings/{}/Cargo.toml", project.name)
        });
        Ok(format!("cargo run{manifest} --bin {}", self.name))
    }

    /// The systems that it is limited to, if any.
    pub fn mark(&self) -> Result<Option<Mark>> {
        Ok(Mark::of(&read(&self.path())?))
    }

    /// The file as a reader would copy it, without anchor comments.
    pub fn source(&self) -> Result<String> {
        Ok(without_anchors(read(&self.path())?.lines()))
    }
}

/// The folder of each listing crate, in order.
pub fn crates(root: &Path) -> Result<Vec<PathBuf>> {
    entries(&root.join("listings"))
}

pub fn programs(root: &Path) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for crate_dir in crates(root)? {
        for path in entries(&crate_dir.join("src/bin"))? {
            if let Some(name) = path
                .file_name()
                .and_then(|name| name.to_str()?.strip_suffix(".rs"))
            {
                programs.push(Program {
                    name: name.to_owned(),
                    crate_dir: crate_dir.clone(),
                });
            }
        }
    }
    Ok(programs)
}

pub fn program(root: &Path, name: &str) -> Result<Program> {
    let mut programs = programs(root)?;
    if let Some(program) = programs.iter().find(|program| program.name == name) {
        return Ok(program.clone());
    }
    let wanted = name.to_lowercase().replace('-', "_");
    let distance = |program: &Program| {
        (
            !program.name.contains(&wanted),
            strsim::damerau_levenshtein(&program.name, &wanted),
        )
    };
    programs.sort_by_cached_key(distance);
    let nearest: Vec<&str> = programs
        .iter()
        .take(5)
        .map(|program| program.name.as_str())
        .collect();
    bail!(
        "no listing is named `{name}`. The nearest are {}",
        nearest.join(", ")
    )
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// What the caption says of a file, and which test covers it.
enum Role {
    Program {
        name: String,
        wrong: bool,
    },
    Library,
    /// A file, other than a program, of the project with this name.
    InProject(String),
    CompileFail,
    NotRust,
}

pub struct Excerpt {
    /// The program that is run for this block.
    pub program: Option<Program>,
    role: Role,
    language: String,
    /// Relative to the root.
    file: String,
    pub code: String,
    /// The file that `code` is a part of.
    pub whole: String,
}

impl Excerpt {
    /// Reads `target`, which is `path` or `path:anchor`, for a fence marked `info`.
    pub fn load(root: &Path, page_folder: &Path, info: &str, target: &str) -> Result<Self> {
        let (path, anchor) = target
            .split_once(':')
            .map_or((target, None), |(path, anchor)| (path, Some(anchor)));
        let text = read(&page_folder.join(path))?;
        let absolute = page_folder.join(path).canonicalize()?;
        let parts: Vec<&str> = absolute
            .strip_prefix(root.join("listings").canonicalize()?)
            .with_context(|| format!("no test covers {path}, which is outside listings/"))?
            .iter()
            .filter_map(|part| part.to_str())
            .collect();

        let (language, via) = info
            .split_once(",via=")
            .map_or((info, None), |(language, via)| (language, Some(via)));
        ensure!(
            language.chars().all(char::is_alphanumeric)
                && path.ends_with(".rs") == (language == "rust"),
            "`{info}` is not the fence for {path}: Rust takes `rust`, or `rust,via=PROGRAM` for a library"
        );
        let crate_dir = root.join("listings").join(parts[0]);
        let (role, program) = match (&parts[1..], via, Project::at(&crate_dir)?) {
            (["src", "bin", file], None, _) if language == "rust" => {
                let name = file.trim_end_matches(".rs").to_owned();
                let role = Role::Program {
                    name: name.clone(),
                    wrong: name.contains("_wrong_"),
                };
                (role, Some(Program { name, crate_dir }))
            }
            (file, None, Some(project)) => {
                project.ensure_tested(&file.join("/"))?;
                (Role::InProject(project.name), None)
            }
            _ if language != "rust" => (Role::NotRust, None),
            (["src", first, ..], Some(via), _) if *first != "bin" => {
                let program = program(root, via)?;
                library::ensure_linked(root, &program, &crate_dir)?;
                (Role::Library, Some(program))
            }
            (["tests", "compile-fail", _], None, _) => {
                read(&crate_dir.join("tests/compile_fail.rs"))
                    .context("no test compiles this file")?;
                read(&absolute.with_extension("stderr"))
                    .context("its diagnostic is not recorded")?;
                (Role::CompileFail, None)
            }
            _ => bail!(
                "no test covers {path}: include a program, a compile-fail case, or a library with `via=PROGRAM`"
            ),
        };

        let whole = without_anchors(text.lines());
        let code = match anchor {
            Some(anchor) => anchored(&text, anchor).with_context(|| path.to_owned())?,
            None => whole.clone(),
        };
        let file = format!("listings/{}", parts.join("/"));
        Ok(Self {
            program,
            role,
            language: language.to_owned(),
            file,
            code,
            whole,
        })
    }

    /// The block at `index` among the excerpts of its page. The last excerpt of
    /// a program is followed by the whole of it, unless the page already shows that.
    pub fn render(&self, book: &Book, index: usize, page: &[Option<Excerpt>]) -> Result<String> {
        let (class, mark) = match self.role {
            Role::Program { wrong: true, .. } => {
                ("listing wrong", "<strong>Wrong on purpose</strong> ")
            }
            Role::CompileFail => ("listing wrong", "<strong>Does not compile</strong> "),
            _ => ("listing", ""),
        };
        let mut attributes = format!("class=\"{class}\"");
        let mut caption = format!("{mark}<span class=\"file\">{}</span>", escape(&self.file));
        let mut body = fenced(&self.language, &self.code);

        if let Role::InProject(name) = &self.role {
            caption += &format!(" <span class=\"run\">cargo xtask new {name} ../{name}</span>");
        }
        if let (Role::Program { name, .. }, Some(program)) = (&self.role, &self.program) {
            attributes += &format!(" data-program=\"{name}\"");
            if let Some(Mark { system, reason }) = Mark::of(&self.whole) {
                let reason = escape(&reason.replace('`', "")).into_owned();
                caption +=
                    &format!(" <span class=\"system\"><b>{system} only</b>: {reason}</span>");
            }
            caption += &format!(" <span class=\"run\">{}</span>", program.command()?);
            let same_file = |other: &&Excerpt| other.file == self.file;
            let shown_whole = page
                .iter()
                .flatten()
                .filter(same_file)
                .any(|other| other.code == other.whole);
            let is_last = !page[index + 1..]
                .iter()
                .flatten()
                .any(|other| same_file(&other));
            if self.code == self.whole {
                attributes += &format!(" data-whole=\"{name}\"");
            } else if is_last && !shown_whole {
                body += &format!(
                    "\n\n<details data-whole=\"{name}\">\n<summary>The whole program, {} lines</summary>\n\n{}\n\n</details>",
                    self.whole.lines().count(),
                    unindexed(&self.whole)?
                );
            }
            attributes += &dependencies::attributes(book, &program.crate_dir, &self.whole)?;
        }
        Ok(captioned(&attributes, &caption, &body))
    }
}

/// The marker on `line` (`ANCHOR` or `ANCHOR_END`), and the anchor's name.
fn marker(line: &str) -> Option<(&str, &str)> {
    // Asked of every line of every program, so the usual answer has to be quick.
    if !line.contains("ANCHOR") {
        return None;
    }
    let comment = line
        .trim()
        .trim_start_matches(['/', '#', '*'])
        .trim_end_matches(['*', '/']);
    comment
        .trim()
        .split_once(": ")
        .filter(|(marker, _)| matches!(*marker, "ANCHOR" | "ANCHOR_END"))
}

fn anchored(text: &str, anchor: &str) -> Result<String> {
    let lines: Vec<&str> = text.lines().collect();
    let find = |kind: &str| {
        let found: Vec<usize> = (0..lines.len())
            .filter(|&at| marker(lines[at]) == Some((kind, anchor)))
            .collect();
        ensure!(
            found.len() == 1,
            "expected one `{kind}: {anchor}`, found {}",
            found.len()
        );
        Ok(found[0])
    };
    let (start, end) = (find("ANCHOR")?, find("ANCHOR_END")?);
    let code = textwrap::dedent(&without_anchors(
        lines[start..end.max(start)].iter().copied(),
    ));
    ensure!(!code.trim().is_empty(), "anchor `{anchor}` holds no code");
    Ok(code)
}

/// Joins `lines`, leaving out the anchor comments.
pub fn without_anchors<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines
        .filter(|line| marker(line).is_none())
        .flat_map(|line| [line, "\n"])
        .collect()
}
