//! The raw server and the safe one pass the same cases.
#![allow(clippy::duplicate_mod, reason = "the cases run once for each server")]

#[path = "."]
mod raw {
    const SERVER: &str = env!("CARGO_BIN_EXE_udp_echo_server");
    mod cases;
}

#[path = "."]
mod safe {
    const SERVER: &str = env!("CARGO_BIN_EXE_udp_safe_echo");
    mod cases;
}
