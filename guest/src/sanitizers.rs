//! Living in a program that was built with one of GCC's or clang's sanitizers.

use std::ffi::CStr;

/// AddressSanitizer insists on being the first library, so that nothing replaces `malloc` before
/// it. Ours are preloaded, and replace nothing of the kind.
pub const ADDRESS_OPTIONS: &CStr = c"verify_asan_link_order=0";
/// ThreadSanitizer sees the `memcpy` and `free` of HIP and of our libraries, but not their locks.
pub const THREAD_OPTIONS: &CStr = c"ignore_noninstrumented_modules=1";

/// Whether the program has ThreadSanitizer. This takes the loader's lock.
pub fn checks_threads() -> bool {
    // SAFETY: the name is a C string, and the address is not used.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__tsan_init".as_ptr()) }.is_null()
}

// Only assembly can make a weak reference. Asking `dlsym` instead would take the loader's lock.
std::arch::global_asm!(
    ".pushsection .data.rel.ro.cuprite_leak_hooks, \"aw\"",
    ".weak __lsan_disable, __lsan_enable",
    ".globl cuprite_leak_hooks",
    ".hidden cuprite_leak_hooks",
    ".balign 8",
    "cuprite_leak_hooks: .quad __lsan_disable, __lsan_enable",
    ".popsection",
);

unsafe extern "C" {
    /// Both are null unless the program has LeakSanitizer.
    safe static cuprite_leak_hooks: [Option<extern "C" fn()>; 2];
}

/// While this lives, LeakSanitizer takes nothing that the thread allocates for a leak. HIP keeps
/// some memory until the process ends, and the program would fail for that.
pub struct NoLeakCheck(());

impl NoLeakCheck {
    #[inline(always)]
    pub fn begin() -> Self {
        if let [Some(disable), _] = cuprite_leak_hooks {
            disable();
        }
        Self(())
    }
}

impl Drop for NoLeakCheck {
    #[inline(always)]
    fn drop(&mut self) {
        if let [_, Some(enable)] = cuprite_leak_hooks {
            enable();
        }
    }
}
