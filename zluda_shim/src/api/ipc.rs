//! Handles by which other processes open memory and events.

use super::prelude::*;
use crate::context;
use crate::cuda::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
use crate::ipc::{self, EventHandle, MemoryHandle, SharedEvent};
use crate::stream::{CUevent, Event};

#[export]
fn cuIpcGetMemHandle(handle: Out<MemoryHandle>, address: u64) -> Result {
    context::current()?;
    handle.required()?.write(ipc::export_memory(address)?)
}

#[export(also = cuIpcOpenMemHandle)]
fn cuIpcOpenMemHandle_v2(address: Out<u64>, handle: MemoryHandle, flags: u32) -> Result {
    let context = context::current()?;
    valid(flags & !CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS == 0)?;
    address.required()?.write(ipc::open_memory(&context, handle)?)
}

#[export]
fn cuIpcCloseMemHandle(address: u64) -> Result {
    ipc::close_memory(address)
}

#[export]
fn cuIpcGetEventHandle(handle: Out<EventHandle>, event: CUevent) -> Result {
    valid(!event.is_null())?;
    handle.required()?.write(event.get()?.export()?)
}

#[export]
fn cuIpcOpenEventHandle(event: Out<CUevent>, handle: EventHandle) -> Result {
    let context = context::current()?;
    event.required()?.write(Event::imported(context, SharedEvent::open(handle)?)?.handle)
}
