//! Accepts connections and hands them to two worker processes in turn:
//! `process_workers [ADDR]`. A worker greets its client, and then echoes.
//!
//! On SIGINT or SIGTERM it stops listening, and the workers give their clients two
//! seconds to finish. A worker that is late is killed, as all are on a second signal.
//!
//! Unix only: it passes descriptors over a Unix socket, and stops its workers with signals.

#![forbid(unsafe_code)]

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, io};

use await_uv::{
    Child, Command, IpcPipe, Shutdown, Stdout, TaskGroup, TcpListener, TcpStream, block_on,
    safe_uv, sleep, spawn, timeout,
};
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::future::{join_all, select_all};
use futures::{FutureExt, StreamExt, select_biased};
use process_tools::{Abort, DRAIN, address_argument, conclude, echo, ending, say, usage, warn};

/// How much longer than the drain the parent waits for a worker.
const GRACE: Duration = Duration::from_secs(1);
const WORKERS: usize = 2;

type Queue = UnboundedSender<TcpStream>;

fn main() -> ExitCode {
    conclude("process_workers", |words| {
        match (&words[..], address_argument()) {
            ([flag, name], _) if flag == "--worker" => {
                // The parent answers a signal that is sent to the whole service.
                for number in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
                    safe_uv::Signal::ignore(number);
                }
                let name = format!("worker {}", name.display());
                block_on(work(name.clone()))?.map_err(Abort::with(1, &name))?;
                Ok(0)
            }
            (_, Some(address)) => {
                Stdout::wait_for_room();
                let doing = format!("cannot serve on {address}");
                block_on(serve(address))?.map_err(Abort::with(1, &doing))
            }
            _ => usage("process_workers [ADDR], such as 127.0.0.1:7000 or [::1]:7000"),
        }
    })
}

async fn serve(address: SocketAddr) -> io::Result<u8> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let listener = TcpListener::bind(address)?;
    let started: io::Result<(Vec<_>, Vec<_>)> = (1..=WORKERS).map(start_worker).collect();
    let (mut workers, queues) = started?;
    say(format!("listening on {}", listener.local_addr()?))?;

    // Dropping `deal` closes the listener, and each channel once its queue is empty.
    let early = select_biased! {
        _ = shutdown.requested().fuse() => None,
        (_, index, _) = select_all(workers.iter_mut().map(|it| Box::pin(it.wait()))).fuse() => {
            Some(index)
        }
        () = deal(listener, queues).fuse() => None,
    };
    select_biased! {
        _ = join_all(workers.iter_mut().map(Child::wait)).fuse() => {}
        _ = shutdown.repeated().fuse() => {}
        () = sleep(DRAIN + GRACE).fuse() => {}
    }
    let mut code = 0;
    for (index, worker) in workers.iter_mut().enumerate() {
        worker.kill().await?;
        match ending(worker.wait().await?) {
            (0, 0) if early != Some(index) => {}
            // These kill only a worker that is still starting, and so has no clients.
            (_, libc::SIGINT | libc::SIGTERM) => {}
            (status, signal) => {
                let ending = format!("status {status}, signal {signal}");
                warn(&format!("process_workers: a worker ended: {ending}")).await;
                code = 1;
            }
        }
    }
    Ok(code)
}

// ANCHOR: start_worker
fn start_worker(number: usize) -> io::Result<(Child, Queue)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut channel = IpcPipe::open(ours)?;
    let worker = Command::new(env::current_exe()?)
        .args(["--worker", &number.to_string()])
        .stdin(OwnedFd::from(theirs))
        .spawn()?;
    let (queue, mut waiting) = unbounded();
    spawn(async move {
        while let Some(client) = waiting.next().await {
            if let Err(error) = channel.send(client).await {
                warn(&format!(
                    "process_workers: cannot pass a connection: {error}"
                ))
                .await;
            }
        }
    });
    Ok((worker, queue))
}
// ANCHOR_END: start_worker

async fn deal(mut listener: TcpListener, queues: Vec<Queue>) {
    for queue in queues.iter().cycle() {
        match listener.accept().await {
            Ok(client) => drop(queue.unbounded_send(client)),
            Err(error) => warn(&format!("process_workers: {error}")).await,
        }
    }
}

async fn work(name: String) -> io::Result<()> {
    let mut channel = IpcPipe::stdin()?;
    let clients = TaskGroup::new();
    loop {
        match channel.recv().await {
            Ok(Some(client)) => clients.spawn(greet(client, format!("{name}\n")).map(drop)),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
            Ok(None) | Err(_) => break,
        }
    }
    let _ = timeout(DRAIN, clients.join()).await;
    Ok(())
}

async fn greet(mut client: TcpStream, greeting: String) -> io::Result<()> {
    client.set_nodelay(true)?;
    client.write(greeting.as_bytes()).await?;
    echo(client).await
}
