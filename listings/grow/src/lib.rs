//! The server that grows through Part I. Each public module is one thing that it learns.

pub mod batch;
pub mod file;
pub mod later;
mod net;
pub mod pool;
pub mod progress;
pub mod quiet;
pub mod slices;

use std::mem::zeroed;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::rc::Rc;
use std::{env, io};

use libuv_sys2::{
    uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{address_argument, check, complain};

pub use net::{Client, Reply, quit};
use net::{Server, listen};

/// Serves until a client says `quit`. `on_line` gets a line's first word, and the rest.
pub fn run(on_client: &'static [fn(&Rc<Client>)], on_line: fn(Reply, &str, &str)) -> ExitCode {
    let Some(address) = address_argument() else {
        complain("usage: the one argument is an address, such as 127.0.0.1:7000");
        return ExitCode::from(2);
    };
    run_at(address, on_client, on_line)
}

/// Like [`run`], with an address that does not come from the command line.
pub fn run_at(
    address: SocketAddr,
    on_client: &'static [fn(&Rc<Client>)],
    on_line: fn(Reply, &str, &str),
) -> ExitCode {
    let timeout_ms = env::var_os("TIMEOUT_MS").unwrap_or("30000".into());
    let Ok(timeout_ms @ 1..) = timeout_ms.to_string_lossy().trim().parse() else {
        complain("TIMEOUT_MS must be a whole number above 0");
        return ExitCode::from(2);
    };
    let server = Server {
        on_client,
        on_line: Some(on_line),
        timeout_ms,
        buffer: vec![0; 16 * 1024].into(),
        ..Server::default()
    };
    if let Err(why) = serve(Rc::new(server), address) {
        complain(format!("cannot listen on {address}: {why}"));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

// ANCHOR: serve
fn serve(server: Rc<Server>, address: SocketAddr) -> io::Result<()> {
    // SAFETY: the loop stays in place, and is freed only once it has closed and the
    // server has forgotten it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        let listening = listen(event_loop, &server, address);
        // Even a listener that failed needs this run, for its close callback.
        uv_run(event_loop, UV_RUN_DEFAULT);
        server.event_loop.take(); // in case someone has kept a `Reply`
        assert_eq!(uv_loop_close(event_loop), 0, "a handle was never closed");
        drop(Box::from_raw(event_loop));
        listening
    }
}
// ANCHOR_END: serve

// ANCHOR: free
/// A close callback.
///
/// # Safety
/// The handle came from a `Box<Handle>`, and its `data` from a `Box<State>`.
pub unsafe extern "C" fn free<Handle, State>(handle: *mut uv_handle_t) {
    // SAFETY: the caller's promise, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<State>()));
        drop(Box::from_raw(handle.cast::<Handle>()));
    }
}
// ANCHOR_END: free
