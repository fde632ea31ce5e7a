//! An emulated AMD GPU: the kernel driver's interface and the RDNA instruction set.
//!
//! Preloaded under an unmodified HIP runtime, this library answers in the kernel driver's place.
//! Each layer calls only the next: `preload` is the C edge, `kfd` the driver, `gpu` the queues and
//! dispatcher, and [`isa`] the compute units.

mod config;
mod gpu;
pub mod isa;
mod kfd;
pub mod models;
mod preload;
mod stats;

/// Prints one line on standard error, in one write.
fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    // With standard error closed there is nobody to tell.
    let _ = std::io::stderr().write_all(format!("cuprite emulator: {message}\n").as_bytes());
}
