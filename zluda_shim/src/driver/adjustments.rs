//! Every setting that we change in a particular program, each with the symptom that it cures.
//!
//! `CUPRITE_ADJUST=0` turns them all off, and `CUPRITE_LOG=info` shows those that were made.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

struct Adjustment {
    /// A library that only this program loads.
    library: &'static CStr,
    change: Change,
    description: &'static str,
    symptom: &'static str,
}

enum Change {
    /// Passes `false` to a method of PyTorch's `at::globalContext()`.
    TorchSwitchOff(&'static CStr),
    /// Sets an environment variable, unless the user has.
    Variable(&'static CStr, &'static CStr),
}

const TORCH: &CStr = c"libtorch_cpu.so";

const ADJUSTMENTS: [Adjustment; 5] = [
    Adjustment {
        library: TORCH,
        change: Change::TorchSwitchOff(c"_ZN2at7Context19setUserEnabledCuDNNEb"),
        description: "torch.backends.cudnn.enabled = False",
        symptom: "convolutions, batch norms and RNNs fail with CUDNN_STATUS_NOT_SUPPORTED",
    },
    Adjustment {
        library: TORCH,
        change: Change::TorchSwitchOff(c"_ZN2at7Context14setSDPUseCuDNNEb"),
        description: "torch.backends.cuda.enable_cudnn_sdp(False)",
        symptom: "attention fails with CUDNN_STATUS_NOT_SUPPORTED",
    },
    Adjustment {
        library: TORCH,
        change: Change::TorchSwitchOff(c"_ZN2at7Context14setSDPUseFlashEb"),
        description: "torch.backends.cuda.enable_flash_sdp(False)",
        symptom: "flash attention's backward pass asks for more than 64 KB of shared memory",
    },
    Adjustment {
        library: TORCH,
        change: Change::TorchSwitchOff(c"_ZN2at7Context21setSDPUseMemEfficientEb"),
        description: "torch.backends.cuda.enable_mem_efficient_sdp(False)",
        symptom: "float32 attention with heads of 128 or more finds \"no kernel to launch\"",
    },
    Adjustment {
        library: c"libggml-base.so.0",
        change: Change::Variable(c"LLAMA_ARG_FLASH_ATTN", c"off"),
        description: "llama.cpp's --flash-attn defaults to off",
        symptom: "grouped-query models abort, asking for more than 64 KB of shared memory",
    },
];

/// Which adjustments have been made.
pub struct Adjustments([AtomicBool; ADJUSTMENTS.len()]);

impl Adjustments {
    pub(super) const fn new() -> Self {
        Self([const { AtomicBool::new(false) }; _])
    }

    /// Makes, once each, the adjustments for the programs that are loaded by now.
    pub fn apply(&self) {
        if std::env::var_os("CUPRITE_ADJUST").is_some_and(|setting| setting == "0") {
            return;
        }
        for (adjustment, made) in ADJUSTMENTS.iter().zip(&self.0) {
            let Adjustment { library, change, description, symptom } = adjustment;
            if made.load(Ordering::Relaxed) {
                continue;
            }
            let library = loaded(library);
            if library.is_null() || made.swap(true, Ordering::Relaxed) {
                continue;
            }
            if change.make(library) {
                tracing::info!("adjusted: {description}; otherwise {symptom}");
            } else {
                tracing::info!("not adjusted, as this release has no such setting: {description}");
            }
        }
    }
}

/// A library if the process has it, else null. It is never closed, so its functions stay callable.
fn loaded(library: &CStr) -> *mut c_void {
    // SAFETY: a C string, and nothing is loaded.
    unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
}

impl Change {
    fn make(&self, library: *mut c_void) -> bool {
        match *self {
            // SAFETY: the mangled names state the signatures.
            Self::TorchSwitchOff(method) => unsafe {
                type Context = Option<unsafe extern "C" fn() -> *mut c_void>;
                type Setter = Option<unsafe extern "C" fn(*mut c_void, bool)>;
                let find = |name: &CStr| libc::dlsym(library, name.as_ptr());
                let context =
                    std::mem::transmute::<*mut c_void, Context>(find(c"_ZN2at13globalContextEv"));
                let setter = std::mem::transmute::<*mut c_void, Setter>(find(method));
                context.zip(setter).map(|(context, setter)| setter(context(), false)).is_some()
            },
            Self::Variable(name, value) => {
                add_variable(name, value);
                true
            }
        }
    }
}

/// Sets an environment variable that is not set yet.
///
/// A program that embeds a library may have threads by now, and `setenv` frees the array that one
/// of them may be reading. So this makes a new array, and leaves the old one as it is.
fn add_variable(name: &CStr, value: &CStr) {
    unsafe extern "C" {
        static environ: AtomicPtr<*const c_char>;
    }
    if std::env::var_os(OsStr::from_bytes(name.to_bytes())).is_some() {
        return;
    }
    let entry = [name.to_bytes(), b"=", value.to_bytes_with_nul()].concat().leak();
    // SAFETY: `environ` is null, or an array of strings that ends in a null. As with any `getenv`,
    // the program must not change its environment meanwhile.
    unsafe {
        let old = environ.load(Ordering::Acquire);
        let entries = (0..).take_while(|_| !old.is_null()).map(|index| old.add(index).read());
        let mut new: Vec<_> = entries.take_while(|entry| !entry.is_null()).collect();
        new.extend([entry.as_ptr().cast(), std::ptr::null()]);
        environ.store(new.leak().as_mut_ptr(), Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_added_once_and_the_others_stay() {
        let before: Vec<_> = std::env::vars_os().collect();
        add_variable(c"CUPRITE_TEST_ADDED", c"first");
        add_variable(c"CUPRITE_TEST_ADDED", c"second");
        let mut after: Vec<_> = std::env::vars_os().collect();
        assert_eq!(after.pop(), Some(("CUPRITE_TEST_ADDED".into(), "first".into())));
        assert_eq!(after, before);
    }
}
