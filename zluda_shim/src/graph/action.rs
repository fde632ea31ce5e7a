//! What a node does.

use std::sync::Arc;

use super::Graph;
use super::conditional::Conditional;
use crate::base::cuda::*;
use crate::base::error::{Error, Result, valid};
use crate::device::ContextId;
use crate::memory::fill::Fill;
use crate::memory::graph::GraphAllocation;
use crate::memory::word::MemoryOperation;
use crate::work::launch::{Launch, Shape};
use crate::work::{StreamSet, Work};

#[derive(Clone)]
pub enum Action {
    Empty,
    Run(Arc<Task>),
    Child(Arc<Graph>),
    Conditional(Arc<Conditional>),
    Allocate(Arc<GraphAllocation>),
    Free(Arc<GraphAllocation>),
}

/// Work that a stream can replay.
pub struct Task {
    pub work: Work,
    /// The context in which it must run; `None` if any stream will do.
    pub streams: Option<Arc<StreamSet>>,
    node_type: CUgraphNodeType,
}

/// Whether it is a copy or a fill of no bytes, for which there is no node.
pub fn does_nothing(work: &Work) -> bool {
    match work {
        Work::Copy(copy) => copy.description.extent.contains(&0),
        Work::Fill(fill) => fill.width == 0 || fill.height == 0,
        _ => false,
    }
}

impl Action {
    pub fn run(work: Work, streams: Option<Arc<StreamSet>>) -> Result<Self> {
        valid(!does_nothing(&work))?;
        let (work, node_type) = match work {
            Work::Launch(_) | Work::Job(_) => (work, CU_GRAPH_NODE_TYPE_KERNEL),
            Work::Copy(_) => (work, CU_GRAPH_NODE_TYPE_MEMCPY),
            Work::Fill(_) => (work, CU_GRAPH_NODE_TYPE_MEMSET),
            Work::HostFunction(_) => (work, CU_GRAPH_NODE_TYPE_HOST),
            Work::MemoryOperations(_) => (work, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP),
            // By the time that they run, these are ordinary records and waits.
            Work::RecordEvent { event, .. } => {
                (Work::RecordEvent { event, external: false }, CU_GRAPH_NODE_TYPE_EVENT_RECORD)
            }
            Work::WaitEvent { event, .. } => {
                (Work::WaitEvent { event, external: false }, CU_GRAPH_NODE_TYPE_WAIT_EVENT)
            }
            _ => return Err(Error::StreamCaptureUnsupported),
        };
        Ok(Self::Run(Arc::new(Task { work, streams, node_type })))
    }

    pub fn node_type(&self) -> CUgraphNodeType {
        match self {
            Self::Empty => CU_GRAPH_NODE_TYPE_EMPTY,
            Self::Run(task) => task.node_type,
            Self::Child(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Self::Conditional(_) => CU_GRAPH_NODE_TYPE_CONDITIONAL,
            Self::Allocate(_) => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            Self::Free(_) => CU_GRAPH_NODE_TYPE_MEM_FREE,
        }
    }

    pub fn work(&self) -> Option<&Work> {
        if let Self::Run(task) = self { Some(&task.work) } else { None }
    }

    pub fn streams(&self) -> Option<&Arc<StreamSet>> {
        match self {
            Self::Run(task) => task.streams.as_ref(),
            Self::Conditional(node) => Some(&node.condition.streams),
            _ => None,
        }
    }

    /// A child graph, or a conditional node's bodies.
    pub fn graphs(&self) -> &[Arc<Graph>] {
        match self {
            Self::Child(child) => std::slice::from_ref(child),
            Self::Conditional(node) => &node.bodies,
            _ => &[],
        }
    }

    /// Makes the handles of its graphs stale, when no node has it any more.
    pub fn dismantle(&self) {
        match self {
            Self::Child(child) => child.dismantle(),
            Self::Conditional(node) => node.dismantle(),
            _ => {}
        }
    }

    pub fn context(&self) -> ContextId {
        self.streams().map_or(ContextId::NONE, |streams| streams.tenant().id)
    }

    pub fn launch(&self) -> Option<&Launch> {
        if let Some(Work::Launch(launch)) = self.work() { Some(launch) } else { None }
    }

    pub fn is_cooperative(&self) -> bool {
        self.launch().is_some_and(|launch| launch.shape.cooperative)
    }

    /// The same action and, if it is a kernel, cooperative or not.
    pub fn cooperating(self, cooperative: bool) -> Result<Self> {
        let Some(launch) = self.launch().filter(|_| cooperative != self.is_cooperative()) else {
            return Ok(self);
        };
        let shape = Shape { cooperative, ..launch.shape };
        let launch = Launch::new(launch.function.clone(), shape, launch.arguments.clone())?;
        Self::run(Work::Launch(launch), self.streams().cloned())
    }

    /// Makes new parameters into the successor of `old`, whose type and attributes stay.
    pub fn succeeding(self, old: &Self) -> Result<Self> {
        let has_memory = matches!(self, Self::Allocate(_) | Self::Free(_));
        valid(self.node_type() == old.node_type() && !has_memory)?;
        self.cooperating(old.is_cooperative())
    }

    /// Why CUDA would not let an executable's node change from `old` to this, if it would not.
    pub fn objection(&self, old: &Self) -> Option<CUgraphExecUpdateResult> {
        if let (Self::Conditional(new), Self::Conditional(old)) = (self, old) {
            let is_alike = (new.kind, new.bodies.len()) == (old.kind, old.bodies.len());
            return (!is_alike).then_some(CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED);
        }
        match (self.work(), old.work()) {
            _ if self.node_type() != old.node_type() => {
                Some(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED)
            }
            _ if self.is_cooperative() != old.is_cooperative() => {
                Some(CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED)
            }
            (Some(Work::Launch(_) | Work::Job(_)), _) if self.context() != old.context() => {
                Some(CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE)
            }
            (Some(Work::Fill(new)), Some(Work::Fill(old))) => {
                let rows = |fill: &Fill| {
                    (fill.height > 1).then_some((
                        fill.height,
                        fill.width,
                        fill.pitch,
                        fill.element_size,
                    ))
                };
                (rows(new) != rows(old)).then_some(CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED)
            }
            _ => None,
        }
    }

    /// Whether it can hold its stream up for something other than its parents.
    pub fn may_wait(&self) -> bool {
        use MemoryOperation::Wait;
        match self.work() {
            Some(Work::MemoryOperations(all)) => all.iter().any(|one| matches!(one, Wait(..))),
            Some(Work::WaitEvent { .. } | Work::HostFunction(_) | Work::Job(_)) => true,
            Some(Work::Launch(launch)) => launch.may_wait(),
            // A body may poll, and a loop may be waiting for another branch of the graph.
            _ => matches!(self, Self::Conditional(_)),
        }
    }
}
