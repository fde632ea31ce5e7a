//! Warps and waves.
//!
//! A *warp* is the 32 threads that a CUDA program sees, on every GPU. A *wave* is the lanes that the
//! hardware runs in lockstep. Lane numbers, masks, votes and shuffles in the IR are a warp's.
//!
//! Where a wave holds two warps, the lane scheduler keeps them independent of each other.

/// The threads of a warp.
pub const WARP_SIZE: u32 = 32;

/// What a wave holds.
#[derive(Clone, Copy, Debug)]
pub enum Wave {
    OneWarp,
    /// Those of 64 neighbouring threads of a block.
    TwoWarps,
}

impl Wave {
    #[inline]
    pub const fn lanes(self) -> u32 {
        match self {
            Wave::OneWarp => WARP_SIZE,
            Wave::TwoWarps => 2 * WARP_SIZE,
        }
    }
}
