//! The valgrind pass, which `LISTINGS_VALGRIND=1` turns on for any listing's tests.
//!
//! It allows no block at exit. `io::stdin()` leaves one, and so does `thread::current()` on the
//! main thread, which `thread::scope` and a blocking `mpsc` receive call: avoid them in a listing.

/// The command that goes before a program's own. Any error, and any block still
/// allocated at exit, is reported on standard error and makes the status 99. A
/// loop holds memory until `uv_loop_close` succeeds, so that is checked too.
pub const COMMAND: [&str; 10] = [
    "valgrind",
    "--quiet",
    "--vgdb=no",
    // Reading it takes a third of each start.
    "--read-inline-info=no",
    "--error-exitcode=99",
    "--leak-check=full",
    "--show-leak-kinds=all",
    "--errors-for-leak-kinds=all",
    "--child-silent-after-fork=yes",
    concat!(
        "--suppressions=",
        env!("CARGO_MANIFEST_DIR"),
        "/valgrind.supp"
    ),
];

/// Whether this is the valgrind pass. Heavy tests use it to scale down.
pub fn enabled() -> bool {
    std::env::var_os("LISTINGS_VALGRIND").is_some()
}

/// An older valgrind, such as 3.19, answers `openat2` with `ENOSYS` and prints
/// five lines that no option silences. They are about valgrind, not the program.
pub(crate) fn without_openat2_notice(output: Vec<u8>) -> Vec<u8> {
    const NOTICE: &str = r"--\d+-- (WARNING: unhandled \S+ syscall: 437|You may be able to|Read the file README_MISSING|Nevertheless we|it at http).*\n";
    if enabled()
        && let Ok(text) = str::from_utf8(&output)
    {
        let notice = regex_lite::Regex::new(NOTICE).expect("a valid pattern");
        return notice.replace_all(text, "").into_owned().into_bytes();
    }
    output
}
