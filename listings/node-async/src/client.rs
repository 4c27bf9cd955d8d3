//! A client of a server that answers each line with a line.

use std::cell::OnceCell;
use std::rc::Rc;

use await_uv::{Compat, JoinHandle, Reader, TcpStream, Writer};
use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures::channel::oneshot;
use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt, future};
use napi_derive::napi;
use napi_uv::{Error, Promise, Result};

/// The most bytes in an answer, so that a server cannot fill our memory.
const LONGEST: usize = 4 << 20;

/// A connection. It keeps Node running only while a question waits for its answer.
#[napi]
pub struct Client {
    questions: UnboundedSender<String>,
    askers: UnboundedSender<oneshot::Sender<String>>,
    /// Why there will be no more answers.
    ending: Rc<OnceCell<Error>>,
    task: JoinHandle<()>,
}

#[napi]
impl Client {
    /// One task owns the stream. It reads while it writes, or both sides could wait for ever.
    pub(crate) fn new(stream: TcpStream) -> Self {
        let (reader, writer) = stream.split();
        let ((questions, to_send), (askers, to_answer)) = (mpsc::unbounded(), mpsc::unbounded());
        let ending = Rc::new(OnceCell::new());
        let shared = Rc::clone(&ending);
        let task = await_uv::spawn(async move {
            let both = future::try_join(send(writer, to_send), answer(reader, to_answer));
            if let Err(error) = both.await {
                _ = shared.set(error);
            }
        });
        task.set_referenced(false);
        Self {
            questions,
            askers,
            ending,
            task,
        }
    }

    /// Sends one line, and resolves to its answer, without the line end.
    // ANCHOR: ask
    #[napi]
    pub fn ask(&self, line: String) -> Result<Promise<String>> {
        if line.contains(['\r', '\n']) {
            return Err(Error::new(
                "ERR_INVALID_ARG_VALUE",
                "the line has a line break in it",
            ));
        }
        let (asker, answer) = oneshot::channel();
        // Once the task has ended, this drops `asker`, and so `answer` fails.
        _ = self.askers.unbounded_send(asker);
        _ = self.questions.unbounded_send(line + "\n");
        let ending = Rc::clone(&self.ending);
        Ok(Promise::new(async move {
            answer.await.map_err(|_| ending.get_or_init(closed).clone())
        }))
    }
    // ANCHOR_END: ask

    /// Closes the connection, and rejects each question that has no answer yet.
    #[napi]
    pub fn close(&self) {
        self.task.abort();
    }
}

fn closed() -> Error {
    Error::new("ERR_SOCKET_CLOSED", "the client is closed")
}

/// If a write fails, earlier answers may still be there to read. So `answer` reports the end.
async fn send(mut writer: Writer, mut questions: UnboundedReceiver<String>) -> Result<()> {
    while let Some(line) = questions.next().await
        && writer.write(line.as_bytes()).await.is_ok()
    {}
    Ok(())
}

async fn answer(
    reader: Reader,
    mut askers: UnboundedReceiver<oneshot::Sender<String>>,
) -> Result<()> {
    let mut reader = reader.compat();
    while let Some(asker) = askers.next().await {
        _ = asker.send(read_line(&mut reader).await?);
    }
    Ok(())
}

async fn read_line(reader: &mut Compat<Reader>) -> Result<String> {
    let mut bytes = Vec::new();
    let mut bounded = reader.take(LONGEST as u64 + 2);
    bounded.read_until(b'\n', &mut bytes).await?;
    let is_whole = bytes.pop_if(|last| *last == b'\n').is_some();
    bytes.pop_if(|last| *last == b'\r');
    if bytes.len() > LONGEST {
        Err(Error::new(
            "EMSGSIZE",
            format!("an answer is over {LONGEST} bytes"),
        ))
    } else if is_whole {
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    } else {
        Err(Error::new(
            "ECONNRESET",
            "the server closed before it answered",
        ))
    }
}
