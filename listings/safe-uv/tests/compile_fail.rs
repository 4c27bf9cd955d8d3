//! The clauses of the contract that the compiler enforces.

// The compiler's verdict is the same in an optimised build.
#![cfg(debug_assertions)]

#[test]
#[cfg_attr(
    windows,
    ignore = "the verdict is the same on Unix, and there is no cargo under Wine"
)]
fn what_belongs_to_the_loop_stays_on_its_thread() {
    testkit::compile_fail::check(|| {
        trybuild::TestCases::new().compile_fail("tests/compile-fail/*.rs")
    });
}
