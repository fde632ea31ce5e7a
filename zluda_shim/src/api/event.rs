//! Events.

use std::sync::Arc;

use super::prelude::*;
use crate::base::cuda::*;
use crate::context;
use crate::work::{CUevent, CUstream, Event, Work};

#[export]
fn cuEventCreate(event: Out<CUevent>, flags: u32) -> Result {
    let context = context::current()?;
    event.required()?.write(Event::create(&context.streams, flags)?.handle)
}

#[export(also = cuEventDestroy)]
fn cuEventDestroy_v2(event: CUevent) -> Result {
    DRIVER.scheduler.events.remove(event).map(drop)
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
    ensure(event.tenant.id == stream.tenant.id, Error::InvalidHandle)?;
    if flags == CU_EVENT_RECORD_DEFAULT
        && let Some(queue) = stream.uncaptured_queue(&DRIVER.capture_modes)?
    {
        return event.record(queue);
    }
    DRIVER.captures.submit(&stream, Work::RecordEvent { event, external: flags != 0 })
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
    DRIVER.captures.submit(&stream, Work::WaitEvent { event, external: flags != 0 })
}

/// An event that the program may query or wait for now.
fn observed(event: Arc<Event>) -> Result<Arc<Event>> {
    DRIVER.captures.event_observed(&event).map(|()| event)
}

#[export]
fn cuEventQuery(event: CUevent) -> Result {
    observed(event.get()?)?.query()
}

#[export]
fn cuEventSynchronize(event: CUevent) -> Result {
    observed(event.get()?)?.synchronize()
}

#[export(also = cuEventElapsedTime)]
fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: CUevent, end: CUevent) -> Result {
    ensure(!milliseconds.is_null(), Error::InvalidHandle)?;
    let (end, start) = (end.get()?, observed(start.get()?)?);
    milliseconds.write(observed(end)?.since(&start)?)
}
