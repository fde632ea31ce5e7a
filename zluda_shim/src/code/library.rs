//! Libraries: loaded code that belongs to no context.

use std::sync::Arc;

use kernel_compiler::abi::Block;
use kernel_compiler::{Index, KernelInfo};
use rustc_hash::FxHashMap;

use super::image::{Image, Loadable, reported};
use super::variables::Variables;
use super::{CUkernel, CUmodule, Code, Environment, Kernel, Module};
use crate::base::error::{Error, Result, valid};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, Once, rank};
use crate::device::{ContextId, Device};

pub type CUlibrary = Handle<Library>;
object!(Library, Library, InvalidHandle);

pub struct Library {
    pub handle: CUlibrary,
    pub code: &'static Code,
    pub(super) image: Loadable,
    /// Whether it exists only to serve one module, and goes when that does.
    pub(super) is_private: bool,
    kernels: Mutex<rank::LibraryKernels, FxHashMap<String, CUkernel>>,
    modules: Mutex<rank::LibraryModules, Vec<CUmodule>>,
    /// `__managed__` variables, which all contexts share.
    managed: Once<rank::ManagedData, Variables>,
}

impl Library {
    pub fn load(code: &'static Code, image: Loadable) -> Result<CUlibrary> {
        Ok(Self::new(code, image, false)?.handle)
    }

    pub(super) fn new(code: &'static Code, image: Loadable, is_private: bool) -> Result<Arc<Self>> {
        let (kernels, modules, managed) = Default::default();
        code.libraries.create(|handle| Self {
            handle,
            code,
            image,
            is_private,
            kernels,
            modules,
            managed,
        })
    }

    pub fn unload(&self) -> Result {
        self.code.libraries.remove(self.handle)?;
        let modules = std::mem::take(&mut *self.modules.lock());
        modules
            .iter()
            .filter_map(|&module| self.code.modules.get(module).ok())
            .for_each(|module| module.remove());
        let kernels = std::mem::take(&mut *self.kernels.lock());
        kernels.values().for_each(|&kernel| drop(self.code.kernels.remove(kernel)));
        Ok(())
    }

    /// `None` once it is unloaded, since the program may then have freed the image.
    pub(super) fn live_image(&self) -> Option<&Image> {
        self.code.libraries.get(self.handle).ok().and(self.image.get().ok())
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
            return self.code.kernels.get(*kernel);
        }
        let kernel = Kernel::new(self.clone(), info)?;
        kernels.insert(name.to_owned(), kernel.handle);
        Ok(kernel)
    }

    pub fn kernels(self: &Arc<Self>) -> Result<impl Iterator<Item = Result<Arc<Kernel>>>> {
        Ok(self.index()?.kernels.iter().map(|info| self.kernel(&info.name)))
    }

    /// The library's instance in a context.
    pub fn module(self: &Arc<Self>, environment: &Arc<Environment>) -> Result<Arc<Module>> {
        let mut modules = self.modules.lock();
        modules.retain(|&module| self.code.modules.get(module).is_ok());
        let mut live = modules.iter().filter_map(|&module| self.code.modules.get(module).ok());
        if let Some(module) = live.find(|module| module.tenant.id == environment.tenant.id) {
            return Ok(module);
        }
        let module = Module::new(self.clone(), environment.clone())?;
        modules.push(module.handle);
        Ok(module)
    }

    /// The address and size of a `__managed__` variable. This needs no context.
    pub fn managed_variable(
        self: &Arc<Self>,
        name: &str,
        current: Option<&Arc<Environment>>,
    ) -> Result<(u64, u64)> {
        let variable = self.index()?.variable(name);
        let variable = variable.filter(|found| found.placement.block == Block::Managed);
        let variable = variable.ok_or(Error::NotFound)?;
        match current {
            Some(environment) => self.module(environment)?.variable(name),
            None => {
                let block =
                    self.managed_block(self.code.memory.devices.get(0)?, ContextId::NONE, 0)?;
                Ok((block + variable.placement.offset, variable.size))
            }
        }
    }

    /// An initialiser that takes the address of an unmanaged variable gets the one in `data`.
    pub(super) fn managed_block(
        &self,
        device: &'static Device,
        owner: ContextId,
        data: u64,
    ) -> Result<u64> {
        let allocate = || {
            let owner = if self.is_private { owner } else { ContextId::NONE };
            let (memory, index) = (self.code.memory, self.index()?);
            let managed = Variables::allocate(memory, index, Block::Managed, device, owner)?;
            managed.initialize(index, data, managed.address()).map(|()| managed)
        };
        self.managed.get_or_try_init(allocate).map(Variables::address)
    }
}
