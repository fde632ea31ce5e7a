//! Vector integer arithmetic and moves. A formula gets a 16-bit operand extended to 32 bits.

use super::Action::{self, *};
use super::{Operation, Table, alu};
use crate::isa::exec::cross_lane::*;
use crate::isa::exec::integer::*;
use crate::isa::exec::lanes::lanes;
use crate::isa::exec::modifiers::MOVE;
use crate::isa::inst::Ty;
use crate::isa::wave::Handler;

const fn clamping(kernel: Handler, saturating: Handler) -> Action {
    Alu { kernel, saturating: Some(saturating) }
}

const PLUS: Handler = lanes!(|a: u32, b: u32| a.wrapping_add(b));
const MINUS: Handler = lanes!(|a: u32, b: u32| a.wrapping_sub(b));
const TIMES: Action = alu!(|a: u32, b: u32| a.wrapping_mul(b));
const TIMES_16: Action = alu!(|a: u32, b: u32| sticky_16(a.wrapping_mul(b)));
const MAD_U16: Action = alu!(|a: u32, b: u32, c: u32| sticky_16(a.wrapping_mul(b).wrapping_add(c)));
const MAD: Handler = lanes!(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c));
const MIN: Action = alu!(|a: i32, b: i32| a.min(b));
const MAX: Action = alu!(|a: i32, b: i32| a.max(b));
const MIN3: Action = alu!(|a: i32, b: i32, c: i32| a.min(b).min(c));
const MAX3: Action = alu!(|a: i32, b: i32, c: i32| a.max(b).max(c));
const MED3: Action = alu!(|a: i32, b: i32, c: i32| median(a, b, c));
const AND: Action = alu!(|a: u32, b: u32| a & b);
const OR: Action = alu!(|a: u32, b: u32| a | b);
const XOR: Action = alu!(|a: u32, b: u32| a ^ b);
const NOT: Action = alu!(|a: u32| !a);
const SELECT: Action = alu!(|a: u32, b: u32, c: bool| if c { b } else { a });
const LEFT_16: Action = alu!(|n: u32, a: u32| a << (n & 15));
const RIGHT_16: Action = alu!(|n: u32, a: i32| a >> (n & 15));

/// A result with a carry, and the same with `limit` in place of a result that carried.
macro_rules! carrying {
    ($limit:expr, |$($name:ident: $ty:ty),*| $formula:expr) => {
        clamping(
            lanes!(|$($name: $ty),*| $formula),
            lanes!(|$($name: $ty),*| {
                let (value, carry) = $formula;
                (if carry { $limit } else { value }, carry)
            }),
        )
    };
}

/// The low 32 bits of an exact 64-bit result, and the same saturated.
macro_rules! exact {
    ($saturate:ident, $([$($k:pat),*])? |$($name:ident: $ty:ty),*| $formula:expr) => {
        clamping(
            lanes!($([$($k),*])? |$($name: $ty),*| ($formula) as u32),
            lanes!($([$($k),*])? |$($name: $ty),*| $saturate($formula)),
        )
    };
}

pub fn add(table: &mut Table) {
    short(table);
    long(table);
    halves(table);
}

fn short(table: &mut Table) {
    operations! { table;
        "v_nop" N() => Nothing;
        "v_mov_b32" B32(B32) COPIES => alu(MOVE);
        "v_readfirstlane_b32" Sgpr(B32) => OneLane(read_first_lane);
        "v_accvgpr_read_b32" B32(B32) COPIES FROM_AGPR => alu(MOVE);
        "v_accvgpr_write_b32" B32(B32) COPIES TO_AGPR => alu(MOVE);
        "v_accvgpr_mov_b32" B32(B32) COPIES FROM_AGPR TO_AGPR => alu(MOVE);
        "v_pk_mov_b32" PkF32(PkF32, PkF32) => MovePair;
        "v_pipeflush" N() => Nothing;
        "v_not_b32" B32(B32) => NOT;
        "v_bfrev_b32" B32(B32) => alu!(|a: u32| a.reverse_bits());
        "v_clz_i32_u32" B32(B32) => alu!(|a: u32| found(a.leading_zeros(), 32));
        "v_ctz_i32_b32" B32(B32) => alu!(|a: u32| found(a.trailing_zeros(), 32));
        "v_cls_i32" B32(B32) => alu!(|a: i32| found((a ^ a >> 31).leading_zeros(), 32));
        "v_movreld_b32" B32(B32) => Rows(move_relative, [0, 1]);
        "v_movrels_b32" B32(B32) => Rows(move_relative, [1, 0]);
        "v_movrelsd_b32" B32(B32) => Rows(move_relative, [1, 1]);
        "v_swap_b32" B32(B32) => Swap;
        "v_permlane64_b32" B32(B32) => SwapHalves;

        "v_cndmask_b32" B32(B32, B32, Mask) => SELECT;
        "v_mul_i32_i24" B32(B32, B32) => exact!(saturate_i32, |a: u32, b: u32| i24(a) * i24(b));
        "v_mul_hi_i32_i24" B32(B32, B32) => alu!(|a: u32, b: u32| ((i24(a) * i24(b)) >> 32) as u32);
        "v_mul_u32_u24" B32(B32, B32) => exact!(saturate_u32, |a: u32, b: u32| u24(a) * u24(b));
        "v_mul_hi_u32_u24" B32(B32, B32) => alu!(|a: u32, b: u32| ((u24(a) * u24(b)) >> 32) as u32);
        "v_dot4c_i32_i8" B32(B32, B32, B32) ACCUMULATES => DOT4_SIGNED;
        "v_dot2c_i32_i16" B32(B32, B32, B32) ACCUMULATES => DOT2_SIGNED;
        "v_dot8c_i32_i4" B32(B32, B32, B32) ACCUMULATES => DOT8_SIGNED;
        "v_min_i32" B32(B32, B32) => MIN;
        "v_max_i32" B32(B32, B32) => MAX;
        "v_min_u32" B32(B32, B32) => alu!(|a: u32, b: u32| a.min(b));
        "v_max_u32" B32(B32, B32) => alu!(|a: u32, b: u32| a.max(b));
        "v_lshrrev_b32" B32(B32, B32) => alu!(|n: u32, a: u32| a.wrapping_shr(n));
        "v_ashrrev_i32" B32(B32, B32) => alu!(|n: u32, a: i32| a.wrapping_shr(n));
        "v_lshlrev_b32" B32(B32, B32) => alu!(|n: u32, a: u32| a.wrapping_shl(n));
        "v_and_b32" B32(B32, B32) => AND;
        "v_or_b32" B32(B32, B32) => OR;
        "v_xor_b32" B32(B32, B32) => XOR;
        "v_xnor_b32" B32(B32, B32) => alu!(|a: u32, b: u32| !(a ^ b));
        "v_add_nc_u32" B32(B32, B32) =>
            clamping(PLUS, lanes!(|a: u32, b: u32| a.saturating_add(b)));
        "v_sub_nc_u32" B32(B32, B32) =>
            clamping(MINUS, lanes!(|a: u32, b: u32| a.saturating_sub(b)));
        "v_subrev_nc_u32" B32(B32, B32) =>
            clamping(lanes!(|a: u32, b: u32| b.wrapping_sub(a)), lanes!(|a: u32, b: u32| b.saturating_sub(a)));
        "v_add_co_ci_u32" B32(B32, B32, Mask) WRITES_MASK =>
            carrying!(u32::MAX, |a: u32, b: u32, c: bool| add_carry(a, b, c));
        "v_sub_co_ci_u32" B32(B32, B32, Mask) WRITES_MASK =>
            carrying!(0, |a: u32, b: u32, c: bool| sub_borrow(a, b, c));
        "v_subrev_co_ci_u32" B32(B32, B32, Mask) WRITES_MASK =>
            carrying!(0, |a: u32, b: u32, c: bool| sub_borrow(b, a, c));
    }
}

fn long(table: &mut Table) {
    operations! { table;
        "v_mad_i32_i24" B32(B32, B32, B32) =>
            exact!(saturate_i32, |a: u32, b: u32, c: i32| i24(a) * i24(b) + i64::from(c));
        "v_mad_u32_u24" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| u24(a) * u24(b) + u64::from(c));
        "v_bfe_u32" B32(B32, B32, B32) =>
            alu!(|a: u32, at: u32, n: u32| a.wrapping_shr(at) & low_bits(n));
        "v_bfe_i32" B32(B32, B32, B32) => alu!(|a: i32, at: u32, n: u32| signed_field(a, at, n));
        "v_bfi_b32" B32(B32, B32, B32) => alu!(|mask: u32, a: u32, b: u32| a & mask | b & !mask);
        "v_lerp_u8" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| average_bytes(a, b, c));
        "v_alignbit_b32" B32(B32, B32, U16) => alu!(|a: u32, b: u32, n: u32| funnel(a, b, n));
        "v_alignbyte_b32" B32(B32, B32, U16) => alu!(|a: u32, b: u32, n: u32| funnel(a, b, n << 3));
        "v_min3_i32" B32(B32, B32, B32) => MIN3;
        "v_min3_u32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a.min(b).min(c));
        "v_max3_i32" B32(B32, B32, B32) => MAX3;
        "v_max3_u32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a.max(b).max(c));
        "v_med3_i32" B32(B32, B32, B32) => MED3;
        "v_med3_u32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| median(a, b, c));
        "v_maxmin_u32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a.max(b).min(c));
        "v_minmax_u32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a.min(b).max(c));
        "v_maxmin_i32" B32(B32, B32, B32) => alu!(|a: i32, b: i32, c: i32| a.max(b).min(c));
        "v_minmax_i32" B32(B32, B32, B32) => alu!(|a: i32, b: i32, c: i32| a.min(b).max(c));
        "v_sad_u8" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| {
                wide_sum(differences::<8>(a, b, false), c)
            });
        "v_sad_hi_u8" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| {
                wide_sum(differences::<8>(a, b, false) << 16, c)
            });
        "v_sad_u16" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| {
                wide_sum(differences::<16>(a, b, false), c)
            });
        "v_sad_u32" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| wide_sum(a.abs_diff(b), c));
        "v_msad_u8" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| {
                wide_sum(differences::<8>(a, b, true), c)
            });
        "v_qsad_pk_u16_u8" B64(B64, B32, B64) SLOW =>
            alu!(|a: u64, b: u32, c: u64| quad_differences(a, b, c, false));
        "v_mqsad_pk_u16_u8" B64(B64, B32, B64) SLOW =>
            alu!(|a: u64, b: u32, c: u64| quad_differences(a, b, c, true));
        "v_mul_lo_u32" B32(B32, B32) SLOW => TIMES;
        "v_mul_hi_u32" B32(B32, B32) SLOW => alu!(|a: u32, b: u32| high_product(a, b));
        "v_mul_hi_i32" B32(B32, B32) SLOW => alu!(|a: i32, b: i32| signed_high_product(a, b));
        "v_mad_u64_u32" B64(B32, B32, B64) WRITES_MASK SLOW =>
            carrying!(Wide::MAX, |a: u32, b: u32, c: Wide| mad_u64(a, b, c));
        "v_mad_i64_i32" B64(B32, B32, I64) WRITES_MASK SLOW =>
            alu!(|a: i32, b: i32, c: Wide| mad_i64(a, b, c));
        "v_xor3_b32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a ^ b ^ c);
        "v_lshlrev_b64" B64(B32, B64) SLOW => alu!(|n: u32, a: Wide| a.shift_left(n));
        "v_lshrrev_b64" B64(B32, B64) SLOW => alu!(|n: u32, a: Wide| a.shift_right(n, false));
        "v_ashrrev_i64" B64(B32, I64) SLOW => alu!(|n: u32, a: Wide| a.shift_right(n, true));
        "v_add_co_u32" B32(B32, B32) WRITES_MASK =>
            carrying!(u32::MAX, |a: u32, b: u32| add_carry(a, b, false));
        "v_sub_co_u32" B32(B32, B32) WRITES_MASK =>
            carrying!(0, |a: u32, b: u32| sub_borrow(a, b, false));
        "v_subrev_co_u32" B32(B32, B32) WRITES_MASK =>
            carrying!(0, |a: u32, b: u32| sub_borrow(b, a, false));
        "v_perm_b32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| permute_bytes(a, b, c));
        "v_xad_u32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c));
        "v_lshl_add_u32" B32(B32, B32, B32) =>
            alu!(|a: u32, n: u32, c: u32| a.wrapping_shl(n).wrapping_add(c));
        "v_add_lshl_u32" B32(B32, B32, B32) =>
            alu!(|a: u32, b: u32, n: u32| a.wrapping_add(b).wrapping_shl(n));
        "v_readlane_b32" Sgpr(B32, B32) => OneLane(read_lane);
        "v_writelane_b32" B32(B32, B32) => OneLane(write_lane);
        "v_bfm_b32" B32(B32, B32) => alu!(|n: u32, at: u32| low_bits(n).wrapping_shl(at));
        "v_bcnt_u32_b32" B32(B32, B32) => alu!(|a: u32, b: u32| a.count_ones().wrapping_add(b));
        "v_mbcnt_lo_u32_b32" B32(B32, B32) => Rows(COUNT_BELOW, [0, 0]);
        "v_mbcnt_hi_u32_b32" B32(B32, B32) => Rows(COUNT_BELOW, [1, 0]);
        "v_cvt_pk_u16_u32" B32(B32, B32) =>
            alu!(|a: u32, b: u32| pack(a.min(0xffff), b.min(0xffff)));
        "v_cvt_pk_i16_i32" B32(B32, B32) =>
            alu!(|a: i32, b: i32| pack(saturate_i16(a), saturate_i16(b)));
        "v_add3_u32" B32(B32, B32, B32) =>
            alu!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c));
        "v_lshl_or_b32" B32(B32, B32, B32) => alu!(|a: u32, n: u32, c: u32| a.wrapping_shl(n) | c);
        "v_and_or_b32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a & b | c);
        "v_or3_b32" B32(B32, B32, B32) => alu!(|a: u32, b: u32, c: u32| a | b | c);
        "v_sub_nc_i32" B32(B32, B32) =>
            clamping(MINUS, lanes!(|a: i32, b: i32| a.saturating_sub(b)));
        "v_add_nc_i32" B32(B32, B32) =>
            clamping(PLUS, lanes!(|a: i32, b: i32| a.saturating_add(b)));
        "v_permlane16_b32" B32(B32, B32, B32) PERMUTES => PermuteRows { across: false };
        "v_permlanex16_b32" B32(B32, B32, B32) PERMUTES => PermuteRows { across: true };
        "v_permlane16_var_b32" B32(B32, B32) PERMUTES => PermuteRows { across: false };
        "v_permlanex16_var_b32" B32(B32, B32) PERMUTES => PermuteRows { across: true };

        "v_dot2_i32_i16" B32(PkI16, PkI16, B32) => DOT2_SIGNED;
        "v_dot2_u32_u16" B32(PkI16, PkI16, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| dot_u16(a, b) + u64::from(c));
        "v_dot4_i32_i8" B32(B32, B32, B32) => DOT4_SIGNED;
        "v_dot4_i32_iu8" B32(B32, B32, B32) SIGNS =>
            exact!(saturate_i32, [signs, _] |a: u32, b: u32, c: i32| {
                i64::from(dot::<8>(a, b, signs)) + i64::from(c)
            });
        "v_dot4_u32_u8" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| wide_sum(dot::<8>(a, b, 0) as u32, c));
        "v_dot8_i32_i4" B32(B32, B32, B32) => DOT8_SIGNED;
        "v_dot8_i32_iu4" B32(B32, B32, B32) SIGNS =>
            exact!(saturate_i32, [signs, _] |a: u32, b: u32, c: i32| {
                i64::from(dot::<4>(a, b, signs)) + i64::from(c)
            });
        "v_dot8_u32_u4" B32(B32, B32, B32) =>
            exact!(saturate_u32, |a: u32, b: u32, c: u32| wide_sum(dot::<4>(a, b, 0) as u32, c));
    }
}

const DOT2_SIGNED: Action =
    exact!(saturate_i32, |a: i32, b: i32, c: i32| dot_i16(a, b) + i64::from(c));
const DOT8_SIGNED: Action =
    exact!(saturate_i32, |a: u32, b: u32, c: i32| i64::from(dot::<4>(a, b, 3)) + i64::from(c));
const DOT4_SIGNED: Action =
    exact!(saturate_i32, |a: u32, b: u32, c: i32| i64::from(dot::<8>(a, b, 3)) + i64::from(c));

fn halves(table: &mut Table) {
    operations! { table;
        "v_mov_b16" U16(U16) COPIES => alu(MOVE);
        "v_sat_pk_u8_i16" U16(B32) =>
            alu!(|a: i32| (a << 16 >> 16).clamp(0, 255) | (a >> 16).clamp(0, 255) << 8);
        "v_swap_b16" U16(U16) => Swap;
        "v_not_b16" U16(U16) => NOT;
        "v_cvt_i32_i16" B32(I16) COPIES => alu(MOVE);
        "v_cvt_u32_u16" B32(U16) COPIES => alu(MOVE);

        "v_add_nc_u16" U16(U16, U16) => alu(PLUS);
        "v_sub_nc_u16" U16(U16, U16) => alu(MINUS);
        "v_subrev_u16" U16(U16, U16) => alu!(|a: u32, b: u32| b.wrapping_sub(a));
        "v_add_nc_i16" I16(I16, I16) => alu(PLUS);
        "v_sub_nc_i16" I16(I16, I16) => alu(MINUS);
        "v_mul_lo_u16" U16(U16, U16) => TIMES_16;
        "v_lshlrev_b16" U16(U16, U16) => LEFT_16;
        "v_lshrrev_b16" U16(U16, U16) => RIGHT_16;
        "v_ashrrev_i16" I16(U16, I16) => RIGHT_16;
        "v_max_u16" U16(U16, U16) => MAX;
        "v_max_i16" I16(I16, I16) => MAX;
        "v_min_u16" U16(U16, U16) => MIN;
        "v_min_i16" I16(I16, I16) => MIN;
        "v_mad_u16" U16(U16, U16, U16) => MAD_U16;
        "v_mad_i16" I16(I16, I16, I16) => alu(MAD);
        "v_min3_i16" I16(I16, I16, I16) => MIN3;
        "v_min3_u16" U16(U16, U16, U16) => MIN3;
        "v_max3_i16" I16(I16, I16, I16) => MAX3;
        "v_max3_u16" U16(U16, U16, U16) => MAX3;
        "v_med3_i16" I16(I16, I16, I16) => MED3;
        "v_med3_u16" U16(U16, U16, U16) => MED3;
        "v_mad_u32_u16" B32(U16, U16, B32) =>
            clamping(MAD, lanes!(|a: u32, b: u32, c: u32| (a * b).saturating_add(c)));
        "v_mad_i32_i16" B32(I16, I16, B32) =>
            clamping(MAD, lanes!(|a: i32, b: i32, c: i32| (a * b).saturating_add(c)));
        "v_cndmask_b16" U16(U16, U16, Mask) => SELECT;
        "v_and_b16" U16(U16, U16) => AND;
        "v_or_b16" U16(U16, U16) => OR;
        "v_xor_b16" U16(U16, U16) => XOR;

        "v_pk_mad_i16" PkI16(PkI16, PkI16, PkI16) => alu(MAD);
        "v_pk_mul_lo_u16" PkU16(PkU16, PkU16) => TIMES_16;
        "v_pk_add_i16" PkI16(PkI16, PkI16) => alu(PLUS);
        "v_pk_sub_i16" PkI16(PkI16, PkI16) => alu(MINUS);
        "v_pk_lshlrev_b16" PkU16(PkU16, PkU16) => LEFT_16;
        "v_pk_lshrrev_b16" PkU16(PkU16, PkU16) => RIGHT_16;
        "v_pk_ashrrev_i16" PkI16(PkU16, PkI16) => RIGHT_16;
        "v_pk_max_i16" PkI16(PkI16, PkI16) => MAX;
        "v_pk_min_i16" PkI16(PkI16, PkI16) => MIN;
        "v_pk_mad_u16" PkU16(PkU16, PkU16, PkU16) => MAD_U16;
        "v_pk_add_u16" PkU16(PkU16, PkU16) => alu(PLUS);
        "v_pk_sub_u16" PkU16(PkU16, PkU16) => alu(MINUS);
        "v_pk_max_u16" PkU16(PkU16, PkU16) => MAX;
        "v_pk_min_u16" PkU16(PkU16, PkU16) => MIN;
    }
}
