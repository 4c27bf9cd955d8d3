//! `cargo xtask dist`: the site, which holds its own source, and the licences in one archive.

use std::fs::{self, File};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use preprocessor::Book;

use crate::shell::{root, workspace};
use crate::site::{self, copy};

const NAME: &str = "libuv-from-rust";
const README: &str = "\
Open index.html to read the book, or put this folder on any static host.

libuv-from-rust-source.zip holds the source of the book and of its programs.
setup.html says how to run them.

The book and its listings are under the MIT licence in LICENSE. The pages quote
libuv, whose notices are in libuv-licences/. The site's own scripts and styles
come from mdBook, under the Mozilla Public License 2.0; its source is at
https://github.com/rust-lang/mdBook. The fonts' licences are in fonts/, and those
of rustdoc's fonts and scripts in rustdoc/static.files/.
";

pub fn pack() -> Result<()> {
    let staging = tempfile::tempdir()?;
    let top = staging.path().join(NAME);
    site::build(&top)?;

    copy(&root().join("LICENSE"), &top.join("LICENSE"))?;
    let book = Book::new(root());
    for file in ["LICENSE", "LICENSE-extra"] {
        copy(
            &book.libuv()?.folder().join(file),
            &top.join("libuv-licences").join(file),
        )?;
    }
    fs::write(top.join("README.txt"), README)?;

    let archive = workspace()?.target_directory.join(format!("{NAME}.tar.gz"));
    fs::create_dir_all(archive.with_file_name(""))?;
    let file = File::create(&archive).with_context(|| format!("cannot write {archive}"))?;
    let mut tar = tar::Builder::new(GzEncoder::new(file, Compression::default()));
    tar.append_dir_all(NAME, &top)?;
    tar.into_inner()?.finish()?;
    println!("{archive}");
    Ok(())
}
