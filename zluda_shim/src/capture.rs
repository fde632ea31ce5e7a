//! Stream capture: while it lasts, a stream's work becomes nodes of a graph instead of running.
//!
//! One lock covers all captures, and is taken only while there are any. Work reaches us compiled
//! and loaded, and none of that involves the program's streams, so a kernel's first launch can be
//! captured like any other.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;

use crate::context::{CUcontext, Context};
use crate::cuda::*;
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::graph::memory::GraphAllocation;
use crate::graph::{self, Action, CUgraph, CUgraphNode, Edge, EdgeData, Graph, Owner};
use crate::launch::attribute;
use crate::process;
use crate::stream::{Event, Role, Stream, Work};

static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());
static ANY: AtomicBool = AtomicBool::new(false);

thread_local! {
    static MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

struct Capture {
    id: u64,
    mode: CUstreamCaptureMode,
    thread: libc::pthread_t,
    graph: Arc<Graph>,
    invalidated: bool,
    /// The stream in which it began, and those that have joined by waiting for its events.
    members: Vec<Member>,
    /// Captured nodes that nothing follows yet. At the end the first stream must be behind them all.
    loose: FxHashSet<u32>,
}

struct Member {
    stream: u64,
    context: CUcontext,
    is_blocking: bool,
    /// What the stream's next node will depend on.
    frontier: Vec<Edge>,
    /// The frontier, as the program was last given it.
    lent: (Vec<CUgraphNode>, Vec<EdgeData>),
}

/// An event's latest record.
#[derive(Clone, Default)]
enum Record {
    #[default]
    Never,
    Ordinary,
    Captured {
        capture: u64,
        frontier: Vec<Edge>,
    },
}

/// What capture keeps in each event.
#[derive(Default)]
pub struct EventState(Mutex<Record>);

impl EventState {
    /// Notes a record outside any capture.
    #[inline]
    pub fn recorded(&self) {
        *self.0.lock() = Record::Ordinary;
    }
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Whether any stream is capturing.
#[inline]
pub fn any() -> bool {
    ANY.load(Ordering::Acquire)
}

#[inline]
fn captures() -> Option<MutexGuard<'static, Vec<Capture>>> {
    any().then(|| CAPTURES.lock())
}

/// The capture that a stream is in, and its place among the members.
fn locate(captures: &[Capture], stream: &Stream) -> Option<(usize, usize)> {
    captures.iter().enumerate().find_map(|(index, capture)| {
        Some((index, capture.members.iter().position(|member| member.stream == stream.id)?))
    })
}

/// Invalidates the captures that a call offends, and fails if there are any.
fn offend(captures: &mut [Capture], error: Error, offended: impl Fn(&Capture) -> bool) -> Result {
    let offended = captures.iter_mut().filter(|capture| offended(capture));
    ensure(offended.map(|capture| capture.invalidated = true).count() == 0, error)
}

impl Member {
    fn new(stream: &Stream, frontier: Vec<Edge>) -> Self {
        let (context, is_blocking) = (stream.context.handle, stream.is_blocking());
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
    fn fail<T>(&mut self, error: Error) -> Result<T> {
        self.invalidated = true;
        Err(error)
    }

    /// Whether work in this stream would have to take turns with captured work.
    fn is_implicit_in(&self, stream: &Stream) -> bool {
        let takes_turns =
            |member: &Member| member.is_blocking && member.context == stream.context.handle;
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
        let context = match &work {
            Work::RecordEvent { event, external: false } => {
                let frontier = self.members[member].frontier.clone();
                *event.capture.0.lock() = Record::Captured { capture: self.id, frontier };
                return Ok(());
            }
            _ if graph::does_nothing(&work) => return Ok(()),
            Work::RecordEvent { .. } | Work::WaitEvent { .. } | Work::HostFunction(_) => None,
            _ => Some(stream.context.clone()),
        };
        let action = Action::run(work, context).or_else(|error| self.fail(error))?;
        let has_priority = stream.queue.priority() != 0 && action.launch().is_some();
        let node = self.append(member, action)?;
        if has_priority {
            let mut priority = attribute::Value::default();
            priority.0[0] = stream.queue.priority() as u32;
            node.get()?
                .with(|node| Ok(node.attributes.insert(CU_LAUNCH_ATTRIBUTE_PRIORITY, priority)))?;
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
    ensure(!captures[index].invalidated, Error::StreamCaptureInvalidated)?;
    Ok(Some((&mut captures[index], member)))
}

/// Sees all work before it runs, and gives back what it does not capture.
#[inline]
pub fn intercept(stream: &Arc<Stream>, work: Work) -> Result<Option<Work>> {
    if let Work::WaitEvent { event, external: false } = &work {
        return Ok((!wait_is_captured(stream, event)?).then_some(work));
    }
    let Some(mut captures) = captures() else { return Ok(Some(work)) };
    match receiver(&mut captures, stream)? {
        Some((capture, member)) => capture.take(member, stream, work).map(|()| None),
        None => Ok(Some(work)),
    }
}

/// A wait for a captured event adds edges, and draws a stream that is not yet capturing in.
fn wait_is_captured(stream: &Stream, event: &Event) -> Result<bool> {
    let record = event.capture.0.lock().clone();
    let Some(mut captures) = captures() else {
        return valid(!matches!(record, Record::Captured { .. })).map(|()| false);
    };
    let own = receiver(&mut captures, stream)?.map(|(capture, _)| capture.id);
    let is_own = |capture: &Capture| Some(capture.id) == own;
    let (id, frontier) = match record {
        Record::Captured { capture, frontier } => (capture, frontier),
        Record::Never => return Ok(own.is_some()),
        Record::Ordinary => {
            return offend(&mut captures, Error::StreamCaptureIsolation, is_own).map(|()| false);
        }
    };
    let Some(index) = captures.iter().position(|capture| capture.id == id) else {
        return offend(&mut captures, Error::InvalidValue, is_own).and(Err(Error::InvalidValue));
    };
    if own.is_some_and(|own| own != id) {
        offend(&mut captures, Error::StreamCaptureMerge, |capture| {
            is_own(capture) || capture.id == id
        })?;
    }
    let capture = &mut captures[index];
    ensure(!capture.invalidated, Error::StreamCaptureInvalidated)?;
    match capture.members.iter_mut().find(|member| member.stream == stream.id) {
        Some(member) => member.follow(&frontier),
        None if stream.role == Role::Legacy => return capture.fail(Error::StreamCaptureImplicit),
        None => capture.members.push(Member::new(stream, frontier)),
    }
    Ok(true)
}

/// `cuMemAllocAsync`: gives the address of an allocation node, if the stream is capturing.
pub fn allocate(stream: &Stream, device: &'static Device, size: u64) -> Result<Option<u64>> {
    let Some(mut captures) = captures() else { return Ok(None) };
    let Some((capture, member)) = receiver(&mut captures, stream)? else {
        return forbid_unsafe_call(&mut captures).map(|()| None);
    };
    let made = capture.graph.allocation(device, size, &capture.members[member].frontier)?;
    capture.append(member, Action::Allocate(made.clone())).map(|_| Some(made.address()))
}

/// `cuMemFreeAsync`: says whether it has become a node.
pub fn free(stream: &Stream, address: u64) -> Result<bool> {
    let Some(mut captures) = captures() else { return Ok(false) };
    let Some((capture, member)) = receiver(&mut captures, stream)? else {
        return forbid_unsafe_call(&mut captures).map(|()| false);
    };
    capture.append(member, Action::Free(GraphAllocation::at(address)?)).map(|_| true)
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

fn forbid_unsafe_call(captures: &mut [Capture]) -> Result {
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
