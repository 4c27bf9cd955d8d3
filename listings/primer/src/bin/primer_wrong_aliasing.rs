//! WRONG ON PURPOSE: writes through a pointer while a `&mut` to the same place is in use.

use std::hint::black_box;

// ANCHOR: fault
#[inline(never)]
unsafe fn set_twice(mine: &mut i32, same: *mut i32) -> i32 {
    *mine = 1;
    // SAFETY: none. `same` points to `*mine`, which `&mut` promised was ours alone.
    unsafe { *same = 2 };
    *mine
}
// ANCHOR_END: fault

fn main() {
    println!("running");
    let mut value = 0;
    let pointer = &raw mut value;
    // SAFETY: none, as above. `black_box` hides from the compiler that the two are the same.
    println!("{}", unsafe {
        set_twice(&mut *pointer, black_box(pointer))
    });
}
