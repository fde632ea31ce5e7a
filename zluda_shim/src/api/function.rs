//! Kernels and functions: their names, parameters and attributes.

use std::sync::Arc;

use super::prelude::*;
use crate::base::cuda::*;
use crate::code::{CUfunction, CUkernel, CUlibrary, CUmodule, Function, Kernel};
use crate::context;

#[export]
fn cuKernelGetFunction(function: Out<CUfunction>, kernel: CUkernel) -> Result {
    function.write(kernel.get()?.function(&context::current()?.environment)?.handle)
}

#[export]
fn cuKernelGetLibrary(library: Out<CUlibrary>, kernel: CUkernel) -> Result {
    library.write(kernel.get()?.library.handle)
}

#[export]
fn cuKernelGetName(name: Out<*const c_char>, kernel: CUkernel) -> Result {
    name.write(kernel.get()?.c_name.as_ptr())
}

#[export]
fn cuKernelGetAttribute(value: Out<i32>, attribute: u32, kernel: CUkernel, device: i32) -> Result {
    let (kernel, device) = (kernel.get()?, DRIVER.devices.get(device)?);
    value.write(kernel.attribute(device, kernel.settings(device), attribute)?)
}

#[export]
fn cuKernelSetAttribute(attribute: u32, value: i32, kernel: CUkernel, device: i32) -> Result {
    let (kernel, device) = (kernel.get()?, DRIVER.devices.get(device)?);
    let environment = context::current().ok().map(|context| context.environment.clone());
    let environment = environment.as_deref().filter(|it| it.tenant.device == device);
    kernel.set_attribute(device, environment, kernel.settings(device), attribute, value)
}

/// A preference, which means nothing where shared memory and the cache are separate.
#[export]
fn cuKernelSetCacheConfig(kernel: CUkernel, config: u32, device: i32) -> Result {
    kernel.get().and(DRIVER.devices.get(device)).and(valid(config <= CU_FUNC_CACHE_PREFER_EQUAL))
}

fn write_parameter(kernel: &Kernel, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    let parameter = kernel.info.params.params.get(index).ok_or(Error::InvalidValue)?;
    size.write_optional(parameter.size as usize);
    offset.write(parameter.offset as usize)
}

#[export]
fn cuKernelGetParamInfo(
    kernel: CUkernel,
    index: usize,
    offset: Out<usize>,
    size: Out<usize>,
) -> Result {
    write_parameter(&*kernel.get()?, index, offset, size)
}

#[export]
fn cuKernelGetParamCount(kernel: CUkernel, count: Out<usize>) -> Result {
    count.write(kernel.get()?.info.params.params.len())
}

/// The function that a handle names. A `CUkernel` names its function in the current context.
pub fn function_of(handle: CUfunction) -> Result<Arc<Function>> {
    handle.get().or_else(|_| {
        CUkernel::from_bits(handle.bits()).get()?.function(&context::current()?.environment)
    })
}

#[export]
fn cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: CUfunction) -> Result {
    let function = function_of(function)?;
    value.write(function.kernel.attribute(function.device(), &function.settings, attribute)?)
}

#[export]
fn cuFuncSetAttribute(function: CUfunction, attribute: u32, value: i32) -> Result {
    let function = function_of(function)?;
    let Function { kernel, module, settings, .. } = &*function;
    kernel.set_attribute(function.device(), Some(&module.environment), settings, attribute, value)
}

#[export]
fn cuFuncSetCacheConfig(function: CUfunction, config: u32) -> Result {
    function_of(function).and(valid(config <= CU_FUNC_CACHE_PREFER_EQUAL))
}

/// Has no effect where banks have one size, as CUDA documents.
#[export]
fn cuFuncSetSharedMemConfig(function: CUfunction, config: u32) -> Result {
    function_of(function).and(valid(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE))
}

#[export]
fn cuFuncGetModule(module: Out<CUmodule>, function: CUfunction) -> Result {
    module.write(function_of(function)?.module.handle)
}

#[export]
fn cuFuncGetName(name: Out<*const c_char>, function: CUfunction) -> Result {
    name.write(function_of(function)?.kernel.c_name.as_ptr())
}

#[export]
fn cuFuncGetParamInfo(
    function: CUfunction,
    index: usize,
    offset: Out<usize>,
    size: Out<usize>,
) -> Result {
    write_parameter(&function_of(function)?.kernel, index, offset, size)
}

#[export]
fn cuFuncGetParamCount(function: CUfunction, count: Out<usize>) -> Result {
    count.write(function_of(function)?.kernel.info.params.params.len())
}

#[export]
fn cuFuncIsLoaded(state: Out<u32>, function: CUfunction) -> Result {
    let function = function_of(function)?;
    state.write(function.kernel.compiled(function.device()).is_some().into())
}

/// Finds out now whether the kernel translates. Its launches then start with that code.
#[export]
fn cuFuncLoad(function: CUfunction) -> Result {
    let function = function_of(function)?;
    function.kernel.general(function.device()).and(function.module.blocks()).map(drop)
}
