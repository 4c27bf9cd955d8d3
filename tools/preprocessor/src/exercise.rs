//! An exercise as the reader keeps it.

/// `source`, a starter or a solution of the exercise `name`, with the `main` that checks it.
pub fn exercise_file(name: &str, source: &str) -> String {
    format!(
        "{source}
fn main() {{
    // SAFETY: the checks keep the `# Safety` terms that `{name}` came with.
    unsafe {{ exercises::checks::{name}::run({name}) }};
}}
"
    )
}
