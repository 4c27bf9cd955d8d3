//! Reads a Procfile, and the `.env` beside it.

#![cfg(unix)]
#![forbid(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use await_uv::fs;
use dotenv::{EnvLoader, EnvMap, EnvSequence};

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone, PartialEq)]
pub struct Procfile {
    pub entries: Vec<Entry>,
    pub environment: Environment,
}

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub name: String,
    pub command: OsString,
}

/// What all the commands share.
#[derive(Clone, PartialEq)]
pub struct Environment {
    pub folder: PathBuf,
    pub variables: EnvMap,
    pub first_port: u16,
}

/// An error names the file, and the line if there is one.
pub async fn load(path: &Path) -> Result<Procfile, String> {
    let text = read(path).await.map_err(|error| about(path, error))?;
    let entries = parse(&text).map_err(|error| about(path, error))?;
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let dotenv = path.with_file_name(".env");
    let variables = variables(&dotenv).await.map_err(|e| about(&dotenv, e))?;
    let ports = [variables.get("PORT").cloned(), env::var("PORT").ok()];
    let port = ports.into_iter().flatten().find(|port| !port.is_empty());
    let port = port.as_deref().unwrap_or("5000").trim();
    let first_port = (port.parse()).map_err(|_| format!("PORT is {port:?}, not 0 to 65535"))?;
    let environment = Environment {
        folder,
        variables,
        first_port,
    };
    Ok(Procfile {
        entries,
        environment,
    })
}

fn about(path: &Path, error: impl Display) -> String {
    // The later lines of an error in `.env` quote it, and it holds secrets.
    let error = error.to_string();
    let cause = error.lines().next().unwrap_or_default();
    format!("{}: {cause}", path.to_string_lossy().escape_debug())
}

async fn read(path: &Path) -> io::Result<Vec<u8>> {
    // A read from a named pipe could hold a thread of the pool for ever.
    let found = fs::metadata(path).await?;
    if !found.is_file() || found.len() > LARGEST_FILE {
        return Err(io::Error::other("not a regular file of at most 1 MiB"));
    }
    fs::read(path).await
}

async fn variables(path: &Path) -> io::Result<EnvMap> {
    // Python's virtual environments are often folders of this name.
    match fs::metadata(path).await {
        Ok(found) if found.is_dir() => return Ok(EnvMap::new()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(EnvMap::new()),
        _ => {}
    }
    let text = read(path).await?;
    let loader = EnvLoader::with_reader(&text[..]).sequence(EnvSequence::InputOnly);
    loader.load().map_err(io::Error::other)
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
