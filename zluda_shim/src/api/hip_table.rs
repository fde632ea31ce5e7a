//! The driver's side of [`HipTable`], through which rocBLAS and RCCL work in CUDA streams.

use std::sync::Arc;

use c_edge::call;
use cuda_types::private::{HipJob, HipLoan, HipTable, HipTarget, HipTask};

use super::prelude::*;
use crate::base::{fault, process};
use crate::work::foreign::Foreign;
use crate::work::{CUstream, Job, Stream, Work};

pub static TABLE: HipTable =
    HipTable { describe, device_of, select, enqueue, lend, end_loan, submit, refuse };

extern "C" fn refuse() {
    fault::raise(Error::NotSupported);
}

unsafe extern "C" fn describe(device: i32, target: *mut HipTarget) -> u32 {
    fn c_text<const N: usize>(text: &[u8]) -> [c_char; N] {
        std::array::from_fn(|at| text.get(at).filter(|_| at + 1 < N).map_or(0, |&c| c as c_char))
    }
    call("HipTable::describe", true, || -> Result {
        let needs = DRIVER.devices.get(device)?.gpu.needs_code_for()?;
        let architectures = c_text(needs.join(" ").as_bytes());
        let hip_library = c_text(process::hip()?.path().as_os_str().as_encoded_bytes());
        // SAFETY: the caller passes room for the answer.
        unsafe { target.write(HipTarget { architectures, hip_library }) };
        Ok(())
    })
}

fn resolve(stream: usize) -> Result<Arc<Stream>> {
    DefaultStream::Legacy.resolve(CUstream::from_bits(stream))
}

fn resolve_on(stream: usize, device: i32) -> Result<Arc<Stream>> {
    let stream = fault::check().and_then(|()| resolve(stream))?;
    ensure(stream.tenant.device.ordinal == device, Error::InvalidHandle).map(|()| stream)
}

unsafe extern "C" fn device_of(stream: usize, device: *mut i32) -> u32 {
    call("HipTable::device_of", true, || {
        // SAFETY: the caller passes room for the answer.
        resolve(stream).map(|stream| unsafe { device.write(stream.tenant.device.ordinal) })
    })
}

extern "C" fn select(device: i32) -> u32 {
    call("HipTable::select", true, || {
        let device = fault::check().and_then(|()| DRIVER.devices.get(device))?;
        device.checked(device.gpu.select()).map(drop)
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
    call("HipTable::enqueue", true, || work.submit(&*resolve(stream)?))
}

unsafe extern "C" fn lend(stream: usize, device: i32, loan: *mut HipLoan) -> u32 {
    call("HipTable::lend", true, || -> Result {
        let stream = resolve_on(stream, device)?;
        ensure(matches!(DRIVER.captures.status(&stream), Ok(None)), Error::NotReady)?;
        let hip_stream = stream.ordered_queue()?.lend()?.ok_or(Error::NotReady)?;
        // SAFETY: the caller passes room for the answer.
        unsafe { loan.write(HipLoan { hip_stream, lender: Arc::into_raw(stream).cast() }) };
        Ok(())
    })
}

unsafe extern "C" fn end_loan(loan: HipLoan) -> u32 {
    // SAFETY: `lend` made the loan, which ends once.
    let stream = unsafe { Arc::from_raw(loan.lender.cast::<Stream>()) };
    call("HipTable::end_loan", true, || fault::after_launch(|| stream.queue.end_loan()))
}

unsafe extern "C" fn submit(stream: usize, device: i32, job: HipJob) -> u32 {
    // SAFETY: the table's contract.
    let work = Work::Job(Arc::new(unsafe { Job::new(job) }));
    call("HipTable::submit", true, || DRIVER.captures.submit(&*resolve_on(stream, device)?, work))
}
