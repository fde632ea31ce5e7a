//! Loaded code. A [`Library`] and its [`Kernel`]s belong to no context; a [`Module`] and its
//! [`Function`]s are their instances in one. Code loaded as a module has a library of its own.
//!
//! Loading translates nothing, and a module's variables are allocated when first needed.

pub mod advice;
mod function;
pub mod image;
mod kernel;
mod variables;

use std::sync::Arc;

use kernel_compiler::abi::Block;
use kernel_compiler::ast::Type;
use kernel_compiler::{Index, KernelInfo};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use self::function::{CUfunction, Function, Loaded};
use self::image::{Loadable, reported};
pub use self::kernel::{CUkernel, Kernel, Settings};
use self::variables::Variables;
use crate::context::{self, CUcontext, Context};
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, valid};
use crate::handle::{Handle, Object, object};
use crate::texture::reference::References;

pub type CUlibrary = Handle<Library>;
pub type CUmodule = Handle<Module>;
object!(Library, Library, InvalidHandle);
object!(Module, Module, InvalidHandle);

pub struct Library {
    pub handle: CUlibrary,
    image: Loadable,
    /// Whether it exists only to serve one module, and goes when that does.
    is_private: bool,
    kernels: Mutex<FxHashMap<String, CUkernel>>,
    modules: Mutex<Vec<CUmodule>>,
    /// `__managed__` variables, which all contexts share.
    managed: OnceCell<Variables>,
}

impl Library {
    pub fn load(image: Loadable) -> Result<CUlibrary> {
        Ok(Self::new(image, false)?.handle)
    }

    fn new(image: Loadable, is_private: bool) -> Result<Arc<Self>> {
        let (kernels, modules, managed) = Default::default();
        Handle::create(|handle| Self { handle, image, is_private, kernels, modules, managed })
    }

    pub fn unload(&self) -> Result {
        self.handle.remove()?;
        let modules = std::mem::take(&mut *self.modules.lock());
        modules.iter().filter_map(|module| module.get().ok()).for_each(|module| module.remove());
        let kernels = std::mem::take(&mut *self.kernels.lock());
        kernels.values().for_each(|kernel| drop(kernel.remove()));
        Ok(())
    }

    pub fn index(&self) -> Result<&Index> {
        self.image.get()?.index().map_err(reported)
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Arc<Kernel>> {
        valid(!name.is_empty())?;
        let info = match self.image.has_every_kernel() {
            true => &KernelInfo::unknown(name),
            false => self.index()?.kernel(name).ok_or(Error::NotFound)?,
        };
        let mut kernels = self.kernels.lock();
        if let Some(kernel) = kernels.get(name) {
            return kernel.get();
        }
        let kernel = Kernel::new(self.clone(), info)?;
        kernels.insert(name.to_owned(), kernel.handle);
        Ok(kernel)
    }

    pub fn kernels(self: &Arc<Self>) -> Result<impl Iterator<Item = Result<Arc<Kernel>>>> {
        Ok(self.index()?.kernels.iter().map(|info| self.kernel(&info.name)))
    }

    /// The library's instance in a context.
    pub fn module(self: &Arc<Self>, context: &Arc<Context>) -> Result<Arc<Module>> {
        let mut modules = self.modules.lock();
        modules.retain(|module| module.get().is_ok());
        let mut live = modules.iter().filter_map(|module| module.get().ok());
        if let Some(module) = live.find(|module| module.context.handle == context.handle) {
            return Ok(module);
        }
        let module = Handle::create(|handle| Module {
            handle,
            context: context.clone(),
            library: self.clone(),
            functions: Mutex::default(),
            data: OnceCell::new(),
            references: References::default(),
        })?;
        modules.push(module.handle);
        Ok(module)
    }

    /// The address and size of a `__managed__` variable. This needs no context.
    pub fn managed_variable(self: &Arc<Self>, name: &str) -> Result<(u64, u64)> {
        let variable = self.index()?.variable(name);
        let variable = variable.filter(|found| found.placement.block == Block::Managed);
        let variable = variable.ok_or(Error::NotFound)?;
        match context::current() {
            Ok(context) => self.module(&context)?.variable(name),
            Err(_) => {
                let block = self.managed_block(device::get(0)?, CUcontext::NULL, 0)?;
                Ok((block + variable.placement.offset, variable.size))
            }
        }
    }

    /// An initialiser that takes the address of an unmanaged variable gets the one in `data`.
    fn managed_block(&self, device: &'static Device, owner: CUcontext, data: u64) -> Result<u64> {
        let allocate = || {
            let owner = if self.is_private { owner } else { CUcontext::NULL };
            let managed = Variables::allocate(self.index()?, Block::Managed, device, owner)?;
            managed.initialize(self.index()?, data, managed.address()).map(|()| managed)
        };
        self.managed.get_or_try_init(allocate).map(Variables::address)
    }
}

pub struct Module {
    pub handle: CUmodule,
    pub context: Arc<Context>,
    pub library: Arc<Library>,
    pub references: References,
    functions: Mutex<FxHashMap<CUkernel, CUfunction>>,
    /// The context's own variables, and the address of the managed ones.
    data: OnceCell<(Variables, u64)>,
}

impl Module {
    pub fn load(context: &Arc<Context>, image: Loadable) -> Result<CUmodule> {
        Ok(Library::new(image, true)?.module(context)?.handle)
    }

    pub fn unload(&self) -> Result {
        ensure(self.library.is_private, Error::NotPermitted)?;
        self.library.unload()
    }

    fn remove(&self) {
        // Kernels may still be running its code. After a fault none are.
        let _ = self.context.finish();
        let _ = self.handle.remove();
        self.references.clear();
        let functions = std::mem::take(&mut *self.functions.lock());
        functions.values().for_each(|function| drop(function.remove()));
    }

    pub fn function(self: &Arc<Self>, kernel: &Arc<Kernel>) -> Result<Arc<Function>> {
        let mut functions = self.functions.lock();
        if let Some(function) = functions.get(&kernel.handle) {
            return function.get();
        }
        let function = Function::new(self.clone(), kernel.clone())?;
        functions.insert(kernel.handle, function.handle);
        Ok(function)
    }

    /// The address and size of a variable.
    pub fn variable(&self, name: &str) -> Result<(u64, u64)> {
        let index = self.library.index()?;
        valid(!name.is_empty() && index.kernel(name).is_none())?;
        let variable = index.variable(name).ok_or(Error::NotFound)?;
        valid(!matches!(variable.ty, Type::TexRef | Type::SurfRef))?;
        let (data, managed) = self.blocks()?;
        let block = if variable.placement.block == Block::Data { data } else { managed };
        Ok((block + variable.placement.offset, variable.size))
    }

    /// The addresses of the data block and the managed block; 0 for one that is empty.
    #[inline]
    pub fn blocks(&self) -> Result<(u64, u64)> {
        let (data, managed) = self.data.get_or_try_init(|| {
            let (index, device, owner) =
                (self.library.index()?, self.context.device, self.context.handle);
            let data = Variables::allocate(index, Block::Data, device, owner)?;
            let managed = self.library.managed_block(device, owner, data.address())?;
            data.initialize(index, data.address(), managed).map(|()| (data, managed))
        })?;
        Ok((data.address(), *managed))
    }
}

/// Unloads a context's modules. Libraries stay, and are instantiated again when next used.
pub fn unload_all(context: CUcontext) {
    for module in Module::table().all() {
        if module.context.handle == context && module.unload().is_err() {
            module.remove();
        }
    }
}
