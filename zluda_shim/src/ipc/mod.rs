//! Sharing memory and events with other processes.

mod event;

use std::ffi::CStr;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::os::fd::FromRawFd;

use hip_bindings::IpcHandle;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

pub use self::event::{EventHandle, SharedEvent};
use crate::context::Context;
use crate::cuda::laid_out_as;
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::memory::provenance::{self, Allocation, Kind};
use crate::{gpu, memory};

/// `CUipcMemHandle`: HIP's handle, then the size, the exporter and a checksum. HIP trusts whatever
/// it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct MemoryHandle(pub [u8; 64]);
laid_out_as!(MemoryHandle, CUipcMemHandle);

const SIZE: Range<usize> = IpcHandle::SIZE..IpcHandle::SIZE + 5;
/// Linux's process ids are below 2^22.
const PROCESS: Range<usize> = SIZE.end..SIZE.end + 3;
const CHECKSUM: Range<usize> = PROCESS.end..64;

impl MemoryHandle {
    pub fn of(memory: &gpu::Memory, size: u64) -> Result<Self> {
        let mut handle = Self([0; 64]);
        handle.0[..IpcHandle::SIZE].copy_from_slice(&memory.export()?.0);
        handle.set(SIZE, size);
        handle.set(PROCESS, std::process::id().into());
        handle.set(CHECKSUM, handle.checksum());
        Ok(handle)
    }

    pub fn open(&self, device: &Device) -> Result<gpu::Memory> {
        valid(self.get(SIZE) > 0 && self.get(CHECKSUM) == self.checksum())?;
        ensure(self.get(PROCESS) != std::process::id().into(), Error::InvalidContext)?;
        let handle = IpcHandle(std::array::from_fn(|index| self.0[index]));
        // SAFETY: the checksum shows that `of` made it.
        gpu::Memory::new(unsafe { device.gpu.import(&handle) })
    }

    fn get(&self, field: Range<usize>) -> u64 {
        self.0[field].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    fn set(&mut self, field: Range<usize>, value: u64) {
        self.0[field].iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }

    fn checksum(&self) -> u64 {
        (FxBuildHasher.hash_one(&self.0[..CHECKSUM.start]) as u32).into()
    }
}

struct Opened {
    handle: MemoryHandle,
    entry: Allocation,
    count: u32,
}

/// Opening a handle again gives the same address, and needs a close of its own.
static OPENED: Mutex<Vec<Opened>> = Mutex::new(Vec::new());

/// A handle for the whole allocation that holds an address.
pub fn export_memory(address: u64) -> Result<MemoryHandle> {
    let found = provenance::find(address).filter(|found| found.kind == Kind::Device);
    let found = found.ok_or(Error::InvalidValue)?;
    memory::with_backing(&found, |memory| MemoryHandle::of(memory, found.size))
}

pub fn open_memory(context: &Context, handle: MemoryHandle) -> Result<u64> {
    let mut opened = OPENED.lock();
    // A context closes what it has opened when it is destroyed.
    opened.retain(|known| {
        provenance::find(known.entry.base).is_some_and(|now| now.id == known.entry.id)
    });
    if let Some(known) = opened.iter_mut().find(|known| known.handle == handle) {
        known.count += 1;
        return Ok(known.entry.base);
    }
    let address = memory::allocate(context, Kind::Imported, handle.get(SIZE) as usize, |device| {
        handle.open(device)
    })?;
    opened.extend(provenance::find(address).map(|entry| Opened { handle, entry, count: 1 }));
    Ok(address)
}

pub fn close_memory(address: u64) -> Result {
    let mut opened = OPENED.lock();
    let id = provenance::find(address).filter(|found| found.base == address).map(|found| found.id);
    let index =
        opened.iter().position(|known| Some(known.entry.id) == id).ok_or(Error::InvalidValue)?;
    opened[index].count -= 1;
    if opened[index].count > 0 {
        return Ok(());
    }
    opened.swap_remove(index);
    drop(opened);
    memory::release(address, |kind| kind == Kind::Imported)
}

/// Tells one shared object from all others, those of processes that have ended included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Token(pub [u8; 16]);

impl Token {
    pub fn new() -> Self {
        let half = || u128::from(RandomState::new().hash_one(std::process::id()));
        Self((half() << 64 | half()).to_le_bytes())
    }
}

/// A file that has no name, and so leaves nothing behind.
pub fn memory_file(label: &CStr) -> Result<File> {
    // SAFETY: the label is a C string.
    match unsafe { libc::memfd_create(label.as_ptr(), libc::MFD_CLOEXEC) } {
        ..0 => Err(Error::OperatingSystem),
        // SAFETY: the descriptor is new, and ours alone.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words_of<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}
