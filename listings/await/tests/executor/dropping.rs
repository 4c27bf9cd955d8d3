//! Futures that are dropped while libuv is still at work for them.

use std::future::poll_fn;
use std::io::Write;
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::time::Duration;
use std::{net, thread};

use await_uv::{sleep, spawn, spawn_blocking, yield_now};
use futures::{join, poll};

use crate::{FLOOD, MOMENT, connection, listener, pattern, read_to_end, run, shared, turns};

/// Polls `future` once, and drops it unfinished.
async fn abandon(future: impl Future) {
    assert!(poll!(Box::pin(future)).is_pending());
}

/// The bytes arrive after the drop, before it, and twice over while nobody reads.
pub fn a_dropped_read_loses_no_bytes() {
    run(async {
        let mut listener = listener();
        let mut near = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        near.set_nodelay(true).unwrap();
        let mut far = listener.accept().await.unwrap();

        abandon(far.read()).await;
        near.write_all(b"1").unwrap();
        turns().await;
        assert_eq!(*far.read().await.unwrap().unwrap(), *b"1");

        let mut read = Box::pin(far.read());
        assert!(poll!(&mut read).is_pending());
        for byte in [b"2", b"3", b"4"] {
            near.write_all(byte).unwrap();
            turns().await;
        }
        drop((read, near));
        assert_eq!(read_to_end(&mut far).await, b"234");
    });
}

pub fn a_dropped_write_is_sent_whole_or_not_at_all() {
    run(async {
        let (mut near, mut far) = connection().await;
        abandon(near.write(&pattern(FLOOD))).await;
        abandon(near.write(b"never started")).await;
        let finish = async {
            near.write(b"end").await.unwrap();
            near.shutdown().await.unwrap();
        };
        let ((), received) = join!(finish, read_to_end(&mut far));
        assert!(received.strip_suffix(b"end") == Some(&pattern(FLOOD)));
    });
}

/// First while the loop runs on, and then as it ends.
pub fn a_stream_may_go_while_libuv_holds_its_write() {
    run(async {
        let (mut near, mut far) = connection().await;
        abandon(near.write(&pattern(FLOOD))).await;
        drop(near);
        let received = read_to_end(&mut far).await;
        assert!(received.len() < FLOOD && received == pattern(received.len()));

        let (mut near, far) = connection().await;
        spawn(async move { (near.write(&pattern(FLOOD)).await, far) });
        turns().await;
    });
}

pub fn a_dropped_accept_loses_no_connection() {
    run(async {
        let mut listener = listener();
        let address = listener.local_addr().unwrap();
        abandon(listener.accept()).await;
        let clients = [(); 3].map(|()| net::TcpStream::connect(address).unwrap());
        turns().await;
        let mut expected = clients
            .each_ref()
            .map(|client| client.local_addr().unwrap());
        let mut accepted = Vec::new();
        for _ in &clients {
            accepted.push(listener.accept().await.unwrap().peer_addr().unwrap());
        }
        // There libuv takes the newest of those that it holds.
        if cfg!(windows) {
            expected.sort();
            accepted.sort();
        }
        assert_eq!(accepted, expected);
    });
}

#[cfg(unix)]
pub fn a_dropped_connect_closes_its_socket() {
    use await_uv::TcpStream;
    run(async {
        let descriptors = || crate::system::descriptors().unwrap();
        let listener = listener();
        let before = descriptors();
        let mut connect = Box::pin(TcpStream::connect(listener.local_addr().unwrap()));
        assert!(poll!(&mut connect).is_pending());
        assert_eq!(descriptors(), before + 1);
        drop(connect);
        assert_eq!(descriptors(), before);
        turns().await;
    });
}

pub fn a_dropped_sleep_wakes_nobody() {
    run(async {
        let (count, polls) = shared(0);
        spawn(async move {
            abandon(sleep(Duration::ZERO)).await;
            poll_fn(|_| {
                count.set(count.get() + 1);
                Poll::<()>::Pending
            })
            .await;
        });
        turns().await;
        assert_eq!(polls.get(), 1);
    });
}

pub fn a_dropped_job_finishes_and_its_result_is_dropped() {
    run(async {
        let gate = Arc::new(Barrier::new(2));
        let jobs_share = Arc::clone(&gate);
        abandon(spawn_blocking(move || (jobs_share.wait(), jobs_share))).await;
        gate.wait();
        while Arc::strong_count(&gate) > 1 {
            yield_now().await;
        }
    });
}

pub fn block_on_waits_for_a_running_job() {
    let gate = Arc::new(Barrier::new(2));
    let (started, jobs_share) = (Arc::clone(&gate), Arc::clone(&gate));
    run(async move {
        spawn_blocking(move || {
            jobs_share.wait();
            thread::sleep(MOMENT * 10);
        });
        started.wait();
    });
    assert_eq!(Arc::strong_count(&gate), 1);
}
