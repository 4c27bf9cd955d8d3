//! Parts of the two echo servers.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::time::Duration;

use await_uv::kind::Kind;
use await_uv::{Stream, UnixListener};
use rustix::fs::{FlockOperation, flock};

/// How long clients have to finish, once a server has been told to stop.
pub const DRAIN: Duration = Duration::from_secs(2);

pub async fn echo(mut client: Stream<impl Kind>) -> io::Result<()> {
    while let Some(bytes) = client.read().await? {
        client.write(&bytes).await?;
    }
    client.shutdown().await
}

// ANCHOR: bind
/// Listens at `path`, in place of any socket there that no process has open.
pub fn bind_replacing_stale(path: &Path) -> io::Result<UnixListener> {
    let error = match UnixListener::bind(path) {
        Err(error) if error.kind() == ErrorKind::AddrInUse => error,
        result => return result,
    };
    let lock = File::open(path.with_file_name(".")).ok();
    let lock = lock.filter(|it| flock(it, FlockOperation::NonBlockingLockExclusive).is_ok());
    if lock.is_none() || !is_stale(path) {
        return Err(error);
    }
    fs::remove_file(path)?;
    UnixListener::bind(path)
}

fn is_stale(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixDatagram::unbound()
            .and_then(|probe| probe.connect(path))
            .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}
// ANCHOR_END: bind
