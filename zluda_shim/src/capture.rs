//! Stream capture: the points at which it steps into the rest of the driver.

use std::sync::Arc;

use crate::context::Context;
use crate::error::Result;
use crate::stream::{Event, Stream, Work};

/// What capture keeps in each stream.
#[derive(Default)]
pub struct StreamState {}

/// What capture keeps in each event.
#[derive(Default)]
pub struct EventState {}

/// Sees all work before it runs, and gives back what it does not capture.
#[inline]
pub fn intercept(_stream: &Arc<Stream>, work: Work) -> Result<Option<Work>> {
    Ok(Some(work))
}

/// The program is about to query or wait for a stream.
pub fn stream_observed(_stream: &Stream) -> Result {
    Ok(())
}

/// The program is about to query or wait for an event.
pub fn event_observed(_event: &Event) -> Result {
    Ok(())
}

/// The program is about to wait for a context.
pub fn context_observed(_context: &Context) -> Result {
    Ok(())
}

/// The program is about to allocate or free memory outside any stream.
pub fn unsafe_call() -> Result {
    Ok(())
}

pub fn stream_destroyed(_stream: &Stream) {}
