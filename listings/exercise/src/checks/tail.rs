use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::UNIX_EPOCH;
use std::{env, process};

use libuv_sys2::{uv_errno_t_UV_EISDIR as UV_EISDIR, uv_errno_t_UV_ENOENT as UV_ENOENT, uv_loop_t};

use crate::harness::{Loop, check, largest_allocation, require};
use crate::starters::tail::Done;

const HUNG: &str = "Stop reading at the start of the file, on a result of 0, and on an error.";

/// # Safety
/// `attempt` asks no more of its caller than the starter does.
pub unsafe fn run(attempt: unsafe fn(*mut uv_loop_t, &CStr, usize, Done)) {
    // `make` prepares the path, which `what` describes.
    let compare = |event_loop: &Loop,
                   what: &str,
                   make: &dyn Fn(&Path),
                   lines,
                   wanted: Result<&str, c_int>| {
        let folder = temporary_folder();
        let path = folder.join("log");
        make(&path);
        let path = CString::new(path.as_os_str().as_encoded_bytes()).unwrap();
        let result = Rc::new(Cell::new(None));
        let sink = result.clone();
        // SAFETY: the loop is open, and is this thread's.
        unsafe {
            attempt(
                event_loop.raw(),
                &path,
                lines,
                Box::new(move |got| sink.set(Some(got))),
            )
        };
        drop(path);
        let early = result.take();
        let blocked = early.is_some();
        event_loop.run();
        // Windows may refuse while a file is open. That leak gets a report of its own.
        let _ = fs::remove_dir_all(folder);
        let got = early.or(result.take());
        require!(
            got.is_some(),
            "For {what}, `done` was never called. Every path must end there."
        );
        let (got, wanted) = (got.unwrap(), wanted.map(|text| text.as_bytes().to_vec()));
        require!(
            got == wanted,
            "For {what}, with `lines` at {lines}, `done` should be given\n  {}\nbut was given\n  {}",
            brief(&wanted),
            brief(&got)
        );
        require!(
            !blocked,
            "`done` ran before `tail` returned, so the reading blocked the loop. Use callbacks, or a job."
        );
    };
    let text = |event_loop: &Loop, text: &str, lines, wanted: &str| {
        let what = format!("a file of {}", brief(&Ok(text.into())));
        compare(
            event_loop,
            &what,
            &|path| fs::write(path, text).unwrap(),
            lines,
            Ok(wanted),
        );
    };
    check("gives the last lines", HUNG, |event_loop| {
        text(event_loop, "one\ntwo\nthree\n", 2, "two\nthree\n");
        text(event_loop, "one\r\n\r\nthree", 2, "\r\nthree");
    });
    check("copes with few lines, or none", HUNG, |event_loop| {
        text(event_loop, "\none\n", 5, "\none\n");
        text(event_loop, "", 1, "");
        text(event_loop, "one\n", 0, "");
    });
    check("joins lines that span many reads", HUNG, |event_loop| {
        let long = [
            "a".repeat(70_000),
            "\n".into(),
            "b".repeat(70_000),
            "\n".into(),
        ]
        .concat();
        text(event_loop, &format!("first\n{long}"), 2, &long);
    });
    check("reports errors", HUNG, |event_loop| {
        compare(event_loop, "a missing file", &|_| {}, 1, Err(UV_ENOENT));
        let make = |path: &Path| fs::create_dir_all(path.join("inner")).unwrap();
        compare(event_loop, "a directory", &make, 1, Err(UV_EISDIR));
    });
    check("does not load a large file", HUNG, |event_loop| {
        let make = |path: &Path| {
            let mut file = File::create(path).unwrap();
            file.seek(SeekFrom::Start(64 << 20)).unwrap();
            file.write_all(b"\nend\n").unwrap();
        };
        largest_allocation();
        compare(event_loop, "a file of 64 MiB", &make, 1, Ok("end\n"));
        let largest = largest_allocation();
        require!(
            largest < 8 << 20,
            "Finding 4 bytes took an allocation of {largest}. Read backwards from the end, a block at a time."
        );
    });
}

/// The tempfile crate calls `thread::current`, which leaves a block for valgrind to report.
fn temporary_folder() -> PathBuf {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let folder = env::temp_dir().join(format!("exercise-tail-{}-{now}", process::id()));
    fs::create_dir(&folder).expect("a temporary folder");
    folder
}

fn brief(result: &Result<Vec<u8>, c_int>) -> String {
    match result {
        Ok(bytes) if bytes.len() > 40 => format!(
            "{} bytes that begin \"{}\"",
            bytes.len(),
            bytes[..20].escape_ascii()
        ),
        Ok(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        Err(UV_ENOENT) => "the error UV_ENOENT".into(),
        Err(UV_EISDIR) => "the error UV_EISDIR".into(),
        Err(code) => format!("the error {code}"),
    }
}
