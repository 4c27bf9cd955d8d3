//! Certificates, and peers on blocking sockets.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::thread::{self, JoinHandle};

use rustls::{ClientConnection, ServerConnection, StreamOwned};
use tls_stream::{client_config, server_config};

/// The paths of a certificate for `localhost`, and of its key.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

pub static OURS: LazyLock<Identity> = LazyLock::new(|| identity("ours"));
pub static STRANGER: LazyLock<Identity> = LazyLock::new(|| identity("stranger"));

fn identity(name: &str) -> Identity {
    let parts = [
        env!("CARGO_TARGET_TMPDIR"),
        "tls",
        env!("CARGO_CRATE_NAME"),
        name,
    ];
    let folder = PathBuf::from_iter(parts);
    std::fs::create_dir_all(&folder).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/certificate.sh");
    let made = Command::new("sh")
        .arg(script)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        made.status.success(),
        "{}",
        String::from_utf8_lossy(&made.stderr)
    );
    let path = |file| folder.join(file).to_str().unwrap().to_owned();
    Identity {
        certificate: path("localhost.crt"),
        key: path("localhost.key"),
    }
}

/// Runs `script` in `folder`, with the certificate and key of [`OURS`] in `$C` and `$K`.
pub fn shell(folder: &Path, script: &str) {
    let mut sh = Command::new("sh");
    sh.args(["-ec", &format!("IFS=; {script}")])
        .current_dir(folder);
    let made = sh.env("C", &OURS.certificate).env("K", &OURS.key).output();
    assert!(made.as_ref().unwrap().status.success(), "{made:?}");
}

/// A client's state, which trusts [`OURS`].
pub fn client() -> ClientConnection {
    let config = client_config(Path::new(&OURS.certificate)).unwrap();
    ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap()
}

pub type Accepted = StreamOwned<ServerConnection, TcpStream>;

/// A server for one connection, which presents [`OURS`].
pub fn serve_once<T: Send + 'static>(
    serve: impl FnOnce(Accepted) -> T + Send + 'static,
) -> (SocketAddr, JoinHandle<T>) {
    let config = server_config(OURS.certificate.as_ref(), OURS.key.as_ref()).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let thread = thread::spawn(move || {
        let (socket, _) = listener.accept().unwrap();
        socket
            .set_read_timeout(Some(testkit::time_limit()))
            .unwrap();
        socket
            .set_write_timeout(Some(testkit::time_limit()))
            .unwrap();
        serve(StreamOwned::new(
            ServerConnection::new(config).unwrap(),
            socket,
        ))
    });
    (address, thread)
}
