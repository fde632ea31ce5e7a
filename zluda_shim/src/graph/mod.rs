//! Graphs. They are ours, not HIP's: a node holds work that has been checked, and a launch replays
//! it into a stream.
//!
//! Locks are taken in this order: the captures, a graph, its child graphs, graph memory, a pool.

mod action;
pub mod dot;
mod executable;
mod lanes;
pub mod memory;
mod plan;
mod replay;
pub mod user_object;
pub mod window;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::action::{Action, does_nothing};
pub use self::executable::{CUgraphExec, Executable};
use self::memory::GraphAllocation;
pub use self::plan::Refusal;
use self::user_object::References;
use crate::cuda::*;
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::handle::{Handle, object};
use crate::launch::attribute;

pub type CUgraph = Handle<Graph>;
pub type CUgraphNode = Handle<NodeName>;
object!(Graph, Graph, InvalidValue);
object!(NodeName, GraphNode, InvalidValue);

pub struct Graph {
    pub handle: CUgraph,
    pub id: u32,
    state: Mutex<State>,
}

/// Who may destroy a graph.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Program,
    Capture,
    Parent,
}

#[derive(Default)]
pub struct State {
    /// By local id, which counts up and is never reused.
    pub nodes: BTreeMap<u32, Node>,
    pub objects: References,
    pub owner: Owner,
    next_id: u32,
    /// Whether it, or a graph in it, allocates or frees. Such a graph can only grow.
    has_memory: bool,
    executable: CUgraphExec,
    /// The free nodes of its own allocations, where no later allocation has taken the memory over.
    spare: Vec<u32>,
}

/// What a node's handle names.
pub struct NodeName {
    pub handle: CUgraphNode,
    pub id: u32,
    graph: Weak<Graph>,
}

pub struct Node {
    pub handle: CUgraphNode,
    pub action: Action,
    /// In the order in which they were added, which is how an update pairs nodes.
    pub parents: Vec<Edge>,
    pub children: Vec<u32>,
    /// A kernel's hints.
    pub attributes: FxHashMap<u32, attribute::Value>,
    /// What the program has been given pointers into. Programs keep those across changes of
    /// parameters, so it moves only when its size changes.
    pub lent: Vec<u128>,
    cloned_from: CUgraphNode,
}

/// An edge, seen from one end: the node at the other, and its `CUgraphEdgeData`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub node: u32,
    pub data: EdgeData,
}

/// `CUgraphEdgeData`
///
/// It can let a kernel start before another has finished. Running them in turn honours that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct EdgeData {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}
laid_out_as!(EdgeData, CUgraphEdgeData);

impl EdgeData {
    fn check(self, from: &Action, to: &Action) -> Result {
        let (port, kind) = (u32::from(self.from_port), u32::from(self.kind));
        valid(self.to_port == 0 && self.reserved == [0; 5])?;
        valid(
            port <= CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER
                && kind <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
        )?;
        valid(self == Self::default() || from.launch().is_some())?;
        valid(kind == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT || to.launch().is_some())
    }
}

/// A number that no other graph or executable has had.
fn unique_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl NodeName {
    pub fn graph(&self) -> Result<Arc<Graph>> {
        self.graph.upgrade().ok_or(Error::InvalidValue)
    }

    pub fn with<T>(&self, body: impl FnOnce(&mut Node) -> Result<T>) -> Result<T> {
        body(self.graph()?.lock().nodes.get_mut(&self.id).ok_or(Error::InvalidValue)?)
    }

    pub fn action(&self) -> Result<Action> {
        self.with(|node| Ok(node.action.clone()))
    }

    pub fn set_action(&self, action: Action) -> Result {
        let (graph, old) = (self.graph()?, self.action()?);
        let action = action.succeeding(&old)?;
        graph.lock().note_child(&action);
        self.with(|node| {
            node.action = action;
            Ok(())
        })?;
        if let Action::Child(child) = old {
            child.dismantle();
        }
        Ok(())
    }

    pub fn destroy(&self) -> Result {
        let graph = self.graph()?;
        let mut state = graph.lock();
        state.check_removal()?;
        let node = state.nodes.remove(&self.id).ok_or(Error::InvalidValue)?;
        for neighbour in node.parents.iter().map(|edge| &edge.node).chain(&node.children) {
            if let Some(neighbour) = state.nodes.get_mut(neighbour) {
                neighbour.parents.retain(|edge| edge.node != self.id);
                neighbour.children.retain(|&child| child != self.id);
            }
        }
        drop(state);
        node.dismantle();
        Ok(())
    }
}

impl Node {
    fn dismantle(self) {
        let _ = self.handle.remove();
        if let Action::Child(child) = self.action {
            child.dismantle();
        }
    }
}

impl Graph {
    pub fn create(owner: Owner) -> Result<Arc<Self>> {
        let state = Mutex::new(State { owner, ..State::default() });
        Handle::create(|handle| Self { handle, id: unique_id(), state })
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn destroy(&self) -> Result {
        let owner = self.lock().owner;
        ensure(owner != Owner::Capture, Error::IllegalState)?;
        valid(owner == Owner::Program).map(|()| self.dismantle())
    }

    /// Makes its handle stale, and those of all that is in it.
    pub fn dismantle(&self) {
        let _ = self.handle.remove();
        let state = std::mem::take(&mut *self.lock());
        state.nodes.into_values().for_each(Node::dismantle);
    }

    pub fn duplicate(&self, owner: Owner) -> Result<Arc<Self>> {
        let state = self.lock();
        ensure(!state.has_memory, Error::NotSupported)?;
        let (copy, mut nodes) = (Self::create(owner)?, BTreeMap::new());
        for (&id, node) in &state.nodes {
            let action = match &node.action {
                Action::Child(child) => Action::Child(child.duplicate(Owner::Parent)?),
                action => action.clone(),
            };
            let (children, attributes) = (node.children.clone(), node.attributes.clone());
            let fresh = copy.node(id, action, node.parents.clone())?;
            nodes.insert(id, Node { children, attributes, cloned_from: node.handle, ..fresh });
        }
        let (objects, next_id) = (state.objects.clone(), state.next_id);
        *copy.lock() = State { nodes, objects, owner, next_id, ..State::default() };
        Ok(copy)
    }

    /// Hands a graph of the program's over to the parent that it is about to be added to.
    pub fn give_to(&self, parent: &Self) -> Result {
        let mut state = self.lock();
        valid(state.owner == Owner::Program && !state.contains(parent) && self.id != parent.id)?;
        state.owner = Owner::Parent;
        Ok(())
    }

    pub fn find_clone_of(&self, original: CUgraphNode) -> Result<CUgraphNode> {
        original.get()?;
        let state = self.lock();
        let found = state.nodes.values().find(|node| node.cloned_from == original);
        found.map(|node| node.handle).ok_or(Error::InvalidValue)
    }

    /// The local id of a node, which must be in this graph.
    pub fn id_of(&self, node: CUgraphNode) -> Result<u32> {
        let name = node.get()?;
        valid(std::ptr::eq(name.graph.as_ptr(), self)).map(|()| name.id)
    }

    fn node(self: &Arc<Self>, id: u32, action: Action, parents: Vec<Edge>) -> Result<Node> {
        let handle =
            Handle::create(|handle| NodeName { handle, id, graph: Arc::downgrade(self) })?.handle;
        let (children, attributes, lent, cloned_from) = Default::default();
        Ok(Node { handle, action, parents, children, attributes, lent, cloned_from })
    }

    /// Adds a node, and gives its local id and its handle.
    pub fn add(self: &Arc<Self>, action: Action, parents: &[Edge]) -> Result<(u32, CUgraphNode)> {
        let mut state = self.lock();
        state.check_parents(parents, &action)?;
        state.note_child(&action);
        let id = state.next_id;
        match &action {
            Action::Allocate(_) => state.has_memory = true,
            Action::Free(allocation) => {
                allocation.claim_free(self.id)?;
                state.has_memory = true;
                state.spare.extend((allocation.graph == self.id).then_some(id));
            }
            _ => {}
        }
        let node = self.node(id, action, parents.into())?;
        for parent in parents {
            state.nodes.entry(parent.node).and_modify(|parent| parent.children.push(id));
        }
        state.next_id += 1;
        Ok((id, state.nodes.entry(id).or_insert(node).handle))
    }

    /// An allocation for a node that will follow `parents`. It takes over the memory of one that
    /// is freed before it, where the sizes allow.
    pub fn allocation(
        &self,
        device: &'static Device,
        size: u64,
        parents: &[Edge],
    ) -> Result<Arc<GraphAllocation>> {
        let mut state = self.lock();
        state.check_parents(parents, &Action::Empty)?;
        let fits = |id: &u32| match &state.nodes[id].action {
            Action::Free(freed) if freed.can_hold(device, size) => Some((*id, freed.clone())),
            _ => None,
        };
        let mut candidates: Vec<_> = state.spare.iter().filter_map(fits).collect();
        if let Some((oldest, _)) = candidates.first() {
            let before = state.ancestors(parents, *oldest);
            candidates.retain(|(id, _)| before.contains(id));
        }
        let best = candidates.into_iter().min_by_key(|(_, freed)| freed.held().abs_diff(size));
        let made =
            GraphAllocation::new(self.id, device, size, best.as_ref().map(|(_, freed)| &**freed))?;
        state.spare.retain(|id| best.as_ref().is_none_or(|(taken, _)| taken != id));
        Ok(made)
    }
}

impl State {
    fn check_removal(&self) -> Result {
        ensure(self.owner != Owner::Capture, Error::IllegalState)?;
        ensure(!self.has_memory, Error::NotSupported)
    }

    fn check_parents(&self, parents: &[Edge], action: &Action) -> Result {
        let mut seen = FxHashSet::default();
        parents.iter().try_for_each(|edge| {
            valid(parents.len() == 1 || seen.insert(edge.node))?;
            edge.data.check(&self.nodes.get(&edge.node).ok_or(Error::InvalidValue)?.action, action)
        })
    }

    fn note_child(&mut self, action: &Action) {
        if let Action::Child(child) = action {
            self.has_memory |= child.lock().has_memory;
        }
    }

    fn contains(&self, graph: &Graph) -> bool {
        self.nodes.values().any(|node| {
            matches!(&node.action, Action::Child(child) if child.id == graph.id || child.lock().contains(graph))
        })
    }

    /// The nodes that come before or at the ends of `edges`, looking no further back than `oldest`.
    fn ancestors(&self, edges: &[Edge], oldest: u32) -> FxHashSet<u32> {
        let (mut found, mut pending) = (FxHashSet::default(), edges.to_vec());
        while let Some(Edge { node, .. }) = pending.pop() {
            if node >= oldest && found.insert(node) {
                pending.extend(&self.nodes[&node].parents);
            }
        }
        found
    }

    /// The edges that leave a node.
    pub fn children_of(&self, id: u32) -> Vec<Edge> {
        let edge_to = |&child: &u32| {
            let edge = self.nodes[&child].parents.iter().find(|edge| edge.node == id)?;
            Some(Edge { node: child, data: edge.data })
        };
        self.nodes
            .get(&id)
            .map_or_else(Vec::new, |node| node.children.iter().filter_map(edge_to).collect())
    }

    fn has_edge(&self, from: u32, to: u32) -> bool {
        self.nodes.get(&to).is_some_and(|to| to.parents.iter().any(|edge| edge.node == from))
    }

    /// Adds all of the edges or none. Each is given as its target sees it.
    pub fn connect(&mut self, edges: &[(Edge, u32)]) -> Result {
        let mut seen = FxHashSet::default();
        for &(edge, to) in edges {
            valid(
                edge.node != to && !self.has_edge(edge.node, to) && seen.insert((edge.node, to)),
            )?;
            self.check_parents(&[edge], &self.nodes.get(&to).ok_or(Error::InvalidValue)?.action)?;
        }
        for &(edge, to) in edges {
            self.nodes.entry(to).and_modify(|node| node.parents.push(edge));
            self.nodes.entry(edge.node).and_modify(|node| node.children.push(to));
        }
        Ok(())
    }

    /// Removes all of the edges or none. As in NVIDIA's driver, their data need not match.
    pub fn disconnect(&mut self, edges: &[(Edge, u32)]) -> Result {
        ensure(!self.has_memory, Error::NotSupported)?;
        valid(edges.iter().all(|&(edge, to)| self.has_edge(edge.node, to)))?;
        for &(Edge { node: from, .. }, to) in edges {
            self.nodes.entry(to).and_modify(|node| node.parents.retain(|edge| edge.node != from));
            self.nodes.entry(from).and_modify(|node| node.children.retain(|&child| child != to));
        }
        Ok(())
    }
}
