//! Turns a page's code blocks and directives into the Markdown that mdBook renders.
//! This crate's README.md lists the directives.

mod anchors;
mod api_index;
mod archive;
mod c_source;
mod chart;
mod dependencies;
mod error_entry;
mod exercise;
mod expansion;
mod exports;
mod figure;
mod library;
mod listing;
mod manual;
mod markup;
mod output;
mod page;
mod program;
mod project;
mod ring;
mod search;
mod stepper;
mod subpage;
mod support;
mod teaches;
mod timeline;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use anchors::without_anchors;
pub use archive::pack_source;
pub use c_source::Libuv;
use dependencies::Manifests;
pub use dependencies::{Dependency, dependency_lines};
pub use exercise::exercise_file;
pub use exports::sources as rust_sources;
use listing::Excerpt;
pub use manual::{DOCUMENTED, Manual, RUSTDOC, WITH_RUSTDOC};
use page::{Block, Kind};
pub use program::Program;
pub use project::Project;
pub use search::write_search;
pub use subpage::name_chapters;

/// A checkout of the book.
pub struct Book {
    root: PathBuf,
    libuv: OnceCell<Libuv>,
    manifests: Manifests,
}

impl Book {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            libuv: OnceCell::new(),
            manifests: Manifests::default(),
        }
    }

    /// The C source that the listings link.
    pub fn libuv(&self) -> Result<&Libuv> {
        if let Some(libuv) = self.libuv.get() {
            return Ok(libuv);
        }
        let libuv = Libuv::locate()?;
        Ok(self.libuv.get_or_init(|| libuv))
    }

    /// The pages that SUMMARY.md lists, in order, relative to the root.
    pub fn pages(&self) -> Result<Vec<PathBuf>> {
        let summary = read(&self.root.join("src/SUMMARY.md"))?;
        Ok(page::links(&summary)
            .iter()
            .map(|link| Path::new("src").join(link))
            .collect())
    }

    /// Every program under `listings/`.
    pub fn programs(&self) -> Result<Vec<Program>> {
        program::programs(&self.root)
    }

    /// The listings that have a workspace of their own.
    pub fn projects(&self) -> Result<Vec<Project>> {
        let crates = program::crates(&self.root)?;
        let found = crates.iter().filter_map(|it| Project::at(it).transpose());
        found.collect()
    }

    /// The program called `name`. The error lists near matches.
    pub fn program(&self, name: &str) -> Result<Program> {
        program::program(&self.root, name)
    }

    /// The crates that `source`, which belongs to the package in `folder`, uses.
    pub fn dependencies(
        &self,
        folder: &Path,
        source: &str,
    ) -> Result<BTreeMap<String, Dependency>> {
        self.manifests.used_by(folder, source)
    }

    /// The crates that [`Program::standalone`] uses.
    pub fn dependencies_of(&self, program: &Program) -> Result<BTreeMap<String, Dependency>> {
        let source = program.standalone()?;
        let mut used = self.dependencies(&program.crate_dir, &source)?;
        if let Some(Dependency::Library(helpers, _)) = used.remove(support::SUPPORT) {
            used.extend(self.dependencies(&helpers, &source)?);
            used.remove(support::SUPPORT);
        }
        Ok(used)
    }

    /// `trace` as a stand-alone page with the stepper.
    pub fn trace_page(&self, trace: &trace::Trace) -> Result<String> {
        stepper::standalone_page(&self.root, trace)
    }

    /// The programs behind the Rust blocks of `page`, which a test must run.
    pub fn programs_on(&self, page: &Path) -> Result<Vec<Program>> {
        let text = read(&self.root.join(page))?;
        let blocks = page::blocks(page, &text)?;
        let excerpts = self.excerpts(page, &blocks)?;
        Ok(excerpts
            .into_iter()
            .flatten()
            .filter_map(|excerpt| excerpt.program)
            .collect())
    }

    /// Expands `text`, the content of `page`. An error names the page and the line.
    pub fn expand(&self, page: &Path, text: &str) -> Result<String> {
        let blocks = page::blocks(page, text)?;
        let excerpts = self.excerpts(page, &blocks)?;
        let mut expanded = String::new();
        let mut copied = 0;
        for (index, block) in blocks.iter().enumerate() {
            let markdown = match (&excerpts[index], &block.kind) {
                (Some(excerpt), _) => excerpt.render(self, &top(page), index, &excerpts),
                (None, Kind::Directive { name, arguments }) => {
                    self.directive(page, name, arguments)
                }
                (None, Kind::Timeline(source)) => timeline::render(source),
                (None, Kind::Include { .. }) => unreachable!("every include has an excerpt"),
            };
            expanded += &text[copied..block.range.start];
            expanded += &markdown.with_context(|| block.place.clone())?;
            copied = block.range.end;
        }
        Ok(expanded + &text[copied..])
    }

    /// One entry for each block: its excerpt, if it is an include.
    fn excerpts(&self, page: &Path, blocks: &[Block]) -> Result<Vec<Option<Excerpt>>> {
        let load = |block: &Block| match &block.kind {
            Kind::Include { info, target } => {
                Excerpt::load(&self.root, &self.folder_of(page), info, target)
                    .map(Some)
                    .with_context(|| block.place.clone())
            }
            _ => Ok(None),
        };
        blocks.iter().map(load).collect()
    }

    fn directive(&self, page: &Path, name: &str, arguments: &[String]) -> Result<String> {
        match (name, arguments) {
            ("output", [transcript]) => output::render(&self.root, transcript),
            ("diagnostic", [case]) => output::render_diagnostic(&self.root, case),
            ("c", [file, symbol, cuts @ ..]) => self.libuv()?.render(file, symbol, cuts),
            ("expand", [file, symbol, cuts @ ..]) => {
                expansion::render(self.libuv()?, file, symbol, cuts)
            }
            ("api-index", []) => api_index::render(self, page),
            ("libraries", []) => Ok(Manual::read(&self.root)?.render(&top(page))),
            ("teaches", [_, ..]) => Ok(teaches::render(arguments)),
            ("error", [name]) => error_entry::render(&self.root, name),
            ("libuv-licence", []) => self.libuv()?.render_licence(),
            ("figure", [file]) => figure::render(&read(&self.folder_of(page).join(file))?),
            ("table", [file]) => read(&self.folder_of(page).join(file)),
            ("chart", [file, caption, columns @ ..]) => {
                chart::render(&read(&self.folder_of(page).join(file))?, caption, columns)
            }
            ("stepper", [name]) => {
                stepper::render(&stepper::load_as_shown(&self.root, name)?, &top(page))
            }
            ("findings", [name]) => Ok(stepper::render_findings(&stepper::load(&self.root, name)?)),
            ("trace", [name]) => Ok(stepper::render_text(&stepper::load(&self.root, name)?)),
            ("ring", [caption, lit @ ..]) => ring::render(caption, lit),
            _ => bail!(
                "unknown directive, or wrong arguments: {name} {}",
                arguments.join(" ")
            ),
        }
    }

    fn folder_of(&self, page: &Path) -> PathBuf {
        self.root.join(page.parent().unwrap_or(page))
    }
}

/// The address of the top of the site, from `page`.
fn top(page: &Path) -> String {
    "../".repeat(page.components().count().saturating_sub(2))
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
