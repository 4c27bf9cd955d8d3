//! A server must find out when a silent client has gone.

use std::fs;

use super::conventions::command;
use super::{Server, echo};

/// No peer can vanish on loopback, so this looks for the kernel's timer.
pub fn the_kernel_will_probe_a_silent_client(program: &[&str]) {
    const KEEPALIVE_TIMER: &str = "02:";
    let mut server = Server::start(&mut command(program));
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
