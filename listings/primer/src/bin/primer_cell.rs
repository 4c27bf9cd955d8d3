//! Two shared references to one value, and both may change it.

use std::cell::Cell;

// ANCHOR: cell
fn set_twice(mine: &Cell<i32>, same: &Cell<i32>) -> i32 {
    mine.set(1);
    same.set(2);
    mine.get()
}
// ANCHOR_END: cell

fn main() {
    let value = Cell::new(0);
    println!("{}", set_twice(&value, &value));
}
