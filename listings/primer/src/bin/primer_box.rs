//! A value that outlives the function that made it, with no owner in between.

// ANCHOR: main
struct Timer {
    ticks: u32,
}

impl Drop for Timer {
    fn drop(&mut self) {
        println!("freed after {} tick", self.ticks);
    }
}

fn make() -> *mut Timer {
    Box::into_raw(Box::new(Timer { ticks: 0 }))
}

fn main() {
    let timer = make();
    println!("`make` has returned");
    // SAFETY: `timer` came from `Box::into_raw`, and is freed once, after its last use.
    unsafe {
        (*timer).ticks += 1;
        drop(Box::from_raw(timer));
    }
}
// ANCHOR_END: main
