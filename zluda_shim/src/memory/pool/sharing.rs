//! Pools that other processes can open.
//!
//! A pool's descriptor is a file in memory: a header, then one record for each exported block, which
//! names the block's chunk as HIP exports it. The data for a pointer only picks a record.

use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use guest::descriptors::Shortage;
use rustc_hash::FxHashMap;

use super::Pool;
use crate::base::cuda::{CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, laid_out_as};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::lock::{Mutex, rank};
use crate::base::shared_file::{self, Token, bytes_of, words_of};
use crate::device::{ContextId, Device, Uuid, gpu};
use crate::memory::Memory;
use crate::memory::ipc::MemoryHandle;
use crate::memory::provenance::{Allocation, Kind, Source};

const MAGIC: [u8; 16] = *b"cuprite pool 1\0\0";
/// The magic, the pool's token and its device's UUID.
const HEADER: usize = 48;
/// The chunk's handle, then the block's id, offset and size.
const RECORD: usize = 64 + 24;

/// `CUmemPoolPtrExportData`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PointerData {
    pool: Token,
    record: u64,
    block: u64,
    unused: [u64; 4],
}
laid_out_as!(PointerData, CUmemPoolPtrExportData);

pub enum Sharing {
    None,
    /// With the address of the block that each record describes; 0 for a vacant one.
    Exportable {
        file: File,
        token: Token,
        records: Mutex<rank::PoolSharing, Vec<u64>>,
    },
    Imported {
        file: File,
        token: Token,
        chunks: Mutex<rank::PoolSharing, FxHashMap<MemoryHandle, Weak<gpu::Memory>>>,
    },
}

fn place_of(record: u64) -> u64 {
    record.saturating_mul(RECORD as u64).saturating_add(HEADER as u64)
}

impl Sharing {
    pub fn exportable(device: &Device) -> Result<Self> {
        let (file, token) = (shared_file::create(c"cuprite-pool")?, Token::new());
        let header = [MAGIC, token.0, device.uuid.0].concat();
        file.write_all_at(&header, 0).or(Err(Error::OperatingSystem))?;
        Ok(Self::Exportable { file, token, records: Mutex::default() })
    }

    pub fn is_imported(&self) -> bool {
        matches!(self, Self::Imported { .. })
    }

    pub fn handle_types(&self) -> u32 {
        if matches!(self, Self::None) { 0 } else { CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR }
    }

    pub fn descriptor(&self) -> Result<OwnedFd> {
        let Self::Exportable { file, .. } = self else { return Err(Error::InvalidValue) };
        file.try_clone().map(OwnedFd::from).or(Err(Error::OperatingSystem))
    }

    /// Makes the data for a block that is being freed stale.
    pub(super) fn withdraw(&self, address: u64) {
        let Self::Exportable { file, records, .. } = self else { return };
        let mut records = records.lock();
        if let Some(record) = records.iter().position(|&held| held == address) {
            records[record] = 0;
            let _ = file.write_all_at(&[0; RECORD], place_of(record as u64));
        }
    }
}

pub fn import_pool(memory: &'static Memory, descriptor: BorrowedFd) -> Result<Arc<Pool>> {
    let file = File::from(descriptor.try_clone_to_owned().map_err(|error| {
        Shortage::of(&error).map_or(Error::InvalidValue, |_| Error::OperatingSystem)
    })?);
    let mut header = [[0; 16]; HEADER / 16];
    file.read_exact_at(header.as_flattened_mut(), 0).or(Err(Error::InvalidValue))?;
    let [magic, token, uuid] = header;
    valid(magic == MAGIC)?;
    let device = memory.devices.all().iter().find(|device| device.uuid == Uuid(uuid));
    let sharing = Sharing::Imported { file, token: Token(token), chunks: Mutex::default() };
    Pool::new(memory, device.ok_or(Error::InvalidDevice)?, sharing, 0)
}

pub fn export_pointer(memory: &'static Memory, address: u64) -> Result<PointerData> {
    let blocks = memory.pools.blocks.lock();
    let block = blocks.get(&address).ok_or(Error::InvalidValue)?;
    let Sharing::Exportable { file, token, records } = &block.pool.sharing else {
        return Err(Error::InvalidValue);
    };
    let handle = {
        let state = block.pool.state.lock();
        let (chunk, size) = &state.chunks[&block.span.chunk];
        MemoryHandle::of(chunk, block.pool.device, *size)?
    };
    let mut records = records.lock();
    let find = |wanted| records.iter().position(|&held| held == wanted);
    let record = find(address).or_else(|| find(0)).unwrap_or(records.len());
    let place = bytes_of(&[block.entry.id, address - block.span.chunk, block.entry.size]);
    let bytes = [&handle.0[..], &place].concat();
    file.write_all_at(&bytes, place_of(record as u64)).or(Err(Error::OperatingSystem))?;
    match records.get_mut(record) {
        Some(held) => *held = address,
        None => records.push(address),
    }
    Ok(PointerData { pool: *token, record: record as u64, block: block.entry.id, unused: [0; 4] })
}

/// The block is opened on the `current` device, or without one on the pool's.
pub fn import_pointer(pool: &Pool, data: PointerData, current: Option<&Device>) -> Result<u64> {
    let memory = pool.memory;
    let Sharing::Imported { file, token, chunks } = &pool.sharing else {
        return Err(Error::InvalidValue);
    };
    valid(data.pool == *token)?;
    let (mut handle, mut place) = (MemoryHandle([0; 64]), [0; RECORD - 64]);
    let start = place_of(data.record);
    (file.read_exact_at(&mut handle.0, start))
        .and_then(|()| file.read_exact_at(&mut place, start + 64))
        .or(Err(Error::InvalidValue))?;
    let [block, offset, size] = words_of(&place);
    ensure(block == data.block && block != 0, Error::InvalidValue)?;

    let mut chunks = chunks.lock();
    chunks.retain(|_, chunk| chunk.strong_count() > 0);
    let chunk = match chunks.get(&handle).and_then(Weak::upgrade) {
        Some(chunk) => chunk,
        None => Arc::new(handle.open(current.unwrap_or(pool.device))?),
    };
    chunks.insert(handle, Arc::downgrade(&chunk));
    let (handle_types, source) = (pool.sharing.handle_types(), Source::Chunk);
    let kind = Kind::Pool { pool: pool.handle.bits(), handle_types, source };
    let address = chunk.address() + offset;
    memory.enter(memory.provenance.describe(
        kind,
        address,
        size,
        ContextId::NONE,
        pool.device.ordinal,
    ))?;
    memory.pools.imported.lock().insert(address, chunk);
    Ok(address)
}

/// Forgets an imported block, and gives what keeps it mapped.
pub(super) fn detach(memory: &'static Memory, block: &Allocation) -> Option<Arc<gpu::Memory>> {
    let chunk = memory.pools.imported.lock().remove(&block.base)?;
    memory.erase(block).ok().map(|()| chunk)
}
