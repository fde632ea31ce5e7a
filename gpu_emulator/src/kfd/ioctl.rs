//! The ioctls of `/dev/kfd`.

use std::ffi::c_void;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::abi::request::*;
use super::abi::*;
use super::memory::UNMAPPABLE;
use super::sharing::{Label, Note, Share};
use super::topology::{gpu_id, gpu_index};
use super::{DOORBELL_BYTES, Driver, Errno, INVALID};
use crate::gpu::{self, QueueKind, Ring};

const UNKNOWN: Errno = Errno(libc::ENOTTY);

/// An array that an ioctl's argument points at.
///
/// # Safety
///
/// Unless `count` is 0, that many elements are at `address`, for the caller's use alone.
unsafe fn array<'a, T>(address: u64, count: u32) -> &'a mut [T] {
    match count {
        0 => &mut [],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts_mut(address as *mut T, count as usize) },
    }
}

impl Driver {
    /// Tells requests apart by their number alone, since their sizes vary between ROCm releases.
    ///
    /// # Safety
    ///
    /// `argument` points at the structure that `kfd_ioctl.h` gives for the request, and the
    /// pointers in that are valid.
    pub unsafe fn ioctl(&self, number: u8, argument: *mut c_void) -> Result<(), Errno> {
        macro_rules! argument {
            ($type:ty) => {
                argument.cast::<$type>().as_mut().ok_or(Errno(libc::EFAULT))?
            };
        }
        // SAFETY: the caller's promise; each arm names its request's structure.
        unsafe {
            match number {
                GET_VERSION => {
                    let minor = if self.options.old_driver { 8 } else { 16 };
                    *argument!(Version) = Version { major: 1, minor };
                }
                CREATE_QUEUE => self.create_queue(argument!(CreateQueue))?,
                DESTROY_QUEUE => self.engine.destroy_queue(argument!(Id).id).ok_or(INVALID)?,
                UPDATE_QUEUE => {
                    let request = argument!(UpdateQueue);
                    self.engine.set_priority(request.queue_id, request.priority).ok_or(INVALID)?;
                }
                GET_CLOCK_COUNTERS => *argument!(ClockCounters) = clock_counters(),
                CREATE_EVENT => self.create_event(argument!(CreateEvent))?,
                DESTROY_EVENT => self.events.destroy(argument!(Id).id)?,
                SET_EVENT => self.events.set(argument!(Id).id)?,
                RESET_EVENT => self.events.reset(argument!(Id).id)?,
                WAIT_EVENTS => {
                    let wait = argument!(WaitEvents);
                    self.wait_events(array(wait.events, wait.count), wait)?;
                }
                GET_TILE_CONFIG => self.tile_config(argument!(TileConfig))?,
                GET_PROCESS_APERTURES_NEW => {
                    let request = argument!(GetApertures);
                    request.count = self.apertures(array(request.apertures, request.count));
                }
                ALLOC_MEMORY_OF_GPU => self.allocate(argument!(Allocate))?,
                FREE_MEMORY_OF_GPU => self.free(argument!(Handle).handle)?,
                MAP_MEMORY_TO_GPU | UNMAP_MEMORY_FROM_GPU => {
                    let request = argument!(Map);
                    self.set_mapped(
                        array(request.gpu_ids, request.count),
                        request,
                        number == MAP_MEMORY_TO_GPU,
                    )?;
                }
                GET_DMABUF_INFO => {
                    let info = argument!(BufferInfo);
                    let label = Share::from_descriptor(info.descriptor)?.place().label()?;
                    Label { size: info.size, gpu_id: info.gpu_id, flags: info.flags, .. } = label;
                    info.metadata_bytes = 0;
                }
                IMPORT_DMABUF => {
                    let request = argument!(ImportBuffer);
                    let buffer = self.memory.import(Share::from_descriptor(request.descriptor)?)?;
                    request.handle = self.memory.new_handle(buffer, request.address);
                }
                SVM => {
                    let request = argument!(Svm);
                    let attributes = argument.cast::<Svm>().add(1) as u64;
                    self.svm(request, array(attributes, request.count))?;
                }
                SET_SCRATCH_BACKING_VA => {
                    self.memory.note_scratch(argument!(ScratchBacking).address_in_64_kib << 16);
                }
                SET_XNACK_MODE => match &mut argument!(XnackMode).enabled {
                    1.. => return Err(Errno(libc::EPERM)),
                    enabled => *enabled = 0,
                },
                AVAILABLE_MEMORY if !self.options.old_driver => {
                    let request = argument!(AvailableMemory);
                    request.bytes = self.memory.free_vram(gpu_index(request.gpu_id))?;
                }
                EXPORT_DMABUF if !self.options.old_driver => {
                    let request = argument!(ExportBuffer);
                    request.descriptor =
                        self.memory.find(request.handle)?.buffer.export()?.descriptor()?;
                }
                // These two are only in the driver that AMD ships, and ROCr's IPC prefers them.
                // Older kernels refuse an unknown request just as AMD's refuses a bad argument.
                IPC_IMPORT_HANDLE | IPC_EXPORT_HANDLE if !self.options.dkms => return Err(INVALID),
                IPC_IMPORT_HANDLE => self.import_by_name(argument!(ImportByName))?,
                IPC_EXPORT_HANDLE => self.export_by_name(argument!(ExportByName))?,
                // Settings with nothing to act on.
                SET_MEMORY_POLICY | SET_TRAP_HANDLER | ACQUIRE_VM | SET_CU_MASK
                | ALLOC_QUEUE_GWS | RUNTIME_ENABLE => {}
                _ => return Err(UNKNOWN),
            }
        }
        Ok(())
    }

    /// Fills in as many as there is room for, and returns how many GPUs there are.
    fn apertures(&self, apertures: &mut [Apertures]) -> u32 {
        let count = self.engine.gpus.len();
        let window = |base: u64| [base, base + u64::from(u32::MAX)];
        for (gpu, aperture) in self.engine.gpus.iter().zip(apertures) {
            *aperture = Apertures {
                lds: window(gpu::SHARED_APERTURE),
                scratch: window(gpu::PRIVATE_APERTURE),
                gpu_vm: [0x10000, gpu.model.family.geometry.last_address()],
                gpu_id: gpu_id(gpu.index),
                pad: 0,
            };
        }
        count as u32
    }

    /// # Safety
    ///
    /// Each of the request's tables has room for as many entries as it says.
    unsafe fn tile_config(&self, request: &mut TileConfig) -> Result<(), Errno> {
        let model = self.model(gpu_index(request.gpu_id))?;
        let tables = request.tables.into_iter().zip(&mut request.table_lengths);
        for ((address, length), modes) in tables.zip(model.family.geometry.tile_modes) {
            *length = (*length).min(modes.len() as u32);
            // SAFETY: the caller's promise.
            unsafe { array(address, *length) }.copy_from_slice(&modes[..*length as usize]);
        }
        request.gb_addr_config = model.family.geometry.address_config;
        Ok(())
    }

    fn allocate(&self, request: &mut Allocate) -> Result<(), Errno> {
        let buffer = self.memory.allocate(request)?;
        request.mmap_offset = buffer.mmap_offset();
        request.handle = self.memory.new_handle(buffer, request.address);
        Ok(())
    }

    fn export_by_name(&self, request: &mut ExportByName) -> Result<(), Errno> {
        let buffer = self.memory.find(request.handle)?.buffer;
        let place = buffer.export()?;
        place.set_note(Note::Flags, &request.flags.to_le_bytes())?;
        request.name = place.name()?;
        Ok(())
    }

    fn import_by_name(&self, request: &mut ImportByName) -> Result<(), Errno> {
        let share = Share::from_name(request.name)?;
        request.flags = u32::from_le_bytes(share.place().note(Note::Flags)?);
        request.mmap_offset = UNMAPPABLE;
        let buffer = self.memory.import(share)?;
        request.handle = self.memory.new_handle(buffer, request.address);
        Ok(())
    }

    fn free(&self, handle: u64) -> Result<(), Errno> {
        let placed = self.memory.free(handle)?;
        self.engine.gpus.iter().for_each(|gpu| placed.unmap(gpu));
        Ok(())
    }

    fn set_mapped(&self, gpu_ids: &[u32], request: &mut Map, mapped: bool) -> Result<(), Errno> {
        let placed = self.memory.find(request.handle)?;
        for &id in gpu_ids {
            let gpu = self.gpu(gpu_index(id))?;
            if mapped {
                self.flush_page_tables(gpu.index)?;
                placed.map(gpu)?;
            } else {
                placed.unmap(gpu);
            }
        }
        request.done = request.count;
        Ok(())
    }

    fn create_queue(&self, request: &mut CreateQueue) -> Result<(), Errno> {
        let kind = match request.kind {
            QUEUE_AQL => QueueKind::Aql,
            QUEUE_SDMA | QUEUE_SDMA_BY_ENGINE => QueueKind::Sdma,
            _ => return Err(INVALID),
        };
        let gpu = self.gpu(gpu_index(request.gpu_id))?;
        if !request.ring_bytes.is_power_of_two() {
            return Err(INVALID);
        }
        let ring = Ring {
            address: request.ring,
            bytes: request.ring_bytes.into(),
            read_pointer: request.read_pointer,
        };
        let page = self.doorbells[gpu.index];
        let first = self.memory.arena.host_address(page) as *const AtomicU64;
        // SAFETY: the page is reserved for good, in a mapping that is never removed.
        let doorbells = unsafe { std::slice::from_raw_parts(first, DOORBELL_BYTES as usize / 8) };
        let id = self.engine.create_queue(gpu, kind, ring, doorbells).ok_or(Errno(libc::ENOMEM))?;
        self.engine.set_priority(id, request.priority);
        // The runtime itself finds a narrow doorbell in the page.
        let within = if gpu.model.family.queues.doorbell_bytes == 8 { 8 * id } else { 0 };
        (request.queue_id, request.doorbell_offset) = (id, page + u64::from(within));
        Ok(())
    }

    fn create_event(&self, request: &mut CreateEvent) -> Result<(), Errno> {
        let id = self.events.create(request.kind, request.auto_reset != 0)?;
        // The runtime brings its own event page, and only checks that this offset is not 0.
        request.page_offset = (request.kind == EVENT_SIGNAL).into();
        (request.id, request.slot, request.trigger_data) = (id, id, id);
        Ok(())
    }

    fn wait_events(&self, events: &mut [EventData], request: &mut WaitEvents) -> Result<(), Errno> {
        const FAILED: u32 = 2;
        // Whoever waits has probably just rung a doorbell.
        self.engine.wake();
        let timeout = (request.timeout_ms != u32::MAX)
            .then(|| Duration::from_millis(request.timeout_ms.into()));
        let outcome = self.events.wait(events, request.all != 0, timeout);
        request.result = outcome.map_or(FAILED, |in_time| (!in_time).into());
        outcome.map(drop)
    }
}

fn clock_counters() -> ClockCounters {
    let now = gpu::nanoseconds();
    ClockCounters { gpu: gpu::ticks(now), cpu: now, system: now, system_frequency: 1_000_000_000 }
}
