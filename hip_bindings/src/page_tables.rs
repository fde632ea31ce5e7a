//! Waits until a GPU sees the mappings that were made for it.
//!
//! ROCr maps virtual memory through libdrm. Linux only queues that change to the page tables, and
//! does not flush the compute queues' TLBs, so a kernel can still find what was there before. KFD's
//! own request to map memory waits for its change, which is queued behind all earlier ones, and then
//! flushes them. So we map a page of ours again. HIP has no call that does so and waits for no kernel.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::sync::{Mutex, PoisonError};

use guest::descriptors;

use crate::kfd::Kfd;
use crate::{Device, Error, ErrorKind, Result};

const ALLOCATE: u32 = 0x16;
const MAP: u32 = 0x18;
const UNMAP: u32 = 0x19;

/// `kfd_ioctl_alloc_memory_of_gpu_args`
#[repr(C)]
struct Allocate {
    address: u64,
    size: u64,
    handle: u64,
    mmap_offset: u64,
    gpu_id: u32,
    flags: u32,
}

/// `kfd_ioctl_map_memory_to_gpu_args`, and that for unmapping.
#[repr(C)]
struct Map<'a> {
    handle: u64,
    gpu_ids: &'a u32,
    count: u32,
    done: u32,
}

/// Host memory that nothing reads or writes. It is never freed.
struct Page {
    driver: Kfd,
    gpu_id: u32,
    handle: u64,
    is_mapped: bool,
}

impl Page {
    fn new(device: Device) -> io::Result<Self> {
        const SIZE: usize = 4096;
        const HOST_MEMORY: u32 = 1 << 1;
        let gpu_id = device.gpu_id.ok_or(io::ErrorKind::NotFound)?;
        let driver = Kfd::open()?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // The GPU's addresses are the process's, so this keeps ROCr from choosing the same.
        // SAFETY: with these flags it replaces no mapping.
        let address = match unsafe {
            libc::mmap(std::ptr::null_mut(), SIZE, libc::PROT_NONE, flags, -1, 0)
        } {
            libc::MAP_FAILED => return Err(io::Error::last_os_error()),
            address => address as u64,
        };
        let (size, flags) = (SIZE as u64, HOST_MEMORY);
        let mut request = Allocate { address, size, handle: 0, mmap_offset: 0, gpu_id, flags };
        // SAFETY: that is its structure, and the address is ours.
        unsafe { driver.request(ALLOCATE, &mut request) }?;
        Ok(Self { driver, gpu_id, handle: request.handle, is_mapped: false })
    }

    fn set_mapped(&mut self, mapped: bool) -> io::Result<()> {
        if mapped != self.is_mapped {
            let mut request = Map { handle: self.handle, gpu_ids: &self.gpu_id, count: 1, done: 0 };
            // SAFETY: that is the structure of both, which read one id.
            unsafe { self.driver.request(if mapped { MAP } else { UNMAP }, &mut request) }?;
            self.is_mapped = mapped;
        }
        Ok(())
    }
}

pub(crate) fn wait_for(device: Device) -> Result<()> {
    /// By HIP's number for the GPU.
    static PAGES: Mutex<BTreeMap<i32, Page>> = Mutex::new(BTreeMap::new());
    let failed = |error: io::Error| {
        tracing::debug!("cannot map a page through KFD: {error}");
        let name = "the kernel driver did not confirm the mapping";
        Error { kind: ErrorKind::OutOfMemory, call: "hipMemSetAccess", name }
    };
    let mut pages = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
    let page = match pages.entry(device.index()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let page = descriptors::with_room(1, || Page::new(device));
            let page = page.unwrap_or_else(|shortage| Err(io::Error::other(shortage.to_string())));
            entry.insert(page.map_err(failed)?)
        }
    };
    page.set_mapped(false).and_then(|()| page.set_mapped(true)).map_err(failed)
}
