//! Kernel launches. One whose variant is loaded takes no global lock and allocates nothing.

mod arguments;
pub mod attribute;
pub mod host_map;
pub mod nested;
pub mod occupancy;
pub mod plain;
pub mod shared;
pub mod staged;

use std::sync::{Arc, LazyLock};

use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::{BlockShape, HiddenArgs};
use parking_lot::Mutex;

pub use self::arguments::Arguments;
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::module::{Function, Kernel, Loaded};
use crate::stream::{Marker, Queue};
use crate::texture::reference::Bindings;
use crate::{device, fault, gpu};

const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];

static BLOCKING: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub cooperative: bool,
}

/// A launch that has been checked, with its code compiled and its arguments copied.
#[derive(Clone)]
pub struct Launch {
    pub function: Arc<Function>,
    pub shape: Shape,
    pub arguments: Arguments,
    loaded: Arc<Loaded>,
    hidden: HiddenArgs,
    bindings: Option<Bindings>,
}

impl Launch {
    pub fn new(function: Arc<Function>, shape: Shape, arguments: Arguments) -> Result<Self> {
        let Shape { grid, block, dynamic_shared, cooperative } = shape;
        let (kernel, context, device) =
            (&function.kernel, &function.module.context, function.device());
        valid(is_within(grid, MAX_GRID))?;
        check_block(kernel, block)?;
        valid(arguments.len() == kernel.info.params.size as usize)?;

        let loaded = function.variant(block).map_err(refused)?.clone();
        let code = &loaded.compiled;
        shared::check(&function, code, dynamic_shared)?;
        if cooperative {
            check_cooperative(device, code, shape)?;
        }

        let hidden = hidden_arguments(&function, &loaded, shape)?;
        let services = if code.services.use_block() {
            context.services()?.address(context, code.services)?
        } else {
            0
        };
        let hidden = HiddenArgs { services, ..hidden };
        let bindings = code.uses_textures.then(|| function.module.references.bindings()).flatten();
        Ok(Self { function, shape, arguments, loaded, hidden, bindings })
    }

    /// Whether it may wait for another kernel, or for the host. One that launches others may
    /// through them.
    pub fn may_wait(&self) -> bool {
        self.loaded.compiled.polls || self.loaded.compiled.services.launches
    }

    /// Queues it, which can be done once.
    pub fn run(&mut self, queue: &Arc<Queue>) -> Result {
        // A graph's launch may be older than what decides its code.
        if !self.function.is_current(&self.loaded) {
            let remade = Self::new(self.function.clone(), self.shape, self.arguments.clone())?;
            let hidden = HiddenArgs { launches: self.hidden.launches, ..remade.hidden };
            *self = Self { bindings: self.bindings.take(), hidden, ..remade };
        }
        let code = &self.loaded.compiled;
        if code.uses_textures || code.services.launches || self.shape.cooperative {
            self.run_specially(queue)?;
        } else {
            self.enqueue(queue)?;
        }
        if *BLOCKING { queue.finish() } else { Ok(()) }
    }

    fn run_specially(&mut self, queue: &Arc<Queue>) -> Result {
        if let Some(bindings) = self.bindings.take() {
            let module = self.function.module.clone();
            module.references.with(bindings, queue, || self.run_specially(queue))
        } else if self.loaded.compiled.services.launches && self.hidden.launches == 0 {
            // It comes back here once it has a launch queue.
            nested::submit(self.clone(), queue)
        } else if self.shape.cooperative {
            self.run_cooperatively(queue)
        } else {
            self.enqueue(queue)
        }
    }

    /// Two cooperative grids that each got part of the GPU would wait for ever, so on each device
    /// they take turns. That lets them share one workspace too.
    fn run_cooperatively(&mut self, queue: &Arc<Queue>) -> Result {
        #[derive(Default)]
        struct Turns {
            workspace: Option<gpu::Memory>,
            last: Option<Arc<Marker>>,
        }
        static TURNS: LazyLock<Vec<Mutex<Turns>>> =
            LazyLock::new(|| device::all().iter().map(|_| Mutex::default()).collect());

        const SIZE: usize = HiddenArgs::GRID_WORKSPACE_SIZE;
        let mut turns = TURNS[queue.device().ordinal as usize].lock();
        let workspace = match &mut turns.workspace {
            Some(workspace) => workspace.address(),
            none => none.insert(gpu::Memory::device(queue.device(), SIZE)?).address(),
        };
        turns.last.clone().map_or(Ok(()), |last| queue.wait_for(last))?;
        queue.on_gpu(move |stream| stream.fill(workspace, 0, 1, SIZE))?;
        self.hidden.grid_workspace = workspace;
        self.enqueue(queue)?;
        turns.last = queue.marker()?;
        Ok(())
    }

    fn enqueue(&mut self, queue: &Queue) -> Result {
        let Self { function, shape, arguments, loaded, hidden, .. } = self;
        arguments.resize(function.kernel.info.params.segment_size());
        enqueue(function, loaded, *shape, *hidden, arguments, queue)
    }
}

/// NVIDIA's driver never fails to make code for a kernel that it has loaded, except for memory.
#[cold]
fn refused(error: Error) -> Error {
    if error != Error::OutOfMemory {
        fault::raise(error);
    }
    error
}

/// All but those that belong to the context's services.
#[inline(always)]
fn hidden_arguments(function: &Function, loaded: &Loaded, shape: Shape) -> Result<HiddenArgs> {
    let Shape { grid, block, dynamic_shared, .. } = shape;
    let (data, managed) = function.module.blocks()?;
    Ok(HiddenArgs {
        data,
        managed,
        grid,
        block,
        dynamic_shared,
        clock_mhz: function.device().properties.clock_khz / 1000,
        stack_end: loaded.compiled.stack_end,
        host_map: loaded.host_map,
        ..Default::default()
    })
}

/// `segment` holds the parameters, and then room for the hidden arguments.
#[inline(always)]
fn enqueue(
    function: &Function,
    loaded: &Arc<Loaded>,
    shape: Shape,
    hidden: HiddenArgs,
    segment: &mut [u8],
    queue: &Queue,
) -> Result {
    let grid_id = function.module.context.next_grid_id();
    *segment.last_chunk_mut().ok_or(Error::Unknown)? = HiddenArgs { grid_id, ..hidden }.to_bytes();

    let Shape { grid, block, dynamic_shared, .. } = shape;
    let whole = hip_bindings::Launch { grid, block, dynamic_lds_bytes: dynamic_shared };
    let keep = || {
        let (loaded, segment) = (loaded.clone(), segment.to_vec());
        move |stream: &gpu::Stream| issue(stream, &loaded.code, &whole, &segment)
    };
    queue.launch(
        function.handle,
        segment.len(),
        loaded.compiled.polls,
        #[inline(always)]
        |stream| issue(stream, &loaded.code, &whole, segment),
        keep,
    )
}

/// `segment` ends in the hidden arguments.
#[inline(always)]
fn issue(
    stream: &gpu::Stream,
    code: &gpu::Code,
    whole: &hip_bindings::Launch,
    segment: &[u8],
) -> Result {
    let issued = match whole.fits() {
        true => stream.launch(code, whole, segment),
        false => issue_in_pieces(stream, code, whole, segment),
    };
    issued.map_err(refused_by_hip)
}

/// We have checked all that CUDA does, so NVIDIA's driver would have run it.
#[cold]
fn refused_by_hip(error: Error) -> Error {
    fault::check().err().unwrap_or_else(|| {
        let reason =
            format!("HIP refused a launch ({error:?}); run with AMD_LOG_LEVEL=3 to see why");
        fault::refuse(error, reason)
    })
}

#[cold]
fn issue_in_pieces(
    stream: &gpu::Stream,
    code: &gpu::Code,
    whole: &hip_bindings::Launch,
    segment: &[u8],
) -> Result {
    let (mut piece, mut segment) = (*whole, segment.to_vec());
    let offset = segment.len() - (HiddenArgs::SIZE - HiddenArgs::BLOCK_OFFSET) as usize;
    pieces(whole.grid[0], whole.block[0]).try_for_each(|(first, blocks)| {
        piece.grid[0] = blocks;
        segment[offset..][..4].copy_from_slice(&first.to_le_bytes());
        stream.launch(code, &piece, &segment)
    })
}

#[cold]
fn check_cooperative(device: &Device, code: &CompiledKernel, shape: Shape) -> Result {
    let threads = BlockShape::Exact(shape.block).max_threads();
    let resident = occupancy::resident_blocks(device, code, threads, shape.dynamic_shared);
    let blocks: u64 = shape.grid.iter().copied().map(u64::from).product();
    let room = resident * device.properties.multiprocessors;
    ensure(blocks <= room.into(), Error::CooperativeLaunchTooLarge)
}

#[inline(always)]
fn is_within(shape: [u32; 3], most: [u32; 3]) -> bool {
    let fits = |axis: usize| shape[axis].wrapping_sub(1) < most[axis];
    fits(0) && fits(1) && fits(2)
}

fn check_block(kernel: &Kernel, block: [u32; 3]) -> Result {
    valid(is_within(block, MAX_BLOCK))?;
    valid(BlockShape::Exact(block).max_threads() <= kernel.info.max_threads())?;
    valid(kernel.info.tuning.required_threads.is_none_or(|required| required == block))
}

/// Cuts a row of blocks into pieces of fewer than 2^32 threads, which is all that HIP can count.
/// CUDA's limits keep the other two dimensions below that.
fn pieces(blocks: u32, threads: u32) -> impl Iterator<Item = (u32, u32)> {
    let most = u32::MAX / threads;
    (0..blocks).step_by(most as usize).map(move |first| (first, most.min(blocks - first)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_is_split_only_where_hip_cannot_count_it() {
        let split = |blocks, threads| pieces(blocks, threads).collect::<Vec<_>>();
        assert_eq!(split((1 << 22) - 1, 1024), [(0, (1 << 22) - 1)]);
        assert_eq!(split(1 << 22, 1024), [(0, (1 << 22) - 1), ((1 << 22) - 1, 1)]);
        assert_eq!(split(MAX_GRID[0], 1), [(0, MAX_GRID[0])]);
        assert_eq!(
            split(MAX_GRID[0], 1024).iter().map(|(_, blocks)| blocks).sum::<u32>(),
            MAX_GRID[0]
        );
    }
}
