//! Turns kernel requests into cached AMDGPU code objects.
//!
//! A [`Compiler`] loads images as [`Module`]s and compiles their kernels one at a time. Work is put
//! off for as long as it can be: loading a fat binary reads only its headers, and while the disk
//! cache has the answers its PTX is neither decompressed nor parsed.

pub mod cache;
mod compiler;
mod elf;
mod error;
mod file;
mod image;
mod module;
pub mod pool;
mod progress;
mod recompile;
mod stack;

pub use ptx_translate::fatbin::CONTAINER_HEADER_SIZE;
pub use ptx_translate::link::{BlockImage, Index, KernelInfo, VariableInfo};
pub use ptx_translate::{ErrorKind, abi, ast};

pub use crate::compiler::{
    CompiledKernel, Compiler, Speciality, Stage, Trap, target_named, worker_beside,
};
pub use crate::error::{Error, Result};
pub use crate::file::FileModule;
pub use crate::image::{ImageKind, Linker, container_size};
pub use crate::module::{Bytes, Module};
pub use crate::recompile::Recompile;
