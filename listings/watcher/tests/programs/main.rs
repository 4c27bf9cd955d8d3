//! What the transcripts cannot show.

mod node;
mod template;
