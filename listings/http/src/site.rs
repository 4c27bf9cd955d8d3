//! What is served and to whom, and where problems are reported.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use crate::PATIENCE;

pub struct Settings {
    pub folder: PathBuf,
    pub address: SocketAddr,
    pub patience: Duration,
    /// The names to answer to besides the loopback's, or `None` for any name.
    hosts: Option<String>,
    pub(crate) serves_hidden: bool,
    pub uses_sendfile: bool,
}

/// What the loop and the pool share.
pub struct Site {
    pub settings: Settings,
    pub printer: mpsc::SyncSender<Print>,
}

pub type Print = Box<dyn FnOnce() + Send>;

/// From the arguments and the environment, or `None` if those are wrong.
pub fn settings() -> Option<Settings> {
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
        uses_sendfile: env::var_os("SENDFILE").is_some_and(|value| value == "1"),
    })
}

pub fn print_error(problem: impl Display) {
    let _ = writeln!(io::stderr(), "http_file_server: {problem}");
}

pub fn context(what: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{what}: {error}"))
}

impl Site {
    /// Never waits. If standard error has fallen far behind, the line is dropped.
    pub fn report(&self, problem: impl Display) {
        let line = problem.to_string();
        let _ = self.printer.try_send(Box::new(|| print_error(line)));
    }
}

impl Settings {
    pub(crate) fn answers_to(&self, host: &str) -> bool {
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
