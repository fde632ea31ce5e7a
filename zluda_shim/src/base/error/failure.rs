//! How an entry point reports our errors.

use guest::descriptors::{SPARE_COUNT, Shortage};
use guest::log;

use super::{Error, Result};
use crate::base::process;

impl c_edge::Failure for Error {
    const INVALID_VALUE: Self = Self::InvalidValue;
    const OUT_OF_MEMORY: Self = Self::OutOfMemory;
    const BUG: Self = Self::Unknown;

    #[inline(always)]
    fn code(self) -> u32 {
        self as u32
    }

    #[inline(always)]
    fn check_initialised() -> Result {
        process::check()
    }

    #[inline(always)]
    fn reported(self, symbol: &str) -> Self {
        if matches!(self, Self::OperatingSystem | Self::FileNotFound) {
            explained(symbol, self)
        } else {
            self
        }
    }
}

/// Any call that opens something fails in one of these ways when no descriptor is free.
#[cold]
fn explained(symbol: &str, error: Error) -> Error {
    let wanted = if error == Error::FileNotFound { 1 } else { SPARE_COUNT };
    if let Some(shortage) = Shortage::now(wanted) {
        log::once(format_args!("{symbol} failed: {shortage}"));
    }
    error
}
