//! Compiling a program, as it stands, with the hooks linked in.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use tempfile::TempDir;

use crate::api;
use crate::project::{BOOK, Project, Workspace, build_folder, digest, programs, target_folder};
use crate::symbols::OwnCode;

/// An executable that reports to the tracer.
pub struct Traceable {
    pub(crate) name: String,
    pub(crate) executable: PathBuf,
    pub(crate) own_code: OwnCode,
    /// A copy of the executable, and the links through which it was built.
    _files: Option<(TempDir, Workspace)>,
}

impl Traceable {
    /// The compiler's errors go to standard error.
    pub fn build(project: Project, release: bool) -> Result<Self> {
        let Project {
            workspace,
            package,
            target,
            name,
        } = project;
        let kind = if target.is_bin() {
            "--bin"
        } else {
            "--example"
        };
        let mut arguments = vec![kind, &target.name];
        // Naming no package keeps the features, and so the built dependencies, the same for each program.
        let metadata = &workspace.metadata;
        let namesakes = programs(metadata).filter(|(_, other)| other.name == target.name);
        if namesakes.count() > 1 {
            arguments.extend(["--package", &package.name]);
        } else {
            arguments.push("--workspace");
        }
        arguments.extend(release.then_some("--release"));

        let _lock = lock()?;
        let built =
            build(&workspace, &arguments).with_context(|| format!("cannot build {name}"))?;
        // Another project may have a program of this name.
        let folder = tempfile::tempdir_in(build_folder()?)?;
        let executable = folder.path().join(&name);
        let built = built.first().context("cargo built no program")?;
        fs::hard_link(built, &executable)?;
        forget(built)?;
        Ok(Self {
            own_code: OwnCode::of(metadata, target.src_path.as_ref()),
            name,
            executable,
            _files: Some((folder, workspace)),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Builds the listings called `names` in one run of cargo, for the book's tests.
pub fn build_listings(names: &[&str]) -> Result<Vec<Traceable>> {
    let workspace = Workspace::open(&Path::new(BOOK).canonicalize()?.join("Cargo.toml"))?;
    // These builds are kept, and would name their sources by a mirror that has gone.
    ensure!(workspace.mirror.is_none(), "Cargo.lock is out of date");
    let mut arguments = vec!["--workspace"];
    arguments.extend(names.iter().flat_map(|name| ["--bin", name]));
    let _lock = lock()?;
    let built = build(&workspace, &arguments)?;
    let traceable = |name: &&str| {
        let (_, target) = programs(&workspace.metadata).find(|(_, it)| it.name == *name)?;
        Some(Traceable {
            name: name.to_string(),
            executable: built.iter().find(|path| path.ends_with(name))?.clone(),
            own_code: OwnCode::of(&workspace.metadata, target.src_path.as_ref()),
            _files: None,
        })
    };
    let all: Option<Vec<_>> = names.iter().map(traceable).collect();
    all.context("a listing was not built")
}

/// Removes cargo's copies of a program. It goes by dates, and would otherwise
/// offer this build again for an older file that is moved into the source's place.
fn forget(program: &Path) -> Result<()> {
    let inode = fs::metadata(program)?.ino();
    let own = [program.with_file_name(""), program.with_file_name("deps")];
    let shared = target_folder()?.join(own[1].strip_prefix(build_folder()?)?);
    let folders = [&own[..], &[shared]].concat();
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.metadata()?.ino() == inode {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Keeps other tracers out of the build folder, until it is dropped.
fn lock() -> Result<File> {
    let file = File::create(build_folder()?.join("lock"))?;
    // SAFETY: the descriptor is open.
    let status = unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) };
    ensure!(status == 0, std::io::Error::last_os_error());
    Ok(file)
}

/// Returns the executables.
fn build(workspace: &Workspace, arguments: &[&str]) -> Result<Vec<PathBuf>> {
    let libuv = workspace.libuv().context("it does not use libuv-sys2")?;
    let manifest = workspace.metadata.workspace_root.join("Cargo.toml");
    let manifest = manifest.canonicalize()?;
    let output = workspace
        .cargo_build()
        .args(arguments)
        .args(["--message-format=json-render-diagnostics", "--target-dir"])
        .arg(build_folder()?)
        // From 1.91, cargo then reuses the book's build of bindgen, and often of libuv.
        .env("CARGO_BUILD_BUILD_DIR", target_folder()?)
        .env("RUSTC_WORKSPACE_WRAPPER", wrapper(&libuv, &manifest)?)
        .env("CARGO_INCREMENTAL", "0")
        // Unlike a flag from the wrapper, this also reaches a dependency outside the workspace.
        .env("AWAIT_UV_TRACED", "1")
        // Lines for path dependencies outside the workspace, which the wrapper never sees.
        .env("CARGO_PROFILE_RELEASE_DEBUG", "line-tables-only")
        // The linker cannot wrap the calls inside a system's shared libuv.
        .env("LIBUV_NO_PKG_CONFIG", "1")
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo failed");
    let mut executables = Vec::new();
    for message in Message::parse_stream(output.stdout.as_slice()) {
        if let Message::CompilerArtifact(artifact) = message? {
            executables.extend(artifact.executable.map(PathBuf::from));
        }
    }
    Ok(executables)
}

/// The script that links the hooks. Cargo builds again when its path changes. Each project has
/// a path of its own, or cargo could take one project's build for another's of the same name.
fn wrapper(libuv: &Path, manifest: &Path) -> Result<PathBuf> {
    let script = compile_hooks(libuv)?;
    let link = script.with_file_name(digest(manifest));
    if !link.exists() {
        fs::hard_link(script, &link)?;
    }
    Ok(link)
}

/// Returns the script, in a folder whose name changes when the hooks do.
fn compile_hooks(libuv: &Path) -> Result<PathBuf> {
    let files = [
        ("apis.h", &*api::header()),
        ("wrap", &*api::wrap_argument()),
        ("ring.h", include_str!("ring.h")),
        ("hooks.c", include_str!("hooks.c")),
        // For a build script or a macro that uses one of the workspace's libraries.
        ("stub.c", "void __sanitizer_cov_trace_pc(void) {}\n"),
        ("script", include_str!("rustc-wrapper.sh")),
    ];
    let folder = build_folder()?.join("hooks").join(digest((files, libuv)));
    let wrapper = folder.join("rustc-wrapper");
    if wrapper.exists() {
        return Ok(wrapper);
    }
    fs::create_dir_all(&folder)?;
    for (name, text) in files {
        fs::write(folder.join(name), text)?;
    }
    let status = Command::new("cc")
        .current_dir(&folder)
        .args(["-c", "-O1", "-fPIC", "-ftls-model=initial-exec"])
        .args(["-fno-omit-frame-pointer", "hooks.c", "stub.c", "-I"])
        .arg(libuv.join("include"))
        .status()
        .context("cannot run cc")?;
    ensure!(status.success(), "the tracer's hooks do not compile");
    fs::set_permissions(folder.join("script"), fs::Permissions::from_mode(0o755))?;
    fs::rename(folder.join("script"), &wrapper)?;
    Ok(wrapper)
}
