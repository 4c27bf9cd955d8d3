//! Standard input and output, in a child that runs the scenario again.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::{self, Command, Stdio};
use std::rc::Rc;
use std::{env, thread};

use safe_uv::{Loop, Stdin, Stdout};

use crate::support::{Log, NOW, caught, throw, timer};
use crate::system::wait_for_stragglers;

/// In the child, runs `body` and exits. In the parent, gives the command for such a child.
fn child(body: fn()) -> Command {
    if env::var_os("CHILD").is_some() {
        body();
        process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("CHILD", "1");
    command
}

/// Copies with backpressure, and exits with status 1 if it cannot read.
fn copy() {
    let event_loop = Loop::new().unwrap();
    let (input, output) = (
        Rc::new(Stdin::new(&event_loop).unwrap()),
        Stdout::new(&event_loop).unwrap(),
    );
    let shared = Rc::clone(&input);
    let started = input.start_reading(move |_, input, bytes| {
        let bytes = bytes.unwrap_or_else(|_| process::exit(1));
        if !bytes.is_empty() {
            input.stop_reading();
            let input = Rc::clone(&shared);
            let written = output.write(bytes.clone(), move |_, _, result| {
                result.and_then(|()| input.resume_reading()).unwrap();
            });
            written.unwrap();
        }
    });
    started.unwrap();
    event_loop.run().unwrap();
}

fn text() -> Vec<u8> {
    Vec::from_iter(0..251).repeat(2000)
}

pub fn may_be_files_or_nothing() {
    let mut command = child(copy);
    let [from, to] =
        ["from", "to"].map(|end| env::temp_dir().join(format!("safe-uv-{}-{end}", process::id())));
    fs::write(&from, text()).unwrap();
    command
        .stdin(File::open(&from).unwrap())
        .stdout(File::create(&to).unwrap());
    assert!(command.status().unwrap().success());
    assert!(command.stdin(Stdio::null()).status().unwrap().success());
    assert!(fs::read(&to).unwrap() == text());
    #[cfg(unix)]
    for unreadable in [
        File::open("/").unwrap().into(),
        Stdio::from(io::pipe().unwrap().1),
    ] {
        assert_eq!(command.stdin(unreadable).status().unwrap().code(), Some(1));
    }
    drop(command);
    [from, to]
        .map(fs::remove_file)
        .into_iter()
        .for_each(Result::unwrap);
}

pub fn may_be_pipes() {
    let mut command = child(copy);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let feeder = thread::spawn(move || input.write_all(&text()).unwrap());
    assert!(child.wait_with_output().unwrap().stdout == text());
    feeder.join().unwrap();
}

#[cfg(unix)]
pub fn keep_their_flags_whatever_those_are() {
    use std::os::fd::{AsRawFd, OwnedFd};
    for non_blocking in [false, true] {
        let (mut near, far) = std::os::unix::net::UnixStream::pair().unwrap();
        far.set_nonblocking(non_blocking).unwrap();
        let end = || OwnedFd::from(far.try_clone().unwrap());
        let mut child = child(copy).stdin(end()).stdout(end()).spawn().unwrap();
        for _ in 0..2 {
            near.write_all(b"ping").unwrap();
            near.read_exact(&mut [0; 4]).unwrap();
        }
        // SAFETY: this `fcntl` takes no pointer.
        let flags = unsafe { libc::fcntl(far.as_raw_fd(), libc::F_GETFL) };
        assert_eq!(flags & libc::O_NONBLOCK != 0, non_blocking);
        near.shutdown(std::net::Shutdown::Write).unwrap();
        assert!(child.wait().unwrap().success());
    }
}

/// The parent's byte says that the write has begun. After that it neither writes nor reads.
pub fn that_have_stalled_hold_up_neither_the_loop_nor_the_exit() {
    let mut command = child(|| {
        let event_loop = Loop::new().unwrap();
        let (input, output) = (
            Stdin::new(&event_loop).unwrap(),
            Stdout::new(&event_loop).unwrap(),
        );
        output
            .write(vec![b'\n'; 8 << 20], |_, _, _| unreachable!())
            .unwrap();
        input
            .start_reading(|event_loop, _, _| event_loop.stop())
            .unwrap();
        event_loop.run().unwrap();
        let _timer = timer(&event_loop, NOW, |event_loop, _| event_loop.stop());
        event_loop.run().unwrap();
        assert_eq!(output.queued_bytes(), 8 << 20);
    });
    let ((input, mut feeder), (mut reader, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let mut child = command.stdin(input).stdout(output).spawn().unwrap();
    reader.read_exact(&mut [0]).unwrap();
    feeder.write_all(b"x").unwrap();
    assert!(child.wait().unwrap().success());
}

pub fn survive_a_panic_and_outlive_their_loop() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (input, output) = (
        Stdin::new(&event_loop).unwrap(),
        Stdout::stderr(&event_loop).unwrap(),
    );
    let shared = log.clone();
    output.write(Vec::new(), |_, _, _| throw("first")).unwrap();
    output
        .write(Vec::new(), move |_, _, _| shared.push("second"))
        .unwrap();
    assert_eq!(caught(|| event_loop.run()), "first");
    event_loop.run().unwrap();
    log.expect(&["second"]);

    let held = log.on_drop("dropped");
    output
        .write(Vec::new(), move |_, _, _| unreachable!("{:p}", &held))
        .unwrap();
    drop(event_loop);
    log.expect(&["dropped"]);
    assert!(input.resume_reading().is_err() && output.write(vec![1], |_, _, _| {}).is_err());
    wait_for_stragglers();
}

/// The loop does not run, so the close callback has not come.
#[cfg(unix)]
pub fn take_no_input_that_comes_after_a_drop() {
    let mut command = child(|| {
        let event_loop = Loop::new().unwrap();
        let input = Stdin::new(&event_loop).unwrap();
        input.start_reading(|_, _, _| unreachable!()).unwrap();
        drop(input);
        println!();
        // This only gives a thread that is still reading the time to win.
        thread::sleep(std::time::Duration::from_millis(200));
        assert_eq!(io::read_to_string(io::stdin()).unwrap(), "next");
    });
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child.stdin.take().unwrap().write_all(b"next").unwrap();
    assert!(child.wait().unwrap().success());
}
