//! Running a transcript's commands in a scratch folder.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use regex_lite::Regex;

use super::Programs;
use super::format::{Step, Transcript};
use crate::{Running, time_limit, valgrind};

/// A copy of `recorded` that holds what its commands print now.
pub(super) fn run(recorded: &Transcript, programs: &Programs) -> Result<Transcript, String> {
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let limit = recorded.limit.unwrap_or_else(time_limit);
    let mut session =
        Session::new(scratch.path(), programs, limit).map_err(|error| error.to_string())?;
    let work = session.directory.to_string_lossy().into_owned();

    for tool in &recorded.needs {
        session
            .hidden(&format!("command -v {tool}"))
            .map_err(|_| format!("{tool} is not installed; `cargo xtask test` installs it"))?;
    }
    for command in &recorded.setup {
        session.hidden(command)?;
    }

    let mut actual = recorded.clone();
    for step in &mut actual.steps {
        if programs.under_wine && step.command.starts_with("kill ") {
            // Wine 8's server can crash if a program dies just as one of its sockets has an event.
            thread::sleep(Duration::from_millis(200));
        }
        step.output = session.step(step)?;
        step.output
            .retain(|line| !recorded.omit.iter().any(|omit| omit.is_match(line)));
        step.output
            .retain(|line| !is_valgrind_noise(line, &recorded.program));
        for line in &mut step.output {
            *line = line.replace(&work, "/tmp/demo");
            if programs.under_wine {
                *line = line
                    .trim_end_matches('\r')
                    .replace(&work.replace('/', "\\"), r"\tmp\demo");
            }
        }
    }
    if session.job.is_some() {
        return Err("a job started with `&` needs a `$ wait`".into());
    }
    Ok(actual)
}

/// Whether `line` is a part of valgrind's report that changes with the toolchain:
/// a stack frame outside the program and libuv, or a closing remark.
fn is_valgrind_noise(line: &str, program: &str) -> bool {
    let Some((_, report)) = line
        .strip_prefix("==")
        .and_then(|rest| rest.split_once("=="))
    else {
        return false;
    };
    let report = report.trim();
    let is_frame = report.starts_with("at 0x") || report.starts_with("by 0x");
    let is_ours = report.contains(&format!("({program}.rs:")) || report.contains(": uv_");
    (is_frame && !is_ours) || report.is_empty() || report.starts_with("Exit program on first error")
}

struct Session {
    directory: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    limit: Duration,
    /// The command that was started with `&`.
    job: Option<Running>,
}

impl Session {
    fn new(scratch: &Path, programs: &Programs, limit: Duration) -> io::Result<Self> {
        let (bin, directory) = (scratch.join("bin"), scratch.join("work"));
        fs::create_dir(&bin)?;
        fs::create_dir(&directory)?;
        for (name, executable) in &programs.executables {
            if programs.under_valgrind || programs.under_wine {
                let script = if programs.under_wine {
                    "under-wine"
                } else {
                    "under-valgrind"
                };
                // A link to a committed script: one written here could still be
                // open in another test's fork, and then cannot be executed.
                symlink(
                    Path::new(env!("CARGO_MANIFEST_DIR")).join(script),
                    bin.join(name),
                )?;
                symlink(executable, bin.join(format!("{name}.real")))?;
            } else {
                symlink(executable, bin.join(name))?;
            }
        }

        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([bin].into_iter().chain(env::split_paths(&inherited)));
        let mut environment = vec![
            ("PATH", path.map_err(io::Error::other)?),
            ("LC_ALL", "C".into()),
            ("CRATE", programs.crate_dir.clone().into()),
            ("VALGRIND_COMMAND", valgrind::COMMAND.join("\n").into()),
        ];
        if programs.built_by_skeptic {
            environment.push(("AS_LISTING", "1".into()));
        }
        Ok(Self {
            directory,
            environment,
            limit,
            job: None,
        })
    }

    fn start(&self, line: &str) -> Running {
        let mut bash = Command::new("bash");
        bash.args(["-c", line])
            .current_dir(&self.directory)
            .stdin(Stdio::null());
        for name in [
            "RUST_BACKTRACE",
            "UV_THREADPOOL_SIZE",
            "CARGO_TARGET_DIR",
            "CARGO_TERM_COLOR",
            // These would send curl's requests off loopback.
            "http_proxy",
            "https_proxy",
            "HTTPS_PROXY",
            "all_proxy",
            "ALL_PROXY",
        ] {
            bash.env_remove(name);
        }
        bash.envs(self.environment.iter().cloned());
        Running::merged(bash, line, self.limit)
    }

    /// Runs a command that the page does not show. It must succeed.
    fn hidden(&self, line: &str) -> Result<(), String> {
        let finished = self.start(line).wait();
        if finished.status.success() {
            return Ok(());
        }
        Err(format!(
            "`{line}` failed: {}",
            String::from_utf8_lossy(&finished.stdout)
        ))
    }

    fn step(&mut self, step: &Step) -> Result<Vec<String>, String> {
        if let Some(folder) = step.command.strip_prefix("cd ") {
            self.directory.push(folder);
            return Ok(Vec::new());
        }
        if step.command == "wait" {
            return finish(
                self.job
                    .take()
                    .ok_or("`wait` without a job started with `&`")?,
            );
        }

        let mut output = if let Some(line) = step.command.strip_suffix(" &") {
            vec![self.start_job(line)?]
        } else if let Some(until) = &step.until {
            let mut output = lines_until(&mut self.start(&step.command), until);
            output.push("[stopped here]".into());
            output
        } else {
            finish(self.start(&step.command))?
        };
        if let Some(awaited) = &step.awaits {
            let job = self
                .job
                .as_mut()
                .ok_or("`await` without a job started with `&`")?;
            output.extend(lines_until(job, awaited));
        }
        Ok(output)
    }

    /// Starts the background job, and waits for its first line.
    fn start_job(&mut self, line: &str) -> Result<String, String> {
        if self.job.is_some() {
            return Err("only one job can run in the background".into());
        }
        let mut job = self.start(line);
        let first = job.read_line();
        self.environment.push(("PID", job.pid().to_string().into()));
        if let Some((_, port)) = first.rsplit_once(':') {
            self.environment.push(("PORT", port.into()));
        }
        self.job = Some(job);
        Ok(first)
    }
}

fn lines_until(running: &mut Running, last: &Regex) -> Vec<String> {
    let mut lines = Vec::new();
    while !lines
        .last()
        .is_some_and(|line: &String| last.is_match(line))
    {
        lines.push(running.read_line());
    }
    lines
}

fn finish(running: Running) -> Result<Vec<String>, String> {
    let finished = running.wait();
    let text = String::from_utf8_lossy(&finished.stdout);
    if let Some(line) = text
        .lines()
        .find(|line| line.ends_with(": command not found"))
    {
        return Err(format!("not a known program: {line}"));
    }
    Ok(text
        .lines()
        .map(String::from)
        .chain(ending(finished.status))
        .collect())
}

/// The last line of a command that did not exit with status 0.
fn ending(status: ExitStatus) -> Option<String> {
    let signal = match (status.code(), status.signal()) {
        (Some(0), _) | (None, None) => return None,
        (Some(code), _) => return Some(format!("[exit status {code}]")),
        (_, Some(libc::SIGABRT)) => "SIGABRT".to_owned(),
        (_, Some(libc::SIGHUP)) => "SIGHUP".to_owned(),
        (_, Some(libc::SIGINT)) => "SIGINT".to_owned(),
        (_, Some(libc::SIGKILL)) => "SIGKILL".to_owned(),
        (_, Some(libc::SIGPIPE)) => "SIGPIPE".to_owned(),
        (_, Some(libc::SIGSEGV)) => "SIGSEGV".to_owned(),
        (_, Some(libc::SIGTERM)) => "SIGTERM".to_owned(),
        (_, Some(other)) => format!("signal {other}"),
    };
    Some(format!("[killed by {signal}]"))
}
