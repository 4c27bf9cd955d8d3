use std::fs;

use testkit::command;
use testkit::server::{Server, echo};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tcp_echo_server");

testkit::echo_server_tests!(PROGRAM, idle_bytes = 512);
testkit::inherited_tests!(PROGRAM);

/// No peer can vanish on loopback, so this looks for the kernel's timer.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Linux only: it reads /proc")]
fn the_kernel_will_probe_a_silent_client() {
    const KEEPALIVE_TIMER: &str = "02:";
    let mut server = Server::start(&mut command(PROGRAM));
    let client = server.connect();
    server.wait_until_idle();
    let ends = [server.address, client.local_addr().unwrap()];
    let [ours, theirs] = ends.map(|end| format!(":{:04X}", end.port()));
    // Other tests change the table while it is read, so a read can miss a row.
    let timer = (0..1000).find_map(|_| {
        let table = fs::read_to_string("/proc/net/tcp").unwrap();
        table.lines().find_map(|row| {
            let row: Vec<&str> = row.split_whitespace().collect();
            (row[1].ends_with(&ours) && row[2].ends_with(&theirs)).then(|| row[5].to_owned())
        })
    });
    let timer = timer.expect("the connection is in the table");
    assert!(timer.starts_with(KEEPALIVE_TIMER), "{timer}");
    echo::ping(&client, "ping");
    drop(client);
    server.stop();
}
