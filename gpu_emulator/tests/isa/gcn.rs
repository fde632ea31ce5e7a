//! The families with only 64-wide waves, with results worked out from AMD's manuals.

use crate::arithmetic::check;
use crate::harness::*;
use crate::judge::contrast;
use crate::ordering::sees_change;

const GCN5: [Chip; 4] = [VEGA10, VEGA20, CDNA1, CDNA2];
const ALL: [Chip; 5] = [GCN3, VEGA10, VEGA20, CDNA1, CDNA2];
const ONE: u32 = 0x3f80_0000;
const OLD: u32 = 0x1111_2222;

#[test]
fn dpp_and_permutations_cross_the_whole_wave() {
    let check = |control: &str, expected: fn(u32) -> u32| {
        check_lanes(&ALL, &format!("v_mov_b32 v2, 99; v_mov_b32_dpp v2, v0 {control}"), expected);
    };
    check("wave_shl:1", |i| if i < 63 { i + 1 } else { 99 });
    check("wave_shr:1 bound_ctrl:1", |i| i.saturating_sub(1));
    check("wave_rol:1", |i| (i + 1) % 64);
    check("wave_ror:1 bank_mask:1", |i| if i % 16 < 4 { (i + 63) % 64 } else { 99 });
    check("row_bcast:15 row_mask:0xa", |i| if i & 16 != 0 { (i & !15) - 1 } else { 99 });
    check("row_bcast:31 row_mask:0xc", |i| if i >= 32 { 31 } else { 99 });
    check("row_shr:1 row_mask:0x4", |i| if (33..48).contains(&i) { i - 1 } else { 99 });
    // The upper half must read the lower as it was.
    check_lanes(&ALL, "v_mov_b32 v2, v0; s_nop 1; v_mov_b32_dpp v2, v2 wave_ror:1", |i| {
        (i + 63) % 64
    });
    check_lanes(&ALL, "ds_bpermute_b32 v2, v1, v0 offset:12", |i| (i + 3) % 64);
    check_lanes(&ALL, "ds_permute_b32 v2, v1, v0 offset:12", |i| (i + 61) % 64);
    check_lanes(
        &[CDNA2],
        "v_cvt_f64_u32 v[4:5], v0; s_nop 1; v_cvt_u32_f64_dpp v2, v[4:5] row_newbcast:3",
        |i| i & !15 | 3,
    );
}

#[test]
fn cmpx_writes_its_mask_too() {
    let source = "v_cmpx_lt_u32 s[10:11], 40, v0; s_xor_b64 exec, exec, -1; v_mov_b32 v2, 7; s_mov_b64 exec, s[10:11]; v_mov_b32 v2, 8";
    check_lanes(&ALL, source, |i| 7 + u32::from(i > 40));
}

#[test]
fn the_rest_of_a_register_depends_on_the_family() {
    check(
        &ALL,
        &[
            ("v_add_f16 v2, v3, v4", [OLD, 0x3c00, 0x3c00], 0x4000),
            ("v_subrev_u16 v2, v3, v4", [OLD, 1, 0], 0xffff),
        ],
    );
    check(&[GCN3], &[("v_mad_u16 v2, v3, v4, 1", [OLD, 3, 5], 16)]);
    check(
        &GCN5,
        &[
            ("v_mad_u16 v2, v3, v4, 1", [OLD, 3, 5], 0x1111_0010),
            ("v_mad_legacy_u16 v2, v3, v4, 1", [OLD, 3, 5], 16),
        ],
    );
    let half_load = "ds_write_b32 v1, v3; ds_read_u16_d16_hi v2, v1";
    check(&[VEGA10], &[(half_load, [OLD, 7, 0], 0x0007_2222)]);
    check(&[VEGA20, CDNA1, CDNA2], &[(half_load, [OLD, 7, 0], 0x0007_0000)]);
}

#[test]
fn mad_rounds_twice_and_flushes() {
    check(
        &[GCN3, VEGA20, RDNA1],
        &[
            ("v_mad_f32 v2, v3, v3, -v4", [1, ONE + 0x800, ONE + 0x1000], 0),
            ("v_fma_f32 v2, v3, v3, -v4", [1, ONE + 0x800, ONE + 0x1000], 0x3380_0000),
            ("v_mac_f32 v2, 0.5, v3", [1, 0x0080_0000, 0], 0),
        ],
    );
    check(&[GCN3], &[("v_mad_f16 v2, v3, v3, -v4", [1, 0x3c01, 0x3c02], 0)]);
}

#[test]
fn packed_single_precision() {
    let pairs = "v_mov_b32 v6, 2.0; v_mov_b32 v7, 4.0; v_mov_b32 v8, 0.5; v_mov_b32 v9, 1.0";
    let cases = [
        (
            "v_pk_fma_f32 v[6:7], v[6:7], v[8:9], 1.0 op_sel:[1,0,0] op_sel_hi:[0,1,0] neg_hi:[1,0,0]",
            [3f32, -1.0],
        ),
        ("v_pk_mov_b32 v[6:7], v[8:9], v[6:7] op_sel:[1,0]", [1.0, 2.0]),
    ];
    for (source, results) in cases {
        for (register, result) in [6, 7].into_iter().zip(results) {
            check_lanes(&[CDNA2], &format!("{pairs}; {source}; v_mov_b32 v2, v{register}"), |_| {
                result.to_bits()
            });
        }
    }
}

#[test]
fn indexing_moves_a_source_or_a_destination() {
    let source =
        "s_set_gpr_idx_on 3, gpr_idx(DST); v_mov_b32 v10, v0; s_set_gpr_idx_mode gpr_idx(SRC0)
                  s_set_gpr_idx_idx 5; v_mov_b32 v3, v8; s_set_gpr_idx_off; v_mov_b32 v2, v3";
    check_lanes(&ALL, source, |i| i);
}

#[test]
fn wait_states() {
    let cases = [
        (
            "v_readfirstlane_b32 s7, v0; s_mov_b32 s6, 0; s_mov_b32 s5, 0; s_nop @; buffer_load_dword v2, off, s[4:7], 0",
            2,
            "vector memory reads",
        ),
        ("v_readfirstlane_b32 s9, v0; s_nop @; v_readlane_b32 s10, v0, s9", 3, "selects a lane"),
        ("v_cmp_eq_u32 vcc, v0, v0; s_nop @; v_div_fmas_f32 v2, v0, v0, v0", 3, "v_div_fmas"),
        ("v_mov_b32 v3, 0; s_nop @; v_mov_b32_dpp v2, v3 row_shl:1", 1, "DPP reads"),
        ("v_cmpx_eq_u32 vcc, v0, v0; s_nop @; v_mov_b32_dpp v2, v0 row_shl:1", 4, "write to EXEC"),
        (
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 0; s_nop @; s_getreg_b32 s9, hwreg(HW_REG_MODE)",
            1,
            "s_setreg",
        ),
    ];
    for (source, enough, message) in cases {
        contrast(&ALL, source, &enough.to_string(), &(enough - 1).to_string(), message);
    }
    contrast(&ALL, "s_mov_b32 m0, 0; @; s_sendmsg 1", "s_nop 0", "", "s_sendmsg");
    contrast(
        &GCN5,
        "global_store_dwordx3 v1, v[4:6], s[0:1]; @; v_mov_b32 v5, 0",
        "s_nop 0",
        "",
        "overwritten",
    );
}

#[test]
fn wait_states_around_mfma() {
    let first = "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[8:11]";
    let cases = [
        ("v_accvgpr_read_b32 v2, a1", [10, 11]),
        ("v_accvgpr_write_b32 a1, v0", [7, 11]),
        ("v_accvgpr_write_b32 a9, v0", [5, 7]),
    ];
    for (chip, column) in [(CDNA1, 0), (CDNA2, 1)] {
        for (second, needed) in cases {
            let [right, wrong] = [1, 2].map(|less| (needed[column] - less).to_string());
            contrast(&[chip], &format!("{first}; s_nop @; {second}"), &right, &wrong, "hazard");
        }
        contrast(&[chip], &format!("v_mov_b32 v1, 0; s_nop @; {first}"), "1", "0", "too soon");
    }
    contrast(
        &[CDNA2],
        "v_dot4_i32_i8 v2, v0, v0, v2; @",
        "v_dot4_i32_i8 v2, v1, v1, v2",
        "v_mov_b32 v3, v2",
        "dot product",
    );
    // `v_add_f64 v[2:3], v[N:N+1], v[0:1]`, which the assembler refuses for an odd N.
    contrast(&[CDNA2], ".long 0xd2800002, 0x0002010@", "4", "5", "odd one");
    contrast(&[CDNA1], "v_accvgpr_write_b32 a@, 0", "63", "64", "accumulation register is past");
}

#[test]
fn loads_and_stores_share_a_counter_and_one_cache() {
    let source = "global_load_dword v2, v1, s[0:1]; global_store_dword v1, v0, s[0:1]; s_waitcnt vmcnt(@); v_mov_b32 v4, v2";
    contrast(&GCN5, source, "1", "2", "v2 is used before");
    let sees =
        |between, bits| sees_change(VEGA20, "global_load_dword v2, v1, s[0:1]", between, bits);
    assert!(!sees("", "") && !sees("s_dcache_inv", "slc"));
    assert!(sees("", "glc") && sees("buffer_wbinvl1_vol", ""));
}

#[test]
fn gcn3_bounds_and_aligns_lds() {
    contrast(&[GCN3], "@; ds_write_b32 v1, v0", "s_mov_b32 m0, -1", "", "limit in M0");
    contrast(&[GCN3], "s_mov_b32 m0, -1; ds_read_b32 v2, v1 offset:@", "4", "2", "not aligned");
}

#[test]
fn a_kernel_has_only_the_sgprs_that_it_declares() {
    let run = |source| Gpu::new(VEGA20, source).configured(|config| config.sgprs = 32).run();
    assert_eq!(run("s_mov_b32 s31, 0"), Ok(()));
    assert!(run("s_mov_b32 s32, 0").unwrap_err().to_string().contains("SGPR is past"));
}
