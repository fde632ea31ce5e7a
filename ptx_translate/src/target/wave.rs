//! Warps and waves.
//!
//! A *warp* is the 32 threads that a CUDA program sees, on every GPU. A *wave* is the lanes that the
//! hardware runs in lockstep. Lane numbers, masks, votes and shuffles in the IR are a warp's.
//!
//! Code that is right only while a wave holds exactly one warp says
//! `let Wave::OneWarp = target.wave;`, with its reason. A second kind of wave therefore does not
//! compile until each of those places has been dealt with, and the compiler lists them.

/// The threads of a warp.
pub const WARP_SIZE: u32 = 32;

/// What a wave holds.
#[derive(Clone, Copy, Debug)]
pub enum Wave {
    OneWarp,
}

impl Wave {
    #[inline]
    pub const fn lanes(self) -> u32 {
        match self {
            Wave::OneWarp => WARP_SIZE,
        }
    }
}
