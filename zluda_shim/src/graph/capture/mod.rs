//! Stream capture: while it lasts, a stream's work becomes nodes of a graph instead of running.
//!
//! One lock covers all captures, and is taken only while there are any. Work reaches us compiled
//! and loaded, and none of that involves the program's streams, so a kernel's first launch can be
//! captured like any other.

mod control;
mod forbidden;
mod submit;

use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use self::submit::SourceOrder;
use super::{Action, CUgraphNode, Edge, EdgeData, Graph, Graphs};
use crate::base::capture_mode::{CaptureModes, Terms};
use crate::base::cuda::*;
use crate::base::error::{Error, Result, ensure};
use crate::base::id::Ids;
use crate::base::lock::{Mutex, MutexGuard, rank};
use crate::device::ContextId;
use crate::work::{Record, Role, Stream, Work};

/// The captures in progress. Every call on a stream or an event asks here first.
pub struct Captures {
    graphs: &'static Graphs,
    /// Has the terms of each, and changes only under `all`.
    modes: &'static CaptureModes,
    all: Mutex<rank::Captures, Vec<Capture>>,
    ids: Ids,
}

impl Captures {
    pub const fn new(graphs: &'static Graphs, modes: &'static CaptureModes) -> Self {
        Self { graphs, modes, all: Mutex::new(Vec::new()), ids: Ids::new() }
    }

    /// `None` if there are none.
    #[inline]
    fn lock(&self) -> Option<MutexGuard<'_, rank::Captures, Vec<Capture>>> {
        self.modes.any().then(|| self.all.lock())
    }
}

struct Capture {
    id: u64,
    terms: Arc<Terms>,
    graph: Arc<Graph>,
    /// The stream in which it began, and those that have joined by waiting for its events.
    members: Vec<Member>,
    /// Captured nodes that nothing follows yet. At the end the first stream must be behind them all.
    loose: FxHashSet<u32>,
    /// What each captured record of an event follows.
    points: Vec<Vec<Edge>>,
}

struct Member {
    stream: u64,
    context: ContextId,
    is_blocking: bool,
    /// What the stream's next node will depend on.
    frontier: Vec<Edge>,
    /// The frontier, as the program was last given it.
    lent: (Vec<CUgraphNode>, Vec<EdgeData>),
}

/// The capture that a stream is in, and its place among the members.
fn locate(captures: &[Capture], stream: &Stream) -> Option<(usize, usize)> {
    captures.iter().enumerate().find_map(|(index, capture)| {
        Some((index, capture.members.iter().position(|member| member.stream == stream.id)?))
    })
}

/// Invalidates the captures that a call offends, and fails if there are any.
fn offend(captures: &[Capture], error: Error, offended: impl Fn(&Capture) -> bool) -> Result {
    let offended = captures.iter().filter(|capture| offended(capture));
    ensure(offended.map(|capture| capture.terms.break_off()).count() == 0, error)
}

impl Member {
    fn new(stream: &Stream, frontier: Vec<Edge>) -> Self {
        let (context, is_blocking) = (stream.tenant.id, stream.is_blocking());
        Self { stream: stream.id, context, is_blocking, frontier, lent: Default::default() }
    }

    fn follow(&mut self, edges: &[Edge]) {
        for edge in edges {
            if !self.frontier.iter().any(|known| known.node == edge.node) {
                self.frontier.push(*edge);
            }
        }
    }
}

impl Capture {
    fn fail<T>(&self, error: Error) -> Result<T> {
        self.terms.break_off();
        Err(error)
    }

    /// Whether work in this stream would have to take turns with captured work.
    fn is_implicit_in(&self, stream: &Stream) -> bool {
        let takes_turns =
            |member: &Member| member.is_blocking && member.context == stream.tenant.id;
        stream.role == Role::Legacy && self.members.iter().any(takes_turns)
    }

    fn append(&mut self, member: usize, action: Action) -> Result<CUgraphNode> {
        let frontier = &mut self.members[member].frontier;
        let (node, handle) = self.graph.add(action, frontier)?;
        frontier.drain(..).for_each(|edge| _ = self.loose.remove(&edge.node));
        frontier.push(Edge { node, data: EdgeData::default() });
        self.loose.insert(node);
        Ok(handle)
    }

    fn take(&mut self, member: usize, stream: &Stream, work: Work) -> Result {
        let streams = match &work {
            Work::RecordEvent { event, external: false } => {
                *event.latest.lock() =
                    Record::Captured { capture: self.id, point: self.points.len() };
                self.points.push(self.members[member].frontier.clone());
                return Ok(());
            }
            _ if super::does_nothing(&work) => return Ok(()),
            Work::RecordEvent { .. } | Work::WaitEvent { .. } | Work::HostFunction(_) => None,
            _ => Some(stream.set.clone()),
        };
        let action = Action::run(work, streams).or_else(|error| self.fail(error))?;
        let has_priority = stream.queue.priority() != 0 && action.launch().is_some();
        let node = self.append(member, action)?;
        if has_priority {
            let id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
            let node = self.graph.graphs.nodes.get(node)?;
            node.with(|node| node.set_attribute(id, stream.attribute(id)))?;
        }
        Ok(())
    }
}

/// The capture that takes a stream's work, if one does.
fn receiver<'a>(
    captures: &'a mut [Capture],
    stream: &Stream,
) -> Result<Option<(&'a mut Capture, usize)>> {
    offend(captures, Error::StreamCaptureImplicit, |capture| capture.is_implicit_in(stream))?;
    let Some((index, member)) = locate(captures, stream) else { return Ok(None) };
    ensure(!captures[index].terms.are_broken(), Error::StreamCaptureInvalidated)?;
    Ok(Some((&mut captures[index], member)))
}
