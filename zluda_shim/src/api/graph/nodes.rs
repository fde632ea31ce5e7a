//! The calls that add one kind of node, and read or change its parameters.

use super::params::{
    Allocate, Batch, Free, Host, Kernel, KernelV1, Memcpy, Memset, MemsetV1, Params, Record, Wait,
};
use super::{Place, get, set, set_in};
use crate::api::prelude::*;
use crate::context::CUcontext;
use crate::graph::{Action, CUgraph, CUgraphExec, CUgraphNode, Owner};
use crate::memory::transfer::Memcpy3D;
use crate::work::CUevent;

#[export]
fn cuGraphAddEmptyNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(Action::Empty)
}

#[export]
fn cuGraphAddKernelNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: In<KernelV1>,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(params.read()?.action()?)
}

#[export]
fn cuGraphKernelNodeGetParams(node: CUgraphNode, params: Out<KernelV1>) -> Result {
    params.write(get(node)?)
}

#[export]
fn cuGraphKernelNodeSetParams(node: CUgraphNode, params: In<KernelV1>) -> Result {
    set(node, params.read()?)
}

#[export]
fn cuGraphExecKernelNodeSetParams(
    executable: CUgraphExec,
    node: CUgraphNode,
    params: In<KernelV1>,
) -> Result {
    set_in(executable, node, params.read()?)
}

#[export]
fn cuGraphAddKernelNode_v2(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: In<Kernel>,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(params.read()?.action()?)
}

#[export]
fn cuGraphKernelNodeGetParams_v2(node: CUgraphNode, params: Out<Kernel>) -> Result {
    params.write(get(node)?)
}

#[export]
fn cuGraphKernelNodeSetParams_v2(node: CUgraphNode, params: In<Kernel>) -> Result {
    set(node, params.read()?)
}

#[export]
fn cuGraphExecKernelNodeSetParams_v2(
    executable: CUgraphExec,
    node: CUgraphNode,
    params: In<Kernel>,
) -> Result {
    set_in(executable, node, params.read()?)
}

#[export]
fn cuGraphAddHostNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: In<Host>,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(params.read()?.action()?)
}

#[export]
fn cuGraphHostNodeGetParams(node: CUgraphNode, params: Out<Host>) -> Result {
    params.write(get(node)?)
}

#[export]
fn cuGraphHostNodeSetParams(node: CUgraphNode, params: In<Host>) -> Result {
    set(node, params.read()?)
}

#[export]
fn cuGraphExecHostNodeSetParams(
    executable: CUgraphExec,
    node: CUgraphNode,
    params: In<Host>,
) -> Result {
    set_in(executable, node, params.read()?)
}

#[export]
fn cuGraphAddBatchMemOpNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: In<Batch>,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(params.read()?.action()?)
}

#[export]
fn cuGraphBatchMemOpNodeGetParams(node: CUgraphNode, params: Out<Batch>) -> Result {
    params.write(get(node)?)
}

#[export]
fn cuGraphBatchMemOpNodeSetParams(node: CUgraphNode, params: In<Batch>) -> Result {
    set(node, params.read()?)
}

#[export]
fn cuGraphExecBatchMemOpNodeSetParams(
    executable: CUgraphExec,
    node: CUgraphNode,
    params: In<Batch>,
) -> Result {
    set_in(executable, node, params.read()?)
}

#[export]
fn cuGraphAddMemcpyNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: In<Memcpy3D>,
    context: CUcontext,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(Memcpy::new(params, context)?.action()?)
}

#[export]
fn cuGraphMemcpyNodeGetParams(node: CUgraphNode, params: Out<Memcpy3D>) -> Result {
    params.write(get::<Memcpy>(node)?.description)
}

#[export]
fn cuGraphMemcpyNodeSetParams(node: CUgraphNode, params: In<Memcpy3D>) -> Result {
    set(node, Memcpy::new(params, node.get()?.action()?.context().into())?)
}

#[export]
fn cuGraphExecMemcpyNodeSetParams(
    executable: CUgraphExec,
    node: CUgraphNode,
    params: In<Memcpy3D>,
    context: CUcontext,
) -> Result {
    set_in(executable, node, Memcpy::new(params, context)?)
}

#[export]
fn cuGraphAddMemsetNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: In<MemsetV1>,
    context: CUcontext,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(Memset::new(params, context)?.action()?)
}

#[export]
fn cuGraphMemsetNodeGetParams(node: CUgraphNode, params: Out<MemsetV1>) -> Result {
    params.write(get::<Memset>(node)?.first)
}

#[export]
fn cuGraphMemsetNodeSetParams(node: CUgraphNode, params: In<MemsetV1>) -> Result {
    set(node, Memset::new(params, node.get()?.action()?.context().into())?)
}

#[export]
fn cuGraphExecMemsetNodeSetParams(
    executable: CUgraphExec,
    node: CUgraphNode,
    params: In<MemsetV1>,
    context: CUcontext,
) -> Result {
    set_in(executable, node, Memset::new(params, context)?)
}

#[export]
fn cuGraphAddEventRecordNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    event: CUevent,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(Record(event).action()?)
}

#[export]
fn cuGraphEventRecordNodeGetEvent(node: CUgraphNode, event: Out<Record>) -> Result {
    event.write(get(node)?)
}

#[export]
fn cuGraphEventRecordNodeSetEvent(node: CUgraphNode, event: CUevent) -> Result {
    set(node, Record(event))
}

#[export]
fn cuGraphExecEventRecordNodeSetEvent(
    executable: CUgraphExec,
    node: CUgraphNode,
    event: CUevent,
) -> Result {
    set_in(executable, node, Record(event))
}

#[export]
fn cuGraphAddEventWaitNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    event: CUevent,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(Wait(event).action()?)
}

#[export]
fn cuGraphEventWaitNodeGetEvent(node: CUgraphNode, event: Out<Wait>) -> Result {
    event.write(get(node)?)
}

#[export]
fn cuGraphEventWaitNodeSetEvent(node: CUgraphNode, event: CUevent) -> Result {
    set(node, Wait(event))
}

#[export]
fn cuGraphExecEventWaitNodeSetEvent(
    executable: CUgraphExec,
    node: CUgraphNode,
    event: CUevent,
) -> Result {
    set_in(executable, node, Wait(event))
}

#[export]
fn cuGraphAddChildGraphNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    child: CUgraph,
) -> Result {
    valid(child != graph)?;
    Place::new(node, graph, parents, In::NULL, count)?
        .add(Action::Child(child.get()?.duplicate(Owner::Parent)?))
}

#[export]
fn cuGraphChildGraphNodeGetGraph(node: CUgraphNode, graph: Out<CUgraph>) -> Result {
    let Action::Child(child) = node.get()?.action()? else { return Err(Error::InvalidValue) };
    graph.write(child.handle)
}

#[export]
fn cuGraphExecChildGraphNodeSetParams(
    executable: CUgraphExec,
    node: CUgraphNode,
    child: CUgraph,
) -> Result {
    executable.get()?.set_action(node, Action::Child(child.get()?))
}

#[export]
fn cuGraphAddMemAllocNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    params: Out<Allocate>,
) -> Result {
    let place = Place::new(node, graph, parents, In::NULL, count)?;
    place.add(Allocate::action(params, &place.graph, &place.parents)?)
}

#[export]
fn cuGraphMemAllocNodeGetParams(node: CUgraphNode, params: Out<Allocate>) -> Result {
    params.write(node.get()?.with(Allocate::of)?)
}

#[export]
fn cuGraphAddMemFreeNode(
    node: Out<CUgraphNode>,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    count: usize,
    address: u64,
) -> Result {
    Place::new(node, graph, parents, In::NULL, count)?.add(Free(address).action()?)
}

#[export]
fn cuGraphMemFreeNodeGetParams(node: CUgraphNode, address: Out<Free>) -> Result {
    address.write(get(node)?)
}
