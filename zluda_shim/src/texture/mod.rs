//! Arrays, and the textures and surfaces through which kernels reach them.
//!
//! HIP's own are not used: they have no cubes, and mipmaps only on some systems. An object is a
//! small record in device memory that we fill in, and its handle is the record's address.

pub mod array;
pub mod description;
pub mod format;
pub mod reference;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kernel_compiler::abi::texture::TextureObject;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::description::Description;
use crate::capture;
use crate::context::{CUcontext, Context};
use crate::cuda::CUdevice_attribute;
use crate::device::Device;
use crate::error::{Error, Result, ensure};
use crate::memory::{self, staging};
use crate::stream::Marker;

/// Objects are allocated this many at a time.
const BATCH: u64 = 256;

/// One of the limits that a device reports.
pub fn limit(device: &Device, attribute: CUdevice_attribute) -> usize {
    device.attribute(attribute).unwrap_or(0) as usize
}

/// A context's texture and surface objects.
#[derive(Default)]
pub struct Textures {
    slots: Mutex<Slots>,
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
    fn take(&mut self, context: &Context) -> Result<u64> {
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
        let first = memory::allocate_device(context, (BATCH * size) as usize)?;
        self.free.extend((1..BATCH).rev().map(|index| first + index * size));
        Ok(first)
    }
}

/// Makes a texture or a surface object, and gives its handle.
pub fn create(context: &Context, description: Description) -> Result<u64> {
    let (object, is_usable) = description.encode(context)?;
    ensure(is_usable, Error::NotSupported)?;
    capture::unsafe_call()?;
    let (slots, queue) = (&context.textures.slots, context.setup_queue());
    let address = slots.lock().take(context)?;
    staging::upload(&queue, address, &object.to_bytes())?;
    queue.finish()?;
    slots.lock().live.insert(address, description);
    Ok(address)
}

/// Does not wait: kernels that were launched earlier still find the object.
pub fn destroy(context: &Context, handle: u64) -> Result {
    capture::unsafe_call()?;
    let readers = context.streams.markers()?.to_vec();
    let mut slots = context.textures.slots.lock();
    slots.live.remove(&handle).ok_or(Error::InvalidValue)?;
    slots.retired.push_back((handle, readers));
    Ok(())
}

impl Textures {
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
    pub fn clear(&self, context: CUcontext) {
        let slots = std::mem::take(&mut *self.slots.lock());
        drop(slots);
        self.software_sampling.store(false, Ordering::Release);
        array::forget_all(context);
    }
}
