//! What the transcripts cannot show.

mod same_order;
mod strace;
mod time_and_threads;
