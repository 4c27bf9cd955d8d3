//! From a target to a file beneath the folder.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use percent_encoding::percent_decode_str;

use crate::body::On;
use crate::{Body, Settings};

pub(crate) enum Found {
    File(Body),
    /// A folder, asked for without its final slash.
    Folder,
}

pub(crate) fn find(settings: &Settings, encoded: &str, on: On) -> io::Result<Found> {
    // The dot makes `/a` into `./a`, so that no path is absolute.
    let mut bytes = vec![b'.'];
    bytes.extend(percent_decode_str(encoded));
    if bytes.contains(&0) {
        return Err(ErrorKind::InvalidInput.into());
    }
    let mut path = path_from(bytes)?;

    if encoded.ends_with('/') {
        path.push("index.html");
    }
    if let On::Loop = on {
        // This follows no link, so the names that we can see are all that there are.
        let is_allowed = settings.serves_hidden || !path.iter().skip(1).any(is_hidden);
        let body = is_allowed.then(|| Body::open_cached(&settings.folder, path));
        return body
            .flatten()
            .map(Found::File)
            .ok_or(ErrorKind::WouldBlock.into());
    }
    // ANCHOR: find
    let root = Dir::open_ambient_dir(&settings.folder, ambient_authority())?;
    if !settings.serves_hidden && refuse_hidden(&root, &path, &mut PathBuf::new(), &mut 0)? {
        return Body::open(&root, path).map(Found::File);
    }
    let metadata = root.metadata(&path)?;
    if metadata.is_file() {
        Body::open(&root, path).map(Found::File)
    } else if metadata.is_dir() && !encoded.ends_with('/') {
        Ok(Found::Folder)
    } else {
        Err(ErrorKind::NotFound.into())
    }
    // ANCHOR_END: find
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") && name != ".well-known"
}

#[cfg(unix)]
fn path_from(bytes: Vec<u8>) -> io::Result<PathBuf> {
    use std::{ffi::OsString, os::unix::ffi::OsStringExt};
    Ok(OsString::from_vec(bytes).into())
}

#[cfg(windows)]
fn path_from(bytes: Vec<u8>) -> io::Result<PathBuf> {
    match String::from_utf8(bytes) {
        Ok(text) if text.split('/').all(is_plain_name) => Ok(text.into()),
        _ => Err(ErrorKind::NotFound.into()),
    }
}

/// Whether Windows takes `name` for the file of that name, and for nothing else.
#[cfg(windows)]
fn is_plain_name(name: &str) -> bool {
    // A separator, a drive or a stream, and the wildcards.
    let has_syntax = name.contains(['\\', ':', '*', '?', '<', '>', '"', '|']);
    // Windows drops these endings, and resolves `..` without following links.
    let is_trimmed = name != "." && name.ends_with(['.', ' ']);
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let is_device = match stem.trim_end().to_ascii_uppercase().as_str() {
        "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$" => true,
        other => matches!(other.split_at_checked(3), Some(("COM" | "LPT", number))
            if number.parse().is_ok_and(char::is_numeric)),
    };
    // `GIT~1` is a second name for `.git`.
    let is_short =
        stem.contains('~') && stem.chars().count() <= 8 && extension.chars().count() <= 3;
    !(has_syntax || is_trimmed || is_device || is_short)
}

/// Walks `path` from the folder `at`, through any links, and fails at a hidden name.
/// Tells whether it ended at a regular file, which saves asking again.
fn refuse_hidden(root: &Dir, path: &Path, at: &mut PathBuf, links: &mut u32) -> io::Result<bool> {
    const MAX_LINKS: u32 = 40;
    let mut is_file = false;
    for part in path.components() {
        is_file = false;
        if part == Component::ParentDir {
            at.pop();
        }
        let Component::Normal(name) = part else {
            continue;
        };
        if is_hidden(name) || *links > MAX_LINKS {
            return Err(ErrorKind::NotFound.into());
        }
        let next = at.join(name);
        let metadata = root.symlink_metadata(&next)?;
        if metadata.is_symlink() {
            *links += 1;
            is_file = refuse_hidden(root, &root.read_link(next)?, at, links)?;
        } else {
            (*at, is_file) = (next, metadata.is_file());
        }
    }
    Ok(is_file)
}
