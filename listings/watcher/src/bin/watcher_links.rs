//! Follows the loop's list of prepare handles, from outside and inside their callbacks.
//! The list is private to libuv: read it to learn, and never write it.
//!
//! Unix only: Windows keeps its watchers on another kind of list.

use std::mem::{offset_of, zeroed};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_prepare_init,
    uv_prepare_start, uv_prepare_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};

// ANCHOR: list
/// The names on the loop's list, from head to tail.
///
/// # Safety
/// The loop is initialised, and each prepare handle's `data` points to a `char`.
unsafe fn list(event_loop: *mut uv_loop_t) -> String {
    let mut names = String::new();
    // SAFETY: every node but the head is the `queue` field of a live prepare handle.
    unsafe {
        let head = &raw mut (*event_loop).prepare_handles;
        let mut node = (*head).next;
        while node != head {
            let handle = node.byte_sub(offset_of!(uv_prepare_t, queue));
            names.push(*(*handle.cast::<uv_prepare_t>()).data.cast::<char>());
            node = (*node).next;
        }
    }
    names
}

unsafe extern "C" fn on_prepare(prepare: *mut uv_prepare_t) {
    // SAFETY: each handle's `data` points to a `char` until `on_close` frees it.
    let (name, list) = unsafe { (*(*prepare).data.cast::<char>(), list((*prepare).loop_)) };
    println!("  {name} fires; the list is {list}");
}
// ANCHOR_END: list

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<char>()));
        drop(Box::from_raw(handle.cast::<uv_prepare_t>()));
    }
}

fn main() {
    // SAFETY: the loop and the handles stay at their heap addresses until they are closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: main
        let handles = ['A', 'B', 'C'].map(|name| {
            let prepare = Box::into_raw(Box::new(zeroed::<uv_prepare_t>()));
            assert_eq!(uv_prepare_init(event_loop, prepare), 0);
            (*prepare).data = Box::into_raw(Box::new(name)).cast();
            assert_eq!(uv_prepare_start(prepare, Some(on_prepare)), 0);
            println!("{name} started; the list is {}", list(event_loop));
            prepare
        });
        for iteration in 1..=2 {
            println!("iteration {iteration}");
            uv_run(event_loop, UV_RUN_NOWAIT);
        }
        // ANCHOR_END: main

        for prepare in handles {
            uv_close(prepare.cast(), Some(on_close));
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
