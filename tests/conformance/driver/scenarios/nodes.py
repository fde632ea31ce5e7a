"""Every kind of graph node: its parameters, changing them, edge data, graph memory and user objects."""

import struct
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from driver import ptx
from driver.api import (
    MIB,
    AllocNode,
    Attr,
    Copy3D,
    HostNode,
    KernelNode,
    MemsetNode,
    StreamFlag,
    Struct,
    UpdateResult,
    fields,
)
from driver.probe import HANDLE, INT, POINTER, SIZE, Area, Out, Probe, Ref, blob, callback, in_out, new, u32s, u64s
from driver.scenarios.copies import side
from driver.scenarios.graphs import Digits, add, instantiate, new_graph, shape

area = Area()
KERNEL, MEMCPY, MEMSET, HOST, CHILD, EMPTY, WAIT, RECORD = range(8)
ALLOCATE, FREE, BATCH = 10, 11, 12
AUTO_FREE, UPLOAD = 1, 2
COOPERATIVE, PRIORITY = 2, 8
WRITE_32 = 2
PROGRAMMATIC = blob(bytes([1, 0, 1, 0, 0, 0, 0, 0]), "programmatic")
SOME = Out(8, lambda _, value: "some" if value else "0")


class BatchNode(Struct):
    """CUDA_BATCH_MEM_OP_NODE_PARAMS"""

    _fields_ = fields("ctx count:u32 paramArray flags:u32 ")


class InstantiateParams(Struct):
    """CUDA_GRAPH_INSTANTIATE_PARAMS"""

    _fields_ = fields("flags hUploadStream errorNode result:u32 ")


def generic(kind: int, *parts: Struct | int) -> Ref:
    """A CUgraphNodeParams whose union starts with these structures and 64-bit values."""
    body = b"".join(struct.pack("Q", part) if isinstance(part, int) else bytes(part) for part in parts)
    return blob((struct.pack("4I", kind, 0, 0, 0) + body).ljust(256, b"\0"), f"node of type {kind}")


def fill(target: Ref, value: int, width: int = 1, **more: int) -> MemsetNode:
    return MemsetNode(**({"dst": target, "value": value, "elementSize": 4, "width": width, "height": 1} | more))


def copy(target: Ref, source: Ref, size: int = 4) -> Copy3D:
    return Copy3D(**side("src", source), **side("dst", target), WidthInBytes=size, Height=1, Depth=1)


def write(t: Probe, target: Ref, value: int) -> BatchNode:
    entry = blob(struct.pack("6Q", WRITE_32, target, value, 0, 0, 0), f"write {value} to {target}")
    return BatchNode(ctx=t.ctx, count=1, paramArray=entry)


def run(t: Probe, executable: Ref) -> None:
    t.cuGraphLaunch(executable, None)
    t.must.cuCtxSynchronize()


def allocation(t: Probe, graph: Ref, *after: Ref, name: str = "block", size: int = 16) -> tuple[Ref, Ref]:
    request = AllocNode(allocType=1, locationType=1, bytesize=size)
    node = add(t, "MemAlloc", graph, after, request, name=f"{name}'s node")
    return node, t.name(request.dptr, name, size)


def update(t: Probe, executable: Ref, graph: Ref) -> None:
    info = UpdateResult()
    t.cuGraphExecUpdate(executable, graph, info)
    t.note("result, error node", [info.result, t.name(info.errorNode, t.name_handle(info.errorNode))])


# Parameters


@area.scenario
def memset_parameters(t: Probe) -> None:
    graph, dev, found = new_graph(t), t.device(16), MemsetNode()
    node = add(t, "Memset", graph, (), fill(dev, 1), t.ctx)
    t.cuGraphMemsetNodeSetParams(node, fill(dev + 4, 2, 2))
    t.cuGraphMemsetNodeGetParams(node, found)
    t.members(found, "value elementSize width height")
    t.note("dst", t.name_pointer(found.dst))
    executable = instantiate(t, graph)
    run(t, executable)
    t.cuGraphExecMemsetNodeSetParams(executable, node, fill(dev + 8, 3, 2), t.ctx)
    t.cuGraphExecMemsetNodeSetParams(executable, node, fill(dev, 4, 1, height=2, pitch=8), t.ctx)
    t.cuGraphExecMemsetNodeSetParams(executable, node, fill(dev, 5, 0), t.ctx)
    run(t, executable)
    t.words(dev, 4)


@area.scenario
def memcpy_parameters(t: Probe) -> None:
    graph, found = new_graph(t), Copy3D()
    source, target = t.device(12, "source", struct.pack("3I", 1, 2, 3)), t.device(12, "target")
    node = add(t, "Memcpy", graph, (), copy(target, source), t.ctx)
    t.cuGraphMemcpyNodeSetParams(node, copy(target, source + 4))
    t.cuGraphMemcpyNodeGetParams(node, found)
    t.members(found, "srcMemoryType dstMemoryType WidthInBytes Height Depth")
    t.note("srcDevice", t.name_pointer(found.srcDevice))
    executable = instantiate(t, graph)
    run(t, executable)
    t.cuGraphExecMemcpyNodeSetParams(executable, node, copy(target + 4, source + 4, 8), t.ctx)
    t.cuGraphExecMemcpyNodeSetParams(executable, node, copy(target, source, 0), t.ctx)
    run(t, executable)
    t.words(target, 3)


@area.scenario
def pageable_memory_is_read_at_launch(t: Probe) -> None:
    graph, dev, source, target = new_graph(t), t.device(4), t.pageable(4, "source"), t.pageable(4, "target")
    add(t, "Memcpy", graph, (add(t, "Memcpy", graph, (), copy(dev, source), t.ctx),), copy(target, dev), t.ctx)
    executable = instantiate(t, graph)
    t.must.cuMemcpyHtoD(dev, u32s(6), 4)
    t.must.cuMemcpyDtoH(source, dev, 4)
    run(t, executable)
    t.words(target)


@area.scenario
def host_parameters(t: Probe) -> None:
    seen: list[int] = []
    graph, found, function = new_graph(t), HostNode(), callback(seen.append)
    node = add(t, "Host", graph, (), HostNode(fn=function, userData=1))
    t.cuGraphHostNodeSetParams(node, HostNode(fn=function, userData=2))
    t.cuGraphHostNodeGetParams(node, found)
    t.members(found, "userData")
    executable = instantiate(t, graph)
    run(t, executable)
    t.cuGraphExecHostNodeSetParams(executable, node, HostNode(fn=function, userData=3))
    t.cuGraphNodeSetEnabled(executable, node, 0)
    t.cuGraphNodeGetEnabled(executable, node, INT)
    run(t, executable)
    t.note("the host node saw", seen)


@area.scenario
def kernel_arguments_can_be_read_back(t: Probe) -> None:
    work, graph, found = Digits(t), new_graph(t), KernelNode()
    node = work.node(graph, 7)
    t.cuGraphKernelNodeGetParams(node, found)
    places = struct.unpack("2Q", t.read(Ref(found.kernelParams, "", host=True), 16))
    t.words(Ref(places[1], "second argument", host=True))
    t.note("extra", t.name_handle(found.extra))
    t.note("second node", t.must.cuGraphAddKernelNode(new("node"), graph, [node], 1, found))
    work.run(instantiate(t, graph))


@area.scenario
def kernel_attributes(t: Probe) -> None:
    work, graph = Digits(t), new_graph(t)
    first, second, empty = work.node(graph, 1), work.node(graph, 2), add(t, "Empty", graph)
    value = t.pageable(64, "value")
    t.cuGraphKernelNodeSetAttribute(first, COOPERATIVE, u32s(1, *[0] * 15))
    t.cuGraphKernelNodeSetAttribute(first, PRIORITY, u32s(2**32 - 1, *[0] * 15))
    t.cuGraphKernelNodeSetAttribute(first, 1000, value)
    t.cuGraphKernelNodeGetAttribute(empty, PRIORITY, value)
    t.cuGraphKernelNodeSetParams(first, work.node_params(3))
    for node in (first, second):
        for attribute in (COOPERATIVE, PRIORITY):
            t.cuGraphKernelNodeGetAttribute(node, attribute, value)
            t.words(value, kind="i")
    t.cuGraphKernelNodeCopyAttributes(second, first)
    t.cuGraphKernelNodeCopyAttributes(empty, first)
    for node in (first, second):
        t.cuGraphKernelNodeGetAttribute(node, PRIORITY, value)
        t.words(value, kind="i")


@area.scenario
def event_parameters(t: Probe) -> None:
    graph, blocked = new_graph(t), t.stream("blocked", StreamFlag.NON_BLOCKING)
    first, second, gate, done = (t.event(name) for name in ("first", "second", "gate", "done"))
    wait = add(t, "EventWait", graph, (), first)
    record = add(t, "EventRecord", graph, (wait,), first)
    t.cuGraphEventWaitNodeSetEvent(wait, second)
    t.cuGraphEventRecordNodeSetEvent(record, second)
    t.cuGraphEventWaitNodeGetEvent(wait, HANDLE)
    t.cuGraphEventRecordNodeGetEvent(record, HANDLE)
    t.cuGraphEventRecordNodeGetEvent(wait, HANDLE)
    executable = instantiate(t, graph)
    t.cuGraphExecEventWaitNodeSetEvent(executable, wait, gate)
    t.cuGraphExecEventRecordNodeSetEvent(executable, record, done)
    t.cuGraphExecEventRecordNodeSetEvent(executable, wait, done)
    stream = t.stream(flags=StreamFlag.NON_BLOCKING)
    t.cuGraphUpload(executable, stream)
    with t.blocked(blocked):
        t.cuEventRecord(gate, blocked)
        t.cuGraphLaunch(executable, stream)
        t.cuEventQuery(done)
    t.cuEventSynchronize(done)


@area.scenario
def batch_parameters(t: Probe) -> None:
    graph, dev, found = new_graph(t), t.device(12), BatchNode()
    node = add(t, "BatchMemOp", graph, (), write(t, dev, 1))
    t.cuGraphBatchMemOpNodeSetParams(node, write(t, dev + 4, 2))
    t.cuGraphBatchMemOpNodeGetParams(node, found)
    t.members(found, "count flags")
    operation, address, value = struct.unpack("IQI", t.read(Ref(found.paramArray, "", host=True), 20))
    t.note("entry", f"{operation} {t.name_pointer(address)} {value}")
    executable = instantiate(t, graph)
    run(t, executable)
    t.cuGraphExecBatchMemOpNodeSetParams(executable, node, write(t, dev + 8, 3))
    run(t, executable)
    t.words(dev, 3)


@area.scenario
def child_parameters(t: Probe) -> None:
    work, graph = Digits(t), new_graph(t)
    child, other, longer = (new_graph(t, name) for name in ("child", "other", "longer"))
    work.node(child, 1)
    work.node(other, 2)
    work.node(longer, 4, work.node(longer, 3))
    node = add(t, "ChildGraph", graph, (), child)
    embedded = t.cuGraphChildGraphNodeGetGraph(node, new("embedded"))
    t.cuGraphDestroy(embedded)
    inner = t.cuGraphGetNodes(embedded, new("inner"), in_out(1))[0]
    t.cuGraphKernelNodeSetParams(inner, work.node_params(5))
    executable = instantiate(t, graph)
    work.run(executable)
    t.cuGraphExecKernelNodeSetParams(executable, inner, work.node_params(6))
    work.run(executable)
    t.cuGraphExecChildGraphNodeSetParams(executable, node, other)
    t.cuGraphExecChildGraphNodeSetParams(executable, node, longer)
    work.run(executable)


@area.scenario
def generic_parameters(t: Probe) -> None:
    work, graph, child, result = Digits(t), new_graph(t), new_graph(t, "child"), t.pinned(4)
    seen: list[int] = []
    work.node(child, 3)
    chain: list[Ref] = []
    for node in (
        generic(MEMSET, fill(work.word, 1), t.ctx),
        generic(KERNEL, work.node_params(2)),
        generic(CHILD, child),
        generic(EMPTY),
        generic(MEMCPY, 0, t.ctx, copy(result, work.word)),
        generic(HOST, HostNode(fn=callback(seen.append), userData=9)),
        generic(RECORD, t.event()),
    ):
        chain.append(t.cuGraphAddNode(new(f"node{len(chain)}"), graph, chain[-1:] or None, len(chain[-1:]), node))
    t.cuGraphAddNode(new("node"), graph, None, 0, generic(1000))
    t.cuGraphNodeSetParams(chain[0], generic(MEMSET, fill(work.word, 4), t.ctx))
    t.cuGraphNodeSetParams(chain[0], generic(KERNEL, work.node_params(2)))
    t.cuGraphNodeSetParams(chain[3], generic(EMPTY))
    executable = instantiate(t, graph)
    t.cuGraphExecNodeSetParams(executable, chain[1], generic(KERNEL, work.node_params(5)))
    t.cuGraphExecNodeSetParams(executable, chain[0], generic(KERNEL, work.node_params(5)))
    run(t, executable)
    t.words(result)
    t.note("the host node saw", seen)


# Structure


@area.scenario
def edge_data(t: Probe) -> None:
    work, graph = Digits(t), new_graph(t)
    first, second, empty = work.node(graph, 1), work.node(graph, 2), add(t, "Empty", graph)
    t.cuGraphAddDependencies_v2(graph, [first], [empty], PROGRAMMATIC, 1)
    t.cuGraphAddDependencies_v2(graph, [first], [second], blob(b"\0\0\0\1\0\0\0\0", "reserved"), 1)
    t.cuGraphAddDependencies_v2(graph, [first], [second], PROGRAMMATIC, 1)
    t.cuGraphGetEdges_v2(graph, HANDLE, HANDLE, SIZE, in_out(1))
    t.cuGraphGetEdges_v2(graph, HANDLE, HANDLE, None, in_out(1))
    t.cuGraphGetEdges(graph, None, None, in_out(0))
    t.cuGraphNodeGetDependencies_v2(second, HANDLE, SIZE, in_out(1))
    t.cuGraphNodeGetDependentNodes_v2(first, HANDLE, SIZE, in_out(1))
    t.cuGraphNodeGetDependencies(second, HANDLE, in_out(1))
    t.cuGraphRemoveDependencies_v2(graph, [first], [second], None, 1)
    t.cuGraphRemoveDependencies_v2(graph, [first], [second], PROGRAMMATIC, 1)


@area.scenario
def lists_and_duplicates(t: Probe) -> None:
    graph = new_graph(t)
    first, second, third = (add(t, "Empty", graph, name=name) for name in ("first", "second", "third"))
    add(t, "Empty", graph, (first, first))
    t.cuGraphAddEmptyNode(new("node"), graph, None, 1)
    t.cuGraphAddDependencies(graph, None, None, 0)
    t.cuGraphGetNodes(graph, HANDLE, in_out(1))
    t.cuGraphGetNodes(graph, HANDLE, in_out(0))
    t.cuGraphGetNodes(graph, None, None)
    t.cuGraphAddDependencies(graph, [first, second], [third, third], 2)
    t.cuGraphGetEdges(graph, HANDLE, None, in_out(1))
    t.cuGraphNodeGetDependencies(third, HANDLE, in_out(1))


@area.scenario
def instantiate_with_parameters(t: Probe) -> None:
    work, graph, stream = Digits(t), new_graph(t), t.stream()
    first = work.node(graph, 1)
    second = work.node(graph, 2, first)
    request = InstantiateParams(flags=UPLOAD, hUploadStream=stream, result=77)
    executable = t.cuGraphInstantiateWithParams(new("exec"), graph, request)
    t.members(request, "result errorNode")
    t.cuGraphExecGetFlags(executable, SIZE)
    work.run(executable)
    instantiate(t, graph, UPLOAD)
    work.run(t.cuGraphInstantiate_v2(new("exec"), graph, None, None, 0))
    t.must.cuGraphAddDependencies(graph, [second], [first], 1)
    request = InstantiateParams()
    t.cuGraphInstantiateWithParams(new("exec"), graph, request)
    t.members(request, "result")


@area.scenario
def launches_of_one_executable_take_turns(t: Probe) -> None:
    work, graph = Digits(t), new_graph(t)
    first, second = (t.stream(name, StreamFlag.NON_BLOCKING) for name in ("first", "second"))
    node = work.node(graph, 1)
    executable = instantiate(t, graph)
    run(t, executable)
    with t.blocked(first):
        t.cuGraphLaunch(executable, first)
        t.cuGraphExecKernelNodeSetParams(executable, node, work.node_params(2))
        t.cuGraphLaunch(executable, second)
        t.cuStreamQuery(second)
        t.cuGraphExecDestroy(executable)
    t.cuStreamSynchronize(second)
    t.words(work.word)


@area.scenario
def nodes_of_two_contexts(t: Probe) -> None:
    work, graph, result = Digits(t), new_graph(t), t.pinned(4)
    first = work.node(graph, 1)
    other = t.context()
    theirs = Digits(t)
    carried = add(t, "Memcpy", graph, (first,), copy(theirs.word, work.word), other)
    add(t, "Memcpy", graph, (theirs.node(graph, 2, carried),), copy(result, theirs.word), other)
    t.must.cuCtxSetCurrent(t.ctx)
    t.cuGraphLaunch(instantiate(t, graph), None)
    t.cuStreamSynchronize(None)
    t.words(result)


def other_function(work: Digits, graph: Ref) -> None:
    node = work.node_params(2)
    node.func = work.t.kernel(ptx.SEVEN, "seven")
    first = add(work.t, "Kernel", graph, (), node)
    add(work.t, "Memset", graph, (first,), fill(work.word + 4, 1), work.t.ctx)


def made_in_another_order(work: Digits, graph: Ref) -> None:
    second = add(work.t, "Memset", graph, (), fill(work.word + 4, 1), work.t.ctx)
    work.t.must.cuGraphAddDependencies(graph, [work.node(graph, 2)], [second], 1)


def no_edge(work: Digits, graph: Ref) -> None:
    work.node(graph, 2)
    add(work.t, "Memset", graph, (), fill(work.word + 4, 1), work.t.ctx)


def two_dimensions(work: Digits, graph: Ref) -> None:
    add(work.t, "Memset", graph, (work.node(graph, 2),), fill(work.word + 4, 1, height=2, pitch=8), work.t.ctx)


def cooperative(work: Digits, graph: Ref) -> None:
    first = work.node(graph, 2)
    work.t.must.cuGraphKernelNodeSetAttribute(first, COOPERATIVE, u32s(1, *[0] * 15))
    add(work.t, "Memset", graph, (first,), fill(work.word + 4, 1), work.t.ctx)


@area.each(**{f.__name__: f for f in (other_function, made_in_another_order, no_edge, two_dimensions, cooperative)})
def update_with(t: Probe, build: Callable[[Digits, Ref], None]) -> None:
    work, graph, changed = Digits(t), new_graph(t), new_graph(t, "changed")
    work.word = t.device(16, "word")
    add(t, "Memset", graph, (work.node(graph, 1),), fill(work.word + 4, 1), t.ctx)
    executable = instantiate(t, graph)
    build(work, changed)
    update(t, executable, changed)
    work.run(executable)


@area.scenario
def update_keeps_the_original_nodes(t: Probe) -> None:
    work, graph, changed = Digits(t), new_graph(t), new_graph(t, "changed")
    first = work.node(graph, 1)
    second = work.node(graph, 2, first)
    executable = instantiate(t, graph)
    t.cuGraphNodeSetEnabled(executable, second, 0)
    later = work.node(changed, 3)
    work.node(changed, 4, later)
    update(t, executable, changed)
    t.cuGraphNodeGetEnabled(executable, second, INT)
    t.cuGraphExecKernelNodeSetParams(executable, later, work.node_params(5))
    t.cuGraphExecKernelNodeSetParams(executable, first, work.node_params(6))
    work.run(executable)


@area.scenario
def dot_print(t: Probe) -> None:
    work, graph = Digits(t), new_graph(t)
    add(t, "Empty", graph, (work.node(graph, 1),))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.dot")
        t.cuGraphDebugDotPrint(graph, blob(bytes(path), "path"), 1)
        text = path.read_text()
        t.note("a digraph, its edges", [text.startswith("digraph"), text.count('" -> "')])
        t.cuGraphDebugDotPrint(graph, blob(bytes(path / "below"), "impossible path"), 0)


# Graph memory


@area.scenario
def freed_in_its_graph(t: Probe) -> None:
    graph, result, found = new_graph(t), t.pinned(4), AllocNode()
    node, block = allocation(t, graph)
    t.cuGraphMemAllocNodeGetParams(node, found)
    t.members(found, "allocType locationType locationId bytesize")
    t.note("dptr", t.name_pointer(found.dptr))
    last = add(
        t, "Memcpy", graph, (add(t, "Memset", graph, (node,), fill(block, 3), t.ctx),), copy(result, block), t.ctx
    )
    add(t, "MemFree", graph, (last,), block + 4)
    free = add(t, "MemFree", graph, (last,), block)
    t.cuGraphMemFreeNodeGetParams(free, POINTER)
    add(t, "MemFree", graph, (free,), block)
    add(t, "MemFree", new_graph(t, "other"), (), block)
    executable = instantiate(t, graph)
    run(t, executable)
    run(t, executable)
    t.words(result)
    t.cuMemFree(block)


@area.scenario
def memory_nodes_restrict_a_graph(t: Probe) -> None:
    graph = new_graph(t)
    node, _ = allocation(t, graph)
    empty = add(t, "Empty", graph, (node,))
    t.cuGraphDestroyNode(empty)
    t.cuGraphRemoveDependencies(graph, [node], [empty], 1)
    t.cuGraphClone(new("clone"), graph)
    add(t, "ChildGraph", new_graph(t, "parent"), (), graph)
    executable = instantiate(t, graph)
    instantiate(t, graph)
    t.cuGraphExecDestroy(executable)
    instantiate(t, graph)
    add(t, "MemFree", graph, (), t.device())
    allocation(t, graph, size=0)


@area.scenario
def freed_elsewhere(t: Probe) -> None:
    graph, other = new_graph(t), new_graph(t, "other")
    node, block = allocation(t, graph)
    filled = add(t, "Memset", graph, (node,), fill(block, 3), t.ctx)
    add(t, "MemFree", other, (), block)
    add(t, "MemFree", graph, (filled,), block)
    allocate, free = instantiate(t, graph), t.cuGraphInstantiateWithFlags(new("free"), other, 0)
    run(t, allocate)
    run(t, free)
    run(t, free)
    run(t, allocate)
    t.cuMemFreeAsync(block, None)
    t.cuMemFreeAsync(block, None)
    run(t, allocate)
    t.cuGraphExecDestroy(allocate)
    t.cuGraphDestroy(graph)
    t.words(block)
    t.cuPointerGetAttribute(INT, Attr.MEMORY_TYPE, block)
    t.cuPointerGetAttribute(HANDLE, Attr.MEMPOOL_HANDLE, block)
    t.cuMemFree(block)


@area.scenario
def freed_by_the_next_launch(t: Probe) -> None:
    graph = new_graph(t)
    node, block = allocation(t, graph)
    add(t, "Memset", graph, (node,), fill(block, 3), t.ctx)
    executable = instantiate(t, graph, AUTO_FREE)
    run(t, executable)
    run(t, executable)
    t.words(block)
    t.cuMemFree(block)


@area.scenario
def addresses_are_reused_only_after_their_free(t: Probe) -> None:
    graph = new_graph(t)
    node, first = allocation(t, graph, name="first", size=MIB)
    free = add(t, "MemFree", graph, (node,), first)
    _, beside = allocation(t, graph, name="beside", size=MIB)
    _, after = allocation(t, graph, free, name="after", size=MIB)
    t.note("beside, after share the first's address", [beside == first, after == first])
    shape(t, graph)


@area.scenario
def graph_memory_is_counted(t: Probe) -> None:
    used, used_high, reserved, reserved_high = range(4)
    graph = new_graph(t)
    node, block = allocation(t, graph)
    add(t, "MemFree", graph, (node,), block)
    executable = instantiate(t, graph)
    run(t, executable)
    for attribute in (used, used_high, reserved, reserved_high, 1000):
        t.cuDeviceGetGraphMemAttribute(0, attribute, SOME)
    t.must.cuGraphExecDestroy(executable)
    t.must.cuGraphDestroy(graph)
    t.cuDeviceGraphMemTrim(0)
    t.cuDeviceGraphMemTrim(1000)
    t.cuDeviceSetGraphMemAttribute(0, used, u64s(0))
    t.cuDeviceSetGraphMemAttribute(0, used_high, u64s(1))
    t.cuDeviceSetGraphMemAttribute(0, used_high, u64s(0))
    for attribute in (used, used_high, reserved, reserved_high):
        t.cuDeviceGetGraphMemAttribute(0, attribute, SOME)


# User objects


class Watched:
    """A user object whose destruction can be awaited."""

    def __init__(self, t: Probe, references: int = 1) -> None:
        self.t, self.gone = t, threading.Event()
        self.handle = t.cuUserObjectCreate(new("object"), 5, callback(lambda _: self.gone.set()), references, 1)

    def report(self, patience: float) -> None:
        self.t.note("destroyed", self.gone.wait(patience))


@area.scenario
def user_object_counts(t: Probe) -> None:
    nothing = callback(lambda _: None)
    for function, references, flags in ((nothing, 1, 0), (nothing, 0, 1), (None, 1, 1)):
        t.cuUserObjectCreate(new("object"), 5, function, references, flags)
    watched = Watched(t, 2)
    t.cuUserObjectRetain(watched.handle, 0)
    t.cuUserObjectRetain(watched.handle, 1)
    t.cuUserObjectRelease(watched.handle, 2)
    watched.report(0.2)
    t.cuUserObjectRelease(watched.handle, 1)
    watched.report(20)


@area.scenario
def user_object_in_a_graph(t: Probe) -> None:
    watched, graph = Watched(t), new_graph(t)
    t.cuGraphRetainUserObject(graph, watched.handle, 1, 2)
    t.cuGraphRetainUserObject(graph, watched.handle, 2, 0)
    t.cuGraphRetainUserObject(graph, watched.handle, 1, 1)
    t.cuGraphReleaseUserObject(graph, watched.handle, 2)
    add(t, "Empty", graph)
    clone = t.cuGraphClone(new("clone"), graph)
    executable = instantiate(t, clone)
    t.cuGraphDestroy(graph)
    t.cuGraphDestroy(clone)
    watched.report(0.2)
    t.cuGraphExecDestroy(executable)
    watched.report(20)
