//! Greets every HTTP request, through hyper: `hyper_server [ADDR]`.
//!
//! On SIGINT or SIGTERM it stops listening, and gives requests two seconds to finish.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use await_uv::hyper::Timer;
use await_uv::{Shutdown, Stdout, TcpListener, TcpStream, block_on, spawn, timeout};
use futures::future::select;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, http};
use hyper_util::server::graceful::GracefulShutdown;

const DRAIN: Duration = Duration::from_secs(2);

fn main() -> ExitCode {
    let address = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_string_lossy().parse().ok(),
        _ => None,
    };
    let Some(address) = address else {
        let usage = "usage: hyper_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    Stdout::wait_for_room();
    let (Ok(Err(error)) | Err(error)) = block_on(serve(address)) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(
        io::stderr(),
        "hyper_server: cannot listen on {address}: {error}"
    );
    ExitCode::FAILURE
}

async fn serve(address: SocketAddr) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let listener = TcpListener::bind(address)?;
    writeln!(io::stdout(), "listening on {}", listener.local_addr()?)?;

    let clients = GracefulShutdown::new();
    select(pin!(accept(listener, &clients)), pin!(shutdown.requested())).await;
    let _ = timeout(DRAIN, clients.shutdown()).await;
    Ok(())
}

async fn accept(mut listener: TcpListener, clients: &GracefulShutdown) {
    loop {
        match listener.accept().await {
            Ok(client) => start(client, clients),
            Err(error) => _ = writeln!(io::stderr(), "hyper_server: {error}"),
        }
    }
}

// ANCHOR: start
fn start(client: TcpStream, clients: &GracefulShutdown) {
    let _ = client.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(Timer)
        .half_close(true)
        .serve_connection(client.compat(), service_fn(greet));
    // An error ends that client's connection, and concerns nobody else.
    spawn(clients.watch(connection));
}

async fn greet(request: Request<Incoming>) -> http::Result<Response<String>> {
    Response::builder()
        .header(CONTENT_TYPE, "text/plain; charset=utf-8")
        .body(format!("hello from {}\n", request.uri().path()))
}
// ANCHOR_END: start
