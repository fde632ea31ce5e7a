//! NCCL's allocator, and the registration of buffers.

use std::ffi::c_void;

use cuda_client::Buffer;
use hip_bindings::rccl;

use super::communicator::Communicator;
use super::status::Result;
use super::types::{Out, ncclComm_t};
use crate::edge::arguments::Device;

/// The memory is the driver's, like any other, since the program's kernels and copies use it too.
pub fn allocate(address: Out<u64>, size: usize) -> Result {
    address.write(0)?;
    cuda_client::ensure_context()?;
    if size == 0 { Ok(()) } else { address.write(Buffer::new(size)?.into_address()) }
}

pub fn free(address: Device<c_void>) -> Result {
    cuda_client::ensure_context()?;
    // SAFETY: the program gives it up, and the driver checks that it is an allocation.
    Ok(unsafe { cuda_client::free(address.address) }?)
}

/// Registration only saves copies. Where there is none, the handle is null, as NCCL's then is.
pub fn register(comm: ncclComm_t, buffer: Device<c_void>, size: usize, out: Out<usize>) -> Result {
    let (communicator, out, mut handle) = (Communicator::get(comm)?, out.required()?, 0);
    if let Some(peers) = &communicator.peers {
        // SAFETY: the communicator is live, and the program vouches for the buffer.
        match unsafe { peers.rccl.register(peers.caught_up()?, buffer.address, size, &mut handle) } {
            Err(rccl::Error::Lacks(_)) => {}
            outcome => outcome?,
        }
    }
    out.write(handle)
}

pub fn deregister(comm: ncclComm_t, handle: usize) -> Result {
    match &Communicator::get(comm)?.peers {
        // SAFETY: the communicator is live, and RCCL looks the handle up before it follows it.
        Some(peers) if handle != 0 => Ok(unsafe { peers.rccl.deregister(peers.caught_up()?, handle) }?),
        _ => Ok(()),
    }
}
