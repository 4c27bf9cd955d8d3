//! One table of behaviours, for TCP, Unix sockets, FIFOs and terminals.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::pin::pin;

use await_uv::kind::{self, Kind};
use await_uv::{Pipe, Stream, TcpStream, Tty, spawn_blocking};
use futures::{AsyncWriteExt, FutureExt, poll};

use crate::system::{Folder, terminal};
use crate::{abandon, run, turns};

/// Each function gives a stream, and a blocking descriptor for its other end.
type Ends<K> = (Stream<K>, File);

async fn tcp() -> Ends<kind::Tcp> {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let near = TcpStream::connect(server.local_addr().unwrap()).await;
    (
        near.unwrap(),
        OwnedFd::from(server.accept().unwrap().0).into(),
    )
}

async fn unix() -> Ends<kind::Pipe> {
    let (near, far) = std::os::unix::net::UnixStream::pair().unwrap();
    (Pipe::open(near).unwrap(), OwnedFd::from(far).into())
}

async fn fifo(we_read: bool) -> Ends<kind::Pipe> {
    let folder = Folder::new();
    let path = folder.join("fifo");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    let _opener = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(&path);
    let (writer, reader) = (File::create(&path).unwrap(), File::open(&path).unwrap());
    let (near, far) = if we_read {
        (reader, writer)
    } else {
        (writer, reader)
    };
    (Pipe::open(near).unwrap(), far)
}

async fn tty() -> Ends<kind::Tty> {
    let (master, slave) = terminal();
    (Tty::open(slave).unwrap(), master)
}

macro_rules! table {
    ($($name:ident, $we_read:literal: $check:ident;)*) => {$(
        pub fn $name() {
            $check(tcp());
            $check(unix());
            $check(fifo($we_read));
            $check(tty());
        }
    )*};
}

table! {
    keep_what_a_dropped_read_would_have_had, true: dropped_read;
    fail_a_read_that_outlives_its_loop, true: pending_read;
    deliver_what_the_adapter_accepted_and_no_more, false: dropped_adapter;
    can_be_shut_down_after_a_dropped_shutdown, false: dropped_shutdown;
}

fn dropped_read<K: Kind>(ends: impl Future<Output = Ends<K>> + 'static) {
    run(async {
        let (mut near, mut far) = ends.await;
        abandon(near.read()).await;
        far.write_all(b"line\n").unwrap();
        turns().await;
        assert_eq!(*near.read().await.unwrap().unwrap(), *b"line\n");
    });
}

fn pending_read<K: Kind>(ends: impl Future<Output = Ends<K>> + 'static) {
    let (read, _far) = run(async {
        let (mut near, far) = ends.await;
        let mut read = Box::pin(async move { near.read().await });
        assert!(poll!(&mut read).is_pending());
        (read, far)
    });
    assert!(run(read).is_err());
}

/// The peer starts to read only when the loop has gone.
fn dropped_adapter<K: Kind>(ends: impl Future<Output = Ends<K>> + 'static) {
    let (accepted, mut far) = run(async {
        let (near, mut far) = ends.await;
        let (mut near, mut accepted) = (near.compat(), 0);
        for round in 0..2 {
            loop {
                turns().await;
                let Some(count) = near.write(&[7; 50_000]).now_or_never() else {
                    break;
                };
                accepted += count.unwrap();
            }
            if round == 0 {
                let read_all = move || far.read_exact(&mut vec![0; accepted]).map(|()| far);
                far = spawn_blocking(read_all).await.unwrap();
                accepted = near.write(&[7]).await.unwrap();
            }
        }
        (accepted, far)
    });
    let mut arrived = Vec::new();
    _ = far.read_to_end(&mut arrived); // A terminal ends with an error.
    assert_eq!(arrived.len(), accepted);
}

fn dropped_shutdown<K: Kind>(ends: impl Future<Output = Ends<K>> + 'static) {
    run(async {
        let (mut near, _far) = ends.await;
        assert!(poll!(pin!(near.shutdown())).is_pending());
        near.shutdown().await.unwrap();
        assert!(near.write(b"late").await.is_err());
    });
}

pub fn are_read_after_the_end_as_std_reads_them() {
    run(async {
        let (mut near, mut far) = tty().await;
        far.write_all(b"\x04more\n").unwrap();
        assert!(near.read().await.unwrap().is_none());
        assert_eq!(*near.read().await.unwrap().unwrap(), *b"more\n");
        for (mut near, far) in [unix().await, fifo(true).await] {
            drop(far);
            assert!(near.read().await.unwrap().is_none() && near.read().await.unwrap().is_none());
        }
    });
}
