//! The free functions for files, and the work that skips the pool.

use std::io::ErrorKind;

use await_uv::fs::{self, File};
use await_uv::timeout;

use crate::system::Folder;
use crate::{MOMENT, run};

pub fn a_tree_is_made_copied_and_removed() {
    run(async {
        let folder = Folder::new();
        let [top, deep, a, b, c] = ["x", "x/y", "x/y/a", "x/b", "x/c"].map(|it| folder.join(it));
        fs::create_dir_all(&deep).await.unwrap();
        fs::write(&a, "text").await.unwrap();
        // Under Wine, std counts no bytes.
        assert!(fs::copy(&a, &b).await.unwrap() == 4 || cfg!(windows));
        fs::hard_link(&a, &c).await.unwrap();
        fs::write(&a, [0xff]).await.unwrap();
        assert_eq!(fs::read_to_string(&b).await.unwrap(), "text");
        let error = fs::read_to_string(&c).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        let real = fs::canonicalize(deep.join("../b")).await.unwrap();
        assert_eq!(real, b.canonicalize().unwrap());
        #[cfg(unix)]
        {
            let link = top.join("link");
            fs::symlink("b", &link).await.unwrap();
            assert_eq!(fs::read_link(&link).await.unwrap().as_os_str(), "b");
            assert!(fs::symlink_metadata(&link).await.unwrap().is_symlink());
            let mode = std::os::unix::fs::PermissionsExt::from_mode(0o640);
            fs::set_permissions(&link, mode).await.unwrap();
            let (cached, pooled) = (fs::metadata(&link).await, fs::symlink_metadata(&b).await);
            assert_eq!(format!("{cached:?}"), format!("{pooled:?}"));
            assert_eq!(cached.unwrap().permissions(), 0o640);
        }
        assert!(fs::remove_dir(&top).await.is_err() && fs::exists(&top).await.unwrap());
        fs::remove_dir_all(&top).await.unwrap();
        assert!(!fs::exists(&top).await.unwrap());
    });
}

pub fn a_reader_that_never_waits_still_yields() {
    run(async {
        let folder = Folder::new();
        let path = folder.join("a");
        fs::write(&path, "a").await.unwrap();
        let mut file = File::open(&path).await.unwrap();
        for kind in 0..5 {
            let busy = async {
                while match kind {
                    0 => file.read(1).await.is_ok(),
                    1 => file.read_at(1, 0).await.is_ok(),
                    2 => fs::read(&path).await.is_ok(),
                    3 => fs::metadata(&path).await.is_ok(),
                    _ => File::open(&path).await.is_ok(),
                } {}
            };
            assert!(timeout(MOMENT, busy).await.is_err(), "kind {kind}");
        }
    });
}

#[cfg(target_os = "linux")]
pub fn what_is_cached_skips_the_pool_and_what_is_partly_cached_comes_whole() {
    use futures::FutureExt;
    use std::process::Command;
    use testkit::Run;

    run(async {
        let folder = Folder::new();
        let (path, content) = (folder.join("a"), testkit::pattern(200_000));
        // Small writes make small pages, which can be dropped one by one.
        let mut file = File::create(&path).await.unwrap();
        for part in content.chunks(4096) {
            file.write(part).await.unwrap();
        }
        file.sync_all().await.unwrap();
        let mut file = File::open(&path).await.unwrap();
        crate::turns().await;
        if safe_uv::fs::cached::read(&path).is_some() {
            assert!(fs::read(&path).now_or_never().is_some());
            assert!(fs::metadata(&path).now_or_never().is_some());
            assert!(File::open(&path).now_or_never().is_some());
            assert!(file.read_at(9, 9).now_or_never().is_some());
        } else {
            println!("not checked: this kernel or file system has no reads that never wait");
        }
        for kind in 0..3 {
            let mut forget = Command::new("dd");
            forget.args([
                "if=a",
                "iflag=nocache",
                "bs=64K",
                "skip=1",
                "count=0",
                "status=none",
            ]);
            forget.current_dir(&*folder).run().success();
            let bytes = match kind {
                0 => fs::read(&path).await,
                1 => file.read_at(250_000, 0).await,
                _ => file.read(250_000).await,
            };
            assert!(bytes.unwrap() == content, "kind {kind}");
        }
    });
}

#[cfg(target_os = "linux")]
pub fn only_local_regular_files_skip_the_pool() {
    use safe_uv::fs::cached;
    use testkit::Run;

    let folder = Folder::new();
    let fifo = folder.join("fifo");
    std::process::Command::new("mkfifo")
        .arg(&fifo)
        .run()
        .success();
    for path in [
        &fifo,
        &*folder,
        "/dev/zero".as_ref(),
        "/proc/version".as_ref(),
    ] {
        assert!(safe_uv::fs::File::open_cached(path).is_none(), "{path:?}");
    }
    assert!(cached::metadata("/proc/version").is_none());
    let (top, inner) = (&*folder, folder.join("inner"));
    std::fs::create_dir(&inner).unwrap();
    std::fs::write(top.join("a"), "a").unwrap();
    std::os::unix::fs::symlink("a", top.join("link")).unwrap();
    std::os::unix::fs::symlink(".", top.join("here")).unwrap();
    for path in ["../a".into(), top.join("a")] {
        assert!(cached::open_beneath(&inner, &path).is_none(), "{path:?}");
    }
    for path in ["link", "here/a", "fifo"] {
        assert!(cached::open_beneath(top, path.as_ref()).is_none(), "{path}");
    }
    let through = top.join("here/link");
    run(async move { assert_eq!(fs::read(&through).await.unwrap(), b"a") });
    run(async { assert!(!fs::read("/proc/version").await.unwrap().is_empty()) });
}
