//! JIT options, and the linker.

use guest::log;

use super::prelude::*;
use crate::base::cuda::*;
use crate::code::image;
use crate::code::jit::Options;
use crate::code::linker::{CUlinkState, Linker};
use crate::context;

/// Reads the caller's arrays of options and values.
pub fn read_options(count: u32, options: In<u32>, values: Out<usize>) -> Result<Options> {
    let mut found = Options::default();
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

#[export(also = cuLinkCreate)]
fn cuLinkCreate_v2(
    count: u32,
    options: In<u32>,
    values: Out<usize>,
    linker: Out<CUlinkState>,
) -> Result {
    context::current()?;
    let options = read_options(count, options, values)?;
    linker.required()?.write(Linker::create(&DRIVER.code, options)?)
}

fn add(linker: CUlinkState, kind: u32, input: &[u8], own: Options) -> Result {
    let linker = linker.get()?;
    valid(kind < CU_JIT_NUM_INPUT_TYPES && !input.is_empty())?;
    linker.add(input, own)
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
    add(linker, kind, data.slice(size)?, read_options(count, options, values)?)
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
    add(linker, kind, &image::read_file(path.c_str()?)?, read_options(count, options, values)?)
}

#[export]
fn cuLinkComplete(linker: CUlinkState, image: Out<*const u8>, size: Out<usize>) -> Result {
    let linked = linker.get()?.complete()?;
    image.write_optional(linked.cast());
    size.write_optional(linked.len());
    Ok(())
}

#[export]
fn cuLinkDestroy(linker: CUlinkState) -> Result {
    DRIVER.code.linkers.remove(linker).map(drop)
}
