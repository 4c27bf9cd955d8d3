const PROGRAM: &str = env!("CARGO_BIN_EXE_tcp_echo_server");

testkit::echo_server_tests!(PROGRAM, idle_bytes = 512);
testkit::inherited_tests!(PROGRAM);
testkit::keepalive_test!(PROGRAM);
