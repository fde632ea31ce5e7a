//! Events.

use super::prelude::*;
use crate::context;
use crate::cuda::*;
use crate::stream::{CUevent, CUstream, DefaultStream, Event, Work};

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
