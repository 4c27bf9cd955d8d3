//! Sends every client its own bytes back: `safe_echo_server [ADDR]`.
//!
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use safe_uv::{Loop, Signal, Stdout, TcpListener, TcpStream, Timer};
use support::address_argument;

const DRAIN: Duration = Duration::from_secs(2);
const KEEPALIVE: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: safe_echo_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    Stdout::wait_for_room();
    match serve(address) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("cannot listen on {address}: {error}");
            let _ = writeln!(io::stderr(), "safe_echo_server: {message}");
            ExitCode::FAILURE
        }
    }
}

// ANCHOR: serve
fn serve(address: SocketAddr) -> io::Result<()> {
    let event_loop = Loop::new()?;
    let listener = TcpListener::bind(&event_loop, address, |_, listener| {
        // A connection that cannot be set up is dropped, which closes it.
        let _ = listener.accept().and_then(echo);
    })?;
    let signals = [Signal::new(&event_loop)?, Signal::new(&event_loop)?];
    for (signal, number) in signals.iter().zip([libc::SIGINT, libc::SIGTERM]) {
        signal.start(number, |event_loop, _| event_loop.stop())?;
        signal.set_referenced(false);
    }
    writeln!(io::stdout(), "listening on {}", listener.local_addr()?)?;
    io::stdout().flush()?;
    event_loop.run()?;

    // The second run ends with the last client or the deadline. One Ctrl-C can arrive twice.
    signals[0].start(libc::SIGINT, |_, _| {})?;
    signals[1].start(libc::SIGTERM, |_, _| {})?;
    drop(listener);
    let deadline = Timer::new(&event_loop)?;
    deadline.start(DRAIN, |event_loop, _| event_loop.stop())?;
    deadline.set_referenced(false);
    event_loop.run()
}
// ANCHOR_END: serve

// ANCHOR: echo
fn echo(client: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    client.set_keepalive(Some(KEEPALIVE))?;
    // The callback owns its own stream, which therefore stays open until `close`.
    let client = Rc::new(client);
    Rc::clone(&client).start_reading(move |_, _, bytes| {
        let result = bytes.and_then(|bytes| match &bytes[..] {
            [] => client.shutdown(|_, client, _| client.close()),
            bytes => send(&client, bytes),
        });
        if result.is_err() {
            client.close();
        }
    })
}
// ANCHOR_END: echo

// ANCHOR: send
/// Writes what the socket takes now. If bytes are left, queues a copy of them
/// and stops reading until they have gone.
fn send(client: &TcpStream, bytes: &[u8]) -> io::Result<()> {
    let rest = &bytes[client.try_write(bytes)?..];
    if rest.is_empty() {
        return Ok(());
    }
    client.stop_reading();
    client.write(rest.to_vec(), |_, client, result| {
        if result.and_then(|()| client.resume_reading()).is_err() {
            client.close();
        }
    })
}
// ANCHOR_END: send
