//! Driving a server that follows the book's conventions, and the suites that
//! [`server_tests!`](crate::server_tests), [`crowd_tests!`](crate::crowd_tests) and
//! [`echo_server_tests!`](crate::echo_server_tests) run against one.

pub mod conventions;
pub mod cost;
pub mod crowd;
pub mod echo;
#[cfg(unix)]
pub mod inherited;
#[cfg(target_os = "linux")]
pub mod keepalive;
mod traffic;

pub use traffic::reset;

use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::{Run, Running, time_limit, valgrind};

/// A test that is about a server's memory, descriptors or sleep is for Linux only.
const HAS_PROC: bool = cfg!(target_os = "linux");

/// A server that has printed `listening on ADDRESS`.
pub struct Server {
    pub process: Running,
    pub address: SocketAddr,
}

impl Server {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.start();
        let line = process.read_line();
        let address = line
            .strip_prefix("listening on ")
            .and_then(|address| address.parse().ok());
        let address = address.unwrap_or_else(|| panic!("unexpected first line: {line}"));
        Self { process, address }
    }

    /// A connection whose reads and writes give up at the time limit.
    #[track_caller]
    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect_timeout(&self.address, time_limit()).expect("a connection");
        stream
            .set_read_timeout(Some(time_limit()))
            .expect("a read timeout");
        stream
            .set_write_timeout(Some(time_limit()))
            .expect("a write timeout");
        stream
    }

    /// Sends SIGTERM, and asserts a clean exit. In the valgrind pass that includes leaks.
    #[cfg(unix)]
    #[track_caller]
    pub fn stop(self) {
        self.process.signal(libc::SIGTERM);
        self.process.wait().success();
    }

    /// Windows has no SIGTERM. This asserts that the server has survived, and kills it.
    #[cfg(windows)]
    #[track_caller]
    pub fn stop(mut self) {
        assert!(self.process.is_running(), "the server has died");
    }

    /// How many descriptors the server has open. Only Linux tells, and elsewhere this is 0.
    pub fn descriptors(&self) -> usize {
        if !HAS_PROC {
            return 0;
        }
        fs::read_dir(format!("/proc/{}/fd", self.process.pid()))
            .expect("Linux's /proc")
            .count()
    }

    /// The server's resident heap and stacks, in bytes. Under valgrind, most of it is valgrind's.
    /// Only Linux tells, and elsewhere this is 0.
    pub fn memory(&self) -> usize {
        if !HAS_PROC {
            return 0;
        }
        let path = format!("/proc/{}/smaps_rollup", self.process.pid());
        let text = fs::read_to_string(path).expect("Linux's /proc");
        let line = text
            .lines()
            .find_map(|line| line.strip_prefix("Anonymous:"))
            .expect("a size");
        line.trim_end_matches("kB")
            .trim()
            .parse::<usize>()
            .expect("a size")
            * 1024
    }

    /// Asserts, outside valgrind, that [`memory`](Self::memory) is less than `limit` above `before`.
    #[track_caller]
    pub fn assert_growth_under(&self, limit: usize, before: usize) {
        let growth = self.memory().saturating_sub(before);
        assert!(
            valgrind::enabled() || growth < limit,
            "the server grew by {growth} bytes"
        );
    }

    /// Waits until the server has exactly `count` descriptors open.
    #[track_caller]
    pub fn wait_for_descriptors(&mut self, count: usize) {
        if !HAS_PROC {
            return self.wait_until_idle();
        }
        self.wait_until(&format!("had {count} descriptors open"), |server| {
            server.descriptors() == count
        });
    }

    /// Waits until the server has done all that it can: its main thread is
    /// asleep, and it uses no CPU time. A server that spins never gets there.
    /// Off Linux, this only gives it a moment.
    #[track_caller]
    pub fn wait_until_idle(&mut self) {
        if !HAS_PROC {
            thread::sleep(Duration::from_millis(100));
            return self.wait_until("", |_| true);
        }
        self.wait_until("went to sleep", |server| {
            let before = server.ticks_if_asleep();
            thread::sleep(Duration::from_millis(20));
            before.is_some() && before == server.ticks_if_asleep()
        });
    }

    #[track_caller]
    fn wait_until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + time_limit();
        loop {
            assert!(self.process.is_running(), "the server has died");
            if condition(self) {
                return;
            }
            assert!(Instant::now() < deadline, "the server never {what}");
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// The CPU time used so far, in user and kernel mode, unless the server is awake.
    fn ticks_if_asleep(&self) -> Option<[String; 2]> {
        let path = format!("/proc/{}/stat", self.process.pid());
        let text = fs::read_to_string(path).expect("Linux's /proc");
        let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
        (fields[0] == "S").then(|| [fields[11].into(), fields[12].into()])
    }
}

/// Makes a `#[test]` of each named case in a module of `testkit::server`.
/// The cases after `unix` or `linux` show as ignored on other systems.
/// Those after `deadline` are for Unix, and too slow for a plain `cargo test`.
#[doc(hidden)]
#[macro_export]
macro_rules! server_cases {
    (unix $arguments:tt, $module:ident: $($case:ident),+ $(,)?) => {$(
        #[test]
        #[cfg_attr(not(unix), ignore = "Unix only: it sends signals")]
        fn $case() {
            #[cfg(unix)]
            $crate::server::$module::$case $arguments;
        }
    )+};
    (deadline $arguments:tt, $module:ident: $($case:ident),+ $(,)?) => {$(
        #[test]
        #[cfg_attr(unix, ignore = "waits out the deadline; run by `cargo xtask test`")]
        #[cfg_attr(not(unix), ignore = "Unix only: it sends signals")]
        fn $case() {
            #[cfg(unix)]
            $crate::server::$module::$case $arguments;
        }
    )+};
    (linux $arguments:tt, $module:ident: $($case:ident),+ $(,)?) => {$(
        #[test]
        #[cfg_attr(not(target_os = "linux"), ignore = "Linux only: it reads /proc")]
        fn $case() {
            #[cfg(target_os = "linux")]
            $crate::server::$module::$case $arguments;
        }
    )+};
    ($arguments:tt, $module:ident: $($case:ident),+ $(,)?) => {$(
        #[test]
        fn $case() {
            $crate::server::$module::$case $arguments;
        }
    )+};
}

/// Tests a server that starts with its signals blocked, or with a full standard output:
/// `testkit::inherited_tests!(env!("CARGO_BIN_EXE_NAME"));`
#[macro_export]
macro_rules! inherited_tests {
    ($program:expr $(, $argument:expr)*) => {
        $crate::server_cases!(unix (&[$program $(, $argument)*]), inherited:
            a_signal_that_was_blocked_ends_it_cleanly,
        );
        $crate::server_cases!(linux (&[$program $(, $argument)*]), inherited:
            a_full_output_cannot_keep_it_running,
            the_first_line_waits_for_room_in_a_non_blocking_output,
        );
    };
}

/// Tests that an echo server turns keepalive on:
/// `testkit::keepalive_test!(env!("CARGO_BIN_EXE_NAME"));`
#[macro_export]
macro_rules! keepalive_test {
    ($program:expr) => {
        $crate::server_cases!(linux (&[$program]), keepalive: the_kernel_will_probe_a_silent_client);
    };
}
