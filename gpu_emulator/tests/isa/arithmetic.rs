//! Modifiers, modes and 16-bit operands, with results worked out from AMD's manuals. Plain
//! arithmetic is held to the CPU's by the HIP programs.

use crate::harness::{BOTH, Chip, Gpu, RDNA2, RDNA3, WORDS, family_of, lanes_after};

/// Each case is an instruction, `v2` to `v4` before it, and `v2` after it.
#[track_caller]
pub fn check(chips: &[Chip], cases: &[(&str, [u32; 3], u32)]) {
    for &chip in chips {
        for (source, [old, a, b], expected) in cases {
            let all =
                format!("v_mov_b32 v2, {old}; v_mov_b32 v3, {a}; v_mov_b32 v4, {b}; {source}");
            let result = lanes_after(chip, family_of(chip).geometry.wave_size, &all)[0];
            assert_eq!(result, *expected, "{chip}: {source} gives {result:#x}, not {expected:#x}");
        }
    }
}

const ONE: u32 = 0x3f80_0000;
const OLD: u32 = 0x1111_2222;

#[test]
fn rounding_and_denormal_modes() {
    check(
        &BOTH,
        &[
            ("v_add_f32 v2, v3, v4", [0, ONE, 1], ONE),
            ("s_round_mode 1; v_add_f32 v2, v3, v4", [0, ONE, 1], ONE + 1),
            ("s_round_mode 2; v_sub_f32 v2, v3, v4", [0, ONE, 1], ONE - 1),
            ("s_round_mode 4; v_add_f32 v2, v3, v4", [0, ONE, 1], ONE),
            ("s_round_mode 4; v_add_f64 v[2:3], v[3:4], 1.0", [0, 1, 0], 1),
            (
                "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3; v_cvt_f32_u32 v2, v3",
                [0, u32::MAX, 0],
                0x4f7f_ffff,
            ),
            ("s_round_mode 10; v_cvt_f32_u32 v2, v3", [1, 0, 0], 0),
            ("s_round_mode 10; v_cvt_f64_u32 v[4:5], v3; v_mov_b32 v2, v5", [1, 0, 0], 0),
            (
                "s_round_mode 15; v_pk_add_f16 v2, v3, v4",
                [0, 0x7bff_3c00, 0x7bff_8001],
                0x7bff_3bff,
            ),
            (
                "s_round_mode 5; v_cvt_pkrtz_f16_f32 v2, v3, v4",
                [0, ONE + 0x1fff, 0x7f00_0000],
                0x7bff_3c00,
            ),
            ("v_mul_f32 v2, 0.5, v3", [0, 0x0080_0000, 0], 0x0040_0000),
            ("s_denorm_mode 13; v_mul_f32 v2, 0.5, v3", [1, 0x0080_0000, 0], 0),
            ("s_denorm_mode 14; v_mul_f32 v2, 2.0, v3", [1, 0x0040_0000, 0], 0),
            ("s_denorm_mode 12; v_max_f32 v2, v3, v3", [1, 0x8000_0001, 0], 0x8000_0000),
            ("s_denorm_mode 3; v_pk_add_f16 v2, v3, v4", [1, 0x0001_0400, 0x0001_0001], 0x0400),
            ("v_rcp_f32 v2, v3; s_waitcnt_depctr 0xfff", [0, 0x8040_0000, 0], 0xff80_0000),
        ],
    );
}

#[test]
fn modifiers_and_special_values() {
    check(
        &BOTH,
        &[
            ("v_fma_f32 v2, -|v3|, v4, 4.0", [0, ONE, ONE], 0x4040_0000),
            ("v_add_f32 v2, v3, v4 clamp", [0, ONE, ONE], ONE),
            ("v_add_f32 v2, v3, v4 clamp", [1, 0x7fc0_0000, ONE], 0),
            ("v_add_f32 v2, v3, v4 mul:2", [0, ONE, 0], ONE),
            (
                "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0; v_add_f32 v2, v3, v4 div:2",
                [0, ONE, 0],
                0x3f00_0000,
            ),
            ("v_min_f32 v2, v3, v4", [0, 0x7fc0_0000, ONE], ONE),
            ("v_min_f32 v2, v3, v4", [0, 0x7f80_0001, ONE], 0x7fc0_0001),
            ("v_min_f32 v2, v3, v4", [0, 0, 1 << 31], 1 << 31),
            ("v_cvt_i32_f32 v2, v3", [0, 0x7f00_0000, 0], 0x7fff_ffff),
            ("v_cvt_i32_f32 v2, v3", [1, 0x7fc0_0000, 0], 0),
            ("v_add_nc_u32 v2, v3, v4 clamp", [0, u32::MAX, 2], u32::MAX),
            ("v_sub_nc_i32 v2, v3, v4 clamp", [0, 1 << 31, 2], 1 << 31),
            ("v_perm_b32 v2, v3, v4, 0x0d0b0c04", [0, 0x8000_0055, 0], 0xffff_0055),
            (
                "v_mad_i64_i32 v[4:5], vcc_lo, v3, v4, 0; v_cndmask_b32 v2, 0, v5, vcc_lo",
                [0, 1 << 31, 4],
                -2i32 as u32,
            ),
            ("v_swap_b32 v2, v3; v_sub_nc_u32 v2, v2, v3", [1, 5, 0], 4),
            ("s_mov_b64 s[10:11], 0x80000000; v_mov_b32 v2, s11", [1, 0, 0], 0),
            ("s_bfe_i32 s10, -16, 0x40002; v_mov_b32 v2, s10", [0; 3], -4i32 as u32),
        ],
    );
}

#[test]
fn packed_halves_and_dot_products() {
    check(
        &BOTH,
        &[
            (
                "v_pk_add_u16 v2, v3, v4 op_sel:[1,0] op_sel_hi:[0,1] clamp",
                [0, 0x0001_ffff, 0x0002_0003],
                0xffff_0004,
            ),
            ("v_pk_sub_i16 v2, v3, v4 clamp", [0, 0x8000_0005, 0x0001_0007], 0x8000_fffe),
            (
                "v_pk_mul_f16 v2, v3, 2.0 op_sel_hi:[1,0] neg_hi:[1,0]",
                [0, 0x3c00_3800, 0],
                0xc000_3c00,
            ),
            // The product lies halfway between two halves, and the tiny addend decides.
            ("v_pk_fma_f16 v2, v3, v4, v2", [0x8001_0001, 0x5c04_5c04, 0x4100_4100], 0x6105_6105),
            ("v_pk_fma_f16 v2, v3, v4, v2", [0x8001_0001, 0x5c02_5c02, 0x4100_4100], 0x6102_6103),
            (
                "v_fma_mixhi_f16 v2, v3, v4, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]",
                [OLD, 0x4000_0000, ONE],
                0x4200_2222,
            ),
            (
                "v_dot2_f32_f16 v2, v3, v4, v2 neg_hi:[1,0,0]",
                [ONE, 0xbc00_4000, 0x3c00_4000],
                0x40c0_0000,
            ),
            ("v_dot4_u32_u8 v2, v3, v4, v2", [1, 0xff00_0002, 0x0200_0003], 517),
        ],
    );
    check(&[RDNA2], &[("v_dot4c_i32_i8 v2, v3, v4", [1, 0xff00_0002, 0x0200_0003], 5)]);
    check(
        &[RDNA3],
        &[
            (
                "v_dot4_i32_iu8 v2, v3, v4, v2 neg_lo:[1,0,0]",
                [1, 0xff00_0000, 0xff00_0000],
                -254i32 as u32,
            ),
            ("v_dot2_f32_bf16 v2, v3, v4, v2", [ONE, 0x3f80_4000, 0x3f80_4000], 0x40c0_0000),
        ],
    );
}

#[test]
fn parts_of_registers() {
    check(
        &[RDNA2],
        &[
            ("v_add_f16 v2, v3, v4", [OLD, 0xffff_3c00, 0x3c00], 0x1111_4000),
            ("v_mad_u16 v2, v3, v4, 1 op_sel:[1,0,0,1]", [OLD, 0x0003_0000, 5], 0x0010_2222),
            (
                "v_add_nc_u32_sdwa v2, sext(v3), v4 src0_sel:BYTE_1 src1_sel:WORD_1",
                [0, 0xff00, 0x0005_0000],
                4,
            ),
            ("v_mov_b32_sdwa v2, v3 dst_sel:BYTE_1 dst_unused:UNUSED_PAD", [OLD, 0x180, 0], 0x8000),
            (
                "v_mov_b32_sdwa v2, v3 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT",
                [OLD, 0x180, 0],
                0xffff_8000,
            ),
            (
                "v_mov_b32_sdwa v2, v3 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE",
                [OLD, 0x180, 0],
                0x1111_8022,
            ),
            ("v_cvt_f32_f16_sdwa v2, -v3 src0_sel:WORD_1", [0, 0xbc00_0000, 0], ONE),
            (
                "v_cmp_gt_i16_sdwa s9, sext(v3), v4 src0_sel:BYTE_0 src1_sel:DWORD; v_mov_b32 v2, s9",
                [1, 0x80, 0],
                0,
            ),
        ],
    );
    check(
        &[RDNA3],
        &[
            ("v_add_f16 v2.h, v3.h, v4.l", [OLD, 0x3c00_0000, 0x3c00], 0x4000_2222),
            ("v_sub_f16 v2.l, -v3.h, v4.l", [OLD, 0x3c00_0000, 0x3c00], 0x1111_c000),
            ("v_mov_b16 v2.h, v3.l", [OLD, 0x1234_5678, 0], 0x5678_2222),
            ("v_ashrrev_i16 v2.l, 4, v3.h", [OLD, 0x8000_0000, 0], 0x1111_f800),
            ("v_swap_b16 v2.l, v2.h", [OLD, 0, 0], 0x2222_1111),
        ],
    );
}

#[test]
fn a_dual_issue_pair_reads_before_it_writes() {
    check(
        &[RDNA3],
        &[
            (
                "v_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v2; v_sub_nc_u32 v2, v2, v3",
                [1, 5, 0],
                4,
            ),
            (
                "v_dual_fmac_f32 v3, v4, v4 :: v_dual_fmamk_f32 v2, v3, 0x40400000, v2",
                [ONE, ONE, ONE],
                0x4080_0000,
            ),
        ],
    );
}

/// The sequence that compilers emit gives IEEE's quotient, whatever the reciprocal's seeded error.
#[test]
fn division() {
    let source = "v_lshl_add_u32 v1, v0, 3, 0; global_load_dwordx2 v[2:3], v1, s[0:1]; s_waitcnt 0
        v_div_scale_f32 v4, null, v3, v3, v2; v_rcp_f32 v5, v4; s_waitcnt_depctr 0xfff
        v_fma_f32 v6, -v4, v5, 1.0; v_fmac_f32 v5, v6, v5; v_div_scale_f32 v6, vcc_lo, v2, v3, v2
        v_mul_f32 v7, v6, v5; v_fma_f32 v8, -v4, v7, v6; v_fmac_f32 v7, v8, v5; v_fma_f32 v4, -v4, v7, v6
        v_div_fmas_f32 v4, v4, v5, v7; v_div_fixup_f32 v2, v4, v3, v2; global_store_dword v1, v2, s[0:1]";
    let mut gpu = Gpu::new(RDNA3, source).configured(|config| config.waves = WORDS as u32 / 64);
    let mut state = 1u64;
    let mut number = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        let bits = (state >> 32) as u32;
        [
            bits,
            bits,
            bits,
            bits | 0x7f_ffff,
            bits & !0x7f_ffff,
            bits & 0x80ff_ffff,
            bits >> (bits % 32),
            bits | 0x7e00_0000,
        ][(state >> 29 & 7) as usize]
    };
    for seed in 0..500 {
        gpu.config.options.seed = seed;
        let operands: Vec<_> = (0..WORDS).map(|_| number()).collect();
        gpu.write(0, operands.iter().copied());
        gpu.run().unwrap();
        for (pair, result) in operands.chunks(2).zip(gpu.read(0, WORDS).chunks(2)) {
            let exact = f32::from_bits(pair[0]) / f32::from_bits(pair[1]);
            let right = result[0] == exact.to_bits()
                || exact.is_nan() && f32::from_bits(result[0]).is_nan();
            assert!(right, "{pair:#x?} gives {:#x}, not {:#x}", result[0], exact.to_bits());
        }
    }
}
