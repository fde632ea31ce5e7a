//! The memory behind a module's variables.

use kernel_compiler::Index;
use kernel_compiler::abi::Block;

use crate::base::error::Result;
use crate::device::{ContextId, Device, gpu};
use crate::memory::provenance::{Allocation, Kind};
use crate::memory::{Memory, issue, room, staging};

/// One of a module's two blocks. Each variable in it has its own entry in the provenance table.
pub struct Variables {
    memory: &'static Memory,
    block: Block,
    device: &'static Device,
    /// `None` if the block is empty.
    backing: Option<gpu::Memory>,
    address: u64,
    entries: Vec<Allocation>,
}

impl Variables {
    pub fn allocate(
        memory: &'static Memory,
        index: &Index,
        block: Block,
        device: &'static Device,
        owner: ContextId,
    ) -> Result<Self> {
        let mut variables =
            Self { memory, block, device, backing: None, address: 0, entries: Vec::new() };
        let (image, kind) = match block {
            Block::Data => (&index.data, Kind::Variable),
            Block::Managed => (&index.managed, Kind::ManagedVariable),
        };
        if image.size == 0 {
            return Ok(variables);
        }
        let align = u64::from(image.align).max(1);
        let size = (image.size + align) as usize;
        let backing = match block {
            Block::Data => room::video_memory(memory, device, size)?,
            Block::Managed => gpu::Memory::managed(device, size)?,
        };
        variables.address = backing.address().next_multiple_of(align);
        variables.backing = Some(backing);
        for variable in &index.variables {
            if variable.placement.block == block && variable.size > 0 {
                let address = variables.address + variable.placement.offset;
                let entry =
                    memory.provenance.describe(kind, address, variable.size, owner, device.ordinal);
                memory.enter(entry)?;
                variables.entries.push(entry);
            }
        }
        Ok(variables)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// Gives the variables their first values, which may hold addresses in either block.
    pub fn initialize(&self, index: &Index, data: u64, managed: u64) -> Result {
        let (memory, address) = (self.memory, self.address);
        match self.block {
            _ if self.backing.is_none() => Ok(()),
            Block::Data => {
                let (queue, size) = (self.device.setup_queue(), index.data.size as usize);
                queue.on_gpu(move |stream| issue::fill(memory, stream, address, 0, 1, size))?;
                for (offset, bytes) in index.data.contents(data, managed) {
                    staging::upload(memory, queue, address + offset, &bytes)?;
                }
                queue.finish()
            }
            Block::Managed => {
                let size = index.managed.size as usize;
                // SAFETY: `allocate` made this much managed memory, and nobody has its address yet.
                let block = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size) };
                block.fill(0);
                for (offset, bytes) in index.managed.contents(data, managed) {
                    block[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
                }
                Ok(())
            }
        }
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        for entry in &self.entries {
            // The context's tear-down may have removed it already.
            let _ = self.memory.erase(entry);
        }
    }
}
