//! What the transcripts cannot show.

mod debounce;
mod event_loop;
mod fixed_rate;
mod times;
