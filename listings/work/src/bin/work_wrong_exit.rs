//! WRONG ON PURPOSE: leaves with two jobs in flight, one of them waiting for the file `gate`.
//!
//! Unix only: it shows a destructor that libuv leaves out on Windows.

#[cfg(not(unix))]
compile_error!("only on Unix does exit wait for the pool");

use std::mem::zeroed;
use std::{env, fs, process};

use libuv_sys2::{uv_loop_init, uv_loop_t, uv_queue_work, uv_work_t};

// ANCHOR: program
unsafe extern "C" fn read_gate(_request: *mut uv_work_t) {
    println!("job 1: read {:?}", fs::read_to_string("gate"));
}

unsafe extern "C" fn greet(_request: *mut uv_work_t) {
    println!("job 2: started");
}

fn main() {
    // SAFETY: nothing here is ever freed, so the workers' pointers stay valid.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        for on_work in [read_gate, greet] {
            let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
            assert_eq!(uv_queue_work(event_loop, request, Some(on_work), None), 0);
        }
    }
    println!("main: leaving");
    match env::args().nth(1).as_deref() {
        Some("exit") => process::exit(0),
        // SAFETY: `_exit` takes no pointers.
        Some("_exit") => unsafe { libc::_exit(0) },
        _ => {}
    }
}
// ANCHOR_END: program
