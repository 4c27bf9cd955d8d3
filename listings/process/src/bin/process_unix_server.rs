//! An echo server on a Unix socket: `process_unix_server PATH`.
//!
//! On SIGINT or SIGTERM it removes the socket, and gives its clients two seconds to finish.
//!
//! Unix only: a socket with a file of its own is a Unix socket.

#![forbid(unsafe_code)]

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use await_uv::{Shutdown, Stdout, TaskGroup, block_on, timeout};
use futures::{FutureExt, select_biased};
use process_tools::{Abort, DRAIN, bind_replacing_stale, conclude, echo, say, usage, warn};

fn main() -> ExitCode {
    conclude("process_unix_server", |words| match &words[..] {
        [path] if !path.is_empty() => {
            Stdout::wait_for_room();
            block_on(serve(path.into()))?.map(|()| 0)
        }
        _ => usage("process_unix_server PATH"),
    })
}

async fn serve(path: PathBuf) -> Result<(), Abort> {
    let name = path.to_string_lossy().escape_debug().to_string();
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let mut listener = bind_replacing_stale(&path)
        .map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => io::Error::other(format!("invalid argument: {error}")),
            _ => error,
        })
        .map_err(Abort::with(1, &format!("cannot listen on {name}")))?;
    say(format!("listening on {name}"))?;
    let clients = TaskGroup::new();
    loop {
        select_biased! {
            _ = shutdown.requested().fuse() => break,
            client = listener.accept().fuse() => match client {
                Ok(client) => clients.spawn(echo(client).map(drop)),
                Err(error) => warn(&format!("process_unix_server: {error}")).await,
            },
        }
    }
    drop(listener); // This removes the file.
    select_biased! {
        _ = timeout(DRAIN, clients.join()).fuse() => Ok(()),
        _ = shutdown.repeated().fuse() => Ok(()),
    }
}
