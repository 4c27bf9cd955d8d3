//! Cargo skips a program for another system in silence. This says which.

#[path = "src/mark.rs"]
mod mark;

use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let os = env::var("CARGO_CFG_TARGET_OS").expect("cargo names the system");
    let mut skipped = Vec::new();
    for folder in fs::read_dir("../../listings")? {
        for file in fs::read_dir(folder?.path().join("src/bin"))
            .into_iter()
            .flatten()
        {
            let path = file?.path();
            let mark = mark::Mark::of(&fs::read_to_string(&path).unwrap_or_default());
            if let (Some(mark), Some(name)) = (mark, path.file_stem())
                && !mark.allows(&os)
            {
                skipped.push(format!("{} ({mark})", name.display()));
            }
        }
    }
    skipped.sort();
    for program in skipped {
        println!("cargo::warning=skipped {program}");
    }
    Ok(())
}
