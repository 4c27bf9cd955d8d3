//! Two tasks that are polled in one callback. The second blocks.

use std::time::Duration;

async fn quick() {
    println!("quick");
}

async fn slow() {
    std::thread::sleep(Duration::from_millis(300));
}

fn main() {
    _ = await_uv::block_on(async {
        let tasks = [await_uv::spawn(quick()), await_uv::spawn(slow())];
        for task in tasks {
            _ = task.await;
        }
    });
}
