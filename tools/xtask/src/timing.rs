//! The headings of passes, and how long each took.

use std::sync::Mutex;
use std::time::Instant;

static PASSES: Mutex<Vec<(String, Instant)>> = Mutex::new(Vec::new());

/// Starts a pass, and so ends the one before it.
pub fn announce(pass: &str) {
    eprintln!("\n=== {pass} ===");
    PASSES.lock().unwrap().push((pass.into(), Instant::now()));
}

/// Prints the time of each pass, if there was any.
pub fn report() {
    let passes = PASSES.lock().unwrap();
    let Some((_, first)) = passes.first() else {
        return;
    };
    let now = Instant::now();
    let ends = passes.iter().skip(1).map(|(_, start)| *start).chain([now]);
    let times = (passes.iter().zip(ends)).map(|((pass, start), end)| (&pass[..], end - *start));
    eprintln!();
    for (pass, time) in times.chain([("in all", now - *first)]) {
        eprintln!(
            "{:3}:{:02}  {pass}",
            time.as_secs() / 60,
            time.as_secs() % 60
        );
    }
}
