//! How many blocks a multiprocessor holds at once. HIP's answers differ between its versions, and
//! would describe only one variant, so we work it out, and hold later variants to it.

use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::shared::MAX_BYTES;
use ptx_translate::target::{Target, WARP_SIZE};

use super::{Function, shared};
use crate::base::error::{Result, valid};
use crate::device::Device;

/// How many waves of this code one SIMD can hold.
pub fn waves_per_simd(device: &Device, code: &CompiledKernel) -> u32 {
    device.target.waves_per_simd(code.vgprs, code.sgprs)
}

/// The blocks of one compilation that fit on a multiprocessor.
fn resident_blocks(
    device: &Device,
    code: &CompiledKernel,
    threads: u32,
    dynamic_shared: u32,
) -> u32 {
    blocks_at(device, code, waves_per_simd(device, code), threads, dynamic_shared)
}

/// The same, if its registers left room for so many waves on a SIMD.
fn blocks_at(
    device: &Device,
    code: &CompiledKernel,
    waves: u32,
    threads: u32,
    dynamic_shared: u32,
) -> u32 {
    let Target { processor, lds, .. } = device.target;
    let bytes = (code.lds_bytes + dynamic_shared).min(lds.per_block).next_multiple_of(lds.granule);
    let by_lds = lds.per_processor.checked_div(bytes).unwrap_or(u32::MAX);
    let by_waves = waves * processor.simds / threads.div_ceil(code.wave_size);
    by_lds.min(by_waves).min(processor.blocks)
}

fn fits(device: &Device, grid: [u32; 3], each: u32) -> bool {
    grid.map(u64::from).iter().product::<u64>() <= (each * device.properties.multiprocessors).into()
}

/// Whether all blocks of a grid are on the GPU at once.
pub fn holds_grid(
    device: &Device,
    code: &CompiledKernel,
    grid: [u32; 3],
    threads: u32,
    dynamic_shared: u32,
) -> bool {
    fits(device, grid, resident_blocks(device, code, threads, dynamic_shared))
}

/// Whether they are not, but would be with fewer registers.
pub fn registers_split_grid(
    device: &Device,
    code: &CompiledKernel,
    grid: [u32; 3],
    threads: u32,
    dynamic_shared: u32,
) -> bool {
    let most = blocks_at(device, code, device.target.waves_per_simd(1, 1), threads, dynamic_shared);
    fits(device, grid, most) && !holds_grid(device, code, grid, threads, dynamic_shared)
}

fn blocks(function: &Function, threads: u32, dynamic_shared: usize) -> Result<u32> {
    let (device, kernel) = (function.device(), &function.kernel);
    let code = kernel.general(device)?;
    let has_room = u32::try_from(dynamic_shared).is_ok_and(|it| {
        shared::allows(function, shared::Limit::Function, code.static_shared_bytes, it)
    });
    if threads > kernel.info.max_threads() || !has_room {
        return Ok(0);
    }
    Ok(resident_blocks(device, &code, threads, dynamic_shared as u32))
}

fn promise(function: &Function, threads: u32, blocks: u32) {
    let Target { wave, processor, .. } = function.device().target;
    let waves = blocks * threads.div_ceil(wave.lanes());
    function.kernel.promise_waves(function.device(), waves.div_ceil(processor.simds));
}

/// The blocks that fit on a multiprocessor. Every later launch can count on it.
pub fn active_blocks(function: &Function, threads: i32, dynamic_shared: usize) -> Result<u32> {
    valid(threads > 0)?;
    let blocks = blocks(function, threads as u32, dynamic_shared)?;
    promise(function, threads as u32, blocks);
    Ok(blocks)
}

/// The grid that fills the device, and the largest block size at which it holds the most threads.
pub fn best_block_size(
    function: &Function,
    limit: i32,
    shared_for: impl Fn(u32) -> usize,
) -> Result<(u32, u32)> {
    valid(limit >= 0)?;
    let most = function.kernel.info.max_threads();
    let most = if limit == 0 { most } else { most.min(limit as u32) };
    let (mut best_blocks, mut best_threads) = (0, 0);
    for warps in (1..=most.div_ceil(WARP_SIZE)).rev() {
        let threads = most.min(warps * WARP_SIZE);
        let blocks = blocks(function, threads, shared_for(threads))?;
        if blocks * threads > best_blocks * best_threads {
            (best_blocks, best_threads) = (blocks, threads);
        }
    }
    promise(function, best_threads, best_blocks);
    Ok((best_blocks * function.device().properties.multiprocessors, best_threads))
}

/// The most dynamic shared memory with which `wanted` blocks still fit on a multiprocessor.
pub fn available_shared(function: &Function, wanted: i32, threads: i32) -> Result<usize> {
    valid(wanted > 0 && threads > 0)?;
    let (wanted, threads) = (wanted as u32, threads as u32);
    valid(blocks(function, threads, 0)? >= wanted)?;
    let mut fits = 0usize;
    let mut too_much = MAX_BYTES as usize + 1;
    while too_much - fits > 1 {
        match fits.midpoint(too_much) {
            middle if blocks(function, threads, middle)? >= wanted => fits = middle,
            middle => too_much = middle,
        }
    }
    promise(function, threads, wanted);
    Ok(fits)
}
