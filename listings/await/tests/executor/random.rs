//! Random loops of futures that never wait, run at random points of a thread's life.

use std::cell::Cell;
use std::io::ErrorKind;
use std::thread;

use await_uv::{TaskGroup, TcpStream, block_on, spawn, timeout};
use fastrand::Rng;

use crate::{FOREVER, MOMENT, connection, listener, run};

/// The last needs a limit on descriptors, which Windows lacks.
const KINDS: u64 = if cfg!(unix) { 7 } else { 6 };

/// Polls `future` while no descriptor can be made, so that a connect fails without waiting.
#[cfg(unix)]
async fn without_descriptors<T>(future: impl Future<Output = T>) -> T {
    use std::{future::poll_fn, mem, pin::pin};
    // SAFETY: these calls use only `limit`, for which zeroes are valid.
    let swap_limit = |soft| unsafe {
        let mut limit = mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        let earlier = mem::replace(&mut limit.rlim_cur, soft);
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
        earlier
    };
    let mut future = pin!(future);
    poll_fn(|context| {
        let earlier = swap_limit(3);
        let outcome = future.as_mut().poll(context);
        swap_limit(earlier);
        outcome
    })
    .await
}

#[cfg(windows)]
async fn without_descriptors<T>(_: impl Future<Output = T>) -> T {
    unreachable!()
}

/// Only a timer ends this, so it hangs unless each kind of future yields.
fn play(seed: u64) {
    let mut closed = run(async { listener() });
    let mut random = Rng::with_seed(seed);
    // The first seeds take one kind each, and the rest mix them.
    let kinds = match seed {
        0..KINDS => vec![seed],
        _ => (0..3).map(|_| random.u64(..KINDS)).collect(),
    };
    let in_a_task = random.bool();
    run(async move {
        let (mut near, mut far) = connection().await;
        far.write(b"last").await.unwrap();
        far.shutdown().await.unwrap();
        assert_eq!(*near.read().await.unwrap().unwrap(), *b"last");
        assert!(near.read().await.unwrap().is_none());
        let address = far.peer_addr().unwrap();
        let busy = async move {
            loop {
                match random.choice(&kinds).unwrap() {
                    0 => assert!(near.read().await.unwrap().is_none()),
                    1 => assert!(far.write(b"late").await.is_err()),
                    2 => assert!(far.shutdown().await.is_ok()),
                    3 => assert!(closed.accept().await.is_err()),
                    4 => TaskGroup::new().join().await,
                    5 => timeout(FOREVER, async {}).await.unwrap(),
                    _ => assert!(
                        without_descriptors(TcpStream::connect(address))
                            .await
                            .is_err()
                    ),
                }
            }
        };
        let outcome = match in_a_task {
            true => timeout(MOMENT, spawn(busy)).await,
            false => timeout(MOMENT, busy).await,
        };
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::TimedOut);
    });
}

pub fn futures_that_never_wait_starve_nothing() {
    (0..40).for_each(play);
}

struct PlayOnDrop(Cell<u64>);

impl Drop for PlayOnDrop {
    fn drop(&mut self) {
        play(self.0.get());
    }
}

thread_local! {
    static LAST_ACT: PlayOnDrop = const { PlayOnDrop(Cell::new(0)) };
}

/// The library's own thread-locals are first used before ours, after it, or not at all.
pub fn block_on_works_while_a_thread_ends() {
    for seed in 0..12 {
        let thread = thread::spawn(move || {
            if seed % 4 == 0 {
                play(seed);
            }
            LAST_ACT.with(|act| act.0.set(seed));
            match seed % 4 {
                1 => play(seed),
                2 => block_on(async {}).unwrap(),
                _ => {}
            }
        });
        thread.join().unwrap();
    }
}
