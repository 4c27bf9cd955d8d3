//! Random bytes from the system.

use std::io;

use crate::runtime::request::ask;

/// Gets `length` random bytes that are fit for keys. If you drop the future, they are thrown away.
///
/// ```
/// let key = await_uv::block_on(await_uv::random(32))??;
/// assert_eq!(key.len(), 32);
/// # Ok::<(), std::io::Error>(())
/// ```
pub async fn random(length: usize) -> io::Result<Vec<u8>> {
    ask(|event_loop, done| safe_uv::random(event_loop, length, done)).await
}
