//! Prints a random token in hexadecimal: `embed_random [BYTES]`.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, ptr};

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_random, uv_random_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{check, complain, say};

const MAX_BYTES: usize = 65536;

/// Where the callback leaves its result.
type Outcome = Cell<io::Result<()>>;

fn main() -> ExitCode {
    let length = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some(16),
        [text] => text.to_str().and_then(|text| text.parse().ok()),
        _ => None,
    };
    let Some(length @ 1..=MAX_BYTES) = length else {
        complain(format!(
            "usage: embed_random [BYTES], from 1 to {MAX_BYTES}"
        ));
        return ExitCode::from(2);
    };
    match run(length) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format!("embed_random: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn run(length: usize) -> io::Result<()> {
    let outcome = Outcome::new(Ok(()));
    // SAFETY: the loop is freed only once closed, and `outcome` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        let submitted = request_token(event_loop, length, &outcome);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        submitted.and(outcome.into_inner())
    }
}

// ANCHOR: request
/// # Safety
/// The loop is initialised, and `outcome` lives until the callback has run.
unsafe fn request_token(
    event_loop: *mut uv_loop_t,
    length: usize,
    outcome: &Outcome,
) -> io::Result<()> {
    // SAFETY: the request and its bytes live until `on_random`, or are freed
    // here when no callback will come.
    unsafe {
        let bytes = Box::into_raw(vec![0_u8; length].into_boxed_slice());
        let request = Box::into_raw(Box::new(zeroed::<uv_random_t>()));
        (*request).data = ptr::from_ref(outcome).cast_mut().cast();
        let status = uv_random(
            event_loop,
            request,
            bytes.cast(),
            length,
            0,
            Some(on_random),
        );
        if status < 0 {
            drop(Box::from_raw(bytes));
            drop(Box::from_raw(request));
        }
        check(status)
    }
}
// ANCHOR_END: request

// ANCHOR: on_random
unsafe extern "C" fn on_random(
    request: *mut uv_random_t,
    status: c_int,
    buffer: *mut c_void,
    length: usize,
) {
    // SAFETY: both boxes came from `request_token`, and libuv hands back the
    // same pointer and length. The `Outcome` is still alive.
    let (bytes, outcome) = unsafe {
        let outcome = &*(*request).data.cast::<Outcome>();
        drop(Box::from_raw(request));
        let bytes = ptr::slice_from_raw_parts_mut(buffer.cast::<u8>(), length);
        (Box::from_raw(bytes), outcome)
    };
    outcome.set(check(status).and_then(|()| {
        let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        say(digits.concat())
    }));
}
// ANCHOR_END: on_random
