//! Connecting, reading and writing.

use std::io::ErrorKind;
use std::net;

use await_uv::{Signal, TcpListener, TcpStream, spawn};
use futures::{join, poll};

use crate::{FLOOD, connection, listener, pattern, run, turns};

pub fn both_halves_work_at_once() {
    run(async {
        let (near, mut far) = connection().await;
        spawn(async move {
            while let Some(bytes) = far.read().await.unwrap() {
                far.write(&bytes).await.unwrap();
            }
        });
        let ((mut reader, mut writer), sent) = (near.split(), pattern(FLOOD));
        let send = async {
            writer.write(&sent).await.unwrap();
            writer.shutdown().await.unwrap();
        };
        let receive = async {
            let mut rest = &sent[..];
            while let Some(bytes) = reader.read().await.unwrap() {
                rest = rest.strip_prefix(&*bytes).expect("the same bytes");
            }
            assert_eq!(rest.len(), 0);
        };
        join!(send, receive);
    });
}

/// There are more than the 32 that libuv takes at once on Windows.
pub fn connections_that_arrive_together_are_all_accepted() {
    run(async {
        let mut listener = listener();
        let address = listener.local_addr().unwrap();
        let clients = [(); 40].map(|()| net::TcpStream::connect(address).unwrap());
        turns().await;
        for _ in &clients {
            listener.accept().await.unwrap();
        }
        assert!(poll!(Box::pin(listener.accept())).is_pending());
    });
}

pub fn listeners_that_share_a_port_each_get_connections() {
    run(async {
        let first = TcpListener::bind_reuse_port(([127, 0, 0, 1], 0).into());
        if cfg!(not(target_os = "linux")) {
            return assert_eq!(first.unwrap_err().kind(), ErrorKind::Unsupported);
        }
        let mut first = first.unwrap();
        let address = first.local_addr().unwrap();
        let mut second = TcpListener::bind_reuse_port(address).unwrap();
        let _clients = [(); 64].map(|()| net::TcpStream::connect(address).unwrap());
        first.accept().await.unwrap();
        second.accept().await.unwrap();

        let owner = listener();
        let refused = TcpListener::bind_reuse_port(owner.local_addr().unwrap());
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::AddrInUse);
    });
}

pub fn a_port_above_65535_is_not_wrapped() {
    run(async {
        let found = await_uv::lookup_service(None, "65616").await;
        assert_eq!(found.unwrap_err().kind(), ErrorKind::InvalidInput);
    });
}

pub fn a_refused_connection_is_an_error() {
    run(async {
        // This end of a connection holds a port on which nothing listens.
        let (_near, far) = connection().await;
        let error = TcpStream::connect(far.peer_addr().unwrap()).await;
        assert_eq!(error.unwrap_err().kind(), ErrorKind::ConnectionRefused);
    });
}

#[cfg(unix)]
pub fn a_reset_is_an_error_for_reads_and_writes() {
    run(async {
        // Closing a listener resets the connections that nobody has accepted.
        let listener = listener();
        let address = listener.local_addr().unwrap();
        let mut near = TcpStream::connect(address).await.unwrap();
        near.write(b"unread").await.unwrap();
        drop(listener);
        let error = near.read().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        assert!(near.read().await.is_err());
        assert!(near.write(b"more").await.is_err());
    });
}

pub fn the_end_is_reported_every_time() {
    run(async {
        let (mut near, mut far) = connection().await;
        near.shutdown().await.unwrap();
        assert!(far.read().await.unwrap().is_none());
        assert!(far.read().await.unwrap().is_none());
        far.write(b"reply").await.unwrap();
        assert_eq!(*near.read().await.unwrap().unwrap(), *b"reply");
    });
}

pub fn a_kept_chunk_is_not_overwritten() {
    let chunks = run(async {
        let (mut near, mut far) = connection().await;
        let mut chunks = Vec::new();
        for byte in 0..3 {
            near.write(&[byte]).await.unwrap();
            chunks.push(far.read().await.unwrap().unwrap());
        }
        chunks
    });
    assert!(chunks.iter().map(|chunk| &**chunk).eq([[0], [1], [2]]));
}

pub fn a_stream_that_outlives_its_loop_fails() {
    let (mut near, mut far) = run(async {
        let (near, mut far) = connection().await;
        assert!(poll!(Box::pin(far.write(&pattern(FLOOD)))).is_pending());
        (near, far)
    });
    run(async move {
        assert!(far.shutdown().await.is_err());
        assert!(near.read().await.is_err());
        assert!(near.write(b"late").await.is_err());
    });
}

pub fn none_is_made_outside_block_on() {
    let error = TcpListener::bind(([127, 0, 0, 1], 0).into()).unwrap_err();
    assert!(error.to_string().contains("block_on"));
    assert!(Signal::new(libc::SIGINT).is_err());
    let connect = await_uv::TcpStream::connect(([127, 0, 0, 1], 1).into());
    assert!(futures::FutureExt::now_or_never(connect).unwrap().is_err());
}

#[cfg(unix)]
pub fn a_write_that_is_too_long_sends_nothing() {
    use crate::read_to_end;
    use std::{ptr, slice};
    const LENGTH: usize = 3 << 30;
    // SAFETY: the mapping is readable, and is never removed. Its pages cost no memory.
    let zeroes = unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let start = libc::mmap(ptr::null_mut(), LENGTH, libc::PROT_READ, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        slice::from_raw_parts(start.cast::<u8>(), LENGTH)
    };
    run(async move {
        let (mut near, mut far) = connection().await;
        let error = near.write(zeroes).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        near.shutdown().await.unwrap();
        assert_eq!(read_to_end(&mut far).await.len(), 0);
    });
}

pub fn an_adapter_gives_back_what_it_has_not_read() {
    use futures::AsyncReadExt;
    for rest in ["", " and more"] {
        run(async move {
            let mut listener = listener();
            let port = listener.local_addr().unwrap().port();
            let mut near = TcpStream::connect_host("localhost", port).await.unwrap();
            let mut far = listener.accept().await.unwrap().compat();
            assert_eq!(
                near.local_addr().unwrap(),
                far.get_ref().peer_addr().unwrap()
            );
            near.write(b"head body").await.unwrap();
            far.read_exact(&mut [0; 5]).await.unwrap();
            // These arrive behind the adapter's bytes, while nobody is reading.
            near.write(rest.as_bytes()).await.unwrap();
            near.shutdown().await.unwrap();
            turns().await;
            let all = crate::read_to_end(&mut far.into_inner()).await;
            assert_eq!(all, format!("body{rest}").as_bytes());
        });
    }
}

pub fn datagrams_keep_their_order_whether_or_not_a_receiver_waits() {
    run(async {
        let socket = net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let socket = await_uv::UdpSocket::from_std(socket).unwrap();
        let address = socket.local_addr().unwrap();
        for round in 0..4 {
            if round % 2 == 1 {
                crate::abandon(socket.recv_from()).await;
            }
            for bytes in [&b"one"[..], b"", b"three"] {
                socket.send_to(bytes, address).await.unwrap();
            }
            if round > 1 {
                turns().await;
            }
            for bytes in [&b"one"[..], b"", b"three"] {
                assert_eq!(socket.recv_from().await.unwrap(), (bytes.to_vec(), address));
            }
        }
    });
}
