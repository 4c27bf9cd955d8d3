//! Runs an exercise's checks on the book's own starter or solution.

use std::env;
use std::process::ExitCode;

use exercises::{checks, solutions, starters};

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let words: Vec<_> = arguments.iter().map(|word| word.to_str()).collect();
    macro_rules! dispatch {
        ($($name:ident)+) => {
            match words[..] {
                $(
                    [Some("starter"), Some(stringify!($name))] => {
                        // SAFETY: the checks keep the starter's `# Safety` terms.
                        unsafe { checks::$name::run(starters::$name::$name) }
                    }
                    [Some("solution"), Some(stringify!($name))] => {
                        // SAFETY: a solution has the same terms as its starter.
                        unsafe { checks::$name::run(solutions::$name::$name) }
                    }
                )+
                _ => {
                    let names = [$(stringify!($name)),+].join("|");
                    eprintln!("usage: exercise_check starter|solution {names}");
                    return ExitCode::from(2);
                }
            }
        };
    }
    dispatch!(count teardown batch alarm throttle map progress tail chat wrapper executor);
    ExitCode::SUCCESS
}
