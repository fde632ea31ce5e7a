//! Products on CDNA, whose matrix instructions span the wave.
//!
//! Only the smallest, of 4 by 4 sums, keep each product within four lanes, and so the two warps apart.
//! They are as fast as the larger ones. Two of them give each lane eight rows of one column, which is
//! WMMA's layout. The four quads of sixteen lanes want the same rows, and MFMA can pass those round, so
//! each quad holds a quarter: `Lines::QuarterRow`.
//!
//! MFMA ignores the execution mask, and would overwrite the registers of a warp that is elsewhere. So a
//! kernel uses it only if its warps come to every product [`together`].

use super::contains;
use crate::ir::mma::{Factors, Mfma};
use crate::ir::{Builder, Intrinsic, Module, Op, Type, Value};
use crate::passes::lanes::together;
use crate::passes::{Options, clean, specialise};
use crate::target::Matrices;

fn is_product(op: &Op) -> bool {
    matches!(op, Op::Mma { .. })
}

/// Whether [`choose`] has a choice to make. The sums are rounded in another order without MFMA, so
/// it must be the same in every variant, and is made before the block's shape is put in.
pub fn is_open(module: &Module, options: &Options) -> bool {
    matches!(options.target.matrices, Matrices::Cdna1Mfma | Matrices::Cdna2Mfma)
        && module.functions.values().any(|function| contains(function, is_product))
}

/// Decides which matrix instructions the module uses.
pub fn choose(module: &mut Module, options: &Options) {
    module.matrices = options.target.matrices;
    if !is_open(module, options) {
        return;
    }
    if !together::holds(module.kernel(), options, is_product) {
        module.matrices = Matrices::None;
    }
    for function in module.functions.values_mut().filter(|_| options.optimise) {
        specialise::run(function, options);
        clean(function);
    }
}

/// The instruction for these factors, if the chip has one.
pub fn for_factors(factors: Factors, matrices: Matrices) -> Option<Mfma> {
    let is_first = match matrices {
        Matrices::Cdna1Mfma => true,
        Matrices::Cdna2Mfma => false,
        Matrices::None | Matrices::Rdna3Wmma | Matrices::Rdna4Wmma => return None,
    };
    Some(match factors {
        Factors::F16 if is_first => Mfma::F16,
        // CDNA2's own for halves flushes subnormals, and so any factor below 2^-14.
        Factors::F16 | Factors::F32 => Mfma::F32,
        Factors::Bf16 if is_first => Mfma::TwoBf16,
        Factors::Bf16 => Mfma::FourBf16,
        Factors::Int { bits: 8, signed: [true, true] } => Mfma::I8,
        Factors::Int { .. } | Factors::Float8(_) | Factors::F64(_) | Factors::Bits { .. } => {
            return None;
        }
    })
}

/// Adds to a lane's eight `sums`, given the words of its quarter of a row and of its column.
pub fn multiply(
    b: &Builder,
    (kind, factors): (Mfma, Factors),
    [rows, columns]: [&[Value]; 2],
    sums: Value,
) -> Value {
    let operands = |words: &[Value]| -> Vec<Value> {
        if (kind, factors) == (Mfma::F32, Factors::F16) {
            let halves = b.elements(b.bitcast(b.vector(words), Type::F16.vector(4)));
            return halves.into_iter().map(|half| b.fpext(half, Type::F32)).collect();
        }
        let each = words.chunks(kind.line().bits() as usize / 32);
        each.map(|words| b.bitcast(b.vector(words), kind.line())).collect()
    };
    let mut sums: Vec<_> = b.elements(sums).chunks(4).map(|it| b.vector(it)).collect();
    for (row, column) in rows.chunks(2).zip(columns.chunks(4)) {
        let row = operands(row);
        for (half, column) in (0..).zip(column.chunks(2)) {
            for (&x, y) in row.iter().zip(operands(column)) {
                for (set, sums) in (0..).zip(&mut sums) {
                    let quad = 2 * set + half;
                    *sums = b.intrinsic(Intrinsic::Mfma { kind, quad }, &[x, y, *sums]);
                }
            }
        }
    }
    b.vector(&sums.into_iter().flat_map(|it| b.elements(it)).collect::<Vec<_>>())
}
