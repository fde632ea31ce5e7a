//! The order of HIP's GPUs, which decides whether a library's kernels load.
//!
//! HIP takes a library's code for one GPU after the other, and stops at the first that it has none
//! for. A launch on a later GPU then fails, or on HIP 7.2 crashes. Libraries seldom have code for an
//! integrated GPU, so HIP is told of those last.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use crate::device::INTEGRATED;
use crate::sys::{self, hsa_agent_t, hsa_status_t};
use crate::{Device, Result, Version, loader};

const ITERATE: &CStr = c"hsa_iterate_agents";
/// `HSA_AGENT_INFO_NAME`.
const NAME: u32 = 0;

type Visitor = unsafe extern "C" fn(hsa_agent_t, *mut c_void) -> hsa_status_t;
type Iterate = unsafe extern "C" fn(Visitor, *mut c_void) -> hsa_status_t;
type Describe = unsafe extern "C" fn(hsa_agent_t, u32, &mut [u8; 64]) -> hsa_status_t;

static ROCRS: OnceLock<(Iterate, Describe)> = OnceLock::new();

/// Whether the user has chosen GPUs by their numbers in the usual order, which must then stay.
pub(crate) fn is_relied_on() -> bool {
    ["HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"].iter().any(|it| std::env::var_os(it).is_some())
}

/// To be called when HIP is loaded and has not started.
pub(crate) fn steer(hip: &Path) {
    // SAFETY: HIP and ROCr are loaded already and are never unloaded, and these are the types.
    let rocrs = unsafe {
        Library::new(hip).and_then(|hip| Ok((*hip.get(ITERATE)?, *hip.get(c"hsa_agent_get_info")?)))
    };
    if let Ok(rocrs) = rocrs {
        ROCRS.get_or_init(|| rocrs);
        // SAFETY: `iterate` has the import's type and does its job, and we are never unloaded.
        unsafe { loader::rebind(&[loader::HIP], &[ITERATE], iterate as *const ()) };
    }
}

unsafe extern "C" fn iterate(visit: Visitor, data: *mut c_void) -> hsa_status_t {
    unsafe extern "C" fn note(agent: hsa_agent_t, all: *mut c_void) -> hsa_status_t {
        // SAFETY: `all` is the vector below.
        unsafe { (*all.cast::<Vec<hsa_agent_t>>()).push(agent) };
        sys::HSA_STATUS_SUCCESS
    }
    let Some(&(rocrs, describe)) = ROCRS.get() else { return sys::HSA_STATUS_ERROR };
    let mut agents = Vec::<hsa_agent_t>::new();
    // SAFETY: `note` is given what it expects.
    let listed = unsafe { rocrs(note, (&raw mut agents).cast()) };
    agents.sort_by_cached_key(|&agent| {
        let mut name = [0; 64];
        // SAFETY: a name has that many bytes.
        unsafe { describe(agent, NAME, &mut name) };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        INTEGRATED.iter().any(|integrated| integrated.as_bytes() == name.to_bytes())
    });
    // SAFETY: HIP's visitor gets ROCr's agents and its own data.
    let mut visits = agents.into_iter().map(|agent| unsafe { visit(agent, data) });
    visits.find(|&status| status != sys::HSA_STATUS_SUCCESS).unwrap_or(listed)
}

impl Device {
    /// The architectures for which a library must have code if it is to run on this GPU, with the
    /// GPU's own first. Before 6.1, HIP wants code for every GPU.
    pub fn needs_code_for(self) -> Result<Vec<String>> {
        let needs_all = self.hip.version() < Version::new(6, 1);
        let others =
            self.hip.devices()?.into_iter().filter(|it| needs_all || it.index() < self.index());
        [self].into_iter().chain(others).map(|gpu| Ok(gpu.properties()?.architecture)).collect()
    }
}
