//! The exports of `node_async` that are measured, as napi-rs runs them on Tokio.

use napi::Result;
use napi_derive::napi;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Mutex;

#[napi]
pub async fn ready(n: f64) -> f64 {
    n
}

#[napi]
pub async fn connect(port: u16) -> Result<Client> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true)?;
    Ok(Client(Mutex::new(BufReader::new(stream))))
}

#[napi]
pub struct Client(Mutex<BufReader<TcpStream>>);

#[napi]
impl Client {
    #[napi]
    pub async fn ask(&self, line: String) -> Result<String> {
        let (mut stream, mut answer) = (self.0.lock().await, String::new());
        stream.write_all((line + "\n").as_bytes()).await?;
        stream.read_line(&mut answer).await?;
        answer.truncate(answer.trim_end_matches(['\r', '\n']).len());
        Ok(answer)
    }
}
