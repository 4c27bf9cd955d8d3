//! The findings on the book's own programs: none for the correct ones, and the right one for the wrong.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use std::{fs, hint, thread};

use trace::Trace;
use tracer::{Run, Traceable, build_listings};

use crate::support::{self, assert_finds, listing_files};

/// Correct programs whose lesson is what the tracer looks for, with the words of that finding.
const LESSONS: &[(&str, &str)] = &[
    ("embed_stalls", "blocked"),
    ("signal_drain", "and work 1 (made at signal_drain.rs"),
    ("timer_fixed_rate", "blocked"),
    ("watcher_timeout", "spun"),
    ("work_stall", "pool was full"),
];

/// Runs the first command for `program` in its transcript, after those that prepare for it.
/// One that runs in the background gets a client, if it takes any, and then Ctrl-C.
fn replay(program: &Traceable, client: impl Fn(TcpStream)) -> Trace {
    let name = program.name();
    let transcripts = listing_files("tests/transcripts");
    let (_, path) = transcripts.iter().find(|(it, _)| it == name).expect(name);
    let transcript = fs::read_to_string(path).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut words = Vec::new();
    for line in transcript.lines() {
        let Some(command) = line.strip_prefix("$ ").or(line.strip_prefix("# setup: ")) else {
            continue;
        };
        if let Some((_, arguments)) = command.split_once(name).filter(|_| line.starts_with('$')) {
            words = shlex::split(arguments).unwrap_or_default();
            break;
        } else if !command.ends_with('&') && name != "process_launch" {
            // That program's command outlives it, and would wait for ever on a FIFO.
            prepare(command, folder.path(), path.ancestors().nth(3).unwrap());
        }
    }
    let is_resident = words.last().is_some_and(|word| word == "&");
    // A port in a transcript belongs to a server that is not started here.
    let is_argument =
        |word: &&String| !word.starts_with(['&', '>', '<', '$']) && !word.starts_with("localhost:");
    let arguments = words.iter().take_while(is_argument).map(OsString::from);
    let run = Run {
        arguments: &arguments.collect::<Vec<_>>(),
        seconds: 120,
        interrupted: &AtomicBool::new(false),
        folder: Some(folder.path()),
    };
    let (client, interrupted) = (&client, run.interrupted);
    let trace = program.record(&run, |step| {
        for line in step.output.iter().filter(|_| is_resident) {
            let address = line.text.strip_prefix("listening on 127.0.0.1:");
            let port = address.filter(|_| !name.starts_with("udp_"));
            if let Some(port) = port.and_then(|port| port.parse().ok()) {
                client(TcpStream::connect(("127.0.0.1", port)).unwrap());
            }
            interrupted.store(true, Ordering::Relaxed);
        }
    });
    trace.unwrap()
}

fn prepare(command: &str, folder: &Path, crate_dir: &Path) {
    let mut bash = Command::new("bash");
    bash.args(["-c", command]).env("CRATE", crate_dir);
    bash.current_dir(folder).output().unwrap();
}

fn one_request(mut stream: TcpStream) {
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    _ = io::copy(&mut stream, &mut io::sink());
}

/// Whether a callback was long only because this machine is slow: it took less time than a
/// fixed sum does, which is about the tracer's 50 ms on a quick one.
fn is_the_machines_doing(sentence: &str) -> bool {
    let Some((_, rest)) = sentence.split_once("blocked the loop for ") else {
        return false;
    };
    let start = Instant::now();
    (0..50_000_000_u64).for_each(|step| _ = hint::black_box(step));
    let blocked: u128 = rest.split(' ').next().unwrap().parse().unwrap();
    blocked < start.elapsed().as_millis()
}

/// What the tracer finds in `program` that is neither its lesson nor the machine's doing.
fn faults_of(program: &Traceable, trace: &Trace) -> Vec<String> {
    let name = program.name();
    let is_lesson = |sentence: &str| {
        let mut lessons = LESSONS.iter();
        lessons.any(|(it, words)| *it == name && sentence.contains(words))
    };
    let sentences = trace.findings.iter().map(|finding| &finding.sentence);
    let faults = sentences.filter(|it| !is_lesson(it) && !is_the_machines_doing(it));
    faults.map(|it| format!("{name}: {it}")).collect()
}

#[test]
#[ignore = "builds every listing again; run by `cargo xtask test sweeps`"]
fn a_correct_listing_has_no_findings() {
    // Two listings catch a panic, and printing its backtrace really would block the loop.
    // SAFETY: this process reads its environment only through std, which takes a lock.
    unsafe { std::env::remove_var("RUST_BACKTRACE") };
    let mut programs = listing_files("src/bin");
    programs.retain(|(name, path)| {
        let source = fs::read_to_string(path).unwrap();
        let uses_libuv = ["libuv_sys2", "safe_uv", "await_uv"].map(|it| source.contains(it));
        !name.contains("_wrong_") && uses_libuv.contains(&true)
    });
    let names: Vec<&str> = programs.iter().map(|(name, _)| name.as_str()).collect();
    let queue = Mutex::new(build_listings(&names).unwrap());
    let (faults, with_callbacks) = (Mutex::new(Vec::new()), Mutex::new(0));
    let work = || {
        while let Some(program) = { || queue.lock().unwrap().pop() }() {
            let trace = replay(&program, one_request);
            let has_callback = trace.steps.iter().any(|step| step.callback.is_some());
            *with_callbacks.lock().unwrap() += usize::from(has_callback);
            let mut found = faults_of(&program, &trace);
            // A stall of the machine does not come back in each run, as a fault of the program does.
            for _ in 0..3 {
                if found.iter().any(|it| it.contains(" ms")) {
                    found = faults_of(&program, &replay(&program, one_request));
                }
            }
            faults.lock().unwrap().extend(found);
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    let faults = faults.into_inner().unwrap();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(with_callbacks.into_inner().unwrap() > names.len() * 2 / 3);
}

#[test]
#[ignore = "builds programs; run by `cargo xtask test`"]
fn a_server_that_is_cut_off_has_no_findings_and_its_handles_are_listed() {
    for program in build_listings(&["tcp_echo_server", "signal_watch"]).unwrap() {
        let trace = support::run(&program, &[] as &[&str], 3);
        assert!(trace.findings.is_empty(), "{trace}");
        assert!(
            trace.ending.contains(" 1") && trace.ending.contains("(made at"),
            "{trace}"
        );
    }
}

#[test]
#[ignore = "builds programs; run by `cargo xtask test`"]
fn each_wrong_listing_has_its_finding() {
    let cases: [(&str, &str, &[&str]); 4] = [
        (
            "trace_wrong_slow",
            "blocks the loop",
            &[
                "closure in main",
                "trace_wrong_slow.rs:[saver.start]",
                "blocked",
                "trace_wrong_slow.rs:[let saver]",
            ],
        ),
        (
            "loop_wrong_closed_twice",
            "!uv__is_closing",
            &[
                "closed twice: first at loop_wrong_closed_twice.rs:",
                "again at loop_wrong_closed_twice.rs:",
            ],
        ),
        (
            "trouble_wrong_other_thread",
            "another thread",
            &[
                "uv_stop",
                "trouble_wrong_other_thread.rs:[uv_stop(]",
                "trouble_wrong_other_thread.rs:[uv_run(]",
            ],
        ),
        (
            "tcp_wrong_unbounded",
            "Memory grows",
            &[
                "write queue of tcp 2 (made at tcp_wrong_unbounded.rs:",
                " bytes",
            ],
        ),
    ];
    let names = cases.map(|(name, ..)| name);
    for (program, (_, heading, parts)) in build_listings(&names).unwrap().iter().zip(cases) {
        let flood = |mut stream: TcpStream| stream.write_all(&vec![0; 64 << 20]).unwrap();
        assert_finds(&replay(program, flood), heading, parts);
    }
}
