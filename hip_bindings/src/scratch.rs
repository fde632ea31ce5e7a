//! How much video memory ROCr takes for a launch's scratch, the threads' local memory.
//!
//! ROCr finds it only when the launch reaches the front of its hardware queue:
//!
//! - If scratch for a GPU full of such waves is within a *limit*, the queue gets that and keeps it.
//!   All queues together keep at most an eighth of the *pool*, ROCr's addresses for scratch.
//! - Otherwise it lends what the grid needs, and the queue stops for the host before and after.
//! - If memory is short it uses the *reserve*, a block of the limit's size that it took at the start.
//! - If that is taken or too small it runs fewer waves at once, unless another queue has a loan.
//! - If all of this fails, the queue stops for good.

use std::ffi::CString;
use std::sync::LazyLock;

use crate::{Properties, topology};

pub(crate) const LIMIT_VARIABLE: &str = "HSA_SCRATCH_SINGLE_LIMIT";

const ROCRS_LIMIT: u64 = 140 << 20;
const LARGEST_POOL: u64 = 4 << 30;
const WAVES_PER_UNIT: u64 = 32;
/// The usual stack of a recursive kernel, and some frames.
const KEPT_PER_THREAD: u64 = 5 << 10;

/// The user's limit, or else one within which the largest GPU keeps [`KEPT_PER_THREAD`]. It is no
/// higher than that, since the reserve takes as much from every process.
pub(crate) static LIMIT: LazyLock<(u64, CString)> = LazyLock::new(|| {
    let chosen = std::env::var(LIMIT_VARIABLE).ok().and_then(|text| text.parse().ok());
    let limit = chosen.unwrap_or_else(|| {
        let lanes = |node: topology::Node| {
            Some(node.ratio("simd_count", "simd_per_cu")? * node.number("wave_front_size")?)
        };
        let lanes = topology::nodes().filter_map(lanes).max().unwrap_or(0);
        let threads = u64::from(lanes) * WAVES_PER_UNIT;
        (threads * KEPT_PER_THREAD).clamp(ROCRS_LIMIT, ScratchRules::MOST_KEPT)
    });
    (limit, CString::new(limit.to_string()).unwrap_or_default())
});

/// What decides the amounts on one GPU.
#[derive(Clone, Copy, Debug)]
pub struct ScratchRules {
    compute_units: u64,
    engines: u64,
    lanes: u64,
    limit: u64,
}

/// A launch's scratch, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchNeed {
    /// What ROCr tries first.
    pub wanted: u64,
    /// Whether that is within the limit.
    pub is_kept: bool,
    /// What it takes instead if the queues already keep [`ScratchRules::MOST_KEPT`].
    pub lent: u64,
    /// The least with which as many groups run at once as ever could.
    pub unhindered: u64,
    /// The least with which it runs at all.
    pub least: u64,
}

impl ScratchRules {
    /// By all queues together.
    pub const MOST_KEPT: u64 = LARGEST_POOL / 8;

    pub fn of(gpu: &Properties) -> Self {
        // On RDNA, HIP counts the compute units in pairs.
        let units_in_each = if gpu.wave_size == 32 { 2 } else { 1 };
        let node = topology::gpu_at(gpu.pci);
        let engines = node.and_then(|node| node.ratio("array_count", "simd_arrays_per_engine"));
        Self {
            compute_units: units_in_each * u64::from(gpu.multiprocessors.max(1)),
            engines: engines.unwrap_or(1).max(1).into(),
            lanes: gpu.wave_size.into(),
            limit: LIMIT.0,
        }
    }

    /// The size of the reserve. `free` is the free memory after the GPU's first stream was made.
    pub fn reserve(&self, free: u64) -> u64 {
        if free / 8 > self.limit { self.limit } else { 0 }
    }

    /// The part of the pool that neither the reserve nor any queue can be holding.
    pub fn most(&self) -> u64 {
        let pool = LARGEST_POOL.min(self.compute_units << 29);
        (pool - pool / 8).saturating_sub(self.limit).max(self.limit)
    }

    pub fn need(&self, bytes_per_thread: u32, groups: u64, threads: u32) -> ScratchNeed {
        let Self { compute_units: units, engines, lanes, limit } = *self;
        let (threads, group) = (u64::from(threads), u64::from(threads).div_ceil(lanes));
        let wave_bytes = (u64::from(bytes_per_thread) * lanes).next_multiple_of(1024);
        let full = units.next_multiple_of(engines) * WAVES_PER_UNIT;

        // Each engine is served as the busiest one, and takes 256 threads or 16 groups at a time.
        let groups = groups.min(full);
        let uneven = if units.is_multiple_of(engines) { 0 } else { groups / units };
        let busiest = (groups.div_ceil(engines) + uneven).max(256_u64.div_ceil(threads).min(16));
        let grid = full.min(busiest * engines * group);

        // ROCr takes a group from each unit until one is left, and then sometimes single waves.
        let is_divisible = engines < group && group.is_multiple_of(engines);
        let fewest = units * if is_divisible { engines * group.div_ceil(units) } else { group };

        let is_kept = full * wave_bytes <= limit;
        let [wanted, unhindered, least] = match is_kept {
            true => [full, full.min(grid.next_multiple_of(units * group)), fewest],
            false => [grid, grid, grid.min(fewest)],
        }
        .map(|waves| waves * wave_bytes);
        ScratchNeed { wanted, is_kept, lent: grid * wave_bytes, unhindered, least }
    }
}
