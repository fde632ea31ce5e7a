//! Launches whose threads have local memory, which ROCr calls scratch.
//!
//! Nearly always there is room for all that ROCr wants, and the launch only [claims] it. Otherwise
//! it runs *alone*: as a host task, after the other claimants, and if need be in pieces.
//!
//! [claims]: crate::device::scratch

use std::sync::Arc;
use std::time::Instant;

use guest::log;
use hip_bindings::{ScratchNeed, ScratchRules};
use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::{BlockShape, HiddenArgs};
use ptx_translate::error::demangle;

use super::{Shape, choose, cooperative, issue, set_hidden};
use crate::base::error::{Error, Result};
use crate::base::fault;
use crate::code::{Function, Loaded};
use crate::device::Device;
use crate::device::queue::{KernelId, Queue};
use crate::device::scratch::{Claimants, Lease};
use crate::memory::room;

/// What decides a launch's scratch.
#[derive(Clone, Copy)]
struct Demand {
    rules: ScratchRules,
    bytes_per_thread: u32,
    shape: Shape,
}

impl Demand {
    fn new(device: &Device, code: &CompiledKernel, shape: Shape) -> Self {
        Self { rules: device.scratch.rules, bytes_per_thread: code.private_bytes, shape }
    }

    fn need(&self, grid: [u32; 3]) -> ScratchNeed {
        let threads = BlockShape::Exact(self.shape.block).max_threads();
        self.rules.need(self.bytes_per_thread, grid.map(u64::from).iter().product(), threads)
    }

    /// The largest part of the grid that can run now. `together` says that only the whole will do,
    /// with all its blocks at once.
    fn piece(&self, device: &Device, together: bool) -> Result<[u32; 3]> {
        let (mut piece, reserve) = (self.shape.grid, device.scratch.reserve());
        if self.need(piece).wanted <= reserve {
            return Ok(piece);
        }
        let room = device.room_for_scratch()?;
        loop {
            let ScratchNeed { wanted, unhindered, least, .. } = self.need(piece);
            if wanted <= reserve || if together { unhindered } else { least } <= room {
                return Ok(piece);
            }
            // The last axis first, so that blocks still start in their usual order.
            let longer = piece.iter_mut().rfind(|blocks| **blocks > 1).filter(|_| !together);
            let blocks = longer.ok_or(Error::OutOfMemory)?;
            *blocks = blocks.div_ceil(2);
        }
    }
}

/// A kernel that polls may have a barrier of its own, if its grid is small enough for one.
fn runs_together(device: &Device, code: &CompiledKernel, shape: Shape) -> bool {
    shape.cooperative || (code.polls && cooperative::check(device, code, shape).is_ok())
}

/// Checks that a launch could run at least alone, after making what room can be made. Gives the
/// largest part of its grid that could run now.
pub(super) fn check(function: &Function, code: &CompiledKernel, shape: Shape) -> Result<[u32; 3]> {
    let (device, memory) = (function.device(), function.module.library.code.memory);
    let (demand, together) = (Demand::new(device, code, shape), runs_together(device, code, shape));
    let complaint = |what: &str, bytes: u64| {
        let (name, mib) = (demangle(&function.kernel.info.name), bytes.div_ceil(1 << 20));
        let each = code.private_bytes;
        format!("{what} the local memory of kernel {name}: {mib} MiB, at {each} bytes a thread")
    };
    let all = demand.need(shape.grid).unhindered;
    if together && all > demand.rules.most() {
        let reason = complaint("with all blocks at once, ROCm cannot address", all);
        return Err(fault::refuse(Error::LaunchOutOfResources, reason));
    }
    let piece = room::making_room(memory, || demand.piece(device, together));
    if piece == Err(Error::OutOfMemory) {
        let least = if together { all } else { demand.need([1; 3]).least };
        log::once(complaint("the GPU has no room for", least));
    }
    piece
}

/// A claim for a launch that is to go into its queue as usual. `None` means that it must run alone.
#[inline(never)]
pub(super) fn claim(code: &CompiledKernel, shape: Shape, queue: &Queue) -> Result<Option<Lease>> {
    let device = queue.device();
    device.claim_scratch(queue, &Demand::new(device, code, shape).need(shape.grid))
}

/// `segment` ends in the hidden arguments.
#[cold]
pub(super) fn run_alone(
    function: &Arc<Function>,
    loaded: &Arc<Loaded>,
    shape: Shape,
    whole: hip_bindings::Launch,
    segment: &[u8],
    queue: &Queue,
) -> Result {
    let (device, code) = (function.device(), &loaded.compiled);
    if check(function, code, shape)? != shape.grid {
        // Here a failure to load the code is the launch's own error, and not sticky.
        function.in_pieces(loaded, shape.block)?;
    }
    let lone_queue =
        room::making_room(function.module.library.code.memory, || device.lone_queue())?;
    let (demand, together) = (Demand::new(device, code, shape), runs_together(device, code, shape));
    let (lease, earlier) = device.claim_scratch_alone(queue, &demand.need(shape.grid))?;

    let kernel = KernelId(function.handle.bits());
    let (function, mut loaded, mut segment) = (function.clone(), loaded.clone(), segment.to_vec());
    queue.on_host(move |status| {
        let _lease = lease;
        status.and_then(|()| wait_for(device, &earlier))?;
        let _turn = device.scratch.turn.lock();
        let mut piece = demand.piece(device, together)?;
        if piece != shape.grid {
            let in_pieces = function.in_pieces(&loaded, shape.block)?;
            loaded = choose(&function, in_pieces, shape, &mut segment).clone();
            piece = Demand::new(device, &loaded.compiled, shape).piece(device, together)?;
        }
        for (first, grid) in pieces(whole.grid, piece) {
            let (loaded, mut segment) = (loaded.clone(), segment.clone());
            let first = first.map(u32::to_le_bytes);
            set_hidden(&mut segment, HiddenArgs::BLOCK_OFFSET, first.as_flattened());
            let piece = hip_bindings::Launch { grid, ..whole };
            lone_queue.on_gpu(move |stream| issue(stream, &loaded.code, &piece, &segment))?;
        }
        lone_queue.finish()
    })?;
    queue.note_kernel(kernel)
}

/// Gives up on a queue that may be waiting for this launch.
fn wait_for(device: &Device, claimants: &Claimants) -> Result {
    let start = Instant::now();
    claimants.iter().try_for_each(|(queue, end)| {
        device.devices.wait_until(|| {
            let is_late = start.elapsed() > room::SHORT_PATIENCE;
            Ok(end.is_reached()? || (is_late && queue.may_be_held_up()?))
        })
    })
}

/// Cuts a grid up, and gives each piece's first block and its size.
fn pieces(grid: [u32; 3], piece: [u32; 3]) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let along = move |axis: usize| (0..grid[axis]).step_by(piece[axis] as usize);
    let rows = along(2).flat_map(move |z| along(1).map(move |y| (y, z)));
    let firsts = rows.flat_map(move |(y, z)| along(0).map(move |x| [x, y, z]));
    firsts
        .map(move |first| (first, [0, 1, 2].map(|axis| piece[axis].min(grid[axis] - first[axis]))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_grid_in_order() {
        let expected = [
            ([0, 0, 0], [5, 2, 1]),
            ([0, 2, 0], [5, 1, 1]),
            ([0, 0, 1], [5, 2, 1]),
            ([0, 2, 1], [5, 1, 1]),
        ];
        assert_eq!(pieces([5, 3, 2], [5, 2, 1]).collect::<Vec<_>>(), expected);
    }
}
