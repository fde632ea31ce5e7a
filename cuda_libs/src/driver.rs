//! The few driver calls that the libraries make, through the public API of `libcuda.so.1`.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null;

use cuda_types::private::{HIP_TABLE, HipTable, HipTarget};
use cuda_types::{
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_MEMORYTYPE_UNIFIED, CUDA_ERROR_NOT_FOUND, CUDA_ERROR_NOT_INITIALIZED,
    CUDA_ERROR_OPERATING_SYSTEM, CUDA_ERROR_OUT_OF_MEMORY, CUDA_MEMCPY2D,
};
use libloading::Library;
use once_cell::sync::OnceCell;

/// A `CUresult` other than success.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Error(pub u32);

pub const OUT_OF_MEMORY: Error = Error(CUDA_ERROR_OUT_OF_MEMORY);
pub const OPERATING_SYSTEM: Error = Error(CUDA_ERROR_OPERATING_SYSTEM);
const NOT_INITIALIZED: Error = Error(CUDA_ERROR_NOT_INITIALIZED);
const NOT_FOUND: Error = Error(CUDA_ERROR_NOT_FOUND);

pub type Result<T> = std::result::Result<T, Error>;

/// Defines `name(..) -> Result<()>` for each driver function, looked up at its first use.
macro_rules! driver_functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the driver's own signature")]
        unsafe fn $name($($argument: $type),*) -> Result<()> {
            type Signature = unsafe extern "C" fn($($type),*) -> u32;
            static FUNCTION: OnceCell<Signature> = OnceCell::new();
            let function = FUNCTION.get_or_try_init(|| {
                // SAFETY: this is the function's documented signature.
                let symbol = unsafe { library()?.get::<Signature>(stringify!($name)) };
                symbol.map(|symbol| *symbol).map_err(|_| NOT_FOUND)
            })?;
            // SAFETY: the caller keeps the driver's contract.
            checked(unsafe { function($($argument),*) })
        }
    )*};
}

fn checked(code: u32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Error(code)) }
}

fn library() -> Result<&'static Library> {
    static DRIVER: OnceCell<Library> = OnceCell::new();
    // SAFETY: loading the driver runs no code that depends on its caller.
    DRIVER.get_or_try_init(|| unsafe { Library::new("libcuda.so.1") }.map_err(|_| NOT_INITIALIZED))
}

driver_functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: *mut i32);
    cuGetExportTable(table: *mut *const HipTable, id: *const [u8; 16]);
    cuCtxGetDevice(device: *mut i32);
    cuStreamIsCapturing(stream: u64, status: *mut u32);
    cuDeviceGetCount(count: *mut i32);
    cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32);
    cuCtxGetCurrent(context: *mut u64);
    cuCtxSetCurrent(context: u64);
    cuDevicePrimaryCtxRetain(context: *mut u64, device: i32);
    cuLibraryLoadData(library: *mut u64, code: *const c_void, a: u64, b: u64, c: u32, d: u64, e: u64, f: u32);
    cuLibraryGetKernel(kernel: *mut u64, library: u64, name: *const c_void);
    cuLaunchKernel(kernel: u64, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32,
        stream: u64, parameters: *const *const c_void, extra: *const c_void);
    cuMemAllocAsync(address: *mut u64, bytes: usize, stream: u64);
    cuMemFreeAsync(address: u64, stream: u64);
    cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: u64);
    cuStreamSynchronize(stream: u64);
}

/// Makes the first device's primary context current if the thread has none, as the runtime would.
pub fn ensure_context() -> Result<()> {
    let mut context = 0;
    // SAFETY: the only pointers are to `context`.
    unsafe {
        if cuCtxGetCurrent(&mut context).is_err() || context == 0 {
            cuInit(0)?;
            cuDevicePrimaryCtxRetain(&mut context, 0)?;
            cuCtxSetCurrent(context)?;
        }
    }
    Ok(())
}

pub fn version() -> Result<i32> {
    let mut version = 0;
    // SAFETY: the only pointer is to `version`.
    unsafe { cuDriverGetVersion(&mut version) }.map(|()| version)
}

/// The device of the current context.
pub fn current_device() -> Result<i32> {
    let mut device = 0;
    // SAFETY: the only pointer is to `device`.
    unsafe { cuCtxGetDevice(&mut device) }.map(|()| device)
}

/// Of the current context's device.
pub fn multiprocessors() -> Result<u64> {
    let mut count = 0;
    // SAFETY: the only pointer is to `count`.
    unsafe { cuDeviceGetAttribute(&mut count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, current_device()?) }?;
    Ok(count as u64)
}

fn hip_table() -> Result<&'static HipTable> {
    let mut table = null();
    // SAFETY: a driver that knows this id answers with a static table of that layout.
    unsafe { cuGetExportTable(&mut table, &HIP_TABLE.to_be_bytes()).and_then(|()| table.as_ref().ok_or(NOT_FOUND)) }
}

/// What a message adds when [`refuse`] follows.
pub const STICKY: &str = ", so its results are unwritten and all later GPU work fails";

/// Stops the GPU, because results that NVIDIA's library would have written are missing. The
/// program's next copy or wait then fails, even if it ignores our status.
pub fn refuse() {
    if let Ok(table) = hip_table() {
        (table.refuse)();
    }
}

pub fn device_count() -> Result<i32> {
    let mut count = 0;
    // SAFETY: the only pointer is to `count`.
    unsafe { cuInit(0).and_then(|()| cuDeviceGetCount(&mut count)) }.map(|()| count)
}

/// PTX that is loaded at its first use, for every context.
pub struct Module {
    ptx: &'static str,
    library: OnceCell<u64>,
}

impl Module {
    /// `ptx` ends with a NUL.
    pub const fn new(ptx: &'static str) -> Self {
        Self { ptx, library: OnceCell::new() }
    }

    fn kernel(&self, name: &CStr) -> Result<u64> {
        let library = self.library.get_or_try_init(|| {
            let mut library = 0;
            // SAFETY: the text ends with a NUL, and no options are passed.
            unsafe { cuLibraryLoadData(&mut library, self.ptx.as_ptr().cast(), 0, 0, 0, 0, 0, 0) }?;
            Ok(library)
        })?;
        let mut kernel = 0;
        // SAFETY: the pointers are to `kernel` and a C string.
        unsafe { cuLibraryGetKernel(&mut kernel, *library, name.as_ptr().cast()) }.map(|()| kernel)
    }
}

/// The one parameter of each kernel in a module.
///
/// # Safety
/// The type has the layout of that parameter.
pub unsafe trait Parameters {
    fn module() -> &'static Module;
}

#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Stream(pub u64);

/// Rows of bytes in host or device memory.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub pitch: usize,
}

impl Stream {
    pub fn launch<P: Parameters>(self, kernel: &str, blocks: u32, threads: u32, parameters: &P) -> Result<()> {
        let kernel = P::module().kernel(&CString::new(kernel).map_err(|_| NOT_FOUND)?)?;
        let parameters = [std::ptr::from_ref(parameters).cast()];
        // SAFETY: the contract of `Parameters`.
        unsafe { cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, self.0, parameters.as_ptr(), null()) }
    }

    /// Copies between addresses that the library's caller vouches for, or that we allocated.
    pub fn copy(self, to: Rows, from: Rows, width: usize, height: usize) -> Result<()> {
        let copy = CUDA_MEMCPY2D {
            srcMemoryType: CU_MEMORYTYPE_UNIFIED,
            srcDevice: from.address,
            srcPitch: from.pitch,
            dstMemoryType: CU_MEMORYTYPE_UNIFIED,
            dstDevice: to.address,
            dstPitch: to.pitch,
            WidthInBytes: width,
            Height: height,
            // SAFETY: all-zero bytes are a value of every type in `cuda_types`.
            ..unsafe { std::mem::zeroed() }
        };
        // SAFETY: the structure is complete, and its addresses are as this function requires.
        unsafe { cuMemcpy2DAsync_v2(&copy, self.0) }
    }

    pub fn synchronize(self) -> Result<()> {
        // SAFETY: the driver checks the handle.
        unsafe { cuStreamSynchronize(self.0) }
    }

    pub fn is_capturing(self) -> Result<bool> {
        let mut status = 0;
        // SAFETY: the only pointer is to `status`.
        unsafe { cuStreamIsCapturing(self.0, &mut status) }.map(|()| status != 0)
    }

    /// The GPU's architecture, and the file that HIP was loaded from.
    pub fn hip_target(self) -> Result<(String, PathBuf)> {
        let mut target = HipTarget { architecture: [0; _], hip_library: [0; _] };
        // SAFETY: the table's contract; it ends each text with a NUL.
        let [architecture, hip] = unsafe {
            checked((hip_table()?.describe)(self.0 as usize, &mut target))?;
            [target.architecture.as_ptr(), target.hip_library.as_ptr()].map(|text| CStr::from_ptr(text))
        };
        Ok((architecture.to_string_lossy().into(), OsStr::from_bytes(hip.to_bytes()).into()))
    }

    /// Calls `task` with the HIP stream and its slot when its turn comes. It returns whether it succeeded.
    pub fn on_hip<F: Fn(*mut c_void, usize) -> bool + Send + 'static>(self, task: F) -> Result<()> {
        unsafe extern "C" fn run<F: Fn(*mut c_void, usize) -> bool>(
            stream: *mut c_void, slot: usize, task: *mut c_void,
        ) -> bool {
            // SAFETY: `task` is the box made below, and not yet released.
            crate::edge::guarded(false, || unsafe { (*task.cast::<F>())(stream, slot) })
        }
        unsafe extern "C" fn release<F>(task: *mut c_void) {
            // SAFETY: the driver releases the box once.
            drop(unsafe { Box::from_raw(task.cast::<F>()) });
        }
        let enqueue = hip_table()?.enqueue;
        // SAFETY: the table's contract.
        checked(unsafe { enqueue(self.0 as usize, run::<F>, release::<F>, Box::into_raw(Box::new(task)).cast()) })
    }

    /// Device memory for the work that is queued on this stream before the result is dropped.
    pub fn scratch(self, bytes: usize) -> Result<Scratch> {
        let mut address = 0;
        // SAFETY: the only pointer is to `address`.
        unsafe { cuMemAllocAsync(&mut address, bytes.max(1), self.0) }?;
        Ok(Scratch { address, stream: self })
    }
}

pub struct Scratch {
    pub address: u64,
    stream: Stream,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: we own the allocation. A failure here is sticky, so the next call reports it.
        let _ = unsafe { cuMemFreeAsync(self.address, self.stream.0) };
    }
}
