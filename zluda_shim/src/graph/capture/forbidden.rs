//! The calls that cannot be captured: which captures each of them invalidates.

use super::{Capture, Captures, offend, receiver};
use crate::base::error::{Error, Result};
use crate::base::fault;
use crate::device::ContextId;
use crate::graph::Graph;
use crate::work::{Event, Record, Stream};

impl Captures {
    /// The program is about to do something in a stream that cannot be captured.
    pub fn refuse(&self, stream: &Stream) -> Result {
        let Some(mut captures) = self.lock() else { return Ok(()) };
        receiver(&mut captures, stream)?
            .map_or(Ok(()), |(capture, _)| capture.fail(Error::StreamCaptureUnsupported))
    }

    /// The program is about to query or wait for a stream.
    pub fn stream_observed(&self, stream: &Stream) -> Result {
        self.refuse(stream).and_then(|()| self.modes.unsafe_call())
    }

    /// The program is about to query or wait for an event. After a fault it is told of that
    /// instead.
    #[inline]
    pub fn event_observed(&self, event: &Event) -> Result {
        fault::check()?;
        let latest = *event.latest.lock();
        let Record::Captured { capture: id, .. } = latest else { return self.modes.unsafe_call() };
        offend(&self.all.lock(), Error::CapturedEvent, |capture| capture.id == id)?;
        Err(Error::InvalidValue)
    }

    /// The program is about to wait for a context.
    pub fn context_observed(&self, context: ContextId) -> Result {
        self.forbid(|capture| capture.members.iter().any(|member| member.context == context))
    }

    /// The program is about to instantiate a graph.
    pub fn graph_observed(&self, graph: &Graph) -> Result {
        self.forbid(|capture| capture.graph.id == graph.id)
    }

    fn forbid(&self, offended: impl Fn(&Capture) -> bool) -> Result {
        self.lock()
            .map_or(Ok(()), |captures| offend(&captures, Error::StreamCaptureUnsupported, offended))
    }
}
