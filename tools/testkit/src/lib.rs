//! What the listings' tests share: running a program with a time limit, under
//! valgrind when asked, and comparing it with its transcripts.

pub mod compile_fail;
mod process;
pub mod scenario;
pub mod server;
pub mod transcript;
pub mod valgrind;

pub use process::{Finished, Run, Running, command, time_limit};
