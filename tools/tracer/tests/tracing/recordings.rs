//! Every recorded trace is held against a real run. `LISTINGS_REFRESH=1` records instead.

use std::{env, fs};

use trace::{DEFAULT_SECONDS, Recording};

use crate::support;

#[test]
#[ignore = "builds each program again; run by `cargo xtask test`"]
fn every_recording_matches_a_real_run() {
    let files = support::listing_files("tests/traces");
    assert!(!files.is_empty(), "no recording was found");
    let names: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    for ((name, path), program) in files.iter().zip(tracer::build_listings(&names).unwrap()) {
        let file = format!("{name}.rs");
        let source = path.ancestors().nth(3).unwrap().join("src/bin").join(&file);
        let source = fs::read_to_string(source).unwrap();
        let recorded: Recording = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let arguments = recorded.trace.command.get(1..).unwrap_or_default();
        let seconds = recorded.trace.seconds.unwrap_or(DEFAULT_SECONDS);
        let real = Recording::new(support::run(&program, arguments, seconds));

        let outline = |recording: &Recording| recording.placed_in(&file, &source).outline();
        if env::var_os("LISTINGS_REFRESH").is_some() && outline(&recorded) != outline(&real) {
            fs::write(path, serde_json::to_string_pretty(&real).unwrap() + "\n").unwrap();
        } else {
            assert_eq!(
                outline(&recorded),
                outline(&real),
                "{path:?} is stale; `cargo xtask refresh` records it"
            );
        }
    }
}
