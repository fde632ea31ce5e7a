//! Keeps ROCr from making a hardware queue for which there is no video memory. That of HIP 7.2
//! aborts then.
//!
//! HIP's figure for free memory will not do: it counts cached blocks, which a queue cannot use.

use std::cell::Cell;

use crate::kfd::Kfd;
use crate::{Device, Result};

/// More than a queue takes, with the one that ROCr makes for itself beside the first.
const QUEUE_BYTES: u64 = 256 << 10;
/// Code is loaded into blocks of this size.
const BLOCK_BYTES: u64 = 2 << 20;

thread_local! {
    /// The kernel driver's id of the GPU for which this thread is making a stream.
    static MAKING_FOR: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Whether the kernel driver is known to have less than `bytes` free.
fn lacks(gpu_id: Option<u32>, bytes: u64) -> bool {
    const AVAILABLE_MEMORY: u32 = 0x23;
    let Some(gpu_id) = gpu_id else { return false };
    Kfd::open().is_ok_and(|driver| {
        let mut free_and_id = [0, u64::from(gpu_id)];
        // SAFETY: that is the layout of the request, and it fills in the first word.
        unsafe { driver.request(AVAILABLE_MEMORY, &mut free_and_id) }.is_ok()
            && free_and_id[0] < bytes
    })
}

/// Whether the queue that HIP is asking for must be refused. HIP then shares another, if it can.
pub(crate) fn is_short() -> bool {
    lacks(MAKING_FOR.get(), QUEUE_BYTES)
}

impl Device {
    /// Runs a call of HIP's that may make a queue on this GPU.
    pub(crate) fn making_stream(self, create: impl FnOnce() -> Result<()>) -> Result<()> {
        MAKING_FOR.set(self.gpu_id);
        let created = create();
        MAKING_FOR.set(None);
        created
    }

    /// Whether the GPU has room for its first code, and then for the queue that ROCr makes for
    /// itself to load that. The first stream loads less than a block.
    pub fn has_room_to_start(self, code_bytes: usize) -> bool {
        let code = (code_bytes as u64).max(1).next_multiple_of(BLOCK_BYTES);
        !lacks(self.gpu_id, code + BLOCK_BYTES)
    }
}
