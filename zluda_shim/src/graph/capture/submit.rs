//! The way into a stream: all work passes here, and either becomes a node or is run.

use std::sync::Arc;

use super::{Capture, Captures, Member, offend, receiver};
use crate::base::error::{Error, Result, ensure, valid};
use crate::graph::Action;
use crate::memory::graph::GraphAllocation;
use crate::memory::pool::{self, Pool};
use crate::memory::transfer::Transfer;
use crate::work::{Event, Record, Role, Stream, Work};

/// When a copy may read its source: `CUmemcpySrcAccessOrder`.
#[derive(Clone, Copy)]
pub enum SourceOrder {
    InStream,
    DuringCall,
    Any,
}

impl Captures {
    /// Captures or runs the work of one of the program's calls.
    pub fn submit(&self, stream: &Stream, work: Work) -> Result {
        self.intercept(stream, work)?.map_or(Ok(()), |work| stream.run(work))
    }

    /// As [`Self::submit`], for a synchronous call. Its wait disturbs no capture in another stream.
    pub fn submit_and_wait(&self, stream: &Stream, work: Work) -> Result {
        self.submit(stream, work)?;
        self.refuse(stream)?;
        stream.finish()
    }

    /// As [`Self::submit`], for a copy that says when its source may be read.
    pub fn submit_copy(&self, stream: &Stream, copy: Transfer, order: SourceOrder) -> Result {
        let (is_read_at_once, work) = (copy.reads_pageable_memory(), Work::Copy(copy));
        match order {
            SourceOrder::InStream => {
                self.intercept(stream, work)?.map_or(Ok(()), |work| stream.replay(work))
            }
            SourceOrder::DuringCall if !is_read_at_once => self.submit_and_wait(stream, work),
            _ => self.submit(stream, work),
        }
    }

    /// `cuMemAllocAsync`: adds an allocation node if the stream is capturing, and otherwise uses
    /// the pool.
    pub fn allocate(&self, stream: &Stream, pool: &Arc<Pool>, size: u64) -> Result<u64> {
        if let Some(mut captures) = self.lock() {
            if let Some((capture, member)) = receiver(&mut captures, stream)? {
                let made = capture.graph.allocation(
                    pool.device,
                    size,
                    &capture.members[member].frontier,
                )?;
                return capture
                    .append(member, Action::Allocate(made.clone()))
                    .map(|_| made.address());
            }
            self.modes.unsafe_call()?;
        }
        pool.allocate(size, &stream.queue)
    }

    /// `cuMemFreeAsync`, likewise.
    pub fn free(&self, stream: &Stream, address: u64) -> Result {
        let memory = self.graphs.memory;
        if let Some(mut captures) = self.lock() {
            if let Some((capture, member)) = receiver(&mut captures, stream)? {
                let freed = GraphAllocation::at(memory, address)?;
                return capture.append(member, Action::Free(freed)).map(drop);
            }
            self.modes.unsafe_call()?;
        }
        pool::free(memory, address, Some(stream.ordered_queue()?))
    }

    /// Sees all work before it runs, and gives back what it does not capture.
    #[inline]
    fn intercept(&self, stream: &Stream, work: Work) -> Result<Option<Work>> {
        if let Work::WaitEvent { event, external: false } = &work {
            return Ok((!self.wait_is_captured(stream, event)?).then_some(work));
        }
        let Some(mut captures) = self.lock() else { return Ok(Some(work)) };
        match receiver(&mut captures, stream)? {
            Some((capture, member)) => capture.take(member, stream, work).map(|()| None),
            None => Ok(Some(work)),
        }
    }

    /// A wait for a captured event adds edges, and draws a stream that is not yet capturing in.
    fn wait_is_captured(&self, stream: &Stream, event: &Event) -> Result<bool> {
        let record = *event.latest.lock();
        let Some(mut captures) = self.lock() else {
            return valid(!matches!(record, Record::Captured { .. })).map(|()| false);
        };
        let own = receiver(&mut captures, stream)?.map(|(capture, _)| capture.id);
        let is_own = |capture: &Capture| Some(capture.id) == own;
        let (id, point) = match record {
            Record::Captured { capture, point } => (capture, point),
            Record::Never => return Ok(own.is_some()),
            Record::Ordinary => {
                return offend(&captures, Error::StreamCaptureIsolation, is_own).map(|()| false);
            }
        };
        let Some(index) = captures.iter().position(|capture| capture.id == id) else {
            return offend(&captures, Error::InvalidValue, is_own).and(Err(Error::InvalidValue));
        };
        if own.is_some_and(|own| own != id) {
            offend(&captures, Error::StreamCaptureMerge, |capture| {
                is_own(capture) || capture.id == id
            })?;
        }
        let capture = &mut captures[index];
        ensure(!capture.terms.are_broken(), Error::StreamCaptureInvalidated)?;
        let frontier = capture.points[point].clone();
        match capture.members.iter_mut().find(|member| member.stream == stream.id) {
            Some(member) => member.follow(&frontier),
            None if stream.role == Role::Legacy => {
                return capture.fail(Error::StreamCaptureImplicit);
            }
            None => capture.members.push(Member::new(stream, frontier)),
        }
        Ok(true)
    }
}
