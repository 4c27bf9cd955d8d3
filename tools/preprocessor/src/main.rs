//! The mdBook preprocessor: reads the book on standard input, and writes it back expanded.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use preprocessor::{Book, Manual};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let (context, mut chapters) = mdbook_preprocessor::parse_input(io::stdin().lock())?;
    if context.renderer == "test" {
        bail!("`mdbook test` cannot link libuv; run `cargo test` instead");
    }

    let book = Book::new(&context.root);
    let mut errors = Vec::new();
    chapters.for_each_chapter_mut(|chapter| {
        if let Some(path) = &chapter.source_path {
            match book.expand(&context.config.book.src.join(path), &chapter.content) {
                Ok(expanded) => chapter.content = expanded,
                Err(error) => errors.push(format!("{error:#}")),
            }
        }
    });
    if !errors.is_empty() {
        bail!(errors.join("\nerror: "));
    }
    // mdBook copies these to the site, with every other file there that is not a page.
    let src = context.root.join(&context.config.book.src);
    preprocessor::pack_source(&context.root, &src)?;
    let manual = Manual::read(&context.root)?;
    preprocessor::write_search(&context.root, &src, &chapters, &manual)?;
    chapters.for_each_chapter_mut(|chapter| {
        if let Some(path) = &chapter.source_path {
            chapter.content = manual.link_types(&Path::new("src").join(path), &chapter.content);
        }
    });
    preprocessor::name_chapters(
        &mut chapters,
        &context.config.book.title.unwrap_or_default(),
    );
    Ok(serde_json::to_writer(
        io::BufWriter::new(io::stdout().lock()),
        &chapters,
    )?)
}
