//! What RDNA3.5 and RDNA4 add, with results worked out from AMD's manuals.

use cuprite_emulator::isa::FaultKind;

use crate::arithmetic::check;
use crate::harness::{Gpu, RDNA3_5, RDNA4, SYSTEM, check_lanes, lanes_after};
use crate::judge::contrast;
use crate::ordering::sees_change;

const ONE: u32 = 0x3f80_0000;
const OLD: u32 = 0x1111_2222;
const QUIET: u32 = 0x7fc0_0000;
const SIGNALLING: u32 = 0x7f80_0001;

#[test]
fn floating_point_on_scalars() {
    let cases = [
        ("s_add_f32 s10, s11, s12", [0, ONE, 1], ONE),
        ("s_round_mode 1; s_add_f32 s10, s11, s12", [0, ONE, 1], ONE + 1),
        ("s_denorm_mode 12; s_mul_f32 s10, s11, 0.5", [1, 0x0080_0000, 0], 0),
        ("s_fmac_f32 s10, s11, s12", [ONE, 0x4000_0000, 0x4040_0000], 0x40e0_0000),
        ("s_fmamk_f32 s10, s11, 0x40400000, s12", [0, 0x4000_0000, ONE], 0x40e0_0000),
        ("s_fmaak_f32 s10, s11, s12, 0x40400000", [0, 0x4000_0000, ONE], 0x40a0_0000),
        ("s_add_f16 s10, s11, s12", [OLD, 0xffff_3c00, 0x3c00], 0x4000),
        ("s_cvt_hi_f32_f16 s10, s11", [0, 0x3c00_0000, 0], ONE),
        ("s_cvt_i32_f32 s10, s11", [0, 0xc020_0000, 0], -2i32 as u32),
        ("s_cmp_lt_f32 s11, s12; s_cselect_b32 s10, 7, 9", [0, 0, ONE], 7),
        ("s_cmp_nge_f16 s11, s12; s_cselect_b32 s10, 7, 9", [0, 0x3c00, 0x3c00], 9),
        // Neither EXEC nor SCC has any part in arithmetic.
        (
            "s_cmp_eq_u32 0, 0; s_mov_b32 exec_lo, 0; s_floor_f32 s10, 0.5; s_cselect_b32 exec_lo, -1, 0",
            [1, 0, 0],
            0,
        ),
    ];
    for (source, before, after) in cases {
        let source = format!(
            "v_readfirstlane_b32 s10, v2; v_readfirstlane_b32 s11, v3; v_readfirstlane_b32 s12, v4
             {source}; v_mov_b32 v2, s10"
        );
        check(&[RDNA3_5, RDNA4], &[(&source, before, after)]);
    }
    check(
        &[RDNA4],
        &[
            ("v_s_rcp_f32 s10, -4.0; v_mov_b32 v2, s10", [0; 3], 0xbe80_0000),
            ("s_mov_b32 s10, -1; v_s_sqrt_f16 s10, 4.0; v_mov_b32 v2, s10", [0; 3], 0x4000),
            (
                "s_mov_b64 s[10:11], -3; s_mul_u64 s[10:11], s[10:11], 5; v_add_nc_u32 v2, s10, s11",
                [0; 3],
                -16i32 as u32,
            ),
        ],
    );
}

#[test]
fn minima_and_maxima_of_2019() {
    check(
        &[RDNA4],
        &[
            ("v_min_num_f32 v2, v3, v4", [0, SIGNALLING, ONE], ONE),
            ("v_max_num_f32 v2, v3, v4", [0, SIGNALLING, QUIET], QUIET + 1),
            ("v_minimum_f32 v2, v3, v4", [0, ONE, QUIET], QUIET),
            ("v_maximum_f32 v2, v3, v4", [0, QUIET, SIGNALLING], QUIET + 1),
            ("v_maximum_f32 v2, v3, v4", [1, 1 << 31, 0], 0),
            ("v_minmax_num_f32 v2, v3, v4, 0.5", [0, ONE, 0], 0x3f00_0000),
            ("v_maximumminimum_f32 v2, v3, v4, 0.5", [0, ONE, 0], 0x3f00_0000),
            ("v_pk_maximum_f16 v2, v3, v4", [0, 0x7e00_3c00, 0x3c00_4000], 0x7e00_4000),
            ("v_add_f32 v2, v3, v4 clamp", [1, QUIET, ONE], 0),
        ],
    );
}

#[test]
fn conversions_of_eight_bits() {
    let number = f32::to_bits;
    let saturating = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 23, 1), 1";
    check(
        &[RDNA4],
        &[
            ("v_cvt_f32_fp8 v2, v3", [0, 0xfe, 0], number(-448.0)),
            ("v_cvt_f32_fp8_e64 v2, v3 byte_sel:1", [0, 0x0100, 0], number(1.0 / 512.0)),
            ("v_cvt_f32_bf8_e64 v2, v3 byte_sel:2", [0, 0x007c_0000, 0], number(f32::INFINITY)),
            ("v_cvt_pk_f32_bf8_e32 v[4:5], v3.h; v_mov_b32 v2, v5", [0, 0x3c00_0000, 0], ONE),
            // Both are ties, which go to the even neighbour.
            ("v_cvt_pk_fp8_f32 v2.h, v3, v4", [OLD, number(1.0625), number(-1.1875)], 0xba38_2222),
            ("v_cvt_pk_fp8_f32 v2.l, v3, v4", [OLD, number(464.0), number(465.0)], 0x1111_7f7e),
            (
                "v_cvt_pk_fp8_f32 v2.l, v3, v4",
                [0, number(1.0 / 1024.0), number(3.0 / 1024.0)],
                0x0200,
            ),
            ("v_cvt_pk_bf8_f32 v2.l, v3, v4", [0, number(61440.0), QUIET], 0xfe7c),
            (
                &format!("{saturating}; v_cvt_pk_bf8_f32 v2.l, v3, v4"),
                [0, number(1e30), 0xff80_0000],
                0xfc7b,
            ),
            (
                "v_cvt_sr_fp8_f32 v2, v3, v4 byte_sel:2",
                [OLD, number(1.03125), 0xc000_0000],
                0x1139_2222,
            ),
            (
                "v_cvt_sr_fp8_f32 v2, v3, v4 byte_sel:2",
                [OLD, number(1.03125), 0xbfff_ffff],
                0x1138_2222,
            ),
            ("v_dot4_f32_fp8_bf8 v2, v3, v4, v2", [ONE, 0x4000_00b8, 0x4200_003c], number(6.0)),
        ],
    );
}

/// The results are AMD's, captured on a Radeon AI PRO R9700 for the tests of its emulator rocjitsu.
#[test]
fn dot_products_give_what_hardware_gave() {
    let (half, brain) = ("v_dot2_f32_f16 v2, v3, v4, v2", "v_dot2_f32_bf16 v2, v3, v4, v2");
    check(
        &[RDNA4],
        &[
            (half, [0xbf80_0000, 0x4800_4200, 0x4400_4800], 0x425c_0000),
            (half, [0xff81_2345, 0x3c00_3c00, 0x3c00_3c00], 0xffc1_2345),
            (half, [0x7fc1_2345, 0x7c00_7e01, 0x0000_3c00], 0xffc0_0a3d),
            (half, [0x7fc1_2345, 0xfc00_7c00, 0x3c00_3c00], 0xffc0_0000),
            (half, [0x0080_0000, 0x8000_fc00, 0x0401_3c00], 0xff80_0000),
            (half, [0, 0x0000_0001, 0x3c00_8001], 0xa780_0000),
            (half, [0xb8ee_d486, 0x058e_f3f3, 0x2b24_1c4a], 0xc288_6106),
            (half, [1 << 31, 0x8495_0495, 0x3d28_3d28], 0),
            (brain, [1, 0x0080_0000, 0x3f80_8000], 0x0080_0001),
            (brain, [0, 0x0000_0001, 0x3f80_4980], 0x0700_0000),
            (brain, [0, 0xff7f_7f7f, 0x7f7f_7f7f], 0),
            (brain, [0xeddb_846f, 0xf9e2_d6b1, 0xe2ad_f60c], 0x7f80_0000),
            (brain, [0xdc60_025c, 0xc395_629b, 0xd963_3359], 0x5d50_4184),
            (brain, [0x0056_dd77, 0x2061_bc39, 0x96b4_0093], 0x0055_3463),
            (brain, [0x8080_0005, 0x08e7_393d, 0xb7d3_07aa], 0x8006_c205),
            (brain, [0x807f_fffa, 0x2dd8_1116, 0x924a_aedf], 0x8156_8cfd),
            ("v_dot2_f16_f16 v2.l, v3, v4, v2.l", [0x8001, 0x3e00_6400, 0x3c00_3c00], 0x6401),
        ],
    );
}

#[test]
fn each_kind_of_load_has_its_counter() {
    let loads = "global_load_b32 v2, v1, s[0:1]; ds_load_b32 v3, v1; s_load_b32 s9, s[0:1], 0";
    let all = "s_wait_loadcnt 0; s_wait_dscnt 0; s_wait_kmcnt 0";
    let source = format!("{loads}; @; v_add3_u32 v4, v2, v3, s9");
    for (wrong, register) in [("loadcnt", "v2 is"), ("dscnt", "v3 is"), ("kmcnt", "s9 is")] {
        contrast(&[RDNA4], &source, all, &all.replace(wrong, "samplecnt"), register);
    }
    let source = format!(
        "{loads}; global_load_b32 v5, v1, s[0:1]; s_wait_loadcnt_dscnt @; v_add_nc_u32 v4, v2, v3"
    );
    contrast(&[RDNA4], &source, "0x100", "0x200", "v2 is");
    contrast(&[RDNA4], &source, "0x100", "0x101", "v3 is");
    let source = "global_load_b32 v2, v1, s[0:1]; @; s_wait_loadcnt 1; v_mov_b32 v4, v2";
    contrast(&[RDNA4], source, "global_inv", "global_wb", "v2 is");
    // Loads may write their registers in any order.
    let source = "global_load_b32 v2, v1, s[0:1]; @; global_load_b32 v2, v1, s[0:1]";
    contrast(&[RDNA4], source, "s_wait_loadcnt 0", "", "v2 is");
}

#[test]
fn a_split_barrier_counts_signals_and_not_waits() {
    // The first wave waits for the barrier only after the second has passed it and told it so.
    let source = "v_mov_b32 v3, 0; ds_store_b32 v3, v3; s_wait_dscnt 0
                  s_barrier_signal_isfirst -1; s_wait_kmcnt 0; s_cselect_b32 s9, 5, 6; s_cmp_eq_u32 s8, 0; s_cbranch_scc1 spin
                  s_barrier_wait -1; ds_store_b32 v3, v0; s_branch out
                  spin: ds_load_b32 v4, v3; s_wait_dscnt 0; v_cmp_eq_u32 vcc_lo, 0, v4; s_cbranch_vccnz spin; s_barrier_wait -1
                  out: v_mov_b32 v2, s9; global_store_b32 v1, v2, s[0:1]";
    let gpu = Gpu::new(RDNA4, source).configured(|config| config.waves = 2);
    gpu.run().unwrap();
    assert_eq!(gpu.read(31, 2), [5, 6]);

    let run = |between: &str| {
        let source = format!(
            "ds_store_b32 v1, v0; s_wait_dscnt 0; {between}; v_xor_b32 v3, 128, v1; ds_load_b32 v2, v3
             s_wait_dscnt 0; global_store_b32 v1, v2, s[0:1]"
        );
        let gpu = Gpu::new(RDNA4, &source).configured(|config| config.waves = 2);
        gpu.run().map(|()| gpu.read(0, 1) == [32]).map_err(|fault| fault.to_string())
    };
    assert_eq!(run("s_barrier_signal -1; s_barrier_wait -1"), Ok(true));
    assert_eq!(run("s_barrier_signal -1"), Ok(false));
    assert!(run("s_barrier_wait -1").unwrap_err().contains("not signalled"));
    assert!(run("s_barrier_signal -1; s_barrier_signal -1").unwrap_err().contains("twice"));
}

#[test]
fn a_scope_says_which_caches_to_pass() {
    let sees =
        |between, scope| sees_change(RDNA4, "global_load_b32 v2, v1, s[0:1]", between, scope);
    assert!(!sees("", "") && !sees("", "scope:SCOPE_SE") && !sees("global_inv scope:SCOPE_SE", ""));
    assert!(sees("", "scope:SCOPE_DEV") && sees("global_inv scope:SCOPE_DEV", ""));

    let or = |scope| {
        Gpu::new(RDNA4, &format!("global_atomic_or_b32 v1, v0, s[2:3] scope:SCOPE_{scope}")).run()
    };
    assert_eq!(or("DEV"), Ok(()));
    assert_eq!(or("SYS").unwrap_err().kind, FaultKind::PcieAtomic { address: SYSTEM });
}

#[test]
fn narrow_scalar_loads_and_new_atomics() {
    let stored = "v_mov_b32 v5, 0; global_store_b96 v5, v[2:4], s[0:1]; s_wait_storecnt 0";
    let after = |rest: &str| format!("{stored}; {rest}; s_wait_idle; v_mov_b32 v2, s14");
    let atomic = |name: &str| {
        format!(
            "s_mov_b32 exec_lo, 1; {stored}; global_atomic_{name} v5, v3, s[0:1]; global_load_b32 v2, v5, s[0:1]"
        )
    };
    check(
        &[RDNA4],
        &[
            (&after("s_load_i8 s14, s[0:1], 5"), [0, 0x8100, 0], 0xffff_ff81),
            (&after("s_load_u16 s14, s[0:1], 2"), [0x8001_0000, 0, 0], 0x8001),
            (&after("s_load_b96 s[12:14], s[0:1], 0"), [1, 2, 3], 3),
            (&atomic("pk_add_f16"), [0x3c00_0001, 0x4000_0001, 0], 0x4200_0002),
            (&atomic("pk_add_bf16"), [0x3f80_4380, 0x4000_3f80, 0], 0x4040_4380),
            (&atomic("add_f32"), [1, 1, 0], 2),
            (&atomic("min_num_f32"), [SIGNALLING, ONE, 0], ONE),
            (&atomic("cond_sub_u32"), [3, 5, 0], 3),
        ],
    );
}

#[test]
fn permutations_reach_further() {
    check_lanes(&[RDNA4], "v_mul_u32_u24 v3, 3, v0; v_permlanex16_var_b32 v2, v0, v3", |i| {
        (i & !15 ^ 16) | (3 * i) & 15
    });
    assert_eq!(
        lanes_after(RDNA4, 64, "ds_bpermute_b32 v2, v1, v0 offset:12"),
        Vec::from_iter((3..67).map(|i| i % 64))
    );
    let odd = "v_mov_b32 v2, 9; v_and_b32 v3, 1, v0; v_cmpx_eq_u32 1, v3; v_xor_b32 v4, 4, v1";
    check_lanes(&[RDNA4], &format!("{odd}; ds_bpermute_fi_b32 v2, v4, v0"), |i| {
        if i % 2 == 1 { i - 1 } else { 9 }
    });
}
