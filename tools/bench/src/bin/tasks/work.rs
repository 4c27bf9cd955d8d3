//! The work, written once. The parent module supplies the runtime.

#![allow(clippy::unit_arg, reason = "only Tokio wraps a task's result")]

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::*;

const ANY_PORT: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0));
const MINUTE: Duration = Duration::from_secs(60);
const MILLISECOND: Duration = Duration::from_millis(1);

macro_rules! all {
    ($($name:literal => $future:expr,)*) => {
        pub const ALL: &[(&str, fn())] = &[$(($name, || block_on($future))),*];
    };
}

all! {
    "Pass a message" => messages(None),
    "Pass one, under a timeout" => messages(Some(MINUTE)),
    "Spawn and await" => spawns(1, 300_000),
    "Spawn 100,000" => spawns(100_000, 3),
    "Spawn and abort" => aborts(),
    "Yield, in 100 tasks" => yields(),
    "Sleep, in 50,000 tasks" => sleeps(),
    "Reset a sleep" => resets(),
    "Tick" => ticks(),
    "Wake from a thread" => wakes(),
    "One job" => jobs(1, 5000),
    "100 jobs" => jobs(100, 300),
    "TCP, 64 B" => tcp(1, 64, 10_000),
    "TCP, 64 B, 100 clients" => tcp(100, 64, 100),
    "TCP, 64 KiB" => tcp(1, 64 << 10, 2000),
    "TCP, 64 MiB" => tcp(1, 64 << 20, 2),
    "Connect and accept" => connects(),
    "Unix socket, 64 B" => unix_messages(),
    "UDP, 64 B" => datagrams(64, 20_000),
    "UDP, 32 KiB" => datagrams(32 << 10, 10_000),
    "Look up a name" => lookups(),
    "Read a file, 4 KiB a time" => file_reads(4 << 10, 2),
    "Read a file, 1 MiB a time" => file_reads(1 << 20, 40),
    "Read a whole 1 KiB file" => whole_reads("small", 4000),
    "Read a whole 8 MiB file" => whole_reads("large", 40),
    "Write a file, 4 KiB a time" => file_writes(4 << 10, 4000),
    "Write a file, 1 MiB a time" => file_writes(1 << 20, 100),
    "Get file metadata" => stats(),
    "List a folder" => listings(),
    "Print a line" => print_lines(b"one line of a log\n", 5000),
    "Run a child" => children(),
    "Catch a signal" => signals(),
}

async fn messages(limit: Option<Duration>) {
    let ((ask, mut questions), (answer, mut answers)) = (mpsc::channel(1), mpsc::channel(1));
    spawn(async move {
        while let Some(number) = questions.recv().await {
            answer.send(number + 1).await.unwrap();
        }
    });
    for number in 0..300_000 {
        ask.send(number).await.unwrap();
        let reply = match limit {
            Some(limit) => timeout(limit, answers.recv()).await.unwrap(),
            None => answers.recv().await,
        };
        assert_eq!(reply, Some(number + 1));
    }
}

async fn spawns(together: usize, rounds: usize) {
    let mut tasks = Vec::new();
    for _ in 0..rounds {
        tasks.extend((0..together).map(|number| spawn(async move { number })));
        for (number, task) in tasks.drain(..).enumerate() {
            assert_eq!(joined(task.await), number);
        }
    }
}

async fn aborts() {
    for _ in 0..200 {
        let tasks: Vec<_> = (0..1000).map(|_| spawn(sleep(MINUTE))).collect();
        joined(spawn(async {}).await);
        tasks.iter().for_each(|task| task.abort());
        joined(spawn(async {}).await);
        assert!(tasks.iter().all(|task| task.is_finished()));
    }
}

async fn in_tasks<F: Future<Output = ()> + Send + 'static>(count: u32, body: impl Fn(u32) -> F) {
    for task in (0..count)
        .map(|number| spawn(body(number)))
        .collect::<Vec<_>>()
    {
        joined(task.await);
    }
}

async fn yields() {
    in_tasks(100, |_| async {
        for _ in 0..10_000 {
            yield_now().await;
        }
    })
    .await;
}

async fn sleeps() {
    in_tasks(50_000, |number| async move {
        for round in 0..4 {
            sleep(MILLISECOND * (1 + (number * 7 + round) % 20)).await;
        }
    })
    .await;
}

/// An idle timeout, which each message pushes back.
async fn resets() {
    let (sender, mut receiver) = mpsc::channel(1);
    spawn(async move {
        for _ in 0..300_000 {
            sender.send(()).await.unwrap();
        }
    });
    let mut quiet = std::pin::pin!(sleep(MINUTE));
    loop {
        tokio::select! {
            biased;
            message = receiver.recv() => match message {
                Some(()) => quiet.as_mut().reset(at(Instant::now() + MINUTE)),
                None => return,
            },
            () = &mut quiet => unreachable!(),
        }
    }
}

async fn ticks() {
    let mut ticks = interval(MILLISECOND);
    for _ in 0..200 {
        ticks.tick().await;
    }
}

async fn wakes() {
    let (ask, questions) = std::sync::mpsc::channel::<oneshot::Sender<()>>();
    thread::spawn(move || questions.iter().for_each(|reply| reply.send(()).unwrap()));
    for _ in 0..5000 {
        let (reply, answer) = oneshot::channel();
        ask.send(reply).unwrap();
        answer.await.unwrap();
    }
}

async fn jobs(together: usize, rounds: usize) {
    let mut jobs = Vec::new();
    for _ in 0..rounds {
        jobs.extend((0..together).map(|number| spawn_blocking(move || number)));
        for (number, job) in jobs.drain(..).enumerate() {
            assert_eq!(joined(job.await), number);
        }
    }
}

/// Sends `$size` bytes one way and then the other, `$rounds` times.
macro_rules! rally {
    ($near:expr, $far:expr, $size:expr, $rounds:expr) => {
        [(link($near), 0), (link($far), 1)].map(|(mut link, side)| {
            spawn(async move {
                let message = vec![7; $size];
                for turn in 0..2 * $rounds {
                    if turn % 2 == side {
                        link.send(&message).await;
                        continue;
                    }
                    let mut left = $size;
                    while left > 0 {
                        left -= link.receive().await;
                    }
                }
            })
        })
    };
}

async fn tcp(clients: usize, size: usize, rounds: usize) {
    let (mut listener, mut tasks) = (listen(ANY_PORT).await, Vec::new());
    let address = listener.local_addr().unwrap();
    for _ in 0..clients {
        let (near, far) = (
            TcpStream::connect(address).await.unwrap(),
            accept(&mut listener).await,
        );
        near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
        tasks.extend(rally!(near, far, size, rounds));
    }
    for task in tasks {
        joined(task.await);
    }
}

async fn unix_messages() {
    let (near, far) = std::os::unix::net::UnixStream::pair().unwrap();
    for task in rally!(unix(near), unix(far), 64, 20_000) {
        joined(task.await);
    }
}

async fn connects() {
    let mut listener = listen(ANY_PORT).await;
    let address = listener.local_addr().unwrap();
    for _ in 0..2000 {
        let _near = TcpStream::connect(address).await.unwrap();
        accept(&mut listener).await;
    }
}

async fn datagrams(size: usize, rounds: usize) {
    let (near, far) = (udp(ANY_PORT).await, udp(ANY_PORT).await);
    let (message, mut room, address) =
        (vec![7; size], vec![0; 64 << 10], far.local_addr().unwrap());
    for _ in 0..rounds {
        near.send_to(&message, address).await.unwrap();
        assert_eq!(receive_datagram(&far, &mut room).await, size);
    }
}

async fn lookups() {
    for _ in 0..2000 {
        assert!(lookup("localhost").await > 0);
    }
}

async fn file_reads(part: usize, rounds: usize) {
    let mut room = vec![0; part];
    for _ in 0..rounds {
        let (mut file, mut total) = (File::open("large").await.unwrap(), 0);
        while let count @ 1.. = read_part(&mut file, &mut room).await {
            total += count;
        }
        assert_eq!(total, 8 << 20);
    }
}

async fn whole_reads(name: &str, rounds: usize) {
    for _ in 0..rounds {
        assert_eq!(fs::read(name).await.unwrap().last(), Some(&7));
    }
}

async fn file_writes(part: usize, count: usize) {
    write_parts(File::create("new").await.unwrap(), &vec![7; part], count).await;
    assert_eq!(
        fs::metadata("new").await.unwrap().len(),
        (part * count) as u64
    );
}

async fn stats() {
    for _ in 0..5000 {
        assert_eq!(fs::metadata("small").await.unwrap().len(), 1024);
    }
}

async fn listings() {
    for _ in 0..500 {
        assert_eq!(count_names(".").await, 202);
    }
}

async fn children() {
    for _ in 0..200 {
        let output = Command::new("echo").arg("hello").output().await.unwrap();
        assert_eq!(output.stdout, b"hello\n");
    }
}

async fn signals() {
    use rustix::process::{Signal, getpid, kill_process};
    let mut caught = signal(Signal::USR1.as_raw());
    for _ in 0..10_000 {
        kill_process(getpid(), Signal::USR1).unwrap();
        caught.recv().await;
    }
}
