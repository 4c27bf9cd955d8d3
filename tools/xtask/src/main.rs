//! `cargo xtask`: the commands that read, test and maintain the book.

mod bench;
mod chapters;
mod conda;
mod cross;
mod dist;
mod exercise;
mod folder;
mod mdbook;
mod new;
mod newest_node;
mod nginx;
mod old_libuv;
mod passes;
mod prerequisites;
mod shell;
mod site;
mod suite;
mod timing;
mod trace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Read, test and maintain the book")]
enum Task {
    /// Serve the book, and reload a page when it or its listing changes
    Serve {
        /// Passed on to `mdbook serve`, such as --open or --port 4000
        #[arg(allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
    /// Write the site to book/, with the libraries' manuals if libclang is installed
    Build,
    /// Install what the tests need, then run them: natively, under valgrind and in a browser
    Test {
        /// Test only this chapter, named after its folder, such as `timers`.
        /// Or `sweeps`, for the slowest checks, `windows`, to cross-build and run under Wine, `macos`, to type-check,
        /// or `old-libuv`, to test the libraries on libuv 1.46
        topic: Option<String>,
        /// After `windows` or `macos`: only this chapter
        chapter: Option<String>,
    },
    /// Rewrite recorded output from real runs
    Refresh {
        /// Refresh only this chapter, named after its folder, such as `timers`
        topic: Option<String>,
    },
    /// Run a program unchanged, show each of its callbacks, and name its faults. Linux only
    Trace(trace::Options),
    /// Check your answer to an exercise. The first run gives you its starter
    Exercise(exercise::Options),
    /// Make a stand-alone Cargo project from a listing
    New {
        /// A listing's name, such as `tcp_echo_server`, or a whole project's, such as `tls`
        program: String,
        /// A folder that is empty or does not exist
        dir: PathBuf,
    },
    /// Pack the site, its source and the licences into one archive, and print its path
    Dist,
    /// Measure the book's programs beside their peers
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let result = run(Task::parse());
    timing::report();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Serve { options } => mdbook::serve(&options),
        Task::Bench(options) => bench::measure(&options),
        Task::Trace(options) => trace::trace(&options),
        Task::New { program, dir } => new::create(&program, &dir),
        Task::Exercise(options) => exercise::check(&options),
        Task::Dist => dist::pack(),
        Task::Build => mdbook::build(),
        Task::Test { topic, chapter } => match (topic.as_deref(), chapter.as_deref()) {
            (Some("windows"), chapter) => cross::windows(chapter),
            (Some("macos"), chapter) => cross::macos(chapter),
            (Some("old-libuv"), None) => old_libuv::test(),
            (Some("sweeps"), None) => passes::sweeps(),
            (Some(topic), None) => passes::chapter(topic),
            (None, None) => passes::test(),
            (_, Some(extra)) => bail!("unexpected `{extra}`: name one chapter"),
        },
        Task::Refresh { topic } => passes::refresh(topic.as_deref()),
    }
}
