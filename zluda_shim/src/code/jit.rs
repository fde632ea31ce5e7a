//! The options that a program gives to the compiler, and the logs that it wants back.

use std::ffi::c_char;
use std::time::Instant;

use super::image::{self, Image};
use crate::base::error::Result;
use crate::base::pointer::Out;

/// Most of CUDA's options tune NVIDIA's compiler and mean nothing to ours. Those that are outputs
/// are written when an operation ends.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub info: Log,
    pub errors: Log,
    pub wall_time: Option<Out<f32>>,
    pub unoptimised: bool,
}

// SAFETY: CUDA's contract keeps a linker's options valid while it lives, on whichever thread.
unsafe impl Send for Options {}

#[derive(Clone, Copy, Default)]
pub struct Log {
    pub buffer: Option<Out<c_char>>,
    pub capacity: usize,
    pub length: Option<Out<usize>>,
}

impl Log {
    fn write(&self, text: &str) {
        let written = self.buffer.and_then(|buffer| buffer.write_text(text, self.capacity).ok());
        self.length.inspect(|length| length.write_optional(written.unwrap_or(0)));
    }
}

impl Options {
    /// Reads an image whose kernels are to be compiled with these options.
    pub fn load(&self, read: impl FnOnce() -> kernel_compiler::Result<Image>) -> Result<Image> {
        let mut image = self.run(read)?;
        image.unoptimised = self.unoptimised;
        Ok(image)
    }

    /// Runs a step of the compiler and reports on it.
    pub fn run<T>(&self, step: impl FnOnce() -> Result<T, kernel_compiler::Error>) -> Result<T> {
        let start = Instant::now();
        let result = step();
        self.wall_time.inspect(|out| out.write_optional(start.elapsed().as_secs_f32() * 1e3));
        self.info.write("");
        self.errors.write(&result.as_ref().err().map(ToString::to_string).unwrap_or_default());
        result.map_err(image::reported)
    }
}
