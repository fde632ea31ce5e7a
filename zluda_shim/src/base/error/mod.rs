//! The result of every driver operation: a value, or the code that CUDA gives for the failure.

mod codes;
mod failure;

pub use self::codes::Error;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Fails with `error` unless the rule `holds`.
#[inline]
pub fn ensure(holds: bool, error: Error) -> Result {
    if holds { Ok(()) } else { Err(error) }
}

/// Fails with CUDA's code for a bad argument unless the rule `holds`.
#[inline]
pub fn valid(holds: bool) -> Result {
    ensure(holds, Error::InvalidValue)
}
