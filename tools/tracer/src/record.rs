//! Running a traceable program, until it ends or is stopped.

use std::ffi::{OsString, c_int};
use std::io::{self, IsTerminal, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use trace::{DEFAULT_SECONDS, Phase, Step, Trace};

use crate::build::Traceable;
use crate::follow::Follower;
use crate::ring::{self, Ring};
use crate::symbols::Symbols;

/// How long a program has to end by itself after Ctrl-C.
const GRACE: Duration = Duration::from_secs(5);
/// How long output may wait for its step to end.
const SILENCE: Duration = Duration::from_millis(300);

pub struct Run<'a> {
    pub arguments: &'a [OsString],
    pub seconds: u64,
    /// Set to send the program SIGINT.
    pub interrupted: &'a AtomicBool,
    /// Runs it there with no input, and not in this process's folder with this process's input.
    pub folder: Option<&'a Path>,
}

enum End {
    Exited(ExitStatus),
    TimeLimit,
    /// By SIGINT's default action.
    Interrupted,
    /// It caught SIGINT, and went on.
    Refused,
}

/// Returns a flag that SIGINT and SIGTERM set, in place of ending this process.
pub fn catch_interrupts() -> &'static AtomicBool {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as *const () as usize) };
    }
    &INTERRUPTED
}

impl Traceable {
    /// Runs the program, and hands over each step once it is final.
    pub fn record(&self, run: &Run, mut on_step: impl FnMut(&Step)) -> Result<Trace> {
        let mut symbols = Symbols::new(&self.executable, &self.own_code)?;
        let ring = Ring::new(&symbols.own_map())?;
        let mut follower = Follower::new(symbols);
        let mut program = Program::start(&self.executable, run, &ring)
            .with_context(|| format!("cannot run {}", self.name))?;

        let mut reported = 0;
        let mut report = |follower: &Follower| {
            let steps = &follower.folder.steps;
            steps[reported..].iter().for_each(&mut on_step);
            reported = steps.len();
        };
        let start = Instant::now();
        let (mut interrupted, mut last_heard) = (None, start);
        let end = loop {
            let status = program.child.try_wait()?;
            if interrupted.is_none() && run.interrupted.load(Ordering::Relaxed) {
                interrupted = Some(Instant::now());
                program.interrupt();
            }
            match (status, interrupted) {
                (Some(it), Some(_)) if it.signal() == Some(libc::SIGINT) => break End::Interrupted,
                (Some(status), _) => break End::Exited(status),
                (None, Some(since)) if since.elapsed() > GRACE => break End::Refused,
                (None, None) if start.elapsed().as_secs() >= run.seconds => break End::TimeLimit,
                _ => {}
            }
            let start = Instant::now();
            if program.read(&ring, &mut follower)? {
                last_heard = start;
            } else if last_heard.elapsed() > SILENCE {
                follower.folder.pause();
            }
            report(&follower);
            // Batches are cheaper than single records, for both sides.
            thread::sleep(Duration::from_millis(2).saturating_sub(start.elapsed()));
        };
        let time = ring::now();
        program.kill(!matches!(end, End::Exited(_)));
        program.read(&ring, &mut follower)?;

        let ending = describe(&end, run.seconds, time, &mut follower);
        follower.finish();
        report(&follower);
        let arguments = run.arguments.iter().map(|it| it.display().to_string());
        Ok(Trace {
            command: [self.name.clone()].into_iter().chain(arguments).collect(),
            seconds: Some(run.seconds).filter(|&seconds| seconds != DEFAULT_SECONDS),
            ending,
            succeeded: matches!(end, End::Exited(status) if status.success()),
            steps: follower.folder.steps,
            findings: follower.findings.into_vec(),
            sources: follower.symbols.sources,
        })
    }
}

struct Program {
    child: Child,
    /// What the hooks do not catch: the output of the C library, and of children.
    output: PipeReader,
    /// If so, it gets Ctrl-C from the terminal. If not, it has a process group of its own.
    shares_terminal: bool,
}

impl Program {
    fn start(executable: &Path, run: &Run, ring: &Ring) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        let fd = ring.file.as_raw_fd();
        let mut command = Command::new(executable);
        command.args(run.arguments).env("TRACER_FD", fd.to_string());
        command.stdout(writer.try_clone()?).stderr(writer);
        if let Some(folder) = run.folder {
            command.current_dir(folder).stdin(Stdio::null());
        }
        let shares_terminal = run.folder.is_none() && io::stdin().is_terminal();
        if !shares_terminal {
            command.process_group(0);
        }
        // SAFETY: these are plain system calls, which are allowed after a fork.
        unsafe {
            command.pre_exec(move || {
                libc::fcntl(fd, libc::F_SETFD, 0);
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            });
        }
        Ok(Self {
            child: command.spawn()?,
            output,
            shares_terminal,
        })
    }

    /// Says whether there were any records.
    fn read(&mut self, ring: &Ring, follower: &mut Follower) -> io::Result<bool> {
        // Counted first, so that every record that is older than these bytes comes before them.
        let mut unread: c_int = 0;
        // SAFETY: the descriptor is open, and FIONREAD writes one integer.
        unsafe { libc::ioctl(self.output.as_raw_fd(), libc::FIONREAD, &mut unread) };
        let mut heard = false;
        ring.drain(|record| {
            heard = true;
            follower.take(record);
        });
        let mut bytes = vec![0; unread as usize];
        self.output.read_exact(&mut bytes)?;
        follower.folder.output(&bytes, None);
        if follower.folder.full.is_some() {
            ring.be_brief();
        }
        Ok(heard)
    }

    fn signal_group(&self, signal: c_int) {
        // SAFETY: the call takes only integers. The group's id is the program's own.
        unsafe { libc::killpg(self.child.id() as i32, signal) };
    }

    fn interrupt(&self) {
        if !self.shares_terminal {
            self.signal_group(libc::SIGINT);
        }
    }

    fn kill(&mut self, with_children: bool) {
        if with_children && !self.shares_terminal {
            self.signal_group(libc::SIGKILL);
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn describe(end: &End, seconds: u64, time: u64, follower: &mut Follower) -> String {
    let place = match follower.phase() {
        Phase::Main => "outside uv_run".to_owned(),
        phase => format!("in the {phase} phase"),
    };
    let mut ending = match end {
        End::Exited(status) => match status.code() {
            Some(code) => format!("The program exited with status {code}."),
            None => {
                let signal = status.to_string().replace("signal:", "signal");
                format!("The program was killed {place} by {signal}.")
            }
        },
        End::TimeLimit => format!("The trace was cut at its limit of {seconds} s, {place}."),
        End::Interrupted => format!("The program was interrupted {place}."),
        End::Refused => format!("The program was still running {GRACE:?} after Ctrl-C, {place}."),
    };
    if !matches!(end, End::Exited(_)) {
        for holders in follower.cut(time, matches!(end, End::Refused)) {
            ending += &format!("\nThe loop was still serving, kept alive by {holders}.");
        }
    }
    if let Some(limit) = &follower.folder.full {
        ending += &format!("\nThe steps stop after {limit}, but the findings cover the whole run.");
    }
    ending
}
