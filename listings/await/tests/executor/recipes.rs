//! Datagrams, descriptors, files, watches and lookups.

use std::io::ErrorKind;

use await_uv::fs::{self, File};
use await_uv::{FsEvent, FsPoll, UdpSocket, lookup_addr, lookup_host, random, timeout};
use futures::join;

use crate::system::{Folder, SIGNALS, raise};
use crate::{MOMENT, abandon, run, turns};

fn socket() -> UdpSocket {
    UdpSocket::bind(([127, 0, 0, 1], 0).into()).unwrap()
}

pub fn no_datagram_is_lost_to_a_dropped_or_a_second_receiver() {
    run(async {
        let (near, far) = (socket(), socket());
        abandon(far.recv_from()).await;
        near.connect(far.local_addr().unwrap()).unwrap();
        for bytes in ["", "b", "c"] {
            near.send(bytes.as_bytes()).await.unwrap();
        }
        turns().await;
        assert_eq!(
            far.recv_from().await.unwrap(),
            (vec![], near.local_addr().unwrap())
        );
        let (one, other) = join!(far.recv_from(), far.recv_from());
        assert_eq!([one.unwrap().0, other.unwrap().0].concat(), b"bc");
    });
}

#[cfg(unix)]
pub fn a_descriptor_waits_in_both_directions() {
    use await_uv::AsyncFd;
    run(async {
        let (reader, writer) = std::io::pipe().unwrap();
        let (mut reader, mut writer) =
            (AsyncFd::new(reader).unwrap(), AsyncFd::new(writer).unwrap());
        abandon(reader.readable()).await;
        let (sent, mut received) = (crate::pattern(300_000), Vec::new());
        let mut rest = &sent[..];
        let write = async move {
            while !rest.is_empty() {
                rest = &rest[writer.write(rest).await.unwrap()..];
            }
        };
        let read = async {
            let mut room = [0; 5000];
            while let count @ 1.. = reader.read(&mut room).await.unwrap() {
                received.extend_from_slice(&room[..count]);
            }
        };
        join!(write, read);
        assert!(sent == received);
    });
}

pub fn dropped_file_futures_keep_their_bytes_and_their_order() {
    run(async {
        let folder = Folder::new();
        let (draft, path) = (folder.join("draft"), folder.join("data"));
        let mut file = File::create(&draft).await.unwrap();
        abandon(file.write(b"first ")).await;
        file.write(b"second").await.unwrap();
        abandon(file.write_at(b"F", 0)).await;
        assert_eq!(file.metadata().await.unwrap().len(), 12);
        fs::rename(&draft, &path).await.unwrap();
        assert_eq!(fs::read_dir(&*folder).await.unwrap(), ["data"]);

        let mut file = File::open(&path).await.unwrap();
        abandon(file.read(1 << 20)).await; // Too long to skip the pool.
        assert_eq!(file.read_at(3, 9).await.unwrap(), b"ond");
        for part in ["First", " seco", "nd", ""] {
            assert_eq!(file.read(5).await.unwrap(), part.as_bytes());
        }
        abandon(file.write(b"it is open only for reading")).await;
        assert!(file.metadata().await.is_ok() && file.read(1).await.is_ok());
        assert!(file.sync_all().await.is_err());

        let mut file = File::create(&path).await.unwrap();
        abandon(file.read(8)).await;
        file.write(b"it is open only for writing").await.unwrap();
        assert!(file.read(8).await.is_err());
    });
}

pub fn changes_wait_for_the_task() {
    run(async {
        let folder = Folder::new();
        let path = folder.join("notes");
        let mut events = FsEvent::watch(&*folder).unwrap();
        let mut polling = FsPoll::watch(&path, MOMENT).unwrap();
        abandon(events.changed()).await;
        assert_eq!(
            polling.changed().await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        abandon(polling.changed()).await;
        fs::write(&path, "text").await.unwrap();
        while polling.changed().await.unwrap().len() != 4 {}
        while events.changed().await.unwrap().name != Some("notes".into()) {}
    });
}

#[cfg(target_os = "linux")]
pub fn a_flood_of_changes_is_summed_up() {
    run(async {
        let folder = Folder::new();
        let mut events = FsEvent::watch(&*folder).unwrap();
        (0..300).for_each(|number| std::fs::create_dir(folder.join(number.to_string())).unwrap());
        turns().await;
        assert_eq!(events.changed().await.unwrap(), await_uv::Change::UNKNOWN);
        assert_eq!(events.changed().await.unwrap().name.unwrap(), "256");
    });
}

pub fn lookups_and_random_bytes_may_be_dropped() {
    run(async {
        abandon(lookup_host("localhost", 80)).await;
        abandon(random(16)).await;
        assert!(
            lookup_host("localhost", 80).await.unwrap()[0]
                .ip()
                .is_loopback()
        );
        assert!(!lookup_addr([127, 0, 0, 1].into()).await.unwrap().is_empty());
        assert_ne!(random(16).await.unwrap(), random(16).await.unwrap());
    });
}

/// Each of these fails without waiting, so only its yield lets the timer end the loop.
pub fn what_outlives_its_loop_fails_and_starves_nothing() {
    let (quiet, folder) = (Folder::new(), Folder::new());
    for kind in 0..6 {
        let (place, path) = (quiet.to_path_buf(), folder.join("data"));
        let (socket, mut events, mut polling, mut file) = run(async move {
            let mut file = File::create(path).await.unwrap();
            abandon(file.write(b"unanswered")).await;
            let polling = FsPoll::watch(&place, MOMENT).unwrap();
            (socket(), FsEvent::watch(&place).unwrap(), polling, file)
        });
        run(async move {
            _ = file.sync_all().await; // The write may or may not have been answered.
            let busy = async {
                while match kind {
                    0 => socket.recv_from().await.is_err(),
                    1 => socket.send(b"late").await.is_err(),
                    2 => events.changed().await.is_err(),
                    3 => polling.changed().await.is_err(),
                    4 => file.write_at(b"far", u64::MAX).await.is_err(),
                    _ => fs::metadata("\0").await.is_err(),
                } {}
            };
            assert!(timeout(MOMENT, busy).await.is_err(), "kind {kind}");
        });
    }
}

pub fn what_is_pending_when_its_loop_ends_fails_or_goes_on() {
    use futures::FutureExt;
    let folder = Folder::new();
    let place = folder.to_path_buf();
    let (failing, nap, mut signal) = run(async move {
        let (socket, mut listener) = (socket(), crate::listener());
        let mut events = FsEvent::watch(&place).unwrap();
        let mut polling = FsPoll::watch(&place, MOMENT).unwrap();
        let mut failing = [
            async move { socket.recv_from().await.is_err() }.boxed_local(),
            async move { listener.accept().await.is_err() }.boxed_local(),
            async move { events.changed().await.is_err() }.boxed_local(),
            async move { polling.changed().await.is_err() }.boxed_local(),
        ];
        let mut nap = Box::pin(await_uv::sleep(MOMENT));
        assert!(failing.iter_mut().all(|each| each.now_or_never().is_none()));
        assert!(nap.as_mut().now_or_never().is_none());
        (failing, nap, await_uv::Signal::new(SIGNALS[0]).unwrap())
    });
    run(async move {
        assert_eq!(futures::future::join_all(failing).await, [true; 4]);
        nap.await;
        join!(signal.recv(), async { raise(SIGNALS[0]) });
    });
}
