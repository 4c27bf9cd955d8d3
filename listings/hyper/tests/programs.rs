//! The server, hyper's adapters, and other crates' locks and channels.

use std::io::{self, Write};
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use await_uv::hyper::{Executor, Timer};
use await_uv::{TcpListener, TcpStream, block_on, spawn, yield_now};
use hyper::rt::Executor as _;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use testkit::server::Server;
use tokio::sync::{Mutex, mpsc, oneshot};

const SERVER: &str = env!("CARGO_BIN_EXE_hyper_server");

testkit::server_tests!(SERVER);

#[test]
fn a_head_longer_than_hypers_buffer_is_answered_after_a_half_close() {
    let server = Server::start(&mut testkit::command(SERVER));
    let (mut client, path) = (server.connect(), "x".repeat(50_000));
    let request = format!("GET /{path} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    client.write_all(request.as_bytes()).unwrap();
    client.shutdown(std::net::Shutdown::Write).unwrap();
    let reply = io::read_to_string(client).unwrap();
    assert!(reply.ends_with(&format!("\r\n\r\nhello from /{path}\n")));
    server.stop();
}

#[test]
fn the_timer_ends_a_request_that_stalls() {
    let served = block_on(async {
        let mut listener = TcpListener::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        client.write(b"GET / HT").await.unwrap();
        let empty = service_fn(|_| async { hyper::Response::builder().body(String::new()) });
        http1::Builder::new()
            .timer(Timer)
            .header_read_timeout(Duration::from_millis(5))
            .serve_connection(listener.accept().await.unwrap().compat(), empty)
            .await
    });
    assert!(served.unwrap().unwrap_err().is_timeout());
}

#[test]
fn the_executor_runs_a_future_that_is_not_send() {
    let (sender, receiver) = oneshot::channel();
    let received = block_on(async {
        Executor.execute(async { sender.send(Rc::new(7)) });
        receiver.await
    });
    assert_eq!(*received.unwrap().unwrap(), 7);
}

#[test]
fn tokios_lock_is_held_across_a_wait() {
    let count = Rc::new(Mutex::new(0));
    let add = |count: Rc<Mutex<u32>>| async move {
        let mut count = count.lock().await;
        let seen = *count;
        yield_now().await;
        *count = seen + 1;
    };
    block_on(async { futures::future::join_all((0..10).map(|_| spawn(add(count.clone())))).await })
        .unwrap();
    assert_eq!(*count.blocking_lock(), 10);
}

#[test]
fn both_crates_channels_carry_messages_between_loops() {
    let (ask, mut questions) = mpsc::channel(1);
    let (answer, answers) = async_channel::bounded(1);
    let doubler = thread::spawn(move || {
        block_on(async {
            while let Some(number) = questions.recv().await {
                answer.send(number * 2).await.unwrap();
            }
        })
    });
    block_on(async move {
        for number in 0..200 {
            ask.send(number).await.unwrap();
            assert_eq!(answers.recv().await, Ok(number * 2));
        }
    })
    .unwrap();
    doubler.join().unwrap().unwrap();
}
