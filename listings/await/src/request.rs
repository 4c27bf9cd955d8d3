//! Turns one of `safe_uv`'s requests on the pool into something to wait for.

use std::io;
use std::rc::Rc;

use safe_uv::Loop;

use crate::mailbox::Mailbox;
use crate::{budget, runtime};

pub(crate) type Answer<T> = Rc<Mailbox<io::Result<T>>>;
pub(crate) type Done<T> = Box<dyn FnOnce(&Loop, io::Result<T>)>;

/// Answers with an error if it is dropped unused, so that nobody waits for a loop that has gone.
struct Reply<T>(Option<Answer<T>>);

impl<T> Reply<T> {
    fn send(mut self, result: io::Result<T>) {
        if let Some(outbox) = self.0.take() {
            outbox.deliver(result);
        }
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        if let Some(outbox) = &self.0 {
            outbox.put(Err(io::Error::other("the request's loop has ended")));
        }
    }
}

pub(crate) fn start<T: 'static>(
    submit: impl FnOnce(&Loop, Done<T>) -> io::Result<()>,
) -> io::Result<Answer<T>> {
    let (outbox, inbox) = Mailbox::pair();
    let reply = Reply(Some(outbox));
    let done = Box::new(move |_: &Loop, result| reply.send(result));
    submit(&runtime::current_or_error()?.event_loop, done)?;
    Ok(inbox)
}

/// It spends the budget because a request can be refused without waiting.
pub(crate) async fn ask<T: 'static>(
    submit: impl FnOnce(&Loop, Done<T>) -> io::Result<()>,
) -> io::Result<T> {
    budget::spend().await;
    start(submit)?.take().await
}
