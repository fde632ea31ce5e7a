//! Vector floating point. A formula gets and gives a half-precision number as an `f32`.

use super::{Action, Operation, Table, alu, flag};
use crate::isa::exec::approximate::*;
use crate::isa::exec::float::*;
use crate::isa::exec::integer::{pack, saturate_i16};
use crate::isa::exec::modifiers::MOVE;
use crate::isa::exec::{division, dot, dot4, fp8};
use crate::isa::inst::Ty;

const ADD: Action = alu!(|a: f32, b: f32| a + b);
const SUB: Action = alu!(|a: f32, b: f32| a - b);
const SUBREV: Action = alu!(|a: f32, b: f32| b - a);
const MUL: Action = alu!(|a: f32, b: f32| a * b);
const FMA: Action = alu!(|a: f32, b: f32, c: f32| a.mul_add(b, c));
/// The product is exact, and so is the sum wherever that could change the rounding to a half.
const FMA_16: Action =
    alu!(|a: f32, b: f32, c: f32| round_to_odd(f64::from(a) * f64::from(b) + f64::from(c)));
const FMA_64: Action = alu!(|a: f64, b: f64, c: f64| a.mul_add(b, c));
const MAD: Action = alu!(|a: f32, b: f32, c: f32| unfused(a, b, c));
const MAD_16: Action = alu!(|a: f32, b: f32, c: f32| unfused_f16(a, b, c));
const LEGACY_MAD: Action = alu!(|a: f32, b: f32, c: f32| {
    if (a.flush() == 0.0) | (b.flush() == 0.0) { 0.0 + c.flush() } else { unfused(a, b, c) }
});
const LEGACY_FMA: Action = alu!(|a: f32, b: f32, c: f32| legacy_fma(a, b, c));
const MIN: Action = alu!([m, _] |a: f32, b: f32| min(a, b, m));
const MAX: Action = alu!([m, _] |a: f32, b: f32| max(a, b, m));
const MIN3: Action = alu!([m, _] |a: f32, b: f32, c: f32| min(min(a, b, m), c, m));
const MAX3: Action = alu!([m, _] |a: f32, b: f32, c: f32| max(max(a, b, m), c, m));
const MED3: Action = alu!([m, _] |a: f32, b: f32, c: f32| median(a, b, c, m));
const MAXMIN: Action = alu!([m, _] |a: f32, b: f32, c: f32| min(max(a, b, m), c, m));
const MINMAX: Action = alu!([m, _] |a: f32, b: f32, c: f32| max(min(a, b, m), c, m));
const TRUNC: Action = alu!(|a: f32| a.trunc());
const CEIL: Action = alu!(|a: f32| a.ceil());
const ROUND: Action = alu!(|a: f32| a.round_ties_even());
const FLOOR: Action = alu!(|a: f32| a.floor());
const MANTISSA: Action = alu!(|a: f32| frexp(a).0);
const EXPONENT: Action = alu!(|a: f32| frexp(a).1);
const FROM_INTEGER: Action = alu!(|a: i32| a as f32);
const FIXUP: Action = alu!(|a: f32, b: f32, c: f32| division::fixup(a, b, c));
const DOT2: Action = alu!(|a: u32, b: u32, c: f32| dot::add_to_single::<false>(a, b, c));
const DOT2_BRAIN: Action = alu!(|a: u32, b: u32, c: f32| dot::add_to_single::<true>(a, b, c));
const FUSED_DOT2: Action = alu!(|a: u32, b: u32, c: f32| fused_dot2(a, b, c));
const FLUSHED_DOT2: Action = alu!(|a: u32, b: u32, c: f32| flushed_dot2(a, b, c));
const FLOORED_DOT2: Action = alu!(|a: u32, b: u32, c: f32| dot4::of_halves::<false>(a, b, c));
const FLOORED_DOT2_BRAIN: Action = alu!(|a: u32, b: u32, c: f32| dot4::of_halves::<true>(a, b, c));
const SIGNED_PAIR: Action = alu!(|a: f32, b: f32| pack(signed_normalised(a), signed_normalised(b)));
const UNSIGNED_PAIR: Action =
    alu!(|a: f32, b: f32| pack(unsigned_normalised(a), unsigned_normalised(b)));
const RECIPROCAL: Action = alu!([_, seed] |a: f32| reciprocal(a, seed));
const ROOT: Action = alu!([_, seed] |a: f32| flushed(f64::sqrt, a, seed));
const INVERSE_ROOT: Action = alu!([_, seed] |a: f32| flushed(inverse_root, a, seed));
const EXP: Action = alu!([_, seed] |a: f32| flushed(exp2, a, seed));
const LOG: Action = alu!([_, seed] |a: f32| flushed(log2, a, seed));
const SIN: Action = alu!([_, seed] |a: f32| single(sine(a.into()), a, seed));
const COS: Action = alu!([_, seed] |a: f32| single(cosine(a.into()), a, seed));

pub fn add(table: &mut Table) {
    conversions(table);
    single_precision(table);
    double_precision(table);
    half_precision(table);
    unfused_forms(table);
    extrema(table);
    floored_dots(table);
    eight_bits(table);
}

fn conversions(table: &mut Table) {
    operations! { table;
        "v_cvt_i32_f64" B32(F64) => alu!(|a: f64| a as i32);
        "v_cvt_f64_i32" F64(B32) => alu!(|a: i32| f64::from(a));
        "v_cvt_f32_i32" F32(B32) => FROM_INTEGER;
        "v_cvt_f32_u32" F32(B32) => alu!(|a: u32| from_u32(a));
        "v_cvt_u32_f32" B32(F32) => alu!(|a: f32| to_u32(a));
        "v_cvt_i32_f32" B32(F32) => alu!(|a: f32| to_i32(a));
        "v_cvt_f16_f32" F16(F32) COPIES => alu(MOVE);
        "v_cvt_f32_f16" F32(F16) COPIES => alu(MOVE);
        "v_cvt_nearest_i32_f32" B32(F32) NEAREST =>
            alu!(|a: f32| (f64::from(a) + 0.5).floor() as i32);
        "v_cvt_floor_i32_f32" B32(F32) => alu!(|a: f32| to_i32(a.floor()));
        "v_cvt_off_f32_i4" F32(B32) => alu!(|a: i32| (a << 28 >> 28) as f32 / 16.0);
        "v_cvt_f32_f64" F32(F64) => alu!(|a: f64| a as f32);
        "v_cvt_f64_f32" F64(F32) => alu!(|a: f32| f64::from(a));
        "v_cvt_f32_ubyte0" F32(B32) => alu!(|a: u32| f32::from(a as u8));
        "v_cvt_f32_ubyte1" F32(B32) => alu!(|a: u32| f32::from((a >> 8) as u8));
        "v_cvt_f32_ubyte2" F32(B32) => alu!(|a: u32| f32::from((a >> 16) as u8));
        "v_cvt_f32_ubyte3" F32(B32) => alu!(|a: u32| f32::from((a >> 24) as u8));
        "v_cvt_u32_f64" B32(F64) => alu!(|a: f64| a as u32);
        "v_cvt_f64_u32" F64(B32) NEAREST => alu!(|a: u32| f64::from(a));
        "v_cvt_f16_u16" F16(U16) => FROM_INTEGER;
        "v_cvt_f16_i16" F16(I16) => FROM_INTEGER;
        "v_cvt_u16_f16" U16(F16) => alu!(|a: f32| to_i32(a).clamp(0, 0xffff));
        "v_cvt_i16_f16" I16(F16) => alu!(|a: f32| saturate_i16(to_i32(a)) as i32);
        "v_cvt_norm_i16_f16" I16(F16) => alu!(|a: f32| signed_normalised(a));
        "v_cvt_norm_u16_f16" U16(F16) => alu!(|a: f32| unsigned_normalised(a));

        "v_cvt_pk_rtz_f16_f32" B32(F32, F32) NEAREST =>
            alu!(|a: f32, b: f32| pack(narrow_towards_zero(a), narrow_towards_zero(b)));

        "v_cvt_pk_u8_f32" B32(F32, B32, B32) =>
            alu!(|a: f32, n: u32, c: u32| {
                c & !255u32.wrapping_shl(n << 3) | to_u32(a).min(255).wrapping_shl(n << 3)
            });
        "v_cvt_pk_i16_f32" B32(F32, F32) =>
            alu!(|a: f32, b: f32| pack(saturate_i16(to_i32(a)), saturate_i16(to_i32(b))));
        "v_cvt_pk_u16_f32" B32(F32, F32) =>
            alu!(|a: f32, b: f32| pack(to_u32(a).min(0xffff), to_u32(b).min(0xffff)));
        "v_pack_b32_f16" B32(B16, B16) => alu!(|a: u32, b: u32| pack(a, b));
        "v_cvt_pk_norm_i16_f16" B32(F16, F16) => SIGNED_PAIR;
        "v_cvt_pk_norm_u16_f16" B32(F16, F16) => UNSIGNED_PAIR;
        "v_cvt_pk_norm_i16_f32" B32(F32, F32) => SIGNED_PAIR;
        "v_cvt_pk_norm_u16_f32" B32(F32, F32) => UNSIGNED_PAIR;
    }
}

fn single_precision(table: &mut Table) {
    operations! { table;
        "v_fract_f32" F32(F32) => alu!(|a: f32| fract(a, f32::BELOW_ONE));
        "v_trunc_f32" F32(F32) => TRUNC;
        "v_ceil_f32" F32(F32) => CEIL;
        "v_rndne_f32" F32(F32) => ROUND;
        "v_floor_f32" F32(F32) => FLOOR;
        "v_exp_f32" F32(F32) TRANS => EXP;
        "v_log_f32" F32(F32) TRANS => LOG;
        "v_rcp_f32" F32(F32) TRANS => RECIPROCAL;
        "v_rcp_iflag_f32" F32(F32) TRANS => RECIPROCAL;
        "v_rsq_f32" F32(F32) TRANS => INVERSE_ROOT;
        "v_sqrt_f32" F32(F32) TRANS => ROOT;
        "v_sin_f32" F32(F32) TRANS => SIN;
        "v_cos_f32" F32(F32) TRANS => COS;
        "v_frexp_exp_i32_f32" B32(F32) => EXPONENT;
        "v_frexp_mant_f32" F32(F32) SELECTS => MANTISSA;

        "v_add_f32" F32(F32, F32) => ADD;
        "v_sub_f32" F32(F32, F32) => SUB;
        "v_subrev_f32" F32(F32, F32) => SUBREV;
        "v_fmac_dx9_zero_f32" F32(F32, F32, F32) ACCUMULATES => LEGACY_FMA;
        "v_mul_dx9_zero_f32" F32(F32, F32) =>
            alu!(|a: f32, b: f32| if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b });
        "v_mul_f32" F32(F32, F32) => MUL;
        "v_min_f32" F32(F32, F32) SELECTS => MIN;
        "v_max_f32" F32(F32, F32) SELECTS => MAX;
        "v_fmac_f32" F32(F32, F32, F32) ACCUMULATES => FMA;
        "v_fmamk_f32" F32(F32, F32, F32) LITERAL_MIDDLE => FMA;
        "v_fmaak_f32" F32(F32, F32, F32) LITERAL_LAST => FMA;

        "v_fma_dx9_zero_f32" F32(F32, F32, F32) => LEGACY_FMA;
        "v_cubeid_f32" F32(F32, F32, F32) => alu!(|x: f32, y: f32, z: f32| cube(x, y, z)[0]);
        "v_cubesc_f32" F32(F32, F32, F32) => alu!(|x: f32, y: f32, z: f32| cube(x, y, z)[1]);
        "v_cubetc_f32" F32(F32, F32, F32) => alu!(|x: f32, y: f32, z: f32| cube(x, y, z)[2]);
        "v_cubema_f32" F32(F32, F32, F32) => alu!(|x: f32, y: f32, z: f32| cube(x, y, z)[3]);
        "v_fma_f32" F32(F32, F32, F32) => FMA;
        "v_min3_f32" F32(F32, F32, F32) SELECTS => MIN3;
        "v_max3_f32" F32(F32, F32, F32) SELECTS => MAX3;
        "v_med3_f32" F32(F32, F32, F32) SELECTS => MED3;
        "v_maxmin_f32" F32(F32, F32, F32) SELECTS => MAXMIN;
        "v_minmax_f32" F32(F32, F32, F32) SELECTS => MINMAX;
        "v_div_fixup_f32" F32(F32, F32, F32) SELECTS => FIXUP;
        "v_div_scale_f32" F32(F32, F32, F32) WRITES_MASK =>
            alu!(|a: f32, b: f32, c: f32| division::scale(a, b, c));
        "v_div_fmas_f32" F32(F32, F32, F32) READS_VCC =>
            alu!(|a: f32, b: f32, c: f32, scaled: bool| division::fmas(a, b, c, scaled));
        "v_pk_fma_f32" PkF32(PkF32, PkF32, PkF32) => FMA;
        "v_pk_mul_f32" PkF32(PkF32, PkF32) => MUL;
        "v_pk_add_f32" PkF32(PkF32, PkF32) => ADD;
        "v_ldexp_f32" F32(F32, B32) => alu!(|a: f32, n: i32| ldexp(a, n));
    }
}

fn double_precision(table: &mut Table) {
    operations! { table;
        "v_trunc_f64" F64(F64) => alu!(|a: f64| a.trunc());
        "v_ceil_f64" F64(F64) => alu!(|a: f64| a.ceil());
        "v_rndne_f64" F64(F64) => alu!(|a: f64| a.round_ties_even());
        "v_floor_f64" F64(F64) => alu!(|a: f64| a.floor());
        "v_rcp_f64" F64(F64) TRANS => alu!([_, seed] |a: f64| double(1.0 / a, a, seed));
        "v_rsq_f64" F64(F64) TRANS => alu!([_, seed] |a: f64| double(inverse_root(a), a, seed));
        "v_sqrt_f64" F64(F64) TRANS => alu!([_, seed] |a: f64| double(a.sqrt(), a, seed));
        "v_frexp_exp_i32_f64" B32(F64) => alu!(|a: f64| frexp(a).1);
        "v_frexp_mant_f64" F64(F64) SELECTS => alu!(|a: f64| frexp(a).0);
        "v_fract_f64" F64(F64) => alu!(|a: f64| fract(a, f64::BELOW_ONE));

        "v_fma_f64" F64(F64, F64, F64) => FMA_64;
        "v_fmac_f64" F64(F64, F64, F64) ACCUMULATES => FMA_64;
        "v_div_fixup_f64" F64(F64, F64, F64) SELECTS =>
            alu!(|a: f64, b: f64, c: f64| division::fixup(a, b, c));
        "v_add_f64" F64(F64, F64) => alu!(|a: f64, b: f64| a + b);
        "v_mul_f64" F64(F64, F64) => alu!(|a: f64, b: f64| a * b);
        "v_min_f64" F64(F64, F64) SELECTS => alu!([m, _] |a: f64, b: f64| min(a, b, m));
        "v_max_f64" F64(F64, F64) SELECTS => alu!([m, _] |a: f64, b: f64| max(a, b, m));
        "v_ldexp_f64" F64(F64, B32) => alu!(|a: f64, n: i32| ldexp(a, n));
        "v_div_scale_f64" F64(F64, F64, F64) WRITES_MASK =>
            alu!(|a: f64, b: f64, c: f64| division::scale(a, b, c));
        "v_div_fmas_f64" F64(F64, F64, F64) READS_VCC =>
            alu!(|a: f64, b: f64, c: f64, scaled: bool| division::fmas(a, b, c, scaled));
        "v_trig_preop_f64" F64(F64, B32) => alu!(|a: f64, n: u32| two_over_pi_segment(a, n));
    }
}

fn half_precision(table: &mut Table) {
    operations! { table;
        "v_rcp_f16" F16(F16) TRANS => RECIPROCAL;
        "v_sqrt_f16" F16(F16) TRANS => ROOT;
        "v_rsq_f16" F16(F16) TRANS => INVERSE_ROOT;
        "v_log_f16" F16(F16) TRANS => LOG;
        "v_exp_f16" F16(F16) TRANS => EXP;
        "v_frexp_mant_f16" F16(F16) => MANTISSA;
        "v_frexp_exp_i16_f16" I16(F16) => EXPONENT;
        "v_floor_f16" F16(F16) => FLOOR;
        "v_ceil_f16" F16(F16) => CEIL;
        "v_trunc_f16" F16(F16) => TRUNC;
        "v_rndne_f16" F16(F16) => ROUND;
        "v_fract_f16" F16(F16) => alu!(|a: f32| fract(a, 1.0 - f32::power(-11)));
        "v_sin_f16" F16(F16) TRANS => SIN;
        "v_cos_f16" F16(F16) TRANS => COS;

        "v_dot2acc_f32_f16" F32(F16x2, F16x2, F32) ACCUMULATES NEAREST => DOT2;
        "v_fused_dot2acc_f32_f16" F32(F16x2, F16x2, F32) ACCUMULATES => FUSED_DOT2;
        "v_add_f16" F16(F16, F16) => ADD;
        "v_sub_f16" F16(F16, F16) => SUB;
        "v_subrev_f16" F16(F16, F16) => SUBREV;
        "v_mul_f16" F16(F16, F16) => MUL;
        "v_fmac_f16" F16(F16, F16, F16) ACCUMULATES => FMA_16;
        "v_fmamk_f16" F16(F16, F16, F16) LITERAL_MIDDLE => FMA_16;
        "v_fmaak_f16" F16(F16, F16, F16) LITERAL_LAST => FMA_16;
        "v_max_f16" F16(F16, F16) SELECTS => MAX;
        "v_min_f16" F16(F16, F16) SELECTS => MIN;
        "v_ldexp_f16" F16(F16, B16) =>
            alu!(|a: f32, n: i32| a * f32::power((n << 16 >> 16).clamp(-64, 64)));
        "v_pk_fmac_f16" PkF16(PkF16, PkF16, PkF16) ACCUMULATES => FMA_16;

        "v_dot2acc_f32_bf16" F32(Bf16x2, Bf16x2, F32) ACCUMULATES NEAREST => DOT2_BRAIN;

        "v_fma_f16" F16(F16, F16, F16) => FMA_16;
        "v_min3_f16" F16(F16, F16, F16) SELECTS => MIN3;
        "v_max3_f16" F16(F16, F16, F16) SELECTS => MAX3;
        "v_med3_f16" F16(F16, F16, F16) SELECTS => MED3;
        "v_div_fixup_f16" F16(F16, F16, F16) => FIXUP;
        "v_maxmin_f16" F16(F16, F16, F16) SELECTS => MAXMIN;
        "v_minmax_f16" F16(F16, F16, F16) SELECTS => MINMAX;
        "v_dot2_f16_f16" F16(F16x2, F16x2, F16) NEAREST =>
            alu!(|a: u32, b: u32, c: f32| dot::add_to_half(a, b, c));
        "v_dot2_bf16_bf16" Bf16(Bf16x2, Bf16x2, Bf16) NEAREST =>
            alu!(|a: u32, b: u32, c: u32| dot::add_to_brain(a, b, c));

        "v_pk_fma_f16" PkF16(PkF16, PkF16, PkF16) => FMA_16;
        "v_pk_add_f16" PkF16(PkF16, PkF16) => ADD;
        "v_pk_mul_f16" PkF16(PkF16, PkF16) => MUL;
        "v_pk_min_f16" PkF16(PkF16, PkF16) SELECTS => MIN;
        "v_pk_max_f16" PkF16(PkF16, PkF16) SELECTS => MAX;
        "v_dot2_f32_f16" F32(F16x2, F16x2, F32) NEAREST => DOT2;
        "v_fused_dot2_f32_f16" F32(F16x2, F16x2, F32) => FUSED_DOT2;
        "v_flushed_dot2_f32_f16" F32(F16x2, F16x2, F32) => FLUSHED_DOT2;
        "v_flushed_dot2acc_f32_f16" F32(F16x2, F16x2, F32) ACCUMULATES => FLUSHED_DOT2;
        "v_dot2_f32_bf16" F32(Bf16x2, Bf16x2, F32) NEAREST => DOT2_BRAIN;
        "v_fma_mix_f32" F32(F32, F32, F32) MIXED => FMA;
        "v_fma_mixlo_f16" F16(F32, F32, F32) MIXED => FMA;
        "v_fma_mixhi_f16" F16(F32, F32, F32) MIXED HIGH_RESULT => FMA;
    }
}

fn unfused_forms(table: &mut Table) {
    operations! { table;
        "v_mad_f32" F32(F32, F32, F32) => MAD;
        "v_mac_f32" F32(F32, F32, F32) ACCUMULATES => MAD;
        "v_madmk_f32" F32(F32, F32, F32) LITERAL_MIDDLE => MAD;
        "v_madak_f32" F32(F32, F32, F32) LITERAL_LAST => MAD;
        "v_mad_legacy_f32" F32(F32, F32, F32) => LEGACY_MAD;
        "v_mac_legacy_f32" F32(F32, F32, F32) ACCUMULATES => LEGACY_MAD;
        "v_mad_f16" F16(F16, F16, F16) => MAD_16;
        "v_mac_f16" F16(F16, F16, F16) ACCUMULATES => MAD_16;
        "v_madmk_f16" F16(F16, F16, F16) LITERAL_MIDDLE => MAD_16;
        "v_madak_f16" F16(F16, F16, F16) LITERAL_LAST => MAD_16;
        "v_mad_mix_f32" F32(F32, F32, F32) MIXED => MAD;
        "v_mad_mixlo_f16" F16(F32, F32, F32) MIXED => MAD;
        "v_mad_mixhi_f16" F16(F32, F32, F32) MIXED HIGH_RESULT => MAD;
    }
}

/// The minima and maxima of IEEE 754-2019, which no mode affects.
fn extrema(table: &mut Table) {
    /// For each of the two, its formulas: alone, in double precision, twice, and after the other.
    macro_rules! both {
        ($choose:ident) => {
            [both!($choose, false), both!($choose, true)]
        };
        ($choose:ident, $max:literal) => {
            [
                alu!(|a: f32, b: f32| $choose::<$max, _>(a, b)),
                alu!(|a: f64, b: f64| $choose::<$max, _>(a, b)),
                alu!(|a: f32, b: f32, c: f32| $choose::<$max, _>($choose::<$max, _>(a, b), c)),
                alu!(|a: f32, b: f32, c: f32| $choose::<$max, _>($choose::<{ !$max }, _>(a, b), c)),
            ]
        };
    }
    let kinds =
        [(["min", "max"], "_num", both!(number)), (["minimum", "maximum"], "", both!(propagating))];
    let mut add = |name: String, ty: Ty, sources: usize, action| {
        table.add(Operation::new(name, ty, &[ty; 3][..sources], action).with(flag::SELECTS));
    };
    for (names, num, formulas) in kinds {
        for (index, [alone, double, twice, second]) in formulas.into_iter().enumerate() {
            let (own, other) = (names[index], names[1 - index]);
            add(format!("v_{own}{num}_f64"), Ty::F64, 2, double);
            add(format!("v_pk_{own}{num}_f16"), Ty::PkF16, 2, alone);
            for (suffix, ty) in [("f16", Ty::F16), ("f32", Ty::F32)] {
                add(format!("v_{own}{num}_{suffix}"), ty, 2, alone);
                add(format!("v_{own}3{num}_{suffix}"), ty, 3, twice);
                add(format!("v_{other}{own}{num}_{suffix}"), ty, 3, second);
            }
        }
    }
    let middle = alu!(|a: f32, b: f32, c: f32| number::<false, _>(median(a, b, c, 0), f32::NAN));
    add("v_med3_num_f32".into(), Ty::F32, 3, middle);
    add("v_med3_num_f16".into(), Ty::F16, 3, middle);
}

/// The dot products of RDNA4's adder.
fn floored_dots(table: &mut Table) {
    operations! { table;
        "v_floored_dot2_f32_f16" F32(F16x2, F16x2, F32) NEAREST => FLOORED_DOT2;
        "v_floored_dot2_f32_bf16" F32(Bf16x2, Bf16x2, F32) NEAREST => FLOORED_DOT2_BRAIN;
        "v_floored_dot2acc_f32_f16" F32(F16x2, F16x2, F32) ACCUMULATES NEAREST => FLOORED_DOT2;
        "v_floored_dot2acc_f32_bf16" F32(Bf16x2, Bf16x2, F32) ACCUMULATES NEAREST =>
            FLOORED_DOT2_BRAIN;
        "v_floored_dot2_f16_f16" F16(F16x2, F16x2, F16) NEAREST =>
            alu!(|a: u32, b: u32, c: f32| dot4::to_half(a, b, c));
        "v_floored_dot2_bf16_bf16" Bf16(Bf16x2, Bf16x2, Bf16) NEAREST =>
            alu!(|a: u32, b: u32, c: u32| dot4::to_brain(a, b, c));
        "v_dot4_f32_fp8_fp8" F32(B32, B32, F32) NEAREST =>
            alu!(|a: u32, b: u32, c: f32| dot4::of_bytes::<false, false>(a, b, c));
        "v_dot4_f32_fp8_bf8" F32(B32, B32, F32) NEAREST =>
            alu!(|a: u32, b: u32, c: f32| dot4::of_bytes::<false, true>(a, b, c));
        "v_dot4_f32_bf8_fp8" F32(B32, B32, F32) NEAREST =>
            alu!(|a: u32, b: u32, c: f32| dot4::of_bytes::<true, false>(a, b, c));
        "v_dot4_f32_bf8_bf8" F32(B32, B32, F32) NEAREST =>
            alu!(|a: u32, b: u32, c: f32| dot4::of_bytes::<true, true>(a, b, c));
    }
}

fn eight_bits(table: &mut Table) {
    operations! { table;
        "v_cvt_f32_fp8" F32(B8) => alu!(|a: u32| fp8::widen::<false>(a));
        "v_cvt_f32_bf8" F32(B8) => alu!(|a: u32| fp8::widen::<true>(a));
        "v_cvt_pk_f32_fp8" B64(U16) => alu!(|a: u32| fp8::widen_pair::<false>(a));
        "v_cvt_pk_f32_bf8" B64(U16) => alu!(|a: u32| fp8::widen_pair::<true>(a));
        "v_cvt_pk_fp8_f32" U16(F32, F32) NEAREST =>
            alu!([m, _] |a: f32, b: f32| fp8::narrow_pair::<false>(a, b, m));
        "v_cvt_pk_bf8_f32" U16(F32, F32) NEAREST =>
            alu!([m, _] |a: f32, b: f32| fp8::narrow_pair::<true>(a, b, m));
        "v_cvt_sr_fp8_f32" B8(F32, B32) NEAREST =>
            alu!([m, _] |a: f32, random: u32| fp8::narrow::<false>(a, Some(random), m));
        "v_cvt_sr_bf8_f32" B8(F32, B32) NEAREST =>
            alu!([m, _] |a: f32, random: u32| fp8::narrow::<true>(a, Some(random), m));
    }
}
