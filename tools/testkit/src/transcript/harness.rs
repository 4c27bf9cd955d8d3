//! The two ways in: a listing crate's test binary, and a program that skeptic built.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use libtest_mimic::{Completion, Trial};
use system::Mark;

use super::format::Transcript;
use super::{Programs, check, refresh};
use crate::valgrind;

pub(super) const NO_SHELL: &str = "Unix only: a transcript is a bash session";

/// The `main` of a listing crate's `tests/transcripts.rs`: one test for each
/// transcript. `any_program` is the executable of any of the crate's programs.
pub fn main(crate_dir: &str, any_program: &str) -> ExitCode {
    let crate_dir = Path::new(crate_dir);
    // `cargo xtask test windows` names the folder of the programs that it has built.
    let for_wine = env::var_os("LISTINGS_WINE").map(PathBuf::from);
    let executable = |name: &str| match &for_wine {
        Some(folder) => folder.join(format!("{name}.exe")),
        None => Path::new(any_program).with_file_name(name),
    };
    let executables = files(&crate_dir.join("src/bin"), "rs")
        .iter()
        .map(|source| (stem(source), executable(&stem(source))))
        .collect();
    let programs = Programs {
        executables,
        crate_dir: crate_dir.to_owned(),
        under_valgrind: valgrind::enabled(),
        under_wine: for_wine.is_some(),
        built_by_skeptic: false,
    };

    let folder = crate_dir.join("tests/transcripts");
    let mut trials: Vec<Trial> = files(&folder, "console")
        .into_iter()
        .filter_map(|path| trial(path, programs.clone()))
        .collect();
    for (name, _) in &programs.executables {
        let path = folder.join(format!("{name}.console"));
        if !path.exists() {
            let message = format!(
                "{name} has no transcript: write `$ {name}` in {}",
                path.display()
            );
            trials.push(Trial::test(name, move || Err(message.into())));
        }
    }
    crate::scenario::run_trials(trials)
}

/// The test for one transcript, unless it belongs to another pass.
fn trial(path: PathBuf, programs: Programs) -> Option<Trial> {
    let name = stem(&path);
    let transcript = match Transcript::load(&path) {
        Ok(transcript) => transcript,
        Err(why) => return Some(Trial::test(name, move || Err(why.into()))),
    };
    let other_build = transcript.only_optimised == Some(cfg!(debug_assertions));
    let not_clean = transcript.never_under_valgrind || transcript.program.contains("_wrong_");
    if other_build || (programs.under_valgrind && (not_clean || !transcript.needs.is_empty())) {
        return None;
    }
    // Under Wine, a program replays its main transcript unless it has one for Windows.
    let belongs = if programs.under_wine {
        transcript.is_for_wine
            || (transcript.is_main && !path.with_extension("windows.console").exists())
    } else {
        !transcript.is_for_wine
    };
    if !belongs {
        return None;
    }
    if let Some(reason) = obstacle(&transcript, &programs) {
        let trial = Trial::ignorable_test(name, move || Ok(Completion::ignored_with(reason)));
        return Some(trial);
    }

    // Output that is the same in both builds is recorded from the debug one.
    let records = env::var_os("LISTINGS_REFRESH").is_some()
        && programs.under_wine == transcript.is_for_wine
        && (cfg!(debug_assertions) || transcript.only_optimised.is_some());
    let action = if records { refresh } else { check };
    let trial = Trial::test(name, move || Ok(action(&path, &programs)?));
    if transcript.needs.is_empty() {
        return Some(trial);
    }
    let kind = format!("needs {}", transcript.needs.join(", "));
    Some(trial.with_kind(kind).with_ignored_flag(true))
}

/// Why this system cannot replay `transcript`, if it cannot.
fn obstacle(transcript: &Transcript, programs: &Programs) -> Option<String> {
    let os = if programs.under_wine {
        "windows"
    } else {
        env::consts::OS
    };
    let source = programs
        .crate_dir
        .join(format!("src/bin/{}.rs", transcript.program));
    let mark = Mark::of(&fs::read_to_string(source).unwrap_or_default());
    if let Some(mark) = mark.filter(|mark| !mark.allows(os)) {
        Some(mark.to_string())
    } else if cfg!(not(unix)) {
        Some(NO_SHELL.into())
    } else {
        let reason = transcript
            .linux_only
            .as_ref()
            .filter(|_| env::consts::OS != "linux");
        reason.map(|reason| format!("Linux only: {reason}"))
    }
}

/// The `main` of a listing that skeptic built. It replays the listing's main
/// transcript, whose commands run this same executable as the listing.
pub fn skeptic_main(
    page: &str,
    crate_dir: &str,
    name: &str,
    listing: fn() -> ExitCode,
) -> ExitCode {
    if env::var_os("AS_LISTING").is_some() {
        return listing();
    }
    let programs = Programs {
        executables: vec![(
            name.to_owned(),
            env::current_exe().expect("this executable"),
        )],
        crate_dir: crate_dir.into(),
        under_valgrind: false,
        under_wine: false,
        built_by_skeptic: true,
    };
    let path = Path::new(crate_dir).join(format!("tests/transcripts/{name}.console"));
    let transcript = Transcript::load(&path).ok();
    if let Some(reason) = transcript.and_then(|transcript| obstacle(&transcript, &programs)) {
        println!("{name} was compiled and not run. {reason}");
        return ExitCode::SUCCESS;
    }
    match check(&path, &programs) {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("{name}, shown on {page}: {why}");
            ExitCode::FAILURE
        }
    }
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<PathBuf> = entries
        .map(|entry| entry.expect("a folder entry").path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
