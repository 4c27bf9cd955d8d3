//! Other systems cannot be asked to fail instead of waiting, so everything goes to the pool.

use std::fs::{self, File};
use std::path::Path;

use crate::fs::Metadata;

pub fn metadata(_: &Path) -> Option<Metadata> {
    None
}

pub fn read(_: &Path) -> Option<Vec<u8>> {
    None
}

pub fn open_beneath(_: &Path, _: &Path) -> Option<(File, fs::Metadata)> {
    None
}

pub fn is_local(_: &File) -> bool {
    false
}

pub fn read_onto(_: &File, _: &mut Vec<u8>, _: usize, _: Option<u64>) -> bool {
    false
}
