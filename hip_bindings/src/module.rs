//! Code objects, their kernels, and launches.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use crate::runtime::log_failure;
use crate::{Device, Error, ErrorKind, Result, Stream, sys};

#[derive(Debug)]
struct Loaded {
    device: Device,
    raw: sys::hipModule_t,
    /// HIP goes on reading the image after the load has returned.
    _image: Arc<[u8]>,
}

// SAFETY: HIP locks its table of modules in each call that uses one.
unsafe impl Send for Loaded {}
// SAFETY: as above.
unsafe impl Sync for Loaded {}

impl Drop for Loaded {
    fn drop(&mut self) {
        let hip = self.device.select();
        // SAFETY: the module is live and is unloaded once.
        log_failure(hip.and_then(|hip| unsafe { call!(hip, hipModuleUnload(self.raw)) }));
    }
}

/// A code object on one GPU. It is unloaded with its last clone and last [`Function`], which must
/// outlive the launches made from it.
#[derive(Clone, Debug)]
pub struct Module(Arc<Loaded>);

/// A kernel, which keeps its module loaded.
#[derive(Clone, Debug)]
pub struct Function {
    _module: Module,
    raw: sys::hipFunction_t,
}

// SAFETY: HIP locks a function while it launches it.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// Work-groups in each dimension.
    pub grid: [u32; 3],
    /// Work-items per group in each dimension.
    pub block: [u32; 3],
    /// LDS beyond what the kernel declares.
    pub dynamic_lds_bytes: u32,
}

impl Launch {
    /// Whether each dimension has fewer than 2^32 work-items. HIP 7 silently wraps a larger one.
    #[inline]
    pub fn fits(&self) -> bool {
        self.grid.iter().zip(self.block).all(|(groups, size)| groups.checked_mul(size).is_some())
    }
}

impl Device {
    /// Loads a code object. Version 5, built for the exact GPU, loads on every HIP.
    ///
    /// # Safety
    /// The image must be a well-formed ELF file: HIP takes its length from its headers.
    pub unsafe fn load_module(self, image: impl Into<Arc<[u8]>>) -> Result<Module> {
        let (image, mut raw) = (image.into(), null_mut());
        // SAFETY: it writes one handle; the caller vouches for the image, which the module keeps.
        let loaded =
            unsafe { call!(self.select()?, hipModuleLoadData(&mut raw, image.as_ptr().cast())) };
        if let Err(error) = loaded {
            // HIP blames the image when it finds no video memory for it, in its blocks of 2 MiB.
            let needed = (image.len() as u64).next_multiple_of(2 << 20) + (2 << 20);
            let is_full = self.free_memory().ok().flatten().is_some_and(|free| free < needed);
            return Err(if is_full {
                Error { kind: ErrorKind::OutOfMemory, ..error }
            } else {
                error
            });
        }
        Ok(Module(Arc::new(Loaded { device: self, raw, _image: image })))
    }
}

fn symbol(call: &'static str, name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error { kind: ErrorKind::NotFound, call, name: "NUL in a name" })
}

impl Module {
    pub fn function(&self, name: &str) -> Result<Function> {
        let (name, mut raw) = (symbol("hipModuleGetFunction", name)?, null_mut());
        // Up to 6.4, HIP aborts the process if another GPU is current.
        let hip = self.0.device.select()?;
        // SAFETY: it writes one handle; the module is live and the name is a C string.
        unsafe { call!(hip, hipModuleGetFunction(&mut raw, self.0.raw, name.as_ptr())) }?;
        Ok(Function { _module: self.clone(), raw })
    }
}

impl Stream {
    /// Launches a kernel of this stream's GPU. HIP copies `arguments` and adds the hidden ones.
    ///
    /// # Safety
    /// `arguments` must hold all of the kernel's explicit arguments, and whatever the kernel does
    /// to host memory must be sound.
    #[inline(always)]
    pub unsafe fn launch(
        &self,
        function: &Function,
        launch: &Launch,
        arguments: &[u8],
    ) -> Result<()> {
        // HIP_LAUNCH_PARAM_*, which are casts and so not in `sys`.
        const BUFFER_POINTER: *mut c_void = std::ptr::without_provenance_mut(1);
        const BUFFER_SIZE: *mut c_void = std::ptr::without_provenance_mut(2);
        const END: *mut c_void = std::ptr::without_provenance_mut(3);
        if !launch.fits() {
            let (call, name) = ("hipModuleLaunchKernel", "the grid has 2^32 work-items or more");
            return Err(Error { kind: ErrorKind::InvalidValue, call, name });
        }
        let (buffer, mut size) = (arguments.as_ptr().cast_mut().cast(), arguments.len());
        let mut extra = [BUFFER_POINTER, buffer, BUFFER_SIZE, (&raw mut size).cast(), END];
        let Launch { grid: [gx, gy, gz], block: [bx, by, bz], dynamic_lds_bytes: lds } = *launch;
        let (kernel, extra) = (function.raw, extra.as_mut_ptr());
        // SAFETY: kernel and stream are live, and HIP only reads what `extra` points to.
        unsafe {
            call!(
                self.select()?,
                hipModuleLaunchKernel(
                    kernel,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    lds,
                    self.raw,
                    null_mut(),
                    extra
                )
            )
        }
    }
}
