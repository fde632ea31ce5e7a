//! Arrays, and the textures and surfaces through which kernels reach them.
//!
//! HIP's own are not used: they have no cubes, and mipmaps only on some systems. An object is a
//! small record in device memory that we fill in, and its handle is the record's address.

pub mod array;
pub mod description;
pub mod format;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kernel_compiler::abi::texture::TextureObject;
use rustc_hash::FxHashMap;

use self::description::Description;
use super::{Memory, allocation, staging};
use crate::base::cuda::CUdevice_attribute;
use crate::base::error::{Error, Result, ensure};
use crate::base::lock::{Mutex, rank};
use crate::device::queue::Marker;
use crate::device::{Device, Tenant};

/// Objects are allocated this many at a time.
const BATCH: u64 = 256;

/// One of the limits that a device reports.
pub fn limit(device: &Device, attribute: CUdevice_attribute) -> usize {
    device.attribute(attribute).unwrap_or(0) as usize
}

/// A context's texture and surface objects.
pub struct Textures {
    memory: &'static Memory,
    tenant: Arc<Tenant>,
    slots: Mutex<rank::TextureSlots, Slots>,
    software_sampling: AtomicBool,
}

#[derive(Default)]
struct Slots {
    live: FxHashMap<u64, Description>,
    free: Vec<u64>,
    /// Destroyed objects, oldest first, each with the end of the work that may still read it.
    retired: VecDeque<(u64, Vec<Arc<Marker>>)>,
}

impl Slots {
    fn take(&mut self, memory: &'static Memory, tenant: &Tenant) -> Result<u64> {
        let is_unused = |(_, readers): &mut (u64, Vec<Arc<Marker>>)| {
            readers.iter().all(|reader| reader.is_reached() == Ok(true))
        };
        while let Some((address, _)) = self.retired.pop_front_if(is_unused) {
            self.free.push(address);
        }
        if let Some(address) = self.free.pop() {
            return Ok(address);
        }
        let size = u64::from(TextureObject::SIZE);
        let first = allocation::allocate_device(memory, tenant, (BATCH * size) as usize)?;
        self.free.extend((1..BATCH).rev().map(|index| first + index * size));
        Ok(first)
    }
}

impl Textures {
    pub fn new(memory: &'static Memory, tenant: Arc<Tenant>) -> Self {
        Self { memory, tenant, slots: Mutex::default(), software_sampling: AtomicBool::new(false) }
    }

    /// Makes a texture or a surface object, and gives its handle.
    pub fn create(&self, description: Description) -> Result<u64> {
        let (object, is_usable) = description.encode(self)?;
        ensure(is_usable, Error::NotSupported)?;
        self.memory.capture_modes.unsafe_call()?;
        let (slots, queue) = (&self.slots, self.tenant.device.setup_queue());
        let address = slots.lock().take(self.memory, &self.tenant)?;
        staging::upload(self.memory, queue, address, &object.to_bytes())?;
        queue.finish()?;
        slots.lock().live.insert(address, description);
        Ok(address)
    }

    /// Does not wait: kernels that were launched earlier still find the object.
    pub fn destroy(&self, handle: u64) -> Result {
        self.memory.capture_modes.unsafe_call()?;
        let readers = self.tenant.markers()?.to_vec();
        let mut slots = self.slots.lock();
        slots.live.remove(&handle).ok_or(Error::InvalidValue)?;
        slots.retired.push_back((handle, readers));
        Ok(())
    }

    pub fn description(&self, handle: u64) -> Result<Description> {
        self.slots.lock().live.get(&handle).copied().ok_or(Error::InvalidValue)
    }

    /// Whether the context has ever had a texture that the texture unit cannot sample. A handle
    /// can reach a kernel by any route, so from then on every kernel must be ready for one.
    pub fn need_software_sampling(&self) -> bool {
        self.software_sampling.load(Ordering::Acquire)
    }

    fn start_software_sampling(&self) {
        self.software_sampling.store(true, Ordering::Release);
    }

    /// Forgets the objects and the arrays of a context whose memory is being freed.
    pub fn clear(&self) {
        let slots = std::mem::take(&mut *self.slots.lock());
        drop(slots);
        self.software_sampling.store(false, Ordering::Release);
        array::forget_all(self.memory, self.tenant.id);
    }
}
