//! One command's right to answer.

use std::fmt::Display;
use std::rc::Rc;

use super::Client;

/// A command is over once any clone has finished it, or its client has closed.
#[derive(Clone)]
pub struct Reply {
    pub client: Rc<Client>,
    /// Its address tells this command from others, and its count is that of the clones.
    pub(super) ticket: Rc<()>,
}

impl Drop for Reply {
    fn drop(&mut self) {
        if Rc::strong_count(&self.ticket) == 1 {
            self.finish("error: the command gave no answer");
        }
    }
}

impl Reply {
    pub fn is_over(&self) -> bool {
        self.client.command.borrow().as_ptr() != Rc::as_ptr(&self.ticket)
    }

    /// Sends a line, unless the command is over.
    pub fn send(&self, line: impl Display) {
        if !self.is_over() {
            self.client.send(line);
        }
    }

    /// Sends the last line, unless the command is over. The client's next command waits for this.
    pub fn finish(&self, line: impl Display) {
        if !self.is_over() {
            self.client.send(line);
            self.client.end_command();
        }
    }

    /// Calls `tidy` exactly once, as soon as the command is over.
    pub fn when_over(&self, tidy: impl FnOnce() + 'static) {
        match self.is_over() {
            true => tidy(),
            false => self.client.when_over.borrow_mut().push(Box::new(tidy)),
        }
    }

    /// Reads a number. If `text` is not one, this finishes the command with an error.
    pub fn number(&self, text: &str, most: u32) -> Option<u32> {
        let number = text.parse().ok().filter(|&number| number <= most);
        if number.is_none() {
            self.finish(format!("error: expected a number from 0 to {most}"));
        }
        number
    }
}
