//! What the page on polling says, beyond its transcript.
#![cfg(unix)]

use std::ffi::c_int;
use std::mem::zeroed;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs};

use libuv_sys2::{
    uv_fs_poll_init, uv_fs_poll_start, uv_fs_poll_stop, uv_fs_poll_t, uv_loop_init, uv_loop_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stat_t,
};
use testkit::{Run, command};

/// The transcript leaves `touched` out, because a poll in the middle of a write can add one.
#[test]
fn a_change_of_time_alone_is_touched() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    let file = fs::File::create(folder.path().join("real")).unwrap();
    let mut poller = command(env!("CARGO_BIN_EXE_watch_poll"))
        .arg(&link)
        .arg("5")
        .start();
    assert_eq!(poller.read_line(), "no such file or directory");
    std::os::unix::fs::symlink("real", &link).unwrap();
    assert_eq!(poller.read_line(), "appeared, 0 bytes");
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(poller.read_line(), "touched");
    poller.signal(libc::SIGTERM);
    poller.wait().success();
}

unsafe extern "C" fn ignore(
    _: *mut uv_fs_poll_t,
    _: c_int,
    _: *const uv_stat_t,
    _: *const uv_stat_t,
) {
}

#[test]
fn starting_again_with_a_stat_in_flight_aborts() {
    const NAME: &str = "starting_again_with_a_stat_in_flight_aborts";
    if env::var_os(NAME).is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        let ended = child
            .arg(NAME)
            .env(NAME, "1")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .run();
        assert_eq!(ended.status.signal(), Some(libc::SIGABRT));
        assert!(ended.stderr.contains("poll_ctx == ctx"), "{}", ended.stderr);
        return;
    }
    // SAFETY: neither struct moves or is freed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let poller = Box::into_raw(Box::new(zeroed::<uv_fs_poll_t>()));
        assert_eq!(uv_fs_poll_init(event_loop, poller), 0);
        assert_eq!(uv_fs_poll_start(poller, Some(ignore), c".".as_ptr(), 1), 0);
        assert_eq!(uv_fs_poll_stop(poller), 0);
        assert_eq!(uv_fs_poll_start(poller, Some(ignore), c"..".as_ptr(), 1), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
}
