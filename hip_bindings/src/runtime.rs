//! The one HIP runtime of the process: starting it, guarding calls to it, and closing it.

use std::ffi::{CStr, CString, c_char};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Once, OnceLock};

use crate::{
    Device, Error, ErrorKind, OpenError, Result, loader, order, rocr_settings, sys, thread_exit,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub(crate) const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

struct Runtime {
    api: sys::Api,
    path: PathBuf,
    version: Version,
    /// How many calls are in HIP now, and [`CLOSED`].
    state: AtomicUsize,
}

const CLOSED: usize = 1 << (usize::BITS - 1);

/// Counts a call for as long as it is in HIP.
pub(crate) struct Inside(&'static AtomicUsize);

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}

/// The started runtime. It is never unloaded.
#[derive(Clone, Copy)]
pub struct Hip(&'static Runtime);

impl Hip {
    /// Finds, loads and starts HIP on the first call; later calls repeat the answer.
    ///
    /// HIP's exit handlers are registered by the time this returns, so a handler that the caller
    /// registers afterwards runs before them.
    pub fn open() -> Result<Self, OpenError> {
        static OPENED: OnceLock<Result<Hip, OpenError>> = OnceLock::new();
        let open = || {
            let keeps_order = order::is_relied_on();
            with_every_gpu_visible(|| Self::start(keeps_order))
        };
        OPENED.get_or_init(open).clone()
    }

    fn start(keeps_order: bool) -> Result<Self, OpenError> {
        let (api, path) = loader::load()?;
        rocr_settings::steer(&path);
        if !keeps_order {
            order::steer(&path);
        }
        let mut number = 0;
        if let Ok(get_version) = api.hipRuntimeGetVersion {
            // SAFETY: it writes one integer. A failure leaves 0, which is refused below.
            unsafe { get_version(&mut number) };
        }
        let number = number.unsigned_abs();
        let version = Version::new(number / 10_000_000, number / 100_000 % 100);
        let hip = Self(Box::leak(Box::new(Runtime { api, path, version, state: 0.into() })));
        // SAFETY: no pointers.
        match unsafe { call!(hip, hipInit(0)) }.map_err(|error| (error.kind, error)) {
            Ok(()) => {}
            // 5.7 gives the second.
            Err((ErrorKind::Other(sys::hipErrorNoDevice | sys::hipErrorInvalidDevice), _)) => {
                let (reason, path) = (why_no_device(), hip.0.path.clone());
                return Err(OpenError::NoDevice { reason, path, version });
            }
            Err((_, error)) => return Err(error.into()),
        }
        if version < Version::new(5, 7) {
            return Err(OpenError::TooOld { path: hip.0.path.clone(), version });
        }
        // That sanitizer fails the program for a thread that ROCr joins only as it shuts down.
        if !guest::sanitizers::checks_threads() {
            hip.keep_rocr_running();
        }
        thread_exit::avoid_the_loader();
        crate::priority::steer(hip);
        tracing::info!("HIP {version} from {}", hip.path().display());
        Ok(hip)
    }

    /// Stops ROCr from shutting down at exit, which leaves that work to the kernel. It would free its
    /// GPUs and signals under its own threads, which handle events and hand out dma-bufs.
    pub(crate) fn keep_rocr_running(self) {
        static KEPT: Once = Once::new();
        if let Ok(init) = self.api().hsa_init {
            // SAFETY: no pointers. ROCr has started, so this only counts one more user.
            KEPT.call_once(|| _ = unsafe { init() });
        }
    }

    pub fn version(self) -> Version {
        self.0.version
    }

    /// The library that was loaded.
    pub fn path(self) -> &'static Path {
        &self.0.path
    }

    /// The GPUs, in HIP's order. Only AMD's own variables (`ROCR_VISIBLE_DEVICES`,
    /// `HIP_VISIBLE_DEVICES`) have narrowed the list.
    pub fn devices(self) -> Result<Vec<Device>> {
        let mut count = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(self, hipGetDeviceCount(&mut count)) }?;
        (0..count).map(|index| Device::new(self, index, count)).collect()
    }

    /// Stops all further calls to HIP: for process exit and for a forked child. It only stores a
    /// flag, so any handler may call it.
    pub fn close(self) {
        self.0.state.fetch_or(CLOSED, Ordering::AcqRel);
    }

    /// Fails once HIP is closed, for those who let another library call it.
    pub fn check_open(self) -> Result<()> {
        if self.0.state.load(Ordering::Acquire) & CLOSED == 0 { Ok(()) } else { Err(closed("HIP")) }
    }

    /// Whether any thread is in HIP, whose exit handlers would destroy what that call uses.
    pub fn is_in_use(self) -> bool {
        self.0.state.load(Ordering::Acquire) & !CLOSED != 0
    }

    #[inline]
    pub(crate) fn api(self) -> &'static sys::Api {
        &self.0.api
    }

    #[inline]
    pub(crate) fn entry<F: Copy, E>(
        self,
        call: &'static str,
        symbol: &Result<F, E>,
    ) -> Result<(F, Inside)> {
        let (state, inside) = (self.0.state.fetch_add(1, Ordering::Acquire), Inside(&self.0.state));
        if state & CLOSED != 0 {
            return Err(closed(call));
        }
        let missing = Error { kind: ErrorKind::NotSupported, call, name: "this HIP lacks it" };
        symbol.as_ref().map(|&function| (function, inside)).map_err(|_| missing)
    }

    #[inline]
    pub(crate) fn check(self, call: &'static str, code: sys::hipError_t) -> Result<()> {
        if code == sys::hipSuccess { Ok(()) } else { Err(self.error(call, code)) }
    }

    #[cold]
    fn error(self, call: &'static str, code: sys::hipError_t) -> Error {
        // SAFETY: for any code the result is a string literal of HIP, which is never unloaded.
        let name = self.api().hipGetErrorName.as_ref().map(|f| unsafe { CStr::from_ptr(f(code)) });
        let name = name.ok().and_then(|name| name.to_str().ok()).unwrap_or("unknown error");
        Error { kind: ErrorKind::of(code), call, name }
    }
}

impl fmt::Debug for Hip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HIP {}", self.version())
    }
}

fn closed(call: &'static str) -> Error {
    Error { kind: ErrorKind::Closed, call, name: "HIP is closed" }
}

/// Reports the failure of a call made from `drop`.
pub(crate) fn log_failure(result: Result<()>) {
    if let Err(error) = result
        && error.kind != ErrorKind::Closed
    {
        tracing::debug!("{error}");
    }
}

fn why_no_device() -> &'static str {
    match std::fs::OpenOptions::new().read(true).write(true).open("/dev/kfd") {
        Ok(_) => {
            "HIP lists none; check ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES, that you may \
             open /dev/dri/renderD*, and that this ROCm is new enough for the GPU"
        }
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            "you may not open /dev/kfd; join the group `render` and log in again"
        }
        Err(_) => {
            "cannot open /dev/kfd; load the amdgpu kernel driver, and pass /dev/kfd and /dev/dri \
             to a container"
        }
    }
}

/// Runs `start` with `HIP_VISIBLE_DEVICES` naming every GPU, if HIP would otherwise filter its list
/// by `CUDA_VISIBLE_DEVICES`. That variable belongs to our caller, who numbers GPUs differently.
fn with_every_gpu_visible<T>(start: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    let is_set = |name| std::env::var_os(name).is_some();
    if is_set("HIP_VISIBLE_DEVICES") || !is_set("CUDA_VISIBLE_DEVICES") {
        return start();
    }
    // HIP stops reading the list at the first index that names no GPU.
    let indices: Vec<_> = (0..64).map(|index| index.to_string()).collect();
    let entry = CString::new(format!("HIP_VISIBLE_DEVICES={}", indices.join(",")));
    let entry = entry.unwrap_or_default().into_raw().cast_const();
    // `setenv` may free the array that another thread's `getenv` is reading. So a copy takes its
    // place, nothing is freed, and the new entry comes last, where removing it moves no other.
    // SAFETY: `environ` is a null-terminated array, not null since it holds a variable.
    unsafe {
        let old = environ;
        let entries = (0..).map(|index| *old.add(index)).take_while(|entry| !entry.is_null());
        environ = entries.chain([entry, std::ptr::null()]).collect::<Vec<_>>().leak().as_ptr();
    }
    let result = start();
    // SAFETY: the name is a C string; this only overwrites that last entry with a null.
    unsafe { libc::unsetenv(c"HIP_VISIBLE_DEVICES".as_ptr()) };
    result
}
