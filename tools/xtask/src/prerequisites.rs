//! What the tests need besides Rust, and installing it on Debian and Ubuntu.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};

use crate::conda;
use crate::shell::{command, root, run, search_path};

pub struct Need {
    /// A program to find on PATH, or `libclang` or `uv.h`.
    name: &'static str,
    /// Its package in Debian and Ubuntu, in Fedora and in Arch.
    packages: [&'static str; 3],
    /// The oldest major and minor version that will do.
    oldest: Option<[u32; 2]>,
}

const fn need(name: &'static str, packages: [&'static str; 3]) -> Need {
    Need {
        name,
        packages,
        oldest: None,
    }
}

/// What building a listing takes.
pub const BUILD: &[Need] = &[need("libclang", ["libclang-dev", "clang-devel", "clang"])];

/// Playwright needs 20, chapter 9's order of phases 20.3, and the add-on 20.5. Debian 12 has 18.
const NODE: Need = need("node", ["nodejs"; 3]).since(20, 5);

/// What the listings' tests use besides.
pub const LISTINGS: &[Need] = &[
    // Older ones cannot read the debug information of today's C compilers.
    need("valgrind", ["valgrind"; 3]).since(3, 18),
    need("strace", ["strace"; 3]),
    NODE,
    need("npm", ["npm"; 3]).since(7, 0),
    need("nc", ["netcat-openbsd", "netcat", "openbsd-netcat"]),
    need("script", ["bsdutils", "util-linux-script", "util-linux"]),
    need("curl", ["curl"; 3]),
    need("openssl", ["openssl"; 3]),
    need("wrk", ["wrk"; 3]),
    need("cmake", ["cmake"; 3]).since(3, 19),
    need("make", ["make"; 3]),
    need("c++", ["g++", "gcc-c++", "gcc"]),
    // The system's libuv, which a C program links before any of it is Rust.
    need("uv.h", ["libuv1-dev", "libuv-devel", "libuv"]),
];

/// What linking a shared libuv takes.
pub const PKG_CONFIG: &[Need] = &[need("pkg-config", ["pkgconf"; 3])];

/// What the tests of the rendered site use.
pub const SITE: &[Need] = &[
    need(
        "chromium",
        ["chromium-headless-shell|chromium", "chromium", "chromium"],
    ),
    need("git", ["git"; 3]),
    need("unzip", ["unzip"; 3]),
];

/// What building for Windows and running the result take. bindgen asks clang for its headers.
pub const WINDOWS: &[Need] = &[
    need("clang", ["clang"; 3]),
    need(
        "x86_64-w64-mingw32-gcc",
        ["gcc-mingw-w64-x86-64-win32", "mingw64-gcc", "mingw-w64-gcc"],
    ),
    need("wine", ["wine wine64", "wine", "wine"]),
];

/// Each package manager, in the order of `Need::packages`, with its install command.
const MANAGERS: [(&str, &str); 3] = [
    ("apt-get", "sudo apt-get update && sudo apt-get satisfy"),
    ("dnf", "sudo dnf install"),
    ("pacman", "sudo pacman -S"),
];

impl Need {
    const fn since(self, major: u32, minor: u32) -> Self {
        Self {
            oldest: Some([major, minor]),
            ..self
        }
    }

    fn ensure_new_enough(&self) -> Result<()> {
        let (name, Some(oldest @ [major, minor])) = (self.name, self.oldest) else {
            return Ok(());
        };
        let output = command(name).arg("--version").output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let numbers = text.split(|c: char| !c.is_ascii_digit());
        let found: Vec<u32> = numbers.filter_map(|number| number.parse().ok()).collect();
        ensure!(
            found[..] >= oldest[..],
            "this command needs {name} {major}.{minor} or newer, and `{name} --version` says `{}`. Put a newer one on PATH",
            text.trim()
        );
        Ok(())
    }

    fn is_present(&self) -> bool {
        match self.name {
            "libclang" => has_libclang(),
            "uv.h" => command("cc")
                .args(["-E", "-include", "uv.h", "-xc", "/dev/null"])
                .output()
                .is_ok_and(|output| output.status.success()),
            "chromium" => [
                "chromium-headless-shell",
                "chromium",
                "chromium-browser",
                "google-chrome",
            ]
            .into_iter()
            .any(is_on_path),
            program => is_on_path(program),
        }
    }
}

/// The same search that bindgen makes.
pub fn has_libclang() -> bool {
    clang_sys::load_manually().is_ok()
}

pub fn ensure_installed(groups: &[&[Need]]) -> Result<()> {
    let needs: Vec<&Need> = groups.iter().copied().flatten().collect();
    let uses_node = needs.iter().any(|need| need.name == NODE.name);
    if uses_node && conda::is_available() && NODE.ensure_new_enough().is_err() {
        eprintln!("note: installing Node.js from conda-forge, under the target folder");
        conda::install("nodejs", "=22", &[])?;
    }
    install_missing(&needs)?;
    needs.iter().try_for_each(|need| need.ensure_new_enough())
}

/// Installs Neovim if need be. Few distributions have one that is new enough, so it may stay missing.
pub fn has_neovim() -> bool {
    let neovim = need("nvim", ["neovim"; 3]).since(0, 11);
    if conda::is_available() && neovim.ensure_new_enough().is_err() {
        eprintln!("note: installing Neovim from conda-forge, under the target folder");
        let _ = conda::install("nvim", "=0.12", &[]).inspect_err(|error| eprintln!("{error}"));
    }
    let found = neovim.ensure_new_enough().is_ok();
    if !found {
        eprintln!(
            "NOT CHECKED: listings/nvim-plugin, which needs Neovim 0.11, or micromamba to install it"
        );
    }
    found
}

fn install_missing(needs: &[&Need]) -> Result<()> {
    let missing = || -> Vec<&Need> {
        let needs = needs.iter().copied();
        needs.filter(|need| !need.is_present()).collect()
    };
    let names = |needs: &[&Need]| {
        needs
            .iter()
            .map(|need| need.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let needs = missing();
    if needs.is_empty() {
        return Ok(());
    }

    let problem = format!("this command needs {}", names(&needs));
    let Some(manager) = MANAGERS.iter().position(|(program, _)| is_on_path(program)) else {
        bail!(
            "{problem}. Install them with your package manager; `cargo test` needs only libclang"
        );
    };
    let packages: Vec<&str> = needs.iter().map(|need| need.packages[manager]).collect();
    let line = format!(
        "{} {}",
        MANAGERS[manager].1,
        packages.join(" ").replace('|', r"\|")
    );

    // SAFETY: `geteuid` has no preconditions.
    #[cfg(unix)]
    let is_root = unsafe { libc::geteuid() } == 0;
    #[cfg(not(unix))]
    let is_root = false;
    if MANAGERS[manager].0 != "apt-get" || !(is_root || may_use_sudo(&problem, &line)?) {
        bail!("{problem}. Run:\n\n    {line}\n");
    }
    let apt_get = || {
        let mut apt_get = command(if is_root { "apt-get" } else { "sudo" });
        apt_get
            .args((!is_root).then_some("apt-get"))
            .env("DEBIAN_FRONTEND", "noninteractive");
        apt_get
    };
    run(apt_get().arg("update"))?;
    run(apt_get()
        .args(["satisfy", "--yes", "--no-install-recommends"])
        .args(packages.iter().flat_map(|names| names.split(' '))))?;

    let needs = missing();
    ensure!(
        needs.is_empty(),
        "still cannot find {} after `{line}`",
        names(&needs)
    );
    Ok(())
}

fn may_use_sudo(problem: &str, line: &str) -> Result<bool> {
    if !io::stdin().is_terminal() || !is_on_path("sudo") {
        return Ok(false);
    }
    eprint!("note: {problem}.\nRun `{line}` now? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn is_on_path(program: &str) -> bool {
    which::which_in(program, Some(search_path()), root()).is_ok()
}
