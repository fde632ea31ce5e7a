//! The map by which a kernel tells host memory from video memory.
//!
//! It is [`SIZE`] bytes of device memory, one for each granule of the address space, folded. A byte
//! is not 0 if host or managed memory may lie there. HIP gives video memory whole granules, so only
//! folding can take it for the host's, and that costs nothing but speed.

/// A granule is 2 MiB.
pub const GRANULE_BITS: u32 = 21;
/// A power of two.
pub const SIZE: usize = 1 << 16;
