//! What the transcripts cannot show.

mod late_callbacks;
