//! The short way for nearly all launches: those of loaded code that needs nothing but its arguments.
//!
//! It makes no [`super::Launch`]. Whatever is unusual or wrong is left to that, so this file decides
//! no error.

use std::mem::MaybeUninit;
use std::sync::Arc;

use kernel_compiler::abi::HiddenArgs;

use super::{Shape, enqueue, hidden_arguments, is_grid, needs_full_code};
use crate::base::error::Result;
use crate::code::{Function, shared};
use crate::device::queue::Queue;
use crate::work::Scheduler;

/// CUDA's limit on parameters before 12.1, and the hidden arguments.
const LARGEST_SEGMENT: usize = 4096 + HiddenArgs::SIZE as usize;
static ZEROS: [u8; LARGEST_SEGMENT] = [0; _];

/// Queues a launch whose parameters `write` fills in. `None` means that nothing was done.
#[inline(always)]
pub fn run(
    scheduler: &Scheduler,
    function: &Arc<Function>,
    shape: Shape,
    queue: &Queue,
    write: impl FnOnce(&mut [u8]) -> Result,
) -> Option<Result> {
    // A block has code of its own only after it was checked.
    let loaded = function.usual_variant(shape.block)?;
    let (code, layout) = (&loaded.compiled, &function.kernel.info.params);
    if loaded.needs_context
        || shape.cooperative
        || *scheduler.launches_block
        || !is_grid(shape.grid)
        || !shape.is_one_piece()
    {
        return None;
    }
    if (code.uses_atomics && scheduler.memory.host_map.has_any())
        || !shared::allows(
            function,
            shape.shared_limit,
            code.static_shared_bytes,
            shape.dynamic_shared,
        )
        || !shared::serves(function.device(), code, shape.dynamic_shared)
        || needs_full_code(function.device(), loaded, shape)
    {
        return None;
    }

    let zeros = ZEROS.get(..layout.segment_size() as usize)?;
    let mut buffer = [MaybeUninit::uninit(); LARGEST_SEGMENT];
    let segment = buffer[..zeros.len()].write_copy_of_slice(zeros);
    let arguments = segment.get_mut(..layout.size as usize)?;
    write(arguments).ok()?;
    let hidden = hidden_arguments(function, loaded, shape).ok()?;
    Some(enqueue(function, loaded, shape, hidden, segment, queue))
}
