//! Every setting that we change in a particular program, each with the symptom that it cures.
//!
//! `CUPRITE_ADJUST=0` turns them all off, and `CUPRITE_LOG=info` shows those that were made.

mod sanitizers;

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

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

/// Makes, once each, the adjustments for the programs that are loaded by now.
pub fn apply() {
    static MADE: [AtomicBool; ADJUSTMENTS.len()] = [const { AtomicBool::new(false) }; _];
    if std::env::var_os("CUPRITE_ADJUST").is_some_and(|setting| setting == "0") {
        return;
    }
    for (adjustment, made) in ADJUSTMENTS.iter().zip(&MADE) {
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
            // SAFETY: C strings. The program starts CUDA before it reads its options or starts threads.
            Self::Variable(name, value) => unsafe {
                libc::setenv(name.as_ptr(), value.as_ptr(), 0) == 0
            },
        }
    }
}
