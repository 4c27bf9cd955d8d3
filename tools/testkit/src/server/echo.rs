//! What an echo server must survive. Each case takes the path of the server's
//! executable, and ends by stopping the server, which under valgrind finds leaks.
//! Sizes in memory are asserted only on Linux, outside valgrind.

use std::net::Shutdown;
use std::thread;

use super::Server;
pub use super::traffic::ping;
use super::traffic::{expect_echo, flood, reset, send};
use crate::command;

/// Tests an echo server, with all of [`server_tests!`](crate::server_tests) and
/// [`crowd_tests!`](crate::crowd_tests) too:
/// `testkit::echo_server_tests!(env!("CARGO_BIN_EXE_NAME"), idle_bytes = 512);`
#[macro_export]
macro_rules! echo_server_tests {
    ($program:expr, idle_bytes = $idle_bytes:expr) => {
        $crate::server_tests!($program);
        $crate::crowd_tests!($crate::command($program), $crate::server::echo::ping);
        $crate::server_cases!(($program), echo:
            echoes_32_mb_exactly,
            slow_clients_get_their_own_bytes,
            a_half_close_loses_nothing,
            survives_resets,
            a_stalled_client_holds_up_nobody_and_costs_under_1_mb,
        );
        $crate::server_cases!(deadline ($program), echo:
            a_stalled_client_is_cut_off_at_the_deadline,
        );
        $crate::server_cases!(linux ($program), echo:
            the_first_signal_closes_only_the_listener_and_a_copy_changes_nothing,
        );

        #[test]
        #[ignore = "Linux only, and not for the valgrind pass; run by `cargo xtask test`"]
        fn an_idle_connection_stays_within_its_bytes() {
            $crate::server::cost::an_idle_connection_costs_at_most($idle_bytes, $program);
        }

        #[test]
        #[cfg(target_os = "linux")]
        #[ignore = "needs valgrind; run by cargo xtask test"]
        fn a_message_costs_no_allocation() {
            $crate::server::cost::a_message_costs_no_allocation($program);
        }
    };
}

/// A server with no clients that has served one, and so has set up all that it needs.
fn warm_server(program: &str) -> Server {
    let mut server = Server::start(&mut command(program));
    visit(&server, 1000);
    server.wait_until_idle();
    server
}

/// One whole connection, which ends when the server has ended its side.
fn visit(server: &Server, bytes: usize) {
    let client = server.connect();
    send(&client, bytes);
    client.shutdown(Shutdown::Write).expect("a half-close");
    expect_echo(&client, bytes);
}

pub fn echoes_32_mb_exactly(program: &str) {
    let server = Server::start(&mut command(program));
    let client = server.connect();
    thread::scope(|scope| {
        scope.spawn(|| {
            send(&client, 32 << 20);
            client.shutdown(Shutdown::Write).expect("a half-close");
        });
        expect_echo(&client, 32 << 20);
    });
    server.stop();
}

/// A reply that waits in a shared buffer would be overwritten here.
pub fn slow_clients_get_their_own_bytes(program: &str) {
    let mut server = warm_server(program);
    let clients = [server.connect(), server.connect()];
    let sent = clients.each_ref().map(|client| flood(&mut server, client));
    for (client, sent) in clients.iter().zip(sent) {
        client.shutdown(Shutdown::Write).expect("a half-close");
        expect_echo(client, sent);
    }
    server.stop();
}

pub fn a_half_close_loses_nothing(program: &str) {
    let mut server = warm_server(program);
    let client = server.connect();
    let sent = flood(&mut server, &client);
    client.shutdown(Shutdown::Write).expect("a half-close");
    server.wait_until_idle();
    expect_echo(&client, sent);
    server.stop();
}

pub fn a_stalled_client_holds_up_nobody_and_costs_under_1_mb(program: &str) {
    let mut server = warm_server(program);
    let before = server.memory();
    let client = server.connect();
    flood(&mut server, &client);
    server.wait_until_idle();
    server.assert_growth_under(1_000_000, before);
    visit(&server, 1000);
    drop(client);
    server.stop();
}

/// Resets come while the server waits to read, is echoing, and waits to write.
pub fn survives_resets(program: &str) {
    let mut server = warm_server(program);
    let before = server.descriptors();
    let bystander = server.connect();
    ping(&bystander, "before");

    let quiet = server.connect();
    ping(&quiet, "quiet");
    reset(quiet);
    server.wait_until_idle();
    server.wait_for_descriptors(before + 1);

    for round in 0..50 {
        let client = server.connect();
        send(&client, round * 2000);
        reset(client);
    }
    let stalled = server.connect();
    flood(&mut server, &stalled);
    reset(stalled);
    server.wait_for_descriptors(before + 1);

    ping(&bystander, "after");
    drop(bystander);
    server.stop();
}

pub fn a_stalled_client_is_cut_off_at_the_deadline(program: &str) {
    let mut server = warm_server(program);
    let client = server.connect();
    flood(&mut server, &client);
    server.stop();
}

#[cfg(target_os = "linux")]
pub fn the_first_signal_closes_only_the_listener_and_a_copy_changes_nothing(program: &str) {
    let mut server = Server::start(&mut command(program));
    let client = server.connect();
    ping(&client, "ping");
    let before = server.descriptors();
    server.process.signal(libc::SIGINT);
    server.wait_for_descriptors(before - 1);
    server.process.signal(libc::SIGINT);
    // The loop may answer one ping before it hears of the signal, and another as it stops.
    (0..3).for_each(|_| ping(&client, "ping"));
    drop(client);
    server.process.wait().success();
}
