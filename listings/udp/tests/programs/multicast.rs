//! Whatever is sent to a group here stays in a network namespace that has only loopback.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use await_uv::{UdpSocket, block_on, timeout};

const GROUP: Ipv4Addr = Ipv4Addr::new(239, 255, 0, 1);
const HERE: Ipv4Addr = Ipv4Addr::LOCALHOST;

/// Runs the calling test again in a new namespace, where this calls `body`.
fn isolated(body: impl FnOnce()) {
    if env::var_os("IN_NAMESPACE").is_some() {
        let interfaces = fs::read_to_string("/proc/net/dev").unwrap();
        assert_eq!(interfaces.matches(':').count(), 1, "{interfaces}");
        return body();
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args([
            "-rn",
            "sh",
            "-c",
            r#"PATH=$PATH:/sbin:/usr/sbin; ip link set lo up && exec "$@""#,
            "sh",
        ]);
        command
    };
    let name = thread::current().name().unwrap().to_owned();
    let probe = unshare().arg("true").output();
    if !probe.as_ref().is_ok_and(|probe| probe.status.success()) {
        // The harness would hide an `eprintln!`.
        let cause = "`unshare` and `ip` could not make a network namespace";
        _ = writeln!(io::stderr(), "NOT RUN: {name}: {cause}: {probe:?}");
        return;
    }
    let mut again = unshare();
    again
        .arg(env::current_exe().unwrap())
        .args(["--exact", &name]);
    let output = again.env("IN_NAMESPACE", "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

#[test]
fn a_group_is_heard_only_between_joining_and_leaving() {
    let test = async {
        let member = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 7000).into())?;
        let (sender, group) = (
            UdpSocket::bind((HERE, 0).into())?,
            SocketAddr::from((GROUP, 7000)),
        );
        sender.set_multicast_if_v4(HERE)?;
        sender.send_to(b"too early", group).await?;
        member.join_multicast_v4(GROUP, HERE)?;
        sender.send_to(b"joined", group).await?;
        assert_eq!(member.recv_from().await?.0, b"joined");
        member.leave_multicast_v4(GROUP, HERE)?;
        sender.send_to(b"too late", group).await?;
        sender.send_to(b"direct", (HERE, 7000).into()).await?;
        assert_eq!(member.recv_from().await?.0, b"direct");
        io::Result::Ok(())
    };
    isolated(|| {
        block_on(timeout(testkit::time_limit(), test))
            .unwrap()
            .unwrap()
            .unwrap()
    });
}

#[test]
fn two_programs_share_the_port_and_both_hear_a_newcomer() {
    let start = |name| {
        let mut command = Command::new("timeout");
        command.arg(testkit::time_limit().as_secs().to_string());
        command.args([
            env!("CARGO_BIN_EXE_udp_multicast"),
            "239.255.0.1:7000",
            "127.0.0.1",
            name,
        ]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (child, lines.map(Result::unwrap))
    };
    isolated(|| {
        let (first, mut first_hears) = start("hall");
        assert_eq!(first_hears.next().unwrap(), r#""hall" is at 127.0.0.1"#);
        let (second, second_hears) = start("attic");
        for (mut child, mut hears) in [(first, first_hears), (second, second_hears)] {
            assert_eq!(hears.next().unwrap(), r#""attic" is at 127.0.0.1"#);
            Command::new("kill")
                .arg(child.id().to_string())
                .status()
                .unwrap();
            assert!(child.wait().unwrap().success());
        }
    });
}
