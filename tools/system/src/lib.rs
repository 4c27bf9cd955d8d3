//! Which systems a listing is for.
//!
//! Cargo cannot limit a program to one system, but it can limit it to a feature, and turn on a
//! dependency's feature for one system. So a crate with such programs depends on this one, and
//! each has `required-features = ["system/unix"]` or `["system/linux"]`. No listing imports it.

mod mark;

pub use mark::Mark;
