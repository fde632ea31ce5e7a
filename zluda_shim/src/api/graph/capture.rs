//! Stream capture.

use super::edges_from;
use crate::api::prelude::*;
use crate::base::capture_mode;
use crate::base::cuda::*;
use crate::graph::{CUgraph, CUgraphNode, EdgeData};
use crate::work::CUstream;

#[export(per_thread = cuStreamBeginCapture_ptsz)]
fn cuStreamBeginCapture(stream: CUstream, default: DefaultStream) -> Result {
    cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, default)
}

#[export(per_thread = cuStreamBeginCapture_v2_ptsz)]
fn cuStreamBeginCapture_v2(stream: CUstream, mode: u32, default: DefaultStream) -> Result {
    DRIVER.captures.begin(&*default.resolve(stream)?, mode, None)
}

#[export(per_thread = cuStreamBeginCaptureToGraph_ptsz)]
fn cuStreamBeginCaptureToGraph(
    stream: CUstream,
    graph: CUgraph,
    parents: In<CUgraphNode>,
    data: In<EdgeData>,
    count: usize,
    mode: u32,
    default: DefaultStream,
) -> Result {
    let (stream, graph) = (default.resolve(stream)?, graph.get()?);
    let frontier = edges_from(&graph, parents, data, count)?;
    DRIVER.captures.begin(&stream, mode, Some((graph, frontier)))
}

#[export(per_thread = cuStreamEndCapture_ptsz)]
fn cuStreamEndCapture(stream: CUstream, graph: Out<CUgraph>, default: DefaultStream) -> Result {
    let ended = DRIVER.captures.end(&*default.resolve(stream)?);
    graph.write_optional(ended.unwrap_or_default());
    ended.map(drop)
}

#[export]
fn cuThreadExchangeStreamCaptureMode(mode: Out<u32>) -> Result {
    mode.write(capture_mode::exchange(mode.read()?)?)
}

#[export(per_thread = cuStreamIsCapturing_ptsz)]
fn cuStreamIsCapturing(stream: CUstream, status: Out<u32>, default: DefaultStream) -> Result {
    cuStreamGetCaptureInfo(stream, status, Out::NULL, default)
}

#[export(per_thread = cuStreamGetCaptureInfo_ptsz)]
fn cuStreamGetCaptureInfo(
    stream: CUstream,
    status: Out<u32>,
    id: Out<u64>,
    default: DefaultStream,
) -> Result {
    cuStreamGetCaptureInfo_v2(stream, status, id, Out::NULL, Out::NULL, Out::NULL, default)
}

#[export(per_thread = cuStreamGetCaptureInfo_v2_ptsz)]
fn cuStreamGetCaptureInfo_v2(
    stream: CUstream,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<CUgraph>,
    nodes: Out<*const CUgraphNode>,
    count: Out<usize>,
    default: DefaultStream,
) -> Result {
    cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, Out::NULL, count, default)
}

#[export(per_thread = cuStreamGetCaptureInfo_v3_ptsz)]
fn cuStreamGetCaptureInfo_v3(
    stream: CUstream,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<CUgraph>,
    nodes: Out<*const CUgraphNode>,
    data: Out<*const EdgeData>,
    count: Out<usize>,
    default: DefaultStream,
) -> Result {
    valid(data.is_null() || !nodes.is_null())?;
    let Some(found) = DRIVER.captures.status(&*default.resolve(stream)?)? else {
        return status.write(CU_STREAM_CAPTURE_STATUS_NONE);
    };
    if found.invalidated {
        return status.write(CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    }
    ensure(nodes.is_null() || !data.is_null() || !found.has_data, Error::LossyQuery)?;
    id.write_optional(found.id);
    graph.write_optional(found.graph);
    nodes.write_optional(found.nodes);
    data.write_optional(found.data);
    count.write_optional(found.count);
    status.write(CU_STREAM_CAPTURE_STATUS_ACTIVE)
}

#[export(per_thread = cuStreamUpdateCaptureDependencies_ptsz)]
fn cuStreamUpdateCaptureDependencies(
    stream: CUstream,
    nodes: In<CUgraphNode>,
    count: usize,
    flags: u32,
    default: DefaultStream,
) -> Result {
    cuStreamUpdateCaptureDependencies_v2(stream, nodes, In::NULL, count, flags, default)
}

#[export(per_thread = cuStreamUpdateCaptureDependencies_v2_ptsz)]
fn cuStreamUpdateCaptureDependencies_v2(
    stream: CUstream,
    nodes: In<CUgraphNode>,
    data: In<EdgeData>,
    count: usize,
    flags: u32,
    default: DefaultStream,
) -> Result {
    let stream = default.resolve(stream)?;
    valid(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES)?;
    let replace = flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES;
    DRIVER.captures.depend_on(&stream, replace, |graph| edges_from(graph, nodes, data, count))
}
