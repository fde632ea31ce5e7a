//! Takes one kernel from its syntax tree to LLVM text.

use crate::abi::{KernelInput, Variant};
use crate::error::{Error, Result};
use crate::target::Target;
use crate::{ir, lower};

/// The form in which to give the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// Our own IR, after all passes.
    Ir,
    Llvm,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    pub text: String,
    /// The size of the `.shared` variables that the kernel declares or reaches.
    pub static_shared_bytes: u32,
}

pub fn translate(
    input: &KernelInput,
    target: &Target,
    _variant: &Variant,
    _emit: Emit,
) -> Result<Translation> {
    let module = lower::lower(input, target)?;
    ir::verify(&module).map_err(Error::internal)?;
    Ok(Translation { text: module.to_string(), static_shared_bytes: 0 })
}
