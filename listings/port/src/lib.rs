//! The pieces of the server that have moved to Rust, as a library for the C that has not.

#![deny(unsafe_code)]

#[cfg(feature = "echo")]
mod echo;
mod stats;

/// The boundary. Each module replaces the C file and the header of the same name.
#[allow(unsafe_code)]
mod ffi {
    #[cfg(feature = "deadline")]
    mod deadline;
    #[cfg(feature = "echo")]
    mod echo;
    #[cfg(feature = "report")]
    mod report;
}
