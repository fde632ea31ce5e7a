//! Streams, events, host functions and stream memory operations.

use super::prelude::*;
use crate::context::{self, CUcontext};
use crate::cuda::*;
use crate::launch::attribute::Value;
use crate::stream::{
    CUevent, CUstream, Callback, Condition, DefaultStream, Event, HostFunction, MemoryOperation,
    Role, Stream, Word, Work,
};

#[export]
fn cuStreamCreate(stream: Out<CUstream>, flags: u32) -> Result {
    cuStreamCreateWithPriority(stream, flags, 0)
}

#[export]
fn cuStreamCreateWithPriority(stream: Out<CUstream>, flags: u32, priority: i32) -> Result {
    let context = context::current()?;
    let role = match flags {
        CU_STREAM_DEFAULT => Role::Blocking,
        CU_STREAM_NON_BLOCKING => Role::NonBlocking,
        _ => return Err(Error::InvalidValue),
    };
    stream.required()?.write(Stream::create(&context, role, priority)?.handle)
}

#[export(also = cuStreamDestroy)]
fn cuStreamDestroy_v2(stream: CUstream) -> Result {
    stream.get()?.destroy()
}

#[export(per_thread = cuStreamGetFlags_ptsz)]
fn cuStreamGetFlags(stream: CUstream, flags: Out<u32>, default: DefaultStream) -> Result {
    flags.write((default.resolve(stream)?.role == Role::NonBlocking).into())
}

#[export(per_thread = cuStreamGetPriority_ptsz)]
fn cuStreamGetPriority(stream: CUstream, priority: Out<i32>, default: DefaultStream) -> Result {
    priority.write(default.resolve(stream)?.queue.priority())
}

#[export(per_thread = cuStreamGetId_ptsz)]
fn cuStreamGetId(stream: CUstream, id: Out<u64>, default: DefaultStream) -> Result {
    id.write(default.resolve(stream)?.id)
}

#[export(per_thread = cuStreamGetDevice_ptsz)]
fn cuStreamGetDevice(stream: CUstream, device: Out<i32>, default: DefaultStream) -> Result {
    device.write(default.resolve(stream)?.context.device.ordinal)
}

#[export(per_thread = cuStreamGetCtx_ptsz)]
fn cuStreamGetCtx(stream: CUstream, context: Out<CUcontext>, default: DefaultStream) -> Result {
    context.write(default.resolve(stream)?.context.handle)
}

#[export(per_thread = cuStreamGetCtx_v2_ptsz)]
fn cuStreamGetCtx_v2(
    stream: CUstream,
    context: Out<CUcontext>,
    green: Out<usize>,
    default: DefaultStream,
) -> Result {
    context.write_optional(default.resolve(stream)?.context.handle);
    green.write_optional(0);
    Ok(())
}

#[export(per_thread = cuStreamQuery_ptsz)]
fn cuStreamQuery(stream: CUstream, default: DefaultStream) -> Result {
    default.resolve(stream)?.query()
}

#[export(per_thread = cuStreamSynchronize_ptsz)]
fn cuStreamSynchronize(stream: CUstream, default: DefaultStream) -> Result {
    default.resolve(stream)?.synchronize()
}

/// The size of a stream attribute's value, in words. All but the priority are hints.
fn attribute_words(id: u32) -> Result<usize> {
    match id {
        CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW => Ok(size_of::<CUaccessPolicyWindow>() / 4),
        CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY
        | CU_LAUNCH_ATTRIBUTE_PRIORITY
        | CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP
        | CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN => Ok(1),
        _ => Err(Error::InvalidValue),
    }
}

#[export(per_thread = cuStreamGetAttribute_ptsz)]
fn cuStreamGetAttribute(
    stream: CUstream,
    id: u32,
    out: Out<u32>,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    let mut unset = Value::default();
    match id {
        CU_LAUNCH_ATTRIBUTE_PRIORITY => unset.0[0] = stream.queue.priority() as u32,
        CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY => unset.0[0] = u32::MAX,
        _ => {}
    }
    let Value(words) = stream.attributes.lock().get(&id).copied().unwrap_or(unset);
    out.write_all(words.into_iter().take(attribute_words(id)?))
}

#[export(per_thread = cuStreamSetAttribute_ptsz)]
fn cuStreamSetAttribute(
    stream: CUstream,
    id: u32,
    words: In<u32>,
    default: DefaultStream,
) -> Result {
    let (stream, count) = (default.resolve(stream)?, attribute_words(id)?);
    let mut value = Value::default();
    value.0[..count].copy_from_slice(words.slice(count)?);
    let is_policy = (CU_SYNC_POLICY_AUTO..=CU_SYNC_POLICY_BLOCKING_SYNC).contains(&value.0[0]);
    valid(id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY || is_policy)?;
    if id == CU_LAUNCH_ATTRIBUTE_PRIORITY {
        stream.queue.set_priority(value.0[0] as i32);
    } else {
        stream.attributes.lock().insert(id, value);
    }
    Ok(())
}

#[export(per_thread = cuStreamCopyAttributes_ptsz)]
fn cuStreamCopyAttributes(to: CUstream, from: CUstream, default: DefaultStream) -> Result {
    let (to, from) = (default.resolve(to)?, default.resolve(from)?);
    valid(to.context.handle == from.context.handle)?;
    let attributes = from.attributes.lock().clone();
    *to.attributes.lock() = attributes;
    to.queue.set_priority(from.queue.priority());
    Ok(())
}

#[export]
fn cuEventCreate(event: Out<CUevent>, flags: u32) -> Result {
    let context = context::current()?;
    event.required()?.write(Event::create(context, flags)?.handle)
}

#[export(also = cuEventDestroy)]
fn cuEventDestroy_v2(event: CUevent) -> Result {
    event.remove().map(drop)
}

#[export(per_thread = cuEventRecord_ptsz)]
fn cuEventRecord(event: CUevent, stream: CUstream, default: DefaultStream) -> Result {
    cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT, default)
}

#[export(per_thread = cuEventRecordWithFlags_ptsz)]
fn cuEventRecordWithFlags(
    event: CUevent,
    stream: CUstream,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let (stream, event) = (default.resolve(stream)?, event.get()?);
    valid(flags & !CU_EVENT_RECORD_EXTERNAL == 0)?;
    ensure(event.context.handle == stream.context.handle, Error::InvalidHandle)?;
    if flags == CU_EVENT_RECORD_DEFAULT
        && let Some(queue) = stream.uncaptured_queue()?
    {
        return event.record(queue);
    }
    stream.submit(Work::RecordEvent { event, external: flags != 0 })
}

#[export(per_thread = cuStreamWaitEvent_ptsz)]
fn cuStreamWaitEvent(
    stream: CUstream,
    event: CUevent,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let (stream, event) = (default.resolve(stream)?, event.get()?);
    valid(flags & !CU_EVENT_WAIT_EXTERNAL == 0)?;
    stream.submit(Work::WaitEvent { event, external: flags != 0 })
}

#[export]
fn cuEventQuery(event: CUevent) -> Result {
    event.get()?.query()
}

#[export]
fn cuEventSynchronize(event: CUevent) -> Result {
    event.get()?.synchronize()
}

#[export(also = cuEventElapsedTime)]
fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: CUevent, end: CUevent) -> Result {
    ensure(!milliseconds.is_null(), Error::InvalidHandle)?;
    milliseconds.write(end.get()?.since(&*start.get()?)?)
}

type HostFn = Option<extern "C" fn(usize)>;
type CallbackFn = Option<extern "C" fn(CUstream, u32, usize)>;

#[export(per_thread = cuLaunchHostFunc_ptsz)]
fn cuLaunchHostFunc(
    stream: CUstream,
    function: HostFn,
    data: usize,
    default: DefaultStream,
) -> Result {
    let (stream, function) = (default.resolve(stream)?, function.ok_or(Error::InvalidValue)?);
    stream.submit(Work::HostFunction(HostFunction { function, data }))
}

/// The mode says whether the thread that runs the function sleeps or spins until then.
#[export(per_thread = cuLaunchHostFunc_v2_ptsz)]
fn cuLaunchHostFunc_v2(
    stream: CUstream,
    function: HostFn,
    data: usize,
    mode: u32,
    default: DefaultStream,
) -> Result {
    valid(mode <= CU_HOST_TASK_SPINWAIT)?;
    cuLaunchHostFunc(stream, function, data, default)
}

#[export(per_thread = cuStreamAddCallback_ptsz)]
fn cuStreamAddCallback(
    stream: CUstream,
    function: CallbackFn,
    data: usize,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let (target, function) = (default.resolve(stream)?, function.ok_or(Error::InvalidValue)?);
    valid(flags == 0)?;
    target.submit(Work::Callback(Callback { function, stream, data }))
}

fn write<T: Into<u64>>(address: u64, value: T, flags: u32) -> Result<MemoryOperation> {
    valid(flags & !CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER == 0)?;
    Ok(MemoryOperation::Write(Word::at::<T>(address)?, value.into()))
}

fn wait<T: Into<u64>>(address: u64, value: T, flags: u32) -> Result<MemoryOperation> {
    Ok(MemoryOperation::Wait(Word::at::<T>(address)?, Condition::from_flags(flags)?, value.into()))
}

#[export(also = cuStreamWriteValue32, per_thread = cuStreamWriteValue32_ptsz, per_thread = cuStreamWriteValue32_v2_ptsz)]
fn cuStreamWriteValue32_v2(
    stream: CUstream,
    address: u64,
    value: u32,
    flags: u32,
    default: DefaultStream,
) -> Result {
    default.resolve(stream)?.submit(Work::MemoryOperations(vec![write(address, value, flags)?]))
}

#[export(also = cuStreamWriteValue64, per_thread = cuStreamWriteValue64_ptsz, per_thread = cuStreamWriteValue64_v2_ptsz)]
fn cuStreamWriteValue64_v2(
    stream: CUstream,
    address: u64,
    value: u64,
    flags: u32,
    default: DefaultStream,
) -> Result {
    default.resolve(stream)?.submit(Work::MemoryOperations(vec![write(address, value, flags)?]))
}

#[export(also = cuStreamWaitValue32, per_thread = cuStreamWaitValue32_ptsz, per_thread = cuStreamWaitValue32_v2_ptsz)]
fn cuStreamWaitValue32_v2(
    stream: CUstream,
    address: u64,
    value: u32,
    flags: u32,
    default: DefaultStream,
) -> Result {
    default.resolve(stream)?.submit(Work::MemoryOperations(vec![wait(address, value, flags)?]))
}

#[export(also = cuStreamWaitValue64, per_thread = cuStreamWaitValue64_ptsz, per_thread = cuStreamWaitValue64_v2_ptsz)]
fn cuStreamWaitValue64_v2(
    stream: CUstream,
    address: u64,
    value: u64,
    flags: u32,
    default: DefaultStream,
) -> Result {
    default.resolve(stream)?.submit(Work::MemoryOperations(vec![wait(address, value, flags)?]))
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
        CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES | CU_STREAM_MEM_OP_ATOMIC_REDUCTION => {
            crate::log::once(
                "a stream can wait for and write values, but not flush or reduce them",
            );
            Err(Error::NotSupported)
        }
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
    stream.submit(Work::MemoryOperations(memory_operations(entries.slice(count as usize)?)?))
}
