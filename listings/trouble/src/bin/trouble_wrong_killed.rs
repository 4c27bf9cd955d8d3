//! WRONG ON PURPOSE: dies of a signal while the pool's threads are alive.
//!
//! Unix only: it raises a Unix signal.

#[cfg(not(unix))]
compile_error!("this program is for Unix only");

use std::io;

use safe_uv::Loop;

fn main() -> io::Result<()> {
    let event_loop = Loop::new()?;
    event_loop.queue_work(|| (), |_, _| println!("the job has finished"))?;
    // ANCHOR: core
    event_loop.run()?;
    drop(event_loop);
    // SAFETY: it takes no pointers.
    unsafe { libc::raise(libc::SIGTERM) };
    // ANCHOR_END: core
    Ok(())
}
