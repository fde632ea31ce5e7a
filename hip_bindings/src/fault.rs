//! GPU faults, which abort the process unless a handler is registered with the HSA runtime.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, ErrorKind, Hip, Result, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A kernel or a copy touched an address that it may not. Hardware reports only the page.
    Memory { address: u64, write_to_read_only: bool },
    /// The GPU hung and was reset, or its memory failed.
    Hardware,
}

struct Handler {
    hip: Hip,
    report: Box<dyn Fn(Fault) + Send + Sync>,
}

impl Hip {
    /// Keeps the process alive through a GPU fault: `report` runs on a thread of the runtime, and
    /// then HIP is closed, since the faulted queue never drains. Only the first fault is reported.
    pub fn on_fault(self, report: impl Fn(Fault) + Send + Sync + 'static) -> Result<()> {
        let call = "hsa_amd_register_system_event_handler";
        let (register, _) = self.entry(call, &self.api().hsa_amd_register_system_event_handler)?;
        let handler = Box::into_raw(Box::new(Handler { hip: self, report: Box::new(report) }));
        // SAFETY: `handle` expects a `Handler`, and this one is never freed.
        match unsafe { register(Some(handle), handler.cast()) } {
            sys::HSA_STATUS_SUCCESS => Ok(()),
            code => Err(Error { kind: ErrorKind::Other(code), call, name: "HSA refused it" }),
        }
    }
}

unsafe extern "C" fn handle(
    event: *const sys::hsa_amd_event_t,
    data: *mut c_void,
) -> sys::hsa_status_t {
    // SAFETY: the runtime passes a live event, and the pointer that `on_fault` registered.
    let (event, handler) = unsafe { (&*event, &*data.cast::<Handler>()) };
    let fault = match event.event_type {
        sys::HSA_AMD_GPU_MEMORY_FAULT_EVENT => {
            // SAFETY: the event's type selects this member.
            let fault = unsafe { event.__bindgen_anon_1.memory_fault };
            let read_only = fault.fault_reason_mask & sys::HSA_AMD_MEMORY_FAULT_READ_ONLY;
            Fault::Memory { address: fault.virtual_address, write_to_read_only: read_only != 0 }
        }
        sys::HSA_AMD_GPU_HW_EXCEPTION_EVENT => Fault::Hardware,
        _ => return sys::HSA_STATUS_ERROR,
    };
    // The panic hook has reported it, and there is no caller to tell.
    let _ = catch_unwind(AssertUnwindSafe(|| (handler.report)(fault)));
    handler.hip.close();
    sys::HSA_STATUS_SUCCESS
}
