//! The calls that broke three wrappers, and two more, made on the sound one.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use tiny_uv::{Loop, Timer};

fn main() -> io::Result<()> {
    let event_loop = Rc::new(Loop::new()?);

    let (timer, ticks) = (Timer::new(&event_loop)?, Box::new(1));
    timer.start(1, move |_| println!("forgotten: tick {ticks}"))?;
    let forgotten = ManuallyDrop::new(timer);
    event_loop.run()?;

    let (timer, ticks) = (Timer::new(&event_loop)?, Box::new(1));
    timer.start(1, move |timer| {
        timer.start(1, |_| println!("replaced: tick 2")).unwrap();
        println!("replaced: tick {ticks}");
    })?;
    event_loop.run()?;

    let owner = Rc::new(Cell::new(None));
    let (same_loop, same_owner) = (Rc::clone(&event_loop), Rc::clone(&owner));
    timer.start(1, move |_| {
        drop(same_owner.take());
        println!("nested: {}", same_loop.run().unwrap_err());
    })?;
    owner.set(Some(timer));
    event_loop.run()?;

    let timer = Timer::new(&event_loop)?;
    timer.start(1, |_| panic!("the tick went wrong"))?;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| event_loop.run()));
    println!("run panicked: {}", outcome.is_err());

    drop(event_loop);
    println!("without a loop: {}", timer.start(1, |_| {}).unwrap_err());
    drop(ManuallyDrop::into_inner(forgotten));
    Ok(())
}
