//! Promises from Rust futures that run on Node's own loop, for add-ons made with napi-rs.
//!
//! There is no second runtime and no thread. A future need not be `Send`, and
//! it does its I/O with [`await_uv`]. `cargo xtask new node-async DIR` makes a project.
//!
//! ```test_harness
//! use napi_derive::napi;
//! use napi_uv::Promise;
//!
//! #[napi(module_exports)]
//! pub fn load(env: napi::Env) -> napi::Result<()> {
//!     napi_uv::join(&env)
//! }
//!
//! #[napi]
//! pub fn size_of(path: String) -> Promise<f64> {
//!     Promise::new(async move { Ok(await_uv::fs::read(path).await?.len() as f64) })
//! }
//! ```
//!
//! When a Worker ends, its tasks are dropped and their handles are closed.
//! `process.exit` on the main thread drops nothing.

#![warn(missing_docs)]

mod abort;
mod callback;
mod error;
mod host;
mod promise;

pub use abort::AbortSignal;
pub use callback::Callback;
pub use error::{Error, Result, integer};
pub use host::join;
pub use promise::Promise;
