//! The echo suite finds each stage's fault.

// The faults show in /proc, and in how a signal ends the server.
#![cfg(target_os = "linux")]

use std::panic;

use testkit::server::{conventions, echo};
use testkit::valgrind;

const TRUSTING: &str = env!("CARGO_BIN_EXE_tcp_wrong_trusting");
const TRUNCATING: &str = env!("CARGO_BIN_EXE_tcp_wrong_truncating");
const UNBOUNDED: &str = env!("CARGO_BIN_EXE_tcp_wrong_unbounded");
const ABRUPT: &str = env!("CARGO_BIN_EXE_tcp_wrong_abrupt");

/// No stage handles signals, so this is how one fails a case at its very last step.
const KILLED: &str = "SIGTERM";

#[track_caller]
fn assert_fails(case: fn(&str), program: &str, complaint: &str) {
    if valgrind::enabled() {
        return; // as for every program that is wrong on purpose
    }
    let payload = panic::catch_unwind(|| case(program)).expect_err("the case passed");
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn stage_1_dies_of_a_reset() {
    assert_fails(echo::survives_resets, TRUSTING, "the server has died");
    assert_fails(echo::survives_resets, TRUNCATING, KILLED);
}

#[test]
fn stage_2_truncates_its_reply() {
    let case = echo::a_half_close_loses_nothing;
    assert_fails(case, TRUNCATING, "the wrong length");
    assert_fails(case, UNBOUNDED, KILLED);
}

/// Stage 4 is bounded, as its `flood` transcript shows, but a burst of reads can
/// take it past this case's limit.
#[test]
fn stage_3_grows() {
    let case = echo::a_stalled_client_holds_up_nobody_and_costs_under_1_mb;
    assert_fails(case, UNBOUNDED, "the server grew by");
}

#[test]
fn stage_4_echoes_exactly_but_is_killed_by_a_signal() {
    assert_fails(echo::a_half_close_loses_nothing, ABRUPT, KILLED);
    assert_fails(
        |program| conventions::sigterm_ends_it_cleanly(&[program]),
        ABRUPT,
        KILLED,
    );
}
