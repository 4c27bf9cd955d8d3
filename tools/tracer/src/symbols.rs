//! Names and lines for the addresses in a traced executable.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use addr2line::Loader;
use anyhow::{Result, anyhow};
use cargo_metadata::Metadata;
use trace::{Function, HELPERS_HEADING};

use crate::project::BOOK;

/// Crates that stand between the program and libuv, even when they are in its workspace.
const LAYERS: [&str; 3] = ["libuv-sys2", "safe-uv", "await-uv"];

/// A place such as `main.rs:15`, if one is known.
pub type Place = Option<Rc<str>>;

/// Which files are the program's own, and what to call them.
pub struct OwnCode {
    /// The innermost folder that holds a file decides: it has a prefix for the file's name, or is not ours.
    folders: BTreeMap<PathBuf, Option<String>>,
}

impl OwnCode {
    pub fn of(metadata: &Metadata, main: &Path) -> Self {
        let mut folders = BTreeMap::new();
        let main = main.canonicalize().unwrap_or_default();
        for package in metadata.packages.iter().filter(|it| it.source.is_none()) {
            // Through the manifest, since the folder may be a mirror.
            let manifest = package.manifest_path.canonicalize().unwrap_or_default();
            let folder = manifest.parent().unwrap_or(&manifest);
            let prefix = match main.starts_with(folder) {
                _ if LAYERS.contains(&package.name.as_str()) => None,
                true => Some(String::new()),
                false => Some(format!("{}/", package.name)),
            };
            folders.insert(folder.join("src"), prefix);
        }
        // A line that `say` prints belongs to its caller.
        let helpers = Path::new(BOOK).join("listings/support/src").canonicalize();
        folders.extend(helpers.map(|folder| (folder, None)));
        folders.extend(main.parent().map(|it| (it.to_owned(), Some(String::new()))));
        Self { folders }
    }

    fn name(&self, file: &Path) -> Option<String> {
        let file = file.canonicalize().ok()?;
        let mut folders = file.ancestors();
        let (folder, prefix) = folders.find_map(|folder| self.folders.get_key_value(folder))?;
        let relative = file.strip_prefix(folder).ok()?;
        // A lone file in a home folder has the toolchain and the registry below it.
        let is_hidden = relative.to_str()?.starts_with('.');
        let name = format!("{}{}", prefix.as_ref()?, relative.display());
        (!is_hidden && name.ends_with(".rs")).then_some(name)
    }
}

struct OwnFile {
    name: Rc<str>,
    /// The lines of the helpers that were appended to a copied listing.
    helpers: Range<u32>,
}

fn helper_lines(source: &str) -> Option<Range<u32>> {
    let mut lines = source.lines().map(str::trim_end).zip(1..);
    let (_, first) = lines.find(|(line, _)| *line == HELPERS_HEADING)?;
    let (_, last) = lines.find(|(line, _)| *line == "}")?;
    Some(first..last)
}

pub struct Symbols<'a> {
    loader: Rc<Loader>,
    own_code: &'a OwnCode,
    /// Each file that has been seen, if it is the program's own.
    files: HashMap<String, Option<OwnFile>>,
    places: HashMap<u64, Place>,
    functions: HashMap<u64, Rc<Function>>,
    /// The text of each file in which a place has been given out.
    pub sources: BTreeMap<String, String>,
}

impl<'a> Symbols<'a> {
    pub fn new(executable: &Path, own_code: &'a OwnCode) -> Result<Self> {
        let loader =
            Loader::new(executable).map_err(|why| anyhow!("cannot read symbols: {why}"))?;
        Ok(Self {
            loader: Rc::new(loader),
            own_code,
            files: HashMap::new(),
            places: HashMap::new(),
            functions: HashMap::new(),
            sources: BTreeMap::new(),
        })
    }

    /// Where the program's own lines are, in the form that ring.h describes.
    pub fn own_map(&mut self) -> Vec<u8> {
        let loader = Rc::clone(&self.loader);
        let (mut map, mut last_function) = (Vec::new(), 0);
        let rows = loader.find_location_range(1, 1 << 30).into_iter().flatten();
        for (row, length, location) in rows {
            // Code with no line can carry the name of any file.
            let place = location.file.zip(location.line.filter(|&line| line > 0));
            if place.is_none_or(|(file, line)| self.file(file, line).is_none()) {
                continue;
            }
            let (start, end) = (row as usize / 4, (row + length).div_ceil(4) as usize);
            map.resize(map.len().max(end), 0);
            map[start..end].fill(1);
            let function = loader.find_symbol_info(row);
            let function = function.map_or(start, |it| it.address() as usize / 4);
            if last_function != function {
                last_function = function;
                map[function..start]
                    .iter_mut()
                    .filter(|it| **it == 0)
                    .for_each(|it| *it = 2);
            }
        }
        map
    }

    /// The innermost line of the program's own in `stack`.
    pub fn place(&mut self, stack: &[u64]) -> Place {
        stack.iter().find_map(|&address| {
            if !self.places.contains_key(&address) {
                let innermost = self.own_frames(address).into_iter().next();
                let place = innermost.and_then(|function| function.place);
                self.places.insert(address, place.map(Rc::from));
            }
            self.places[&address].clone()
        })
    }

    /// Whether `stack` has a line of a library's file whose path ends in `file`.
    pub fn passes_through(&self, stack: &[u64], file: &str) -> bool {
        stack.iter().any(|&address| {
            let mut frames = self.loader.find_frames(address).ok();
            let frames = std::iter::from_fn(|| frames.as_mut()?.next().ok()?);
            let mut paths = frames.filter_map(|frame| frame.location?.file);
            paths.any(|path| path.ends_with(file) && self.own_code.name(path.as_ref()).is_none())
        })
    }

    /// The function at `address`. If that is a library's, with one of the program's inlined, it is the latter.
    pub fn function(&mut self, address: u64) -> Rc<Function> {
        if let Some(function) = self.functions.get(&address) {
            return Rc::clone(function);
        }
        let loader = Rc::clone(&self.loader);
        let symbol = loader.find_symbol(address);
        let start = loader
            .find_symbol_info(address)
            .map_or(address, |it| it.address());
        let rows = loader.find_location_range(start, u64::MAX).into_iter();
        let own = (rows.flatten().map(|(row, ..)| row))
            .take_while(|&row| loader.find_symbol(row) == symbol)
            .find_map(|row| self.own_frames(row).pop());
        let function = Rc::new(own.unwrap_or_else(|| Function {
            name: match symbol {
                _ if address == 0 => "no callback".into(),
                Some(symbol) => path(&addr2line::demangle_auto(symbol.into(), None)).join("::"),
                None => "an unknown function".into(),
            },
            place: None,
        }));
        self.functions.insert(address, Rc::clone(&function));
        function
    }

    /// The program's own functions at `address`, innermost first, each with its current line.
    fn own_frames(&mut self, address: u64) -> Vec<Function> {
        let loader = Rc::clone(&self.loader);
        let mut functions = Vec::new();
        let mut frames = loader.find_frames(address).ok();
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            if let Some(location) = frame.location
                && let (Some(path), Some(line @ 1..)) = (location.file, location.line)
                && let Some(file) = self.file(path, line)
            {
                let source = (self.sources.entry(file.to_string()))
                    .or_insert_with(|| fs::read_to_string(path).unwrap_or_default());
                let text = source.lines().nth(line as usize - 1).unwrap_or_default();
                let symbol = frame.function.as_ref().and_then(|it| it.demangle().ok());
                functions.push(Function {
                    name: short_name(&symbol.unwrap_or_default(), text),
                    place: Some(format!("{file}:{line}")),
                });
            }
        }
        functions
    }

    /// The short name of a file, if that line of it is the program's own.
    fn file(&mut self, path: &str, line: u32) -> Option<Rc<str>> {
        if !self.files.contains_key(path) {
            let file = self.own_code.name(Path::new(path)).map(|name| OwnFile {
                name: name.into(),
                helpers: helper_lines(&fs::read_to_string(path).unwrap_or_default())
                    .unwrap_or(0..0),
            });
            self.files.insert(path.to_owned(), file);
        }
        let file = self.files[path].as_ref()?;
        (!file.helpers.contains(&line)).then(|| Rc::clone(&file.name))
    }
}

/// The parts of a demangled name, without generic arguments. `<T as Trait>` counts as `T`.
fn path(symbol: &str) -> Vec<String> {
    let mut plain = String::new();
    let mut depth = 0;
    for c in symbol.trim_start_matches('<').replace("->", "").chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = 0.max(depth - 1),
            ' ' if depth == 0 => depth = 1,
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    let parts = plain.split("::").filter(|part| !part.is_empty());
    parts.map(String::from).collect()
}

/// What to call a function of the program's own, whose first line is `line`.
fn short_name(symbol: &str, line: &str) -> String {
    let path = path(symbol);
    let named: Vec<&str> = path.iter().map(String::as_str).collect();
    let named: Vec<&str> = named
        .into_iter()
        .filter(|it| !it.starts_with('{'))
        .collect();
    let name = named[usize::from(named.len() > 1)..].join("::");
    // The body of an `async fn` is a closure to the compiler.
    if named.len() == path.len() || line.contains("async fn") || line.trim().starts_with(')') {
        name
    } else if line.contains("async") {
        format!("async block in {name}")
    } else {
        format!("closure in {name}")
    }
}
