//! Video memory for the virtual memory API, where HIP has none: before 6.1, or on an old kernel.
//!
//! Every kernel driver can put memory at an address of our choice, but never at a second one. So we
//! allocate from it at the first mapping. HIP copies only what it has allocated itself, so we then
//! call `hipMalloc`, and answer its request to ROCr with that address.

use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::kfd::{self, Buffer};
use crate::memory::pointer;
use crate::{Access, Device, Error, ErrorKind, Hip, Memory, Reservation, Result, loader, sys};

/// The address of memory that awaits its first mapping. It is never mapped there.
const NOWHERE: u64 = crate::virtual_memory::QUIET.end;

/// Video memory that stays at the address of its first mapping.
#[derive(Debug)]
pub struct FixedMemory {
    device: Device,
    bytes: usize,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    address: u64,
    /// `None` only if it could not be allocated again at its first address.
    buffer: Option<Buffer>,
}

/// It keeps the memory and the reservation alive.
#[derive(Debug)]
pub struct FixedMapping {
    /// HIP's record of it. `Some` until it is dropped.
    record: Option<Memory>,
    memory: Arc<FixedMemory>,
    _reservation: Arc<Reservation>,
}

fn refused(error: io::Error) -> Error {
    tracing::debug!("KFD refused to allocate or map memory: {error}");
    let is_full = error.kind() == io::ErrorKind::OutOfMemory;
    let kind = if is_full { ErrorKind::OutOfMemory } else { ErrorKind::NotSupported };
    Error { kind, call: "ioctl", name: "the kernel driver refused the memory" }
}

fn allocate(device: Device, address: u64, bytes: usize) -> Result<Buffer> {
    let flags = kfd::VIDEO_MEMORY | kfd::WRITABLE;
    device.kfd_id().and_then(|id| Buffer::new(id, address, bytes as u64, flags)).map_err(refused)
}

impl FixedMemory {
    /// The memory is claimed at once, since programs expect a shortage to show here.
    pub fn new(device: Device, bytes: usize) -> Result<Self> {
        let state = State { address: NOWHERE, buffer: Some(allocate(device, NOWHERE, bytes)?) };
        Ok(Self { device, bytes, state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn can_be_mapped_at(&self, address: u64) -> bool {
        [NOWHERE, address].contains(&self.state().address)
    }

    /// No GPU can reach it until [`FixedMapping::set_access`].
    ///
    /// # Safety
    /// The range must lie in the reservation and overlap no other mapping, and
    /// [`Self::can_be_mapped_at`] must hold for it.
    pub unsafe fn map(
        self: &Arc<Self>,
        reservation: &Arc<Reservation>,
        address: u64,
    ) -> Result<FixedMapping> {
        let mut state = self.state();
        if state.address != address {
            // There may not be room for both.
            state.buffer = None;
            state.buffer = Some(allocate(self.device, address, self.bytes)?);
            state.address = address;
        }
        let record = Some(tell_hip(self.device, address, self.bytes)?);
        Ok(FixedMapping { record, memory: self.clone(), _reservation: reservation.clone() })
    }
}

impl FixedMapping {
    /// On return the GPU sees the change. A GPU that may read can also write.
    pub fn set_access(&self, device: Device, access: Access) -> Result<()> {
        let mut state = self.memory.state();
        let set = |buffer: &mut Buffer| {
            // SAFETY: this mapping holds the buffer's addresses.
            unsafe { buffer.set_mapped(device.kfd_id()?, access != Access::None) }
        };
        state.buffer.as_mut().map_or(Ok(()), set).map_err(refused)
    }
}

impl Drop for FixedMapping {
    fn drop(&mut self) {
        self.record = None;
        if let Some(Err(error)) = self.memory.state().buffer.as_mut().map(Buffer::unmap) {
            tracing::debug!("cannot unmap memory through KFD: {error}");
        }
    }
}

static HIP: OnceLock<Hip> = OnceLock::new();
/// The addresses that HIP takes for ROCr's allocations. One can be here twice, since HIP frees
/// memory only after the last command that used it.
static LENT: Mutex<Vec<u64>> = Mutex::new(Vec::new());

thread_local! {
    /// The answer to this thread's next request for so many bytes.
    static ANSWER: Cell<Option<(u64, usize)>> = const { Cell::new(None) };
}

fn lent() -> MutexGuard<'static, Vec<u64>> {
    LENT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tell_hip(device: Device, address: u64, bytes: usize) -> Result<Memory> {
    HIP.get_or_init(|| {
        for (import, function) in [
            (c"hsa_amd_memory_pool_allocate", pool_allocate as *const ()),
            (c"hsa_amd_memory_pool_free", pool_free as *const ()),
            (c"hsa_amd_agents_allow_access", allow_access as *const ()),
        ] {
            // SAFETY: each has its import's type and does its job, and we are never unloaded.
            unsafe { loader::rebind(&[loader::HIP], &[import], function) };
        }
        device.hip
    });
    ANSWER.set(Some((address, bytes)));
    let record = device.allocate(bytes);
    ANSWER.set(None);
    let elsewhere = Error {
        kind: ErrorKind::NotSupported,
        call: "hipMalloc",
        name: "it chose another address",
    };
    record.and_then(|record| (record.address() == address).then_some(record).ok_or(elsewhere))
}

/// Another thread may get here while the imports are still being rebound.
fn rocr() -> &'static sys::Api {
    HIP.wait().api()
}

unsafe extern "C" fn pool_allocate(
    pool: sys::hsa_amd_memory_pool_t,
    bytes: usize,
    flags: u32,
    address: *mut *mut c_void,
) -> sys::hsa_status_t {
    let Some((answer, _)) = ANSWER.get().filter(|answer| answer.1 == bytes) else {
        // SAFETY: the arguments are HIP's.
        return unsafe { rocr().hsa_amd_memory_pool_allocate(pool, bytes, flags, address) };
    };
    ANSWER.set(None);
    lent().push(answer);
    // SAFETY: HIP passes room for one pointer.
    unsafe { address.write(pointer(answer)) };
    sys::HSA_STATUS_SUCCESS
}

unsafe extern "C" fn pool_free(address: *mut c_void) -> sys::hsa_status_t {
    if lent().extract_if(.., |lent| *lent == address as u64).next().is_some() {
        return sys::HSA_STATUS_SUCCESS;
    }
    // SAFETY: the argument is HIP's.
    unsafe { rocr().hsa_amd_memory_pool_free(address) }
}

/// HIP opens every allocation to the GPU's peers. Ours are opened only as the program asks.
unsafe extern "C" fn allow_access(
    count: u32,
    agents: *const sys::hsa_agent_t,
    flags: *const u32,
    address: *const c_void,
) -> sys::hsa_status_t {
    if lent().contains(&(address as u64)) {
        return sys::HSA_STATUS_SUCCESS;
    }
    // SAFETY: the arguments are HIP's.
    unsafe { rocr().hsa_amd_agents_allow_access(count, agents, flags, address) }
}
