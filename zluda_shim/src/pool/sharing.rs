//! Pools that other processes can open.
//!
//! A pool's descriptor is a file in memory: a header, then one record for each exported block, which
//! names the block's chunk as HIP exports it. The data for a pointer only picks a record.

use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock, Weak};

use dashmap::DashMap;
use guest::descriptors::Shortage;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{BLOCKS, Pool};
use crate::context::{self, CUcontext};
use crate::cuda::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
use crate::cuda::laid_out_as;
use crate::device::{self, Device, Uuid};
use crate::error::{Error, Result, ensure, valid};
use crate::gpu;
use crate::ipc::{self, MemoryHandle, Token, bytes_of, words_of};
use crate::memory::provenance::{self, Allocation, Kind, Source};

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
        records: Mutex<Vec<u64>>,
    },
    Imported {
        file: File,
        token: Token,
        chunks: Mutex<FxHashMap<MemoryHandle, Weak<gpu::Memory>>>,
    },
}

/// The chunk of each imported block, by the block's address.
static IMPORTED: LazyLock<DashMap<u64, Arc<gpu::Memory>>> = LazyLock::new(DashMap::new);

fn place_of(record: u64) -> u64 {
    record.saturating_mul(RECORD as u64).saturating_add(HEADER as u64)
}

impl Sharing {
    pub fn exportable(device: &Device) -> Result<Self> {
        let (file, token) = (ipc::memory_file(c"cuprite-pool")?, Token::new());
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

pub fn import_pool(descriptor: BorrowedFd) -> Result<Arc<Pool>> {
    let file = File::from(descriptor.try_clone_to_owned().map_err(|error| {
        Shortage::of(&error).map_or(Error::InvalidValue, |_| Error::OperatingSystem)
    })?);
    let mut header = [[0; 16]; HEADER / 16];
    file.read_exact_at(header.as_flattened_mut(), 0).or(Err(Error::InvalidValue))?;
    let [magic, token, uuid] = header;
    valid(magic == MAGIC)?;
    let device = device::all().iter().find(|device| device.uuid == Uuid(uuid));
    let sharing = Sharing::Imported { file, token: Token(token), chunks: Mutex::default() };
    Pool::new(device.ok_or(Error::InvalidDevice)?, sharing, 0)
}

pub fn export_pointer(address: u64) -> Result<PointerData> {
    let block = BLOCKS.get(&address).ok_or(Error::InvalidValue)?;
    let Sharing::Exportable { file, token, records } = &block.pool.sharing else {
        return Err(Error::InvalidValue);
    };
    let handle = {
        let state = block.pool.state.lock();
        let (chunk, size) = &state.chunks[&block.span.chunk];
        MemoryHandle::of(chunk, *size)?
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

pub fn import_pointer(pool: &Pool, data: PointerData) -> Result<u64> {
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
        None => {
            Arc::new(handle.open(context::top().map_or(pool.device, |context| context.device))?)
        }
    };
    chunks.insert(handle, Arc::downgrade(&chunk));
    let (handle_types, source) = (pool.sharing.handle_types(), Source::Chunk);
    let kind = Kind::Pool { pool: pool.handle.bits(), handle_types, source };
    let address = chunk.address() + offset;
    provenance::insert(Allocation::new(kind, address, size, CUcontext::NULL, pool.device.ordinal))?;
    IMPORTED.insert(address, chunk);
    Ok(address)
}

/// Forgets an imported block, and gives what keeps it mapped.
pub(super) fn detach(block: &Allocation) -> Option<Arc<gpu::Memory>> {
    let (_, chunk) = IMPORTED.remove(&block.base)?;
    provenance::remove(block).ok().map(|()| chunk)
}
