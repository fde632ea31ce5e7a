//! Answers to questions about a pointer. They come from the provenance table alone: HIP logs,
//! fails or crashes when asked about ordinary host memory.

use std::sync::Arc;

use super::Memory;
use super::allocation::{DEVICE_MAP, PORTABLE, READ_ONLY};
use super::provenance::{Allocation, Kind};
use crate::base::cuda::*;
use crate::base::error::{Error, Result, ensure, valid};
use crate::device::Tenant;

const NO_DEVICE: i32 = -2;
const READ: u32 = 1;
const READ_WRITE: u32 = 3;

/// An attribute's value, in the width that CUDA writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Narrow(u32),
    Wide(u64),
    /// A null pointer, which the query for a single attribute also reports as this error.
    Null(Error),
    Unwritten,
}

/// What the table says about one address at one moment.
pub struct Pointer {
    address: u64,
    memory: Option<Allocation>,
    reservation: Option<Allocation>,
}

impl Pointer {
    #[inline(always)]
    pub fn look_up(memory: &Memory, address: u64) -> Self {
        let table = memory.provenance.read();
        let (memory, reservation) = (table.find(address), table.reservation(address));
        Self { address, memory: memory.copied(), reservation: reservation.copied() }
    }

    pub fn is_known(&self) -> bool {
        self.memory.is_some()
    }

    /// Only two answers depend on the `current` context, so it is asked for only then.
    pub fn answer(&self, id: u32, current: impl FnOnce() -> Result<Arc<Tenant>>) -> Result<Answer> {
        use Answer::{Narrow, Null, Unwritten, Wide};

        let memory = self.memory.as_ref();
        let kind = memory.map(|found| found.kind);
        let wide = |value: fn(&Allocation) -> u64| Wide(memory.map_or(0, value));
        let flag = |holds: fn(&Allocation) -> bool| Narrow(memory.is_some_and(holds).into());
        let range = self.reservation.as_ref().or(memory);
        Ok(match id {
            CU_POINTER_ATTRIBUTE_CONTEXT => wide(|found| found.owner.0 as u64),
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE => {
                Narrow(kind.map_or(0, |kind| if kind.is_host() { 1 } else { 2 }))
            }
            CU_POINTER_ATTRIBUTE_DEVICE_POINTER => {
                self.device_pointer(current).map_or_else(Null, Wide)
            }
            CU_POINTER_ATTRIBUTE_HOST_POINTER => match memory {
                None => Wide(self.address),
                Some(found) if found.kind.is_host_visible() => {
                    Wide(found.base + found.offset_of(self.address))
                }
                Some(_) => Null(Error::InvalidValue),
            },
            CU_POINTER_ATTRIBUTE_SYNC_MEMOPS => flag(|found| found.sync_memops),
            CU_POINTER_ATTRIBUTE_BUFFER_ID | CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID => {
                wide(|found| found.id)
            }
            CU_POINTER_ATTRIBUTE_IS_MANAGED => flag(|found| found.kind.is_managed()),
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => {
                Narrow(memory.map_or(NO_DEVICE, |found| found.device) as u32)
            }
            CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE => {
                flag(|found| found.kind == Kind::Device)
            }
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR => {
                range.map_or(Unwritten, |range| Wide(self.start_of(range)))
            }
            CU_POINTER_ATTRIBUTE_RANGE_SIZE => range.map_or(Unwritten, |range| Wide(range.size)),
            CU_POINTER_ATTRIBUTE_MAPPED => flag(|_| true),
            CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES => wide(|found| match found.kind {
                Kind::Mapped { handle_types, .. } | Kind::Pool { handle_types, .. } => {
                    handle_types.into()
                }
                _ => 0,
            }),
            CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE
            | CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE => Narrow(0),
            CU_POINTER_ATTRIBUTE_ACCESS_FLAGS => {
                Narrow(memory.map_or(0, |found| access(found, current)))
            }
            CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => {
                wide(|found| if let Kind::Pool { pool, .. } = found.kind { pool as u64 } else { 0 })
            }
            CU_POINTER_ATTRIBUTE_MAPPING_SIZE => wide(|found| found.size),
            CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR => {
                Wide(memory.map_or(0, |found| self.start_of(found)))
            }
            _ => return Err(Error::InvalidValue),
        })
    }

    /// `cuMemGetAddressRange`
    pub fn range(&self, tenant: &Tenant) -> Result<(u64, u64)> {
        let found = self.memory.as_ref().filter(|found| is_visible(found, tenant));
        found.map(|found| (self.start_of(found), found.size)).ok_or(Error::NotFound)
    }

    /// `cuMemHostGetDevicePointer`
    pub fn device_alias(&self) -> Result<u64> {
        match &self.memory {
            Some(found) if found.kind.is_host() => {
                Ok(found.device_base + found.offset_of(self.address))
            }
            Some(found) if matches!(found.kind, Kind::Mapped { .. }) => Ok(found.base),
            _ => Err(Error::InvalidValue),
        }
    }

    /// `cuMemHostGetFlags`
    pub fn host_flags(&self) -> Result<u32> {
        match self.memory.ok_or(Error::InvalidValue)?.kind {
            Kind::Pinned { flags } => Ok(flags | DEVICE_MAP),
            Kind::Registered { flags } => Ok(flags & PORTABLE | DEVICE_MAP),
            Kind::Managed | Kind::ManagedVariable => Ok(DEVICE_MAP),
            Kind::Mapped { .. } => Ok(PORTABLE | DEVICE_MAP),
            _ => Err(Error::InvalidValue),
        }
    }

    /// The start of a range, under whichever of its two addresses was asked about.
    fn start_of(&self, range: &Allocation) -> u64 {
        self.address - range.offset_of(self.address)
    }

    /// Where the current context's kernels find it.
    fn device_pointer(&self, current: impl FnOnce() -> Result<Arc<Tenant>>) -> Result<u64> {
        let found = self.memory.as_ref().ok_or(Error::InvalidValue)?;
        let tenant = current()?;
        ensure(tenant.is_active(), Error::ContextIsDestroyed)?;
        let is_remote = found.kind == Kind::Device && found.device != tenant.device.ordinal;
        valid(is_visible(found, &tenant) && (!is_remote || tenant.has_peer_on(found.device)))?;
        Ok(found.device_base + found.offset_of(self.address))
    }
}

fn is_visible(found: &Allocation, tenant: &Tenant) -> bool {
    found.kind != Kind::Variable || found.owner == tenant.id
}

fn access(found: &Allocation, current: impl FnOnce() -> Result<Arc<Tenant>>) -> u32 {
    match found.kind {
        Kind::Mapped { access, .. } => {
            let device = current().map_or(found.device, |tenant| tenant.device.ordinal);
            access.checked_shr(2 * device as u32).unwrap_or(0) as u32 & READ_WRITE
        }
        Kind::Registered { flags } if flags & READ_ONLY != 0 => READ,
        _ => READ_WRITE,
    }
}

pub fn set_sync_memops(memory: &'static Memory, address: u64, enabled: bool) -> Result {
    memory.provenance.update(address, |found| match found.kind {
        Kind::Mapped { .. } => Err(Error::NotSupported),
        _ => {
            found.sync_memops = enabled;
            Ok(())
        }
    })
}
