//! What one compilation of a kernel may assume about its launches.

use serde::{Deserialize, Serialize};

use crate::target::WARP_SIZE;

/// The launches that one compilation of a kernel serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub block: BlockShape,
    pub grid: Grid,
    pub atomics: Atomics,
    pub shared: SharedMemory,
    /// The code must use few enough registers for this many waves to share a SIMD. An occupancy
    /// answer, once given, binds every later variant through this.
    pub min_waves_per_simd: Option<u32>,
    /// Whether the code can also read an object that [is in
    /// software](super::texture::TextureObject::is_in_software).
    pub software_sampling: bool,
    /// What each thread has for recursion and `alloca`: see [`Self::stack_for`].
    pub stack_bytes: u32,
}

/// The variant for any block.
impl Default for Variant {
    fn default() -> Self {
        Self::new(BlockShape::AtMost(BlockShape::MAX_THREADS))
    }
}

impl Variant {
    /// The default of CUDA's limit on a thread's stack.
    pub const DEFAULT_STACK_LIMIT: usize = 1024;
    /// The greatest [`Self::stack_bytes`]. Some chips have room for less.
    pub const MAX_STACK_BYTES: u32 = 248 << 10;

    /// A variant for whole grids, device memory and the default stack, with no occupancy promise.
    #[inline]
    pub fn new(block: BlockShape) -> Self {
        Self {
            block,
            grid: Grid::Whole,
            atomics: Atomics::Device,
            shared: SharedMemory::InLds,
            min_waves_per_simd: None,
            software_sampling: false,
            stack_bytes: Self::stack_for(Self::DEFAULT_STACK_LIMIT),
        }
    }

    /// Whether its code is right for all that `wanted` covers.
    pub fn serves(&self, wanted: &Self) -> bool {
        let covers_block = match self.block {
            BlockShape::Exact(_) => self.block == wanted.block,
            BlockShape::AtMost(threads) => wanted.block.max_threads() <= threads,
        };
        covers_block && *self == Self { block: self.block, ..*wanted }
    }

    /// The stack for a value of CUDA's limit. Programs choose that for NVIDIA's frames, and ours
    /// are larger, since they save more registers.
    #[inline]
    pub fn stack_for(limit: usize) -> u32 {
        let bytes = limit.max(Self::DEFAULT_STACK_LIMIT).saturating_mul(4);
        bytes.min(Self::MAX_STACK_BYTES as usize) as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BlockShape {
    /// `%ntid` is this constant.
    Exact([u32; 3]),
    /// Any shape of at most this many threads.
    AtMost(u32),
}

impl BlockShape {
    /// CUDA's limit on the threads of a block.
    pub const MAX_THREADS: u32 = 1024;

    #[inline]
    pub fn max_threads(self) -> u32 {
        match self {
            Self::Exact([x, y, z]) => x.saturating_mul(y).saturating_mul(z),
            Self::AtMost(threads) => threads,
        }
    }

    /// Whether no warp spans two rows of the block, so that `%tid.x` gives the lane.
    pub(crate) fn rows_are_whole_warps(self) -> bool {
        self.rows_are_multiples_of(WARP_SIZE)
    }

    /// The same, for groups of any number of threads.
    pub(crate) fn rows_are_multiples_of(self, threads: u32) -> bool {
        matches!(self, Self::Exact([x, y, z]) if x % threads == 0 || (y, z) == (1, 1))
    }
}

/// How a grid is given to the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Grid {
    /// At once, so the hardware's numbers for the blocks are CUDA's.
    Whole,
    /// Perhaps in pieces, each with its [`super::HiddenArgs::block_offset`].
    InPieces,
}

/// Where a block's dynamic shared memory ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SharedMemory {
    /// Within LDS, unless the kernel's own variables already go beyond it.
    InLds,
    /// Anywhere: see [`super::shared`].
    Overflowing,
}

/// Where the pointers among a kernel's parameters may lead. An atomic through any other pointer
/// always consults the [`super::host_map`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomics {
    /// To video memory alone.
    Device,
    /// To host memory too, so atomics through them consult the map as well.
    Host,
}
