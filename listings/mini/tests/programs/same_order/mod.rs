//! Random scripts must give the same callbacks, in the same order, on the finished
//! loop and on libuv. Each earlier stage must agree with the finished loop on
//! scripts that use only what it has. `MINI_SEED=N` runs one script alone.
#![cfg(target_os = "linux")]

mod on_libuv;
mod on_mini;
mod script;
pub mod stages;
mod waiting;

use std::sync::mpsc;
use std::{env, thread};

use script::{Event, Stage};
use stages::MiniLoop;

type Finished = stages::mini_loop::mini::Loop;

/// Plays seeds from 0 on `ours` and on `model`, and compares the logs.
fn compare(scripts: u64, ours: fn(u64) -> Vec<Event>, model: fn(u64) -> Vec<Event>) {
    let chosen = env::var("MINI_SEED")
        .ok()
        .map(|seed| seed.parse::<u64>().expect("MINI_SEED is a number"));
    let seeds = chosen.map_or(0..=scripts - 1, |seed| seed..=seed);

    // The loops run on another thread, so that one that hangs fails the test.
    let (sender, logs) = mpsc::sync_channel(0);
    let mut runs = seeds.clone();
    thread::spawn(move || runs.try_for_each(|seed| sender.send((ours(seed), model(seed)))));

    let mut callbacks = 0;
    for seed in seeds {
        let (ours, model) = logs
            .recv_timeout(testkit::time_limit())
            .unwrap_or_else(|error| panic!("MINI_SEED={seed} hung or panicked: {error}"));
        let same = ours.iter().zip(&model).take_while(|(a, b)| a == b).count();
        assert!(
            ours == model,
            "MINI_SEED={seed}: got {:?} in place of {:?}, after {:?}",
            ours.get(same),
            model.get(same),
            &model[..same]
        );
        callbacks += model
            .iter()
            .filter(|event| matches!(event, Event::Called(..)))
            .count() as u64;
    }
    assert!(
        chosen.is_some() || callbacks > 4 * scripts,
        "the scripts made only {callbacks} callbacks"
    );
}

#[test]
fn the_finished_loop_agrees_with_libuv() {
    let ours = |seed| on_mini::run::<Finished>(seed, Stage::Finished);
    compare(2000, ours, on_libuv::run);
    waiting::sleeps_until_ready::<Finished>();
}

fn agrees_with_the_finished_loop<L: MiniLoop>() {
    compare(
        500,
        |seed| on_mini::run::<L>(seed, L::STAGE),
        |seed| on_mini::run::<Finished>(seed, L::STAGE),
    );
    if L::STAGE >= Stage::Timers {
        compare(10, waiting::delays::<L>, waiting::delays::<Finished>);
    }
    waiting::sleeps_until_ready::<L>();
}

#[test]
fn mini_poll_agrees_with_the_finished_loop() {
    agrees_with_the_finished_loop::<stages::mini_poll::mini::Loop>();
}

#[test]
fn mini_timers_agrees_with_the_finished_loop() {
    agrees_with_the_finished_loop::<stages::mini_timers::mini::Loop>();
}

#[test]
fn mini_closing_agrees_with_the_finished_loop() {
    agrees_with_the_finished_loop::<stages::mini_closing::mini::Loop>();
}
