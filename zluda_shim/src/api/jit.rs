//! JIT options with their logs, and the linker.

use std::time::Instant;

use parking_lot::Mutex;

use super::prelude::*;
use crate::cuda::*;
use crate::handle::object;
use crate::module::image::{self, Image};
use crate::{context, log};

/// The caller's arrays of options and values. Most options tune NVIDIA's compiler and mean nothing
/// to ours; those that are outputs are written when an operation ends.
#[derive(Clone, Copy, Default)]
pub struct Options {
    info: Log,
    errors: Log,
    wall_time: Option<Out<f32>>,
    unoptimised: bool,
}

// SAFETY: CUDA's contract keeps a linker's options valid while it lives, on whichever thread.
unsafe impl Send for Options {}

#[derive(Clone, Copy, Default)]
struct Log {
    buffer: Option<Out<c_char>>,
    capacity: usize,
    length: Option<Out<usize>>,
}

impl Log {
    fn write(&self, text: &str) {
        let written = self.buffer.and_then(|buffer| buffer.write_text(text, self.capacity).ok());
        self.length.inspect(|length| length.write_optional(written.unwrap_or(0)));
    }
}

impl Options {
    pub fn read(count: u32, options: In<u32>, values: Out<usize>) -> Result<Self> {
        let mut found = Self::default();
        for (index, &option) in options.slice(count as usize)?.iter().enumerate() {
            let value = values.at(index);
            let log =
                if option < CU_JIT_ERROR_LOG_BUFFER { &mut found.info } else { &mut found.errors };
            match option {
                CU_JIT_INFO_LOG_BUFFER | CU_JIT_ERROR_LOG_BUFFER => {
                    log.buffer = Some(value.cast().read()?)
                }
                CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES | CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => {
                    (log.capacity, log.length) = (value.read()? as u32 as usize, Some(value));
                }
                CU_JIT_OPTIMIZATION_LEVEL => found.unoptimised = value.read()? as u32 == 0,
                CU_JIT_WALL_TIME => found.wall_time = Some(value.cast()),
                CU_JIT_GLOBAL_SYMBOL_COUNT if value.read()? as u32 != 0 => {
                    log::once(
                        "PTX variables cannot be bound to addresses (CU_JIT_GLOBAL_SYMBOL_NAMES)",
                    );
                    return Err(Error::NotSupported);
                }
                _ => valid(option < CU_JIT_NUM_OPTIONS)?,
            }
        }
        Ok(found)
    }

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

pub struct Linker {
    handle: CUlinkState,
    state: Mutex<LinkerState>,
}

struct LinkerState {
    options: Options,
    inputs: kernel_compiler::Linker,
    /// The program may use the linked image until it destroys the linker.
    outputs: Vec<Vec<u8>>,
}

type CUlinkState = Handle<Linker>;
object!(Linker, Linker, InvalidHandle);

#[export(also = cuLinkCreate)]
fn cuLinkCreate_v2(
    count: u32,
    options: In<u32>,
    values: Out<usize>,
    linker: Out<CUlinkState>,
) -> Result {
    context::current()?;
    let options = Options::read(count, options, values)?;
    let state =
        Mutex::new(LinkerState { options, inputs: Default::default(), outputs: Vec::new() });
    linker.required()?.write(Handle::create(|handle| Linker { handle, state })?.handle)
}

fn add(linker: CUlinkState, kind: u32, input: &[u8], own: Options) -> Result {
    let linker = linker.get()?;
    valid(kind < CU_JIT_NUM_INPUT_TYPES && !input.is_empty())?;
    let LinkerState { options, inputs, .. } = &mut *linker.state.lock();
    let options = if own.errors.buffer.is_some() { &own } else { options };
    options.run(|| inputs.add(input))
}

#[export(also = cuLinkAddData)]
fn cuLinkAddData_v2(
    linker: CUlinkState,
    kind: u32,
    data: In<u8>,
    size: usize,
    _name: Text,
    count: u32,
    options: In<u32>,
    values: Out<usize>,
) -> Result {
    add(linker, kind, data.slice(size)?, Options::read(count, options, values)?)
}

#[export(also = cuLinkAddFile)]
fn cuLinkAddFile_v2(
    linker: CUlinkState,
    kind: u32,
    path: Text,
    count: u32,
    options: In<u32>,
    values: Out<usize>,
) -> Result {
    add(linker, kind, &image::read_file(path.c_str()?)?, Options::read(count, options, values)?)
}

#[export]
fn cuLinkComplete(linker: CUlinkState, image: Out<*const u8>, size: Out<usize>) -> Result {
    let linker = linker.get()?;
    let LinkerState { options, inputs, outputs } = &mut *linker.state.lock();
    // What would be invalid PTX in a module is, to the linker, a symbol without a definition.
    let linked = options.run(|| inputs.finish());
    let linked = linked
        .map_err(|error| if error == Error::InvalidPtx { Error::InvalidSource } else { error })?;
    image.write_optional(linked.as_ptr());
    size.write_optional(linked.len());
    outputs.push(linked);
    Ok(())
}

#[export]
fn cuLinkDestroy(linker: CUlinkState) -> Result {
    linker.remove().map(drop)
}
