//! Tests of whole programs. They share an executable, so that their waits overlap.

mod polling;
mod runner;
mod stopping;
