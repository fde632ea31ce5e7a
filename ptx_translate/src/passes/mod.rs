//! The passes that carry out PTX's meaning, and their order. The passes of [`crate::amdgpu`] follow
//! them.

mod allocas;
mod atomics;
mod barriers;
mod bfloat;
mod cache_hints;
mod call_graph;
mod collectives;
mod contract;
mod copies;
pub(crate) mod dead_code;
mod demote;
mod divergence;
mod early_loads;
mod facts;
mod fences;
pub(crate) mod fold;
mod global_pointers;
mod inline;
mod lane_stack;
mod lanes;
mod liveness;
mod matrix;
mod normal_floats;
mod outside_waits;
mod overflow;
pub(crate) mod per_thread;
mod pointers;
mod pressure;
mod processors;
mod range;
mod reducible;
mod rejoin;
mod rotations;
mod scalar_cache;
mod simplify;
mod specialise;
mod ssa;
mod stack;
mod stack_checks;
mod subnormals;
mod terms;
mod tidy_blocks;

use self::matrix::{depth, layouts, mfma, moves, pairs, small_sums};
use crate::abi::{Facts, ParamLayout, Variant};
use crate::ir::{Function, Module};
use crate::target::{Matrices, Target, WARP_SIZE, Wave};

/// What passes may know besides the module.
pub struct Options<'a> {
    pub target: &'a Target,
    pub variant: &'a Variant,
    pub params: &'a ParamLayout,
    pub facts: &'a Facts,
    /// Whether to make the choices that only affect speed.
    pub optimise: bool,
    /// Whether the lane scheduler is to take the whole kernel, needed or not.
    pub schedules_all_lanes: bool,
}

impl Options<'_> {
    /// Whether a wave of this variant may hold two warps.
    pub fn pairs_warps(&self) -> bool {
        match self.target.wave {
            Wave::OneWarp => false,
            Wave::TwoWarps => self.variant.block.max_threads() > WARP_SIZE,
        }
    }
}

pub struct Pass {
    pub name: &'static str,
    /// An optional pass changes no result.
    pub is_optional: bool,
    pub run: fn(&mut Module, &Options),
}

pub(crate) const fn required(name: &'static str, run: fn(&mut Module, &Options)) -> Pass {
    Pass { name, is_optional: false, run }
}

const fn optional(name: &'static str, run: fn(&mut Module, &Options)) -> Pass {
    Pass { name, is_optional: true, run }
}

pub const PASSES: &[Pass] = &[
    optional("specialise", |module, options| {
        if !mfma::is_open(module, options) {
            each(module, |f| specialise::run(f, options));
        }
    }),
    required("ssa", |module, _| each(module, clean)),
    required("inline", |module, _| inline::run(module)),
    required("contract", |module, _| each(module, contract::run)),
    required("bfloat", |module, _| each(module, bfloat::run)),
    required("subnormals", |module, _| subnormals::run(module)),
    optional("normal-floats", |module, _| each(module, normal_floats::run)),
    optional("rotations", |module, _| each(module, rotations::run)),
    optional("memory", |module, _| each(module, recover_memory)),
    optional("global-pointers", |module, _| global_pointers::run(module)),
    required("matrix-choice", mfma::choose),
    required("matrix-depth", |module, _| each_with_matrices(module, depth::run)),
    optional("matrix-pairs", |module, _| each_with_matrices(module, pairs::run)),
    optional("matrix-sums", |module, _| each(module, small_sums::run)),
    required("matrix", |module, _| each_with_matrices(module, matrix::run)),
    optional("matrix-layouts", |module, options| layouts::run(module.kernel_mut(), options)),
    required("matrix-moves", |module, _| each(module, moves::run)),
    required("reducible", |module, _| each(module, reducible::run)),
    required("copies", |module, options| each(module, |f| copies::run(f, options))),
    optional("cache-hints", |module, _| cache_hints::run(module.kernel_mut())),
    required("outside-waits", |module, _| outside_waits::run(module)),
    required("join-calls", lanes::calls::run),
    required("scalar-cache", |module, _| scalar_cache::run(module.kernel_mut())),
    required("barrier-waits", barriers::expose_waits),
    required("lane-scheduler", lanes::run),
    required("rejoin", |module, _| each(module, rejoin::run)),
    required("barriers", barriers::run),
    required("collectives", |module, options| each(module, |f| collectives::run(f, options))),
    optional("pressure", |module, options| pressure::relieve::run(module.kernel_mut(), options)),
    required("atomics", atomics::run),
    required("processors", processors::run),
    required("overflow", overflow::run),
    optional("fences", |module, _| fences::run(module)),
    optional("early-loads", |module, _| each(module, early_loads::run)),
    required("allocas", allocas::run),
    required("stack-checks", stack_checks::run),
    required("flushes", |module, _| subnormals::flush_ends_of_chains(module)),
    optional("facts", facts::run),
];

pub(crate) fn each(module: &mut Module, pass: impl Fn(&mut Function)) {
    module.functions.values_mut().for_each(pass);
}

fn each_with_matrices(module: &mut Module, pass: fn(&mut Function, Matrices)) {
    let matrices = module.matrices;
    each(module, |function| pass(function, matrices));
}

/// Brings a function into SSA form, without the obviously needless.
pub(crate) fn clean(function: &mut Function) {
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
