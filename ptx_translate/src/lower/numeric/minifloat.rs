//! The float formats that only conversions and matrix products know: tf32, e4m3 and e5m2.

use crate::ir::float::class;
use crate::ir::float8::{Float8, round_off};
use crate::ir::{Builder, Type, Value};
use crate::lower::Ty;

/// The bits of an f32 that a tf32 has.
pub(super) const TF32_MASK: u32 = 0xffff_e000;

/// What becomes of the bits that a tf32 lacks.
#[derive(Clone, Copy)]
pub(super) enum Excess {
    TiesToEven,
    TiesAway,
    Dropped,
}

/// Rounds an f32 to a tf32, which is given as an f32.
pub(super) fn to_tf32(b: &Builder, x: Value, excess: Excess, finite: bool) -> Value {
    const DROPPED: u32 = TF32_MASK.trailing_zeros();
    let bits = b.to_int(x);
    let mut rounded = match excess {
        Excess::TiesToEven => b.shl(round_off(b, bits, DROPPED), DROPPED),
        Excess::TiesAway => b.and(b.add(bits, 1 << (DROPPED - 1)), TF32_MASK),
        Excess::Dropped => b.and(bits, TF32_MASK),
    };
    if finite {
        let infinite = b.is_class(b.bitcast(rounded, Type::F32), class::INFINITE);
        rounded = b.select(infinite, b.sub(rounded, 1 << DROPPED), rounded);
    }
    b.bitcast(b.select(b.is_class(x, class::NAN), b.i32(TF32_MASK << 1 >> 1), rounded), Type::F32)
}

/// The format of `ty`, or of its elements.
pub(super) fn float8_of(ty: Ty) -> Option<Float8> {
    match ty {
        Ty::E4m3 | Ty::E4m3x2 => Some(Float8::E4m3),
        Ty::E5m2 | Ty::E5m2x2 => Some(Float8::E5m2),
        _ => None,
    }
}
