//! The types and functions in a host's `uv.h`, under the names that `libuv-sys2` gives them.

#![allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
