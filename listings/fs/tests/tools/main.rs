//! The four tools in real use: odd names, special files, failing writes and signals.

mod cat;
mod copy;
mod copy_access;
mod demonstrations;
mod every_tool;
mod list;
mod support;
