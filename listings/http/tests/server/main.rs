//! `http_file_server`, driven over loopback on folders made for each test.

mod clients;
mod conditions;
mod connections;
mod crowds;
mod downloads;
mod inherited;
mod paths;
mod privacy;
mod requests;
mod site;

testkit::server_tests!(site::PROGRAM, env!("CARGO_MANIFEST_DIR"));
