//! The add-on, inside Node.

mod copy;
mod leaks;
