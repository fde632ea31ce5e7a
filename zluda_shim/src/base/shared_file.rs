//! Files in memory, through which processes share pools and events.

use std::ffi::CStr;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::FromRawFd;

use super::error::{Error, Result};

/// Tells one shared object from all others, those of processes that have ended included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Token(pub [u8; 16]);

impl Token {
    pub fn new() -> Self {
        let half = || u128::from(RandomState::new().hash_one(std::process::id()));
        Self((half() << 64 | half()).to_le_bytes())
    }
}

/// A file that has no name, and so leaves nothing behind.
pub fn create(label: &CStr) -> Result<File> {
    // SAFETY: the label is a C string.
    match unsafe { libc::memfd_create(label.as_ptr(), libc::MFD_CLOEXEC) } {
        ..0 => Err(Error::OperatingSystem),
        // SAFETY: the descriptor is new, and ours alone.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words_of<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}
