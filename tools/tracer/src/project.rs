//! Finding the program to trace, in a way that lets cargo write nothing in its project.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Metadata, MetadataCommand, Package, Target};
use tempfile::TempDir;

pub const BOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// One program of a Cargo workspace.
pub struct Project {
    pub(crate) workspace: Workspace,
    pub(crate) package: Package,
    pub(crate) target: Target,
    pub(crate) name: String,
}

pub struct Workspace {
    /// Where cargo runs, so that it reads the project's own configuration.
    folder: PathBuf,
    pub metadata: Metadata,
    pub mirror: Option<TempDir>,
}

impl Project {
    /// `path` is a project's folder, its manifest, or a program's main file.
    pub fn find(path: &Path, bin: Option<&str>) -> Result<Self> {
        let shown = path.display();
        let path = path
            .canonicalize()
            .with_context(|| format!("cannot read {shown}"))?;
        let manifests = path.ancestors().map(|folder| folder.join("Cargo.toml"));
        let manifest = manifests.into_iter().find(|manifest| manifest.is_file());
        if path.is_dir() || path.ends_with("Cargo.toml") {
            let manifest = manifest.with_context(|| format!("{shown} has no Cargo.toml"))?;
            let project = Self::choose(Workspace::open(&manifest)?, &manifest, bin)?;
            ensure!(
                project.workspace.libuv().is_some(),
                "{shown} does not depend on libuv-sys2, directly or through another crate"
            );
            return Ok(project);
        }

        ensure!(
            bin.is_none(),
            "--bin chooses among a project's programs, and {shown} is one program"
        );
        let is_it = |target: &Target| is_same_file(target.src_path.as_ref(), &path);
        // A file that its project does not build, or not with libuv, stands alone.
        if let Some(manifest) = manifest.filter(|manifest| builds(manifest, is_it)) {
            let workspace = Workspace::open(&manifest)?;
            if workspace.libuv().is_some() {
                let found = programs(&workspace.metadata).find(|(_, target)| is_it(target));
                let (package, target) = found.context("the project has changed")?;
                let (package, target) = (package.clone(), target.clone());
                return Ok(Self::new(workspace, package, target));
            }
        }
        let manifest = project_around(&path)?;
        let mut project = Self::choose(Workspace::open(&manifest)?, &manifest, None)?;
        project.name = path.file_stem().unwrap_or_default().display().to_string();
        Ok(project)
    }

    fn new(workspace: Workspace, package: Package, target: Target) -> Self {
        Self {
            name: target.name.clone(),
            workspace,
            package,
            target,
        }
    }

    /// The program that `cargo run` would choose.
    fn choose(workspace: Workspace, manifest: &Path, bin: Option<&str>) -> Result<Self> {
        let mut all: Vec<_> = programs(&workspace.metadata).collect();
        all.retain(|(_, target)| target.is_bin());
        let is_here = |package: &Package| is_same_file(package.manifest_path.as_ref(), manifest);
        let is_wanted = |(package, target): &(&Package, &Target)| {
            let wanted = bin.or(package.default_run.as_deref());
            wanted.is_none_or(|name| name == target.name)
        };
        let mut chosen: Vec<_> = all.iter().copied().filter(is_wanted).collect();
        if chosen.iter().any(|(package, _)| is_here(package)) {
            chosen.retain(|(package, _)| is_here(package));
        }
        let names = |programs: &[(&Package, &Target)]| {
            let names: Vec<&str> = programs.iter().map(|(_, it)| it.name.as_str()).collect();
            names.join(", ")
        };
        let (package, target) = match (&chosen[..], bin) {
            ([(package, target)], _) => ((*package).clone(), (*target).clone()),
            ([], Some(bin)) => bail!("no program is named `{bin}`. There are: {}", names(&all)),
            ([], None) => bail!("{} has no program to run", manifest.display()),
            _ => bail!("choose a program with --bin: {}", names(&chosen)),
        };
        Ok(Self::new(workspace, package, target))
    }
}

impl Workspace {
    pub fn open(manifest: &Path) -> Result<Self> {
        let folder = manifest.parent().context("a manifest's folder")?.to_owned();
        let host = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
            .args(["--print", "host-tuple"])
            .output()?;
        let host = format!("--filter-platform={}", str::from_utf8(&host.stdout)?.trim());
        let read = |manifest: &Path, options: &[&str]| {
            let options: Vec<String> = options.iter().map(|it| it.to_string()).collect();
            let mut command = MetadataCommand::new();
            command.current_dir(&folder).manifest_path(manifest);
            command.other_options(options).exec()
        };
        let (metadata, mirror) = match read(manifest, &[&host, "--locked"]) {
            Ok(metadata) => (metadata, None),
            // Cargo wants to write Cargo.lock, so it gets a copy.
            Err(_) => {
                let root = read(manifest, &["--no-deps"])?.workspace_root;
                let mirror = mirror(root.as_ref())?;
                let copy = mirror.path().join(root.strip_prefix("/")?);
                (read(&copy.join("Cargo.toml"), &[&host])?, Some(mirror))
            }
        };
        Ok(Self {
            folder,
            metadata,
            mirror,
        })
    }

    /// libuv's source.
    pub fn libuv(&self) -> Option<PathBuf> {
        let mut packages = self.metadata.packages.iter();
        let bindings = packages.find(|package| *package.name == "libuv-sys2")?;
        Some(bindings.manifest_path.with_file_name("libuv").into())
    }

    pub fn cargo_build(&self) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.current_dir(&self.folder);
        cargo.args(["build", "--locked", "--manifest-path"]);
        cargo.arg(self.metadata.workspace_root.join("Cargo.toml"));
        cargo
    }
}

pub fn programs(metadata: &Metadata) -> impl Iterator<Item = (&Package, &Target)> {
    let packages = metadata.workspace_packages().into_iter();
    packages
        .flat_map(|package| package.targets.iter().map(move |target| (package, target)))
        .filter(|(_, target)| target.is_bin() || target.is_example())
}

fn builds(manifest: &Path, is_it: impl Fn(&Target) -> bool) -> bool {
    let mut command = MetadataCommand::new();
    let metadata = command.manifest_path(manifest).no_deps().exec();
    metadata.is_ok_and(|metadata| programs(&metadata).any(|(_, target)| is_it(target)))
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize()
        .is_ok_and(|a| Some(a) == b.canonicalize().ok())
}

/// The book's own target folder.
pub fn target_folder() -> Result<PathBuf> {
    let executable = env::current_exe()?;
    let mut folders = executable.ancestors();
    let profile = folders.find(|folder| folder.join("deps").is_dir());
    let target = profile.and_then(Path::parent).map(Path::to_owned);
    target.context("the tracer is not in a target folder")
}

/// Where traced programs are built.
pub fn build_folder() -> Result<PathBuf> {
    let folder = target_folder()?.join("trace");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A tree of links in which `root` has a Cargo.lock of its own. The folders above
/// it are there too, for the dependencies whose paths start with `..`.
fn mirror(root: &Path) -> Result<TempDir> {
    let mirror = tempfile::tempdir()?;
    let mut left_out = OsStr::new("Cargo.lock");
    for folder in root.ancestors() {
        let copy = mirror.path().join(folder.strip_prefix("/")?);
        fs::create_dir_all(&copy)?;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name() != left_out {
                symlink(entry.path(), copy.join(entry.file_name()))?;
            } else if folder == root {
                fs::write(copy.join(left_out), fs::read(entry.path())?)?;
            }
        }
        left_out = folder.file_name().unwrap_or_default();
    }
    Ok(mirror)
}

/// Makes a project for a lone file, with the book's `libuv-sys2` and `libc`. Returns its manifest.
fn project_around(file: &Path) -> Result<PathBuf> {
    let book = Path::new(BOOK);
    let versions = fs::read_to_string(book.join("Cargo.toml"))?;
    let line = |name: &str| {
        let mut lines = versions.lines();
        lines.find(|line| line.starts_with(&format!("{name} = ")))
    };
    let folder = build_folder()?.join("files").join(digest(file));
    fs::create_dir_all(&folder)?;
    fs::copy(book.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let manifest = format!(
        "[workspace]\n[package]\nname = \"traced\"\nedition = \"2024\"\n\
         [[bin]]\nname = \"traced\"\npath = {path}\n\
         [lints.rust]\nwarnings = \"allow\"\n[dependencies]\n{libc}\n{libuv}\n",
        path = serde_json::to_string(file)?,
        libc = line("libc").context("the book's libc")?,
        libuv = line("libuv-sys2").context("the book's libuv-sys2")?,
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    Ok(folder.join("Cargo.toml"))
}
