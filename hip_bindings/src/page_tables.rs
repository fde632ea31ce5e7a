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

use crate::kfd::{self, Buffer};
use crate::{Device, Error, ErrorKind, Result};

/// Host memory that nothing reads or writes. It is never freed.
fn spare_page(gpu_id: u32) -> io::Result<Buffer> {
    const SIZE: usize = 4096;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // The GPU's addresses are the process's, so this keeps ROCr from choosing the same.
    // SAFETY: with these flags it replaces no mapping.
    match unsafe { libc::mmap(std::ptr::null_mut(), SIZE, libc::PROT_NONE, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        address => Buffer::new(gpu_id, address as u64, SIZE as u64, kfd::HOST_MEMORY),
    }
}

fn map_a_page_again(gpu_id: u32) -> io::Result<()> {
    static PAGES: Mutex<BTreeMap<u32, Buffer>> = Mutex::new(BTreeMap::new());
    let mut pages = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
    let page = match pages.entry(gpu_id) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(spare_page(gpu_id)?),
    };
    page.unmap()?;
    // SAFETY: its address is held for it.
    unsafe { page.set_mapped(gpu_id, true) }
}

pub(crate) fn wait_for(device: Device) -> Result<()> {
    device.kfd_id().and_then(map_a_page_again).map_err(|error| {
        tracing::debug!("cannot map a page through KFD: {error}");
        let name = "the kernel driver did not confirm the mapping";
        Error { kind: ErrorKind::OutOfMemory, call: "hipMemSetAccess", name }
    })
}
