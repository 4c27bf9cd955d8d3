//! Checks on the book as a whole.

mod coverage;
mod expansion;
mod listings;
mod reading_order;
mod site;
mod troubleshooting;
mod version;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
