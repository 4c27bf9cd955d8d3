//! Tests of whole programs. They share an executable, so that their waits overlap.

mod children;
mod supervision;
mod support;
mod unix_server;
mod workers;
