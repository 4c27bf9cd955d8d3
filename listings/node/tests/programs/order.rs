//! Each Rust re-enactment prints what the JavaScript prints under Node.

use std::process::{Command, Stdio};

use testkit::{Run, command};

const TIMERS: &str = env!("CARGO_BIN_EXE_node_timers");
const IMMEDIATE: &str = env!("CARGO_BIN_EXE_node_immediate");
const TICKS: &str = env!("CARGO_BIN_EXE_node_ticks");

fn node(args: &[&str]) -> String {
    Command::new("node")
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/js"))
        .args(args)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .run()
        .success()
}

#[track_caller]
fn assert_same_order(script: &[&str], program: &str, args: &[&str]) {
    let expected = node(script);
    assert!(expected.lines().count() > 1, "{script:?} shows no order");
    assert_eq!(command(program).args(args).run().success(), expected);
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn a_delay_of_zero_joins_the_list_for_one() {
    assert_same_order(&["timers.cjs"], TIMERS, &[]);
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn overdue_timeouts_run_list_by_list() {
    assert_same_order(&["timers-late.cjs"], TIMERS, &["late"]);
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn an_immediate_set_by_another_waits_an_iteration() {
    assert_same_order(&["immediate.cjs"], IMMEDIATE, &[]);
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn the_timeout_wins_after_a_slow_script() {
    assert_same_order(&["race.cjs", "slow"], IMMEDIATE, &["slow"]);
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn the_immediate_wins_after_a_slow_io_callback() {
    assert_same_order(&["race.cjs", "io"], IMMEDIATE, &["io"]);
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn ticks_and_promises_run_before_the_loop_goes_on() {
    assert_same_order(&["ticks.cjs"], TICKS, &[]);
}
