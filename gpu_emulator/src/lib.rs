//! An emulated AMD GPU: the kernel driver's interface and the GPU's instruction set.
//!
//! Preloaded under an unmodified HIP runtime, this library answers in the kernel driver's place.
//! Each layer calls only the next: `preload` is the C edge, `kfd` the driver, `gpu` the queues and
//! dispatcher, and [`isa`] the compute units. All of them serve any GPU: what is particular to one
//! comes from its [`family`].

mod config;
pub mod family;
mod gpu;
pub mod isa;
mod kfd;
mod preload;
mod stats;

// The C library's way of registering a thread-local's destructor takes the dynamic loader's lock,
// and a GPU runs whether or not the program is inside `dlopen`.
// With the symbol hidden, the standard library uses a pthread key instead.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");

/// Prints one line on standard error, in one write.
fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    // With standard error closed there is nobody to tell.
    let _ = std::io::stderr().write_all(format!("cuprite emulator: {message}\n").as_bytes());
}
