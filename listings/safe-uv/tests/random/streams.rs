//! The random calls for pipes, Unix sockets, terminals, children and the standard streams.

use std::io;
use std::rc::Rc;

use safe_uv::{Child, Command, Loop, Stdin, Stdio, Stdout};

use crate::{Handle, World, below, coin};

impl World {
    pub fn create_stream(self: &Rc<Self>, l: &Loop) -> io::Result<()> {
        let handle = match below(24) {
            0 if coin() => return self.spawn(l),
            2 | 3 => Handle::Stdin(Stdin::new(l)?),
            4 | 5 => Handle::Stdout(Stdout::new(l)?),
            #[cfg(unix)]
            6..9 => {
                let (master, slave) = crate::system::terminal();
                Handle::Tty(safe_uv::Tty::open(l, slave)?, master)
            }
            #[cfg(unix)]
            9..14 => {
                let (reader, writer) = io::pipe()?;
                self.add(Handle::Pipe(safe_uv::Pipe::open(l, reader)?));
                Handle::Pipe(safe_uv::Pipe::open(l, writer)?)
            }
            #[cfg(unix)]
            choice => {
                // If this is not there, or is closed, the connect fails.
                let path = self.folder.join("socket");
                if choice < 18 && !path.exists() {
                    let listener = safe_uv::UnixListener::bind(l, path, on_event!(self));
                    Handle::UnixListener(listener?)
                } else {
                    Handle::Pipe(self.request(|done| safe_uv::UnixStream::connect(l, path, done))?)
                }
            }
            #[cfg(windows)]
            _ => return Ok(()),
        };
        self.add(handle);
        Ok(())
    }

    /// The child copies its input, and so ends when that is closed.
    fn spawn(self: &Rc<Self>, l: &Loop) -> io::Result<()> {
        if below(4) == 0 {
            let mut missing = Command::new("no such program");
            assert!(
                missing
                    .stdout(Stdio::piped())
                    .spawn(l, |_, _, _| unreachable!())
                    .is_err()
            );
            return Ok(());
        }
        let mut command = Command::new(std::env::current_exe()?);
        command
            .env("ROLE", "cat")
            .new_group(coin())
            .kill_on_drop(coin());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let probe = self.probe();
        let child = command.spawn(l, move |_, child, _| {
            assert!(!child.is_closed(), "an exit after close");
            probe.called();
        })?;
        self.add(Handle::Child(child));
        Ok(())
    }

    pub fn use_child(&self, child: &Child) -> io::Result<()> {
        let pipe = match below(4) {
            0 => return child.kill(),
            1 => return child.signal_group(9),
            2 => child.take_stdin(),
            _ => child.take_stdout(),
        };
        pipe.into_iter()
            .for_each(|pipe| self.add(Handle::Pipe(pipe)));
        child.as_raw().map(drop)
    }

    /// Standard input is empty, and nothing is written to standard output.
    pub fn use_stdin(self: &Rc<Self>, input: &Stdin) -> io::Result<()> {
        match coin() {
            true => input.start_reading(on_event!(self, _)),
            false => input.resume_reading(),
        }
    }

    pub fn use_stdout(self: &Rc<Self>, output: &Stdout) -> io::Result<()> {
        output.write(Vec::new(), on_event!(self, _))
    }
}
