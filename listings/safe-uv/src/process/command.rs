//! Describing a child, and starting it.

use std::ffi::{CString, OsStr, OsString, c_char};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{env, io, mem, ptr};

use libuv_sys2::{
    uv_process_flags_UV_PROCESS_DETACHED as UV_PROCESS_DETACHED, uv_process_options_t,
};

use crate::process::family::{self, Family};
use crate::{Child, Loop, Stdio};

/// A program to run, built like [`std::process::Command`].
///
/// ```
/// use safe_uv::{Command, Loop, Stdio};
///
/// let event_loop = Loop::new()?;
/// let (shell, option) = if cfg!(windows) { ("cmd", "/c") } else { ("sh", "-c") };
/// let child = Command::new(shell)
///     .args([option, "echo hello"])
///     .stdout(Stdio::piped())
///     .spawn(&event_loop, |_, _, status| assert!(status.success()))?;
/// let output = child.take_stdout().expect("a pipe");
/// output.start_reading(|_, _, bytes| println!("{bytes:?}"))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Command {
    /// The program comes first.
    arguments: Vec<OsString>,
    inherits_variables: bool,
    /// In order. `None` removes a variable.
    changes: Vec<(OsString, Option<OsString>)>,
    directory: Option<PathBuf>,
    stdio: [Stdio; 3],
    new_group: bool,
    track_descendants: bool,
    kill_on_drop: bool,
}

impl Command {
    /// A command that inherits the environment, the directory and the three standard descriptors.
    /// A name without a directory is looked up in the child's `PATH`. No shell is involved.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            arguments: vec![program.as_ref().into()],
            inherits_variables: true,
            changes: Vec::new(),
            directory: None,
            stdio: [Stdio::inherit(), Stdio::inherit(), Stdio::inherit()],
            new_group: false,
            track_descendants: false,
            kill_on_drop: false,
        }
    }

    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(&mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        let arguments = arguments.into_iter().map(|each| each.as_ref().into());
        self.arguments.extend(arguments);
        self
    }

    /// Sets an environment variable.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        let value = Some(value.as_ref().into());
        self.changes.push((name.as_ref().into(), value));
        self
    }

    /// Removes an environment variable.
    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.changes.push((name.as_ref().into(), None));
        self
    }

    /// Removes every environment variable, except those that a Windows program cannot do without.
    pub fn env_clear(&mut self) -> &mut Self {
        self.inherits_variables = false;
        self.changes.clear();
        self
    }

    /// Sets the child's working directory.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.directory = Some(directory.as_ref().into());
        self
    }

    /// Sets the child's standard input.
    pub fn stdin(&mut self, stdio: impl Into<Stdio>) -> &mut Self {
        self.stdio[0] = stdio.into();
        self
    }

    /// Sets the child's standard output.
    pub fn stdout(&mut self, stdio: impl Into<Stdio>) -> &mut Self {
        self.stdio[1] = stdio.into();
        self
    }

    /// Sets the child's standard error.
    pub fn stderr(&mut self, stdio: impl Into<Stdio>) -> &mut Self {
        self.stdio[2] = stdio.into();
        self
    }

    /// Makes the child lead a new session and process group, which its own children join.
    /// [`Child::signal_group`] then reaches them all, and the terminal's Ctrl-C reaches none.
    ///
    /// On Windows this is also what lets a child outlive your process.
    pub fn new_group(&mut self, new_group: bool) -> &mut Self {
        self.new_group = new_group;
        self
    }

    /// Like [`new_group`](Self::new_group), but on Linux the group also counts the descendants
    /// that leave it, as `timeout`, `setsid` and daemons do. Elsewhere the two are the same.
    ///
    /// Each use of the group then reads `/proc`, to find them by their session, their parents and
    /// a variable added to the child's environment. Only a process that sheds all three is missed.
    pub fn track_descendants(&mut self, track_descendants: bool) -> &mut Self {
        self.track_descendants = track_descendants;
        self
    }

    /// Makes closing the [`Child`] kill it, with its group if it leads one. At first this is off.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Self {
        self.kill_on_drop = kill_on_drop;
        self
    }

    /// Starts the child, and calls `on_exit` when it has ended. Its pipes may still hold output then.
    /// On Linux this unblocks `SIGCHLD` on this thread, since that brings the news.
    ///
    /// # Errors
    /// `NotFound` if the program or the directory is missing, and so on. `InvalidInput` for a
    /// zero byte in any text, and on Windows for a batch file, whose arguments cannot be quoted.
    /// Nothing is left to clean up.
    pub fn spawn<F>(&mut self, event_loop: &Loop, on_exit: F) -> io::Result<Child>
    where
        F: FnOnce(&Loop, &Child, ExitStatus) + 'static,
    {
        if event_loop
            .inner()
            .guest
            .as_ref()
            .is_some_and(|guest| !guest.may_spawn.get())
        {
            event_loop.refuse_guest("child processes")?;
        }
        if cfg!(windows) && is_batch_file(&self.arguments[0]) {
            return Err(invalid("a batch file must be run through cmd"));
        }
        let mut arguments = Strings::new(&self.arguments)?;
        let family = (self.track_descendants && family::can_be_found()).then(Family::new);
        let variables = self.variables(family::marks(family.as_ref()))?;
        let found = on_path(&self.arguments[0], variables.as_deref());
        let found = Strings::new(found.as_slice())?;
        let mut variables = variables.as_deref().map(Strings::new).transpose()?;
        let directory = Strings::new(self.directory.as_slice())?;
        let prepare = |slot: usize| self.stdio[slot].prepare(event_loop, slot as _);
        let mut prepared = [prepare(0)?, prepare(1)?, prepare(2)?];
        let mut containers = prepared.each_ref().map(|each| each.container);

        // SAFETY: zero is every option's default.
        let mut options: uv_process_options_t = unsafe { mem::zeroed() };
        options.file = Some(found.pointers[0])
            .filter(|file| !file.is_null())
            .unwrap_or(arguments.pointers[0]);
        options.args = arguments.pointers.as_mut_ptr();
        options.env = variables
            .as_mut()
            .map_or(ptr::null_mut(), |all| all.pointers.as_mut_ptr());
        options.cwd = directory.pointers[0];
        (options.stdio, options.stdio_count) = (containers.as_mut_ptr(), 3);
        if self.new_group || self.track_descendants {
            options.flags = UV_PROCESS_DETACHED as _;
        }
        let pipes = prepared.each_mut().map(|each| each.ours.take());
        // SAFETY: all that the options point to outlives the call, and `prepare` made the containers.
        unsafe {
            Child::spawn(
                event_loop,
                options,
                pipes,
                family,
                self.kill_on_drop,
                Box::new(on_exit),
            )
        }
    }

    /// The child's environment, as `NAME=value`, unless it is simply ours.
    fn variables(&self, marks: Vec<String>) -> io::Result<Option<Vec<OsString>>> {
        if self.inherits_variables && self.changes.is_empty() && marks.is_empty() {
            return Ok(None);
        }
        let mut variables = Vec::new();
        if self.inherits_variables {
            variables.extend(env::vars_os());
        }
        for (name, value) in &self.changes {
            if name.is_empty() || name.as_encoded_bytes().contains(&b'=') {
                return Err(invalid("a variable's name is empty or contains `=`"));
            }
            let same =
                |other: &OsStr| other == name || cfg!(windows) && other.eq_ignore_ascii_case(name);
            variables.retain(|(other, _)| !same(other));
            variables.extend(value.clone().map(|value| (name.clone(), value)));
        }
        let join = |(name, value)| [name, value].join(OsStr::new("="));
        let marks = marks.into_iter().map(Into::into);
        Ok(Some(variables.into_iter().map(join).chain(marks).collect()))
    }
}

/// C strings, and a list of them that ends with a null pointer.
struct Strings {
    pointers: Vec<*mut c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    fn new(texts: &[impl AsRef<OsStr>]) -> io::Result<Self> {
        let convert = |text: &OsStr| CString::new(text.as_encoded_bytes());
        let owned: Result<Vec<_>, _> = texts.iter().map(|text| convert(text.as_ref())).collect();
        let owned = owned.map_err(|_| invalid("the command contains a zero byte"))?;
        let pointers = owned.iter().map(|text| text.as_ptr().cast_mut());
        Ok(Self {
            pointers: pointers.chain([ptr::null_mut()]).collect(),
            _owned: owned,
        })
    }
}

/// Where `program` is, if that is plain to see. libuv would start a process for each folder that it tries.
#[cfg(unix)]
fn on_path(program: &OsStr, variables: Option<&[OsString]>) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let path = match variables {
        Some(all) => OsStr::from_bytes(
            all.iter()
                .find_map(|it| it.as_bytes().strip_prefix(b"PATH="))?,
        )
        .into(),
        None => env::var_os("PATH")?,
    };
    let is_searched = !program.as_bytes().contains(&b'/');
    let folders = env::split_paths(&path).take_while(|folder| is_searched && folder.is_absolute());
    let file = folders
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())?;
    let name = CString::new(file.as_os_str().as_bytes()).ok()?;
    // SAFETY: the name is a C string.
    (unsafe { libc::access(name.as_ptr(), libc::X_OK) } == 0).then_some(file)
}

#[cfg(windows)]
fn on_path(_: &OsStr, _: Option<&[OsString]>) -> Option<PathBuf> {
    None
}

/// Windows ignores dots and spaces at the end of a name.
fn is_batch_file(program: &OsStr) -> bool {
    let name = program.to_string_lossy().to_ascii_lowercase();
    let name = name.trim_end_matches(['.', ' ']);
    name.ends_with(".bat") || name.ends_with(".cmd")
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}
