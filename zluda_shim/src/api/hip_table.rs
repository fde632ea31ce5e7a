//! The driver's side of [`HipTable`], through which cuBLAS runs rocBLAS in a CUDA stream.

use std::sync::{Arc, Weak};

use cuda_types::private::{HipTable, HipTarget, HipTask};
use parking_lot::Mutex;

use super::edge::call;
use super::prelude::*;
use crate::stream::{CUstream, DefaultStream, Queue};
use crate::{driver, fault, gpu};

pub static TABLE: HipTable = HipTable { describe, enqueue, refuse };

extern "C" fn refuse() {
    fault::raise(Error::NotSupported);
}

unsafe extern "C" fn describe(stream: usize, target: *mut HipTarget) -> u32 {
    fn c_text<const N: usize>(text: &[u8]) -> [c_char; N] {
        std::array::from_fn(|at| text.get(at).filter(|_| at + 1 < N).map_or(0, |&c| c as c_char))
    }
    call("HipTable::describe", true, || {
        let stream = DefaultStream::Legacy.resolve(CUstream::from_bits(stream))?;
        let architecture = c_text(stream.context.device.properties.architecture.as_bytes());
        let hip_library = c_text(driver::hip()?.path().as_os_str().as_encoded_bytes());
        // SAFETY: the caller passes room for the answer.
        unsafe { target.write(HipTarget { architecture, hip_library }) };
        Ok(())
    })
}

/// A library's work, released exactly once.
struct Foreign {
    task: HipTask,
    release: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
}

// SAFETY: the table's contract lets any thread run the task.
unsafe impl Send for Foreign {}

impl Foreign {
    fn run(self, stream: &gpu::Stream, slot: usize) -> Result {
        gpu::checked(stream.hip().device().select())?;
        // SAFETY: the table's contract.
        if !unsafe { (self.task)(stream.hip().as_raw(), slot, self.data) } {
            fault::raise(Error::LaunchFailed);
        }
        fault::check()
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: the table's contract.
        unsafe { (self.release)(self.data) }
    }
}

/// A queue lives until its work has finished, so its slot is free once it is gone.
fn slot_of(queue: &Arc<Queue>) -> usize {
    static OWNERS: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());
    let mut owners = OWNERS.lock();
    if let Some(slot) = owners.iter().position(|owner| owner.as_ptr() == Arc::as_ptr(queue)) {
        return slot;
    }
    let slot = owners.iter().position(|owner| owner.strong_count() == 0).unwrap_or(owners.len());
    if slot == owners.len() {
        owners.push(Weak::new());
    }
    owners[slot] = Arc::downgrade(queue);
    slot
}

unsafe extern "C" fn enqueue(
    stream: usize,
    task: HipTask,
    release: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
) -> u32 {
    let work = Foreign { task, release, data };
    call("HipTable::enqueue", true, || {
        let stream = DefaultStream::Legacy.resolve(CUstream::from_bits(stream))?;
        let queue = stream.ordered_queue()?;
        let slot = slot_of(queue);
        queue.on_gpu(move |stream| work.run(stream, slot))
    })
}
