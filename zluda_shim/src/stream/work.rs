//! All that a stream can be asked to do, as values that are checked and own what they need.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::{CUstream, Event, Queue};
use crate::error::{Error, Result, ensure, valid};
use crate::launch::Launch;
use crate::memory::{self, Fill, Place, Transfer, provenance, staging};
use crate::{fault, wait};

#[derive(Clone)]
pub enum Work {
    Launch(Launch),
    Copy(Transfer),
    Fill(Fill),
    HostFunction(HostFunction),
    Callback(Callback),
    MemoryOperations(Vec<MemoryOperation>),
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
    pub(super) fn run(self, queue: &Arc<Queue>) -> Result {
        match self {
            Self::Launch(mut launch) => launch.run(queue),
            Self::Copy(transfer) => transfer.run(queue),
            Self::Fill(fill) => fill.run(queue).map_err(|error| lost("a memset", error)),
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
                .try_for_each(|one| one.run(queue))
                .map_err(|error| lost("a write or a wait for a value", error)),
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

/// Makes it sticky that work which had passed its checks could not be queued. NVIDIA's driver
/// needs no memory or thread at that point, so programs do not expect it to fail.
#[cold]
pub fn lost(work: &str, error: Error) -> Error {
    fault::check().err().unwrap_or_else(|| {
        let advice = match error {
            Error::OutOfMemory => "; leave the driver some video and pinned memory",
            Error::OperatingSystem => "; the process may start no more threads",
            _ => "",
        };
        fault::refuse(error, format_args!("{work} could not be queued ({error:?}){advice}"))
    })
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

#[derive(Clone, Copy)]
pub enum MemoryOperation {
    Write(Word, u64),
    Wait(Word, Condition, u64),
}

impl MemoryOperation {
    fn run(self, queue: &Arc<Queue>) -> Result {
        match self {
            Self::Write(word, value) if word.on_host => {
                queue.on_host_briefly(move || word.store_on_host(value))
            }
            Self::Write(word, value) => {
                staging::upload(queue, word.address, &value.to_le_bytes()[..word.size])
            }
            // The host polls. A wait on the GPU would stall the streams that share its hardware
            // queue, and the write may be in one of them.
            Self::Wait(word, condition, operand) => {
                let reader = Queue::for_setup(queue.device());
                queue.on_host(move |status| {
                    status?;
                    wait::until(|| Ok(condition.holds(word.load(&reader)?, operand, word.size)))
                })
            }
        }
    }
}

/// An aligned word of four or eight bytes in the driver's memory.
#[derive(Clone, Copy)]
pub struct Word {
    pub address: u64,
    pub size: usize,
    on_host: bool,
}

impl Word {
    pub fn at<T>(address: u64, is_written: bool) -> Result<Self> {
        let size = size_of::<T>();
        valid(address.is_multiple_of(size as u64))?;
        let (address, place) =
            memory::locate(&provenance::read(), address, size, true, is_written)?;
        Ok(Self { address, size, on_host: place != Place::Device })
    }

    fn load(self, reader: &Arc<Queue>) -> Result<u64> {
        if !self.on_host {
            let mut bytes = [0; 8];
            staging::download(reader, self.address, &mut bytes[..self.size])?;
            return Ok(u64::from_le_bytes(bytes));
        }
        // SAFETY: `at` found the word aligned and in host memory, and freeing waits for the stream.
        Ok(unsafe {
            match self.size {
                4 => AtomicU32::from_ptr(self.address as _).load(Ordering::Acquire).into(),
                _ => AtomicU64::from_ptr(self.address as _).load(Ordering::Acquire),
            }
        })
    }

    fn store_on_host(self, value: u64) {
        // SAFETY: as in `load`.
        unsafe {
            match self.size {
                4 => AtomicU32::from_ptr(self.address as _).store(value as u32, Ordering::Release),
                _ => AtomicU64::from_ptr(self.address as _).store(value, Ordering::Release),
            }
        }
    }
}

/// `CUstreamWaitValue_flags`
#[derive(Clone, Copy)]
pub enum Condition {
    /// Compares cyclically, so that a counter may wrap.
    AtLeast,
    Equal,
    AnyBitSet,
    AnyBitClear,
}

impl Condition {
    pub fn from_flags(flags: u32) -> Result<Self> {
        let all = [Self::AtLeast, Self::Equal, Self::AnyBitSet, Self::AnyBitClear];
        all.get(flags as usize).copied().ok_or(Error::InvalidValue)
    }

    fn holds(self, word: u64, operand: u64, size: usize) -> bool {
        let top_aligned = |value: u64| (value << (64 - 8 * size)) as i64;
        match self {
            Self::AtLeast => top_aligned(word.wrapping_sub(operand)) >= 0,
            Self::Equal => word == operand,
            Self::AnyBitSet => word & operand != 0,
            Self::AnyBitClear => top_aligned(!(word | operand)) != 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_look_only_at_the_width_of_the_word() {
        assert!(Condition::AtLeast.holds(2, 0xffff_fffe, 4));
        assert!(!Condition::AtLeast.holds(2, 0xffff_fffe, 8));
        assert!(!Condition::AnyBitClear.holds(0xffff_0000, 0xffff, 4));
        assert!(Condition::AnyBitClear.holds(0xffff_0000, 0xffff, 8));
    }
}
