//! Buffers: what the runtime allocates or imports, and then maps into GPUs' address spaces.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::abi::{Allocate, MEMORY_USERPTR, MEMORY_VRAM, MEMORY_WRITABLE};
use super::arena::{self, Arena, PAGE, View};
use super::sharing::{Label, Place, Share};
use super::topology::gpu_index;
use super::{Errno, INVALID, usage};
use crate::family::Model;
use crate::gpu::{self, AddressSpace, Gpu, Mapping};

const NO_MEMORY: Errno = Errno(libc::ENOMEM);

enum Storage {
    /// The process's own memory, at this address.
    User(usize),
    /// Pages of our arena, at this offset.
    Own(&'static Memory, u64),
    /// Pages that another process allocated.
    Imported(Share, View),
}

/// An allocation. It lives until it is freed, unmapped and no longer imported.
pub struct Buffer {
    pub label: Label,
    storage: Storage,
}

impl Buffer {
    /// Where the device files map it for the CPU; 0 if they do not.
    pub fn mmap_offset(&self) -> u64 {
        match self.storage {
            Storage::Own(_, offset) => offset,
            Storage::User(_) | Storage::Imported(..) => 0,
        }
    }

    pub fn host_address(&self) -> usize {
        match &self.storage {
            Storage::User(address) => *address,
            Storage::Own(memory, offset) => memory.arena.host_address(*offset),
            Storage::Imported(_, view) => view.address(),
        }
    }

    /// Makes a part of the buffer appear at a GPU address.
    pub fn map(
        self: &Arc<Self>,
        space: &AddressSpace,
        address: u64,
        offset: u64,
        size: u64,
    ) -> Result<(), Errno> {
        if address == 0 || offset.checked_add(size).is_none_or(|end| end > self.label.size) {
            return Err(INVALID);
        }
        let mapping = Mapping {
            borrowed: false,
            size,
            host: self.host_address() + offset as usize,
            writable: self.label.flags & MEMORY_WRITABLE != 0,
            system: self.label.flags & MEMORY_VRAM == 0,
            _owner: Some(self.clone()),
        };
        // SAFETY: the mapping keeps arena pages alive, and the runtime keeps user memory mapped for
        // as long as it is registered.
        unsafe { space.map(address, mapping) };
        Ok(())
    }

    /// Lets other processes import it.
    pub fn export(self: &Arc<Self>) -> Result<Place<'_>, Errno> {
        match &self.storage {
            Storage::User(_) => Err(Errno(libc::EPERM)),
            Storage::Imported(share, _) => Ok(share.place()),
            &Storage::Own(memory, offset) => {
                let mut exported = memory.exported.lock();
                memory.place(offset).set_label(self.label)?;
                exported.insert(offset, Arc::downgrade(self));
                Ok(memory.place(offset))
            }
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Storage::Own(memory, offset) = self.storage else { return };
        if memory.exported.lock().remove(&offset).is_some() {
            memory.lingering.lock().push((offset, self.label));
        } else {
            memory.release(offset, self.label);
        }
        memory.collect();
    }
}

/// What a handle stands for.
#[derive(Clone)]
pub struct Placed {
    pub buffer: Arc<Buffer>,
    /// The GPU address that the runtime chose; 0 for the virtual-memory API, which maps it later.
    pub address: u64,
    /// A bit for each GPU for which it is mapped. Other buffers may use the address meanwhile.
    users: Arc<AtomicU64>,
}

impl Placed {
    pub fn map(&self, gpu: &Gpu) -> Result<(), Errno> {
        let size = self.buffer.label.size;
        if self.address.saturating_add(size - 1) > gpu.model.family.geometry.last_address() {
            return Err(INVALID);
        }
        self.buffer.map(&gpu.space, self.address, 0, size)?;
        self.users.fetch_or(1 << gpu.index, Relaxed);
        Ok(())
    }

    pub fn unmap(&self, gpu: &Gpu) {
        if self.users.fetch_and(!(1 << gpu.index), Relaxed) & 1 << gpu.index != 0 {
            gpu.space.unmap(self.address, self.buffer.label.size);
        }
    }
}

pub struct Memory {
    pub(super) arena: Arena,
    /// For each GPU, the bytes in use and the bytes that there are.
    vram: Vec<(Mutex<u64>, u64)>,
    next_handle: AtomicU64,
    handles: Mutex<FxHashMap<u64, Placed>>,
    /// By offset.
    exported: Mutex<BTreeMap<u64, Weak<Buffer>>>,
    /// Exported buffers that we have freed and others may still hold, with their offsets.
    lingering: Mutex<Vec<(u64, Label)>>,
    /// The addresses at which the runtime maps scratch.
    scratch: Mutex<Vec<Range<u64>>>,
}

impl Memory {
    pub fn new(arena: Arena, gpus: &[&Model]) -> Memory {
        Memory {
            arena,
            vram: gpus.iter().map(|gpu| (Mutex::new(0), gpu.vram_bytes())).collect(),
            next_handle: AtomicU64::new(1),
            handles: Mutex::default(),
            exported: Mutex::default(),
            lingering: Mutex::default(),
            scratch: Mutex::default(),
        }
    }

    /// Notes where a GPU's 4 GiB of scratch addresses begin.
    pub fn note_scratch(&self, start: u64) {
        self.scratch.lock().push(start..start + (1 << 32));
    }

    pub fn allocate(&'static self, request: &Allocate) -> Result<Arc<Buffer>, Errno> {
        let size = request.size.checked_next_multiple_of(PAGE).filter(|&size| size > 0);
        let (size, &Allocate { gpu_id, flags, .. }) = (size.ok_or(INVALID)?, request);
        let label = Label { size, gpu_id, flags, serial: gpu::nanoseconds() as u32 };
        let (_, total) = self.vram.get(gpu_index(gpu_id)).ok_or(INVALID)?;
        if flags & MEMORY_USERPTR != 0 {
            let storage = Storage::User(resident_user_memory(request.mmap_offset, size)?);
            return Ok(Arc::new(Buffer { label, storage }));
        }
        self.collect();
        let offset = self.arena.reserve(size).ok_or(NO_MEMORY)?;
        let is_vram = flags & MEMORY_VRAM != 0;
        let take = |used: u64| used.checked_add(size).filter(|used| used <= total);
        if is_vram && self.update_vram(gpu_id, take).is_none() {
            self.arena.release(offset, size);
            return Err(NO_MEMORY);
        }
        let buffer = Arc::new(Buffer { label, storage: Storage::Own(self, offset) });
        // Waves keep their scratch elsewhere, so junk there would be wasted.
        if is_vram && !self.scratch.lock().iter().any(|range| range.contains(&request.address)) {
            self.arena.fill_with_junk(offset, size)?;
        }
        Ok(buffer)
    }

    pub fn import(&self, share: Share) -> Result<Arc<Buffer>, Errno> {
        let Place { file, offset } = share.place();
        // The virtual-memory API imports its own buffer for every mapping. Those need no descriptor.
        if self.arena.is(file.as_raw_fd())
            && let Some(own) = self.exported.lock().get(&offset).and_then(Weak::upgrade)
        {
            return Ok(own);
        }
        let label = share.place().label()?;
        let view = share.view(label.size)?;
        Ok(Arc::new(Buffer { label, storage: Storage::Imported(share, view) }))
    }

    pub fn new_handle(&self, buffer: Arc<Buffer>, address: u64) -> u64 {
        let handle = self.next_handle.fetch_add(1, Relaxed);
        self.handles.lock().insert(handle, Placed { buffer, address, users: Arc::default() });
        handle
    }

    pub fn find(&self, handle: u64) -> Result<Placed, Errno> {
        self.handles.lock().get(&handle).cloned().ok_or(INVALID)
    }

    /// Withdraws a handle, and returns its buffer for unmapping.
    pub fn free(&self, handle: u64) -> Result<Placed, Errno> {
        self.handles.lock().remove(&handle).ok_or(INVALID)
    }

    pub fn free_vram(&self, gpu: usize) -> Result<u64, Errno> {
        self.collect();
        let (used, total) = self.vram.get(gpu).ok_or(INVALID)?;
        Ok(total - *used.lock())
    }

    /// Changes the bytes in use on a GPU, unless `change` refuses.
    fn update_vram(&self, gpu_id: u32, change: impl FnOnce(u64) -> Option<u64>) -> Option<()> {
        let mut used = self.vram[gpu_index(gpu_id)].0.lock();
        *used = change(*used)?;
        usage::publish(self.arena.file(), gpu_index(gpu_id), *used);
        Some(())
    }

    fn place(&self, offset: u64) -> Place<'_> {
        Place { file: self.arena.file(), offset }
    }

    /// Releases the lingering buffers that nobody holds any more.
    fn collect(&self) {
        let mut lingering = self.lingering.lock();
        let unwanted = lingering.extract_if(.., |(offset, _)| self.place(*offset).withdraw());
        unwanted.for_each(|(offset, label)| self.release(offset, label));
    }

    fn release(&self, offset: u64, label: Label) {
        self.arena.release(offset, label.size);
        if label.flags & MEMORY_VRAM != 0 {
            self.update_vram(label.gpu_id, |used| Some(used - label.size));
        }
    }
}

/// Refuses a range with holes in it, as the kernel does when it pins the pages.
pub fn resident_user_memory(address: u64, size: u64) -> Result<usize, Errno> {
    // SAFETY: with MS_ASYNC, `msync` only checks that the range is mapped.
    match unsafe { libc::msync(address as *mut _, size as usize, libc::MS_ASYNC) } {
        0 => Ok(address as usize),
        _ => Err(Errno(libc::EFAULT)),
    }
}

/// An offset of the device files at which the CPU gets a bus error.
pub const UNMAPPABLE: u64 = 2 * arena::SIZE;

#[cfg(test)]
mod tests {
    use std::os::fd::{FromRawFd, OwnedFd};

    use super::super::topology::gpu_id;
    use super::*;

    fn model() -> &'static Model {
        Model::named("gfx1030").unwrap()
    }

    fn process() -> &'static Memory {
        Box::leak(Box::new(Memory::new(Arena::new(0).unwrap(), &[model()])))
    }

    fn page_of_vram(memory: &'static Memory) -> Arc<Buffer> {
        let request =
            Allocate { size: PAGE, gpu_id: gpu_id(0), flags: MEMORY_VRAM, ..Allocate::default() };
        memory.allocate(&request).unwrap()
    }

    #[test]
    fn an_exported_buffer_lasts_as_long_as_its_last_holder() {
        let (owner, other) = (process(), process());
        let used = || model().vram_bytes() - owner.free_vram(0).unwrap();
        let buffer = page_of_vram(owner);
        // SAFETY: the buffer is a live page, and `descriptor` gives its result away.
        let descriptor = unsafe {
            *(buffer.host_address() as *mut u32) = 42;
            OwnedFd::from_raw_fd(buffer.export().unwrap().descriptor().unwrap())
        };
        drop(buffer);
        assert_eq!(used(), PAGE);

        let imported = other.import(Share::from_descriptor(descriptor.as_raw_fd()).unwrap());
        let imported = imported.unwrap();
        drop(descriptor);
        assert_eq!(used(), PAGE);
        // SAFETY: the import is a live page.
        assert_eq!(unsafe { *(imported.host_address() as *const u32) }, 42);
        drop(imported);
        assert_eq!(used(), 0);
    }

    #[test]
    fn stale_names_and_other_files_are_refused() {
        let owner = process();
        let name = page_of_vram(owner).export().unwrap().name().unwrap();
        assert!(Share::from_name(name).is_err());
        let successor = page_of_vram(owner);
        let new_name = successor.export().unwrap().name().unwrap();
        assert_eq!(name[..3], new_name[..3]);
        assert!(Share::from_name(name).is_err() && Share::from_name(new_name).is_ok());
        assert!(Share::from_descriptor(tempfile::tempfile().unwrap().as_raw_fd()).is_err());
    }
}
