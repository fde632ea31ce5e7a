//! The part of CUDA's driver API that the command itself uses, on whichever driver [`start`] loads.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use anyhow::{Context, Result};
use cuda_types::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR, CU_DEVICE_ATTRIBUTE_INTEGRATED,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_JIT_OPTIMIZATION_LEVEL, CUDA_ERROR_NOT_READY,
    CUresult, result_name_with_nul,
};
use libloading::Library;
use serde::{Deserialize, Serialize};

static DRIVER: OnceLock<Library> = OnceLock::new();

/// A call that did not return `CUDA_SUCCESS`.
#[derive(Debug, thiserror::Error)]
#[error("{call} returned {}", name_of(*code))]
pub struct Failure {
    call: &'static str,
    code: CUresult,
}

fn name_of(code: CUresult) -> String {
    result_name_with_nul(code).map_or(code.to_string(), |name| name.replace('\0', ""))
}

/// Defines a function for each of the driver's. Handles and device addresses are `u64`.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the driver's own signature")]
        unsafe fn $name($($argument: $type),*) -> Result<()> {
            let (driver, call) = (DRIVER.get().context("no driver is loaded")?, stringify!($name));
            // SAFETY: this is the documented signature, and the caller keeps the driver's contract.
            match unsafe { driver.get::<unsafe extern "C" fn($($type),*) -> u32>(call)?($($argument),*) } {
                0 => Ok(()),
                code => Err(Failure { call, code }.into()),
            }
        }
    )*};
}

functions! {
    cuInit(flags: u32);
    cuDeviceGetCount(count: &mut i32);
    cuDeviceGetName(name: &mut [u8; 256], size: i32, device: i32);
    cuDeviceGetPCIBusId(address: &mut [u8; 256], size: i32, device: i32);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32);
    cuDeviceTotalMem_v2(bytes: &mut u64, device: i32);
    cuDeviceGetAttribute(value: &mut u32, attribute: u32, device: i32);
    cuDevicePrimaryCtxRetain(context: &mut u64, device: i32);
    cuCtxSetCurrent(context: u64);
    cuCtxGetDevice(device: &mut i32);
    cuCtxSynchronize();
    cuStreamQuery(stream: u64);
    cuMemAlloc_v2(address: &mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemAllocHost_v2(words: &mut *mut AtomicU32, bytes: usize);
    cuMemFreeHost(words: *const AtomicU32);
    cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize);
    cuModuleLoadData(module: &mut u64, image: *const c_char);
    cuModuleLoadDataEx(module: &mut u64, image: *const c_char, count: u32, key: &u32, value: &mut usize);
    cuModuleUnload(module: u64);
    cuModuleGetFunction(function: &mut u64, module: u64, name: *const c_char);
    cuModuleGetGlobal_v2(address: &mut u64, bytes: *mut usize, module: u64, name: *const c_char);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut u32, function: u64, threads: u32, shared: usize);
    cuLaunchKernel(function: u64, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32,
        stream: u64, parameters: *const *const u8, extra: *const c_void);
    cuLaunchCooperativeKernel(function: u64, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32,
        shared: u32, stream: u64, parameters: *const *const u8);
}

/// A GPU, as a CUDA program sees it.
#[derive(Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub pci: String,
    pub uuid: [u8; 16],
    pub memory: u64,
    pub capability: [u32; 2],
    pub integrated: bool,
}

/// Loads and starts a driver, and lists its devices in the order of their numbers.
pub fn start(driver: &Path) -> Result<Vec<Device>> {
    // SAFETY: a CUDA driver, which is never unloaded.
    let library = unsafe { Library::new(driver) }?;
    DRIVER.get_or_init(|| library);
    let mut count = 0;
    // SAFETY: the only pointer is a reference.
    unsafe { cuInit(0).and_then(|()| cuDeviceGetCount(&mut count)) }?;
    (0..count).map(describe).collect()
}

fn describe(device: i32) -> Result<Device> {
    let (mut name, mut pci, mut uuid, mut memory) = ([0; 256], [0; 256], [0; 16], 0);
    // SAFETY: the sizes are those of the buffers.
    unsafe {
        cuDeviceGetName(&mut name, 256, device)?;
        cuDeviceGetPCIBusId(&mut pci, 256, device)?;
        cuDeviceGetUuid_v2(&mut uuid, device)?;
        cuDeviceTotalMem_v2(&mut memory, device)?;
    }
    let text = |bytes| anyhow::Ok(CStr::from_bytes_until_nul(bytes)?.to_string_lossy().into());
    let capability = [attribute(MAJOR, device)?, attribute(MINOR, device)?];
    let integrated = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED, device)? != 0;
    Ok(Device { name: text(&name)?, pci: text(&pci)?, uuid, memory, capability, integrated })
}

fn attribute(attribute: u32, device: i32) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the only pointer is a reference.
    unsafe { cuDeviceGetAttribute(&mut value, attribute, device) }.map(|()| value)
}

/// Makes a device's primary context current.
pub fn select(device: i32) -> Result<()> {
    let mut context = 0;
    // SAFETY: the only pointer is a reference.
    unsafe {
        cuDevicePrimaryCtxRetain(&mut context, device).and_then(|()| cuCtxSetCurrent(context))
    }
}

pub fn synchronize() -> Result<()> {
    // SAFETY: no pointers.
    unsafe { cuCtxSynchronize() }
}

/// Whether every launch has ended.
pub fn is_idle() -> Result<bool> {
    // SAFETY: no pointers.
    let Err(error) = (unsafe { cuStreamQuery(0) }) else { return Ok(true) };
    match error.downcast_ref() {
        Some(Failure { code: CUDA_ERROR_NOT_READY, .. }) => Ok(false),
        _ => Err(error),
    }
}

/// Device memory.
pub struct Buffer {
    pub address: u64,
    size: usize,
}

impl Buffer {
    pub fn holding(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self { address: 0, size: bytes.len() };
        // SAFETY: both sides of the copy have that size.
        unsafe {
            cuMemAlloc_v2(&mut buffer.address, buffer.size)?;
            cuMemcpyHtoD_v2(buffer.address, bytes.as_ptr(), buffer.size)?;
        }
        Ok(buffer)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        // Not zeros, which a copy that did nothing could pass off as a result.
        let mut bytes = vec![0xa5; self.size];
        // SAFETY: both sides of the copy have that size.
        unsafe { cuMemcpyDtoH_v2(bytes.as_mut_ptr(), self.address, self.size) }.map(|()| bytes)
    }
}

/// Zeroed host memory that kernels reach at the same address.
pub struct Pinned {
    words: *mut AtomicU32,
    count: usize,
}

impl Pinned {
    pub fn new(count: usize) -> Result<Self> {
        let mut words = null_mut();
        // SAFETY: the allocation has `count` words.
        unsafe {
            cuMemAllocHost_v2(&mut words, count * size_of::<AtomicU32>())?;
            words.write_bytes(0, count);
        }
        Ok(Self { words, count })
    }

    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: `new` allocated and initialised them, and only `drop` frees them.
        unsafe { std::slice::from_raw_parts(self.words, self.count) }
    }

    pub fn address(&self) -> u64 {
        self.words as u64
    }
}

pub struct Module(u64);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared: u32,
}

impl Module {
    pub fn load(ptx: &str, jit_level: Option<u8>) -> Result<Self> {
        let (ptx, mut module) = (CString::new(ptx)?, 0);
        let (ptx, key) = (ptx.as_ptr(), CU_JIT_OPTIMIZATION_LEVEL);
        // SAFETY: a C string, and one option whose value is a number.
        unsafe {
            match jit_level {
                None => cuModuleLoadData(&mut module, ptx),
                Some(level) => cuModuleLoadDataEx(&mut module, ptx, 1, &key, &mut level.into()),
            }
        }?;
        Ok(Self(module))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (name, mut function) = (CString::new(name)?, 0);
        // SAFETY: a reference and a C string.
        unsafe { cuModuleGetFunction(&mut function, self.0, name.as_ptr()) }?;
        Ok(Kernel(function))
    }

    pub fn set_variable(&self, name: &CStr, bytes: &[u8]) -> Result<()> {
        let mut address = 0;
        // SAFETY: a C string; the size may be null, and the driver checks the copy's bounds.
        unsafe {
            cuModuleGetGlobal_v2(&mut address, null_mut(), self.0, name.as_ptr())?;
            cuMemcpyHtoD_v2(address, bytes.as_ptr(), bytes.len())
        }
    }
}

pub struct Kernel(u64);

impl Kernel {
    /// How many such blocks the current device holds at once.
    pub fn resident_blocks(&self, threads: u32, shared: u32) -> Result<u32> {
        let (mut each, mut device) = (0, 0);
        // SAFETY: the only pointers are references.
        unsafe {
            cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut each, self.0, threads, shared as _)?;
            cuCtxGetDevice(&mut device)?;
        }
        Ok(each * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device)?)
    }

    /// # Safety
    ///
    /// `parameters` holds the bytes of each of the kernel's parameters.
    pub unsafe fn launch(
        &self,
        shape: Shape,
        cooperative: bool,
        parameters: &[impl AsRef<[u8]>],
    ) -> Result<()> {
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared } = shape;
        let pointers: Vec<_> = parameters.iter().map(|bytes| bytes.as_ref().as_ptr()).collect();
        let list = pointers.as_ptr();
        // SAFETY: the caller's promise.
        unsafe {
            match cooperative {
                true => cuLaunchCooperativeKernel(self.0, gx, gy, gz, bx, by, bz, shared, 0, list),
                false => cuLaunchKernel(self.0, gx, gy, gz, bx, by, bz, shared, 0, list, null()),
            }
        }
    }
}

macro_rules! released_by {
    ($($type:ident: $release:ident($field:tt);)*) => {$(
        impl Drop for $type {
            fn drop(&mut self) {
                // SAFETY: we own it. Releasing fails only after a fault, which other calls report.
                let _ = unsafe { $release(self.$field) };
            }
        }
    )*};
}

released_by! {
    Buffer: cuMemFree_v2(address);
    Pinned: cuMemFreeHost(words);
    Module: cuModuleUnload(0);
}
