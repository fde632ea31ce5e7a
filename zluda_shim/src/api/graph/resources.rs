//! What graphs hold: the program's user objects, and memory.

use crate::api::prelude::*;
use crate::base::cuda::*;
use crate::graph::CUgraph;
use crate::graph::user_object::{CUuserObject, UserObject};
use crate::memory::pool::DevicePools;
use crate::work::HostFunction;

type Destructor = Option<extern "C" fn(usize)>;

fn references(count: u32) -> Result<u32> {
    valid((1..=i32::MAX as u32).contains(&count)).map(|()| count)
}

#[export]
fn cuUserObjectCreate(
    object: Out<CUuserObject>,
    data: usize,
    destroy: Destructor,
    count: u32,
    flags: u32,
) -> Result {
    valid(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)?;
    let destructor = HostFunction { function: destroy.ok_or(Error::InvalidValue)?, data };
    object.required()?.write(UserObject::create(&DRIVER.graphs, destructor, references(count)?)?)
}

#[export]
fn cuUserObjectRetain(object: CUuserObject, count: u32) -> Result {
    object.get()?.retain(references(count)?);
    Ok(())
}

#[export]
fn cuUserObjectRelease(object: CUuserObject, count: u32) -> Result {
    object.get()?.release(references(count)?)
}

#[export]
fn cuGraphRetainUserObject(graph: CUgraph, object: CUuserObject, count: u32, flags: u32) -> Result {
    let (graph, object, count) = (graph.get()?, object.get()?, references(count)?);
    valid(flags & !CU_GRAPH_USER_OBJECT_MOVE == 0)?;
    if flags == 0 {
        object.retain(count);
    }
    graph.lock().objects.adopt(object, count);
    Ok(())
}

#[export]
fn cuGraphReleaseUserObject(graph: CUgraph, object: CUuserObject, count: u32) -> Result {
    graph.get()?.lock().objects.release(&*object.get()?, references(count)?)
}

fn pool_attribute(attribute: CUgraphMem_attribute) -> Result<CUmemPool_attribute> {
    match attribute {
        CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT => Ok(CU_MEMPOOL_ATTR_USED_MEM_CURRENT),
        CU_GRAPH_MEM_ATTR_USED_MEM_HIGH => Ok(CU_MEMPOOL_ATTR_USED_MEM_HIGH),
        CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT => Ok(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT),
        CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH => Ok(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH),
        _ => Err(Error::InvalidValue),
    }
}

#[export]
fn cuDeviceGetGraphMemAttribute(device: i32, attribute: u32, value: Out<u64>) -> Result {
    value.write(
        DevicePools::of(&DRIVER.memory, DRIVER.devices.get(device)?)?
            .graphs
            .attribute(pool_attribute(attribute)?)?,
    )
}

#[export]
fn cuDeviceSetGraphMemAttribute(device: i32, attribute: u32, value: In<u64>) -> Result {
    DevicePools::of(&DRIVER.memory, DRIVER.devices.get(device)?)?
        .graphs
        .set_attribute(pool_attribute(attribute)?, value.read()?)
}

#[export]
fn cuDeviceGraphMemTrim(device: i32) -> Result {
    let device = DRIVER.devices.get(device)?;
    DRIVER.memory.windows.evict_idle(Some(device));
    DevicePools::of(&DRIVER.memory, device)?.graphs.trim(0)
}
