//! Prints the loop's real timer heap, then lets its timers fire.
//!
//! Unix only: it reads a private field of the loop, which Windows lays out differently.

use std::ffi::c_void;
use std::mem::{offset_of, zeroed};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_now, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start, uv_timer_t,
};

// ANCHOR: print
/// Prints a subtree. It reads private fields, so it is for study only.
///
/// # Safety
/// `node` is null or is in the heap of a loop whose timers all have a `char`
/// behind `data`.
unsafe fn print_tree(event_loop: *mut uv_loop_t, node: *mut c_void, depth: usize) {
    if node.is_null() {
        return;
    }
    // SAFETY: a heap node is the `node` field of a live, active timer.
    unsafe {
        let timer = node
            .byte_sub(offset_of!(uv_timer_t, node))
            .cast::<uv_timer_t>();
        let name = *(*timer).data.cast::<char>();
        let due_in = (*timer).timeout - uv_now(event_loop);
        let (indent, id) = ("    ".repeat(depth), (*timer).start_id);
        println!("{indent}{name}: {due_in} ms, start_id {id}");

        let [left, right, _parent] = (*timer).node.heap;
        print_tree(event_loop, left, depth + 1);
        print_tree(event_loop, right, depth + 1);
    }
}
// ANCHOR_END: print

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `char`. The timer fires once, so it is closed once.
    unsafe {
        print!(" {}", *(*timer).data.cast::<char>());
        uv_close(timer.cast(), Some(on_close));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<char>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}

// ANCHOR: main
fn main() {
    // SAFETY: the loop stays at its heap address until it is closed, and each
    // handle until its close callback frees it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        for (name, timeout) in ('A'..).zip([30, 20, 10, 20, 40, 10]) {
            let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(event_loop, timer), 0);
            (*timer).data = Box::into_raw(Box::new(name)).cast();
            assert_eq!(uv_timer_start(timer, Some(on_timer), timeout, 0), 0);
        }
        print_tree(event_loop, (*event_loop).timer_heap.min, 0);

        print!("fired:");
        uv_run(event_loop, UV_RUN_DEFAULT);
        println!();
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
// ANCHOR_END: main
