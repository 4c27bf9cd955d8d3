//! Which descriptor is which in `mini_real`'s system calls. Its transcript masks their numbers.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

use testkit::Run;

#[test]
#[ignore = "needs strace; run by cargo xtask test"]
fn the_eventfd_is_edge_triggered_and_written_but_never_read() {
    let calls = "trace=io_uring_setup,eventfd2,epoll_ctl,epoll_pwait,read,write";
    let trace = Command::new("strace")
        .args(["-qq", "-z", "-a0", "-o", "/dev/stdout", "-e", calls])
        .args(["-e", "inject=io_uring_setup:error=ENOSYS"])
        .arg(env!("CARGO_BIN_EXE_mini_real"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .run()
        .success();
    let (_, trace) = trace.split_once("eventfd2(").expect("an eventfd");
    let (_, fd) = trace.lines().next().unwrap().rsplit_once("= ").unwrap();

    let registered = format!("EPOLL_CTL_ADD, {fd}, {{events=EPOLLIN|EPOLLET,");
    assert!(trace.contains(&registered), "{trace}");
    let sent = format!(r#"write({fd}, "\1\0\0\0\0\0\0\0", 8)"#);
    let (_, after) = trace.split_once(&sent).expect("a write to the eventfd");
    let poll = after.lines().nth(1).unwrap();
    // strace shows an event's data as a union or as one number, by version.
    let hex = format!("data={:#x}}}", fd.parse::<u32>().unwrap());
    assert!(
        poll.contains(&format!("={fd}}}")) || poll.contains(&hex),
        "{poll}"
    );
    assert!(!trace.contains(&format!("read({fd},")), "{trace}");
}
