//! A kernel's argument segment: its parameters, and then what the driver adds.

use serde::{Deserialize, Serialize};

use crate::ast::Variable;

/// Where one kernel parameter lies in the argument segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    pub offset: u32,
    pub size: u32,
}

/// A kernel's parameters, each at the next multiple of its alignment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParamLayout {
    pub params: Vec<Param>,
    /// The end of the last parameter.
    pub size: u32,
}

impl ParamLayout {
    /// CUDA's limit on a kernel's parameters.
    pub const MAX_SIZE: u32 = 32764;

    /// `None` if the parameters exceed [`Self::MAX_SIZE`].
    pub fn of(params: &[Variable]) -> Option<Self> {
        let mut layout = Self::default();
        for param in params {
            let offset = layout.size.checked_next_multiple_of(param.alignment())?;
            let size = u32::try_from(param.size()).ok()?;
            layout.size = offset.checked_add(size).filter(|&end| end <= Self::MAX_SIZE)?;
            layout.params.push(Param { offset, size });
        }
        Some(layout)
    }

    /// Where [`HiddenArgs`] starts.
    #[inline]
    pub fn hidden_offset(&self) -> u32 {
        self.size.next_multiple_of(8)
    }

    /// The size of the whole argument segment.
    #[inline]
    pub fn segment_size(&self) -> u32 {
        self.hidden_offset() + HiddenArgs::SIZE
    }
}

/// What the driver appends to every launch's parameters. The constants are byte offsets from
/// [`ParamLayout::hidden_offset`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HiddenArgs {
    /// The address of the module's [`super::Block::Data`].
    pub data: u64,
    /// The address of the module's [`super::Block::Managed`].
    pub managed: u64,
    /// The address of the services block, if the kernel uses any of [`super::Services`].
    pub services: u64,
    /// A cooperative launch's zeroed workspace of [`Self::GRID_WORKSPACE_SIZE`] bytes, else 0.
    /// `%envreg1` is its high half and `%envreg2` its low half.
    pub grid_workspace: u64,
    /// `%gridid`
    pub grid_id: u64,
    /// `%nctaid`: the whole grid, even when it is launched in pieces.
    pub grid: [u32; 3],
    /// Added to the hardware's work-group id to give `%ctaid`, by code for [`super::Grid::InPieces`].
    pub block_offset: [u32; 3],
    /// `%ntid`, which only bounded variants read.
    pub block: [u32; 3],
    /// `%dynamic_smem_size`
    pub dynamic_shared: u32,
    /// The address of the grid's launch queue, if the kernel uses [`super::Services::launches`].
    pub launches: u64,
    /// The device's clock rate, with which programs turn `%clock` into time. That is the
    /// constant-rate counter scaled to this: RDNA3's cycle counter has only 20 bits.
    pub clock_mhz: u32,
    /// The private address that a thread's stack pointer may reach. A frame more lies beyond it.
    pub stack_end: u32,
    /// The address of the device's [`super::host_map`] and [`super::processors`], if the kernel
    /// reads either.
    pub host_map: u64,
}

impl HiddenArgs {
    pub const DATA: u32 = 0;
    pub const MANAGED: u32 = 8;
    pub const SERVICES: u32 = 16;
    pub const GRID_WORKSPACE: u32 = 24;
    pub const GRID_ID: u32 = 32;
    pub const GRID: u32 = 40;
    pub const BLOCK_OFFSET: u32 = 52;
    pub const BLOCK: u32 = 64;
    pub const DYNAMIC_SHARED: u32 = 76;
    pub const LAUNCHES: u32 = 80;
    pub const CLOCK_MHZ: u32 = 88;
    pub const STACK_END: u32 = 92;
    pub const HOST_MAP: u32 = 96;
    pub const SIZE: u32 = 104;

    /// Cooperative groups keep a size and a barrier word in the workspace.
    pub const GRID_WORKSPACE_SIZE: usize = 8;

    #[inline]
    pub fn to_bytes(&self) -> [u8; Self::SIZE as usize] {
        let mut bytes = [0; Self::SIZE as usize];
        let mut put = |offset: u32, value: &[u8]| {
            bytes[offset as usize..][..value.len()].copy_from_slice(value);
        };
        put(Self::DATA, &self.data.to_le_bytes());
        put(Self::MANAGED, &self.managed.to_le_bytes());
        put(Self::SERVICES, &self.services.to_le_bytes());
        put(Self::GRID_WORKSPACE, &self.grid_workspace.to_le_bytes());
        put(Self::GRID_ID, &self.grid_id.to_le_bytes());
        put(Self::GRID, self.grid.map(u32::to_le_bytes).as_flattened());
        put(Self::BLOCK_OFFSET, self.block_offset.map(u32::to_le_bytes).as_flattened());
        put(Self::BLOCK, self.block.map(u32::to_le_bytes).as_flattened());
        put(Self::DYNAMIC_SHARED, &self.dynamic_shared.to_le_bytes());
        put(Self::LAUNCHES, &self.launches.to_le_bytes());
        put(Self::CLOCK_MHZ, &self.clock_mhz.to_le_bytes());
        put(Self::STACK_END, &self.stack_end.to_le_bytes());
        put(Self::HOST_MAP, &self.host_map.to_le_bytes());
        bytes
    }
}
