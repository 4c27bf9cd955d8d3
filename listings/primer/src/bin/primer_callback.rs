//! Rust calls C's `qsort`, which calls Rust.

use std::ffi::{c_int, c_void};

// ANCHOR: main
type Compare = unsafe extern "C" fn(*const c_void, *const c_void) -> c_int;

unsafe extern "C" {
    fn qsort(items: *mut c_void, count: usize, size: usize, compare: Option<Compare>);
}

unsafe extern "C" fn compare(a: *const c_void, b: *const c_void) -> c_int {
    // SAFETY: `main` gave `qsort` an array of `u32`, so these point to two of them.
    let (a, b) = unsafe { (*a.cast::<u32>(), *b.cast::<u32>()) };
    a.cmp(&b) as c_int
}

fn main() {
    let mut delays: [u32; 3] = [30, 10, 20];
    // SAFETY: the array holds 3 items of 4 bytes each.
    unsafe { qsort(delays.as_mut_ptr().cast(), 3, 4, Some(compare)) };
    println!("{delays:?}");
}
// ANCHOR_END: main
