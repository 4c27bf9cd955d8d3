// ANCHOR: handles
use crate::host::{enter, host, invoke, load};
use rquickjs::{Object, Result, prelude::Func};
use safe_uv::{Check, Idle, Loop, Timer};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

pub fn install(object: &Object) -> Result<()> {
    let timer = Rc::new(Timer::new(&host().event_loop)?);
    let same = Rc::clone(&timer);
    let fire = |_: &Loop, _: &Timer| enter(|ctx| invoke(ctx, "onTimer", ()));
    // `Timer` rounds up to the loop's next millisecond, so ask for almost one less.
    let early = |ms| Duration::from_millis(ms).saturating_sub(Duration::from_nanos(999_999));
    object.set("wakeIn", Func::from(move |ms| timer.start(early(ms), fire)))?;
    object.set("holdTimer", Func::from(move |on| same.set_referenced(on)))?;

    let idle = Idle::new(&host().event_loop)?;
    let check = Rc::new(Check::new(&host().event_loop)?);
    check.set_referenced(false);
    Rc::clone(&check).start(move |_, _| {
        let _keep_open = &check;
        enter(|ctx| invoke(ctx, "onCheck", ()));
    })?;
    let stay_awake = move |on: bool| {
        idle.stop();
        if on { idle.start(|_, _| {}) } else { Ok(()) }
    };
    object.set("stayAwake", Func::from(stay_awake))?;
    // ANCHOR_END: handles

    // ANCHOR: queue
    let queue = Rc::new(RefCell::new(BTreeMap::<(i64, i64), i32>::new()));
    let (second, third) = (Rc::clone(&queue), Rc::clone(&queue));
    let enqueue = move |expiry, id, delay| queue.borrow_mut().insert((expiry, id), delay);
    let dequeue = move |expiry, id| second.borrow_mut().remove(&(expiry, id));
    let first = move || third.borrow().values().next().copied();
    object.set("enqueue", Func::from(enqueue))?;
    object.set("dequeue", Func::from(dequeue))?;
    object.set("firstDelay", Func::from(first))?;
    load(object, "node:timers", include_str!("timers.js"))
}
// ANCHOR_END: queue
