//! Handles by which other processes open memory and events.

use super::prelude::*;
use crate::base::cuda::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
use crate::context;
use crate::memory::ipc::{self, MemoryHandle};
use crate::work::shared_event::{EventHandle, SharedEvent};
use crate::work::{CUevent, Event};

#[export]
fn cuIpcGetMemHandle(handle: Out<MemoryHandle>, address: u64) -> Result {
    context::current()?;
    handle.required()?.write(ipc::export_memory(&DRIVER.memory, address)?)
}

#[export(also = cuIpcOpenMemHandle)]
fn cuIpcOpenMemHandle_v2(address: Out<u64>, handle: MemoryHandle, flags: u32) -> Result {
    let context = context::current()?;
    valid(flags & !CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS == 0)?;
    address.required()?.write(ipc::open_memory(&DRIVER.memory, &context.tenant, handle)?)
}

#[export]
fn cuIpcCloseMemHandle(address: u64) -> Result {
    ipc::close_memory(&DRIVER.memory, address)
}

#[export]
fn cuIpcGetEventHandle(handle: Out<EventHandle>, event: CUevent) -> Result {
    valid(!event.is_null())?;
    handle.required()?.write(event.get()?.export()?)
}

#[export]
fn cuIpcOpenEventHandle(event: Out<CUevent>, handle: EventHandle) -> Result {
    let context = context::current()?;
    event.required()?.write(Event::imported(&context.streams, SharedEvent::open(handle)?)?.handle)
}
