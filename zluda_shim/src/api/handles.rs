//! Turns the handles that a program passes into objects.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::handle::Handle;
use crate::code::linker::Linker;
use crate::code::{Function, Kernel, Library, Module};
use crate::context::Context;
use crate::driver::DRIVER;
use crate::graph::user_object::UserObject;
use crate::graph::{Executable, Graph, NodeName};
use crate::memory::pool::Pool;
use crate::memory::texture::array::{Array, Mipmap};
use crate::memory::virtual_memory::Physical;
use crate::work::{Event, Stream};

pub trait Lookup<T> {
    /// The object, or CUDA's error for a bad handle of its type.
    fn get(self) -> Result<Arc<T>>;
}

macro_rules! tables {
    ($($object:ty => $table:expr,)*) => {$(
        impl Lookup<$object> for Handle<$object> {
            #[inline(always)]
            fn get(self) -> Result<Arc<$object>> {
                $table.get(self)
            }
        }
    )*};
}

tables! {
    Context => DRIVER.contexts.handles,
    Graph => DRIVER.graphs.graphs,
    NodeName => DRIVER.graphs.nodes,
    Executable => DRIVER.graphs.executables,
    UserObject => DRIVER.graphs.user_objects,
    Stream => DRIVER.scheduler.streams,
    Event => DRIVER.scheduler.events,
    Library => DRIVER.code.libraries,
    Kernel => DRIVER.code.kernels,
    Module => DRIVER.code.modules,
    Function => DRIVER.code.functions,
    Linker => DRIVER.code.linkers,
    Pool => DRIVER.memory.pools.handles,
    Physical => DRIVER.memory.physical,
    Array => DRIVER.memory.arrays,
    Mipmap => DRIVER.memory.mipmaps,
}
