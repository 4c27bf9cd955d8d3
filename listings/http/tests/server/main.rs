//! `http_file_server`, driven over loopback on folders made for each test.

mod clients;
mod conditions;
mod connections;
mod crowds;
mod downloads;
#[cfg(unix)]
mod inherited;
mod paths;
mod privacy;
mod requests;
mod site;
#[cfg(unix)]
mod special;
#[cfg(windows)]
mod windows;

testkit::server_tests!(site::PROGRAM, env!("CARGO_MANIFEST_DIR"));
