//! `cargo xtask trace`. The tracer is a program of its own, built on first use,
//! so that serving the book does not wait for the crates that read symbols.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{CrateType, Message, MetadataCommand, Target};
use clap::Args;
use preprocessor::Book;
use trace::{DEFAULT_SECONDS, Trace};

use crate::prerequisites::{BUILD, ensure_installed};
use crate::shell::{cargo, root};

const TRACEABLE: &str = "The tracer builds a Rust program from its source. Give it a listing's \
    name, the folder of a Cargo project that has a program, or an .rs file that has a `main`";

#[derive(Args)]
pub struct Options {
    /// A listing's name, a Cargo project's folder, or a program's main file
    program: PathBuf,
    /// Which of the project's programs to run
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// Build with optimisation
    #[arg(long)]
    release: bool,
    /// Also write the trace as a page with the stepper
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Cut the trace after this long
    #[arg(long, default_value_t = DEFAULT_SECONDS, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub fn trace(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the tracer runs only on Linux");
    let book = Book::new(root());
    let program = &options.program;
    let is_path = program.extension().is_some() || program.components().count() > 1;
    let path = match book.program(&program.to_string_lossy()) {
        Ok(listing) if listing.project()?.is_some() => {
            bail!(
                "cannot trace {} by name: it is in a workspace of its own",
                listing.name
            )
        }
        Ok(listing) => listing.path(),
        Err(error) if !is_path && !program.exists() => bail!("{error:#}\n{TRACEABLE}"),
        Err(_) => program.clone(),
    };
    ensure_traceable(&path)?;
    if let Some(html) = &options.html {
        check_destination(html, &path)?;
    }

    ensure_installed(&[BUILD])?;
    let json = tempfile::NamedTempFile::new()?;
    let mut tracer = Command::new(build_tracer()?)
        .args([
            std::path::absolute(path)?,
            "--json".into(),
            json.path().into(),
        ])
        .arg(format!("--seconds={}", options.seconds))
        .args(options.bin.iter().map(|name| format!("--bin={name}")))
        .args(options.release.then_some("--release"))
        .arg("--")
        .args(&options.arguments)
        .spawn()?;
    pass_signals_to(&tracer);
    ensure!(tracer.wait()?.success(), "there is no trace");

    let trace: Trace = serde_json::from_slice(&fs::read(&json)?)?;
    let printed = io::stdout().write_all(trace.conclusion().as_bytes());
    if let Some(html) = &options.html {
        let page = book.trace_page(&trace)?;
        fs::write(html, page).with_context(|| format!("cannot write {}", html.display()))?;
    }
    printed?;
    ensure!(trace.succeeded, "the program did not exit with status 0");
    Ok(())
}

/// Refuses what is not a Rust program, before anything is built.
fn ensure_traceable(path: &Path) -> Result<()> {
    let shown = path.display();
    let path = (path.canonicalize()).with_context(|| format!("cannot read {shown}"))?;
    let mut manifests = path.ancestors().map(|folder| folder.join("Cargo.toml"));
    let manifest = manifests.find(|manifest| manifest.is_file());
    let targets = |manifest: PathBuf| -> Result<Vec<Target>> {
        let mut command = MetadataCommand::new();
        let packages = command.manifest_path(manifest).no_deps().exec()?.packages;
        Ok(packages.into_iter().flat_map(|it| it.targets).collect())
    };
    let fault = if path.is_dir() || path.ends_with("Cargo.toml") {
        match manifest.map(targets).transpose()? {
            None => "has no Cargo.toml",
            Some(targets) if targets.iter().any(Target::is_bin) => return Ok(()),
            Some(_) => "has no program to run: a library or an add-on runs inside another",
        }
    } else if path.is_file() && path.extension().is_some_and(|kind| kind == "rs") {
        // A program may get its `main` from a macro or a module.
        let is_it = |it: &Target| it.crate_types == [CrateType::Bin] && it.src_path == path;
        let has_main = |line: &str| {
            line.split("//")
                .next()
                .is_some_and(|code| code.contains("fn main"))
        };
        match fs::read_to_string(&path) {
            Ok(text) if text.lines().any(has_main) => return Ok(()),
            Ok(_)
                if manifest.is_some_and(|it| targets(it).is_ok_and(|it| it.iter().any(is_it))) =>
            {
                return Ok(());
            }
            Ok(_) => "has no `main`",
            Err(error) => &format!("cannot be read as text: {error}"),
        }
    } else {
        "is not Rust source"
    };
    bail!("{shown} {fault}.\n{TRACEABLE}")
}

/// Finds a wrong `--html` before the run, which may be long.
fn check_destination(html: &Path, program: &Path) -> Result<()> {
    let shown = html.display();
    let is_source = html.extension().is_some_and(|kind| {
        html.exists() && ["rs", "toml", "lock"].iter().any(|source| kind == *source)
    });
    let is_program = html.canonicalize().ok() == Some(program.canonicalize()?);
    ensure!(
        !is_source && !is_program,
        "--html {shown} would overwrite the program"
    );
    let has_folder = std::path::absolute(html)?
        .parent()
        .is_some_and(Path::is_dir);
    ensure!(
        has_folder,
        "cannot write {shown}: its folder does not exist"
    );
    Ok(())
}

fn build_tracer() -> Result<PathBuf> {
    let output = cargo()
        // Naming its package would change the features, and build what is built again.
        .args([
            "build",
            "--package=tracer",
            "--package=xtask",
            "--bin=tracer",
        ])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "cargo cannot build the tracer");
    let executable = |message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    };
    let built = Message::parse_stream(output.stdout.as_slice()).find_map(executable);
    Ok(built.context("cargo built no tracer")?.into())
}

/// Ctrl-C is for the tracer, and this process stays to print the findings.
#[cfg(unix)]
fn pass_signals_to(tracer: &Child) {
    use std::sync::atomic::{AtomicI32, Ordering};

    static TRACER: AtomicI32 = AtomicI32::new(0);
    extern "C" fn pass(signal: libc::c_int) {
        // SAFETY: `kill` takes only integers, and is allowed in a handler.
        unsafe { libc::kill(TRACER.load(Ordering::Relaxed), signal) };
    }
    TRACER.store(tracer.id() as i32, Ordering::Relaxed);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only reads an atomic and sends a signal.
        unsafe { libc::signal(signal, pass as *const () as usize) };
    }
}

#[cfg(not(unix))]
fn pass_signals_to(_: &Child) {}
