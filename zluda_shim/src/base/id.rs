//! Numbers that tell objects apart for good, unlike addresses, which are used again.

use std::sync::atomic::{AtomicU64, Ordering};

/// A source of numbers from 1 up.
pub struct Ids(AtomicU64);

impl Ids {
    pub const fn new() -> Self {
        Self(AtomicU64::new(1))
    }

    #[inline]
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}
