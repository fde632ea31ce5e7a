//! A kernel's parameters, in CUDA's layout.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

thread_local! {
    /// The buffer of the thread's last launch, for its next.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Bytes that cost no allocation once the thread has launched as many.
pub struct Arguments(Vec<u8>);

impl Arguments {
    fn empty() -> Self {
        // Exit handlers still launch after the thread's variables are gone.
        let mut buffer = SPARE.try_with(Cell::take).unwrap_or_default();
        buffer.clear();
        Self(buffer)
    }

    pub fn zeroed(size: u32) -> Self {
        let mut arguments = Self::empty();
        arguments.resize(size);
        arguments
    }

    pub fn new(bytes: &[u8]) -> Self {
        let mut arguments = Self::empty();
        arguments.0.extend_from_slice(bytes);
        arguments
    }

    /// Cuts them, or pads them with zeros.
    pub fn resize(&mut self, size: u32) {
        self.0.resize(size as usize, 0);
    }
}

impl Clone for Arguments {
    fn clone(&self) -> Self {
        Self::new(self)
    }
}

impl Drop for Arguments {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.0)));
    }
}

impl Deref for Arguments {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Arguments {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
