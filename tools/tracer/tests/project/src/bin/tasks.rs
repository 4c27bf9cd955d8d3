//! Two tasks that are polled in one callback. The second blocks. Or tasks that wait.

use std::time::Duration;

async fn quick() {
    println!("quick");
}

async fn slow() {
    std::thread::sleep(Duration::from_millis(300));
}

fn main() {
    _ = await_uv::block_on(async {
        match std::env::args().nth(1).as_deref() {
            Some("wait") => {
                await_uv::spawn(async {}).await;
                await_uv::spawn(std::future::pending::<()>()).abort();
                let group = await_uv::TaskGroup::new();
                group.spawn(std::future::pending());
                group.join().await;
            }
            Some("signal") => _ = await_uv::Signal::new(libc::SIGUSR1).unwrap().recv().await,
            _ => {}
        }
        let tasks = [await_uv::spawn(quick()), await_uv::spawn(slow())];
        for task in tasks {
            _ = task.await;
        }
    });
}
