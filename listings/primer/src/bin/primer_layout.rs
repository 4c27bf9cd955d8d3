//! With C's layout, a pointer to a struct is also a pointer to its first field.

// ANCHOR: main
#[repr(C)]
struct Header {
    kind: u8,
}

#[repr(C)]
struct Timer {
    header: Header,
    due: u64,
}

fn main() {
    let header = Header { kind: 13 };
    let timer = Timer { header, due: 100 };
    let header: *const Header = (&raw const timer).cast();
    // SAFETY: `repr(C)` puts `header` at the start of `timer`.
    println!("kind {}, due {}", unsafe { (*header).kind }, timer.due);
}
// ANCHOR_END: main
