//! Loads whichever HIP runtime is installed (5.7, 6 or 7) and wraps it safely.
//!
//! Start with [`Hip::open`]. Every difference between HIP's versions is settled in this crate.
//!
//! - Each call selects its own GPU, so callers never manage HIP's current device.
//! - Objects release themselves when dropped. HIP waits for the whole GPU when it frees memory or
//!   unloads a module, so drop those only when that wait is known to end.
//! - After [`Hip::close`] or a GPU fault nothing reaches HIP, whose calls could then hang or crash:
//!   calls return [`ErrorKind::Closed`] and drops do nothing.
//! - There is no pointer query: HIP logs, errs or crashes on pointers that it does not know.
//! - GPU addresses are `u64`. Nothing uses HIP's null stream.

/// Calls a HIP function, unless HIP is closed or lacks it. The caller supplies the `unsafe` block.
macro_rules! call {
    ($hip:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let hip: $crate::Hip = $hip;
        let name = stringify!($function);
        hip.entry(name, &hip.api().$function)
            .and_then(|(function, _inside)| hip.check(name, function($($argument),*)))
    }};
}

mod described_queues;
mod device;
mod dma_buf;
mod error;
mod event;
mod fault;
mod fixed_memory;
mod host_pages;
mod kfd;
mod loader;
mod memory;
mod module;
mod order;
mod page_tables;
mod priority;
mod queue_room;
pub mod rccl;
pub mod releases;
pub mod rocblas;
mod rocr_settings;
mod runtime;
mod scratch;
mod sharing;
mod stream;
mod sys;
mod thread_exit;
pub mod topology;
mod virtual_memory;

pub use device::{Device, PciAddress, Properties};
pub use dma_buf::owner_of;
pub use error::{Error, ErrorKind, OpenError, Result};
pub use event::Event;
pub use fault::{Fault, QueueError};
pub use fixed_memory::{FixedMapping, FixedMemory};
pub use host_pages::{HostMapping, HostPages};
pub use loader::installed_prefix;
pub use memory::{HostOptions, IpcHandle, Memory};
pub use module::{Function, Launch, Module};
pub use priority::Priority;
pub use rocr_settings::GFX_OVERRIDE;
pub use runtime::{Hip, Version};
pub use scratch::{ScratchNeed, ScratchRules};
pub use sharing::Sharing;
pub use stream::{Direction, Element, Pitched, Stream, queues_per_priority};
pub use topology::open_render_node;
pub use virtual_memory::{Access, Mapping, PhysicalMemory, Reservation, VirtualMemory};
