//! Serves the files beneath a folder over HTTP/1.1: `http_file_server DIR [ADDR]`.
//!
//! It answers GET and HEAD. It has no TLS, uploads, ranges or folder listings.
//! `HOSTS=a,b` adds names that it answers to, and `HIDDEN=1` serves hidden files too.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Component, Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::rc::{Rc, Weak};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{env, iter, thread};

use await_uv::{
    JoinHandle, Signal, TcpListener, TcpStream, block_on, spawn, spawn_blocking, timeout,
};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use futures::channel::oneshot;
use futures::future::{AbortHandle, Abortable, Aborted, Either, FutureExt, Shared, select};
use futures::stream::{FuturesUnordered, StreamExt};
use http::uri::{Authority, Scheme};
use http::{StatusCode, Uri};
use httparse::Status;
use httpdate::HttpDate;
use mime_guess::mime;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

// ANCHOR: limits
/// The most bytes, and the most header fields, in a request's head.
const MAX_HEAD: usize = 16 * 1024;
const MAX_FIELDS: usize = 100;
/// How much of a file one pool job reads.
const CHUNK: u64 = 64 * 1024;
/// Each has a socket and perhaps a file, which fits in 1,024 descriptors.
const MAX_CONNECTIONS: usize = 500;
/// How long a client gets to send a head, to read a chunk, or to hang up.
/// `TIMEOUT_MS` in the environment replaces it.
const PATIENCE: Duration = Duration::from_secs(30);
/// For how many chunks a client can save that time up.
const MAX_SAVED: u32 = 20;
/// How long a full server waits for input before it takes a client's place away.
const GRACE: Duration = Duration::from_secs(1);
/// How long responses may go on after a signal.
const DRAIN: Duration = Duration::from_secs(2);
// ANCHOR_END: limits

struct Settings {
    folder: PathBuf,
    address: SocketAddr,
    patience: Duration,
    /// The names to answer to besides the loopback's, or `None` for any name.
    hosts: Option<String>,
    serves_hidden: bool,
}

/// What the loop and the pool share.
struct Site {
    settings: Settings,
    printer: mpsc::SyncSender<Print>,
}

type Print = Box<dyn FnOnce() + Send>;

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
        let usage = "[TIMEOUT_MS=N] [HOSTS=NAME,...] [HIDDEN=1] http_file_server DIR [ADDR]";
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

fn settings() -> Option<Settings> {
    let mut arguments = env::args_os().skip(1);
    let folder = arguments.next()?;
    let address: SocketAddr = match arguments.next() {
        Some(text) => text.to_str()?.parse().ok()?,
        None => (Ipv4Addr::LOCALHOST, 0).into(),
    };
    let patience = match env::var_os("TIMEOUT_MS") {
        Some(text) => Duration::from_millis(text.to_str()?.parse().ok()?),
        None => PATIENCE,
    };
    let hosts = match env::var_os("HOSTS") {
        Some(text) => Some(text.into_string().ok()?),
        None => is_loopback(address.ip()).then(String::new),
    };
    let is_option = folder.as_encoded_bytes().starts_with(b"-");
    let is_valid = arguments.next().is_none() && !is_option && !patience.is_zero();
    is_valid.then(|| Settings {
        folder: folder.into(),
        address,
        patience,
        hosts,
        serves_hidden: env::var_os("HIDDEN").is_some_and(|value| value == "1"),
    })
}

fn print_error(problem: impl Display) {
    let _ = writeln!(io::stderr(), "http_file_server: {problem}");
}

fn context(what: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{what}: {error}"))
}

impl Site {
    /// Never waits. If standard error has fallen far behind, the line is dropped.
    fn report(&self, problem: impl Display) {
        let line = problem.to_string();
        let _ = self.printer.try_send(Box::new(|| print_error(line)));
    }
}

async fn run(settings: Settings, printer: mpsc::SyncSender<Print>) -> io::Result<()> {
    let (folder, address) = (&settings.folder, settings.address);
    let root = Dir::open_ambient_dir(folder, ambient_authority())
        .map_err(|error| context(format!("cannot serve {}", folder.display()), error))?;
    let listener = TcpListener::bind(address)
        .map_err(|error| context(format!("cannot listen on {address}"), error))?;
    let mut interrupt = Signal::new(libc::SIGINT)?;
    let mut terminate = Signal::new(libc::SIGTERM)?;
    let capacity = capacity(root)?;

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
    select(
        select(pin!(interrupt.recv()), pin!(terminate.recv())),
        pin!(serve),
    )
    .await;

    let _ = stop.send(());
    let _ = timeout(DRAIN, tasks.count()).await;
    // ANCHOR_END: drain
    result
}

/// How many connections there are descriptors for, found by borrowing them all for a moment.
fn capacity(root: Dir) -> io::Result<usize> {
    /// For clients that wait for a place, and for the pool's lookups.
    const RESERVE: usize = 10;
    let copies = iter::repeat_with(|| root.try_clone()).take(RESERVE + 2 * MAX_CONNECTIONS);
    let free: Vec<Dir> = copies.map_while(Result::ok).collect();
    match free.len().saturating_sub(RESERVE) / 2 {
        0 => Err(io::Error::other("the limit on open files is too low")),
        count => Ok(count),
    }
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
        // ANCHOR: accept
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
        // ANCHOR_END: accept
    }
}

/// Ends the connection that can best be spared, if it has had its time.
fn evict_one(places: &[Weak<Place>]) -> bool {
    let waits = places.iter().filter_map(Weak::upgrade);
    let waits = waits.filter_map(|place| Some((place.waiting.get()?, place)));
    match waits.min_by_key(|(wait, _)| *wait) {
        Some(((_, safe_until), place)) if safe_until <= Instant::now() => {
            place.abort.abort();
            true
        }
        _ => false,
    }
}

/// What a client is to do next. Those that owe input are the first to give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ClientTo {
    Send,
    Read,
}

/// One connection's share of the server, and its clock.
struct Place {
    patience: Duration,
    /// When the slowest client that we allow would have read all that we have written.
    caught_up: Cell<Instant>,
    /// What the task is waiting for, and until when it keeps its place in a full server.
    waiting: Cell<Option<(ClientTo, Instant)>>,
    abort: AbortHandle,
}

impl Place {
    fn new(patience: Duration, abort: AbortHandle) -> Self {
        Self {
            patience,
            caught_up: Cell::new(Instant::now()),
            waiting: Cell::new(None),
            abort,
        }
    }

    // ANCHOR: wait
    /// Gives the client time to read `count` more bytes.
    fn allow_for(&self, count: usize) {
        let earned = self.patience.mul_f64(count as f64 / CHUNK as f64);
        let now = Instant::now();
        let caught_up = self.caught_up.get().max(now) + earned;
        self.caught_up
            .set(caught_up.min(now + self.patience * MAX_SAVED));
    }

    /// Every wait for the client goes through here.
    async fn wait<T>(&self, what: ClientTo, future: impl Future<Output = T>) -> io::Result<T> {
        let now = Instant::now();
        let grace = match what {
            ClientTo::Send => GRACE,
            ClientTo::Read => self.patience,
        };
        self.waiting.set(Some((what, now + grace)));
        let saved = self.caught_up.get().saturating_duration_since(now);
        let outcome = timeout(saved + self.patience, future).await;
        self.waiting.set(None);
        outcome
    }
    // ANCHOR_END: wait
}

// ANCHOR: converse
/// Answers one client's requests in turn. An error ends only this connection.
async fn converse(mut stream: TcpStream, place: Rc<Place>, server: Rc<Server>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = Vec::new();
    while let Some(mut request) = next_request(&mut stream, &mut input, &place, &server).await? {
        request.keep_alive &= !server.crowded.get();
        let keep_alive = request.keep_alive;
        let site = Arc::clone(&server.site);
        let (first, rest) = spawn_blocking(move || respond(&site, request)).await;
        send(&mut stream, first, rest, &place, &server.site).await?;

        if !keep_alive || server.is_stopping() {
            return place.wait(ClientTo::Send, hang_up(&mut stream)).await?;
        }
    }
    Ok(())
}
// ANCHOR_END: converse

impl Server {
    fn is_stopping(&self) -> bool {
        self.stopping.clone().now_or_never().is_some()
    }
}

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

/// Turns HTTP/1.2 to 1.9 into 1.1, which they must be served as. `httparse` refuses them.
fn lower_version(input: &mut [u8]) {
    let version = input.splitn_mut(3, |&byte| byte == b' ').nth(2);
    if let Some(
        [
            b'H',
            b'T',
            b'T',
            b'P',
            b'/',
            b'1',
            b'.',
            minor @ b'2'..=b'9',
            ..,
        ],
    ) = version
    {
        *minor = b'1';
    }
}

// ANCHOR: send
/// Writes `chunk`, and reads each further one only when the kernel has taken the last.
async fn send(
    stream: &mut TcpStream,
    mut chunk: Vec<u8>,
    mut rest: Option<Body>,
    place: &Place,
    site: &Site,
) -> io::Result<()> {
    loop {
        place.wait(ClientTo::Read, stream.write(&chunk)).await??;
        place.allow_for(chunk.len());
        let Some(body) = rest else { return Ok(()) };
        (chunk, rest) = spawn_blocking(move || body.read_onto(Vec::new()))
            .await
            .inspect_err(|error| site.report(error))?;
    }
}
// ANCHOR_END: send

// ANCHOR: hang_up
/// Ends our direction, and discards input until the client ends its own.
async fn hang_up(stream: &mut TcpStream) -> io::Result<()> {
    stream.shutdown().await?;
    while stream.read().await?.is_some() {}
    Ok(())
}
// ANCHOR_END: hang_up

struct Request {
    /// What to look up, or why the request is refused.
    target: Result<Uri, StatusCode>,
    /// Empty if the client named none.
    host: String,
    conditions: Conditions,
    head_only: bool,
    keep_alive: bool,
}

impl Request {
    fn refused(input: &[u8], status: StatusCode) -> Self {
        Self {
            target: Err(status),
            host: String::new(),
            conditions: Conditions::default(),
            head_only: input.trim_ascii_start().starts_with(b"HEAD "),
            keep_alive: false,
        }
    }
}

// ANCHOR: parse
/// The first request in `input` and its length, or `None` if it has not all arrived.
fn parse(input: &[u8]) -> Result<Option<(Request, usize)>, StatusCode> {
    const TOO_LARGE: StatusCode = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
    let mut fields = [httparse::EMPTY_HEADER; MAX_FIELDS];
    let mut head = httparse::Request::new(&mut fields);
    match head.parse(&input[..input.len().min(MAX_HEAD)]) {
        Ok(Status::Complete(length)) => Ok(Some((interpret(&head)?, length))),
        Ok(Status::Partial) if input.len() < MAX_HEAD => Ok(None),
        Ok(Status::Partial) if head.path.is_none() => Err(StatusCode::URI_TOO_LONG),
        Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => Err(TOO_LARGE),
        Err(_) => Err(StatusCode::BAD_REQUEST),
    }
}
// ANCHOR_END: parse

// ANCHOR: interpret
fn interpret(head: &httparse::Request) -> Result<Request, StatusCode> {
    let is_1_1 = head.version == Some(1);
    let host = match values(head, "host").collect::<Vec<_>>()[..] {
        [] if !is_1_1 => String::new(),
        [value] => host_in(value)?,
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    let head_only = match head.method {
        Some("GET") => false,
        Some("HEAD") => true,
        _ => return Err(StatusCode::METHOD_NOT_ALLOWED),
    };
    let has_body = values(head, "transfer-encoding").next().is_some()
        || values(head, "content-length").any(|length| length != b"0");
    if has_body {
        return Err(StatusCode::BAD_REQUEST);
    }
    let target = head.path.and_then(|text| text.parse::<Uri>().ok());
    let target = target.filter(is_http_path).ok_or(StatusCode::BAD_REQUEST)?;
    let asks_to_close = values(head, "connection")
        .flat_map(|list| list.split(|&byte| byte == b','))
        .any(|option| option.trim_ascii().eq_ignore_ascii_case(b"close"));
    Ok(Request {
        host: match target.authority() {
            Some(authority) => host_in(authority.as_str().as_bytes())?,
            None => host,
        },
        target: Ok(target),
        conditions: Conditions::of(head),
        head_only,
        keep_alive: is_1_1 && !asks_to_close,
    })
}
// ANCHOR_END: interpret

/// The host in `value`, without its port. HTTP allows an empty value.
fn host_in(value: &[u8]) -> Result<String, StatusCode> {
    if value.is_empty() {
        return Ok(String::new());
    }
    let authority = Authority::try_from(value).or(Err(StatusCode::BAD_REQUEST))?;
    match value.strip_prefix(authority.host().as_bytes()) {
        Some([]) => {}
        Some([b':', port @ ..]) if port.iter().all(u8::is_ascii_digit) => {}
        _ => return Err(StatusCode::BAD_REQUEST),
    }
    Ok(authority.host().to_ascii_lowercase())
}

impl Settings {
    fn answers_to(&self, host: &str) -> bool {
        let Some(hosts) = &self.hosts else {
            return true;
        };
        let name = host.strip_suffix('.').unwrap_or(host);
        host.is_empty()
            || name.rsplit('.').next() == Some("localhost")
            || name.trim_matches(['[', ']']).parse().is_ok_and(is_loopback)
            || hosts
                .split_terminator(',')
                .any(|ours| ours.trim().eq_ignore_ascii_case(name))
    }
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn is_http_path(target: &Uri) -> bool {
    target.path().starts_with('/') && target.scheme().is_none_or(|name| *name == Scheme::HTTP)
}

fn values<'a>(head: &'a httparse::Request, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    head.headers
        .iter()
        .filter(move |field| field.name.eq_ignore_ascii_case(name))
        .map(|field| field.value)
}

/// The `If-` fields of RFC 9110, section 13.1. `If-Range` means nothing without ranges.
#[derive(Default)]
struct Conditions {
    /// Whether the field matches, if it was sent. We give out no tags, so only `*` does.
    if_match: Option<bool>,
    if_none_match: Option<bool>,
    if_unmodified_since: Option<HttpDate>,
    if_modified_since: Option<HttpDate>,
}

impl Conditions {
    fn of(head: &httparse::Request) -> Self {
        let matches = |name| values(head, name).map(|value| value == b"*").max();
        let date = |name| match values(head, name).collect::<Vec<_>>()[..] {
            [value] => str::from_utf8(value).ok()?.parse().ok(),
            _ => None,
        };
        Self {
            if_match: matches("if-match"),
            if_none_match: matches("if-none-match"),
            if_unmodified_since: date("if-unmodified-since"),
            if_modified_since: date("if-modified-since"),
        }
    }

    /// The status for a file that exists. A test of tags overrides the test of a date.
    fn status(&self, modified: Option<SystemTime>) -> StatusCode {
        // A date has whole seconds, and stands for all of its second.
        let unchanged_since = |date: Option<HttpDate>| {
            Some(modified? < SystemTime::from(date?) + Duration::from_secs(1))
        };
        if self.if_match.or(unchanged_since(self.if_unmodified_since)) == Some(false) {
            StatusCode::PRECONDITION_FAILED
        } else if self
            .if_none_match
            .or(unchanged_since(self.if_modified_since))
            == Some(true)
        {
            StatusCode::NOT_MODIFIED
        } else {
            StatusCode::OK
        }
    }
}

// Everything from here on may block, and runs on the pool.

// ANCHOR: respond
/// The start of the response, and the file if there is more of it to send.
fn respond(site: &Site, request: Request) -> (Vec<u8>, Option<Body>) {
    let only = |status, fields: &str| (message(&request, status, fields), None);
    let target = match &request.target {
        Ok(target) if site.settings.answers_to(&request.host) => target,
        Ok(_) => return only(StatusCode::MISDIRECTED_REQUEST, ""),
        Err(status) => return only(*status, ""),
    };
    let start = |found| match found {
        Found::Folder => {
            let location = format!("Location: {}\r\n", with_slash(target));
            Ok(only(StatusCode::FOUND, &location))
        }
        Found::File(body) => match request.conditions.status(body.modified) {
            StatusCode::OK => {
                let fields = content_fields(&content_type(&body.path), body.left);
                let head = head(&request, StatusCode::OK, &fields);
                if request.head_only {
                    return Ok((head, None));
                }
                body.read_onto(head)
            }
            status => Ok(only(status, "")),
        },
    };
    find(&site.settings, target.path())
        .and_then(start)
        .unwrap_or_else(|error| only(status_of(error, site), ""))
}
// ANCHOR_END: respond

// ANCHOR: find
enum Found {
    File(Body),
    /// A folder, asked for without its final slash.
    Folder,
}

fn find(settings: &Settings, encoded: &str) -> io::Result<Found> {
    // The dot makes `/a` into `./a`, so that no path is absolute.
    let mut bytes = vec![b'.'];
    bytes.extend(percent_decode_str(encoded));
    let mut path = path_from(bytes)?;

    if encoded.ends_with('/') {
        path.push("index.html");
    }
    let root = Dir::open_ambient_dir(&settings.folder, ambient_authority())?;
    if !settings.serves_hidden {
        refuse_hidden(&root, &path, &mut PathBuf::new(), &mut 0)?;
    }
    let metadata = root.metadata(&path)?;
    if metadata.is_file() {
        Body::open(&root, path).map(Found::File)
    } else if metadata.is_dir() && !encoded.ends_with('/') {
        Ok(Found::Folder)
    } else {
        Err(ErrorKind::NotFound.into())
    }
}
// ANCHOR_END: find

#[cfg(unix)]
fn path_from(bytes: Vec<u8>) -> io::Result<PathBuf> {
    use std::{ffi::OsString, os::unix::ffi::OsStringExt};
    Ok(OsString::from_vec(bytes).into())
}

#[cfg(windows)]
fn path_from(bytes: Vec<u8>) -> io::Result<PathBuf> {
    match String::from_utf8(bytes) {
        Ok(text) if text.contains('\0') => Err(ErrorKind::InvalidInput.into()),
        Ok(text) if text.split('/').all(is_plain_name) => Ok(text.into()),
        _ => Err(ErrorKind::NotFound.into()),
    }
}

/// Whether Windows takes `name` for the file of that name, and for nothing else.
#[cfg(windows)]
fn is_plain_name(name: &str) -> bool {
    // A separator, a drive or a stream, and the wildcards.
    let has_syntax = name.contains(['\\', ':', '*', '?', '<', '>', '"', '|']);
    // Windows drops these endings, and resolves `..` without following links.
    let is_trimmed = name != "." && name.ends_with(['.', ' ']);
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let is_device = match stem.trim_end().to_ascii_uppercase().as_str() {
        "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$" => true,
        other => matches!(other.split_at_checked(3), Some(("COM" | "LPT", number))
            if number.parse().is_ok_and(char::is_numeric)),
    };
    // `GIT~1` is a second name for `.git`.
    let is_short =
        stem.contains('~') && stem.chars().count() <= 8 && extension.chars().count() <= 3;
    !(has_syntax || is_trimmed || is_device || is_short)
}

/// Walks `path` from the folder `at`, through any links, and fails at a hidden name.
fn refuse_hidden(root: &Dir, path: &Path, at: &mut PathBuf, links: &mut u32) -> io::Result<()> {
    const MAX_LINKS: u32 = 40;
    for part in path.components() {
        if part == Component::ParentDir {
            at.pop();
        }
        let Component::Normal(name) = part else {
            continue;
        };
        let is_hidden = name.as_encoded_bytes().starts_with(b".") && name != ".well-known";
        if is_hidden || *links > MAX_LINKS {
            return Err(ErrorKind::NotFound.into());
        }
        let next = at.join(name);
        if root.symlink_metadata(&next)?.is_symlink() {
            *links += 1;
            refuse_hidden(root, &root.read_link(next)?, at, links)?;
        } else {
            *at = next;
        }
    }
    Ok(())
}

/// The part of a file that has been promised and not yet read.
struct Body {
    file: File,
    path: PathBuf,
    modified: Option<SystemTime>,
    length: u64,
    left: u64,
}

#[cfg(unix)]
const OPEN_FLAGS: i32 = libc::O_NONBLOCK | libc::O_NOCTTY;
/// A folder on Windows holds no FIFOs or terminals.
#[cfg(windows)]
const OPEN_FLAGS: u32 = 0;

impl Body {
    // ANCHOR: open
    fn open(root: &Dir, path: PathBuf) -> io::Result<Self> {
        // The name may have passed to a FIFO or a terminal since `find` looked.
        let file = root.open_with(
            &path,
            OpenOptions::new().read(true).custom_flags(OPEN_FLAGS),
        )?;
        let file = file.into_std();
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(Self {
            file,
            path,
            modified: metadata.modified().ok(),
            length: metadata.len(),
            left: metadata.len(),
        })
    }
    // ANCHOR_END: open

    // ANCHOR: read_onto
    /// Adds the next chunk to `bytes`, and gives `self` back unless that was the last.
    fn read_onto(mut self, mut bytes: Vec<u8>) -> io::Result<(Vec<u8>, Option<Self>)> {
        let count = self.left.min(CHUNK);
        bytes.reserve_exact(count as usize);
        let failed = |error| context(format!("cannot read {:?}", self.path), error);
        let read = (&self.file).take(count).read_to_end(&mut bytes);
        let now = self.file.metadata().map_err(failed)?;
        let rewritten = now.modified().ok() != self.modified && now.len() <= self.length;
        if read.map_err(failed)? < count as usize || rewritten {
            return Err(failed(io::Error::other("it shrank or was rewritten")));
        }
        self.left -= count;
        Ok((bytes, (self.left > 0).then_some(self)))
    }
    // ANCHOR_END: read_onto
}

// ANCHOR: status_of
fn status_of(error: io::Error, site: &Site) -> StatusCode {
    match error.kind() {
        // The path holds a NUL.
        ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
        // A path that leads out of the folder is `PermissionDenied`.
        ErrorKind::NotFound
        | ErrorKind::NotADirectory
        | ErrorKind::InvalidFilename
        | ErrorKind::TooManyLinks
        | ErrorKind::PermissionDenied => StatusCode::NOT_FOUND,
        _ if error.raw_os_error() == Some(libc::ELOOP) => StatusCode::NOT_FOUND,
        _ => {
            site.report(context("cannot answer a request", error));
            StatusCode::INTERNAL_SERVER_ERROR
        }
    }
}
// ANCHOR_END: status_of

// ANCHOR: with_slash
/// The same target with a slash after its path, in a form that cannot name a host.
fn with_slash(target: &Uri) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'\\');
    let path = format!("{}/", target.path());
    let mut location = format!("/{}", path.trim_start_matches('/'));
    if let Some(query) = target.query() {
        location = format!("{location}?{query}");
    }
    utf8_percent_encode(&location, ESCAPED).to_string()
}
// ANCHOR_END: with_slash

fn content_type(path: &Path) -> String {
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    if kind.type_() == mime::TEXT {
        format!("{kind}; charset=utf-8")
    } else {
        kind.to_string()
    }
}

fn content_fields(kind: &str, length: u64) -> String {
    format!("Content-Type: {kind}\r\nContent-Length: {length}\r\n")
}

fn head(request: &Request, status: StatusCode, fields: &str) -> Vec<u8> {
    let date = httpdate::fmt_http_date(SystemTime::now());
    let mut head = format!("HTTP/1.1 {status}\r\nDate: {date}\r\n{fields}");
    if status == StatusCode::METHOD_NOT_ALLOWED {
        head += "Allow: GET, HEAD\r\n";
    }
    if !request.keep_alive {
        head += "Connection: close\r\n";
    }
    (head + "\r\n").into_bytes()
}

/// A whole response whose body is its status, and never any of the client's text.
fn message(request: &Request, status: StatusCode, extra: &str) -> Vec<u8> {
    if status == StatusCode::NOT_MODIFIED {
        return head(request, status, extra); // it may not have a body
    }
    let body = format!("{status}\n");
    let fields = content_fields("text/plain", body.len() as u64) + extra;
    let mut bytes = head(request, status, &fields);
    if !request.head_only {
        bytes.extend_from_slice(body.as_bytes());
    }
    bytes
}
