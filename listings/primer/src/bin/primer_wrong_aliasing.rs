//! WRONG ON PURPOSE: writes through an older pointer while a `&mut` to the same place is in use.

use std::hint::black_box;

// ANCHOR: fault
#[inline(never)]
fn through_fresh(mine: &mut i32) -> i32 {
    *mine = 1;
    let fresh = &raw mut *mine;
    // SAFETY: `fresh` was made from `mine`, and shares its permission.
    unsafe { *fresh = 2 };
    *mine
}

#[inline(never)]
unsafe fn through_kept(mine: &mut i32, kept: *mut i32) -> i32 {
    *mine = 1;
    // SAFETY: none. `kept` has the same address, but was not made from `mine`.
    unsafe { *kept = 2 };
    *mine
}
// ANCHOR_END: fault

fn main() {
    // ANCHOR: calls
    let mut value = 0;
    let pointer = &raw mut value;
    let kept = black_box(pointer); // a copy that the compiler cannot trace, like libuv's
    // SAFETY: none for the second call, as above.
    unsafe {
        println!("through fresh: {}", through_fresh(&mut *pointer));
        println!("through kept:  {}", through_kept(&mut *pointer, kept));
    }
    // ANCHOR_END: calls
}
