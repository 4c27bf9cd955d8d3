//! What the transcripts cannot show.

mod node;
mod slices;
mod template;
