//! Standard input, output and error, whatever they are.
//!
//! A libuv stream cannot be a file, and makes its descriptor non-blocking for every process
//! that shares it. Any of those may switch it back. A pool job could hold up the loop's drop
//! for ever. So each of these has a thread of its own, which makes plain blocking calls.

mod input;
mod output;
mod worker;

pub use input::Stdin;
pub use output::Stdout;
