//! Words of memory that a stream writes or waits for.

use guest::log;

use super::prelude::*;
use crate::base::cuda::laid_out_as;
use crate::base::cuda::*;
use crate::base::fault;
use crate::memory::word::{Condition, MemoryOperation, Word};
use crate::work::{CUstream, Work};

fn write<T: Into<u64>>(address: u64, value: T, flags: u32) -> Result<MemoryOperation> {
    valid(flags & !CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER == 0)?;
    Ok(MemoryOperation::Write(Word::at::<T>(&DRIVER.memory, address, true)?, value.into()))
}

fn wait<T: Into<u64>>(address: u64, value: T, flags: u32) -> Result<MemoryOperation> {
    Ok(MemoryOperation::Wait(
        Word::at::<T>(&DRIVER.memory, address, false)?,
        Condition::from_flags(flags)?,
        value.into(),
    ))
}

#[export(also = cuStreamWriteValue32, per_thread = cuStreamWriteValue32_ptsz, per_thread = cuStreamWriteValue32_v2_ptsz)]
fn cuStreamWriteValue32_v2(
    stream: CUstream,
    address: u64,
    value: u32,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    DRIVER.captures.submit(&stream, Work::MemoryOperations(vec![write(address, value, flags)?]))
}

#[export(also = cuStreamWriteValue64, per_thread = cuStreamWriteValue64_ptsz, per_thread = cuStreamWriteValue64_v2_ptsz)]
fn cuStreamWriteValue64_v2(
    stream: CUstream,
    address: u64,
    value: u64,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    DRIVER.captures.submit(&stream, Work::MemoryOperations(vec![write(address, value, flags)?]))
}

#[export(also = cuStreamWaitValue32, per_thread = cuStreamWaitValue32_ptsz, per_thread = cuStreamWaitValue32_v2_ptsz)]
fn cuStreamWaitValue32_v2(
    stream: CUstream,
    address: u64,
    value: u32,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    DRIVER.captures.submit(&stream, Work::MemoryOperations(vec![wait(address, value, flags)?]))
}

#[export(also = cuStreamWaitValue64, per_thread = cuStreamWaitValue64_ptsz, per_thread = cuStreamWaitValue64_v2_ptsz)]
fn cuStreamWaitValue64_v2(
    stream: CUstream,
    address: u64,
    value: u64,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    DRIVER.captures.submit(&stream, Work::MemoryOperations(vec![wait(address, value, flags)?]))
}

/// `CUstreamBatchMemOpParams`, as its waits and writes use it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BatchEntry {
    operation: u32,
    address: u64,
    value: u64,
    flags: u32,
    padding: [u64; 2],
}
laid_out_as!(BatchEntry, CUstreamBatchMemOpParams);

impl BatchEntry {
    /// The entry that gives an operation, as it lies in memory.
    pub fn words_of(operation: &MemoryOperation) -> [u64; 6] {
        let (codes, word, value, flags) = match *operation {
            MemoryOperation::Write(word, value) => {
                ([CU_STREAM_MEM_OP_WRITE_VALUE_32, CU_STREAM_MEM_OP_WRITE_VALUE_64], word, value, 0)
            }
            MemoryOperation::Wait(word, condition, value) => {
                let codes = [CU_STREAM_MEM_OP_WAIT_VALUE_32, CU_STREAM_MEM_OP_WAIT_VALUE_64];
                (codes, word, value, condition as u64)
            }
        };
        [codes[word.size / 8].into(), word.address, value, flags, 0, 0]
    }
}

pub fn memory_operations(entries: &[BatchEntry]) -> Result<Vec<MemoryOperation>> {
    valid((1..=256).contains(&entries.len()))?;
    // Each operation is a barrier already.
    let entries = entries.iter().filter(|entry| entry.operation != CU_STREAM_MEM_OP_BARRIER);
    let convert = |&BatchEntry { operation, address, value, flags, .. }| match operation {
        CU_STREAM_MEM_OP_WAIT_VALUE_32 => wait(address, value as u32, flags),
        CU_STREAM_MEM_OP_WAIT_VALUE_64 => wait(address, value, flags),
        CU_STREAM_MEM_OP_WRITE_VALUE_32 => write(address, value as u32, flags),
        CU_STREAM_MEM_OP_WRITE_VALUE_64 => write(address, value, flags),
        CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES => {
            log::once("a stream cannot flush remote writes");
            Err(Error::NotSupported)
        }
        CU_STREAM_MEM_OP_ATOMIC_REDUCTION => Err(fault::refuse(
            Error::NotSupported,
            "a stream can wait for and write values, but not reduce them; use a kernel",
        )),
        _ => Err(Error::InvalidValue),
    };
    entries.map(convert).collect()
}

#[export(also = cuStreamBatchMemOp, per_thread = cuStreamBatchMemOp_ptsz, per_thread = cuStreamBatchMemOp_v2_ptsz)]
fn cuStreamBatchMemOp_v2(
    stream: CUstream,
    count: u32,
    entries: In<BatchEntry>,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    valid(flags == 0)?;
    DRIVER
        .captures
        .submit(&stream, Work::MemoryOperations(memory_operations(entries.slice(count as usize)?)?))
}
