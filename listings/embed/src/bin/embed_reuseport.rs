//! Tells each client which loop accepted it: `embed_reuseport [ADDR]`.
//!
//! It runs one loop for each core, or as many as the variable `LOOPS` says.
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.
//!
//! Linux only: macOS and Windows do not share a port's connections among listeners.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{env, fs, thread};

use await_uv::{Shutdown, Stdout, TaskGroup, TcpListener, TcpStream, block_on, timeout};
use futures::StreamExt;
use futures::channel::{mpsc, oneshot};
use futures::future::select;

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

const DRAIN: Duration = Duration::from_secs(2);
const MAX_LOOPS: usize = 256;

/// How many more clients the process has descriptors for.
static ROOM: AtomicUsize = AtomicUsize::new(0);

fn main() -> ExitCode {
    let Some((address, loops @ 1..=MAX_LOOPS)) = arguments() else {
        let usage = "embed_reuseport [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "usage: [LOOPS=1..{MAX_LOOPS}] {usage}");
        return ExitCode::from(2);
    };
    Stdout::wait_for_room();
    let (Ok(Err(error)) | Err(error)) = block_on(serve_on_threads(address, loops)) else {
        return ExitCode::SUCCESS;
    };
    let message = format!("cannot listen on {address}: {error}");
    let _ = writeln!(io::stderr(), "embed_reuseport: {message}");
    ExitCode::FAILURE
}

fn arguments() -> Option<(SocketAddr, usize)> {
    let loops = match env::var_os("LOOPS") {
        Some(text) => text.to_str()?.parse().ok()?,
        None => thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_LOOPS)),
    };
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some(((Ipv4Addr::LOCALHOST, 0).into(), loops)),
        [address] => Some((address.to_str()?.parse().ok()?, loops)),
        _ => None,
    }
}

async fn serve_on_threads(mut address: SocketAddr, loops: usize) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let mut threads = Vec::new();
    let run = async {
        // ANCHOR: threads
        let mut senders = Vec::new();
        for number in 0..loops {
            let ((report, ready), (sender, orders)) = (oneshot::channel(), mpsc::unbounded());
            let body = move || block_on(serve(number, address, report, orders))?;
            threads.push(thread::Builder::new().spawn(body)?);
            address = ready.await.map_err(io::Error::other)?;
            senders.push(sender);
        }
        ROOM.store(room_for_clients(loops)?, SeqCst);
        writeln!(io::stdout(), "listening on {address}")
            .map_err(|error| io::Error::other(format!("standard output: {error}")))?;
        for sender in &senders {
            sender.unbounded_send(()).map_err(io::Error::other)?;
        }
        shutdown.requested().await;
        // ANCHOR_END: threads
        Ok(())
    };
    let mut result = run.await;
    // The senders are gone, so every loop is ending. One that failed to start knows the cause.
    for thread in threads {
        result = thread.join().expect("a loop's thread panicked").and(result);
    }
    result
}

/// The free descriptors, less one with which each loop can turn a client away.
fn room_for_clients(loops: usize) -> io::Result<usize> {
    let limits = fs::read_to_string("/proc/self/limits")?;
    let line = limits.lines().find(|line| line.contains("open files"));
    let limit = line.and_then(|line| line.split_whitespace().nth(3)?.parse().ok());
    let taken = fs::read_dir("/proc/self/fd")?.count() + loops;
    let room = limit.unwrap_or(usize::MAX).checked_sub(taken);
    let room = room.filter(|&room| room > 0);
    room.ok_or(io::Error::from_raw_os_error(libc::EMFILE))
}

// ANCHOR: serve
/// Listens, reports where, and accepts from the first order until there can be no more.
async fn serve(
    number: usize,
    address: SocketAddr,
    report: oneshot::Sender<SocketAddr>,
    mut orders: mpsc::UnboundedReceiver<()>,
) -> io::Result<()> {
    let listener = TcpListener::bind_reuse_port(address)?;
    let _ = report.send(listener.local_addr()?);
    if orders.next().await.is_some() {
        let clients = TaskGroup::new();
        select(pin!(accept(listener, number, &clients)), orders.next()).await;
        let _ = timeout(DRAIN, clients.join()).await;
    }
    Ok(())
}
// ANCHOR_END: serve

async fn accept(mut listener: TcpListener, number: usize, clients: &TaskGroup) {
    let take_room = || ROOM.fetch_update(SeqCst, SeqCst, |room| room.checked_sub(1));
    loop {
        match listener.accept().await {
            Ok(client) if take_room().is_ok() => clients.spawn(async move {
                let _ = greet(client, number).await;
                ROOM.fetch_add(1, SeqCst);
            }),
            Ok(client) => drop(client),
            Err(error) => _ = writeln!(io::stderr(), "embed_reuseport: {error}"),
        }
    }
}

async fn greet(mut client: TcpStream, number: usize) -> io::Result<()> {
    client.write(format!("loop {number}\n").as_bytes()).await?;
    while client.read().await?.is_some() {}
    Ok(())
}
