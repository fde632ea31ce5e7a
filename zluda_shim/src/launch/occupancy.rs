//! How many blocks a multiprocessor holds at once. HIP's answers differ between its versions, and
//! would describe only one variant, so we work it out, and hold later variants to it.

use kernel_compiler::CompiledKernel;
use ptx_translate::target::Target;

use super::shared;
use crate::cuda::*;
use crate::device::Device;
use crate::error::{Result, valid};
use crate::module::Function;

/// LDS is handed out in multiples of this.
const LDS_GRANULE: u32 = 1024;

fn target(device: &Device) -> Option<Target> {
    Target::from_name(&device.properties.architecture)
}

fn simds(device: &Device) -> u32 {
    target(device).map_or(1, |target| target.simds_per_multiprocessor())
}

/// How many waves of this code the registers of one SIMD can hold.
pub fn waves_per_simd(device: &Device, code: &CompiledKernel) -> u32 {
    target(device).map_or(1, |target| target.waves_per_simd(code.vgprs))
}

/// The blocks of one compilation that fit on a multiprocessor.
pub fn resident_blocks(
    device: &Device,
    code: &CompiledKernel,
    threads: u32,
    dynamic_shared: u32,
) -> u32 {
    let limit = |id| device.attribute(id).unwrap_or(0) as u32;
    let waves = threads.div_ceil(code.wave_size);
    let lds = (code.lds_bytes + dynamic_shared).next_multiple_of(LDS_GRANULE);
    let by_lds = limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR).checked_div(lds);
    let by_registers = waves_per_simd(device, code) * simds(device) / waves;
    let by_threads =
        limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / code.wave_size / waves;
    let by_slots = limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
    by_lds.unwrap_or(u32::MAX).min(by_registers).min(by_threads).min(by_slots)
}

fn blocks(function: &Function, threads: u32, dynamic_shared: usize) -> Result<u32> {
    let (device, kernel) = (function.device(), &function.kernel);
    let code = kernel.general(device)?;
    let has_room =
        u32::try_from(dynamic_shared).is_ok_and(|it| shared::allows(function, &code, it));
    if threads > kernel.info.max_threads() || !has_room {
        return Ok(0);
    }
    Ok(resident_blocks(device, &code, threads, dynamic_shared as u32))
}

fn promise(function: &Function, threads: u32, blocks: u32) {
    let waves = blocks * threads.div_ceil(Target::WARP_SIZE);
    function.kernel.promise_waves(function.device(), waves.div_ceil(simds(function.device())));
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
    for warps in (1..=most.div_ceil(Target::WARP_SIZE)).rev() {
        let threads = most.min(warps * Target::WARP_SIZE);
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
    let mut too_much = function.device().properties.lds_bytes_per_work_group as usize + 1;
    while too_much - fits > 1 {
        match fits.midpoint(too_much) {
            middle if blocks(function, threads, middle)? >= wanted => fits = middle,
            middle => too_much = middle,
        }
    }
    promise(function, threads, wanted);
    Ok(fits)
}
