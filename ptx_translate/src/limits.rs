//! How large an input may be. Each limit is far above what real builds bring, and keeps a small
//! input from costing much memory or time.

use crate::error::{Error, Result};

/// The PTX of one module. PyTorch's largest has 33 MB.
pub const TEXT_BYTES: u64 = 1 << 30;
/// How many times its size a payload may decompress to.
pub const COMPRESSION_RATIO: u64 = 1000;
/// Up to this size the ratio is free: a table of zeros compresses without bound.
pub const ANY_RATIO_BYTES: u64 = 64 << 20;
/// How deep blocks, brackets and expressions may nest. Host threads can have small stacks.
pub const NESTING: u32 = 100;
/// One variable, or all of a module's: more than any GPU has, and too little to overflow a sum.
pub const VARIABLE_BYTES: u64 = 1 << 40;
/// What a text may make us hold without spelling it out: the gaps in its initialisers, and the
/// labels and variables of its ranges.
pub const IMPLIED_BYTES: u64 = 256 << 20;
/// A demangled name. A short mangled one can stand for an exponentially longer one.
pub const DEMANGLED_BYTES: usize = 1 << 16;

pub(crate) fn check_text_size(size: u64) -> Result<()> {
    if size > TEXT_BYTES {
        return Err(Error::limit(format!("a module has {size} bytes of PTX, and can have 1 GiB")));
    }
    Ok(())
}
