//! From bytes to lines.

use std::collections::VecDeque;
use std::io::BufRead;
use std::mem::take;

const MAX_LINE: usize = 1024;

#[derive(Default)]
pub struct Framer {
    /// What is left of the latest read.
    pub unread: VecDeque<u8>,
    /// No more bytes will come.
    pub ended: bool,
    line: Vec<u8>,
}

impl Framer {
    pub fn next_line(&mut self) -> Option<Result<String, String>> {
        self.unread.read_until(b'\n', &mut self.line).ok()?;
        if self.line.is_empty() || !(self.line.ends_with(b"\n") || self.ended) {
            // Keep just enough to know that it is too long, even without a CR.
            self.line.truncate(MAX_LINE + 2);
            return None;
        }
        let line = take(&mut self.line);
        let line = line.strip_suffix(b"\n").unwrap_or(&line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        Some(match line.len() {
            0..=MAX_LINE => Ok(String::from_utf8_lossy(line).into_owned()),
            _ => Err(format!("error: line over {MAX_LINE} bytes")),
        })
    }
}
