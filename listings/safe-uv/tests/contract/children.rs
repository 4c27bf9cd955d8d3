//! Child processes. Most run the scenario again, to play a role.

use std::cell::RefCell;
use std::env;
use std::io::ErrorKind;
use std::rc::Rc;

use safe_uv::{Child, Command, Loop, Pipe, Stdio};

use crate::support::{Log, NOW, caught, throw, timer};
use crate::system::{descriptors, play_role, wait_for_stragglers};

fn role(name: &str) -> Command {
    play_role();
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("ROLE", name);
    command
}

fn start(event_loop: &Loop, command: &mut Command) -> Child {
    command.spawn(event_loop, |_, _, _| {}).unwrap()
}

/// The callback owns the pipe, until the loop goes.
fn collect(pipe: Option<Pipe>) -> Rc<RefCell<Vec<u8>>> {
    let (pipe, all) = (Rc::new(pipe.unwrap()), Rc::<RefCell<Vec<u8>>>::default());
    let (owner, shared) = (Rc::clone(&pipe), Rc::clone(&all));
    let started = pipe.start_reading(move |_, _, bytes| {
        let _owner = &owner;
        shared.borrow_mut().extend_from_slice(bytes.unwrap());
    });
    started.unwrap();
    all
}

pub fn get_their_arguments_environment_and_directory() {
    let (mut command, event_loop) = (role("report"), Loop::new().unwrap());
    let program = env::current_exe().unwrap();
    let directory = program.parent().unwrap();
    command.args(["a b", "\"$x\"", ""]).current_dir(directory);
    command.env("REMOVED", "1").env_remove("REMOVED");
    let child = start(
        &event_loop,
        command.stdout(Stdio::piped()).stderr(Stdio::piped()),
    );
    let (output, errors) = (collect(child.take_stdout()), collect(child.take_stderr()));
    event_loop.run().unwrap();
    assert_eq!(output.take(), br#"["a b", "\"$x\"", ""] None"#);
    assert_eq!(errors.take(), directory.to_str().unwrap().as_bytes());
    assert_eq!(child.status().unwrap().code(), Some(3));
    child.kill().unwrap();
}

pub fn see_the_end_of_their_input_after_a_shutdown() {
    let (mut command, event_loop) = (role("cat"), Loop::new().unwrap());
    let child = start(
        &event_loop,
        command.stdin(Stdio::piped()).stdout(Stdio::piped()),
    );
    let (input, output) = (child.take_stdin().unwrap(), collect(child.take_stdout()));
    input
        .write(vec![7; 1 << 20], |_, _, result| result.unwrap())
        .unwrap();
    input.shutdown(|_, _, result| result.unwrap()).unwrap();
    event_loop.run().unwrap();
    assert!(input.is_closed() && output.take() == vec![7; 1 << 20]);
}

pub fn that_cannot_start_leave_nothing() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let fail = |command: &mut Command| {
        let held = log.on_drop("dropped");
        let command = command
            .stdout(Stdio::piped())
            .track_descendants(true)
            .kill_on_drop(true);
        let error = command.spawn(&event_loop, move |_, _, _| drop(held));
        log.expect(&["dropped"]);
        error.unwrap_err().kind()
    };
    assert_eq!(
        fail(&mut Command::new("no such program")),
        ErrorKind::NotFound
    );
    let before = descriptors();
    assert_eq!(
        fail(role("cat").current_dir("no such directory")),
        ErrorKind::NotFound
    );
    assert_eq!(fail(role("cat").arg("a\0b")), ErrorKind::InvalidInput);
    assert_eq!(fail(role("cat").env("A=B", "C")), ErrorKind::InvalidInput);
    if cfg!(windows) {
        assert_eq!(
            fail(&mut Command::new("script.BAT. ")),
            ErrorKind::InvalidInput
        );
    }
    assert_eq!(descriptors(), before);
    let later = timer(&event_loop, NOW, |_, _| {});
    event_loop.run().unwrap();
    drop(event_loop);
    assert!(later.is_closed(), "the loop has lost a handle");
}

pub fn can_be_killed_and_their_callback_may_panic() {
    let (mut command, event_loop) = (role("sleep"), Loop::new().unwrap());
    let child = command.spawn(&event_loop, |_, _, _| throw("exit")).unwrap();
    assert_eq!(
        child.signal_group(9).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    child.kill().unwrap();
    assert_eq!(caught(|| event_loop.run()), "exit");
    assert!(!child.status().unwrap().success() && !child.group_exists());
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::process::ExitStatusExt::signal(&child.status().unwrap()),
        Some(9)
    );
}

/// The first child ends only after its loop has gone, and the second only if it is killed.
pub fn that_are_dropped_delay_nothing_and_leave_no_zombie() {
    let (mut command, event_loop) = (role("cat"), Loop::new().unwrap());
    let (reader, writer) = std::io::pipe().unwrap();
    let child = start(&event_loop, command.stdin(reader));
    drop(start(&event_loop, role("sleep").kill_on_drop(true)));
    drop(event_loop);
    assert!(child.kill().is_err());
    drop(writer);
    wait_for_stragglers();
}

#[cfg(unix)]
pub fn that_end_together_may_close_each_other() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let all = Rc::new(RefCell::new(Vec::new()));
    for _ in 0..3 {
        let (shared, log) = (Rc::clone(&all), log.clone());
        let on_exit = move |_: &Loop, _: &Child, _| {
            log.push("exit");
            shared.take();
        };
        let child = Command::new("true").spawn(&event_loop, on_exit).unwrap();
        let options = libc::WEXITED | libc::WNOWAIT;
        // SAFETY: zeroes are a valid `siginfo_t`. This waits for the end, and does not reap.
        unsafe { libc::waitid(libc::P_PID, child.id(), &mut std::mem::zeroed(), options) };
        all.borrow_mut().push(child);
    }
    event_loop.run().unwrap();
    log.expect(&["exit"]);
    wait_for_stragglers();
}

#[cfg(target_os = "linux")]
pub fn are_heard_though_sigchld_was_blocked_and_ignored() {
    // SAFETY: zeroes are a valid set, and ignoring a signal runs no code.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
    }
    let event_loop = Loop::new().unwrap();
    let child = start(&event_loop, &mut Command::new("true"));
    event_loop.run().unwrap();
    assert!(child.status().unwrap().success());
    drop(child);
    // SAFETY: the default action runs no code.
    let action = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    assert_eq!(action, libc::SIG_IGN);
}

/// Runs a script that leaves processes behind, and kills them. Each holds the pipe until it ends.
#[cfg(unix)]
fn kill_what_is_left(script: &str, setting: fn(&mut Command, bool) -> &mut Command) -> Child {
    let event_loop = Loop::new().unwrap();
    let mut command = Command::new("sh");
    setting(&mut command, true)
        .args(["-c", script])
        .stdout(Stdio::piped());
    let child = start(&event_loop, &mut command);
    event_loop.run().unwrap();
    assert!(child.status().unwrap().success() && child.group_exists());
    child.signal_group(libc::SIGKILL).unwrap();
    collect(child.take_stdout());
    event_loop.run().unwrap();
    child
}

#[cfg(unix)]
pub fn have_a_group_that_outlives_them() {
    drop(kill_what_is_left(
        "sleep 100 & echo >/dev/stdout",
        Command::new_group,
    ));
}

/// One is known only by its variable, one by its session, and one by its parent.
#[cfg(target_os = "linux")]
pub fn have_descendants_that_are_found_outside_the_group() {
    let script = r#"exec 3>&1
        stay='echo; exec sleep 100 >&3'
        setsid -f sh -c "$stay" | read line
        (env -i timeout 100 sh -c "$stay" &) | read line
        ( (env -i setsid sh -c "$stay"; :) &) | read line"#;
    let child = kill_what_is_left(script, Command::track_descendants);
    while child.group_exists() {
        std::thread::yield_now();
    }
}

/// The stranger starts one orphan before the adoption, and one after it.
#[cfg(target_os = "linux")]
pub fn do_not_include_the_orphans_of_a_stranger() {
    use std::io::{self, Read, Write};
    let ((input, mut feed), (mut output, held)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let script = "exec 3<&0; cat <&3 & echo; read line <&2; cat <&3 &";
    let (go, mut start) = io::pipe().unwrap();
    let mut stranger = (std::process::Command::new("sh").args(["-c", script]))
        .stdin(input)
        .stdout(held)
        .stderr(go)
        .spawn()
        .unwrap();
    output.read_exact(&mut [0]).unwrap();
    let event_loop = Loop::new().unwrap();
    let descendants = safe_uv::Descendants::adopt(&event_loop).unwrap();
    writeln!(start).unwrap();
    stranger.wait().unwrap();
    assert!(!descendants.signal(libc::SIGKILL));
    feed.write_all(b"alive").unwrap();
    drop(feed);
    assert_eq!(io::read_to_string(output).unwrap(), "alive");
}

#[cfg(target_os = "linux")]
pub fn are_not_taken_for_gone_while_no_descriptor_is_free() {
    let event_loop = Loop::new().unwrap();
    let descendants = safe_uv::Descendants::adopt(&event_loop).unwrap();
    let mut command = Command::new("setsid");
    command.args(["-f", "sleep", "100"]).track_descendants(true);
    let child = start(&event_loop, &mut command);
    event_loop.run().unwrap();
    let other = start(&event_loop, &mut command);
    event_loop.run().unwrap();
    let asked = std::time::Instant::now();
    child.sweep_group(0, asked).unwrap();
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: each pointer is to one `rlimit`.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = 64;
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
    let open = || std::fs::File::open("/dev/null").ok();
    let files: Vec<_> = std::iter::from_fn(open).collect();
    let shared = other.sweep_group(0, asked);
    let answers = [descendants.signal(0), child.group_exists()];
    drop(files);
    while descendants.signal(libc::SIGKILL) {
        let _turn = timer(&event_loop, NOW, |_, _| {});
        event_loop.run().unwrap();
    }
    assert_eq!(answers, [true; 2]);
    shared.expect("one reading serves both children");
}

#[cfg(target_os = "linux")]
pub fn are_adopted_when_their_parent_ends_but_strangers_are_spared() {
    let mut stranger = std::process::Command::new("true").spawn().unwrap();
    let event_loop = Loop::new().unwrap();
    let descendants = safe_uv::Descendants::adopt(&event_loop).unwrap();
    assert!(!descendants.signal(0));

    let mut command = Command::new("sh");
    let child = start(&event_loop, command.args(["-c", "setsid -f sleep 100"]));
    event_loop.run().unwrap();
    assert!(child.status().unwrap().success() && descendants.signal(0));
    while descendants.signal(libc::SIGKILL) {
        let _turn = timer(&event_loop, NOW, |_, _| {});
        event_loop.run().unwrap();
    }
    assert!(stranger.wait().unwrap().success());
    drop(event_loop);
    assert!(!descendants.signal(0));
}

#[cfg(unix)]
pub fn are_not_found_on_a_path_that_is_too_long() {
    let mut command = Command::new("no-such-program");
    command.env("PATH", "x".repeat(4096));
    assert!(command.spawn(&Loop::new().unwrap(), |_, _, _| {}).is_err());
}
