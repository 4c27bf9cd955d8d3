//! The four tools in real use: odd names, special files, failing writes and signals.
//! These watch the tools through /proc and strace. `portable.rs` runs on every system.

#![cfg(target_os = "linux")]

mod cat;
mod copy;
mod copy_access;
mod demonstrations;
mod every_tool;
mod list;
mod support;
