testkit::echo_server_tests!(env!("CARGO_BIN_EXE_await_echo_server"), idle_bytes = 512);
testkit::inherited_tests!(env!("CARGO_BIN_EXE_await_echo_server"));
testkit::keepalive_test!(env!("CARGO_BIN_EXE_await_echo_server"));
