//! A folder to serve, a server on it, and a client that sends exact bytes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use testkit::server::Server;
use testkit::{command, valgrind};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_http_file_server");

/// More than the kernel's buffers hold, so a client that waits stalls the server.
pub const LARGE: u64 = 64 << 20;

/// Serves `public`, which holds `a.txt`. Beside `public` is `secret.txt`.
pub struct Site {
    pub server: Server,
    pub parent: TempDir,
}

/// A timeout that a test can wait for: the first that `at_any_pace` tries.
pub fn short_timeout() -> Duration {
    Duration::from_millis(if valgrind::enabled() { 2100 } else { 700 })
}

impl Site {
    /// The timeout is past the tests' time limit, so it cannot hide a hang.
    pub fn new() -> Self {
        Self::start(&mut command(PROGRAM), &[])
    }

    pub fn with_sendfile() -> Self {
        Self::start(&mut command(PROGRAM), &[("SENDFILE", "1")])
    }

    pub fn with_timeout(timeout: Duration) -> Self {
        let milliseconds = timeout.as_millis().to_string();
        Self::start(&mut command(PROGRAM), &[("TIMEOUT_MS", &milliseconds)])
    }

    /// With room for about a dozen connections. Never under valgrind, which needs descriptors of its own.
    pub fn small(variables: &[(&str, &str)]) -> Self {
        let mut bash = Command::new("bash");
        bash.args(["-c", "ulimit -n 48; exec \"$0\" \"$1\"", PROGRAM]);
        Self::start(
            bash.stdout(Stdio::piped()).stderr(Stdio::piped()),
            variables,
        )
    }

    pub fn start(command: &mut Command, variables: &[(&str, &str)]) -> Self {
        let parent = TempDir::new().unwrap();
        let public = parent.path().join("public");
        fs::create_dir(&public).unwrap();
        fs::write(public.join("a.txt"), "a").unwrap();
        fs::write(parent.path().join("secret.txt"), "secret").unwrap();
        command
            .env_remove("HOSTS")
            .env_remove("HIDDEN")
            .env_remove("SENDFILE");
        command
            .env("TIMEOUT_MS", "3600000")
            .envs(variables.iter().copied());
        let server = Server::start(command.arg(public));
        Self { server, parent }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.parent.path().join("public").join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Makes `/large`, of `LARGE` zeros that take no room on disk.
    pub fn large_file(&self) -> File {
        let file = File::create(self.path("large")).unwrap();
        file.set_len(LARGE).unwrap();
        file
    }

    /// A new connection that has sent `bytes`.
    pub fn send(&self, bytes: impl AsRef<[u8]>) -> Client {
        let stream = self.server.connect();
        stream.set_nodelay(true).unwrap();
        let mut client = Client(BufReader::new(stream));
        client.send(bytes);
        client
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> Response {
        self.send(get(target)).response()
    }

    #[track_caller]
    pub fn stop(self) {
        self.server.stop();
    }
}

pub fn get(target: &str) -> String {
    format!("GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n")
}

pub struct Client(pub BufReader<TcpStream>);

impl Client {
    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// Reads a response as far as the blank line.
    #[track_caller]
    pub fn head(&mut self) -> Response {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).unwrap(), 0, "ended: {head:?}");
        }
        assert!(head.starts_with("HTTP/1.1 "), "{head:?}");
        let (status, body) = (head[9..12].parse().unwrap(), Vec::new());
        Response { status, head, body }
    }

    #[track_caller]
    pub fn response(&mut self) -> Response {
        let mut response = self.head();
        let length = response.field("Content-Length").unwrap().parse().unwrap();
        response.body = vec![0; length];
        self.0.read_exact(&mut response.body).unwrap();
        response
    }

    /// Counts the bytes up to the end of the stream, which must not be a reset.
    #[track_caller]
    pub fn rest(&mut self) -> u64 {
        std::io::copy(&mut self.0, &mut std::io::sink()).unwrap()
    }

    /// Asserts a response that says it is the last, and is.
    #[track_caller]
    pub fn last_response(&mut self) -> Response {
        let response = self.response();
        assert_eq!(response.field("Connection"), Some("close"));
        assert_eq!(self.rest(), 0);
        response
    }
}

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Response {
    pub fn field(&self, name: &str) -> Option<&str> {
        let mut lines = self.head.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Asserts status 200, and gives the body.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.status, 200);
        str::from_utf8(&self.body).unwrap()
    }
}

/// Bytes in which a lost, repeated or misplaced chunk shows.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}
