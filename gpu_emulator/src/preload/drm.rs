//! The part of libdrm that ROCr uses: device names, and buffers for the virtual-memory API and IPC.
//!
//! Each function has the contract of the one that it replaces, and passes the call on unless the
//! driver is running. A device handle is one more than the GPU's index.

use std::ffi::{CString, c_char, c_int, c_ulong, c_void};
use std::sync::{Arc, LazyLock};

use super::running;
use crate::family::Model;
use crate::kfd::{
    Buffer, Change, Driver, Errno, INVALID, METADATA_BYTES, Note, PAGE, Share, UNMAPPABLE,
};

/// What an `amdgpu_bo_handle` points at.
struct BufferObject {
    gpu: usize,
    buffer: Arc<Buffer>,
}

#[repr(C)]
struct ImportResult {
    object: *mut BufferObject,
    size: u64,
}

/// `amdgpu_bo_info`.
#[repr(C)]
struct BufferInfo {
    size: u64,
    alignment: u64,
    heap: u32,
    flags: u64,
    metadata: [u8; METADATA_BYTES],
}

/// `amdgpu_gpu_info`, with the fields that ROCr and HIP read.
#[repr(C)]
struct GpuInfo {
    asic_id: u32,
    revisions: [u32; 2],
    family: u32,
    flags: u64,
    clocks_khz: [u64; 2],
    engines_and_pipes: [u32; 8],
    counter_khz: u32,
    rest: [u32; 85],
}

const MAP: u32 = 1;
const UNMAP: u32 = 2;
const DMA_BUF: u32 = 2;
const GEM_MMAP: c_ulong = 1;

/// A failure is the negated error number.
fn status(result: Result<c_int, Errno>) -> c_int {
    result.unwrap_or_else(|Errno(code)| -code)
}

macro_rules! interpose {
    ($(fn $name:ident($driver:pat $(, $argument:ident: $type:ty)*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            #[allow(unused_unsafe, unused_variables, reason = "it depends on the function")]
            fn emulate($driver: &'static Driver $(, $argument: $type)*) -> Result<c_int, Errno> {
                // SAFETY: libdrm's callers pass valid pointers, and handles that we gave out.
                unsafe { $body }
            }
            match running() {
                Some(driver) => status(emulate(driver $(, $argument)*)),
                // SAFETY: the arguments are libdrm's, and the type is its declaration.
                None => unsafe {
                    next!($name: unsafe extern "C" fn($($type),*) -> c_int)
                        .map_or(-libc::ENODEV, |real| real($($argument),*))
                },
            }
        }
    )*};
}

interpose! {
    fn drmOpenRender(driver, minor: c_int) {
        driver.open_render(minor as usize)
    }

    fn drmClose(_, descriptor: c_int) {
        Ok(libc::close(descriptor))
    }

    fn amdgpu_device_initialize(
        driver, descriptor: c_int, major: *mut u32, minor: *mut u32, device: *mut usize
    ) {
        (*major, *minor, *device) = (3, 57, driver.render_gpu(descriptor)? + 1);
        Ok(0)
    }

    fn amdgpu_device_deinitialize(_, device: usize) {
        Ok(0)
    }

    fn amdgpu_device_get_fd(driver, device: usize) {
        Ok(driver.descriptor())
    }

    fn amdgpu_query_gpu_info(driver, device: usize, info: *mut GpuInfo) {
        let model = driver.model(device - 1)?;
        info.write(GpuInfo {
            asic_id: model.pci_id.into(),
            revisions: [0; 2],
            family: model.driver_family,
            flags: model.integrated.into(),
            clocks_khz: [model.clock_mhz, model.memory_clock_mhz].map(|mhz| u64::from(mhz) * 1000),
            engines_and_pipes: [0; 8],
            counter_khz: model.family.isa.real_time_mhz * 1000,
            rest: [0; 85],
        });
        Ok(0)
    }

    fn amdgpu_bo_import(driver, device: usize, kind: u32, shared: c_int, result: *mut ImportResult) {
        let buffer = driver.memory.import(Share::from_descriptor(shared)?)?;
        let size = buffer.label.size;
        let object = Box::into_raw(Box::new(BufferObject { gpu: device - 1, buffer }));
        result.write(ImportResult { object, size });
        Ok(0)
    }

    fn amdgpu_bo_export(_, object: *mut BufferObject, kind: u32, handle: *mut u32) {
        let buffer = &object.as_ref().ok_or(INVALID)?.buffer;
        // A GEM handle is only ever turned into an offset, so it is that offset in pages.
        *handle = match (kind, buffer.mmap_offset()) {
            (DMA_BUF, _) => buffer.export()?.descriptor()? as u32,
            (_, 0) => (UNMAPPABLE / PAGE) as u32,
            (_, offset) => (offset / PAGE) as u32,
        };
        Ok(0)
    }

    fn amdgpu_bo_cpu_map(_, object: *mut BufferObject, address: *mut usize) {
        *address = object.as_ref().ok_or(INVALID)?.buffer.host_address();
        Ok(0)
    }

    fn amdgpu_bo_query_info(_, object: *mut BufferObject, info: *mut BufferInfo) {
        let buffer = &object.as_ref().ok_or(INVALID)?.buffer;
        let (size, metadata) = (buffer.label.size, buffer.export()?.note(Note::Metadata)?);
        info.write(BufferInfo { size, alignment: PAGE, heap: 0, flags: 0, metadata });
        Ok(0)
    }

    fn amdgpu_bo_set_metadata(_, object: *mut BufferObject, metadata: *const [u8; METADATA_BYTES]) {
        object.as_ref().ok_or(INVALID)?.buffer.export()?.set_note(Note::Metadata, &*metadata)?;
        Ok(0)
    }

    fn amdgpu_bo_free(_, object: *mut BufferObject) {
        if !object.is_null() {
            drop(Box::from_raw(object));
        }
        Ok(0)
    }

    fn amdgpu_bo_va_op(
        driver, object: *mut BufferObject, offset: u64, size: u64, address: u64, flags: u64,
        operation: u32
    ) {
        let BufferObject { gpu, buffer } = object.as_ref().ok_or(INVALID)?;
        let target = match operation {
            // libdrm ignores the flags, and maps for reading and writing.
            MAP => Some((buffer.clone(), offset)),
            UNMAP => None,
            _ => return Err(INVALID),
        };
        driver.change_page_tables(*gpu, Change { address, size, target })?;
        Ok(0)
    }

    fn drmCommandWriteRead(_, descriptor: c_int, command: c_ulong, data: *mut c_void, size: c_ulong) {
        if command != GEM_MMAP {
            return Err(INVALID);
        }
        data.cast::<u64>().write(u64::from(data.cast::<u32>().read()) * PAGE);
        Ok(0)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_get_marketing_name(device: usize) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| {
        Model::all().map(|model| CString::new(model.product).unwrap_or_default()).collect()
    });
    match running() {
        Some(driver) => {
            let product = driver.model(device - 1).map_or("", |model| model.product);
            let name = NAMES.iter().find(|name| name.as_bytes() == product.as_bytes());
            name.map_or(std::ptr::null(), |name| name.as_ptr())
        }
        // SAFETY: the argument is libdrm's, and the type is its declaration.
        None => unsafe {
            next!(amdgpu_get_marketing_name: unsafe extern "C" fn(usize) -> *const c_char)
                .map_or(std::ptr::null(), |real| real(device))
        },
    }
}
