//! Tests of whole programs. They share an executable, so that their waits overlap.

mod following;
mod runner;
mod stopping;
