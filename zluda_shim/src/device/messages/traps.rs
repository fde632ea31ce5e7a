//! The messages of the traps that the translator has put into kernels.

use std::collections::BTreeMap;

use kernel_compiler::{ErrorKind, Trap};

use crate::base::error::Error;
use crate::base::fault;
use crate::base::lock::{Mutex, rank};

/// Those of all code that was ever loaded, by their codes.
pub(super) struct Traps(Mutex<rank::Traps, BTreeMap<u64, Trap>>);

impl Traps {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn learn(&self, traps: &[Trap]) {
        self.0.lock().extend(traps.iter().map(|trap| (trap.code, trap.clone())));
    }

    /// Explains and raises the failure with this code. A program's own `trap` has none.
    pub fn raise(&self, code: u64) {
        let Some(Trap { kind, message, .. }) = self.0.lock().get(&code).cloned() else { return };
        let error = match kind {
            ErrorKind::Unsupported => Error::NotSupported,
            // The stack overflowed, and the thread would have written beyond its memory.
            ErrorKind::Limit => Error::IllegalAddress,
            ErrorKind::Invalid | ErrorKind::Internal => Error::LaunchFailed,
        };
        fault::refuse(error, message);
    }
}
