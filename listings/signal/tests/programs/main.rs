//! What transcripts cannot show. The tests share an executable, so that their waits overlap.

mod behaviour;
mod fork;
mod oneshot;
mod stopping;
