//! The driver's functions, each looked up at its first call.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::sync::atomic::AtomicU32;

use cuda_types::{CUDA_MEMCPY2D, CUmemAccessDesc, CUmemAllocationProp};
use libloading::Library;
use once_cell::sync::OnceCell;

use crate::{IpcHandle, Result, Stream, checked};

/// Loads `file` as the driver, unless one is loaded. It stays until the process ends.
pub fn driver(file: &Path) -> Result<&'static Library> {
    static DRIVER: OnceCell<Library> = OnceCell::new();
    // SAFETY: loading a driver runs no code that depends on its caller.
    Ok(DRIVER.get_or_try_init(|| unsafe { Library::new(file) })?)
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the driver's own signature")]
        pub unsafe fn $name($($argument: $type),*) -> Result {
            type Signature = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: OnceCell<Signature> = OnceCell::new();
            let function = FUNCTION.get_or_try_init(|| -> Result<Signature> {
                // SAFETY: this is the function's documented signature.
                Ok(*unsafe { driver("libcuda.so.1".as_ref())?.get(stringify!($name)) }?)
            })?;
            // SAFETY: the caller keeps the driver's contract.
            checked(stringify!($name), unsafe { function($($argument),*) })
        }
    )*};
}

functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: &mut i32);
    cuGetExportTable(table: &mut *const c_void, id: &[u8; 16]);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGetName(name: &mut [u8; 256], size: i32, device: i32);
    cuDeviceGetPCIBusId(address: &mut [u8; 256], size: i32, device: i32);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32);
    cuDeviceTotalMem_v2(bytes: &mut u64, device: i32);
    cuDeviceGetAttribute(value: &mut u32, attribute: u32, device: i32);
    cuDevicePrimaryCtxRetain(context: &mut u64, device: i32);
    cuCtxGetCurrent(context: &mut u64);
    cuCtxSetCurrent(context: u64);
    cuCtxPushCurrent_v2(context: u64);
    cuCtxPopCurrent_v2(context: &mut u64);
    cuCtxGetDevice(device: &mut i32);
    cuCtxSynchronize();
    cuStreamQuery(stream: Stream);
    cuStreamSynchronize(stream: Stream);
    cuStreamIsCapturing(stream: Stream, status: &mut u32);
    cuStreamWaitEvent(stream: Stream, event: u64, flags: u32);
    cuEventCreate(event: &mut u64, flags: u32);
    cuEventRecord(event: u64, stream: Stream);
    cuEventDestroy_v2(event: u64);
    cuMemAlloc_v2(address: &mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemAllocAsync(address: &mut u64, bytes: usize, stream: Stream);
    cuMemFreeAsync(address: u64, stream: Stream);
    cuMemAllocHost_v2(words: &mut *mut AtomicU32, bytes: usize);
    cuMemFreeHost(words: *const AtomicU32);
    cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize);
    cuMemcpy2DAsync_v2(copy: &CUDA_MEMCPY2D, stream: Stream);
    cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Stream);
    cuMemsetD32Async(address: u64, word: u32, count: usize, stream: Stream);
    cuIpcGetMemHandle(handle: &mut IpcHandle, address: u64);
    cuIpcOpenMemHandle_v2(address: &mut u64, handle: IpcHandle, flags: u32);
    cuIpcCloseMemHandle(address: u64);
    cuMemGetAllocationGranularity(bytes: &mut usize, kind: &CUmemAllocationProp, option: u32);
    cuMemCreate(physical: &mut u64, bytes: usize, kind: &CUmemAllocationProp, flags: u64);
    cuMemRelease(physical: u64);
    cuMemAddressReserve(address: &mut u64, bytes: usize, alignment: usize, wish: u64, flags: u64);
    cuMemAddressFree(address: u64, bytes: usize);
    cuMemMap(address: u64, bytes: usize, offset: usize, physical: u64, flags: u64);
    cuMemUnmap(address: u64, bytes: usize);
    cuMemSetAccess(address: u64, bytes: usize, access: &CUmemAccessDesc, count: usize);
    cuModuleLoadData(module: &mut u64, image: *const c_char);
    cuModuleLoadDataEx(module: &mut u64, image: *const c_char, count: u32, key: &u32, value: &mut usize);
    cuModuleUnload(module: u64);
    cuModuleGetFunction(function: &mut u64, module: u64, name: *const c_char);
    cuModuleGetGlobal_v2(address: &mut u64, bytes: *mut usize, module: u64, name: *const c_char);
    cuLibraryLoadData(library: &mut u64, image: *const c_char, jit_keys: *const u32, jit_values: *const usize,
        jit_count: u32, keys: *const u32, values: *const usize, count: u32);
    cuLibraryGetKernel(kernel: &mut u64, library: u64, name: *const c_char);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut u32, function: u64, threads: u32, shared: usize);
    cuLaunchKernel(function: u64, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32,
        stream: Stream, parameters: *const *const u8, extra: *const c_void);
    cuLaunchCooperativeKernel(function: u64, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32,
        shared: u32, stream: Stream, parameters: *const *const u8);
}
