//! The work layer: streams, events, and the [`Work`] that a stream can be given.
//!
//! It adds CUDA's rules of order to the device layer's queues. It runs whatever it is given: the
//! graph layer has decided before then that the work is not to be captured.

mod event;
pub mod foreign;
mod item;
mod job;
pub mod launch;
pub mod shared_event;
mod stream;
mod stream_set;

use std::sync::LazyLock;

pub use self::event::{CUevent, Event, Record};
use self::foreign::Slots;
pub use self::item::{Callback, HostFunction, Work};
pub use self::job::Job;
use self::launch::cooperative::Turns;
use self::shared_event::EventFile;
pub use self::stream::{CUstream, Role, Stream};
pub use self::stream_set::StreamSet;
use crate::base::handle::Table;
use crate::base::id::Ids;
use crate::memory::Memory;

/// The state of the work layer.
pub struct Scheduler {
    pub memory: &'static Memory,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    stream_ids: Ids,
    /// Whether each launch is waited for.
    launches_block: LazyLock<bool>,
    cooperative_turns: Turns,
    event_file: EventFile,
    foreign_slots: Slots,
}

impl Scheduler {
    pub const fn new(memory: &'static Memory) -> Self {
        Self {
            memory,
            streams: Table::new(),
            events: Table::new(),
            stream_ids: Ids::new(),
            launches_block: LazyLock::new(|| {
                std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1")
            }),
            cooperative_turns: Turns::new(),
            event_file: EventFile::new(),
            foreign_slots: Slots::new(),
        }
    }

    /// Gives back the memory and the hardware queues that nothing needs. The program has just
    /// waited for the GPU.
    fn release_unused(&self) {
        self.memory.pools.release_unused(self.memory.devices);
        self.memory.devices.release_extra_channels();
    }
}
