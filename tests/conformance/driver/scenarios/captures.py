"""Stream capture: dependencies, events, what each call does to a capture, and capturing into a graph."""

from collections.abc import Callable

from driver.api import Capture, Stream, StreamFlag
from driver.probe import HANDLE, INT, SIZE, Area, Probe, Ref, callback, new
from driver.scenarios.graphs import Digits, add, begin, end, instantiate, new_graph, shape

area = Area()
ADD, SET = 0, 1
EXTERNAL = 1


def frontier(t: Probe, stream: Ref) -> None:
    t.cuStreamGetCaptureInfo(stream, INT, None, None, new("dependencies"), SIZE)


@area.scenario
def into_a_graph(t: Probe) -> None:
    work, graph, stream = Digits(t), new_graph(t), t.stream()
    first = work.node(graph, 1)
    add(t, "Empty", graph)
    t.cuStreamBeginCaptureToGraph(stream, new_graph(t, "other"), [first], None, 1, Capture.GLOBAL)
    t.cuStreamBeginCaptureToGraph(stream, graph, [first], None, 1, Capture.GLOBAL)
    work.launch(2, stream)
    instantiate(t, graph)
    t.cuStreamEndCapture(stream, HANDLE)
    shape(t, graph)
    work.run(instantiate(t, graph))


@area.scenario
def into_a_graph_that_fails(t: Probe) -> None:
    graph, stream = new_graph(t), t.stream()
    t.cuStreamBeginCaptureToGraph(stream, graph, None, None, 0, Capture.GLOBAL)
    t.cuStreamEndCapture(stream, None)
    t.cuStreamBeginCaptureToGraph(stream, graph, None, None, 0, Capture.GLOBAL)
    t.cuStreamQuery(stream)
    t.cuStreamEndCapture(stream, HANDLE)
    t.cuStreamBeginCapture(stream, Capture.GLOBAL)
    t.cuStreamEndCapture(stream, None)
    t.cuStreamIsCapturing(stream, INT)


@area.scenario
def dependencies_can_be_changed(t: Probe) -> None:
    work = Digits(t)
    t.cuStreamUpdateCaptureDependencies(t.stream("idle"), None, 0, SET)
    stream = begin(t)
    work.launch(1, stream)
    graph = t.cuStreamGetCaptureInfo(stream, INT, None, new("graph"), None, None)[1]
    aside = add(t, "Empty", graph, name="aside")
    for flags in (ADD, ADD, 1000):
        t.cuStreamUpdateCaptureDependencies(stream, [aside], 1, flags)
        frontier(t, stream)
    work.launch(2, stream)
    frontier(t, stream)
    t.cuStreamUpdateCaptureDependencies(stream, None, 0, SET)
    t.cuMemsetD8Async(t.name(work.word, "word"), 0, 0, stream)
    t.cuStreamGetCaptureInfo(stream, INT, None, None, None, SIZE)
    t.cuStreamEndCapture(stream, HANDLE)
    shape(t, graph)


@area.scenario
def graph_in_capture_is_protected(t: Probe) -> None:
    stream = begin(t, Capture.RELAXED)
    graph = t.cuStreamGetCaptureInfo(stream, INT, None, new("graph"), None, None)[1]
    t.cuGraphDestroyNode(add(t, "Empty", graph))
    t.cuGraphClone(new("clone"), graph)
    t.cuGraphDestroy(graph)
    t.cuStreamEndCapture(stream, HANDLE)


@area.scenario
def redundant_edges(t: Probe) -> None:
    work, branch, event = Digits(t), t.stream("branch"), t.event()
    stream = begin(t)
    work.launch(1, stream)
    t.must.cuEventRecord(event, stream)
    t.must.cuStreamWaitEvent(branch, event, 0)
    t.must.cuStreamWaitEvent(stream, event, 0)
    frontier(t, stream)
    work.launch(2, branch)
    t.must.cuEventRecord(event, branch)
    t.must.cuStreamWaitEvent(stream, event, 0)
    frontier(t, stream)
    work.launch(3, stream)
    shape(t, end(t, stream))


@area.scenario
def branch_without_work(t: Probe) -> None:
    work, branch, event = Digits(t), t.stream("branch"), t.event()
    stream = begin(t)
    work.launch(1, stream)
    t.cuEventRecord(event, stream)
    t.cuStreamWaitEvent(branch, event, 0)
    end(t, stream)


@area.scenario
def ended_on_a_branch(t: Probe) -> None:
    branch, event = t.stream("branch"), t.event()
    stream = begin(t)
    t.cuEventRecord(event, stream)
    t.cuStreamWaitEvent(branch, event, 0)
    end(t, branch)
    t.cuStreamIsCapturing(branch, INT)
    end(t, stream)


@area.scenario
def ended_on_the_wrong_thread_first(t: Probe) -> None:
    stream = begin(t)
    t.in_thread(lambda: (t.must.cuCtxSetCurrent(t.ctx), end(t, stream)))
    t.cuStreamIsCapturing(stream, INT)
    end(t, stream)


@area.scenario
def event_after_the_capture(t: Probe) -> None:
    event, other = t.event(), t.stream("other")
    stream = begin(t)
    t.cuEventRecord(event, stream)
    end(t, stream)
    t.cuEventQuery(event)
    t.cuEventSynchronize(event)
    t.cuStreamWaitEvent(other, event, 0)
    t.cuStreamIsCapturing(other, INT)
    t.cuStreamBeginCapture(stream, Capture.GLOBAL)
    t.cuStreamWaitEvent(stream, event, 0)
    end(t, stream)
    t.cuEventRecord(event, other)
    t.cuEventSynchronize(event)


@area.each(never_recorded=False, recorded=True)
def wait_for_an_outside_event(t: Probe, recorded: bool) -> None:
    event, other = t.event(), t.stream("other")
    if recorded:
        t.must.cuEventRecord(event, other)
        t.must.cuEventSynchronize(event)
    stream = begin(t)
    t.cuStreamWaitEvent(stream, event, 0)
    end(t, stream)


@area.scenario
def external_events(t: Probe) -> None:
    work, before, after = Digits(t), t.event("before"), t.event("after")
    stream = begin(t)
    t.cuStreamWaitEvent(stream, before, EXTERNAL)
    work.launch(1, stream)
    t.cuEventRecordWithFlags(after, stream, EXTERNAL)
    graph = end(t, stream)
    shape(t, graph)
    t.cuGraphLaunch(instantiate(t, graph), t.stream("runner", StreamFlag.NON_BLOCKING))
    t.cuEventSynchronize(after)
    t.words(work.word)


@area.scenario
def per_thread_stream(t: Probe) -> None:
    work = Digits(t)
    t.cuStreamBeginCapture(Stream.PER_THREAD, Capture.THREAD_LOCAL)
    work.launch(4, Stream.PER_THREAD)
    t.cuStreamWriteValue32(Stream.PER_THREAD, work.word, 7, 0)
    graph = end(t, Stream.PER_THREAD)
    shape(t, graph)
    work.run(instantiate(t, graph))


class Scene:
    """What the calls below need, made before the capture begins."""

    def __init__(self, t: Probe) -> None:
        self.dev, self.host, self.event = t.device(), t.pageable(), t.event()
        self.other = t.stream("other", StreamFlag.NON_BLOCKING)
        self.managed = t.must.cuMemAllocManaged(new("managed", 64), 64, 1)
        self.pooled = t.must.cuMemAllocAsync(new("pooled", 64), 64, self.other)
        graph = new_graph(t)
        add(t, "Empty", graph)
        self.executable = instantiate(t, graph)
        t.must.cuEventRecord(self.event, self.other)
        t.must.cuCtxSynchronize()
        self.stream = begin(t, flags=StreamFlag.NON_BLOCKING)


@area.each(
    synchronize_other=lambda t, s: t.cuStreamSynchronize(s.other),
    query_other=lambda t, s: t.cuStreamQuery(s.other),
    query_event=lambda t, s: t.cuEventQuery(s.event),
    synchronize_event=lambda t, s: t.cuEventSynchronize(s.event),
    synchronous_copy=lambda t, s: t.cuMemcpyDtoH(s.host, s.dev, 4),
    free=lambda t, s: t.cuMemFree(s.dev),
    allocate_async_on_other=lambda t, s: t.cuMemAllocAsync(new("block"), 16, s.other),
    free_async_on_other=lambda t, s: t.cuMemFreeAsync(s.pooled, s.other),
    free_async_of_earlier_memory=lambda t, s: t.cuMemFreeAsync(s.pooled, s.stream),
    callback=lambda t, s: t.cuStreamAddCallback(s.stream, callback(lambda *_: None, 3), None, 0),
    prefetch=lambda t, s: t.cuMemPrefetchAsync(s.managed, 64, 0, s.stream),
    graph_launch=lambda t, s: t.cuGraphLaunch(s.executable, s.stream),
    legacy_stream_waits=lambda t, s: (t.cuEventRecord(s.event, s.stream), t.cuStreamWaitEvent(None, s.event, 0)),
)
def during_capture(t: Probe, call: Callable[[Probe, Scene], object]) -> None:
    scene = Scene(t)
    call(t, scene)
    if graph := end(t, scene.stream):
        shape(t, graph)


@area.scenario
def stream_destroyed(t: Probe) -> None:
    branch, event = t.stream("branch"), t.event()
    stream = begin(t)
    t.cuEventRecord(event, stream)
    t.cuStreamWaitEvent(branch, event, 0)
    t.cuStreamDestroy(stream)
    t.cuStreamIsCapturing(branch, INT)
    t.cuMemAlloc(new("dev"), 16)
