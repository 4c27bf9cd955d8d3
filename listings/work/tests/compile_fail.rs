//! What `spawn` in `work_typed` must refuse. Each case imports the listing itself.

// The compiler's verdict is the same in an optimised build.
#![cfg(debug_assertions)]

#[test]
#[cfg_attr(
    windows,
    ignore = "the verdict is the same on Unix, and there is no cargo under Wine"
)]
fn the_typed_helper_refuses_what_may_not_cross_threads() {
    testkit::compile_fail::check(|| {
        trybuild::TestCases::new().compile_fail("tests/compile-fail/*.rs")
    });
}
