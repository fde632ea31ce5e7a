//! The driver's side of [`HipTable`], through which cuBLAS runs rocBLAS in a CUDA stream.

use c_edge::call;
use cuda_types::private::{HipTable, HipTarget, HipTask};

use super::prelude::*;
use crate::base::{fault, process};
use crate::work::CUstream;
use crate::work::foreign::Foreign;

pub static TABLE: HipTable = HipTable { describe, enqueue, refuse };

extern "C" fn refuse() {
    fault::raise(Error::NotSupported);
}

unsafe extern "C" fn describe(stream: usize, target: *mut HipTarget) -> u32 {
    fn c_text<const N: usize>(text: &[u8]) -> [c_char; N] {
        std::array::from_fn(|at| text.get(at).filter(|_| at + 1 < N).map_or(0, |&c| c as c_char))
    }
    call("HipTable::describe", true, || -> Result {
        let stream = DefaultStream::Legacy.resolve(CUstream::from_bits(stream))?;
        let architecture = c_text(stream.tenant.device.properties.architecture.as_bytes());
        let hip_library = c_text(process::hip()?.path().as_os_str().as_encoded_bytes());
        // SAFETY: the caller passes room for the answer.
        unsafe { target.write(HipTarget { architecture, hip_library }) };
        Ok(())
    })
}

unsafe extern "C" fn enqueue(
    stream: usize,
    task: HipTask,
    release: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
) -> u32 {
    // SAFETY: the table's contract.
    let work = unsafe { Foreign::new(task, release, data) };
    call("HipTable::enqueue", true, || {
        work.submit(&*DefaultStream::Legacy.resolve(CUstream::from_bits(stream))?)
    })
}
