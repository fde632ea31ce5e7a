//! Stream capture: while it lasts, a stream's work becomes nodes of a graph instead of running.
//!
//! One lock covers all captures, and is taken only while there are any. Work reaches us compiled
//! and loaded, and none of that involves the program's streams, so a kernel's first launch can be
//! captured like any other.

mod control;
mod forbidden;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;

pub use self::control::*;
pub use self::forbidden::*;
use crate::context::CUcontext;
use crate::cuda::*;
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::graph::memory::GraphAllocation;
use crate::graph::{self, Action, CUgraphNode, Edge, EdgeData, Graph};
use crate::launch::attribute;
use crate::stream::{Event, Role, Stream, Work};

static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());
static ANY: AtomicBool = AtomicBool::new(false);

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
