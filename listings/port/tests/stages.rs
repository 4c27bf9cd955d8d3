//! One black-box suite, for each stage of the server.

use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use testkit::server::{Server, echo::ping};
use testkit::{Run, command};

/// Builds a stage with CMake, once, and returns its executable.
fn program(stage: usize) -> &'static str {
    static BUILT: [OnceLock<String>; 4] = [const { OnceLock::new() }; 4];
    // Cargo writes every stage's library to the same file.
    static TURN: Mutex<()> = Mutex::new(());
    let Some(built) = BUILT.get(stage) else {
        return env!("CARGO_BIN_EXE_port_server");
    };
    built.get_or_init(|| {
        let _turn = TURN.lock();
        let folder = format!("{}/port/{stage}", env!("CARGO_TARGET_TMPDIR"));
        // CMake refuses a folder that it set up for another checkout.
        let _ = std::fs::remove_dir_all(&folder);
        let (source, stage) = (env!("CARGO_MANIFEST_DIR"), format!("-DSTAGE={stage}"));
        cmake(&[
            "-S",
            source,
            "-B",
            &folder,
            &stage,
            "-DCMAKE_C_FLAGS=-g -Werror",
        ]);
        cmake(&["--build", &folder]);
        folder + "/port_server"
    })
}

fn cmake(arguments: &[&str]) {
    let output = Command::new("cmake").args(arguments).output();
    let output = output.expect("cmake, which `cargo xtask test` installs");
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");
}

fn reports_its_totals(program: &str) {
    let mut server = Server::start(&mut command(program));
    ping(&server.connect(), "four");
    ping(&server.connect(), "three");
    server.process.signal(libc::SIGUSR1);
    server.wait_until_idle();
    server.process.signal(libc::SIGTERM);
    assert_eq!(server.process.wait().failure(0), "clients: 2, bytes: 9\n");
}

fn ignores_sigpipe(program: &str) {
    let server = Server::start(&mut command(program));
    server.process.signal(libc::SIGPIPE);
    ping(&server.connect(), "alive");
    server.stop();
}

macro_rules! stages {
    ($($name:ident = $stage:literal),+) => {$(
        mod $name {
            use super::program;

            testkit::echo_server_tests!(program($stage), idle_bytes = 640);

            #[test]
            fn reports_its_totals() {
                super::reports_its_totals(program($stage));
            }

            #[test]
            fn ignores_sigpipe() {
                super::ignores_sigpipe(program($stage));
            }
        }
    )+};
}

stages!(
    all_c = 0,
    callback = 1,
    handle = 2,
    connections = 3,
    all_rust = 4
);

#[test]
fn each_stage_takes_one_more_piece_from_rust() {
    for stage in 1..=3 {
        let map = std::fs::read_to_string(format!("{}.map", program(stage))).unwrap();
        let (_, table) = map.split_once("Cross Reference Table").unwrap();
        let in_rust = ["on_report ", "deadline_start ", "echo_start "].map(|symbol| {
            let line = table.lines().find(|line| line.starts_with(symbol));
            line.unwrap().contains("libport.a")
        });
        assert_eq!(in_rust, [1, 2, 3].map(|piece| piece <= stage));
    }
}

/// Its transcript checks what it prints.
#[test]
fn the_cpp_listing_frees_everything() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("cpp/ticker.cpp");
    let ticker = concat!(env!("CARGO_TARGET_TMPDIR"), "/ticker");
    let mut compiler = Command::new("c++");
    compiler
        .args(["-Wall", "-Werror", "-o", ticker])
        .arg(source);
    assert!(compiler.arg("-luv").status().unwrap().success());
    assert!(command(ticker).run().success().contains("deleted"));
}
