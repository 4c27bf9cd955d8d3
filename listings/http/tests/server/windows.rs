//! The further spellings that Windows has for a file, and its names for what is no file.

use std::ffi::OsString;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::site::Site;

#[test]
fn only_a_plain_name_reaches_a_file() {
    let site = Site::new();
    site.write("sub/b.txt", "b");
    site.write(".env", "hidden");
    let escaped = |path: PathBuf| {
        path.to_str()
            .unwrap()
            .replace('\\', "%5C")
            .replace(' ', "%20")
    };
    let (secret, inside) = (
        escaped(site.parent.path().join("secret.txt")),
        escaped(site.path("a.txt")),
    );
    let names = format!(
        "sub%5Cb.txt sub\\b.txt sub%5C..%5C.env ..%5Csecret.txt ..%20/secret.txt .../secret.txt \
         sub/../a.txt {secret} {inside} %5C%5C%3F%5C{secret} C:a.txt sub/C:b.txt \
         a.txt::$DATA a.txt:stream sub::$INDEX_ALLOCATION/b.txt a.txt. a.txt%20 sub./b.txt \
         a.t* a.%3C a%FF NUL nul.txt sub/Con aux%20.html COM1 lpt%C2%B9 CONIN$ nul/a.txt .ENV"
    );
    for name in names.split(' ') {
        assert_eq!(site.get(&format!("/{name}")).status, 404, "{name}");
    }
    for name in [
        "console.txt",
        "com10",
        "null",
        "vendors~main.js",
        "sub/./c.d.txt",
    ] {
        site.write(name, name);
        assert_eq!(site.get(&format!("/{name}")).text(), name);
    }
    site.stop();
}

fn short_name(path: &Path) -> String {
    unsafe extern "system" {
        fn GetShortPathNameW(long: *const u16, short: *mut u16, room: u32) -> u32;
    }
    let long: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut short = [0; 1024];
    // SAFETY: `long` ends with a zero, and `short` has that much room.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 1024) };
    let short = PathBuf::from(OsString::from_wide(&short[..length as usize]));
    short.file_name().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn a_short_name_does_not_reach_a_hidden_file() {
    let site = Site::new();
    site.write(".env", "hidden");
    site.write(".git/config", "hidden");
    let [env, git] = [".env", ".git"].map(|name| short_name(&site.path(name)));
    for target in [format!("/{env}"), format!("/{git}/config")] {
        assert_eq!(site.get(&target).status, 404, "{target}");
    }
    site.stop();
}
