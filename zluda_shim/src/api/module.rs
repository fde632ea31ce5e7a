//! Modules, libraries, and the attributes of their functions and kernels.

use std::sync::Arc;

use super::jit::Options;
use super::prelude::*;
use crate::cuda::*;
use crate::module::image::{self, COMPILER, Image};
use crate::module::{CUfunction, CUkernel, CUlibrary, CUmodule, Function, Kernel, Library, Module};
use crate::{context, device};

fn from_memory(start: In<c_void>, preserved: bool, options: Options) -> Result<Image> {
    valid(!start.is_null())?;
    // SAFETY: the C caller vouches for the image, and for keeping it if it has said so.
    options.load(|| unsafe { image::from_memory(start.as_ptr().cast(), preserved) })
}

fn from_file(path: Text, options: Options) -> Result<Image> {
    let contents = image::read_file(path.c_str()?)?;
    options.load(|| COMPILER.load(contents.into()))
}

fn write_variable(
    address: Out<u64>,
    size: Out<u64>,
    find: impl FnOnce() -> Result<(u64, u64)>,
) -> Result {
    valid(!address.is_null() || !size.is_null())?;
    let (start, length) = find()?;
    address.write_optional(start);
    size.write_optional(length);
    Ok(())
}

/// Loading translates nothing, whatever `CUDA_MODULE_LOADING` says.
#[export]
fn cuModuleGetLoadingMode(mode: Out<u32>) -> Result {
    mode.write(CU_MODULE_LAZY_LOADING)
}

#[export]
fn cuModuleLoad(module: Out<CUmodule>, path: Text) -> Result {
    let context = context::current()?;
    module.required()?.write(Module::load(&context, from_file(path, Options::default())?)?)
}

#[export(also = cuModuleLoadFatBinary)]
fn cuModuleLoadData(module: Out<CUmodule>, image: In<c_void>) -> Result {
    module.required()?.write(load_data(image)?)
}

/// Loads an image into the current context.
pub fn load_data(image: In<c_void>) -> Result<CUmodule> {
    Module::load(&context::current()?, from_memory(image, false, Options::default())?)
}

#[export]
fn cuModuleLoadDataEx(
    module: Out<CUmodule>,
    image: In<c_void>,
    count: u32,
    options: In<u32>,
    values: Out<usize>,
) -> Result {
    let (context, options) = (context::current()?, Options::read(count, options, values)?);
    module.required()?.write(Module::load(&context, from_memory(image, false, options)?)?)
}

#[export]
fn cuModuleUnload(module: CUmodule) -> Result {
    module.get()?.unload()
}

#[export]
fn cuModuleGetFunction(function: Out<CUfunction>, module: CUmodule, name: Text) -> Result {
    let module = module.get()?;
    function.write(module.function(&module.library.kernel(name.str()?)?)?.handle)
}

#[export]
fn cuModuleGetGlobal_v2(address: Out<u64>, size: Out<u64>, module: CUmodule, name: Text) -> Result {
    let module = module.get()?;
    module.context.check()?;
    write_variable(address, size, || module.variable(name.str()?))
}

#[export]
fn cuModuleGetFunctionCount(count: Out<u32>, module: CUmodule) -> Result {
    cuLibraryGetKernelCount(count, module.get()?.library.handle)
}

#[export]
fn cuModuleEnumerateFunctions(
    functions: Out<CUfunction>,
    capacity: u32,
    module: CUmodule,
) -> Result {
    let module = module.get()?;
    let mut kernels = module.library.kernels()?.take(capacity as usize).enumerate();
    kernels.try_for_each(|(index, kernel)| {
        functions.at(index).write(module.function(&kernel?)?.handle)
    })
}

/// Checks a library's options, and says whether the caller keeps the image in place.
fn is_preserved(options: In<u32>, values: In<usize>, count: u32) -> Result<bool> {
    let mut given = options.slice(count as usize)?.iter().zip(values.slice(count as usize)?);
    valid(given.clone().all(|(&option, _)| option < CU_LIBRARY_NUM_OPTIONS))?;
    Ok(given.any(|(&option, &value)| option == CU_LIBRARY_BINARY_IS_PRESERVED && value != 0))
}

#[export]
fn cuLibraryLoadData(
    library: Out<CUlibrary>,
    image: In<c_void>,
    jit_options: In<u32>,
    jit_values: Out<usize>,
    jit_count: u32,
    options: In<u32>,
    values: In<usize>,
    count: u32,
) -> Result {
    let (jit, preserved) =
        (Options::read(jit_count, jit_options, jit_values)?, is_preserved(options, values, count)?);
    // A framework may be loaded after CUDA has started.
    crate::adjustments::apply();
    library.required()?.write(Library::load(from_memory(image, preserved, jit)?)?)
}

#[export]
fn cuLibraryLoadFromFile(
    library: Out<CUlibrary>,
    path: Text,
    jit_options: In<u32>,
    jit_values: Out<usize>,
    jit_count: u32,
    options: In<u32>,
    values: In<usize>,
    count: u32,
) -> Result {
    let jit = Options::read(jit_count, jit_options, jit_values)?;
    valid(!is_preserved(options, values, count)?)?;
    library.required()?.write(Library::load(from_file(path, jit)?)?)
}

#[export]
fn cuLibraryUnload(library: CUlibrary) -> Result {
    library.get()?.unload()
}

#[export]
fn cuLibraryGetKernel(kernel: Out<CUkernel>, library: CUlibrary, name: Text) -> Result {
    kernel.write(library.get()?.kernel(name.str()?)?.handle)
}

#[export]
fn cuLibraryGetKernelCount(count: Out<u32>, library: CUlibrary) -> Result {
    count.write(library.get()?.index()?.kernels.len() as u32)
}

#[export]
fn cuLibraryEnumerateKernels(kernels: Out<CUkernel>, capacity: u32, library: CUlibrary) -> Result {
    let library = library.get()?;
    let mut all = library.kernels()?.take(capacity as usize).enumerate();
    all.try_for_each(|(index, kernel)| kernels.at(index).write(kernel?.handle))
}

#[export]
fn cuLibraryGetModule(module: Out<CUmodule>, library: CUlibrary) -> Result {
    module.write(library.get()?.module(&context::current()?)?.handle)
}

#[export]
fn cuLibraryGetGlobal(address: Out<u64>, size: Out<u64>, library: CUlibrary, name: Text) -> Result {
    let module = library.get()?.module(&context::current()?)?;
    write_variable(address, size, || module.variable(name.str()?))
}

#[export]
fn cuLibraryGetManaged(
    address: Out<u64>,
    size: Out<u64>,
    library: CUlibrary,
    name: Text,
) -> Result {
    write_variable(address, size, || library.get()?.managed_variable(name.str()?))
}

#[export]
fn cuKernelGetFunction(function: Out<CUfunction>, kernel: CUkernel) -> Result {
    function.write(kernel.get()?.function(&context::current()?)?.handle)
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
    let (kernel, device) = (kernel.get()?, device::get(device)?);
    value.write(kernel.attribute(device, kernel.settings(device), attribute)?)
}

#[export]
fn cuKernelSetAttribute(attribute: u32, value: i32, kernel: CUkernel, device: i32) -> Result {
    let (kernel, device) = (kernel.get()?, device::get(device)?);
    kernel.set_attribute(device, kernel.settings(device), attribute, value)
}

/// A preference, which means nothing where shared memory and the cache are separate.
#[export]
fn cuKernelSetCacheConfig(kernel: CUkernel, config: u32, device: i32) -> Result {
    kernel.get().and(device::get(device)).and(valid(config <= CU_FUNC_CACHE_PREFER_EQUAL))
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
    handle
        .get()
        .or_else(|_| CUkernel::from_bits(handle.bits()).get()?.function(&context::current()?))
}

#[export]
fn cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: CUfunction) -> Result {
    let function = function_of(function)?;
    value.write(function.kernel.attribute(function.device(), &function.settings, attribute)?)
}

#[export]
fn cuFuncSetAttribute(function: CUfunction, attribute: u32, value: i32) -> Result {
    let function = function_of(function)?;
    function.kernel.set_attribute(function.device(), &function.settings, attribute, value)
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

/// Finds out now whether the kernel translates. Its launches are still compiled for their shapes.
#[export]
fn cuFuncLoad(function: CUfunction) -> Result {
    let function = function_of(function)?;
    function.kernel.general(function.device()).and(function.module.blocks()).map(drop)
}
