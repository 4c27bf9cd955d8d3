//! `cargo xtask trace`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use preprocessor::Book;
use tracer::{DEFAULT_SECONDS, Source, Traceable};

use crate::prerequisites::{BUILD, ensure_installed};
use crate::shell::root;

/// The listing whose dependencies a reader's own file may use.
const LENDER: &str = "setup_hello";

#[derive(Args)]
pub struct Options {
    /// A listing's name, or the path of your own one-file program
    program: PathBuf,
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
    let book = Book::new(root());
    let program = &options.program;
    let (path, like) = if program.extension().is_some() || program.components().count() > 1 {
        fs::read(program).with_context(|| format!("cannot read {}", program.display()))?;
        (program.clone(), LENDER.to_owned())
    } else {
        let listing = book.program(&program.to_string_lossy())?;
        ensure!(
            listing.project()?.is_none(),
            "cannot trace {}, which is in a workspace of its own",
            listing.name
        );
        (listing.path(), listing.name)
    };
    if let Some(html) = &options.html {
        let is_source = html.canonicalize().ok() == Some(path.canonicalize()?);
        ensure!(
            !is_source,
            "--html {} would overwrite the program",
            html.display()
        );
    }

    ensure_installed(&[BUILD])?;
    let traceable = Traceable::build(&Source {
        path: &path,
        like: &like,
    })?;
    let trace = traceable.record(&options.arguments, options.seconds, |step| {
        write!(io::stdout(), "{step}")
    })?;
    writeln!(io::stdout(), "{}", trace.ending)?;
    if let Some(html) = &options.html {
        let page = book.trace_page(&trace)?;
        fs::write(html, page).with_context(|| format!("cannot write {}", html.display()))?;
    }
    ensure!(trace.succeeded, "the program did not exit with status 0");
    Ok(())
}
