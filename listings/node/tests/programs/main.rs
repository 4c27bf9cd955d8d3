//! What the transcripts cannot show.

mod order;
mod watching;
