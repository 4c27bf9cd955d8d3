//! Who may read what `fs_copy` writes.

use std::ffi::{CStr, CString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use testkit::Run;

use crate::copy::{half_done, source_and_dest};
use crate::support::{COPY, Scratch};

const ACCESS_LIST: &CStr = c"system.posix_acl_access";

fn mode(scratch: &Scratch, name: &str) -> u32 {
    scratch.path(name).metadata().unwrap().mode() & 0o7777
}

fn copy_under(umask: libc::mode_t, scratch: &Scratch, paths: [&str; 2]) {
    let mut command = scratch.command(COPY, &paths);
    // SAFETY: `umask` may follow a fork.
    unsafe {
        command.pre_exec(move || {
            libc::umask(umask);
            Ok(())
        })
    };
    command.run().success();
}

#[test]
fn a_new_file_gets_the_bits_of_the_source_less_the_umask() {
    for (source, umask, expected) in [
        (0o644, 0o077, 0o600),
        (0o666, 0o022, 0o644),
        (0o4751, 0o002, 0o751),
        (0o400, 0, 0o400),
    ] {
        let scratch = source_and_dest();
        scratch.chmod("source", source);
        copy_under(umask, &scratch, ["source", "fresh"]);
        assert_eq!(mode(&scratch, "fresh"), expected);
        assert_eq!(scratch.read("fresh"), b"new");
    }
    let scratch = Scratch::new();
    copy_under(0, &scratch, ["/dev/null", "empty"]);
    assert_eq!(mode(&scratch, "empty"), 0o600);
}

#[test]
fn a_replaced_file_keeps_its_bits() {
    let scratch = source_and_dest();
    scratch.chmod("source", 0o644);
    for (source, dest, umask) in [
        ("source", 0o600, 0),
        ("source", 0o4775, 0o077),
        ("/dev/null", 0o654, 0o022),
    ] {
        scratch.chmod("dest", dest);
        copy_under(umask, &scratch, [source, "dest"]);
        assert_eq!(mode(&scratch, "dest"), dest & 0o777);
    }
}

#[test]
fn a_private_file_is_private_half_way() {
    let scratch = source_and_dest();
    scratch.chmod("dest", 0o600);
    let (running, input) = half_done(&scratch, libc::SIGTERM, libc::SIG_DFL);
    let temporary = scratch.names().remove(0).into_string().unwrap();
    assert!(temporary.starts_with(".fs_copy."));
    assert_eq!(mode(&scratch, &temporary), 0o600);
    drop(input);
    running.wait().success();
}

#[test]
#[ignore = "needs strace; run by `cargo xtask test`"]
fn a_replacement_is_private_until_it_has_the_right_group() {
    let scratch = source_and_dest();
    scratch.chmod("source", 0o644);
    scratch.chmod("dest", 0o640);
    let options = ["-e", "trace=/^open,fchown,fchmod"];
    let (finished, calls) = scratch.trace(&options, &[COPY, "source", "dest"], Stdio::null());
    finished.success();
    let [.., open, owner, bits] = &calls[..] else {
        panic!("{calls:?}")
    };
    assert!(
        open.contains("O_EXCL") && open.contains(", 0600)"),
        "{open}"
    );
    assert!(
        owner.contains("fchown(") && bits.contains(", 0640)"),
        "{calls:?}"
    );
}

#[test]
fn a_replaced_file_keeps_its_owner_and_group_or_is_left_alone() {
    let scratch = source_and_dest();
    if let Err(error) = chown(scratch.path("dest"), Some(1234), Some(5678)) {
        // Unlike `eprintln!`, this is not captured.
        return writeln!(io::stderr(), "SKIPPED: owners need root: {error}").unwrap();
    }
    scratch.chmod("source", 0o644);
    scratch.chmod("dest", 0o666);
    let error = scratch
        .run_unprivileged(COPY, &["source", "dest"])
        .failure(1);
    assert!(error.contains("cannot keep its owner and group"), "{error}");
    assert_eq!(scratch.read("dest"), b"old");
    assert_eq!(scratch.names(), ["dest", "source", "tool"]);

    scratch.run(COPY, &["source", "dest"]).success();
    let dest = scratch.path("dest").metadata().unwrap();
    assert_eq!((dest.uid(), dest.gid()), (1234, 5678));
    assert_eq!(scratch.read("dest"), b"new");
}

/// An access list, in the kernel's format, that lets user 1234 read and the group do nothing.
fn one_more_reader() -> Vec<u8> {
    let mut list = 2_u32.to_le_bytes().to_vec();
    for (tag, bits, id) in [
        (1_u16, 6_u16, !0_u32),
        (2, 4, 1234),
        (4, 0, !0),
        (16, 4, !0),
        (32, 0, !0),
    ] {
        list.extend([tag.to_le_bytes(), bits.to_le_bytes()].concat());
        list.extend(id.to_le_bytes());
    }
    list
}

fn set_attribute(scratch: &Scratch, file: &str, name: &CStr, value: &[u8]) {
    let path = CString::new(scratch.path(file).as_os_str().as_bytes()).unwrap();
    let bytes = value.as_ptr().cast();
    // SAFETY: both names are C strings, and `value` has the length that is given.
    let status = unsafe { libc::setxattr(path.as_ptr(), name.as_ptr(), bytes, value.len(), 0) };
    assert_eq!(status, 0, "TMPDIR must support {name:?}");
}

fn attribute(scratch: &Scratch, file: &str, name: &CStr) -> Option<Vec<u8>> {
    let path = CString::new(scratch.path(file).as_os_str().as_bytes()).unwrap();
    let mut value = [0_u8; 256];
    // SAFETY: both names are C strings, and `value` has the length that is given.
    let size =
        unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr().cast(), 256) };
    Some(value[..usize::try_from(size).ok()?].to_vec())
}

#[test]
fn a_replaced_file_keeps_its_access_list_and_other_attributes() {
    let scratch = source_and_dest();
    set_attribute(&scratch, "dest", ACCESS_LIST, &one_more_reader());
    set_attribute(&scratch, "dest", c"user.note", b"keep");
    scratch.run(COPY, &["source", "dest"]).success();
    assert_eq!(
        attribute(&scratch, "dest", ACCESS_LIST),
        Some(one_more_reader())
    );
    assert_eq!(attribute(&scratch, "dest", c"user.note").unwrap(), b"keep");
}

#[test]
fn a_replaced_file_gains_no_reader_from_its_directory() {
    let scratch = source_and_dest();
    scratch.chmod("dest", 0o640);
    set_attribute(
        &scratch,
        ".",
        c"system.posix_acl_default",
        &one_more_reader(),
    );
    scratch.run(COPY, &["source", "dest"]).success();
    assert_eq!(attribute(&scratch, "dest", ACCESS_LIST), None);
}

#[test]
fn a_directory_that_cannot_be_synced_is_refused_before_the_copy() {
    let scratch = source_and_dest();
    scratch.chmod("source", 0o644);
    fs::create_dir(scratch.path("slot")).unwrap();
    scratch.chmod("slot", 0o333);
    let error = scratch
        .run_unprivileged(COPY, &["source", "slot"])
        .failure(1);
    assert_eq!(error, "fs_copy: \"slot/source\": permission denied\n");
    scratch.chmod("slot", 0o700);
    assert_eq!(fs::read_dir(scratch.path("slot")).unwrap().count(), 0);
}
