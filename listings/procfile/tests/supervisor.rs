//! The supervisor, driven through its file, its output and signals.
//!
//! Linux only: these tests follow processes through `/proc`.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use testkit::{Run, Running, command, time_limit, valgrind, wait_until};

const PROGRAM: &str = env!("CARGO_BIN_EXE_procfile_supervisor");
/// Ends within a minute even if a failing test leaves it behind.
const IDLE: &str = "exec sleep 60";

struct Project(TempDir);

impl Project {
    fn new(text: impl AsRef<[u8]>) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.save(text);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, text: impl AsRef<[u8]>) {
        fs::write(self.path("new"), text).unwrap();
        fs::rename(self.path("new"), self.path("Procfile")).unwrap();
    }

    fn command(&self) -> Command {
        self.command_with_hangup(libc::SIG_DFL)
    }

    fn command_with_hangup(&self, action: libc::sighandler_t) -> Command {
        let mut command = command(PROGRAM);
        command.current_dir(&self.0).env_remove("PORT");
        // SAFETY: the closure makes only a call that is allowed after a fork.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGHUP, action);
                Ok(())
            })
        };
        command
    }

    /// Waits for a script to write a process id to the file `name`.
    fn pid(&self, name: &str) -> i32 {
        let read = || {
            fs::read_to_string(self.path(name))
                .ok()?
                .trim()
                .parse()
                .ok()
        };
        wait_until(|| read().is_some());
        read().unwrap()
    }

    /// All that is printed, until the supervisor says that every command has finished.
    fn output(&self) -> Vec<String> {
        let mut running = self.command().start();
        let mut lines = until(&mut running, "* every command has finished");
        lines.retain(|line| !line.starts_with('*'));
        assert_eq!(stop(running), "");
        lines
    }
}

#[track_caller]
fn until(running: &mut Running, text: &str) -> Vec<String> {
    let mut lines = vec![running.read_line()];
    let deadline = Instant::now() + time_limit();
    while !lines[lines.len() - 1].contains(text) {
        assert!(Instant::now() < deadline, "no line has {text:?}");
        lines.push(running.read_line());
    }
    lines
}

#[track_caller]
fn stop(running: Running) -> String {
    running.signal(libc::SIGTERM);
    running.wait().success()
}

#[track_caller]
fn assert_fails(running: Running, cause: &str) {
    let message = running.wait().failure(1);
    assert!(message.contains(cause), "{message}");
}

fn exists(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn number(pid: i32, file: &str, field: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let rest = text.split_once(field).unwrap().1;
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_file_works_however_it_was_saved() {
    let files: [&[u8]; 5] = [
        b"a: echo x:y",
        b"\xef\xbb\xbfa: echo x:y\r\n",
        b"\xef\xbb\xbf# one\r\n\r\n \t\r\n  # two\r\n a :\techo x:y \r\n",
        b"# one\ra:echo x:y\r",
        b"# caf\xe9\na: echo x:y\n\n",
    ];
    for file in files {
        assert_eq!(Project::new(file).output(), ["a | x:y"]);
    }
}

#[test]
fn a_bad_file_gets_its_line_and_cause_and_starts_nothing() {
    let cases: [(&[u8], _); 8] = [
        (b"a: touch ran\r\n\r\nb\r\n", "line 3: no colon"),
        (
            b"a: touch ran\n#\na: true",
            "line 3: the name a is given twice",
        ),
        (b"a:  \n", "line 1: a has no command"),
        (b": true", "line 1: the name \"\" must be"),
        (b"a b: true", "line 1: the name \"a b\" must be"),
        (b"\xff\xfea\0:\0", "line 1: a zero byte"),
        (b"", "no processes"),
        (b"# a: true\n", "no processes"),
    ];
    for (file, cause) in cases {
        let project = Project::new(file);
        let message = project.command().run().failure(1);
        assert!(message.contains(&format!("Procfile: {cause}")), "{message}");
        assert!(!project.path("ran").exists());
    }
}

#[test]
fn wrong_arguments_are_refused() {
    let project = Project::new("a: true");
    for (path, cause) in [
        ("absent", "absent: no such file"),
        (".", "not a regular file"),
    ] {
        let message = project.command().arg(path).run().failure(1);
        assert!(message.to_lowercase().contains(cause), "{message}");
    }
    for arguments in [&["a", "b"][..], &["--help"], &["a", "-1"], &["a", "1", "2"]] {
        let message = project.command().args(arguments).run().failure(2);
        assert!(message.starts_with("usage"));
    }
}

#[test]
fn commands_run_beside_the_file() {
    let project = Project::new("a: ls");
    let mut running = command(PROGRAM).arg(project.path("Procfile")).start();
    assert_eq!(until(&mut running, "|"), ["* starting a", "a | Procfile"]);
    stop(running);
}

#[test]
fn halves_of_lines_are_not_mixed() {
    let wait = |file| format!("until test -e {file}; do sleep 0.01; done");
    let (one, two) = (wait("one"), wait("two"));
    let mut lines = Project::new(format!(
        "a: printf 'first '; echo error >&2; touch one; {two}; printf half\n\
         b: {one}; echo between; touch two"
    ))
    .output();
    lines.sort();
    assert_eq!(lines, ["a | error", "a | first half", "b | between"]);
}

#[test]
fn busy_processes_lose_no_line() {
    let project = Project::new(format!("a: seq 20000; {IDLE}\nb: seq 20000; {IDLE}"));
    let mut running = project.command().start();
    let lines: Vec<_> = (0..2)
        .flat_map(|_| until(&mut running, "| 20000"))
        .collect();
    assert_eq!(stop(running), "");
    for prefix in ["a | ", "b | "] {
        let numbers = lines.iter().filter_map(|line| line.strip_prefix(prefix));
        assert!(numbers.map(|n| n.parse::<u32>().unwrap()).eq(1..=20000));
    }
}

#[test]
fn a_long_line_is_cut_between_characters() {
    let project = Project::new("a: cat long");
    let text = "€".repeat(400_000);
    fs::write(project.path("long"), &text).unwrap();
    let mut running = project.command().start();
    let mut piece = || until(&mut running, "a | ").pop().unwrap().split_off(4);
    assert!(piece() + &piece() == text);
    stop(running);
}

#[test]
fn bytes_pass_through_unchanged() {
    let project = Project::new(b"a: printf '\xe9\\377\\0\\n\\n'; echo $$ >a; exec sleep 60");
    let running = project.command().start();
    project.pid("a");
    running.signal(libc::SIGTERM);
    assert_eq!(
        running.wait().stdout,
        b"* starting a\na | \xe9\xff\0\na | \n"
    );
}

#[test]
fn a_crash_is_restarted_after_a_growing_delay() {
    let project = Project::new("a: test -e once && kill -9 $$; touch once; exit 3");
    let started = Instant::now();
    let mut running = project.command().start();
    let lines = until(&mut running, "waiting 1s");
    assert!(started.elapsed() >= Duration::from_millis(750));
    assert_eq!(lines[1], "* a failed (exit status: 3); waiting 250ms");
    assert_eq!(lines[3], "* a failed (signal: 9 (SIGKILL)); waiting 500ms");
    stop(running);
}

#[test]
fn a_crash_leaves_no_grandchild() {
    for prefix in ["", "setsid"] {
        let project = Project::new(format!(
            "a: {prefix} sleep 60 & test -e a || echo $! >a; exit 1"
        ));
        let mut running = project.command().start();
        until(&mut running, "failed");
        assert!(!exists(project.pid("a")));
        stop(running);
    }
}

#[test]
fn an_untraceable_daemon_that_holds_the_pipe_is_heard_and_prevents_no_restart() {
    let project = Project::new(
        "a: test -e a && { touch again; exec sleep 60; }; env -i setsid sh daemon & \
         until test -e a; do sleep 0.01; done; exit 1",
    );
    let daemon = "echo $$ >a; until test -e again; do sleep 0.01; done; echo late; exec sleep 60";
    fs::write(project.path("daemon"), daemon).unwrap();
    let mut running = project.command().start();
    until(&mut running, "a | late");
    stop(running);
    assert!(!exists(project.pid("a")));
}

#[test]
fn an_orphan_that_ends_is_reaped() {
    let script =
        "a: pid=$(true & echo $!); while kill -0 $pid 2>&-; do sleep 0.01; done; echo gone";
    assert_eq!(Project::new(script).output(), ["a | gone"]);
}

#[test]
fn a_reload_touches_only_what_changed() {
    let line = |name| format!("{name}: echo $$ >{name}; {IDLE}\n");
    let project = Project::new(["same", "changed", "removed"].map(line).concat());
    let mut running = project.command().start();
    let [same, changed, removed] = ["same", "changed", "removed"].map(|name| project.pid(name));
    let new = format!("changed: kill -0 {changed} 2>&- || echo alone; {IDLE}\n");
    project.save(line("added") + &new + &line("same"));
    until(&mut running, "changed | alone");
    assert!(exists(project.pid("added")) && exists(same) && !exists(removed));
    assert_eq!(project.pid("same"), same);
    stop(running);
}

#[test]
fn a_bad_reload_leaves_the_processes_alone() {
    let good = format!("a: echo $$ >a; {IDLE}\n");
    let project = Project::new(&good);
    let mut running = project.command().start();
    let pid = project.pid("a");
    project.save("b: true\nbad");
    until(&mut running, "not reloaded: Procfile: line 2: no colon");
    project.save("");
    until(&mut running, "not reloaded: Procfile: no processes");
    fs::remove_file(project.path("Procfile")).unwrap();
    until(&mut running, "not reloaded");
    fs::write(project.path("Procfile"), good + "b: echo new").unwrap();
    until(&mut running, "b | new");
    assert!(exists(pid) && project.pid("a") == pid);
    stop(running);
}

#[test]
fn a_save_behind_a_link_is_noticed() {
    let (project, real) = (Project::new(""), Project::new("a: true"));
    std::os::unix::fs::symlink(real.path("Procfile"), project.path("link")).unwrap();
    let mut running = project.command().arg("link").start();
    until(&mut running, "has finished");
    real.save("a: echo new");
    until(&mut running, "a | new");
    stop(running);
}

#[test]
fn each_signal_stops_every_descendant_and_keeps_last_words() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
        let project = Project::new(
            "a: trap 'printf bye; exit' TERM; sh -c 'echo $$ >a; exec sleep 60' & wait\n\
             b: (env -i setsid sh -c 'echo $$ >b; exec sleep 60' &); exec sleep 60",
        );
        let running = project.command().start();
        let pids = ["a", "b"].map(|name| project.pid(name));
        running.signal(signal);
        assert!(running.wait().success().ends_with("a | bye\n"));
        assert_eq!(pids.map(exists), [false; 2]);
    }
}

#[test]
fn nohup_is_respected() {
    let project = Project::new("a: kill -HUP $PPID; sleep 0.2; echo alive");
    let mut running = project.command_with_hangup(libc::SIG_IGN).start();
    until(&mut running, "a | alive");
    stop(running);
}

#[test]
fn a_kill_is_reported_and_is_a_failure() {
    let stubborn = "sh -c \"trap '' TERM; echo \\$\\$ >a; exec sleep 60\"";
    for (line, name) in [
        (format!("a: exec {stubborn}"), "a"),
        (
            format!("a: (env -i setsid {stubborn} &); {IDLE}"),
            "a stray process",
        ),
    ] {
        let project = Project::new(line);
        let running = project.command().args(["Procfile", "0.3"]).start();
        let (pid, started) = (project.pid("a"), Instant::now());
        running.signal(libc::SIGTERM);
        let finished = running.wait();
        let printed = String::from_utf8_lossy(&finished.stdout);
        assert!(printed.contains(&format!("* killed {name},")), "{printed}");
        assert!(finished.failure(1).contains("had to be killed"));
        assert!(started.elapsed() >= Duration::from_millis(300) && !exists(pid));
    }
}

#[test]
fn a_forwarded_copy_of_a_signal_leaves_a_slow_worker_its_time() {
    let project = Project::new(
        "a: trap 'sleep 3; echo tidy; exit' TERM; \
         sh -c 'echo $$ >a; exec sleep 60' & wait",
    );
    let running = project.command().start();
    project.pid("a");
    // Two kinds of signal cannot be merged, and both wait until the program continues.
    for signal in [libc::SIGSTOP, libc::SIGINT, libc::SIGTERM, libc::SIGCONT] {
        running.signal(signal);
    }
    assert!(running.wait().success().ends_with("a | tidy\n"));
}

#[test]
fn a_later_signal_kills() {
    let project = Project::new(
        "a: trap 'sleep 1; kill -INT $PPID; exec sleep 60' TERM; \
         sh -c 'echo $PPID >a; exec sleep 60' & wait",
    );
    let running = project.command().start();
    let pid = project.pid("a");
    running.signal(libc::SIGTERM);
    assert_fails(running, "second signal");
    assert!(!exists(pid));
}

#[test]
fn the_input_of_a_command_stays_open() {
    let project = Project::new("a: timeout 0.2 cat; echo $?");
    assert_eq!(project.output(), ["a | 124"]);
}

#[test]
fn variables_come_from_dotenv_however_it_was_saved() {
    let project = Project::new(r#"a: printf '%s\n' "$HOME,$B,$C,$D,$PORT""#);
    for file in [
        "HOME=one\nB=two words\nC=pa$$word\nD=x#y\nPORT=80\n",
        "\u{feff}# it's\r\nexport HOME = one \r\n\r\nB=\"two words\" # c\r\n\
         C='pa$$word'\r\nD=x#y\t\r\nPORT=80 ",
    ] {
        fs::write(project.path(".env"), file).unwrap();
        assert_eq!(project.output(), ["a | one,two words,pa$$word,x#y,80"]);
    }
}

#[test]
fn a_bad_dotenv_is_refused_without_being_quoted() {
    let project = Project::new("a: true");
    for (file, cause) in [("A=1\nB=\"secret", "line 2"), ("PORT=http", "PORT is")] {
        fs::write(project.path(".env"), file).unwrap();
        let message = project.command().run().failure(1);
        assert!(message.contains(cause) && !message.contains("secret"));
    }
}

#[test]
fn each_name_has_a_port_and_keeps_it() {
    let line = |name| format!("{name}: echo $PORT; {IDLE}\n");
    let project = Project::new(["a", "b"].map(line).concat());
    fs::create_dir(project.path(".env")).unwrap();
    let ports = |running: &mut Running, count| {
        let mut lines: Vec<_> = (0..count).flat_map(|_| until(running, "|").pop()).collect();
        lines.sort();
        lines
    };
    let mut running = project.command().start();
    assert_eq!(ports(&mut running, 2), ["a | 5000", "b | 5100"]);
    stop(running);

    let mut running = project.command().env("PORT", "3000").start();
    assert_eq!(ports(&mut running, 2), ["a | 3000", "b | 3100"]);
    project.save(["c", "b", "a"].map(line).concat());
    assert_eq!(ports(&mut running, 1), ["c | 3200"]);
    fs::remove_dir(project.path(".env")).unwrap();
    fs::write(project.path(".env"), "PORT=7000").unwrap();
    assert_eq!(ports(&mut running, 3), ["a | 7000", "b | 7100", "c | 7200"]);
    stop(running);
}

#[test]
fn a_reader_that_leaves_stops_everything() {
    let project = Project::new(format!("a: echo $$ >a; {IDLE}\nb: yes"));
    let (mut reader, writer) = io::pipe().unwrap();
    let running = project.command().stdout(writer).start();
    wait_until(|| reader.read(&mut [0; 4096]).is_ok() && project.path("a").exists());
    let pid = project.pid("a");
    drop(reader);
    assert_fails(running, "cannot print");
    assert!(!exists(pid));
}

#[test]
fn a_flood_costs_bounded_memory_and_starves_nobody() {
    let project =
        Project::new("a: cat /dev/zero\nb: until test -e go; do sleep 0.01; done; echo '!'");
    let (mut reader, writer) = io::pipe().unwrap();
    let running = project.command().stdout(writer).start();
    let amount = if valgrind::enabled() {
        2 << 20
    } else {
        32 << 20
    };
    io::copy(&mut (&mut reader).take(amount), &mut io::sink()).unwrap();
    assert!(valgrind::enabled() || number(running.pid(), "status", "VmHWM:") < 24 << 10);
    fs::write(project.path("go"), "").unwrap();
    let mut buffer = [0; 1 << 16];
    wait_until(|| {
        reader
            .read(&mut buffer)
            .is_ok_and(|count| buffer[..count].contains(&b'!'))
    });
    running.signal(libc::SIGTERM);
    io::copy(&mut reader, &mut io::sink()).unwrap();
    running.wait().success();
}

#[test]
#[ignore = "it waits for the deadline; run by `cargo xtask test`"]
fn a_stalled_reader_holds_back_the_child_but_not_the_shutdown() {
    let project = Project::new("a: echo $$ >a; exec yes");
    let (_reader, writer) = io::pipe().unwrap();
    let mut command = project.command();
    let running = command
        .stderr(writer.try_clone().unwrap())
        .stdout(writer)
        .start();
    let pid = project.pid("a");
    wait_until(|| {
        let before = number(pid, "io", "wchar:");
        assert!(before < 1 << 20, "the child was not held back");
        thread::sleep(Duration::from_secs(2));
        number(pid, "io", "wchar:") == before
    });
    running.signal(libc::SIGTERM);
    running.wait().failure(1);
    assert!(!exists(pid));
}
