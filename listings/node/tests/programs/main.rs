//! What the transcripts cannot show.

mod watching;
