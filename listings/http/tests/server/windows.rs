//! The further spellings that Windows has for a file, and its names for what is no file.

use std::os::windows::ffi::OsStrExt;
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

/// Not `GetShortPathNameW`, which under Wine can fail while other tests change the folder above.
fn short_name(path: &Path) -> String {
    /// `WIN32_FIND_DATAW`.
    #[repr(C)]
    struct Found {
        details: [u32; 11],
        name: [u16; 260],
        short_name: [u16; 14],
    }
    unsafe extern "system" {
        fn FindFirstFileW(path: *const u16, found: *mut Found) -> isize;
        fn FindClose(search: isize) -> i32;
    }
    let path: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    // SAFETY: `Found` holds only integers, and `path` ends with a zero.
    let found = unsafe {
        let mut found = std::mem::zeroed();
        let search = FindFirstFileW(path.as_ptr(), &mut found);
        assert_ne!(search, -1);
        FindClose(search);
        found
    };
    // A volume may have short names turned off.
    let name = match found.short_name[0] {
        0 => &found.name[..],
        _ => &found.short_name,
    };
    let mut parts = name.split(|&unit| unit == 0);
    String::from_utf16(parts.next().unwrap()).unwrap()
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
