use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use safe_uv::{FsEvent, FsPoll, Idle, Loop};

use crate::support::{Log, caught, throw};
use crate::system::Folder;

pub fn an_event_names_the_entry_and_may_close_and_panic() {
    let (folder, event_loop, log) = (Folder::new(), Loop::new().unwrap(), Log::default());
    let missing = FsEvent::watch(&event_loop, folder.join("missing"), |_, _, _| {});
    assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
    let seen = log.clone();
    let _watch = FsEvent::watch(&event_loop, &*folder, move |_, watch, change| {
        let change = change.unwrap();
        if change.name.is_some_and(|name| name == "notes") {
            seen.push(change.renamed);
            watch.close();
            throw("change");
        }
    });
    fs::write(folder.join("notes"), "text").unwrap();
    assert_eq!(caught(|| event_loop.run()), "change");
    event_loop.run().unwrap();
    log.expect(&["true"]);
}

pub fn polling_follows_a_name_through_its_absence() {
    let (folder, event_loop, log) = (Folder::new(), Loop::new().unwrap(), Log::default());
    let (path, seen, mut is_back) = (folder.join("settings"), log.clone(), false);
    let _watch = FsPoll::watch(
        &event_loop,
        path.clone(),
        Duration::ZERO,
        move |_, watch, found| {
            seen.push(format!(
                "{:?}",
                found
                    .as_ref()
                    .map(|found| found.len())
                    .map_err(|e| e.kind())
            ));
            match found {
                Err(_) if is_back => watch.close(),
                Err(_) => {
                    fs::write(&path, "text").unwrap();
                    is_back = true;
                }
                Ok(_) => fs::remove_file(&path).unwrap(),
            }
        },
    );
    event_loop.run().unwrap();
    log.expect(&["Err(NotFound)", "Ok(4)", "Err(NotFound)"]);
}

/// Each is dropped with its `stat` queued, running or finished.
pub fn polling_may_be_replaced_at_any_moment() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (idle, seen) = (Idle::new(&event_loop).unwrap(), log.clone());
    let (mut watches, mut left) = (Vec::new(), 200);
    idle.start(move |event_loop, idle| {
        let held = seen.on_drop("released");
        let watch = FsPoll::watch(event_loop, ".", Duration::ZERO, move |_, _, _| _ = &held);
        watches.push(watch.unwrap());
        left -= 1;
        if left % 7 == 0 {
            watches.clear();
        }
        if left == 0 {
            idle.stop();
        }
    })
    .unwrap();
    event_loop.run().unwrap();
    log.expect(&["released"; 200]);
}
