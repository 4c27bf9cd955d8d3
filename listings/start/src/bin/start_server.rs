//! An echo server that serves all of its clients on one thread.

use std::{cell::Cell, io, rc::Rc, time::Duration};

use safe_uv::{Loop, TcpListener, TcpStream, Timer};

fn main() -> io::Result<()> {
    let event_loop = Loop::new()?;
    let clients = Rc::new(Cell::new(0_u64));

    let count = Rc::clone(&clients);
    let address = ([127, 0, 0, 1], 0).into();
    let listener = TcpListener::bind(&event_loop, address, move |_, listener| {
        if listener.accept().and_then(echo).is_ok() {
            count.set(count.get() + 1);
        }
    })?;
    println!("listening on {}", listener.local_addr()?);

    let timer = Timer::new(&event_loop)?;
    timer.start_repeating(Duration::from_secs(3), move |_, _| {
        println!("clients so far: {}", clients.get());
    })?;

    event_loop.run()
}

fn echo(client: TcpStream) -> io::Result<()> {
    // The callback keeps its client alive, until it calls `close`.
    let client = Rc::new(client);
    Rc::clone(&client).start_reading(move |_, _, bytes| match bytes {
        Ok(bytes) if !bytes.is_empty() => reply(&client, bytes.to_vec()),
        _ => client.close(),
    })
}

fn reply(client: &TcpStream, bytes: Vec<u8>) {
    client.stop_reading();
    let started = client.write(bytes, |_, client, sent| {
        if sent.is_err() || client.resume_reading().is_err() {
            client.close();
        }
    });
    if started.is_err() {
        client.close();
    }
}
