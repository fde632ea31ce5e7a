//! Passes over the IR, and their order.

mod allocas;
mod atomics;
mod barriers;
mod bfloat;
mod collectives;
mod contract;
mod dead_code;
mod demote;
mod divergence;
mod fold;
mod global_pointers;
mod inline;
mod lane_moves;
mod lanes;
mod launch;
mod liveness;
mod matrix;
mod pointers;
mod range;
mod reducible;
mod rejoin;
mod scalar_cache;
mod simplify;
mod ssa;
mod stack;
mod stack_checks;
mod subnormals;
mod tidy_blocks;

use self::matrix::{guards, layouts, moves, pairs};
use crate::abi::{BlockShape, ParamLayout, Variant};
use crate::ir::{Function, Module};
use crate::target::{Target, WARP_SIZE};

/// What passes may know besides the module.
pub struct Options<'a> {
    pub target: &'a Target,
    pub variant: &'a Variant,
    pub params: &'a ParamLayout,
    /// Whether to make the choices that only affect speed.
    pub optimise: bool,
    /// Whether the lane scheduler is to take the whole kernel, needed or not.
    pub schedules_all_lanes: bool,
}

impl Options<'_> {
    /// Whether no warp spans two rows of the block, so that `%tid.x` gives the lane.
    fn rows_are_whole_warps(&self) -> bool {
        matches!(self.variant.block,
            BlockShape::Exact([x, y, z]) if x % WARP_SIZE == 0 || (y, z) == (1, 1))
    }
}

pub struct Pass {
    pub name: &'static str,
    /// An optional pass changes no result.
    pub is_optional: bool,
    pub run: fn(&mut Module, &Options),
}

const fn required(name: &'static str, run: fn(&mut Module, &Options)) -> Pass {
    Pass { name, is_optional: false, run }
}

const fn optional(name: &'static str, run: fn(&mut Module, &Options)) -> Pass {
    Pass { name, is_optional: true, run }
}

pub const PIPELINE: &[Pass] = &[
    optional("specialise", |module, options| each(module, |f| launch::specialise(f, options))),
    required("ssa", |module, _| each(module, clean)),
    required("inline", |module, _| inline::run(module)),
    required("contract", |module, _| each(module, contract::run)),
    required("bfloat", |module, options| each(module, |f| bfloat::run(f, options.target))),
    required("subnormals", |module, options| subnormals::run(module, options.target)),
    optional("memory", |module, _| each(module, recover_memory)),
    optional("global-pointers", |module, _| global_pointers::run(module)),
    optional("matrix-pairs", |module, options| each(module, |f| pairs::run(f, options.target))),
    required("matrix", |module, options| each(module, |f| matrix::run(f, options.target))),
    optional("matrix-layouts", |module, options| layouts::run(module.kernel_mut(), options)),
    required("matrix-moves", |module, _| each(module, moves::run)),
    required("reducible", |module, _| each(module, reducible::run)),
    required("join-calls", lanes::calls::run),
    required("scalar-cache", |module, _| scalar_cache::run(module.kernel_mut())),
    required("lane-scheduler", lanes::run),
    required("rejoin", |module, _| each(module, rejoin::run)),
    required("barriers", barriers::run),
    required("collectives", |module, _| each(module, collectives::run)),
    required("atomics", atomics::run),
    required("allocas", allocas::run),
    required("stack-checks", stack_checks::run),
    required("clean", |module, _| each(module, clean)),
    required("lane-moves", |module, options| each(module, |f| lane_moves::run(f, options))),
    required("matrix-guards", |module, _| each(module, guards::run)),
    required("launch", |module, options| each(module, |f| launch::expand(f, options))),
    required("dead-code", |module, _| each(module, dead_code::run)),
];

fn each(module: &mut Module, pass: impl Fn(&mut Function)) {
    module.functions.values_mut().for_each(pass);
}

/// Brings a function into SSA form, without the obviously needless.
fn clean(function: &mut Function) {
    tidy_blocks::run(function);
    ssa::run(function);
    function.compact();
    dead_code::run(function);
    simplify::run(function);
    tidy_blocks::run(function);
    dead_code::run(function);
    function.compact();
}

/// A pointer that was kept in a stack slot can be traced only once that slot is gone.
fn recover_memory(function: &mut Function) {
    const ROUNDS: usize = 6;
    for round in 1..=ROUNDS {
        pointers::run(function);
        simplify::run(function);
        dead_code::run(function);
        if round == ROUNDS || !stack::run(function) {
            break;
        }
        clean(function);
    }
}
