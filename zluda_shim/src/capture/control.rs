//! Beginning and ending a capture, and what a program can ask of one in between.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;
use rustc_hash::FxHashSet;

use super::{ANY, CAPTURES, Capture, Member, captures, locate, receiver, this_thread};
use crate::cuda::*;
use crate::error::{Error, Result, ensure, valid};
use crate::graph::{CUgraph, CUgraphNode, Edge, EdgeData, Graph, Owner};
use crate::process;
use crate::stream::{Role, Stream};

/// Starts to capture into a new graph, or into one of the program's, behind some of its nodes.
pub fn begin(
    stream: &Stream,
    mode: CUstreamCaptureMode,
    into: Option<(Arc<Graph>, Vec<Edge>)>,
) -> Result {
    valid(mode <= CU_STREAM_CAPTURE_MODE_RELAXED)?;
    ensure(stream.role != Role::Legacy, Error::StreamCaptureUnsupported)?;
    let mut captures = CAPTURES.lock();
    ensure(locate(&captures, stream).is_none(), Error::IllegalState)?;
    let (graph, frontier) =
        into.map_or_else(|| Graph::create(Owner::Program).map(|new| (new, Vec::new())), Ok)?;
    let mut state = graph.lock();
    ensure(state.owner == Owner::Program, Error::IllegalState)?;
    state.owner = Owner::Capture;
    drop(state);

    let (id, thread, members) =
        (process::unique_id(), this_thread(), vec![Member::new(stream, frontier)]);
    captures.push(Capture {
        id,
        mode,
        thread,
        graph,
        invalidated: false,
        members,
        loose: FxHashSet::default(),
    });
    ANY.store(true, Ordering::Release);
    Ok(())
}

fn remove(mut captures: MutexGuard<Vec<Capture>>, index: usize) -> Capture {
    ANY.store(captures.len() > 1, Ordering::Release);
    captures.swap_remove(index)
}

/// Ends a capture. If that fails, the graph is destroyed, even if it was the program's.
pub fn end(stream: &Stream) -> Result<CUgraph> {
    let mut captures = CAPTURES.lock();
    let (index, member) = locate(&captures, stream).ok_or(Error::IllegalState)?;
    if member != 0 {
        return captures[index].fail(Error::StreamCaptureUnmatched);
    }
    let Capture { mode, thread, graph, invalidated, members, mut loose, .. } =
        remove(captures, index);
    members[0].frontier.iter().for_each(|edge| _ = loose.remove(&edge.node));
    let verdict = ensure(
        mode == CU_STREAM_CAPTURE_MODE_RELAXED || thread == this_thread(),
        Error::StreamCaptureWrongThread,
    )
    .and(ensure(!invalidated, Error::StreamCaptureInvalidated))
    .and(ensure(loose.is_empty(), Error::StreamCaptureUnjoined));
    graph.lock().owner = Owner::Program;
    verdict.map(|()| graph.handle).inspect_err(|_| graph.dismantle())
}

pub fn stream_destroyed(stream: &Stream) {
    let Some(mut captures) = captures() else { return };
    match locate(&captures, stream) {
        Some((index, 0)) => remove(captures, index).graph.dismantle(),
        Some((index, member)) => drop(captures[index].members.remove(member)),
        None => {}
    }
}

/// What `cuStreamGetCaptureInfo` tells. The arrays last until the stream's next query.
pub struct Status {
    pub invalidated: bool,
    pub id: u64,
    pub graph: CUgraph,
    pub nodes: *const CUgraphNode,
    pub data: *const EdgeData,
    pub count: usize,
    pub has_data: bool,
}

/// `None` if the stream is not capturing.
pub fn status(stream: &Stream) -> Result<Option<Status>> {
    let Some(mut captures) = captures() else { return Ok(None) };
    ensure(
        !captures.iter().any(|capture| capture.is_implicit_in(stream)),
        Error::StreamCaptureImplicit,
    )?;
    let Some((index, member)) = locate(&captures, stream) else { return Ok(None) };
    let Capture { id, graph, invalidated, members, .. } = &mut captures[index];
    let (Member { frontier, lent, .. }, state) = (&mut members[member], graph.lock());
    let now = frontier.iter().map(|edge| (state.nodes[&edge.node].handle, edge.data)).unzip();
    // Asking again must not move arrays that the program still holds.
    if *lent != now {
        *lent = now;
    }
    let (nodes, data) = &*lent;
    Ok(Some(Status {
        invalidated: *invalidated,
        id: *id,
        graph: graph.handle,
        nodes: nodes.as_ptr(),
        data: data.as_ptr(),
        count: nodes.len(),
        has_data: data.iter().any(|data| *data != EdgeData::default()),
    }))
}

/// Adds to the dependencies of a stream's next node, or replaces them.
pub fn depend_on(
    stream: &Stream,
    replace: bool,
    edges: impl FnOnce(&Graph) -> Result<Vec<Edge>>,
) -> Result {
    let mut captures = CAPTURES.lock();
    let (capture, member) = receiver(&mut captures, stream)?.ok_or(Error::IllegalState)?;
    let (edges, member) = (edges(&capture.graph)?, &mut capture.members[member]);
    if replace {
        member.frontier.drain(..).for_each(|edge| _ = capture.loose.remove(&edge.node));
    }
    member.follow(&edges);
    Ok(())
}
