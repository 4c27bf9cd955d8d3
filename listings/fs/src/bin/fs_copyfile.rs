//! Copies `new.txt` over `old.txt` with `uv_fs_copyfile`, and prints the result.

use std::mem::zeroed;

use libuv_sys2::{
    uv_fs_copyfile, uv_fs_req_cleanup, uv_fs_t, uv_loop_close, uv_loop_init, uv_loop_t,
};
use support::survive_size_limit;

fn main() {
    survive_size_limit();

    // SAFETY: zero is a valid value for libuv's structs, and the call is synchronous.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));

        // ANCHOR: copy
        let (source, dest) = (c"new.txt".as_ptr(), c"old.txt".as_ptr());
        let result = uv_fs_copyfile(event_loop, request, source, dest, 0, None);
        uv_fs_req_cleanup(request);
        println!("result {result}");
        // ANCHOR_END: copy

        drop(Box::from_raw(request));
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
