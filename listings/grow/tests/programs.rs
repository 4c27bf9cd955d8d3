//! Clients of the growing server, polite and otherwise. Each test ends with `quit` and a clean exit.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::panic::{catch_unwind, resume_unwind};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fmt, fs};

use grow::{Client, Reply};
use tempfile::TempDir;
use testkit::server::{Server, reset};
use testkit::{Run, at_any_pace, command};

const SLICES: &str = env!("CARGO_BIN_EXE_grow_stage_slices");
const POOL: &str = env!("CARGO_BIN_EXE_grow_stage_pool");
const LAST: &str = env!("CARGO_BIN_EXE_grow_stage_sockets");
const ENDLESS: &str = "primes 100000000";

fn start(command: &mut Command) -> (Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes"), "\u{feff}one\r\ntwo\r\n").unwrap();
    (Server::start(command.current_dir(&folder)), folder)
}

fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

/// Sends `input`, half-closes, and returns every reply.
fn ask(server: &Server, input: &str) -> String {
    let mut stream = server.connect();
    stream.write_all(input.as_bytes()).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    rest(stream)
}

/// A client whose `line` has reached the server.
fn begin(server: &Server, line: &str) -> TcpStream {
    let mut stream = server.connect();
    let input = format!("echo\n{line}\n");
    stream.write_all(input.as_bytes()).unwrap();
    stream.read_exact(&mut [0]).unwrap();
    stream
}

fn quit(server: Server) {
    assert_eq!(ask(&server, "quit\necho too late\n"), "bye\n");
    server.process.wait().success();
}

#[test]
fn a_client_that_ends_its_input_gets_every_reply_in_order() {
    let (server, _folder) = start(&mut command(LAST));
    let input = "\u{feff}after 20 a \r\nprimes 10\n\nprimes x\nfile  notes";
    let expected = "a\n25%\n50%\n75%\n100%\n4 primes\nerror: unknown command \"\"\n\
                    error: expected a number from 0 to 100000000\n13 bytes: one\n";
    assert_eq!(ask(&server, input), expected);
    let many = ask(&server, &"echo 123456789\n".repeat(2000));
    assert_eq!(many, "123456789\n".repeat(2000));
    quit(server);
}

#[test]
fn a_line_has_a_bound_and_the_next_one_is_served() {
    let (server, _folder) = start(&mut command(LAST));
    let (most, error) = ("x".repeat(1019), "error: line over 1024 bytes\n");
    let huge = "y".repeat(100_000);
    let input = format!("echo {most}\r\necho {most}x\n{huge}\necho ok\n{huge}");
    assert_eq!(
        ask(&server, &input),
        format!("{most}\n{error}{error}ok\n{error}")
    );
    quit(server);
}

#[test]
fn clients_leave_at_every_moment() {
    let all = [
        ENDLESS,
        "primes 99",
        "after 60000 x",
        "after 1 x",
        "file notes",
    ];
    for (program, lines) in [(SLICES, &all[..2]), (POOL, &all[..4]), (LAST, &all[..])] {
        let (mut server, _folder) = start(&mut command(program));
        // By the reply, libuv has opened every descriptor of its own.
        let witness = begin(&server, "echo");
        let descriptors = server.descriptors();
        reset(server.connect());
        for line in lines {
            reset(begin(&server, line));
            let mut hasty = server.connect();
            hasty.write_all(line.as_bytes()).unwrap();
            reset(hasty);
        }
        server.wait_for_descriptors(descriptors);
        // The rest leave politely, or are still waiting when the server quits.
        lines.iter().for_each(|line| drop(begin(&server, line)));
        let waiting = Vec::from_iter(lines.iter().map(|line| begin(&server, line)));
        quit(server);
        drop((witness, waiting));
    }
}

#[test]
fn file_requests_outlive_their_clients() {
    let (mut server, _folder) = start(command(LAST).env("UV_THREADPOOL_SIZE", "1"));
    let hog = begin(&server, ENDLESS);
    let descriptors = server.descriptors();
    reset(begin(&server, "file notes"));
    server.wait_for_descriptors(descriptors);
    reset(hog);
    assert_eq!(ask(&server, "file notes"), "13 bytes: one\n");
    server.wait_for_descriptors(descriptors.saturating_sub(1));
    quit(server);
}

#[test]
fn time_limits_end_a_quiet_client_and_a_stuck_request_but_not_a_slow_job() {
    at_any_pace(Duration::from_millis(400), |limit| {
        let mut command = command(LAST);
        command.env("TIMEOUT_MS", limit.as_millis().to_string());
        let (server, _folder) = start(command.env("UV_THREADPOOL_SIZE", "1"));
        let (hog, quiet) = (begin(&server, ENDLESS), server.connect());
        let mut stuck = BufReader::new(begin(&server, "file notes"));
        let mut line = String::new();
        stuck.read_line(&mut line).unwrap();
        assert_eq!(line, "error: timed out\n");
        // The late answer must not be taken for this command's.
        stuck.get_mut().write_all(b"file notes\n").unwrap();
        assert_eq!(rest(quiet), "bye: you have been quiet for too long\n");
        reset(hog);
        stuck.read_line(&mut line).unwrap();
        assert_eq!(line, "error: timed out\n13 bytes: one\n");
        quit(server);
    });
}

#[test]
fn a_client_that_never_reads_is_paused_and_cannot_delay_quit() {
    let (server, _folder) = start(&mut command(LAST));
    let (before, mut flood) = (server.memory(), server.connect());
    let patience = Duration::from_millis(300);
    flood.set_write_timeout(Some(patience)).unwrap();
    let lines = format!("echo {}\n", "x".repeat(1000)).repeat(100);
    assert!((0..1000).any(|_| flood.write_all(lines.as_bytes()).is_err()));
    server.assert_growth_under(2 << 20, before);
    quit(server);
}

#[test]
#[cfg(unix)]
fn only_regular_files_with_plain_names_are_read() {
    let (server, folder) = start(&mut command(LAST));
    let path = |name| folder.path().join(name);
    std::os::unix::fs::symlink("notes", path("link")).unwrap();
    Command::new("mkfifo").arg(path("fifo")).status().unwrap();
    fs::write(path("long"), "\x1b".to_owned() + &"x".repeat(2000)).unwrap();
    fs::write(path("empty"), "").unwrap();
    for name in ["", "..", ".hidden", "a/../notes", "/notes", "a\\b", "a\0"] {
        let reply = ask(&server, &format!("file {name}"));
        assert_eq!(reply, "error: expected a plain file name\n");
    }
    let replies = ask(&server, "file link\nfile fifo");
    assert_eq!(replies, "error: not a regular file\n".repeat(2));
    let expected = format!("2001 bytes: \u{fffd}{}...\n0 bytes: \n", "x".repeat(1023));
    assert_eq!(ask(&server, "file long\nfile empty"), expected);
    quit(server);
}

#[test]
fn a_bad_start_names_its_cause() {
    let (server, _folder) = start(&mut command(LAST));
    let taken = command(LAST).arg(server.address.to_string()).run();
    assert!(taken.failure(1).contains("address already in use"));
    assert!(command(LAST).arg("x").run().failure(2).contains("usage"));
    let zero = command(LAST).env("TIMEOUT_MS", "0").run();
    assert!(zero.failure(2).contains("TIMEOUT_MS"));
    quit(server);
}

/// This stops compiling if safe code can make a `Client` out of nothing.
const _: () = {
    trait Which<T> {
        const ONE: () = ();
    }
    impl<T> Which<()> for T {}
    impl<T: Default> Which<u8> for T {}
    <Client as Which<_>>::ONE
};

thread_local!(static KEPT: RefCell<Option<Reply>> = const { RefCell::new(None) });

fn careless(reply: Reply, word: &str, _: &str) {
    struct Closing<'a>(&'a Client);
    impl fmt::Display for Closing<'_> {
        fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
            self.0.close();
            Ok(())
        }
    }
    match word {
        "echo" => reply.finish(""),
        "drop" => drop(reply.clone()),
        "panic" => grow::pool::queue(reply, |_| resume_unwind(Box::new(())), || {}),
        "forget" => std::mem::forget(reply),
        "keep" => KEPT.set(Some(reply)),
        "dismiss" => {
            reply.finish("");
            KEPT.set(Some(reply));
        }
        "hang-up" => KEPT.take().unwrap().client.hang_up(),
        "display" => {
            reply.client.on_send(|| panic!("a hook ran after close"));
            reply.finish(Closing(&reply.client));
        }
        "hook" => {
            let client = std::rc::Rc::downgrade(&reply.client);
            let close = move || {
                let client = client.upgrade().unwrap();
                client.on_send(|| {});
                client.close();
            };
            reply.client.on_send(close);
            reply.client.on_send(|| panic!("a hook ran after close"));
        }
        _ => grow::quit(reply),
    }
}

#[test]
fn careless_commands_do_no_harm() {
    if env::var_os("CARELESS").is_some() {
        let on_client = &[grow::batch::attach, grow::quiet::attach];
        grow::run_at(([127, 0, 0, 1], 0).into(), on_client, careless);
        let late_uses: [fn(Reply); 7] = [
            |reply| grow::batch::attach(&reply.client),
            |reply| grow::quiet::attach(&reply.client),
            |reply| grow::later::after(reply, "1"),
            |reply| grow::slices::primes(reply, "9"),
            |reply| grow::pool::primes(reply, "9"),
            |reply| grow::progress::primes(reply, "9"),
            |reply| grow::file::file(reply, "notes"),
        ];
        let kept = || KEPT.with_borrow(Clone::clone).unwrap();
        for late in late_uses {
            let why = catch_unwind(|| late(kept())).unwrap_err();
            assert_eq!(why.downcast_ref::<String>().unwrap(), "the loop has ended");
        }
        return grow::quit(kept());
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.arg("careless_commands").env("CARELESS", "1");
    let mut process = child.stdout(Stdio::piped()).stderr(Stdio::piped()).start();
    let address = loop {
        if let Some((_, address)) = process.read_line().split_once("listening on ") {
            break address.parse().unwrap();
        }
    };
    let server = Server { process, address };
    let no_answer = "error: the command gave no answer\n";
    assert_eq!(ask(&server, "drop\ndrop"), no_answer.repeat(2));
    assert_eq!(ask(&server, "panic"), "error: the job panicked\n");
    assert_eq!(ask(&server, "display") + &ask(&server, "hook"), "");

    let mut dismissed = server.connect();
    dismissed.write_all(b"dismiss\n").unwrap();
    dismissed.read_exact(&mut [0]).unwrap();
    ask(&server, "echo");
    ask(&server, "hang-up");
    assert_eq!(rest(dismissed), "");

    let waiting = (begin(&server, "forget"), begin(&server, "keep"));
    quit(server);
    drop(waiting);
}
