//! Translates PTX to LLVM IR for AMD GPUs.
//!
//! The front half finds one kernel: [`fatbin`] yields PTX text, [`link`] indexes it, and [`parse`]
//! turns the kernel and what it reaches into an [`ast`]. The back half, [`pipeline`], takes that
//! through [`lower`], [`ir`], [`passes`] and [`amdgpu`] for one [`target`]. [`abi`] is the
//! contract between the generated code and the driver.

#![forbid(unsafe_code)]

pub mod abi;
pub mod amdgpu;
pub mod ast;
pub mod error;
pub mod fatbin;
pub mod ir;
pub mod limits;
pub mod link;
pub mod lower;
pub mod parse;
pub mod passes;
pub mod pipeline;
pub mod target;
pub mod trap;

pub use error::{Error, ErrorKind, Result, Span};
