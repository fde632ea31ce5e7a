//! The back end: picks AMD's instructions, and writes the kernel as LLVM's text.
//!
//! This is the only code that spells an intrinsic of LLVM's, an attribute or assembly. It starts
//! where [`crate::passes`] end, so no variable, collective, numbered barrier, matrix product or
//! `alloca` is left. Its own [`PASSES`] turn what is still said of a warp or a launch into what a
//! wave can do, and [`emit`] then writes each instruction as it stands.

mod expand;
mod family;
mod lane_moves;
mod launch;
mod llvm;
mod matrix_guards;

pub use self::llvm::emit;
use crate::passes::{Pass, clean, dead_code, each, required};

pub const PASSES: &[Pass] = &[
    required("expand", |module, options| each(module, |f| expand::run(f, options.target))),
    required("clean", |module, _| each(module, clean)),
    required("lane-moves", |module, options| each(module, |f| lane_moves::run(f, options))),
    required("matrix-guards", |module, _| each(module, matrix_guards::run)),
    required("launch", |module, options| each(module, |f| launch::run(f, options))),
    required("dead-code", |module, _| each(module, dead_code::run)),
];
