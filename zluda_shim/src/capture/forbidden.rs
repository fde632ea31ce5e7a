//! The calls that cannot be captured: which captures each of them invalidates.

use std::cell::Cell;

use super::{CAPTURES, Capture, Record, captures, offend, receiver, this_thread};
use crate::context::Context;
use crate::cuda::*;
use crate::error::{Error, Result, valid};
use crate::graph::Graph;
use crate::stream::{Event, Stream};

thread_local! {
    static MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

/// The program is about to do something in a stream that cannot be captured.
pub fn refuse(stream: &Stream) -> Result {
    let Some(mut captures) = captures() else { return Ok(()) };
    receiver(&mut captures, stream)?
        .map_or(Ok(()), |(capture, _)| capture.fail(Error::StreamCaptureUnsupported))
}

/// The program is about to query or wait for a stream.
pub fn stream_observed(stream: &Stream) -> Result {
    refuse(stream).and_then(|()| unsafe_call())
}

/// The program is about to query or wait for an event.
pub fn event_observed(event: &Event) -> Result {
    let id = match *event.capture.0.lock() {
        Record::Captured { capture, .. } => Some(capture),
        _ => None,
    };
    let Some(id) = id else { return unsafe_call() };
    offend(&mut CAPTURES.lock(), Error::CapturedEvent, |capture| capture.id == id)?;
    Err(Error::InvalidValue)
}

/// The program is about to wait for a context.
pub fn context_observed(context: &Context) -> Result {
    let is_in =
        |capture: &Capture| capture.members.iter().any(|member| member.context == context.handle);
    captures().map_or(Ok(()), |mut captures| {
        offend(&mut captures, Error::StreamCaptureUnsupported, is_in)
    })
}

/// The program is about to instantiate a graph.
pub fn graph_observed(graph: &Graph) -> Result {
    let builds = |capture: &Capture| capture.graph.id == graph.id;
    captures().map_or(Ok(()), |mut captures| {
        offend(&mut captures, Error::StreamCaptureUnsupported, builds)
    })
}

/// The program is about to do something that a graph would not repeat, such as allocating.
pub fn unsafe_call() -> Result {
    captures().map_or(Ok(()), |mut captures| forbid_unsafe_call(&mut captures))
}

pub(super) fn forbid_unsafe_call(captures: &mut [Capture]) -> Result {
    let (mode, thread) = (MODE.get(), this_thread());
    offend(captures, Error::StreamCaptureUnsupported, |capture| {
        let modes = [mode, capture.mode];
        modes == [CU_STREAM_CAPTURE_MODE_GLOBAL; 2]
            || (capture.thread == thread && !modes.contains(&CU_STREAM_CAPTURE_MODE_RELAXED))
    })
}

/// Sets this thread's mode, and gives the one before.
pub fn exchange_mode(mode: CUstreamCaptureMode) -> Result<CUstreamCaptureMode> {
    valid(mode <= CU_STREAM_CAPTURE_MODE_RELAXED).map(|()| MODE.replace(mode))
}
