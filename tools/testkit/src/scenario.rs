//! Tests of library code. Each runs on the main thread of a child process, which gives
//! it a time limit, descriptors and signals of its own and, when asked, valgrind.

use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use libtest_mimic::{Arguments, Completion, Trial};

use crate::{Run, command, valgrind};

/// Makes the `main` of a test with `harness = false`, from a list of functions.
/// One with a `#[cfg(…)]` before it shows as ignored on other systems.
#[macro_export]
macro_rules! scenarios {
    ($($(#[cfg($system:meta)])? $scenario:path),+ $(,)?) => {
        fn main() -> std::process::ExitCode {
            $crate::scenario::main(&[$({
                $(
                    #[cfg(not($system))]
                    let body = Err(stringify!($system));
                    #[cfg($system)]
                )?
                let body = Ok($scenario as fn());
                (stringify!($scenario), body)
            }),+])
        }
    };
}

/// All that a scenario prints if it has checked nothing.
const SKIPPED: &str = "skipped\n";

/// Ends a scenario that valgrind would spoil, so that it shows as ignored in that pass.
pub fn skip_under_valgrind() {
    if valgrind::enabled() {
        print!("{SKIPPED}");
        std::process::exit(0);
    }
}

/// A function, or the system that it needs.
type Body = Result<fn(), &'static str>;

#[doc(hidden)]
pub fn main(scenarios: &[(&'static str, Body)]) -> ExitCode {
    if let Ok(wanted) = env::var("LISTINGS_SCENARIO") {
        let found = scenarios.iter().find(|(name, _)| *name == wanted);
        found.expect("a scenario of that name").1.unwrap()();
        return ExitCode::SUCCESS;
    }
    let trials = scenarios.iter().map(|&(name, body)| {
        if let Err(system) = body {
            let trial = Trial::ignorable_test(name, || Ok(Completion::ignored()));
            return trial
                .with_kind(format!("{system} only"))
                .with_ignored_flag(true);
        }
        Trial::ignorable_test(name, move || {
            let mut child = command(env::current_exe()?);
            let finished = child.env("LISTINGS_SCENARIO", name).run();
            if valgrind::enabled() && finished.stdout == SKIPPED.as_bytes() {
                return Ok(Completion::ignored_with("not under valgrind"));
            }
            finished.success();
            Ok(Completion::Completed)
        })
    });
    run_trials(trials.collect())
}

pub(crate) fn run_trials(trials: Vec<Trial>) -> ExitCode {
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    if cfg!(windows) {
        // Its threads are not joined, and Wine 8 can crash if one ends just as the process does.
        thread::sleep(Duration::from_millis(100));
    }
    conclusion.exit_code()
}
