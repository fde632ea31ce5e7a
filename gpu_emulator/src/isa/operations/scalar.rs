//! Scalar arithmetic and program control.

use super::Action::{self, *};
use super::{Operation, Table, Waited};
use crate::isa::exec::control::{get_register, move_relative, set_indexing};
use crate::isa::exec::integer::*;
use crate::isa::exec::lanes::{ScalarSource, salu, write_scalar};
use crate::isa::inst::Ty;
use crate::isa::inst::scalar::{EXEC, SCC, VCC};
use crate::isa::judge::Traffic;
use crate::isa::wave::hidden::ZERO;

macro_rules! scalar {
    ($($formula:tt)*) => {
        Scalar(salu!($($formula)*))
    };
}

/// Computes EXEC from a source and itself. The destination gets the `old` or the `new` value.
macro_rules! exec {
    ($ty:ty, $kept:ident, |$source:ident, $exec:ident| $formula:expr) => {
        Scalar(|wave, _, op| {
            let ($source, $exec) = (<$ty>::read(wave, op, 0), wave.scalars.pair(EXEC) as $ty);
            let result = $formula;
            write_scalar(wave, op.dst, exec!(@$kept, $exec, result));
            write_scalar(wave, EXEC.into(), nonzero(result));
            Ok(())
        })
    };
    (@old, $old:ident, $new:ident) => { $old };
    (@new, $old:ident, $new:ident) => { $new };
}

pub fn add(table: &mut Table) {
    binary(table);
    unary(table);
    comparisons(table);
    control(table);
}

fn binary(table: &mut Table) {
    operations! { table;
        "s_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| a.overflowing_add(b));
        "s_sub_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| a.overflowing_sub(b));
        "s_add_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| a.overflowing_add(b));
        "s_sub_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| a.overflowing_sub(b));
        "s_addc_u32" B32(B32, B32) => scalar!(|a: u32, b: u32, c: bool| add_carry(a, b, c));
        "s_subb_u32" B32(B32, B32) => scalar!(|a: u32, b: u32, c: bool| sub_borrow(a, b, c));
        "s_min_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| (a.min(b), a < b));
        "s_min_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| (a.min(b), a < b));
        "s_max_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| (a.max(b), a > b));
        "s_max_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| (a.max(b), a > b));
        "s_cselect_b32" B32(B32, B32) => SELECT_32;
        "s_cselect_b64" B64(B64, B64) => SELECT_64;
        "s_and_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a & b));
        "s_and_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a & b));
        "s_or_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a | b));
        "s_or_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a | b));
        "s_xor_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a ^ b));
        "s_xor_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a ^ b));
        "s_and_not1_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a & !b));
        "s_and_not1_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a & !b));
        "s_or_not1_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a | !b));
        "s_or_not1_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a | !b));
        "s_nand_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(!(a & b)));
        "s_nand_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(!(a & b)));
        "s_nor_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(!(a | b)));
        "s_nor_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(!(a | b)));
        "s_xnor_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(!(a ^ b)));
        "s_xnor_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(!(a ^ b)));
        "s_lshl_b32" B32(B32, B32) => scalar!(|a: u32, n: u32| nonzero(a.wrapping_shl(n)));
        "s_lshl_b64" B64(B64, B32) => scalar!(|a: u64, n: u32| nonzero(a.wrapping_shl(n)));
        "s_lshr_b32" B32(B32, B32) => scalar!(|a: u32, n: u32| nonzero(a.wrapping_shr(n)));
        "s_lshr_b64" B64(B64, B32) => scalar!(|a: u64, n: u32| nonzero(a.wrapping_shr(n)));
        "s_ashr_i32" B32(B32, B32) => scalar!(|a: i32, n: u32| nonzero(a.wrapping_shr(n)));
        "s_ashr_i64" B64(I64, B32) => scalar!(|a: i64, n: u32| nonzero(a.wrapping_shr(n)));
        "s_bfm_b32" B32(B32, B32) => scalar!(|n: u32, at: u32| low_bits(n).wrapping_shl(at));
        "s_bfm_b64" B64(B32, B32) =>
            scalar!(|n: u32, at: u32| (1u64.wrapping_shl(n) - 1).wrapping_shl(at));
        "s_mul_i32" B32(B32, B32) => MULTIPLY;
        "s_bfe_u32" B32(B32, B32) =>
            scalar!(|a: u32, b: u32| nonzero(scalar_field(a.into(), b, 32, false) as u32));
        "s_bfe_i32" B32(B32, B32) =>
            scalar!(|a: i32, b: u32| nonzero(scalar_field(a.into(), b, 32, true) as u32));
        "s_bfe_u64" B64(B64, B32) =>
            scalar!(|a: u64, b: u32| nonzero(scalar_field(a.into(), b, 64, false) as u64));
        "s_bfe_i64" B64(I64, B32) =>
            scalar!(|a: i64, b: u32| nonzero(scalar_field(a.into(), b, 64, true) as u64));
        "s_absdiff_i32" B32(B32, B32) =>
            scalar!(|a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs()));
        "s_lshl1_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 1, b));
        "s_lshl2_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 2, b));
        "s_lshl3_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 3, b));
        "s_lshl4_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 4, b));
        "s_pack_ll_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a, b));
        "s_pack_lh_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a, b >> 16));
        "s_pack_hh_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a >> 16, b >> 16));
        "s_pack_hl_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a >> 16, b));
        "s_mul_hi_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| high_product(a, b));
        "s_mul_hi_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| signed_high_product(a, b));

        "s_add_nc_u64" B64(B64, B64) => scalar!(|a: u64, b: u64| a.wrapping_add(b));
        "s_sub_nc_u64" B64(B64, B64) => scalar!(|a: u64, b: u64| a.wrapping_sub(b));
        "s_mul_u64" B64(B64, B64) => scalar!(|a: u64, b: u64| a.wrapping_mul(b));

        "s_movk_i32" B32(N, I16) => scalar!(|_none: u32, k: u32| k);
        "s_cmovk_i32" B32(B32, I16) => scalar!(|a: u32, k: u32, c: bool| if c { k } else { a });
        "s_addk_i32" B32(B32, I16) => scalar!(|a: i32, k: i32| a.overflowing_add(k));
        "s_mulk_i32" B32(B32, I16) => MULTIPLY;
    }
}

const SELECT_32: Action = scalar!(|a: u32, b: u32, scc: bool| if scc { a } else { b });
const SELECT_64: Action = scalar!(|a: u64, b: u64, scc: bool| if scc { a } else { b });
const MULTIPLY: Action = scalar!(|a: u32, b: u32| a.wrapping_mul(b));

fn unary(table: &mut Table) {
    operations! { table;
        "s_mov_b32" B32(B32) => scalar!(|a: u32| a);
        "s_mov_b64" B64(B64) => scalar!(|a: u64| a);
        "s_cmov_b32" B32(B32) ACCUMULATES => SELECT_32;
        "s_cmov_b64" B64(B64) ACCUMULATES => SELECT_64;
        "s_not_b32" B32(B32) => scalar!(|a: u32| nonzero(!a));
        "s_not_b64" B64(B64) => scalar!(|a: u64| nonzero(!a));
        "s_wqm_b32" B32(B32) => scalar!(|a: u32| nonzero(whole_quads(a.into()) as u32));
        "s_wqm_b64" B64(B64) => scalar!(|a: u64| nonzero(whole_quads(a)));
        "s_brev_b32" B32(B32) => scalar!(|a: u32| a.reverse_bits());
        "s_brev_b64" B64(B64) => scalar!(|a: u64| a.reverse_bits());
        "s_bcnt0_i32_b32" B32(B32) => scalar!(|a: u32| nonzero(a.count_zeros()));
        "s_bcnt0_i32_b64" B32(B64) => scalar!(|a: u64| nonzero(a.count_zeros()));
        "s_bcnt1_i32_b32" B32(B32) => scalar!(|a: u32| nonzero(a.count_ones()));
        "s_bcnt1_i32_b64" B32(B64) => scalar!(|a: u64| nonzero(a.count_ones()));
        "s_ff0_i32_b32" B32(B32) => scalar!(|a: u32| found(a.trailing_ones(), 32));
        "s_ff0_i32_b64" B32(B64) => scalar!(|a: u64| found(a.trailing_ones(), 64));
        "s_ctz_i32_b32" B32(B32) => scalar!(|a: u32| found(a.trailing_zeros(), 32));
        "s_ctz_i32_b64" B32(B64) => scalar!(|a: u64| found(a.trailing_zeros(), 64));
        "s_clz_i32_u32" B32(B32) => scalar!(|a: u32| found(a.leading_zeros(), 32));
        "s_clz_i32_u64" B32(B64) => scalar!(|a: u64| found(a.leading_zeros(), 64));
        "s_cls_i32" B32(B32) => scalar!(|a: i32| found((a ^ a >> 31).leading_zeros(), 32));
        "s_cls_i32_i64" B32(I64) => scalar!(|a: i64| found((a ^ a >> 63).leading_zeros(), 64));
        "s_sext_i32_i8" B32(B32) => scalar!(|a: u32| i32::from(a as i8));
        "s_sext_i32_i16" B32(B32) => scalar!(|a: u32| i32::from(a as i16));
        "s_bitset0_b32" B32(B32) ACCUMULATES => scalar!(|n: u32, a: u32| a & !(1 << (n & 31)));
        "s_bitset0_b64" B64(B32) ACCUMULATES => scalar!(|n: u32, a: u64| a & !(1 << (n & 63)));
        "s_bitset1_b32" B32(B32) ACCUMULATES => scalar!(|n: u32, a: u32| a | 1 << (n & 31));
        "s_bitset1_b64" B64(B32) ACCUMULATES => scalar!(|n: u32, a: u64| a | 1 << (n & 63));
        "s_quadmask_b32" B32(B32) => scalar!(|a: u32| nonzero(quad_mask(a.into()) as u32));
        "s_quadmask_b64" B64(B64) => scalar!(|a: u64| nonzero(quad_mask(a)));
        "s_movrels_b32" B32(B32) => Scalar(move_relative::<true, 1>);
        "s_movrels_b64" B64(B64) => Scalar(move_relative::<true, 2>);
        "s_movreld_b32" B32(B32) => Scalar(move_relative::<false, 1>);
        "s_movreld_b64" B64(B64) => Scalar(move_relative::<false, 2>);
        "s_abs_i32" B32(B32) => scalar!(|a: i32| nonzero(a.wrapping_abs()));
        "s_bitreplicate_b64_b32" B64(B32) => scalar!(|a: u32| replicate_bits(a));

        "s_and_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a & e);
        "s_and_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a & e);
        "s_or_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a | e);
        "s_or_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a | e);
        "s_xor_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a ^ e);
        "s_xor_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a ^ e);
        "s_nand_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !(a & e));
        "s_nand_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !(a & e));
        "s_nor_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !(a | e));
        "s_nor_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !(a | e));
        "s_xnor_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !(a ^ e));
        "s_xnor_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !(a ^ e));
        "s_and_not0_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !a & e);
        "s_and_not0_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !a & e);
        "s_or_not0_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !a | e);
        "s_or_not0_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !a | e);
        "s_and_not1_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a & !e);
        "s_and_not1_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a & !e);
        "s_or_not1_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a | !e);
        "s_or_not1_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a | !e);
        "s_and_not0_wrexec_b32" B32(B32) => exec!(u32, new, |a, e| !a & e);
        "s_and_not0_wrexec_b64" B64(B64) => exec!(u64, new, |a, e| !a & e);
        "s_and_not1_wrexec_b32" B32(B32) => exec!(u32, new, |a, e| a & !e);
        "s_and_not1_wrexec_b64" B64(B64) => exec!(u64, new, |a, e| a & !e);
    }
}

fn comparisons(table: &mut Table) {
    macro_rules! conditions {
        ($ty:ty) => {
            [
                ("eq", scalar!(|a: $ty, b: $ty| a == b)),
                ("lg", scalar!(|a: $ty, b: $ty| a != b)),
                ("gt", scalar!(|a: $ty, b: $ty| a > b)),
                ("ge", scalar!(|a: $ty, b: $ty| a >= b)),
                ("lt", scalar!(|a: $ty, b: $ty| a < b)),
                ("le", scalar!(|a: $ty, b: $ty| a <= b)),
            ]
        };
    }
    let kinds = [("i32", Ty::I16, conditions!(i32)), ("u32", Ty::U16, conditions!(u32))];
    for (ty, immediate, conditions) in kinds {
        for (condition, action) in conditions {
            for (k, second) in [("", Ty::B32), ("k", immediate)] {
                let name = format!("s_cmp{k}_{condition}_{ty}");
                table.add(Operation::new(name, Ty::N, &[Ty::B32, second], action));
            }
        }
    }
    operations! { table;
        "s_bitcmp0_b32" N(B32, B32) => scalar!(|a: u32, n: u32| a.wrapping_shr(n) & 1 == 0);
        "s_bitcmp1_b32" N(B32, B32) => scalar!(|a: u32, n: u32| a.wrapping_shr(n) & 1 == 1);
        "s_bitcmp0_b64" N(B64, B32) => scalar!(|a: u64, n: u32| a.wrapping_shr(n) & 1 == 0);
        "s_bitcmp1_b64" N(B64, B32) => scalar!(|a: u64, n: u32| a.wrapping_shr(n) & 1 == 1);
        "s_cmp_eq_u64" N(B64, B64) => scalar!(|a: u64, b: u64| a == b);
        "s_cmp_lg_u64" N(B64, B64) => scalar!(|a: u64, b: u64| a != b);
    }
}

fn control(table: &mut Table) {
    operations! { table;
        "s_getpc_b64" B64() => GetPc;
        "s_setpc_b64" N(B64) => Call;
        "s_swappc_b64" B64(B64) => Call;
        "s_sendmsg_rtn_b32" B32() => Message;
        "s_sendmsg_rtn_b64" B64() => Message;

        "s_getreg_b32" B32() => Scalar(get_register);
        "s_setreg_b32" N(B32) => SetRegister;
        "s_setreg_imm32_b32" N(B32) LITERAL_LAST => SetRegister;
        "s_call_b64" B64() => Call;
        "s_waitcnt_vscnt" N(B32) => Wait(Waited::One(Traffic::Store));
        "s_waitcnt_vmcnt" N(B32) => Wait(Waited::One(Traffic::Load));
        "s_waitcnt_expcnt" N(B32) => Wait(Waited::One(Traffic::Export));
        "s_waitcnt_lgkmcnt" N(B32) => Wait(Waited::One(Traffic::Lds));
        "s_wait_samplecnt" N(U16) => Wait(Waited::One(Traffic::Sample));
        "s_wait_bvhcnt" N(U16) => Wait(Waited::One(Traffic::Ray));
        "s_wait_kmcnt" N(U16) => Wait(Waited::One(Traffic::Scalar));
        "s_wait_loadcnt_dscnt" N(U16) => Wait(Waited::WithLds(Traffic::Load));
        "s_wait_storecnt_dscnt" N(U16) => Wait(Waited::WithLds(Traffic::Store));
        "s_wait_idle" N() => Wait(Waited::All);

        "s_barrier_signal" N(B32) => Signal;
        "s_barrier_signal_isfirst" N(B32) WRITES_MASK => Signal;
        "s_barrier_wait" N(I16) => AwaitSignals;
        "s_sleep_var" N(B32) => Sleep;

        "s_set_gpr_idx_on" N(B32) =>
            Indexing { enables: Some(true), handler: Some(set_indexing::<true, true>) };
        "s_set_gpr_idx_off" N() => Indexing { enables: Some(false), handler: None };
        "s_set_gpr_idx_idx" N(B32) =>
            Indexing { enables: None, handler: Some(set_indexing::<true, false>) };
        "s_set_gpr_idx_mode" N(U16) =>
            Indexing { enables: None, handler: Some(set_indexing::<false, true>) };

        "s_nop" N(U16) => Nothing;
        "s_endpgm" N() => End;
        "s_branch" N(I16) => Branch { on: ZERO, if_zero: true };
        "s_wakeup" N() => Nothing;
        "s_cbranch_scc0" N(I16) => Branch { on: SCC, if_zero: true };
        "s_cbranch_scc1" N(I16) => Branch { on: SCC, if_zero: false };
        "s_cbranch_vccz" N(I16) => Branch { on: VCC, if_zero: true };
        "s_cbranch_vccnz" N(I16) => Branch { on: VCC, if_zero: false };
        "s_cbranch_execz" N(I16) => Branch { on: EXEC, if_zero: true };
        "s_cbranch_execnz" N(I16) => Branch { on: EXEC, if_zero: false };
        "s_barrier" N() => Barrier;
        "s_waitcnt" N(U16) => Wait(Waited::Packed);
        "s_sethalt" N(U16) => Illegal;
        "s_sleep" N(U16) => Sleep;
        "s_setprio" N(U16) => Nothing;
        "s_sendmsg" N(U16) => Message;
        "s_trap" N(U16) => Trap;
        "s_icache_inv" N() => Nothing;
        "s_code_end" N() => Illegal;
        "s_set_inst_prefetch_distance" N(U16) => Nothing;
        "s_clause" N(U16) => Nothing;
        "s_waitcnt_depctr" N(U16) => WaitForAlu;
        "s_round_mode" N(U16) => SetMode(0);
        "s_denorm_mode" N(U16) => SetMode(4);
        "s_delay_alu" N(U16) => Nothing;
    }
}
