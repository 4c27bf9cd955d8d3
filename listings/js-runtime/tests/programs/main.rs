//! The runtime beside Node, when scripts fail, and as a server.

mod echo;
mod failures;
mod node;

const RUNTIME: &str = env!("CARGO_BIN_EXE_js_runtime");
const CRATE: &str = env!("CARGO_MANIFEST_DIR");
