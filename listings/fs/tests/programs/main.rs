//! The four tools in real use: odd names, special files, failing writes and signals.
//! All but `portable` watch the tools through /proc and strace.

#[cfg(target_os = "linux")]
mod cat;
#[cfg(target_os = "linux")]
mod copy;
#[cfg(target_os = "linux")]
mod copy_access;
#[cfg(target_os = "linux")]
mod demonstrations;
#[cfg(target_os = "linux")]
mod every_tool;
#[cfg(target_os = "linux")]
mod list;
mod portable;
#[cfg(target_os = "linux")]
mod support;
