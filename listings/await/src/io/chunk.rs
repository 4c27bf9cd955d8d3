//! Read buffers, which go round between the loop and the tasks.

use std::cell::Cell;
use std::mem;
use std::ops::Deref;

/// The bytes of one read. It dereferences to `[u8]`.
///
/// It holds a whole read buffer, however few its bytes, and gives that back to
/// the loop when it is dropped. Copy out what you want to keep.
///
/// ```
/// async fn read_all(stream: &mut await_uv::TcpStream) -> std::io::Result<Vec<u8>> {
///     let mut all = Vec::new();
///     while let Some(chunk) = stream.read().await? {
///         all.extend_from_slice(&chunk);
///     }
///     Ok(all)
/// }
/// ```
#[derive(Debug)]
pub struct Chunk(pub(crate) Vec<u8>);

thread_local! {
    /// The buffer of the chunk that was dropped last.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A buffer for the loop's next read.
#[inline]
pub(crate) fn spare() -> Vec<u8> {
    SPARE.try_with(Cell::take).unwrap_or_default()
}

impl Drop for Chunk {
    #[inline]
    fn drop(&mut self) {
        // This fails only as the thread ends, and then the buffer is freed.
        let _ = SPARE.try_with(|spare| spare.set(mem::take(&mut self.0)));
    }
}

impl Deref for Chunk {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
