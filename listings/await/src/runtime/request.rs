//! Turns one of `safe_uv`'s requests on the pool into something to wait for.

use std::io;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use safe_uv::Loop;

use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;

pub(crate) type Answer<T> = Rc<Mailbox<io::Result<T>>>;
pub(crate) type Done<T> = Box<dyn FnOnce(&Loop, io::Result<T>)>;

pub(crate) fn start<T: 'static>(
    submit: impl FnOnce(&Loop, Done<T>) -> io::Result<()>,
) -> io::Result<Answer<T>> {
    let (outbox, inbox) = Mailbox::pair();
    let done = Box::new(move |_: &Loop, result| outbox.deliver(result));
    submit(&executor::current_or_error()?.event_loop, done)?;
    Ok(inbox)
}

/// It spends the budget because a request can be refused without waiting.
pub(crate) async fn ask<T: 'static>(
    submit: impl FnOnce(&Loop, Done<T>) -> io::Result<()>,
) -> io::Result<T> {
    budget::spend().await;
    start(submit)?.take().await?
}

/// Waits for a write or the like, if there is one, and then forgets it.
#[inline]
pub(crate) fn poll_finish(
    request: &mut Option<Answer<()>>,
    context: &mut Context,
) -> Poll<io::Result<()>> {
    let Some(answer) = request else {
        return Poll::Ready(Ok(()));
    };
    let result = ready!(answer.poll_take(context));
    *request = None;
    Poll::Ready(result?)
}
