//! Runs bindgen over the HIP and HSA headers, keeping only what `hip_bindings` uses.
//!
//! Usage: `generate_bindings OUTPUT [CLANG_ARGUMENT...]`.

use std::error::Error;

const HEADERS: &str = "
#include <hip/hip_runtime_api.h>
#include <hip/hip_deprecated.h>
#include <hsa/hsa_ext_amd.h>
#undef hipGetDeviceProperties
hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *properties, int device);
";

/// No pointer query is listed, so none can be called.
const FUNCTIONS: &str = "
    hipInit hipRuntimeGetVersion hipGetErrorName hipGetDeviceCount hipSetDevice
    hipGetDeviceProperties hipGetDevicePropertiesR0600 hipDeviceGetAttribute hipDeviceGetUuid
    hipDeviceGetLimit hipDeviceSetLimit
    hipDeviceCanAccessPeer hipDeviceEnablePeerAccess
    hipMemGetInfo hipMalloc hipMallocManaged hipFree
    hipHostMalloc hipHostFree hipHostRegister hipHostUnregister hipHostGetDevicePointer
    hipMemcpyAsync hipMemcpy2DAsync hipMemsetD8Async hipMemsetD16Async hipMemsetD32Async
    hipMemPrefetchAsync
    hipStreamCreateWithPriority hipStreamDestroy hipStreamWaitEvent hipExtStreamCreateWithCUMask
    hipEventCreateWithFlags hipEventDestroy hipEventRecord hipEventQuery hipEventElapsedTime
    hipModuleLoadData hipModuleUnload hipModuleGetFunction hipModuleLaunchKernel
    hipMemAddressReserve hipMemAddressFree hipMemCreate
    hipMemRelease hipMemMap hipMemUnmap hipMemSetAccess hipMemExportToShareableHandle
    hipMemImportFromShareableHandle hipIpcGetMemHandle hipIpcOpenMemHandle hipIpcCloseMemHandle
    hsa_init hsa_amd_register_system_event_handler hsa_queue_create hsa_status_string
    hsa_amd_queue_set_priority hsa_amd_memory_pool_allocate hsa_amd_memory_pool_free
    hsa_amd_agents_allow_access
";

const CONSTANTS: &str = "
    hipStreamNonBlocking hipEventDisableTiming hipHostMalloc.*
    hipHostRegister.* hipMemAttachGlobal hipIpcMemLazyEnablePeerAccess
    HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION
";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let output = arguments.next().ok_or("usage: generate_bindings OUTPUT [CLANG_ARGUMENT...]")?;
    let any_of = |names: &str| names.split_whitespace().collect::<Vec<_>>().join("|");
    bindgen::builder()
        .header_contents("wrapper.h", HEADERS)
        .clang_arg("-D__HIP_PLATFORM_AMD__")
        .clang_args(arguments)
        .allowlist_function(any_of(FUNCTIONS))
        .allowlist_var(any_of(CONSTANTS))
        .allowlist_type("hsa_amd_memory_fault_reason_t")
        .dynamic_library_name("Api")
        .prepend_enum_name(false)
        .generate_comments(false)
        .layout_tests(false)
        .derive_default(true)
        .derive_debug(false)
        .use_core()
        .rust_target("1.85".parse()?)
        .rust_edition(bindgen::RustEdition::Edition2024)
        .generate()?
        .write_to_file(output)?;
    Ok(())
}
