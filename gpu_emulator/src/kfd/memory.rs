//! Buffers: what the runtime allocates, and then maps into GPUs' address spaces.

use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::abi::{Allocate, MEMORY_USERPTR, MEMORY_VRAM, MEMORY_WRITABLE};
use super::arena::{self, Arena, FileIdentity, PAGE};
use super::{Errno, INVALID};
use crate::gpu::{AddressSpace, Mapping};
use crate::models::Model;

const NO_MEMORY: Errno = Errno(libc::ENOMEM);

enum Storage {
    /// The process's own memory, at this address.
    User(usize),
    /// Arena pages at this offset, and for VRAM the count of free bytes that they came from.
    Arena(&'static Arena, u64, Option<Arc<AtomicU64>>),
}

/// An allocation. It lives until it is freed, unmapped and no longer imported.
pub struct Buffer {
    pub handle: u32,
    pub size: u64,
    /// The GPU address that the runtime chose; 0 for the virtual-memory API, which maps it later.
    pub address: u64,
    writable: bool,
    storage: Storage,
}

impl Buffer {
    pub fn mmap_offset(&self) -> u64 {
        match self.storage {
            Storage::User(_) => 0,
            Storage::Arena(_, offset, _) => offset,
        }
    }

    /// Makes a part of the buffer appear at a GPU address.
    pub fn map(
        self: &Arc<Self>,
        space: &AddressSpace,
        address: u64,
        offset: u64,
        size: u64,
        writable: bool,
    ) -> Result<(), Errno> {
        if address == 0 || offset.checked_add(size).is_none_or(|end| end > self.size) {
            return Err(INVALID);
        }
        let (host, system) = match &self.storage {
            Storage::User(host) => (*host, true),
            Storage::Arena(arena, start, vram) => (arena.host_address(*start), vram.is_none()),
        };
        let mapping = Mapping {
            size,
            host: host + offset as usize,
            writable: writable && self.writable,
            system,
            _owner: Some(self.clone()),
        };
        // SAFETY: the mapping keeps arena pages alive, and the runtime keeps user memory mapped for
        // as long as it is registered.
        unsafe { space.map(address, mapping) };
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Storage::Arena(arena, offset, vram) = &self.storage {
            arena.release(*offset, self.size);
            vram.as_ref().map(|free| free.fetch_add(self.size, Relaxed));
        }
    }
}

pub struct Memory {
    arena: &'static Arena,
    free_vram: Vec<Arc<AtomicU64>>,
    next_handle: AtomicU32,
    buffers: Mutex<FxHashMap<u64, Arc<Buffer>>>,
    exported: Mutex<FxHashMap<FileIdentity, Weak<Buffer>>>,
}

impl Memory {
    pub fn new(arena: &'static Arena, gpus: &[&Model]) -> Memory {
        Memory {
            arena,
            free_vram: gpus.iter().map(|gpu| Arc::new(gpu.vram_bytes().into())).collect(),
            next_handle: AtomicU32::new(1),
            buffers: Mutex::default(),
            exported: Mutex::default(),
        }
    }

    pub fn allocate(&self, gpu: usize, request: &Allocate) -> Result<Arc<Buffer>, Errno> {
        let size = request.size.checked_next_multiple_of(PAGE).filter(|&size| size > 0);
        let size = size.ok_or(INVALID)?;
        let is_vram = request.flags & MEMORY_VRAM != 0;
        let storage = if request.flags & MEMORY_USERPTR != 0 {
            Storage::User(resident_user_memory(request.mmap_offset, size)?)
        } else {
            let vram = is_vram.then_some(self.free_vram.get(gpu).ok_or(INVALID)?);
            let offset = self.arena.reserve(size).ok_or(NO_MEMORY)?;
            let take = |free: u64| free.checked_sub(size);
            if vram.is_some_and(|free| free.fetch_update(Relaxed, Relaxed, take).is_err()) {
                self.arena.release(offset, size);
                return Err(NO_MEMORY);
            }
            Storage::Arena(self.arena, offset, vram.cloned())
        };
        let buffer = Arc::new(Buffer {
            handle: self.next_handle.fetch_add(1, Relaxed),
            size,
            address: request.address,
            writable: request.flags & MEMORY_WRITABLE != 0,
            storage,
        });
        if is_vram {
            self.arena.fill_with_junk(buffer.mmap_offset(), size)?;
        }
        self.buffers.lock().insert(buffer.handle.into(), buffer.clone());
        Ok(buffer)
    }

    /// Withdraws a handle, and returns its buffer for unmapping.
    pub fn free(&self, handle: u64) -> Result<Arc<Buffer>, Errno> {
        self.buffers.lock().remove(&handle).ok_or(INVALID)
    }

    pub fn buffer(&self, handle: u64) -> Result<Arc<Buffer>, Errno> {
        self.buffers.lock().get(&handle).cloned().ok_or(INVALID)
    }

    pub fn free_vram(&self, gpu: usize) -> Result<u64, Errno> {
        Ok(self.free_vram.get(gpu).ok_or(INVALID)?.load(Relaxed))
    }

    /// A descriptor that stands for the buffer within this process.
    pub fn export(&self, handle: u64) -> Result<RawFd, Errno> {
        let buffer = Arc::downgrade(&self.buffer(handle)?);
        let token = arena::memory_file()?;
        let mut exported = self.exported.lock();
        exported.retain(|_, buffer| buffer.strong_count() > 0);
        exported.insert(arena::identity(token.as_raw_fd()).ok_or(INVALID)?, buffer);
        Ok(token.into_raw_fd())
    }

    pub fn import(&self, descriptor: RawFd) -> Result<Arc<Buffer>, Errno> {
        let identity = arena::identity(descriptor).ok_or(Errno(libc::EBADF))?;
        self.exported.lock().get(&identity).and_then(Weak::upgrade).ok_or(INVALID)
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
