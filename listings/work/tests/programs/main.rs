//! What the transcripts cannot show.

mod checksum;
