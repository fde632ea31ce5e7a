//! Every symbol of the driver, implemented or not, and the rule by which a name selects one.
//!
//! The build script writes `FUNCTIONS`, sorted by name, from `symbols.txt`.
#![allow(non_snake_case, reason = "CUDA's names")]

use guest::log;

use crate::base::error::{Error, Result};
use crate::base::fault;

/// An entry point, without its parameters.
pub type Entry = unsafe extern "C" fn() -> u32;

/// One ABI of a function.
struct Variant {
    /// The CUDA version that introduced it.
    since: u32,
    /// Whether stream 0 is the calling thread's stream.
    per_thread: bool,
    entry: Entry,
}

include!(concat!(env!("OUT_DIR"), "/symbols.rs"));

/// The body of each export that is not implemented.
#[cold]
#[inline(never)]
fn unsupported(symbol: &str, reason: &str, is_work: bool) -> u32 {
    let consequence = if is_work { ", so all later GPU work fails" } else { "" };
    log::once(format_args!(
        "{symbol} is not supported: {reason}{consequence}. If the program cannot do without it, \
         please report that"
    ));
    if is_work {
        fault::raise(Error::NotSupported);
    }
    if c_edge::logs_calls() {
        tracing::debug!("{symbol}(..) -> {:?}", Error::NotSupported);
    }
    Error::NotSupported as u32
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    UnknownName,
    /// The function is newer than the version asked for.
    TooNew,
}

/// The newest ABI of `name` that CUDA `version` had.
pub fn find(name: &str, version: u32, per_thread: bool) -> Result<Entry, Missing> {
    // The runtime of CUDA 12.1 asks for this one function by its symbol.
    let (name, per_thread) = match name {
        "cuGraphInstantiateWithParams_ptsz" => ("cuGraphInstantiateWithParams", true),
        _ => (name, per_thread),
    };
    let row = FUNCTIONS.binary_search_by_key(&name, |row| row.0).or(Err(Missing::UnknownName))?;
    (FUNCTIONS[row].1.iter())
        .rfind(|variant| variant.since <= version && (per_thread || !variant.per_thread))
        .map(|variant| variant.entry)
        .ok_or(Missing::TooNew)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(name: &str, version: u32, per_thread: bool) -> Result<*const (), Missing> {
        find(name, version, per_thread).map(|entry| entry as *const ())
    }

    #[test]
    fn the_version_and_the_flag_select_a_symbol() {
        let cases: [(_, _, _, Entry); 6] = [
            ("cuMemcpyHtoD", 3010, false, cuMemcpyHtoD),
            ("cuMemcpyHtoD", 13020, false, cuMemcpyHtoD_v2),
            ("cuMemcpyHtoD", 6050, true, cuMemcpyHtoD_v2),
            ("cuMemcpyHtoD", 7000, true, cuMemcpyHtoD_v2_ptds),
            ("cuStreamGetCaptureInfo", 12020, true, cuStreamGetCaptureInfo_v2_ptsz),
            ("cuCtxCreate", 11040, true, cuCtxCreate_v3),
        ];
        for (name, version, per_thread, symbol) in cases {
            assert_eq!(address(name, version, per_thread), Ok(symbol as *const ()), "{name}");
        }
        assert_eq!(address("cuMemAllocAsync", 11010, false), Err(Missing::TooNew));
        assert_eq!(address("cuMemAlloc_v2", 13020, false), Err(Missing::UnknownName));
    }
}
