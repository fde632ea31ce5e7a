//! The driver's side of [`HipTable`], through which cuBLAS runs rocBLAS in a CUDA stream.

use cuda_types::private::{HipTable, HipTarget, HipTask};

use super::edge::call;
use super::prelude::*;
use crate::stream::{CUstream, DefaultStream};
use crate::{driver, gpu};

pub static TABLE: HipTable = HipTable { describe, enqueue };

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
    fn run(self, stream: &gpu::Stream) -> Result {
        gpu::checked(stream.hip().device().select())?;
        // SAFETY: the table's contract.
        ensure(unsafe { (self.task)(stream.hip().as_raw(), self.data) }, Error::Unknown)
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: the table's contract.
        unsafe { (self.release)(self.data) }
    }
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
        stream.ordered_queue()?.on_gpu(|stream| work.run(stream))
    })
}
