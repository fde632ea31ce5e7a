//! Scalar arithmetic and program control.

use super::Action::{self, *};
use super::{Counter, Opcode, Table, flag};
use crate::isa::exec::control::{get_register, move_relative};
use crate::isa::exec::integer::*;
use crate::isa::exec::lanes::{ScalarSource, salu, write_scalar};
use crate::isa::inst::scalar::{EXEC, SCC, VCC};
use crate::isa::inst::{Encoding, Ty};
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
    opcodes! { table, Sop2;
        0 0 "s_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| a.overflowing_add(b));
        1 1 "s_sub_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| a.overflowing_sub(b));
        2 2 "s_add_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| a.overflowing_add(b));
        3 3 "s_sub_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| a.overflowing_sub(b));
        4 4 "s_addc_u32" B32(B32, B32) => scalar!(|a: u32, b: u32, c: bool| add_carry(a, b, c));
        5 5 "s_subb_u32" B32(B32, B32) => scalar!(|a: u32, b: u32, c: bool| sub_borrow(a, b, c));
        6 18 "s_min_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| (a.min(b), a < b));
        7 19 "s_min_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| (a.min(b), a < b));
        8 20 "s_max_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| (a.max(b), a > b));
        9 21 "s_max_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| (a.max(b), a > b));
        10 48 "s_cselect_b32" B32(B32, B32) => SELECT_32;
        11 49 "s_cselect_b64" B64(B64, B64) => SELECT_64;
        14 22 "s_and_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a & b));
        15 23 "s_and_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a & b));
        16 24 "s_or_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a | b));
        17 25 "s_or_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a | b));
        18 26 "s_xor_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a ^ b));
        19 27 "s_xor_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a ^ b));
        20 34 "s_andn2_b32/s_and_not1_b32" B32(B32, B32) =>
            scalar!(|a: u32, b: u32| nonzero(a & !b));
        21 35 "s_andn2_b64/s_and_not1_b64" B64(B64, B64) =>
            scalar!(|a: u64, b: u64| nonzero(a & !b));
        22 36 "s_orn2_b32/s_or_not1_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(a | !b));
        23 37 "s_orn2_b64/s_or_not1_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(a | !b));
        24 28 "s_nand_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(!(a & b)));
        25 29 "s_nand_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(!(a & b)));
        26 30 "s_nor_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(!(a | b)));
        27 31 "s_nor_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(!(a | b)));
        28 32 "s_xnor_b32" B32(B32, B32) => scalar!(|a: u32, b: u32| nonzero(!(a ^ b)));
        29 33 "s_xnor_b64" B64(B64, B64) => scalar!(|a: u64, b: u64| nonzero(!(a ^ b)));
        30 8 "s_lshl_b32" B32(B32, B32) => scalar!(|a: u32, n: u32| nonzero(a.wrapping_shl(n)));
        31 9 "s_lshl_b64" B64(B64, B32) => scalar!(|a: u64, n: u32| nonzero(a.wrapping_shl(n)));
        32 10 "s_lshr_b32" B32(B32, B32) => scalar!(|a: u32, n: u32| nonzero(a.wrapping_shr(n)));
        33 11 "s_lshr_b64" B64(B64, B32) => scalar!(|a: u64, n: u32| nonzero(a.wrapping_shr(n)));
        34 12 "s_ashr_i32" B32(B32, B32) => scalar!(|a: i32, n: u32| nonzero(a.wrapping_shr(n)));
        35 13 "s_ashr_i64" B64(I64, B32) => scalar!(|a: i64, n: u32| nonzero(a.wrapping_shr(n)));
        36 42 "s_bfm_b32" B32(B32, B32) => scalar!(|n: u32, at: u32| low_bits(n).wrapping_shl(at));
        37 43 "s_bfm_b64" B64(B32, B32) =>
            scalar!(|n: u32, at: u32| (1u64.wrapping_shl(n) - 1).wrapping_shl(at));
        38 44 "s_mul_i32" B32(B32, B32) => MULTIPLY;
        39 38 "s_bfe_u32" B32(B32, B32) =>
            scalar!(|a: u32, b: u32| nonzero(scalar_field(a.into(), b, 32, false) as u32));
        40 39 "s_bfe_i32" B32(B32, B32) =>
            scalar!(|a: i32, b: u32| nonzero(scalar_field(a.into(), b, 32, true) as u32));
        41 40 "s_bfe_u64" B64(B64, B32) =>
            scalar!(|a: u64, b: u32| nonzero(scalar_field(a.into(), b, 64, false) as u64));
        42 41 "s_bfe_i64" B64(I64, B32) =>
            scalar!(|a: i64, b: u32| nonzero(scalar_field(a.into(), b, 64, true) as u64));
        44 6 "s_absdiff_i32" B32(B32, B32) =>
            scalar!(|a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs()));
        46 14 "s_lshl1_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 1, b));
        47 15 "s_lshl2_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 2, b));
        48 16 "s_lshl3_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 3, b));
        49 17 "s_lshl4_add_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| shift_add(a, 4, b));
        50 50 "s_pack_ll_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a, b));
        51 51 "s_pack_lh_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a, b >> 16));
        52 52 "s_pack_hh_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a >> 16, b >> 16));
        _ 53 "s_pack_hl_b32_b16" B32(B32, B32) => scalar!(|a: u32, b: u32| pack(a >> 16, b));
        53 45 "s_mul_hi_u32" B32(B32, B32) => scalar!(|a: u32, b: u32| high_product(a, b));
        54 46 "s_mul_hi_i32" B32(B32, B32) => scalar!(|a: i32, b: i32| signed_high_product(a, b));
    }
    opcodes! { table, Sopk;
        0 0 "s_movk_i32" B32(N, I16) => scalar!(|_none: u32, k: u32| k);
        2 2 "s_cmovk_i32" B32(B32, I16) => scalar!(|a: u32, k: u32, c: bool| if c { k } else { a });
        15 15 "s_addk_i32" B32(B32, I16) => scalar!(|a: i32, k: i32| a.overflowing_add(k));
        16 16 "s_mulk_i32" B32(B32, I16) => MULTIPLY;
    }
}

const SELECT_32: Action = scalar!(|a: u32, b: u32, scc: bool| if scc { a } else { b });
const SELECT_64: Action = scalar!(|a: u64, b: u64, scc: bool| if scc { a } else { b });
const MULTIPLY: Action = scalar!(|a: u32, b: u32| a.wrapping_mul(b));

fn unary(table: &mut Table) {
    opcodes! { table, Sop1;
        3 0 "s_mov_b32" B32(B32) => scalar!(|a: u32| a);
        4 1 "s_mov_b64" B64(B64) => scalar!(|a: u64| a);
        5 2 "s_cmov_b32" B32(B32) ACCUMULATES => SELECT_32;
        6 3 "s_cmov_b64" B64(B64) ACCUMULATES => SELECT_64;
        7 30 "s_not_b32" B32(B32) => scalar!(|a: u32| nonzero(!a));
        8 31 "s_not_b64" B64(B64) => scalar!(|a: u64| nonzero(!a));
        9 28 "s_wqm_b32" B32(B32) => scalar!(|a: u32| nonzero(whole_quads(a.into()) as u32));
        10 29 "s_wqm_b64" B64(B64) => scalar!(|a: u64| nonzero(whole_quads(a)));
        11 4 "s_brev_b32" B32(B32) => scalar!(|a: u32| a.reverse_bits());
        12 5 "s_brev_b64" B64(B64) => scalar!(|a: u64| a.reverse_bits());
        13 22 "s_bcnt0_i32_b32" B32(B32) => scalar!(|a: u32| nonzero(a.count_zeros()));
        14 23 "s_bcnt0_i32_b64" B32(B64) => scalar!(|a: u64| nonzero(a.count_zeros()));
        15 24 "s_bcnt1_i32_b32" B32(B32) => scalar!(|a: u32| nonzero(a.count_ones()));
        16 25 "s_bcnt1_i32_b64" B32(B64) => scalar!(|a: u64| nonzero(a.count_ones()));
        17 _ "s_ff0_i32_b32" B32(B32) => scalar!(|a: u32| found(a.trailing_ones(), 32));
        18 _ "s_ff0_i32_b64" B32(B64) => scalar!(|a: u64| found(a.trailing_ones(), 64));
        19 8 "s_ff1_i32_b32/s_ctz_i32_b32" B32(B32) =>
            scalar!(|a: u32| found(a.trailing_zeros(), 32));
        20 9 "s_ff1_i32_b64/s_ctz_i32_b64" B32(B64) =>
            scalar!(|a: u64| found(a.trailing_zeros(), 64));
        21 10 "s_flbit_i32_b32/s_clz_i32_u32" B32(B32) =>
            scalar!(|a: u32| found(a.leading_zeros(), 32));
        22 11 "s_flbit_i32_b64/s_clz_i32_u64" B32(B64) =>
            scalar!(|a: u64| found(a.leading_zeros(), 64));
        23 12 "s_flbit_i32/s_cls_i32" B32(B32) =>
            scalar!(|a: i32| found((a ^ a >> 31).leading_zeros(), 32));
        24 13 "s_flbit_i32_i64/s_cls_i32_i64" B32(I64) =>
            scalar!(|a: i64| found((a ^ a >> 63).leading_zeros(), 64));
        25 14 "s_sext_i32_i8" B32(B32) => scalar!(|a: u32| i32::from(a as i8));
        26 15 "s_sext_i32_i16" B32(B32) => scalar!(|a: u32| i32::from(a as i16));
        27 16 "s_bitset0_b32" B32(B32) ACCUMULATES =>
            scalar!(|n: u32, a: u32| a & !(1 << (n & 31)));
        28 17 "s_bitset0_b64" B64(B32) ACCUMULATES =>
            scalar!(|n: u32, a: u64| a & !(1 << (n & 63)));
        29 18 "s_bitset1_b32" B32(B32) ACCUMULATES => scalar!(|n: u32, a: u32| a | 1 << (n & 31));
        30 19 "s_bitset1_b64" B64(B32) ACCUMULATES => scalar!(|n: u32, a: u64| a | 1 << (n & 63));
        44 26 "s_quadmask_b32" B32(B32) => scalar!(|a: u32| nonzero(quad_mask(a.into()) as u32));
        45 27 "s_quadmask_b64" B64(B64) => scalar!(|a: u64| nonzero(quad_mask(a)));
        46 64 "s_movrels_b32" B32(B32) => Scalar(move_relative::<true, 1>);
        47 65 "s_movrels_b64" B64(B64) => Scalar(move_relative::<true, 2>);
        48 66 "s_movreld_b32" B32(B32) => Scalar(move_relative::<false, 1>);
        49 67 "s_movreld_b64" B64(B64) => Scalar(move_relative::<false, 2>);
        52 21 "s_abs_i32" B32(B32) => scalar!(|a: i32| nonzero(a.wrapping_abs()));
        59 20 "s_bitreplicate_b64_b32" B64(B32) => scalar!(|a: u32| replicate_bits(a));

        60 32 "s_and_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a & e);
        36 33 "s_and_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a & e);
        61 34 "s_or_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a | e);
        37 35 "s_or_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a | e);
        62 36 "s_xor_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| a ^ e);
        38 37 "s_xor_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| a ^ e);
        65 38 "s_nand_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !(a & e));
        41 39 "s_nand_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !(a & e));
        66 40 "s_nor_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !(a | e));
        42 41 "s_nor_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !(a | e));
        67 42 "s_xnor_saveexec_b32" B32(B32) => exec!(u32, old, |a, e| !(a ^ e));
        43 43 "s_xnor_saveexec_b64" B64(B64) => exec!(u64, old, |a, e| !(a ^ e));
        68 44 "s_andn1_saveexec_b32/s_and_not0_saveexec_b32" B32(B32) =>
            exec!(u32, old, |a, e| !a & e);
        55 45 "s_andn1_saveexec_b64/s_and_not0_saveexec_b64" B64(B64) =>
            exec!(u64, old, |a, e| !a & e);
        69 46 "s_orn1_saveexec_b32/s_or_not0_saveexec_b32" B32(B32) =>
            exec!(u32, old, |a, e| !a | e);
        56 47 "s_orn1_saveexec_b64/s_or_not0_saveexec_b64" B64(B64) =>
            exec!(u64, old, |a, e| !a | e);
        63 48 "s_andn2_saveexec_b32/s_and_not1_saveexec_b32" B32(B32) =>
            exec!(u32, old, |a, e| a & !e);
        39 49 "s_andn2_saveexec_b64/s_and_not1_saveexec_b64" B64(B64) =>
            exec!(u64, old, |a, e| a & !e);
        64 50 "s_orn2_saveexec_b32/s_or_not1_saveexec_b32" B32(B32) =>
            exec!(u32, old, |a, e| a | !e);
        40 51 "s_orn2_saveexec_b64/s_or_not1_saveexec_b64" B64(B64) =>
            exec!(u64, old, |a, e| a | !e);
        70 52 "s_andn1_wrexec_b32/s_and_not0_wrexec_b32" B32(B32) => exec!(u32, new, |a, e| !a & e);
        57 53 "s_andn1_wrexec_b64/s_and_not0_wrexec_b64" B64(B64) => exec!(u64, new, |a, e| !a & e);
        71 54 "s_andn2_wrexec_b32/s_and_not1_wrexec_b32" B32(B32) => exec!(u32, new, |a, e| a & !e);
        58 55 "s_andn2_wrexec_b64/s_and_not1_wrexec_b64" B64(B64) => exec!(u64, new, |a, e| a & !e);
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
    let kinds = [("i32", 0, Ty::I16, conditions!(i32)), ("u32", 6, Ty::U16, conditions!(u32))];
    for (ty, first, immediate, conditions) in kinds {
        for ((name, action), number) in conditions.into_iter().zip(first..) {
            let forms = [(Encoding::Sopc, "", 0, Ty::B32), (Encoding::Sopk, "k", 3, immediate)];
            for (encoding, k, offset, second) in forms {
                let name = format!("s_cmp{k}_{name}_{ty}");
                let opcode = Opcode::new(encoding, &name, Ty::N, &[Ty::B32, second], action);
                table.add([Some(number + offset); 2], opcode);
            }
        }
    }
    opcodes! { table, Sopc;
        12 12 "s_bitcmp0_b32" N(B32, B32) => scalar!(|a: u32, n: u32| a.wrapping_shr(n) & 1 == 0);
        13 13 "s_bitcmp1_b32" N(B32, B32) => scalar!(|a: u32, n: u32| a.wrapping_shr(n) & 1 == 1);
        14 14 "s_bitcmp0_b64" N(B64, B32) => scalar!(|a: u64, n: u32| a.wrapping_shr(n) & 1 == 0);
        15 15 "s_bitcmp1_b64" N(B64, B32) => scalar!(|a: u64, n: u32| a.wrapping_shr(n) & 1 == 1);
        18 16 "s_cmp_eq_u64" N(B64, B64) => scalar!(|a: u64, b: u64| a == b);
        19 17 "s_cmp_lg_u64" N(B64, B64) => scalar!(|a: u64, b: u64| a != b);
    }
}

fn control(table: &mut Table) {
    opcodes! { table, Sop1;
        31 71 "s_getpc_b64" B64() => GetPc;
        32 72 "s_setpc_b64" N(B64) => Call;
        33 73 "s_swappc_b64" B64(B64) => Call;
        _ 76 "s_sendmsg_rtn_b32" B32() => Message;
        _ 77 "s_sendmsg_rtn_b64" B64() => Message;
    }
    opcodes! { table, Sopk;
        18 17 "s_getreg_b32" B32() => Scalar(get_register);
        19 18 "s_setreg_b32" N(B32) => SetRegister;
        21 19 "s_setreg_imm32_b32" N(B32) LITERAL_LAST => SetRegister;
        22 20 "s_call_b64" B64() => Call;
        23 24 "s_waitcnt_vscnt" N(B32) => Wait(Some(Counter::Stores));
        24 25 "s_waitcnt_vmcnt" N(B32) => Wait(Some(Counter::Loads));
        25 26 "s_waitcnt_expcnt" N(B32) => Wait(Some(Counter::Exports));
        26 27 "s_waitcnt_lgkmcnt" N(B32) => Wait(Some(Counter::LdsAndScalar));
    }
    opcodes! { table, Sopp;
        0 0 "s_nop" N(U16) => Nothing;
        1 48 "s_endpgm" N() => End;
        2 32 "s_branch" N(I16) => Branch { on: ZERO, if_zero: true };
        3 52 "s_wakeup" N() => Nothing;
        4 33 "s_cbranch_scc0" N(I16) => Branch { on: SCC, if_zero: true };
        5 34 "s_cbranch_scc1" N(I16) => Branch { on: SCC, if_zero: false };
        6 35 "s_cbranch_vccz" N(I16) => Branch { on: VCC, if_zero: true };
        7 36 "s_cbranch_vccnz" N(I16) => Branch { on: VCC, if_zero: false };
        8 37 "s_cbranch_execz" N(I16) => Branch { on: EXEC, if_zero: true };
        9 38 "s_cbranch_execnz" N(I16) => Branch { on: EXEC, if_zero: false };
        10 61 "s_barrier" N() => Barrier;
        12 9 "s_waitcnt" N(U16) => Wait(None);
        13 2 "s_sethalt" N(U16) => Illegal;
        14 3 "s_sleep" N(U16) => Sleep;
        15 53 "s_setprio" N(U16) => Nothing;
        16 54 "s_sendmsg" N(U16) => Message;
        18 16 "s_trap" N(U16) => Trap;
        19 60 "s_icache_inv" N() => Nothing;
        31 31 "s_code_end" N() => Illegal;
        32 4 "s_inst_prefetch/s_set_inst_prefetch_distance" N(U16) => Nothing;
        33 5 "s_clause" N(U16) => Nothing;
        35 8 "s_waitcnt_depctr" N(U16) => WaitForAlu;
        36 17 "s_round_mode" N(U16) => SetMode(0);
        37 18 "s_denorm_mode" N(U16) => SetMode(4);
        _ 7 "s_delay_alu" N(U16) => Nothing;
    }
}
