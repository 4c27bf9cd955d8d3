//! What the demonstrations' transcripts must leave open, because it depends on the kernel.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use testkit::Run;

use crate::support::Scratch;

#[test]
#[ignore = "needs strace; run by `cargo xtask test`"]
fn a_file_as_a_stream_aborts_because_epoll_refuses_it() {
    let scratch = Scratch::new();
    scratch.write("notes", "hello");
    // Without a ring, the refusal is the result of a system call.
    let options = [
        "-e",
        "trace=epoll_ctl,io_uring_setup",
        "-e",
        "inject=io_uring_setup:error=ENOSYS",
    ];
    let program = [env!("CARGO_BIN_EXE_fs_wrong_stream")];
    let input = File::open(scratch.path("notes")).unwrap();
    let (finished, calls) = scratch.trace(&options, &program, input.into());
    assert_eq!(finished.status.signal(), Some(libc::SIGABRT));
    let last = calls.last().unwrap();
    assert!(
        last.contains("EPOLL_CTL_ADD, 0,") && last.contains("EPERM"),
        "{calls:?}"
    );
}

/// Whether the kernel grants a polled ring, and is new enough for libuv to use one.
fn a_ring_is_available() -> bool {
    const SETUP_SQPOLL: u32 = 2;
    const FEAT_RSRC_TAGS: u32 = 1 << 10;
    // An `io_uring_params`, whose third word is the flags and sixth the features.
    let mut params = [0_u32; 30];
    params[2] = SETUP_SQPOLL;
    // SAFETY: `params` has the size of that struct, and nothing else owns the ring.
    unsafe {
        let ring = libc::syscall(libc::SYS_io_uring_setup, 1, params.as_mut_ptr());
        ring >= 0 && libc::close(ring as i32) == 0 && params[5] & FEAT_RSRC_TAGS != 0
    }
}

#[test]
fn io_uring_serves_a_file_with_both_switches_if_the_kernel_allows() {
    // Valgrind cannot see what the kernel writes through a ring.
    let served = |variable: &str, arguments: &[&str]| {
        let mut backend = Command::new(env!("CARGO_BIN_EXE_fs_backend"));
        backend.stdout(Stdio::piped());
        backend
            .env("UV_USE_IO_URING", variable)
            .args(arguments)
            .run()
            .success()
    };
    let both = if a_ring_is_available() {
        "io_uring"
    } else {
        "the pool"
    };
    assert_eq!(served("1", &["--sqpoll"]), format!("served by {both}\n"));
    assert_eq!(served("0", &["--sqpoll"]), "served by the pool\n");
}
