//! WRONG ON PURPOSE: reads a value after freeing it.

// ANCHOR: main
fn main() {
    let ticks = Box::into_raw(Box::new(3_u64));
    println!("running");
    // SAFETY: none. The second line reads what the first has freed.
    unsafe {
        drop(Box::from_raw(ticks));
        println!("ticks: {}", ticks.read());
    }
}
// ANCHOR_END: main
