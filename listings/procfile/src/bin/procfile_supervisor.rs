//! Keeps the commands of a Procfile running: `procfile_supervisor [PROCFILE [SECONDS]]`.
//!
//! A command has `SECONDS` from SIGTERM to SIGKILL, or ten if that is not given.
//!
//! Unix only: it runs each command with `sh`, and stops it with signals.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::error::Error;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{ExitCode, ExitStatus};
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{env, future};

use await_uv::{Command, Descendants, FsEvent, JoinHandle, Pipe, Signal, Stdio, Stdout, Stopped};
use await_uv::{block_on, safe_uv, sleep, spawn, timeout};
use futures::channel::{mpsc, oneshot};
use futures::future::{Shared, join_all, select, select_all};
use futures::{FutureExt, SinkExt, StreamExt, select_biased};
use procfile::{Entry, Environment, Procfile, load};

const FIRST_DELAY: Duration = Duration::from_millis(250);
/// A run that lasts this long also starts the delays afresh.
const LONGEST_DELAY: Duration = Duration::from_secs(30);
const GRACE: Duration = Duration::from_secs(10);
/// Signals that come this soon after the first are copies of it.
const ECHO: Duration = Duration::from_millis(500);
const LAST_OUTPUT: Duration = Duration::from_secs(5);
const MOMENT: Duration = Duration::from_millis(200);
const SECOND: Duration = Duration::from_secs(1);
const LONGEST_LINE: usize = 1 << 20;

fn main() -> ExitCode {
    let Some((path, grace)) = arguments() else {
        let usage = "usage: procfile_supervisor [PROCFILE [SECONDS]]";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let program = async move {
        let mut errors = Stdout::stderr()?;
        let Err(error) = supervise(&path, grace).await else {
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

fn arguments() -> Option<(PathBuf, Duration)> {
    let mut words = env::args_os().skip(1);
    let path = words.next().unwrap_or("Procfile".into());
    let grace = match words.next() {
        Some(seconds) => Duration::try_from_secs_f64(seconds.to_str()?.parse().ok()?).ok()?,
        None => GRACE,
    };
    let wrong = path.as_encoded_bytes().starts_with(b"-") || words.next().is_some();
    (!wrong).then(|| (path.into(), grace))
}

async fn supervise(path: &Path, grace: Duration) -> Result<(), Box<dyn Error>> {
    let first = load(path).await?;
    let folder = &first.environment.folder;
    let watch = FsEvent::watch(folder).map_err(|e| format!("cannot watch {folder:?}: {e}"))?;
    let mut signals = Vec::new();
    for number in [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT, libc::SIGHUP] {
        if number != libc::SIGHUP || !safe_uv::Signal::is_ignored(number) {
            signals.push(Signal::new(number)?);
        }
    }
    let descendants = Descendants::adopt()?;
    let (sender, receiver) = mpsc::channel(0);
    let printer = spawn(print(Stdout::new()?, receiver)).shared();
    let killed = Rc::new(Cell::new(false));
    let (all, log) = (Vec::new(), Log(sender, Rc::clone(&killed)));
    let mut services = Services { all, grace, log };

    // ANCHOR: supervise
    select_biased! {
        () = any(&mut signals).fuse() => {}
        _ = printer.clone() => {}
        () = follow(path, watch, first, &mut services).fuse() => {}
    }
    let stopping = async {
        services.keep_only(|_| false).await;
        let strays = descendants.stop(libc::SIGTERM, grace).await;
        services.log.report("a stray process", strays);
        drop(services); // The printer ends when the last `Log` has been dropped.
        timeout(LAST_OUTPUT, printer).await
    };
    let result = select_biased! {
        printed = stopping.fuse() => printed.unwrap_or(Err("output is missing".into())),
        () = another(&mut signals).fuse() => Err("killed what was left on a second signal".into()),
    };
    descendants.stop(libc::SIGKILL, Duration::ZERO).await?;
    // ANCHOR_END: supervise
    match result {
        Ok(()) if killed.get() => Err("a process had to be killed".into()),
        result => Ok(result?),
    }
}

async fn any(signals: &mut [Signal]) {
    select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
}

async fn another(signals: &mut [Signal]) {
    let copies = async {
        loop {
            any(signals).await;
        }
    };
    let _ = timeout(ECHO, copies).await;
    any(signals).await;
}

/// Makes the services match the files, for ever.
async fn follow(path: &Path, mut watch: FsEvent, first: Procfile, services: &mut Services) {
    services.change_to(&first).await;
    let mut last = Ok(first);
    loop {
        last = select_biased! {
            new = next_version(path, &mut watch, &last).fuse() => new,
            never = services.announce_the_end().fuse() => never,
        };
        match &last {
            Ok(procfile) => {
                services.log.note("reloading").await;
                services.change_to(procfile).await;
            }
            Err(error) => services.log.note(format!("not reloaded: {error}")).await,
        }
    }
}

// ANCHOR: next_version
type Version = Result<Procfile, String>;

async fn next_version(path: &Path, watch: &mut FsEvent, last: &Version) -> Version {
    loop {
        let ours = |name: OsString| Some(&*name) == path.file_name() || name == ".env";
        let saved = async {
            while (watch.changed().await).is_ok_and(|change| !change.name.is_none_or(ours)) {}
        };
        let _ = timeout(SECOND, saved).await;
        let new = load(path).await;
        if new != *last {
            sleep(MOMENT).await; // It may still be being written.
            if new == load(path).await {
                return new;
            }
        }
    }
}
// ANCHOR_END: next_version

struct Services {
    all: Vec<Service>,
    grace: Duration,
    log: Log,
}

struct Service {
    job: Rc<Job>,
    /// Dropping this tells the task to stop its processes.
    stop: Option<oneshot::Sender<()>>,
    task: Shared<JoinHandle<()>>,
}

struct Job {
    entry: Entry,
    environment: Environment,
    /// Its port is this many hundreds above the first.
    place: usize,
    grace: Duration,
    stopped: Shared<oneshot::Receiver<()>>,
}

impl Services {
    async fn change_to(&mut self, new: &Procfile) {
        // A name keeps its port, wherever its line moves. A new one takes the first that is free.
        let mut places = vec![None; new.entries.len()];
        for Service { job, .. } in &self.all {
            places.resize(places.len().max(job.place + 1), None);
            places[job.place] = new.entries.iter().find(|it| it.name == job.entry.name);
        }
        for entry in &new.entries {
            if !places.contains(&Some(entry)) {
                *places.iter_mut().find(|it| it.is_none()).expect("one each") = Some(entry);
            }
        }
        let same = |job: &Job| job.environment == new.environment;
        self.keep_only(|job| same(job) && new.entries.contains(&job.entry))
            .await;
        for (place, entry) in places.into_iter().enumerate() {
            let idle = |entry: &&Entry| self.all.iter().all(|it| it.job.entry != **entry);
            if let Some(entry) = entry.filter(idle) {
                let (stop, stopped) = oneshot::channel();
                let job = Rc::new(Job {
                    entry: entry.clone(),
                    environment: new.environment.clone(),
                    place,
                    grace: self.grace,
                    stopped: stopped.shared(),
                });
                let task = spawn(serve(Rc::clone(&job), self.log.clone()));
                let (stop, task) = (Some(stop), task.shared());
                self.all.push(Service { job, stop, task });
            }
        }
    }

    async fn keep_only(&mut self, wanted: impl Fn(&Job) -> bool) {
        let unwanted = self.all.iter_mut().filter(|service| !wanted(&service.job));
        let tasks = unwanted.map(|service| {
            service.stop = None;
            service.task.clone()
        });
        join_all(tasks).await;
        self.all.retain(|service| service.stop.is_some());
    }

    async fn announce_the_end<Never>(&mut self) -> Never {
        join_all(self.all.iter().map(|service| service.task.clone())).await;
        let news = "every command has finished; waiting for an edit, or Ctrl-C";
        self.log.note(news).await;
        future::pending().await
    }
}

// ANCHOR: serve
async fn serve(job: Rc<Job>, mut log: Log) {
    let mut running = None;
    let restarting = async {
        let (name, mut delay) = (&job.entry.name, FIRST_DELAY);
        loop {
            log.note(format!("starting {name}")).await;
            let started = Instant::now();
            let task = running.insert(spawn(run(Rc::clone(&job), log.clone())));
            let ended = task.await;
            running = None;
            let cause = match ended {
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
    select(job.stopped.clone(), pin!(restarting)).await;
    join_all(running).await;
}
// ANCHOR_END: serve

// ANCHOR: run
/// Runs the command once, until it exits or is told to stop.
async fn run(job: Rc<Job>, log: Log) -> io::Result<ExitStatus> {
    let (Entry { name, command }, environment) = (&job.entry, &job.environment);
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(command);
    for (variable, value) in environment.variables.iter() {
        shell.env(variable, value);
    }
    let port = usize::from(environment.first_port) + 100 * job.place;
    shell.env("PORT", port.to_string());
    shell.current_dir(&environment.folder).stdin(Stdio::piped());
    shell.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = shell.track_descendants(true).kill_on_drop(true).spawn()?;
    let _input = child.stdin.take(); // `wait` would close it.
    let pipes = child.stdout.take().into_iter().chain(child.stderr.take());
    let relays = join_all(pipes.map(|pipe| spawn(relay(pipe, name.clone(), log.clone()))));

    select(job.stopped.clone(), pin!(child.wait())).await;
    log.report(name, child.stop_group(libc::SIGTERM, job.grace).await);
    let _ = timeout(SECOND, relays).await; // Some other process may hold a pipe open.
    child.try_wait()?.ok_or(io::ErrorKind::TimedOut.into())
}
// ANCHOR_END: run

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

/// The way to the printer, and whether a kill has been reported.
#[derive(Clone)]
struct Log(mpsc::Sender<Vec<u8>>, Rc<Cell<bool>>);

impl Log {
    /// Waits until the printer has taken `lines`. If that has failed, they are discarded.
    async fn send(&mut self, lines: Vec<u8>) {
        let _ = self.0.send(lines).await;
    }

    async fn note(&mut self, text: impl Display) {
        self.send(format!("* {text}\n").into_bytes()).await;
    }

    /// This does not wait, so that a stalled reader cannot hold up a shutdown.
    fn report(&self, name: &str, stopped: io::Result<Stopped>) {
        let news = match stopped {
            Ok(Stopped::InTime) => return,
            Ok(Stopped::Killed) => format!("killed {name}, which was too slow after SIGTERM"),
            Err(error) => format!("cannot stop {name}: {error}"),
        };
        self.1.set(true);
        let mut log = self.clone();
        spawn(async move { log.note(news).await });
    }
}

async fn print(mut output: Stdout, mut queue: mpsc::Receiver<Vec<u8>>) -> Result<(), String> {
    while let Some(lines) = queue.next().await {
        let written = output.write(&lines).await;
        written.map_err(|error| format!("cannot print: {error}"))?;
    }
    Ok(())
}
