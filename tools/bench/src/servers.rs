//! The echo servers under comparison, and a client that checks every byte.

use std::env;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use testkit::server::Server;

const LISTINGS: [&str; 3] = ["tcp_echo_server", "safe_echo_server", "await_echo_server"];
/// The last stage before `tcp_echo_server`: a fresh buffer and a `uv_write` for each read.
const FRESH: &str = "tcp_wrong_abrupt";
/// Stops glibc from giving the top of the heap back to the kernel.
const KEEP_HEAP: &str = "MALLOC_TRIM_THRESHOLD_=1000000000";

pub struct Contender {
    pub name: String,
    words: Vec<OsString>,
}

impl Contender {
    pub fn program(name: &str, path: &Path) -> Self {
        Self {
            name: name.to_owned(),
            words: vec![path.into()],
        }
    }

    pub fn start(&self) -> Server {
        self.start_under(&[])
    }

    /// Starts it as the last arguments of the command `tool`.
    pub fn start_under(&self, tool: &[&str]) -> Server {
        let mut words = tool.iter().map(OsString::from).chain(self.words.clone());
        let program = words.next().expect("a program");
        Server::start(Command::new(program).args(words).stdout(Stdio::piped()))
    }
}

/// The floor first, then the listings, then Tokio.
pub fn closest(listings: &Path) -> Result<Vec<Contender>> {
    let program = Contender::program;
    let this = env::current_exe()?;
    let mut all = vec![program(
        "Bare epoll, the floor",
        &this.with_file_name("floor_echo"),
    )];
    all.extend(LISTINGS.map(|name| program(&format!("`{name}`"), &listings.join(name))));
    for (name, file) in [
        ("Tokio, shared buffer", "tokio_shared_echo"),
        ("Tokio, 8 KiB each", "tokio_echo"),
    ] {
        all.push(program(name, &this.with_file_name(file)));
    }
    Ok(all)
}

/// Those, and then the servers that allocate for each message.
pub fn all(listings: &Path) -> Result<Vec<Contender>> {
    let mut all = closest(listings)?;
    all.push(Contender::program("Fresh buffers", &listings.join(FRESH)));
    all.push(Contender {
        name: "Fresh buffers, heap kept".into(),
        words: vec!["env".into(), KEEP_HEAP.into(), listings.join(FRESH).into()],
    });
    match Command::new("node").arg("--version").output() {
        Ok(version) => all.push(Contender {
            name: format!(
                "Node {}",
                String::from_utf8(version.stdout)?
                    .trim()
                    .trim_start_matches('v')
            ),
            words: vec![
                "node".into(),
                concat!(env!("CARGO_MANIFEST_DIR"), "/node_echo.mjs").into(),
            ],
        }),
        Err(error) => eprintln!("note: Node is left out, as `node` cannot be run: {error}"),
    }
    Ok(all)
}

/// Sends a message of `size` bytes on each connection, and then checks each reply.
/// No two connections get the same bytes.
pub fn exchange(clients: &mut [TcpStream], noise: &[u8], size: usize) -> Result<()> {
    let first = fastrand::usize(..=noise.len() - size - clients.len());
    let message = |index: usize| &noise[first + index..][..size];
    for (index, client) in clients.iter_mut().enumerate() {
        client.write_all(message(index))?;
    }
    let mut reply = vec![0; size];
    for (index, client) in clients.iter_mut().enumerate() {
        client.read_exact(&mut reply)?;
        ensure!(
            reply == message(index),
            "the reply differs from the message"
        );
    }
    Ok(())
}

pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::fill(&mut bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_wrong_reply_fails_the_run() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut clients = [TcpStream::connect(listener.local_addr().unwrap()).unwrap()];
        let (mut server, _) = listener.accept().unwrap();
        server.write_all(b"aaaaaaab").unwrap();
        assert!(exchange(&mut clients, &[b'a'; 16], 4).is_ok());
        assert!(exchange(&mut clients, &[b'a'; 16], 4).is_err());
    }
}
