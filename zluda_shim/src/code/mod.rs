//! The code layer: what programs load, and its compilation for a launch.
//!
//! A [`Library`] and its [`Kernel`]s belong to no context. A [`Module`] and its [`Function`]s are
//! their instances in one context's [`Environment`]. Code loaded as a module has a library of its
//! own.
//!
//! Loading translates nothing, and a module's variables are allocated when first needed. This layer
//! makes code ready to launch, and knows no stream.

mod advice;
pub mod cluster;
mod environment;
mod function;
pub mod image;
pub mod jit;
mod kernel;
mod library;
pub mod linker;
mod module;
pub mod occupancy;
pub mod reference;
pub mod services;
pub mod shared;
pub mod staged;
mod successors;
mod variables;

use std::sync::{Arc, LazyLock};

use kernel_compiler::Compiler;

pub use self::environment::Environment;
pub use self::function::{CUfunction, Function, Loaded};
pub use self::kernel::{CUkernel, Kernel, Settings};
pub use self::library::{CUlibrary, Library};
use self::linker::Linker;
pub use self::module::{CUmodule, Module};
use self::reference::Reference;
use self::successors::Background;
pub use self::successors::Occasion;
use crate::base::error::{Error, Result, ensure};
use crate::base::handle::{Handle, Table};
use crate::device::queue::KernelId;
use crate::memory::Memory;

/// The state of the code layer.
pub struct Code {
    pub memory: &'static Memory,
    pub compiler: LazyLock<Compiler>,
    pub libraries: Table<Library>,
    pub kernels: Table<Kernel>,
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    pub references: Table<Reference>,
    pub linkers: Table<Linker>,
    /// These are apart, since one large kernel can take minutes.
    finishing: Background,
    specialising: Background,
}

impl Code {
    pub const fn new(memory: &'static Memory) -> Self {
        Self {
            memory,
            compiler: LazyLock::new(|| {
                Compiler::new(kernel_compiler::worker_beside(&guest::objects::own()))
            }),
            libraries: Table::new(),
            kernels: Table::new(),
            modules: Table::new(),
            functions: Table::new(),
            references: Table::new(),
            linkers: Table::new(),
            finishing: Background::new(),
            specialising: Background::new(),
        }
    }

    /// The function that a handle names in a context. Launches also take a `CUkernel`.
    #[inline(always)]
    pub fn function_in(
        &self,
        handle: CUfunction,
        environment: &Arc<Environment>,
    ) -> Result<Arc<Function>> {
        match self.functions.get(handle) {
            Ok(function) => {
                ensure(
                    Arc::ptr_eq(&function.module.environment, environment),
                    Error::InvalidHandle,
                )?;
                Ok(function)
            }
            Err(_) => self.kernels.get(CUkernel::from_bits(handle.bits()))?.function(environment),
        }
    }

    /// The names of the kernels that are not known to have finished.
    pub fn kernels_in_flight(&self) -> Vec<String> {
        let kernels = self.memory.devices.workload.kernels_in_flight().into_iter();
        let functions =
            kernels.flat_map(|KernelId(bits)| self.functions.get(Handle::from_bits(bits)));
        let mut names: Vec<_> =
            functions.map(|function| function.kernel.info.name.clone()).collect();
        names.sort();
        names.dedup();
        names.iter().map(|name| ptx_translate::error::demangle(name)).collect()
    }
}
