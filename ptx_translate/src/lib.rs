//! Translates PTX to LLVM IR for AMD GPUs.
//!
//! The front half finds code and gives it structure: [`ast`] is PTX as written, and [`abi`] is the
//! contract between generated code and the driver. The back half, [`pipeline`], takes one kernel
//! through [`lower`], [`ir`], [`passes`] and [`emit`] for one [`target`].

#![forbid(unsafe_code)]

pub mod abi;
pub mod ast;
pub mod emit;
pub mod error;
pub mod ir;
pub mod lower;
pub mod passes;
pub mod pipeline;
pub mod target;

pub use error::{Error, ErrorKind, Result, Span};
