//! Cooperative launches, whose blocks must all be on the GPU at once.

use std::sync::{Arc, OnceLock};

use kernel_compiler::CompiledKernel;
use kernel_compiler::abi::{BlockShape, HiddenArgs};

use super::{Launch, Shape};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::fault;
use crate::base::lock::{Mutex, rank};
use crate::code::occupancy;
use crate::device::claim::{Claim, Claims};
use crate::device::queue::{Marker, Queue};
use crate::device::{Device, PerDevice, gpu};
use crate::memory::{issue, room};
use crate::work::{Scheduler, Stream, Work};

/// Two cooperative grids that each got part of the GPU would wait for ever, so on each device they
/// take turns. That lets them share one workspace too.
pub struct Turns {
    own: PerDevice<Mutex<rank::CooperativeTurn, Turn>>,
    among_processes: PerDevice<Claims>,
}

#[derive(Default)]
struct Turn {
    workspace: Option<gpu::Memory>,
    last: Option<Arc<Marker>>,
    /// Gives up each grid's claim when the grid ends, without holding up its stream.
    watcher: Option<Arc<Queue>>,
}

impl Turns {
    pub const fn new() -> Self {
        Self { own: PerDevice::new(), among_processes: PerDevice::new() }
    }
}

/// Checks that the whole grid fits.
#[cold]
pub(super) fn check(device: &Device, code: &CompiledKernel, shape: Shape) -> Result {
    let threads = BlockShape::Exact(shape.block).max_threads();
    let fits = occupancy::holds_grid(device, code, shape.grid, threads, shape.dynamic_shared);
    ensure(fits, Error::CooperativeLaunchTooLarge)
}

pub(super) fn run(
    scheduler: &'static Scheduler,
    launch: &mut Launch,
    queue: &Arc<Queue>,
) -> Result {
    const SIZE: usize = HiddenArgs::GRID_WORKSPACE_SIZE;
    let (memory, device) = (scheduler.memory, queue.device());
    let mut turn = scheduler.cooperative_turns.own.of(device).lock();
    let workspace = match &mut turn.workspace {
        Some(workspace) => workspace.address(),
        none => none.insert(room::video_memory(memory, device, SIZE)?).address(),
    };
    turn.last.clone().map_or(Ok(()), |last| queue.wait_for(last))?;
    let claim = claim(scheduler.cooperative_turns.among_processes.of(device), queue)?;
    queue.on_gpu(move |stream| issue::fill(memory, stream, workspace, 0, 1, SIZE))?;
    launch.hidden.grid_workspace = workspace;
    launch.enqueue(queue)?;
    fault::after_launch(|| {
        turn.last = queue.marker()?;
        let end = turn.last.clone();
        turn.watcher.get_or_insert_with(|| Queue::new(device)).on_host(move |_| {
            let _claim = claim;
            end.map_or(Ok(()), |end| end.wait())
        })
    })
}

/// Holds the queue back until no other process runs a cooperative grid. The claim is not taken ahead
/// of work that may be waiting, since that could be for the other process.
fn claim(claims: &'static Claims, queue: &Queue) -> Result<Arc<OnceLock<Claim>>> {
    let device = queue.device();
    if !queue.may_be_held_up()?
        && let Some(claim) = claims.try_take(device)
    {
        return Ok(Arc::new(claim.into()));
    }
    let place = Arc::new(OnceLock::new());
    let filled = place.clone();
    queue.on_host(move |status| {
        status.and_then(|()| claims.take(device)).map(|claim| _ = filled.set(claim))
    })?;
    Ok(place)
}

/// Launches one grid in each stream, each on a device of its own. If asked, the streams wait for
/// each other before the grids, and after them.
pub fn run_on_devices(
    launches: Vec<(Arc<Stream>, Launch)>,
    meet_before: bool,
    meet_after: bool,
) -> Result {
    let (streams, launches): (Vec<_>, Vec<_>) = launches.into_iter().unzip();
    let devices: Vec<_> = streams.iter().map(|stream| stream.tenant.device).collect();
    valid(devices.iter().enumerate().all(|(index, device)| !devices[..index].contains(device)))?;
    if meet_before {
        meet(&streams)?;
    }
    streams
        .iter()
        .zip(launches)
        .try_for_each(|(stream, launch)| stream.run(Work::Launch(launch)))?;
    if meet_after { meet(&streams) } else { Ok(()) }
}

/// Holds each stream back until all have finished what they hold now.
fn meet(streams: &[Arc<Stream>]) -> Result {
    let markers = streams.iter().map(|stream| stream.ordered_queue()?.marker());
    for marker in markers.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        streams.iter().try_for_each(|stream| stream.queue.wait_for(marker.clone()))?;
    }
    Ok(())
}
