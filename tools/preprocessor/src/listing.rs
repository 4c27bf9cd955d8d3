//! Code included from `listings/`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use system::Mark;

use crate::anchors::{anchored, without_anchors};
use crate::markup::{captioned, escape, fenced, unindexed};
use crate::program::{Program, program};
use crate::{Book, Project, dependencies, exercise, library, read};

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
    /// Whether the page vouches for this part of a wrong program.
    is_correct: bool,
    language: String,
    /// Relative to the root.
    file: String,
    pub code: String,
    /// The file that `code` is a part of. A program's ends with the helpers that it uses.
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

        let is_correct = info == "rust,correct" && path.contains("_wrong_") && anchor.is_some();
        let info = if is_correct { "rust" } else { info };
        let (language, via) = info
            .split_once(",via=")
            .map_or((info, None), |(language, via)| (language, Some(via)));
        ensure!(
            language.chars().all(char::is_alphanumeric)
                && path.ends_with(".rs") == (language == "rust"),
            "`{info}` is not the fence for {path}: Rust takes `rust`, `rust,via=PROGRAM` for a library, or `rust,correct` for a part of a wrong program"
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

        let mut whole = without_anchors(text.lines());
        let mut file = format!("listings/{}", parts.join("/"));
        if let ["exercise", "src", "starters" | "solutions", name] = parts[..] {
            whole = exercise::exercise_file(name.trim_end_matches(".rs"), &whole);
            file = format!("my-exercises/src/bin/{name}");
        }
        let code = match anchor {
            Some(anchor) => anchored(&text, anchor).with_context(|| path.to_owned())?,
            None => whole.clone(),
        };
        if let (Role::Program { .. }, Some(program)) = (&role, &program) {
            whole = program.standalone()?;
        }
        Ok(Self {
            program,
            role,
            is_correct,
            language: language.to_owned(),
            file,
            code,
            whole,
        })
    }

    /// The block at `index` among the excerpts of its page. The last excerpt of
    /// a program is followed by the whole of it, unless the page already shows that.
    /// `top` is the address of the top of the site.
    pub fn render(
        &self,
        book: &Book,
        top: &str,
        index: usize,
        page: &[Option<Excerpt>],
    ) -> Result<String> {
        let (class, mark) = match self.role {
            _ if self.is_correct => (
                "listing",
                "<strong>Correct, in a program that is wrong elsewhere</strong> ",
            ),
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
                let lines = program.source()?.lines().count();
                let helpers = match self.whole.lines().count() - lines {
                    0 => "",
                    _ => ", then its helpers",
                };
                body += &format!(
                    "\n\n<details data-whole=\"{name}\">\n<summary>The whole program, {lines} lines{helpers}</summary>\n\n{}\n\n</details>",
                    unindexed(&self.whole)?
                );
            }
            caption += &dependencies::fold(book, top, program)?;
        }
        Ok(captioned(&attributes, &caption, &body))
    }
}
