//! `cargo xtask trace` on a reader's own programs.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

struct Traced {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn xtask_trace(folder: &Path, arguments: &[&str]) -> Traced {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .arg("trace")
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Traced {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Traces a program whose idle handle runs `body`, with `n` counting from 1.
fn idle_program(body: &str, options: &[&str]) -> Traced {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        "use libuv_sys2::*;
        static mut N: u32 = 0;
        unsafe extern \"C\" fn on_idle(idle: *mut uv_idle_t) {{ unsafe {{ N += 1; let n = N; {body} }} }}
        fn main() {{ unsafe {{
            let idle = Box::into_raw(Box::new(std::mem::zeroed()));
            uv_idle_init(uv_default_loop(), idle);
            uv_idle_start(idle, Some(on_idle));
            uv_run(uv_default_loop(), 0);
        }} }}"
    );
    fs::write(folder.path().join("my program.rs"), source).unwrap();
    xtask_trace(folder.path(), &[&["my program.rs"], options].concat())
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn quiet_iterations_are_folded_and_still_counted() {
    let traced = idle_program(
        "if n == 500 { println!(\"{:?}\", std::env::args().nth(1)); uv_idle_stop(idle); }",
        &["--", "--x y"],
    );
    let times = regex_lite::Regex::new(r", \d+(\.\d+)? ms").unwrap();
    let stdout = times.replace_all(&traced.stdout, ", T");
    let start = "\
main     calls uv_run with UV_RUN_DEFAULT
  idle 1: active, referenced (made at my program.rs:6)
timers   before the first iteration
-- iteration 1
pending
idle     on_idle (my program.rs:3) for idle 1, T
";
    let end = "\
quiet    496 iterations with on_idle again, timeout 0 ms
-- iteration 500
pending
idle     on_idle (my program.rs:3) for idle 1, T
  | Some(\"--x y\")
  idle 1: inactive, referenced
prepare
poll     timeout 0 ms
check
closing
timers
main     uv_run returned 0
The program exited with status 0.
No findings.
";
    assert_eq!(traced.code, Some(0), "{}", traced.stderr);
    assert!(
        stdout.starts_with(start) && stdout.ends_with(end),
        "{stdout}"
    );
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn odd_output_stays_in_its_phase_and_is_made_harmless() {
    let body = r#"use std::io::Write; let mut out = std::io::stdout();
        out.write_all(b"poll 5\r\n\x1b[2J\xff\nunfinished").unwrap(); out.flush().unwrap(); uv_idle_stop(idle);"#;
    let stdout = idle_program(body, &[]).stdout;
    assert!(
        stdout.contains(" ms\n  | poll 5\n  | \\u{1b}[2J\u{fffd}\n  | unfinished\n  idle 1"),
        "{stdout}"
    );
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn an_abort_keeps_the_trace() {
    let traced = idle_program(
        "println!(\"turn {n}\"); if n == 2 { std::process::abort(); }",
        &[],
    );
    assert_eq!(traced.code, Some(1));
    assert!(traced.stdout.contains("  | turn 1\n"), "{}", traced.stdout);
    assert!(
        traced.stdout.contains(
            "for idle 1\n  | turn 2\nThe program was killed in the idle phase by signal 6 (SIGABRT)"
        ),
        "{}",
        traced.stdout
    );
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn an_endless_program_keeps_few_steps_and_is_followed_until_ctrl_c() {
    let interrupt = "libc::kill(libc::getppid(), libc::SIGINT); loop { libc::pause(); }";
    for (body, limit) in [
        ("println!(\"{n}\");", "10000 steps"),
        ("print!(\"{:900}\", n);", "1000000 bytes of output"),
    ] {
        let slow = "if n == 20_000 { libc::usleep(200_000); }";
        let body = format!("{body} {slow} if n == 20_001 {{ {interrupt} }}");
        let traced = idle_program(&body, &["--seconds", "600"]);
        let ending = traced.stdout.split_once("The program was interrupted");
        let ending = ending.expect(&traced.stderr).1;
        assert!(
            ending.contains(&format!("The steps stop after {limit}")),
            "{ending}"
        );
        assert!(
            ending.contains("on_idle (my program.rs:3) blocked"),
            "{ending}"
        );
        assert!(traced.stdout.len() < 1_300_000);
        assert_eq!(traced.code, Some(1));
    }
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn ctrl_c_reaches_a_server_once_and_the_conclusion_follows() {
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(["trace", "tcp_echo_server", "--seconds", "600"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn()
        .unwrap();
    let stdout = BufReader::new(xtask.stdout.take().unwrap());
    let mut lines = stdout.lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("listening on")));
    // SAFETY: the call takes only integers, and the group is this test's own.
    unsafe { libc::killpg(xtask.id() as i32, libc::SIGINT) };
    let rest: Vec<String> = lines.collect();
    let caught = rest
        .iter()
        .filter(|line| line.starts_with("poll") && line.contains("for signal"));
    assert_eq!(caught.count(), 1, "{rest:#?}");
    assert_eq!(rest.last().unwrap(), "No findings.");
    assert!(xtask.wait().unwrap().success());
}

#[test]
fn what_is_no_rust_program_is_refused_before_any_build() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("addon/src")).unwrap();
    let manifest = "[package]\nname = 'addon'\n[lib]\ncrate-type = ['cdylib']\n[workspace]";
    for (file, bytes) in [
        ("a.c", &b"int main() {}"[..]),
        ("server", b"\x7fELF\xff"),
        ("server.rs", b"\x7fELF\xff"),
        ("addon/Cargo.toml", manifest.as_bytes()),
        ("addon/src/lib.rs", b"/// fn main() {}"),
    ] {
        fs::write(folder.path().join(file), bytes).unwrap();
    }
    for (path, cause) in [
        ("a.c", "is not Rust source"),
        ("server", "is not Rust source"),
        ("server.rs", "cannot be read as text"),
        ("addon", "has no program"),
        ("addon/Cargo.toml", "has no program"),
        ("addon/src/lib.rs", "has no `main`"),
    ] {
        let Traced { code, stderr, .. } = xtask_trace(folder.path(), &[path]);
        let is_first = stderr.starts_with(&format!("error: {path} {cause}"));
        assert!(is_first && stderr.contains("Give it a listing"), "{stderr}");
        assert_eq!(code, Some(1));
    }
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn an_older_file_in_the_same_place_is_built_afresh() {
    let folder = tempfile::tempdir().unwrap();
    let words = ["newer", "older"];
    for word in words {
        let source = format!("fn main() {{ println!({word:?}) }}");
        fs::write(folder.path().join(word), source).unwrap();
    }
    for word in words {
        fs::rename(folder.path().join(word), folder.path().join("a.rs")).unwrap();
        let traced = xtask_trace(folder.path(), &["a.rs"]);
        assert!(traced.stdout.contains(word), "{}", traced.stderr);
    }
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn a_program_that_does_not_compile_shows_the_error() {
    let traced = idle_program("let wrong: u8 = \"text\";", &[]);
    assert_eq!(traced.code, Some(1));
    assert!(
        traced.stderr.contains("error[E0308]") && traced.stderr.contains("my program.rs:3"),
        "{}",
        traced.stderr
    );
}

#[test]
#[ignore = "builds a program; run by `cargo xtask test`"]
fn bad_arguments_name_the_cause_and_harm_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.rs"), "fn main() {}").unwrap();
    for (arguments, cause) in [
        (&["timer_tikcs"][..], "The nearest are timer_ticks"),
        (&["absent.rs"], "cannot read absent.rs"),
        (&["."], "has no Cargo.toml"),
        (&["a.rs", "--bin", "b"], "a.rs is one program"),
        (&["a.rs", "--html", "./a.rs"], "would overwrite the program"),
        (
            &["a.rs", "--html", "absent/a.html"],
            "cannot write absent/a.html",
        ),
    ] {
        let traced = xtask_trace(folder.path(), arguments);
        assert!(
            traced.code == Some(1) && traced.stderr.contains(cause),
            "{}",
            traced.stderr
        );
    }
    assert_eq!(
        fs::read_to_string(folder.path().join("a.rs")).unwrap(),
        "fn main() {}"
    );
}
