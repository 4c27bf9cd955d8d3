//! The numbers that the transcript of an interrupted `watcher_slices` cannot fix.
#![cfg(unix)]

use testkit::server::inherited::block_signals;
use testkit::{Run, command};

#[test]
fn an_interrupted_count_is_right_as_far_as_it_got() {
    let mut program = command(env!("CARGO_BIN_EXE_watcher_slices"));
    // It must hear Ctrl-C even if its parent left that blocked.
    let mut search = block_signals(&mut program).arg("4000000000").start();
    search.read_line();
    search.signal(libc::SIGINT);
    let line = search.read_line();
    search.wait().failure(130);

    let numbers = line.trim().strip_prefix("primes below ").unwrap();
    let (reached, found) = numbers.split_once(": ").unwrap();
    let reached: usize = reached.parse().unwrap();
    assert!(reached > 0, "the first slice comes before the first poll");
    let mut composite = vec![false; reached];
    let mut primes = 0;
    for n in 2..reached {
        if !composite[n] {
            primes += 1;
            (2 * n..reached)
                .step_by(n)
                .for_each(|m| composite[m] = true);
        }
    }
    assert_eq!(found, primes.to_string(), "below {reached}");
}
