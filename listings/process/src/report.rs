//! How a tool ends, and what it says.

use std::env;
use std::ffi::{OsString, c_int};
use std::io;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use await_uv::safe_uv::error_text;
use await_uv::{Stdout, block_on, timeout};
use support::complain;

/// Why a tool ends without its command's status.
pub enum Abort {
    /// An exit status, and a message.
    Error(u8, String),
    /// We were told to end.
    Signal(c_int),
}

impl Abort {
    /// For `map_err`: says what was being done, and chooses the status.
    pub fn with(status: u8, doing: &str) -> impl Fn(io::Error) -> Self {
        move |error| Self::Error(status, format!("{doing}: {}", error_text(&error)))
    }
}

impl From<io::Error> for Abort {
    fn from(error: io::Error) -> Self {
        Self::Error(1, error_text(&error))
    }
}

/// Gives `tool` the arguments, and ends as it says. By then no loop holds up a signal.
pub fn conclude(name: &str, tool: fn(Vec<OsString>) -> Result<u8, Abort>) -> ExitCode {
    ExitCode::from(match tool(env::args_os().skip(1).collect()) {
        Ok(status) => status,
        Err(Abort::Error(status, message)) => {
            complain(format!("{name}: {message}"));
            status
        }
        Err(Abort::Signal(number)) => {
            // A shell ends its script at Ctrl-C only if the command died of the signal.
            #[cfg(unix)]
            let _ = await_uv::safe_uv::Signal::raise(number);
            128 + number as u8
        }
    })
}

/// `block_on` for a tool that runs a command, which without a loop it cannot.
pub fn on_loop<T: 'static>(
    work: impl Future<Output = Result<T, Abort>> + 'static,
) -> Result<T, Abort> {
    block_on(work).map_err(Abort::with(126, "cannot make a loop"))?
}

pub fn usage(synopsis: &str) -> Result<u8, Abort> {
    complain(format!("usage: {synopsis}"));
    Ok(2)
}

/// Writes a line to standard error, but does not let a full one hold up the tool.
pub async fn warn(message: &str) {
    if let Ok(mut errors) = Stdout::stderr() {
        let line = format!("{message}\n");
        let _ = timeout(Duration::from_secs(1), errors.write(line.as_bytes())).await;
    }
}

/// The status and the signal, as libuv reports them: one of the two is 0.
pub fn ending(status: ExitStatus) -> (u32, c_int) {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return (0, signal);
    }
    (status.code().unwrap_or(0) as u32, 0)
}

/// One number for both endings, as a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    match ending(status) {
        (status, 0) => u8::try_from(status).unwrap_or(u8::MAX), // it has 32 bits on Windows
        (_, signal) => 128 + signal as u8,
    }
}
