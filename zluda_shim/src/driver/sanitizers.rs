//! The defaults that a shared sanitizer runtime asks the loaded libraries for. They serve where the
//! variables of `cuprite run` are absent or replaced. Each runs before any constructor.

use std::ffi::c_char;

use guest::sanitizers::{ADDRESS_OPTIONS, THREAD_OPTIONS};

#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    ADDRESS_OPTIONS.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_default_options() -> *const c_char {
    THREAD_OPTIONS.as_ptr()
}
