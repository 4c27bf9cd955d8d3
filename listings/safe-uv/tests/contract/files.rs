use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use safe_uv::Loop;
use safe_uv::fs::{self, File, OpenOptions};

use crate::system::{Folder, descriptors};

type Done<T> = Box<dyn FnOnce(&Loop, io::Result<T>)>;

/// Makes one request on a loop of its own, and returns its answer or its refusal.
pub fn answer<T: 'static>(start: impl FnOnce(&Loop, Done<T>) -> io::Result<()>) -> io::Result<T> {
    let (event_loop, slot) = (Loop::new().unwrap(), Rc::new(Cell::new(None)));
    let filled = Rc::clone(&slot);
    start(
        &event_loop,
        Box::new(move |_, result| filled.set(Some(result))),
    )?;
    event_loop.run().unwrap();
    slot.take().expect("an answer")
}

pub fn reads_and_writes_use_the_position_or_an_offset() {
    let folder = Folder::new();
    let path = folder.join("data");
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true);
    let file = answer(|l, done| options.open(l, &path, done)).unwrap();
    for part in ["hello", "", " world"] {
        answer(|l, done| file.write(l, part.into(), done)).unwrap();
    }
    answer(|l, done| file.write_at(l, "J".into(), 0, done)).unwrap();
    answer(|l, done| file.sync_all(l, done)).unwrap();
    assert_eq!(
        answer(|l, done| file.read_at(l, 4, 6, done)).unwrap(),
        b"worl"
    );
    assert_eq!(answer(|l, done| file.read(l, 4, done)).unwrap(), b"");
    assert_eq!(answer(|l, done| file.metadata(l, done)).unwrap().len(), 11);
    let again = answer(|l, done| options.open(l, &path, done));
    assert_eq!(again.unwrap_err().kind(), ErrorKind::AlreadyExists);

    let log = answer(|l, done| OpenOptions::new().append(true).open(l, &path, done)).unwrap();
    answer(|l, done| log.write(l, "!".into(), done)).unwrap();
    assert!(answer(|l, done| log.read(l, 1, done)).is_err());
    let reader = answer(|l, done| File::open(l, &path, done)).unwrap();
    for part in ["Jello wo", "rld!", ""] {
        assert_eq!(
            answer(|l, done| reader.read(l, 8, done)).unwrap(),
            part.as_bytes()
        );
    }
    answer(|l, done| File::create(l, &path, done)).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"");
}

pub fn names_are_made_listed_moved_and_removed() {
    let folder = Folder::new();
    let (inner, old, new) = (folder.join("a"), folder.join("old"), folder.join("né w"));
    answer(|l, done| fs::create_dir(l, &inner, done)).unwrap();
    assert!(
        answer(|l, done| fs::metadata(l, &inner, done))
            .unwrap()
            .is_dir()
    );
    assert!(
        answer(|l, done| fs::read_dir(l, &inner, done))
            .unwrap()
            .is_empty()
    );
    answer(|l, done| fs::write(l, &old, "text".into(), done)).unwrap();
    answer(|l, done| fs::rename(l, &old, &new, done)).unwrap();
    assert_eq!(
        answer(|l, done| fs::read_dir(l, &*folder, done)).unwrap(),
        ["a", "né w"]
    );
    assert_eq!(answer(|l, done| fs::read(l, &new, done)).unwrap(), b"text");

    let then = SystemTime::UNIX_EPOCH + Duration::from_millis(1_000_000_000_500);
    let opened = std::fs::File::options().write(true).open(&new);
    opened.unwrap().set_modified(then).unwrap();
    let found = answer(|l, done| fs::metadata(l, &new, done)).unwrap();
    assert!(found.is_file() && !found.is_dir());
    assert_eq!((found.len(), found.modified()), (4, then));
    answer(|l, done| fs::remove_file(l, &new, done)).unwrap();
    let missing = [
        answer(|l, done| fs::remove_file(l, &new, done)).err(),
        answer(|l, done| fs::read_dir(l, &new, done)).err(),
        answer(|l, done| File::open(l, &new, done)).err(),
    ];
    assert_eq!(
        missing.map(|error| error.unwrap().kind()),
        [ErrorKind::NotFound; 3]
    );
}

pub fn bad_arguments_are_refused_and_change_nothing() {
    let folder = Folder::new();
    let path = folder.join("data");
    std::fs::write(&path, "kept").unwrap();
    let file = answer(|l, done| OpenOptions::new().write(true).open(l, &path, done)).unwrap();
    let refused = [
        answer(|l, done| OpenOptions::new().open(l, &path, done)).err(),
        answer(|l, done| {
            OpenOptions::new()
                .read(true)
                .truncate(true)
                .open(l, &path, done)
        })
        .err(),
        answer(|l, done| fs::remove_file(l, folder.join("data\0more"), done)).err(),
        answer(|l, done| file.write_at(l, "lost".into(), u64::MAX, done)).err(),
    ];
    assert_eq!(
        refused.map(|error| error.unwrap().kind()),
        [ErrorKind::InvalidInput; 4]
    );
    assert_eq!(std::fs::read(&path).unwrap(), b"kept");
}

pub fn a_descriptor_outlives_its_requests_and_no_more() {
    let (folder, event_loop) = (Folder::new(), Loop::new().unwrap());
    let (path, before) = (folder.join("data"), descriptors());
    let file = answer(|l, done| File::create(l, &path, done)).unwrap();
    for offset in 0..20 {
        file.write_at(&event_loop, vec![1], offset, |_, done| done.unwrap())
            .unwrap();
    }
    file.sync_all(&event_loop, |_, done| done.unwrap()).unwrap();
    drop(file);
    assert_eq!(descriptors(), before.map(|count| count + 1));
    event_loop.run().unwrap();
    assert_eq!(
        (std::fs::read(&path).unwrap(), descriptors()),
        (vec![1; 20], before)
    );

    // This open succeeds, and nobody is told.
    let (other, unseen) = (Loop::new().unwrap(), folder.join("unseen"));
    File::create(&other, &unseen, |_, _| unreachable!()).unwrap();
    while !unseen.exists() {
        std::thread::yield_now();
    }
    drop(other);
    assert_eq!(descriptors(), before);
}

/// libuv reports the part that fitted as a success.
#[cfg(unix)]
pub fn a_short_write_is_an_error() {
    let folder = Folder::new();
    let file = answer(|l, done| File::create(l, folder.join("data"), done)).unwrap();
    let limit = libc::rlimit {
        rlim_cur: 1 << 20,
        rlim_max: 1 << 20,
    };
    // SAFETY: these change only this scenario's process.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
    }
    let written = answer(|l, done| file.write(l, vec![1; 2 << 20], done));
    assert_eq!(written.unwrap_err().kind(), ErrorKind::FileTooLarge);
}
