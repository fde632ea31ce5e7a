//! Modules: a library in one context, with its variables there.

use std::sync::Arc;

use kernel_compiler::abi::Block;
use kernel_compiler::ast::Type;
use rustc_hash::FxHashMap;

use super::image::Loadable;
use super::reference::References;
use super::variables::Variables;
use super::{CUfunction, CUkernel, Environment, Function, Kernel, Library};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, Once, rank};
use crate::device::Tenant;

pub type CUmodule = Handle<Module>;
object!(Module, Module, InvalidHandle);

pub struct Module {
    pub handle: CUmodule,
    pub environment: Arc<Environment>,
    /// The environment's, which a launch then finds in one step.
    pub tenant: Arc<Tenant>,
    pub library: Arc<Library>,
    pub references: References,
    functions: Mutex<rank::ModuleFunctions, FxHashMap<CUkernel, CUfunction>>,
    /// The context's own variables, and the address of the managed ones.
    data: Once<rank::ModuleData, (Variables, u64)>,
}

impl Module {
    pub(super) fn new(library: Arc<Library>, environment: Arc<Environment>) -> Result<Arc<Self>> {
        let (code, tenant) = (library.code, environment.tenant.clone());
        let (references, functions, data) = Default::default();
        code.modules.create(|handle| Self {
            handle,
            environment,
            tenant,
            library,
            references,
            functions,
            data,
        })
    }

    pub fn load(environment: &Arc<Environment>, image: Loadable) -> Result<Arc<Self>> {
        Library::new(environment.code, image, true)?.module(environment)
    }

    pub fn unload(&self) -> Result {
        ensure(self.library.is_private, Error::NotPermitted)?;
        self.library.unload()
    }

    pub(super) fn remove(&self) {
        let code = self.library.code;
        // Kernels may still be running its code. After a fault none are.
        let _ = self.tenant.finish();
        let _ = code.modules.remove(self.handle);
        self.references.clear(code);
        let functions = std::mem::take(&mut *self.functions.lock());
        functions.values().for_each(|&function| drop(code.functions.remove(function)));
    }

    pub fn function(self: &Arc<Self>, kernel: &Arc<Kernel>) -> Result<Arc<Function>> {
        let mut functions = self.functions.lock();
        if let Some(function) = functions.get(&kernel.handle) {
            return self.library.code.functions.get(*function);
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
    #[inline(always)]
    pub fn blocks(&self) -> Result<(u64, u64)> {
        let (data, managed) = self.data.get_or_try_init(|| {
            let (index, device, owner) =
                (self.library.index()?, self.tenant.device, self.tenant.id);
            let data =
                Variables::allocate(self.library.code.memory, index, Block::Data, device, owner)?;
            let managed = self.library.managed_block(device, owner, data.address())?;
            data.initialize(index, data.address(), managed).map(|()| (data, managed))
        })?;
        Ok((data.address(), *managed))
    }
}
