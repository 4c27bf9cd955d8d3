//! A Neovim module that runs a command, and hands its lines to Lua as they come.

#[allow(unsafe_code)]
mod host;

use std::ffi::OsString;
use std::mem;
use std::os::unix::process::ExitStatusExt;

use await_uv::safe_uv::error_text;
use await_uv::{Child, Command, Pipe, Stdio, spawn};
use futures_util::future::try_join3;
use mlua::{BString, Error, Function, IntoLuaMulti, Lua, MultiValue, Result, Table};

use crate::host::Callback;

fn exports(lua: &Lua) -> Result<Table> {
    lua.create_table_from([("run", lua.create_function(run)?)])
}

/// Returns a function that cancels the command, or else `nil` and why it could not start.
fn run(
    lua: &Lua,
    (words, on_lines, on_exit): (Vec<OsString>, Function, Function),
) -> Result<MultiValue> {
    let Some((program, arguments)) = words.split_first() else {
        return (mlua::Nil, "the command is empty").into_lua_multi(lua);
    };
    let child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .new_group(true)
        .kill_on_drop(true)
        .spawn();
    let child = match child {
        Ok(child) => child,
        Err(error) => {
            let cause = format!("cannot run {}: {}", program.display(), error_text(&error));
            return (mlua::Nil, cause).into_lua_multi(lua);
        }
    };
    let (on_lines, on_exit) = (Callback::new(lua, on_lines), Callback::new(lua, on_exit));
    let task = spawn(async move {
        let outcome = follow(child, &on_lines).await;
        let error = outcome.as_ref().err().map(Error::to_string);
        let _ = on_exit.call((error, outcome.ok())).await;
    });
    let cancel = lua.create_function(move |_, ()| {
        task.abort();
        Ok(())
    })?;
    cancel.into_lua_multi(lua)
}

/// Forwards both outputs to their ends, and gives the exit status as a shell would.
async fn follow(mut child: Child, on_lines: &Callback) -> Result<i32> {
    let [stdout, stderr] = [child.stdout.take(), child.stderr.take()]
        .map(|pipe| forward(pipe.expect("a piped output"), on_lines));
    let (status, (), ()) = try_join3(async { Ok(child.wait().await?) }, stdout, stderr).await?;
    Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}

// ANCHOR: forward
async fn forward(mut pipe: Pipe, on_lines: &Callback) -> Result<()> {
    let mut lines = Lines::default();
    while let Some(whole) = pipe.read().await?.map(|bytes| lines.split(&bytes)) {
        if !whole.is_empty() {
            // Nothing more is read until the editor has taken these.
            on_lines.call(whole).await?;
        }
    }
    if !lines.unfinished.is_empty() {
        on_lines.call(lines.split(b"\n")).await?;
    }
    Ok(())
}
// ANCHOR_END: forward

/// Cuts reads into lines. They stay bytes, since a buffer can hold text that is not UTF-8.
#[derive(Default)]
struct Lines {
    unfinished: Vec<u8>,
    past_first: bool,
}

impl Lines {
    /// The lines that `bytes` completes, without their ends or a byte order mark.
    fn split(&mut self, bytes: &[u8]) -> Vec<BString> {
        let mut whole = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if let Some(line) = self.unfinished.strip_suffix(b"\n") {
                let mut line = line.strip_suffix(b"\r").unwrap_or(line);
                if !mem::replace(&mut self.past_first, true) {
                    line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
                }
                whole.push(line.into());
                self.unfinished.clear();
            }
        }
        whole
    }
}
