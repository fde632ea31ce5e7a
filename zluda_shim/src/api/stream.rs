//! Streams, their attributes, and the host functions that they run.

use super::prelude::*;
use crate::base::cuda::*;
use crate::context::{self, CUcontext};
use crate::work::launch::attribute::Value;
use crate::work::{CUstream, Callback, HostFunction, Role, Stream, Work};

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
    stream.required()?.write(Stream::create(&context.streams, role, priority)?.handle)
}

#[export(also = cuStreamDestroy)]
fn cuStreamDestroy_v2(stream: CUstream) -> Result {
    DRIVER.captures.destroy_stream(&*stream.get()?)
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
    device.write(default.resolve(stream)?.tenant.device.ordinal)
}

#[export(per_thread = cuStreamGetCtx_ptsz)]
fn cuStreamGetCtx(stream: CUstream, context: Out<CUcontext>, default: DefaultStream) -> Result {
    context.write(default.resolve(stream)?.tenant.id.into())
}

#[export(per_thread = cuStreamGetCtx_v2_ptsz)]
fn cuStreamGetCtx_v2(
    stream: CUstream,
    context: Out<CUcontext>,
    green: Out<usize>,
    default: DefaultStream,
) -> Result {
    context.write_optional(default.resolve(stream)?.tenant.id.into());
    green.write_optional(0);
    Ok(())
}

#[export(per_thread = cuStreamQuery_ptsz)]
fn cuStreamQuery(stream: CUstream, default: DefaultStream) -> Result {
    let stream = default.resolve(stream)?;
    DRIVER.captures.stream_observed(&stream)?;
    stream.query()
}

#[export(per_thread = cuStreamSynchronize_ptsz)]
fn cuStreamSynchronize(stream: CUstream, default: DefaultStream) -> Result {
    let stream = default.resolve(stream)?;
    DRIVER.captures.stream_observed(&stream)?;
    stream.synchronize()
}

/// The size of a stream attribute's value, in words.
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
    let Value(words) = default.resolve(stream)?.attribute(id);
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
    stream.set_attribute(id, value);
    Ok(())
}

#[export(per_thread = cuStreamCopyAttributes_ptsz)]
fn cuStreamCopyAttributes(to: CUstream, from: CUstream, default: DefaultStream) -> Result {
    let (to, from) = (default.resolve(to)?, default.resolve(from)?);
    valid(to.tenant.id == from.tenant.id).map(|()| to.copy_attributes(&from))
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
    DRIVER.captures.submit(&stream, Work::HostFunction(HostFunction { function, data }))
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
    DRIVER.captures.submit(&target, Work::Callback(Callback { function, stream, data }))
}
