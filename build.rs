//! Hands skeptic the whole program behind every Rust block of the book.
//!
//! skeptic runs a program with no arguments and no time limit, and ignores what
//! it prints. So each listing becomes a module of a program that replays the
//! listing's transcript against itself.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use preprocessor::{Book, Program};

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=listings");
    let book = Book::new(Path::new(&env::var("CARGO_MANIFEST_DIR")?));
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let os = env::var("CARGO_CFG_TARGET_OS")?;

    let mut seen = HashSet::new();
    let mut copies = Vec::new();
    for page in book.pages()? {
        let mut markdown = String::new();
        for program in book.programs_on(&page)? {
            let is_for_here = program.mark()?.is_none_or(|mark| mark.allows(&os));
            // A workspace of its own has dependencies that skeptic cannot link, and its own tests.
            if is_for_here && program.project()?.is_none() && seen.insert(program.name.clone()) {
                markdown += &wrapped(&page, &program)?;
            }
        }
        // skeptic names each test after the file and the heading.
        let copy = out_dir.join(page.to_string_lossy().replace(['/', '\\'], "_"));
        write_if_changed(&copy, &markdown)?;
        copies.push(copy);
    }
    skeptic::generate_doc_tests(&copies);
    Ok(())
}

fn wrapped(page: &Path, program: &Program) -> Result<String> {
    let Program { name, crate_dir } = program;
    let source = program.standalone()?;
    Ok(format!(
        "## {name}

````rust
mod listing {{
{source}
pub fn entry() -> std::process::ExitCode {{
    std::process::Termination::report(main())
}}
}}

fn main() -> std::process::ExitCode {{
    testkit::transcript::skeptic_main({page:?}, {crate_dir:?}, {name:?}, listing::entry)
}}
````

"
    ))
}

/// skeptic asks cargo to watch these files, so rewriting them would rebuild for ever.
fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::write(path, text)?;
    }
    Ok(())
}
