//! `TlsStream`, where the programs' short messages do not reach.

use std::io::{Read, Write};
use std::pin::pin;
use std::sync::mpsc;
use std::time::Duration;

use crate::common::{client, serve_once};
use await_uv::{TcpStream, block_on, timeout};
use testkit::pattern;
use tls_stream::TlsStream;

const MOMENT: Duration = Duration::from_millis(300);

#[test]
fn a_write_waits_for_a_stalled_peer_and_loses_nothing() {
    // More than the kernel's buffers hold.
    let bytes = pattern(32 << 20);
    let (resume, resumed) = mpsc::channel();
    let (address, server) = serve_once(move |mut stream| {
        stream.conn.complete_io(&mut stream.sock).unwrap();
        resumed.recv().unwrap();
        let mut received = Vec::new();
        stream.read_to_end(&mut received).unwrap();
        received
    });
    block_on(async move {
        let tcp = TcpStream::connect(address).await.unwrap();
        let mut stream = TlsStream::handshake(tcp, client().into(), testkit::time_limit())
            .await
            .unwrap();
        {
            let mut write = pin!(stream.write(&bytes));
            assert!(timeout(MOMENT, write.as_mut()).await.is_err());
            resume.send(()).unwrap();
            write.await.unwrap();
        }
        stream.shutdown().await.unwrap();
        assert!(server.join().unwrap() == bytes);
    })
    .unwrap();
}

#[test]
fn a_read_that_is_dropped_inside_a_record_loses_nothing() {
    let (resume, resumed) = mpsc::channel();
    let (address, server) = serve_once(move |mut stream| {
        stream.conn.complete_io(&mut stream.sock).unwrap();
        stream.conn.writer().write_all(b"whole").unwrap();
        let mut records = Vec::new();
        stream.conn.write_tls(&mut records).unwrap();
        let (first, last) = records.split_at(records.len() - 1);
        stream.sock.write_all(first).unwrap();
        resumed.recv().unwrap();
        stream.sock.write_all(last).unwrap();
    });
    block_on(async move {
        let tcp = TcpStream::connect(address).await.unwrap();
        let mut stream = TlsStream::handshake(tcp, client().into(), testkit::time_limit())
            .await
            .unwrap();
        let mut buffer = [0; 5];
        assert!(timeout(MOMENT, stream.read(&mut buffer)).await.is_err());
        resume.send(()).unwrap();
        assert_eq!(stream.read(&mut buffer).await.unwrap(), 5);
        assert_eq!(&buffer, b"whole");
    })
    .unwrap();
    server.join().unwrap();
}
