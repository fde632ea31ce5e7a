//! The messages of the traps that the translator has put into kernels.

use std::collections::BTreeMap;

use kernel_compiler::{ErrorKind, Trap};
use parking_lot::Mutex;

use crate::error::Error;
use crate::fault;

/// Those of all code that was ever loaded, by their codes.
static KNOWN: Mutex<BTreeMap<u64, Trap>> = Mutex::new(BTreeMap::new());

pub fn learn(traps: &[Trap]) {
    KNOWN.lock().extend(traps.iter().map(|trap| (trap.code, trap.clone())));
}

/// Explains and raises the failure with this code. A program's own `trap` has none.
pub(super) fn raise(code: u64) {
    let Some(Trap { kind, message, .. }) = KNOWN.lock().get(&code).cloned() else { return };
    let error = match kind {
        ErrorKind::Unsupported => Error::NotSupported,
        // The stack overflowed, and the thread would have written beyond its memory.
        ErrorKind::Limit => Error::IllegalAddress,
        ErrorKind::Invalid | ErrorKind::Internal => Error::LaunchFailed,
    };
    fault::refuse(error, message);
}
