//! Keeps the commands of a Procfile running: `procfile_supervisor [PROCFILE]`.
//!
//! Unix only: it runs each command with `sh`, and stops it with signals.

#![forbid(unsafe_code)]

use std::env;
use std::error::Error;
use std::ffi::{OsStr, OsString, c_int};
use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use await_uv::safe_uv::{self, Descendants};
use await_uv::{
    Child, Command, FsEvent, JoinHandle, Pipe, Signal, Stdio, Stdout, block_on, fs, sleep, spawn,
    timeout, with_loop,
};
use futures::channel::{mpsc, oneshot};
use futures::future::{join, join_all, select, select_all};
use futures::{FutureExt, SinkExt, StreamExt, select_biased};

const FIRST_DELAY: Duration = Duration::from_millis(250);
/// A run that lasts this long also starts the delays afresh.
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// For a whole shutdown, with its last output.
const DEADLINE: Duration = Duration::from_secs(5);
const MOMENT: Duration = Duration::from_millis(200);
const SECOND: Duration = Duration::from_secs(1);
const LONGEST_LINE: usize = 1 << 20;
const LARGEST_FILE: u64 = 1 << 20;

fn main() -> ExitCode {
    let path = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => PathBuf::from("Procfile"),
        [path] if !path.as_bytes().starts_with(b"-") => path.into(),
        _ => {
            let _ = writeln!(io::stderr(), "usage: procfile_supervisor [PROCFILE]");
            return ExitCode::from(2);
        }
    };
    let program = async move {
        let mut errors = Stdout::stderr()?;
        let Err(error) = supervise(&path).await else {
            return Ok(ExitCode::SUCCESS);
        };
        // Standard error may lead to a stalled reader too.
        let message = format!("procfile_supervisor: {error}\n");
        let _ = timeout(SECOND, errors.write(message.as_bytes())).await;
        Ok(ExitCode::FAILURE)
    };
    let ended = block_on(program).and_then(|code| code);
    ended.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "procfile_supervisor: {error}");
        ExitCode::FAILURE
    })
}

async fn supervise(path: &Path) -> Result<(), Box<dyn Error>> {
    let entries = load(path).await?;
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let watch = FsEvent::watch(&folder).map_err(|e| format!("cannot watch {folder:?}: {e}"))?;
    let mut signals = Vec::new();
    for number in [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT, libc::SIGHUP] {
        if number != libc::SIGHUP || !safe_uv::Signal::is_ignored(number) {
            signals.push(Signal::new(number)?);
        }
    }
    let descendants = with_loop(Descendants::adopt)?;
    let (sender, receiver) = mpsc::channel(0);
    let printer = print(Stdout::new()?, receiver).shared();
    let mut services = Services {
        running: Vec::new(),
        folder,
        log: Log(sender),
    };

    // ANCHOR: supervise
    select_biased! {
        () = any(&mut signals).fuse() => {}
        _ = printer.clone() => {}
        () = follow(path, watch, entries, &mut services).fuse() => {}
    }
    let stopping = async {
        services.change_to(&[]).await;
        end(|n| descendants.signal(n), || descendants.signal(0)).await;
        drop(services); // The printer ends when the last `Log` has been dropped.
    };
    let result = select_biased! {
        ended = timeout(DEADLINE, join(stopping, printer)).fuse() => match ended {
            Ok(((), printed)) => printed,
            Err(_) => Err("stopped at the deadline; output may be missing".into()),
        },
        () = any(&mut signals).fuse() => Err("stopped by a second signal".into()),
    };
    repeat(|| descendants.signal(libc::SIGKILL)).await;
    // ANCHOR_END: supervise
    Ok(result?)
}

async fn any(signals: &mut [Signal]) {
    select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
}

// ANCHOR: end
async fn end<T>(signal: impl Fn(c_int) -> T, any_left: impl Fn() -> bool) {
    signal(libc::SIGTERM);
    if !repeat(&any_left).await {
        signal(libc::SIGKILL);
        repeat(&any_left).await;
    }
}

/// Calls `any_left` until it says no. Returns false if `GRACE` passes first.
async fn repeat(any_left: impl Fn() -> bool) -> bool {
    let waiting = async {
        while any_left() {
            sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(GRACE, waiting).await.is_ok()
}
// ANCHOR_END: end

#[derive(Clone, PartialEq)]
struct Entry {
    name: String,
    command: OsString,
}

async fn load(path: &Path) -> Result<Vec<Entry>, String> {
    let read = async {
        // A read from a named pipe could hold a thread of the pool for ever.
        let found = fs::metadata(path).await?;
        if !found.is_file() || found.len() > LARGEST_FILE {
            return Err(io::Error::other("not a regular file of at most 1 MiB"));
        }
        parse(&fs::read(path).await?).map_err(io::Error::other)
    };
    let name = path.to_string_lossy();
    read.await
        .map_err(|error| format!("{}: {error}", name.escape_debug()))
}

fn parse(text: &[u8]) -> Result<Vec<Entry>, String> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let lines = text.split(|&byte| byte == b'\n');
    let lines = lines.flat_map(|line| line.trim_ascii_end().split(|&byte| byte == b'\r'));
    let mut entries = Vec::new();
    for (number, line) in (1..).zip(lines) {
        let entry = parse_line(line.trim_ascii(), &entries);
        entries.extend(entry.map_err(|cause| format!("line {number}: {cause}"))?);
    }
    if entries.is_empty() {
        return Err("no processes; each line should be `NAME: COMMAND`".into());
    }
    Ok(entries)
}

fn parse_line(line: &[u8], earlier: &[Entry]) -> Result<Option<Entry>, String> {
    if line.contains(&0) {
        return Err("a zero byte; save the file as UTF-8".into());
    } else if line.is_empty() || line.starts_with(b"#") {
        return Ok(None);
    }
    let colon = line.iter().position(|&byte| byte == b':');
    let colon = colon.ok_or("no colon; expected `NAME: COMMAND`")?;
    let name = String::from_utf8_lossy(line[..colon].trim_ascii()).into_owned();
    let command = OsStr::from_bytes(line[colon + 1..].trim_ascii()).to_owned();
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
    {
        Err(format!("the name {name:?} must be letters, digits or _-."))
    } else if command.is_empty() {
        Err(format!("{name} has no command"))
    } else if earlier.iter().any(|entry| entry.name == name) {
        Err(format!("the name {name} is given twice"))
    } else {
        Ok(Some(Entry { name, command }))
    }
}

// ANCHOR: follow
/// Makes the services match the file, for ever.
async fn follow(path: &Path, mut watch: FsEvent, first: Vec<Entry>, services: &mut Services) {
    services.change_to(&first).await;
    let mut last = Ok(first);
    loop {
        let ours = |name: OsString| Some(&*name) == path.file_name();
        let saved = async {
            while (watch.changed().await).is_ok_and(|change| !change.name.is_none_or(ours)) {}
        };
        let _ = timeout(SECOND, saved).await;
        let new = load(path).await;
        if new == last {
            continue;
        }
        sleep(MOMENT).await;
        if new != load(path).await {
            continue; // It is still being written.
        }
        match &new {
            Ok(entries) => {
                services.log.note("reloading").await;
                services.change_to(entries).await;
            }
            Err(error) => services.log.note(format!("not reloaded: {error}")).await,
        }
        last = new;
    }
}
// ANCHOR_END: follow

struct Services {
    running: Vec<Service>,
    folder: PathBuf,
    log: Log,
}

struct Service {
    entry: Entry,
    /// Dropping this tells the task to stop its processes.
    stop: Option<oneshot::Sender<()>>,
    task: JoinHandle<()>,
}

impl Services {
    // ANCHOR: change_to
    async fn change_to(&mut self, wanted: &[Entry]) {
        let unwanted = |service: &Service| !wanted.contains(&service.entry);
        for service in self.running.iter_mut().filter(|each| unwanted(each)) {
            service.stop = None;
        }
        while let Some(index) = self.running.iter().position(unwanted) {
            (&mut self.running[index].task).await;
            self.running.remove(index);
        }
        for entry in wanted.iter().cloned() {
            if self.running.iter().all(|service| service.entry != entry) {
                let (stop, stopped) = oneshot::channel();
                let (folder, log) = (self.folder.clone(), self.log.clone());
                let task = serve(entry.clone(), folder, log, stopped);
                let (stop, task) = (Some(stop), spawn(task));
                self.running.push(Service { entry, stop, task });
            }
        }
    }
    // ANCHOR_END: change_to
}

// ANCHOR: serve
async fn serve(entry: Entry, folder: PathBuf, mut log: Log, stopped: oneshot::Receiver<()>) {
    let mut child = None;
    let restarting = async {
        let (name, mut delay) = (&entry.name, FIRST_DELAY);
        loop {
            log.note(format!("starting {name}")).await;
            let started = Instant::now();
            let cause = match run(&entry, &folder, &log, &mut child).await {
                Ok(status) if status.success() => break,
                Ok(status) => status.to_string(),
                Err(error) => format!("cannot start: {error}"),
            };
            if started.elapsed() >= LONGEST_DELAY {
                delay = FIRST_DELAY;
            }
            let news = format!("{name} failed ({cause}); waiting {delay:?}");
            log.note(news).await;
            sleep(delay).await;
            delay = LONGEST_DELAY.min(delay * 2);
        }
        log.note(format!("{name} finished")).await;
    };
    select(stopped, pin!(restarting)).await;
    if let Some(child) = &child {
        end_group(child).await;
    }
}
// ANCHOR_END: serve

// ANCHOR: run
/// Runs the command once. The child is kept in `slot`, where it outlives this future.
async fn run(
    job: &Entry,
    at: &Path,
    log: &Log,
    slot: &mut Option<Child>,
) -> io::Result<ExitStatus> {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(&job.command).current_dir(at);
    shell.stdout(Stdio::piped()).stderr(Stdio::piped());
    shell.stdin(Stdio::null()).track_descendants(true);
    let child = slot.insert(shell.kill_on_drop(true).spawn()?);
    let pipes = child.stdout.take().into_iter().chain(child.stderr.take());
    let relays = join_all(pipes.map(|pipe| spawn(relay(pipe, job.name.clone(), log.clone()))));

    let status = child.wait().await;
    end_group(child).await;
    *slot = None;
    let _ = timeout(SECOND, relays).await; // Some other process may hold a pipe open.
    status
}
// ANCHOR_END: run

async fn end_group(child: &Child) {
    end(|n| child.signal_group(n), || child.group_exists()).await;
}

// ANCHOR: relay
async fn relay(mut pipe: Pipe, name: String, mut log: Log) {
    let prefixed = |line: &[u8]| [name.as_bytes(), b" | ", line, b"\n"].concat();
    let mut line = Vec::new();
    while let Ok(Some(bytes)) = pipe.read().await {
        let mut whole_lines = Vec::new();
        for &byte in bytes.iter() {
            // Up to three more bytes may be needed to finish a UTF-8 character.
            let spare = if matches!(byte, 0x80..0xc0) { 3 } else { 0 };
            if byte == b'\n' || line.len() >= LONGEST_LINE + spare {
                whole_lines.extend(prefixed(&line));
                line.clear();
            }
            if byte != b'\n' {
                line.push(byte);
            }
        }
        log.send(whole_lines).await;
    }
    if !line.is_empty() {
        log.send(prefixed(&line)).await;
    }
}
// ANCHOR_END: relay

// ANCHOR: log
#[derive(Clone)]
struct Log(mpsc::Sender<Vec<u8>>);

impl Log {
    /// Waits until the printer has taken `lines`. If that has failed, they are discarded.
    async fn send(&mut self, lines: Vec<u8>) {
        let _ = self.0.send(lines).await;
    }

    async fn note(&mut self, text: impl Display) {
        self.send(format!("* {text}\n").into_bytes()).await;
    }
}

async fn print(mut output: Stdout, mut queue: mpsc::Receiver<Vec<u8>>) -> Result<(), String> {
    while let Some(lines) = queue.next().await {
        let written = output.write(&lines).await;
        written.map_err(|error| format!("cannot print: {error}"))?;
    }
    Ok(())
}
// ANCHOR_END: log
