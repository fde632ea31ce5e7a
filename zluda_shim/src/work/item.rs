//! All that a stream can be asked to do, as values that are checked and own what they need.

use std::sync::Arc;

use super::launch::Launch;
use super::{CUstream, Event, Job, Scheduler};
use crate::base::error::{Error, Result, ensure};
use crate::base::fault::{lost, refuse};
use crate::device::queue::Queue;
use crate::memory::Memory;
use crate::memory::fill::Fill;
use crate::memory::transfer::Transfer;
use crate::memory::word::MemoryOperation;

#[derive(Clone)]
pub enum Work {
    Launch(Launch),
    Copy(Transfer),
    Fill(Fill),
    HostFunction(HostFunction),
    Callback(Callback),
    MemoryOperations(Vec<MemoryOperation>),
    Job(Arc<Job>),
    /// `external` asks a capture for a node, and is an error outside one.
    RecordEvent {
        event: Arc<Event>,
        external: bool,
    },
    WaitEvent {
        event: Arc<Event>,
        external: bool,
    },
}

impl Work {
    /// Checks what may have changed since a graph's work was recorded.
    pub fn check_again(&self, memory: &Memory) -> Result {
        let is_live = match self {
            Self::Launch(launch) => return launch.check_scratch(),
            Self::Copy(transfer) => transfer.is_live(memory),
            Self::Fill(fill) => fill.is_live(memory),
            Self::MemoryOperations(all) => all.iter().all(|one| one.is_live(memory)),
            _ => true,
        };
        // NVIDIA's GPU would fault. HIP would take the address for the host's, and crash.
        let reason = "a graph copies, sets or waits for memory that has been freed";
        if is_live { Ok(()) } else { Err(refuse(Error::IllegalAddress, reason)) }
    }

    /// Queues work of a graph's. Pageable memory is touched only when the work's turn has come.
    pub fn replay(self, scheduler: &'static Scheduler, queue: &Arc<Queue>) -> Result {
        match self {
            Self::Copy(copy) => copy.run_in_order(scheduler.memory, queue),
            work => work.run(scheduler, queue),
        }
    }

    pub(super) fn run(self, scheduler: &'static Scheduler, queue: &Arc<Queue>) -> Result {
        let memory = scheduler.memory;
        match self {
            Self::Launch(mut launch) => launch.run(scheduler, queue),
            Self::Copy(transfer) => transfer.run(memory, queue),
            Self::Fill(fill) => fill.run(memory, queue).map_err(|error| lost("a memset", error)),
            Self::HostFunction(HostFunction { function, data }) => {
                let queued = queue.on_host(move |status| status.map(|()| function(data)));
                queued.map_err(|error| lost("a host function", error))
            }
            Self::Callback(Callback { function, stream, data }) => {
                let queued = queue.on_host(move |status| {
                    function(stream, status.map_or_else(|error| error as u32, |()| 0), data);
                    Ok(())
                });
                queued.map_err(|error| lost("a callback", error))
            }
            Self::MemoryOperations(all) => all
                .into_iter()
                .try_for_each(|one| one.run(memory, queue))
                .map_err(|error| lost("a write or a wait for a value", error)),
            Self::Job(job) => job.run(queue).map_err(|error| lost("a collective", error)),
            Self::RecordEvent { event, external } => {
                ensure(!external, Error::IllegalState)?;
                event.record(queue)
            }
            Self::WaitEvent { event, external } => {
                ensure(!external, Error::IllegalState)?;
                let queued = event.marker()?.map_or(Ok(()), |marker| queue.wait_for(marker));
                queued.map_err(|error| lost("a wait for an event", error))
            }
        }
    }
}

/// Is skipped if earlier work has failed.
#[derive(Clone, Copy)]
pub struct HostFunction {
    pub function: extern "C" fn(usize),
    pub data: usize,
}

/// Is called whether or not earlier work has failed, and is told which.
#[derive(Clone, Copy)]
pub struct Callback {
    pub function: extern "C" fn(CUstream, u32, usize),
    pub stream: CUstream,
    pub data: usize,
}
