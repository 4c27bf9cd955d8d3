//! Two raw pointers to one variable.

// ANCHOR: main
fn main() {
    let mut ticks = 1;
    let first: *mut i32 = &raw mut ticks;
    let second = first;

    // SAFETY: `ticks` is alive, and no reference to it is in use.
    unsafe {
        *first += 10;
        *second += 100;
    }
    println!("{ticks}");
}
// ANCHOR_END: main
