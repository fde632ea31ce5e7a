//! Kernel launches. One whose variant is loaded takes no global lock and allocates nothing.

mod arguments;
pub mod attribute;
pub mod cooperative;
mod nested;
pub mod plain;
mod scratch;

use std::sync::Arc;

use kernel_compiler::abi::{BlockShape, Grid, HiddenArgs};

pub use self::arguments::Arguments;
use super::Scheduler;
use crate::base::error::{Error, Result, valid};
use crate::base::fault;
use crate::code::reference::Bindings;
use crate::code::{Function, Loaded, Occasion, occupancy, shared, staged};
use crate::device::queue::{KernelId, Queue};
use crate::device::{Device, MAX_GRID, USUAL_SHARED, gpu};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub shared_limit: shared::Limit,
    pub cooperative: bool,
}

impl Shape {
    /// That of a launch without attributes.
    #[inline(always)]
    pub fn new(grid: [u32; 3], block: [u32; 3], dynamic_shared: u32) -> Self {
        Self {
            grid,
            block,
            dynamic_shared,
            shared_limit: shared::Limit::Function,
            cooperative: false,
        }
    }

    /// Whether HIP can count its threads.
    #[inline(always)]
    fn is_one_piece(&self) -> bool {
        hip_bindings::Launch { grid: self.grid, block: self.block, dynamic_lds_bytes: 0 }.fits()
    }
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
        let Shape { grid, block, dynamic_shared, shared_limit, cooperative } = shape;
        let (kernel, device) = (&function.kernel, function.device());
        valid(is_grid(grid))?;
        kernel.check_block(block)?;
        valid(arguments.len() == kernel.info.params.size as usize)?;

        // No code is compiled for an amount that will be refused. A small one can wait for the code.
        if dynamic_shared > USUAL_SHARED {
            let fixed = kernel.static_shared(device).map_err(refused)?;
            shared::check(&function, shared_limit, fixed, dynamic_shared)?;
        }
        let pieces = if shape.is_one_piece() { Grid::Whole } else { Grid::InPieces };
        let mut loaded = function.variant(pieces, block, dynamic_shared).map_err(refused)?;
        shared::check(
            &function,
            shared_limit,
            loaded.compiled.static_shared_bytes,
            dynamic_shared,
        )?;
        if needs_full_code(device, loaded, shape) {
            loaded = function.full_variant(loaded).map_err(refused)?;
        }
        let loaded = loaded.clone();
        let code = &loaded.compiled;
        if cooperative {
            cooperative::check(device, code, shape)?;
        }

        let hidden = hidden_arguments(&function, &loaded, shape)?;
        let services = if code.services.use_block() {
            function.module.environment.services()?.address(code.services)?
        } else {
            0
        };
        let hidden = HiddenArgs { services, ..hidden };
        let bindings = code.uses_textures.then(|| function.module.references.bindings()).flatten();
        Ok(Self { function, shape, arguments, loaded, hidden, bindings })
    }

    /// A launch with what the program has set up in the function, one call at a time.
    pub fn staged(function: Arc<Function>, width: u32, height: u32) -> Result<Self> {
        let staged::Staged { block, dynamic_shared, arguments } = staged::of(&function);
        let mut arguments = Arguments::new(&arguments);
        arguments.resize(function.kernel.info.params.size);
        let shape = Shape::new([width, height, 1], block, dynamic_shared);
        Self::new(function, shape, arguments)
    }

    /// Whether it may wait for another kernel, or for the host. One that launches others may
    /// through them.
    pub fn may_wait(&self) -> bool {
        self.loaded.compiled.polls || self.loaded.compiled.services.launches
    }

    /// Checks that there is room for its threads' local memory, as [`Self::run`] will.
    #[inline]
    pub fn check_scratch(&self) -> Result {
        match &self.loaded.compiled {
            code if code.private_bytes == 0 => Ok(()),
            code => scratch::check(&self.function, code, self.shape).map(drop),
        }
    }

    /// Queues it, which can be done once.
    pub fn run(&mut self, scheduler: &'static Scheduler, queue: &Arc<Queue>) -> Result {
        // A graph's launch may be older than what decides its code.
        if !self.function.is_current(&self.loaded) {
            let remade = Self::new(self.function.clone(), self.shape, self.arguments.clone())?;
            let hidden = HiddenArgs { launches: self.hidden.launches, ..remade.hidden };
            *self = Self { bindings: self.bindings.take(), hidden, ..remade };
        }
        let code = &self.loaded.compiled;
        if code.has_global_atomics
            && !queue.device().properties.host_atomics
            && scheduler.memory.host_map.has_any()
        {
            warn_of_atomics(queue.device());
        }
        if code.uses_textures || code.services.launches || self.shape.cooperative {
            self.run_specially(scheduler, queue)?;
        } else {
            self.enqueue(queue)?;
        }
        if *scheduler.launches_block { queue.finish() } else { Ok(()) }
    }

    fn run_specially(&mut self, scheduler: &'static Scheduler, queue: &Arc<Queue>) -> Result {
        if let Some(bindings) = self.bindings.take() {
            let module = self.function.module.clone();
            module
                .references
                .with(scheduler.memory, bindings, queue, || self.run_specially(scheduler, queue))
        } else if self.loaded.compiled.services.launches && self.hidden.launches == 0 {
            // It comes back here once it has a launch queue.
            nested::submit(scheduler, self.clone(), queue)
        } else if self.shape.cooperative {
            cooperative::run(scheduler, self, queue)
        } else {
            self.enqueue(queue)
        }
    }

    fn enqueue(&mut self, queue: &Queue) -> Result {
        let Self { function, shape, arguments, loaded, hidden, .. } = self;
        arguments.resize(function.kernel.info.params.segment_size());
        enqueue(function, loaded, *shape, *hidden, arguments, queue)
    }
}

/// Provisional code may take more registers, and must not be the reason why blocks that wait for each
/// other do not all fit on the GPU.
#[inline(always)]
fn needs_full_code(device: &Device, loaded: &Loaded, shape: Shape) -> bool {
    let (code, threads) = (&loaded.compiled, BlockShape::Exact(shape.block).max_threads());
    (shape.cooperative || code.polls)
        && loaded.is_provisional()
        && occupancy::registers_split_grid(device, code, shape.grid, threads, shape.dynamic_shared)
}

/// Only the kernel knows where its pointers lead, and most such launches are sound, so it still runs.
#[cold]
fn warn_of_atomics(device: &Device) {
    guest::log::once(format_args!(
        "{} has no PCIe atomics here, and the program has host or managed memory: a kernel's atomics \
         on that memory can give wrong results. Use a slot that is wired to the CPU",
        device.properties.name
    ));
}

/// NVIDIA's driver never fails to make code for a kernel that it has loaded, except for memory.
#[cold]
fn refused(error: Error) -> Error {
    if error != Error::OutOfMemory {
        fault::raise(error);
    }
    error
}

/// All but those that belong to the context's services, or that [`choose`] sets.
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
        host_map: loaded.host_map,
        ..Default::default()
    })
}

/// `segment` holds the parameters, and then room for the hidden arguments.
#[inline(always)]
fn enqueue(
    function: &Arc<Function>,
    loaded: &Arc<Loaded>,
    shape: Shape,
    hidden: HiddenArgs,
    segment: &mut [u8],
    queue: &Queue,
) -> Result {
    let grid_id = function.module.tenant.grids.next();
    *segment.last_chunk_mut().ok_or(Error::Unknown)? = HiddenArgs { grid_id, ..hidden }.to_bytes();
    let loaded = choose(function, loaded, shape, segment);

    let Shape { grid, block, dynamic_shared, .. } = shape;
    let dynamic_lds_bytes = shared::dynamic_lds(&loaded.compiled, dynamic_shared);
    let whole = hip_bindings::Launch { grid, block, dynamic_lds_bytes };
    let _lease = match loaded.compiled.private_bytes {
        0 => None,
        _ => match scratch::claim(&loaded.compiled, shape, queue)? {
            None => return scratch::run_alone(function, loaded, shape, whole, segment, queue),
            lease => lease,
        },
    };
    let keep = || {
        let (loaded, segment) = (loaded.clone(), segment.to_vec());
        move |stream: &gpu::Stream| issue(stream, &loaded.code, &whole, &segment)
    };
    queue.launch(
        KernelId(function.handle.bits()),
        segment.len(),
        loaded.compiled.polls,
        #[inline(always)]
        |stream| issue(stream, &loaded.code, &whole, segment),
        keep,
    )
}

/// The best code at hand for a launch that was checked against `loaded`. This adapts `segment` to it.
#[inline(always)]
fn choose<'a>(
    function: &Function,
    loaded: &'a Arc<Loaded>,
    shape: Shape,
    segment: &mut [u8],
) -> &'a Arc<Loaded> {
    let Shape { grid, block, dynamic_shared, .. } = shape;
    let best = function.best(loaded, Occasion { parameters: segment, grid, block, dynamic_shared });
    set_hidden(segment, HiddenArgs::STACK_END, &best.compiled.stack_end.to_le_bytes());
    best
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
    pieces(whole.grid[0], whole.block[0]).try_for_each(|(first, blocks)| {
        piece.grid[0] = blocks;
        set_hidden(&mut segment, HiddenArgs::BLOCK_OFFSET, &first.to_le_bytes());
        stream.launch(code, &piece, &segment)
    })
}

/// Changes one of the hidden arguments, in which `segment` ends.
#[inline(always)]
fn set_hidden(segment: &mut [u8], field: u32, value: &[u8]) {
    let offset = segment.len() - (HiddenArgs::SIZE - field) as usize;
    segment[offset..][..value.len()].copy_from_slice(value);
}

#[inline(always)]
fn is_grid(grid: [u32; 3]) -> bool {
    let fits = |axis: usize| grid[axis].wrapping_sub(1) < MAX_GRID[axis];
    fits(0) && fits(1) && fits(2)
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
