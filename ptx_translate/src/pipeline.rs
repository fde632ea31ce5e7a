//! Takes one kernel from its syntax tree to LLVM text.

use crate::abi::{KernelInput, Probe, Variant, shared};
use crate::ast::Statement;
use crate::error::{Error, Result};
use crate::passes::Options;
use crate::target::Target;
use crate::trap::Trap;
use crate::{amdgpu, ir, lower, passes};

/// A `.pragma` in a kernel's body that gives all of it to the lane scheduler, in order to test that.
pub const SCHEDULE_ALL_LANES: &str = "cuprite_schedule_all_lanes";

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
    /// Whether shared memory [goes on beyond LDS](shared).
    pub overflows: bool,
    pub traps: Vec<Trap>,
    /// This and the next five are those of [`ir::Module`].
    pub uses_stack: bool,
    pub trusts_parameters: bool,
    pub has_global_atomics: bool,
    pub reads_host_map: bool,
    pub polls: bool,
    pub probes: Vec<Probe>,
}

/// Switches for testing and debugging the translator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    /// Leaves out every pass and choice that only affects speed.
    pub unoptimised: bool,
    /// Verifies the IR after every pass. With [`Emit::Ir`], also lists it after each.
    pub every_pass: bool,
}

pub fn translate(
    input: &KernelInput,
    target: &Target,
    variant: &Variant,
    emit: Emit,
) -> Result<Translation> {
    translate_with(input, target, variant, emit, Switches::default())
}

/// Gives the error that translating would, short of a bug, or that of the first instruction that
/// would become a trap: only lowering refuses.
pub fn check(input: &KernelInput, target: &Target, variant: &Variant) -> Result<()> {
    let module = lower::lower(input, target, variant)?;
    shared_bytes(&module)?;
    module.traps.first_refusal().map_or(Ok(()), Err)
}

/// [`Translation::static_shared_bytes`], which is the same in every variant, at the cost of lowering.
pub fn static_shared_bytes(input: &KernelInput, target: &Target, variant: &Variant) -> Result<u32> {
    shared_bytes(&lower::lower(input, target, variant)?)
}

pub fn translate_with(
    input: &KernelInput,
    target: &Target,
    variant: &Variant,
    emit: Emit,
    switches: Switches,
) -> Result<Translation> {
    let mut module = lower::lower(input, target, variant)?;
    let static_shared_bytes = shared_bytes(&module)?;
    let asks = |it: &Statement| matches!(it, Statement::Pragma(text) if text == SCHEDULE_ALL_LANES);
    let options = Options {
        target,
        variant,
        params: &input.params,
        facts: &input.facts,
        optimise: !switches.unoptimised,
        schedules_all_lanes: input.kernel.body.iter().flatten().any(asks),
    };
    let verify = |module: &ir::Module, stage: &str| {
        ir::verify(module).map_err(|what| Error::internal(format!("after {stage}, {what}")))
    };
    verify(&module, "lowering")?;
    let mut text = String::new();
    let passes = passes::PASSES.iter().chain(amdgpu::PASSES);
    for pass in passes.filter(|pass| options.optimise || !pass.is_optional) {
        (pass.run)(&mut module, &options);
        if switches.every_pass {
            verify(&module, pass.name)?;
            if emit == Emit::Ir {
                text += &format!("; after {}\n{module}\n", pass.name);
            }
        }
    }
    verify(&module, "all passes")?;
    let added = module.overflow.map_or(0, |fixed| fixed.saturating_sub(static_shared_bytes));
    if added > shared::SPARE_BYTES {
        return Err(Error::limit(format!("{added} bytes of padding in shared memory")));
    }
    text += &match emit {
        Emit::Ir => module.to_string(),
        Emit::Llvm => amdgpu::emit(&module, &input.params, target, variant),
    };
    let ir::Module { traps, uses_stack, trusts_parameters, reads_host_map, polls, .. } = module;
    let traps = traps.list();
    Ok(Translation {
        text,
        static_shared_bytes,
        overflows: module.overflow.is_some(),
        traps,
        uses_stack,
        trusts_parameters,
        has_global_atomics: module.has_global_atomics,
        reads_host_map,
        polls,
        probes: module.probes,
    })
}

fn shared_bytes(module: &ir::Module) -> Result<u32> {
    let fixed = module
        .shared
        .values()
        .filter(|variable| variable.is_declared)
        .filter_map(|variable| Some((variable.bytes?, variable.align)));
    let total = fixed
        .fold(0u64, |end, (bytes, align)| end.next_multiple_of(align.into()) + u64::from(bytes));
    let limit = shared::MAX_BYTES;
    u32::try_from(total).ok().filter(|&total| total <= limit).ok_or_else(|| {
        Error::limit(format!("{total} bytes of shared memory, where a block can have {limit}"))
    })
}
