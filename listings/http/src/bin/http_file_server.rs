//! Serves the files beneath a folder over HTTP/1.1: `http_file_server DIR [ADDR]`.
//!
//! It answers GET and HEAD, with single ranges. It has no TLS, uploads or folder listings.
//! `HOSTS=a,b` adds names that it answers to, and `HIDDEN=1` serves hidden files too.
//! `SENDFILE=1` saves copying on Linux, for files that are never edited in place.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::rc::{Rc, Weak};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use await_uv::{JoinHandle, Shutdown, TcpListener, TcpStream};
use await_uv::{block_on, spawn, spawn_blocking, timeout};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use file_server::{
    ClientTo, DRAIN, GRACE, Place, Print, Request, Settings, Site, capacity, context, evict_one,
    lower_version, parse, print_error, respond, respond_now, settings,
};
use futures::channel::oneshot;
use futures::future::{AbortHandle, Abortable, Aborted, Either, FutureExt, Shared, select};
use futures::stream::{FuturesUnordered, StreamExt};
use http::StatusCode;

/// What each connection knows of the server.
struct Server {
    site: Arc<Site>,
    /// Set while a new client waits for a place that nobody can be made to give up.
    crowded: Cell<bool>,
    /// Becomes ready when the server starts to shut down.
    stopping: Shared<oneshot::Receiver<()>>,
}

fn main() -> ExitCode {
    let Some(settings) = settings() else {
        let usage =
            "[TIMEOUT_MS=N] [HOSTS=NAME,...] [HIDDEN=1] [SENDFILE=1] http_file_server DIR [ADDR]";
        let _ = writeln!(io::stderr(), "usage: {usage}, such as 127.0.0.1:8000");
        return ExitCode::from(2);
    };
    // A write to a full pipe blocks, so one thread does the printing and nothing else.
    let (printer, jobs) = mpsc::sync_channel::<Print>(1000);
    let thread = thread::spawn(move || jobs.into_iter().for_each(|print| print()));
    let result = block_on(run(settings, printer)).and_then(|result| result);

    // If nobody is reading, leave the thread behind.
    let deadline = Instant::now() + GRACE;
    while !thread.is_finished() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    if thread.is_finished() {
        let _ = thread.join();
    }
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            print_error(error);
            ExitCode::FAILURE
        }
    }
}

async fn run(settings: Settings, printer: mpsc::SyncSender<Print>) -> io::Result<()> {
    let (folder, address) = (&settings.folder, settings.address);
    let root = Dir::open_ambient_dir(folder, ambient_authority())
        .map_err(|error| context(format!("cannot serve {}", folder.display()), error))?;
    // Before we listen, or a client could arrive while no descriptor is free.
    let capacity = spawn_blocking(move || capacity(root)).await?;
    let listener = TcpListener::bind(address)
        .map_err(|error| context(format!("cannot listen on {address}"), error))?;
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;

    let address = listener.local_addr()?;
    let (fail, failed) = oneshot::channel();
    let _ = printer.try_send(Box::new(move || {
        if let Err(error) = writeln!(io::stdout(), "listening on {address}") {
            let _ = fail.send(error);
        }
    }));

    let (stop, stopping) = oneshot::channel();
    let server = Rc::new(Server {
        site: Arc::new(Site { settings, printer }),
        crowded: Cell::new(false),
        stopping: stopping.shared(),
    });
    let mut tasks = FuturesUnordered::new();
    let mut result = Ok(());
    let serve = async {
        match failed.await {
            Ok(error) => result = Err(context("standard output", error)),
            Err(_) => accept(listener, capacity, &server, &mut tasks).await,
        }
    };
    // ANCHOR: drain
    select(pin!(shutdown.requested()), pin!(serve)).await;

    let _ = stop.send(());
    let _ = timeout(DRAIN, tasks.count()).await;
    // ANCHOR_END: drain
    result
}

type Tasks = FuturesUnordered<JoinHandle<Result<io::Result<()>, Aborted>>>;

/// Gives each client a task, until this future is dropped.
async fn accept(
    mut listener: TcpListener,
    capacity: usize,
    server: &Rc<Server>,
    tasks: &mut Tasks,
) {
    let mut places: Vec<Weak<Place>> = Vec::new();
    loop {
        let stream = match listener.accept().await {
            Ok(stream) => stream,
            Err(error) => {
                server.site.report(context("cannot accept", error));
                continue;
            }
        };
        while tasks.len() == capacity {
            places.retain(|place| place.strong_count() > 0);
            server
                .crowded
                .set(places.len() == capacity && !evict_one(&places));
            let _ = timeout(GRACE / 10, tasks.next()).await;
        }
        server.crowded.set(false);

        let (abort, registration) = AbortHandle::new_pair();
        let place = Rc::new(Place::new(server.site.settings.patience, abort));
        places.push(Rc::downgrade(&place));
        let task = converse(stream, place, Rc::clone(server));
        tasks.push(spawn(Abortable::new(task, registration)));
    }
}

// ANCHOR: converse
/// Answers one client's requests in turn. An error ends only this connection.
async fn converse(mut stream: TcpStream, place: Rc<Place>, server: Rc<Server>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = Vec::new();
    while let Some(mut request) = next_request(&mut stream, &mut input, &place, &server).await? {
        request.keep_alive &= !server.crowded.get();
        let keep_alive = request.keep_alive;
        send(&mut stream, request, &place, &server.site).await?;

        if !keep_alive || server.stopping.clone().now_or_never().is_some() {
            return place.wait(ClientTo::Send, hang_up(&mut stream)).await?;
        }
    }
    Ok(())
}
// ANCHOR_END: converse

// ANCHOR: next_request
/// Gives `None` if the client has finished or is idle, or the server is stopping.
async fn next_request(
    stream: &mut TcpStream,
    input: &mut Vec<u8>,
    place: &Place,
    server: &Server,
) -> io::Result<Option<Request>> {
    let reading = place.wait(ClientTo::Send, read_head(stream, input));
    let outcome = match select(pin!(reading), server.stopping.clone()).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right(_) => return Ok(None),
    };
    match outcome {
        Ok(request) => request,
        Err(_) if input.trim_ascii().is_empty() => Ok(None),
        Err(_) => Ok(Some(Request::refused(input, StatusCode::REQUEST_TIMEOUT))),
    }
}
// ANCHOR_END: next_request

// ANCHOR: read_head
async fn read_head(stream: &mut TcpStream, input: &mut Vec<u8>) -> io::Result<Option<Request>> {
    loop {
        lower_version(input);
        match parse(input) {
            Ok(Some((request, length))) => {
                input.drain(..length);
                return Ok(Some(request));
            }
            Ok(None) => {}
            Err(status) => return Ok(Some(Request::refused(input, status))),
        }
        match stream.read().await? {
            Some(bytes) => input.extend_from_slice(&bytes),
            None => return Ok(None),
        }
    }
}
// ANCHOR_END: read_head

// ANCHOR: send
/// Reads each chunk only when the kernel has taken all of the last.
async fn send(
    stream: &mut TcpStream,
    request: Request,
    place: &Place,
    site: &Arc<Site>,
) -> io::Result<()> {
    let mut response = match respond_now(site, &request) {
        Some(response) => response,
        None => {
            let site = Arc::clone(site);
            spawn_blocking(move || respond(&site, &request)).await
        }
    };
    let report = |error: &io::Error| site.report(error);
    loop {
        if !response.advance_now(&site.settings).inspect_err(report)? {
            let sender = match site.settings.uses_sendfile {
                true => Some(stream.file_sender().await?),
                false => None,
            };
            let job = spawn_blocking(move || response.advance(sender));
            let (sent, rest) = job.await.inspect_err(report)?;
            place.allow_for(sent);
            response = rest;
        }
        let writing = stream.write(&response.bytes);
        place.wait(ClientTo::Read, writing).await??;
        place.allow_for(response.bytes.len());
        if response.rest.is_none() {
            return Ok(());
        }
        response.bytes.clear();
    }
}
// ANCHOR_END: send

/// Ends our direction, and discards input until the client ends its own.
async fn hang_up(stream: &mut TcpStream) -> io::Result<()> {
    stream.shutdown().await?;
    while stream.read().await?.is_some() {}
    Ok(())
}
