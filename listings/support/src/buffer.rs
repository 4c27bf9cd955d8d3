//! Rust's bytes as libuv's buffers.

use libuv_sys2::uv_buf_t;

/// Describes `bytes` for a write, which never changes them. It does not copy them.
pub fn buf_of(bytes: &[u8]) -> uv_buf_t {
    uv_buf_t {
        base: bytes.as_ptr().cast_mut().cast(),
        // It has 32 bits on Windows. libuv refuses the largest, as it should a longer one.
        len: bytes.len().min(u32::MAX as usize) as _,
    }
}
