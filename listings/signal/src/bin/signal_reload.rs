//! Holds the settings in FILE, and reads them again on SIGHUP: `signal_reload FILE`.
//!
//! SIGUSR1 prints the settings in force. SIGINT and SIGTERM end the program.
//!
//! Unix only: on Windows, SIGHUP means that the console is closing.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::time::Duration;

use await_uv::{Shutdown, Signal, Stdout, block_on, sleep, spawn_blocking, timeout};
use futures::future::join;
use futures::lock::Mutex;
use futures::{FutureExt, select_biased};

const MAX_BYTES: usize = 64 * 1024;
/// How long a stop waits for a reload, or for the reader of the log.
const DRAIN: Duration = Duration::from_secs(2);

type Settings = BTreeMap<String, String>;

fn main() -> ExitCode {
    let [path] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        let _ = writeln!(io::stderr(), "usage: signal_reload FILE");
        return ExitCode::from(2);
    };
    let served = load(path.as_ref()).and_then(|first| block_on(serve(path.into(), first))?);
    if let Err(error) = served {
        let _ = writeln!(io::stderr(), "signal_reload: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn serve(path: PathBuf, first: Settings) -> io::Result<()> {
    let (mut hangup, mut query) = (Signal::new(libc::SIGHUP)?, Signal::new(libc::SIGUSR1)?);
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let (settings, log) = (RefCell::new(first), Mutex::new(Stdout::new()?));
    let mut errors = Stdout::stderr()?;
    // A service carries on when writing to its log fails.
    let show = async |label| {
        let line = format!("{label}: {:?}\n", settings.borrow());
        let _ = log.lock().await.write(line.as_bytes()).await;
    };
    // ANCHOR: heard
    let stop = shutdown.requested().shared();
    let heard = async |signal: &mut Signal| {
        select_biased! {
            _ = stop.clone() => false,
            () = signal.recv().fuse() => true,
        }
    };
    // ANCHOR_END: heard
    // ANCHOR: reloads
    let reloads = async {
        show("started").await;
        while heard(&mut hangup).await {
            let path = path.clone();
            match spawn_blocking(move || load(&path)).await {
                Ok(new) => {
                    settings.replace(new);
                    show("reloaded").await;
                }
                Err(error) => {
                    let line = format!("signal_reload: not reloaded: {error}\n");
                    let _ = errors.write(line.as_bytes()).await;
                }
            }
        }
    };
    // ANCHOR_END: reloads
    let queries = async {
        while heard(&mut query).await {
            show("in force").await;
        }
    };
    // ANCHOR: deadline
    select_biased! {
        _ = join(reloads, queries).fuse() => return Ok(()),
        () = stop.clone().then(|_| sleep(DRAIN)).fuse() => {}
    }
    let last_words = errors.write(b"signal_reload: gave up waiting for a file\n");
    let _ = timeout(Duration::from_secs(1), last_words).await;
    process::exit(1)
    // ANCHOR_END: deadline
}

/// Reads settings, and names the file in any error.
fn load(path: &Path) -> io::Result<Settings> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .and_then(|_| parse(&bytes).map_err(io::Error::other))
        .map_err(|error| io::Error::new(error.kind(), format!("{path:?}: {error}")))
}

fn parse(bytes: &[u8]) -> Result<Settings, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("larger than {MAX_BYTES} bytes"));
    }
    let text = std::str::from_utf8(bytes).map_err(|_| "not UTF-8")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut settings = Settings::new();
    for (line, number) in text.split(['\n', '\r']).map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = line.split_once('=').unwrap_or_default();
        let (name, value) = (name.trim(), value.trim());
        let is_allowed = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        if name.is_empty() || !name.chars().all(is_allowed) {
            return Err(format!("line {number} is not NAME = VALUE: {line:?}"));
        }
        if value.contains(" #") || value.contains("\t#") {
            return Err(format!("line {number}: a comment needs a line of its own"));
        }
        if value.starts_with(['"', '\'']) {
            return Err(format!("line {number}: write the value without quotes"));
        }
        if settings.insert(name.into(), value.into()).is_some() {
            return Err(format!("line {number} sets {name} again"));
        }
    }
    if settings.is_empty() {
        return Err("no settings".into());
    }
    Ok(settings)
}
