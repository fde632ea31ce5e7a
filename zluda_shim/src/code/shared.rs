//! The limits on a block's shared memory. NVIDIA's GPUs have more than ours, so a request can be
//! wrong there too, which is an ordinary error, or only here, which is a refusal.

use guest::log;
use kernel_compiler::CompiledKernel;

use super::{Function, Kernel};
use crate::base::error::{Error, Result, valid};
use crate::base::fault;
use crate::device::Device;

/// What a block can have on compute capability 9.0. Some programs ask for it whatever we report.
pub const MOST_ON_NVIDIA: u32 = 227 << 10;

fn shortage(kernel: &Kernel, device: &Device, bytes: u32) -> Option<String> {
    let most = device.target.lds.per_block;
    (bytes > most).then(|| {
        format!(
            "kernel {} needs {bytes} bytes of shared memory, and a block on this GPU has {most}; \
             ask for less dynamic shared memory",
            ptx_translate::error::demangle(&kernel.info.name),
        )
    })
}

/// Checks a request ahead of a launch. Programs probe with these, so the error is not sticky.
pub fn check_request(kernel: &Kernel, device: &Device, bytes: u32) -> Result {
    valid(shortage(kernel, device, bytes).map(log::once).is_none())
}

#[inline(always)]
fn asked(function: &Function, code: &CompiledKernel) -> u32 {
    let Function { kernel, settings, .. } = function;
    kernel.asked_dynamic_shared(function.device(), settings, code.static_shared_bytes)
}

/// Whether a launch can have this much dynamic shared memory.
#[inline(always)]
pub fn allows(function: &Function, code: &CompiledKernel, dynamic: u32) -> bool {
    dynamic <= asked(function, code)
        && code.lds_bytes + dynamic <= function.device().target.lds.per_block
}

/// As [`allows`], with the error.
pub fn check(function: &Function, code: &CompiledKernel, dynamic: u32) -> Result {
    let bytes = code.lds_bytes.saturating_add(dynamic);
    if dynamic > asked(function, code) {
        return check_request(&function.kernel, function.device(), bytes).and(valid(false));
    }
    let shortage = shortage(&function.kernel, function.device(), bytes);
    shortage.map_or(Ok(()), |reason| Err(fault::refuse(Error::LaunchOutOfResources, reason)))
}
