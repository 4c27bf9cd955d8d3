//! Stage 4. Sends every client its own bytes back: `port_server [ADDR]`.
//!
//! On SIGUSR1 it prints its totals. On SIGINT or SIGTERM it stops listening,
//! and gives its clients two seconds to finish.

#![forbid(unsafe_code)]

mod echo;
mod stats;

use std::env;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use safe_uv::{Loop, Signal, Timer};

use crate::stats::Stats;

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: port_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    if let Err(error) = serve(address) {
        let message = format!("cannot listen on {address}: {error}");
        let _ = writeln!(io::stderr(), "port_server: {message}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn address_argument() -> Option<SocketAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str()?.parse().ok(),
        _ => None,
    }
}

// ANCHOR: serve
fn serve(address: SocketAddr) -> io::Result<()> {
    let event_loop = Loop::new()?;
    let stats = Rc::new(Stats::default());
    let listener = echo::listen(&event_loop, address, Rc::clone(&stats))?;
    let watcher = || Signal::new(&event_loop).inspect(|it| it.set_referenced(false));
    let watchers = [watcher()?, watcher()?, watcher()?];
    watchers[0].start(libc::SIGINT, |event_loop, _| event_loop.stop())?;
    watchers[1].start(libc::SIGTERM, |event_loop, _| event_loop.stop())?;
    watchers[2].start(libc::SIGUSR1, move |_, _| stats.report())?;
    writeln!(io::stdout(), "listening on {}", listener.local_addr()?)?;
    event_loop.run()?;

    // The second run ends with the last client or the deadline. One Ctrl-C can arrive twice.
    watchers[0].start(libc::SIGINT, |_, _| {})?;
    watchers[1].start(libc::SIGTERM, |_, _| {})?;
    drop(listener);
    let deadline = Timer::new(&event_loop)?;
    deadline.start(Duration::from_secs(2), |event_loop, _| event_loop.stop())?;
    deadline.set_referenced(false);
    event_loop.run()
}
// ANCHOR_END: serve
