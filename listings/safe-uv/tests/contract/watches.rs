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

#[cfg(target_os = "linux")]
pub fn a_callback_that_changes_what_it_watches_starves_nothing() {
    let (folder, event_loop) = (Folder::new(), Loop::new().unwrap());
    let path = folder.join("notes");
    let write = move || fs::write(&path, "text").unwrap();
    let again = write.clone();
    let watch = FsEvent::watch(&event_loop, &*folder, move |_, _, _| again()).unwrap();
    write();
    let _end = crate::support::timer(&event_loop, Duration::from_millis(5), move |_, _| {
        watch.close()
    });
    event_loop.run().unwrap();
}

#[cfg(target_os = "linux")]
pub fn each_watch_calls_a_file_by_its_own_name() {
    let (folder, event_loop, log) = (Folder::new(), Loop::new().unwrap(), Log::default());
    fs::write(folder.join("first"), "").unwrap();
    fs::hard_link(folder.join("first"), folder.join("second")).unwrap();
    let _watches = ["first", "second"].map(|name| {
        let seen = log.clone();
        FsEvent::watch(&event_loop, folder.join(name), move |_, watch, change| {
            seen.push(change.unwrap().name == Some(name.into()));
            watch.close();
        })
    });
    fs::write(folder.join("second"), "text").unwrap();
    event_loop.run().unwrap();
    log.expect(&["true"; 2]);
}

/// The change that is lost is not in the folder that filled the queue.
#[cfg(target_os = "linux")]
pub fn every_watch_hears_that_changes_were_lost() {
    use std::io::Write;
    let (busy, quiet, event_loop) = (Folder::new(), Folder::new(), Loop::new().unwrap());
    let _watches = [&busy, &quiet].map(|folder| {
        FsEvent::watch(&event_loop, &**folder, |_, watch, change| {
            if change.unwrap() == safe_uv::Change::UNKNOWN {
                watch.close();
            }
        })
    });
    let room = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let files = ["a", "b"].map(|name| fs::File::create(busy.join(name)).unwrap());
    for mut file in files.iter().cycle().take(room.trim().parse().unwrap()) {
        file.write_all(b"!").unwrap();
    }
    fs::write(quiet.join("notes"), "text").unwrap();
    event_loop.run().unwrap();
}
