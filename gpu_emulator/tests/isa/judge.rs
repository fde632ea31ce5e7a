//! Each check has a wrong kernel that trips it, beside the right one that does not.

use cuprite_emulator::isa::{Fault, FaultKind};

use crate::harness::{BOTH, CODE, Chip, DATA, Gpu, RDNA2, RDNA3, WORDS, lanes_after};

#[track_caller]
fn fault(chip: Chip, source: &str) -> Fault {
    Gpu::new(chip, source).run().expect_err(source)
}

/// `source` passes with `right` in place of `@`, and fails with `wrong` there.
#[track_caller]
pub fn contrast(chips: &[Chip], source: &str, right: &str, wrong: &str, message: &str) {
    for &chip in chips {
        assert_eq!(Gpu::new(chip, &source.replace('@', right)).run(), Ok(()), "{source}");
        let fault = fault(chip, &source.replace('@', wrong)).to_string();
        assert!(fault.contains(message), "{chip}: {source}: {fault}");
    }
}

#[test]
fn a_fault_names_the_address_and_the_instruction() {
    let expected = Fault {
        kind: FaultKind::Unmapped { address: DATA + 4 * WORDS as u64, write: true },
        pc: CODE + 8,
        wave: 0,
        instruction: "global_store_b32 v1, v0, s[0:1]".into(),
    };
    // Only the last lane is past the end.
    let source =
        format!("v_add_nc_u32 v1, {}, v1; global_store_b32 v1, v0, s[0:1]", 4 * (WORDS - 31));
    assert_eq!(fault(RDNA3, &source), expected);
}

#[test]
fn unknown_instructions() {
    contrast(
        &BOTH,
        "s_nop 0; @",
        "s_nop 0",
        ".long 0xffffffff",
        "unknown instruction, at 0x10000004",
    );
    contrast(&BOTH, "@; .long 0xffffffff", "s_endpgm", "s_nop 0", "unknown instruction");
    contrast(&BOTH, "@", "s_nop 0", "s_code_end", "stops the wave");
    contrast(&BOTH, "@", "s_nop 0", "s_sethalt 1", "stops the wave");
    contrast(&BOTH, "@", "s_nop 0", "s_trap 2", "trap 2");
    contrast(&BOTH, "ds_add_u32 v1, v0 @", "", "gds", "does not model the global data share");
    let dual =
        crate::harness::assemble(RDNA3, 32, "v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, v1");
    assert_eq!(
        Gpu::with_code(RDNA3, 64, dual).run().unwrap_err().kind,
        FaultKind::UnknownInstruction
    );
}

#[test]
fn bad_addresses() {
    contrast(&BOTH, "global_load_dword v2, v1, s[0:1] offset:@", "0", "-1", "load from unmapped");
    contrast(&BOTH, "s_load_dwordx2 s[10:11], s[0:1], @", "0x3ff8", "0x3ffc", "load from unmapped");
    contrast(
        &BOTH,
        "s_getpc_b64 s[0:1]; v_mov_b32 v1, 0; @",
        "global_load_dword v2, v1, s[0:1]",
        "global_store_dword v1, v0, s[0:1]",
        "read-only",
    );
    contrast(&BOTH, "@", "s_nop 0", "s_setpc_b64 s[10:11]", "instruction fetch");
    contrast(&BOTH, "global_atomic_add v1, v0, s[0:1] offset:@", "4", "2", "not aligned to 4");
    contrast(&BOTH, "v_mov_b32 v1, @; ds_add_u64 v1, v[2:3]", "8", "4", "not aligned to 8");
    let aperture = "v_mov_b32 v2, @; flat_atomic_add v[1:2], v0";
    contrast(&BOTH, aperture, "0x10000", "0x20000", "scratch takes no atomics");
    // The address is junk, which matters only to an active lane.
    contrast(
        &BOTH,
        "s_mov_b32 exec_lo, @; global_load_dword v2, v[4:5], off",
        "0",
        "16",
        "unmapped",
    );
}

#[test]
fn more_than_the_descriptor_declares() {
    contrast(&BOTH, "v_mov_b32 v@, 0", "63", "64", "v64 is past the 64 VGPRs");
    contrast(&BOTH, "v_add_f64 v[2:3], v[@], 1.0", "62:63", "63:64", "v64 is past");
    contrast(&BOTH, "s_mov_b32 m0, @; v_movreld_b32 v60, v0", "3", "4", "v64 is past");
    contrast(&BOTH, "s_mov_b32 m0, @; s_movrels_b32 s10, s100", "5", "6", "past the last SGPR");
    contrast(&BOTH, "ds_write_b32 v1, v0 offset:@", "896", "897", "LDS offset 0x3fd is past");
    contrast(&BOTH, "ds_read2_b32 v[2:3], v1 offset1:@", "224", "225", "LDS offset 0x400 is past");
    let idle = "v_mov_b32 v2, @; ds_write_b32 v2, v0";
    contrast(&BOTH, idle, "0xf00000", "0xe00000", "LDS offset 0xe00000 is past");
    contrast(
        &[RDNA3],
        "scratch_store_b32 off, v0, off offset:@",
        "60",
        "64",
        "scratch offset 0x40",
    );
    contrast(
        &[RDNA2],
        "buffer_load_dword v2, off, s[4:7], 0 offset:@",
        "60",
        "64",
        "scratch offset 0x40",
    );
    let set_up = "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s4; s_and_b32 s5, s5, 0xffff; s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s5";
    contrast(&[RDNA2], "@; scratch_store_dword off, v0, off", set_up, "", "scratch offset");
}

#[test]
fn registers_lds_and_scratch_start_as_junk() {
    for source in [
        "v_mov_b32 v2, v9",
        "v_mov_b32 v2, s20",
        "ds_read_b32 v2, v1",
        "scratch_load_b32 v2, off, off",
    ] {
        assert!(lanes_after(RDNA3, 32, source).iter().all(|&word| word > 1 << 30), "{source}");
    }
}

const LOADS: &str = "global_load_dword v2, v1, s[0:1]; global_load_dword v3, v1, s[0:1]";

#[test]
fn vector_loads_must_be_waited_for() {
    let message = "v2 is used before the s_waitcnt";
    for used in ["v_mov_b32 v4, v2", "v_mov_b32 v2, 0", "ds_write_b32 v1, v2", "ds_read_b32 v2, v1"]
    {
        contrast(&BOTH, &format!("{LOADS}; s_waitcnt vmcnt(@); {used}"), "1", "2", message);
    }
    contrast(
        &BOTH,
        &format!("{LOADS}; s_waitcnt @; v_mov_b32 v4, v2"),
        "vmcnt(0)",
        "lgkmcnt(0)",
        message,
    );
    // Stores have a counter of their own.
    let source = "global_load_dword v2, v1, s[0:1]; global_store_dword v1, v0, s[0:1]; s_waitcnt vmcnt(@); v_mov_b32 v4, v2";
    contrast(&BOTH, source, "0", "1", message);
    contrast(
        &BOTH,
        "global_atomic_add v2, v1, v0, s[0:1] glc; @; v_mov_b32 v4, v2",
        "s_waitcnt_vmcnt null, 0",
        "s_waitcnt_vscnt null, 0",
        message,
    );
    contrast(
        &BOTH,
        "global_load_short_d16_hi v2, v1, s[0:1]; global_store_@ v1, v2, s[0:1]",
        "short",
        "dword",
        message,
    );
}

#[test]
fn scalar_loads_return_in_any_order() {
    let source = "s_load_dword s10, s[0:1], 0; s_load_dword s11, s[0:1], 4; s_waitcnt lgkmcnt(@); s_mov_b32 s12, s10";
    contrast(&BOTH, source, "0", "1", "s10 is used before");
    let source = "ds_read_b32 v2, v1; @; s_waitcnt lgkmcnt(1); v_mov_b32 v4, v2";
    contrast(
        &BOTH,
        source,
        "ds_read_b32 v3, v1",
        "s_load_dword s10, s[0:1], 0",
        "v2 is used before",
    );
    contrast(
        &BOTH,
        "s_load_dword vcc_lo, s[0:1], 0; @; s_cbranch_vccz 0",
        "s_waitcnt 0",
        "",
        "vcc_lo is used",
    );
}

#[test]
fn a_flat_load_counts_where_it_went() {
    let lds = "v_mov_b32 v4, v1; v_mov_b32 v5, 0x10000; flat_load_dword v2, v[4:5]; s_waitcnt @; v_mov_b32 v4, v2";
    contrast(&BOTH, lds, "lgkmcnt(0)", "vmcnt(0)", "v2 is used before");
    let global = "v_mov_b32 v4, s0; v_mov_b32 v5, s1; flat_load_dword v2, v[4:5]; s_waitcnt @; v_mov_b32 v4, v2";
    contrast(&BOTH, global, "vmcnt(0)", "lgkmcnt(0)", "v2 is used before");
}

#[test]
fn waits_are_followed_along_the_path_taken() {
    let skipped = "ds_read_b32 v2, v1; s_cmp_eq_u32 s8, @; s_cbranch_scc1 use; s_waitcnt 0; use: v_mov_b32 v4, v2";
    contrast(&BOTH, skipped, "1", "0", "v2 is used before");
    let carried = "s_mov_b32 s9, 0; again: v_mov_b32 v4, v2; ds_read_b32 v2, v1; s_add_u32 s9, s9, 1; s_cmp_lt_u32 s9, @; s_cbranch_scc1 again";
    contrast(&BOTH, carried, "1", "2", "v2 is used before");
}

/// Each of 4,096 rounds leaves a different set of loads pending, which is more than is remembered.
#[test]
fn verdicts_hold_when_paths_multiply() {
    let loads = (0..12).map(|bit| {
        format!("s_bitcmp1_b32 s9, {bit}; s_cbranch_scc0 2; ds_read_b32 v{}, v1;", 10 + bit)
    });
    let source = format!(
        "s_mov_b32 s9, 0; again: {} s_cmp_eq_u32 s9, @; s_cbranch_scc1 1; s_waitcnt 0; v_mov_b32 v2, v21
         s_add_u32 s9, s9, 1; s_cmp_lt_u32 s9, 4096; s_cbranch_scc1 again",
        loads.collect::<String>()
    );
    contrast(&BOTH, &source, "2047", "4095", "v21 is used before");
}

#[test]
fn rdna3_transcendental_results_need_time() {
    let (source, message) = ("v_rcp_f32 v2, v0; @; v_add_f32 v3, v2, v2", "transcendental result");
    contrast(
        &[RDNA3],
        source,
        "s_waitcnt_depctr 0xfff",
        "s_delay_alu instid0(TRANS32_DEP_1)",
        message,
    );
    contrast(
        &[RDNA3],
        source,
        &"v_mov_b32 v4, 0;".repeat(6),
        &"v_mov_b32 v4, 0;".repeat(5),
        message,
    );
    contrast(&[RDNA3], source, &"v_exp_f32 v4, v0;".repeat(2), "v_exp_f32 v4, v0", message);
    contrast(&[RDNA3], source, "ds_write_b32 v1, v0", "s_branch 0", message);
    assert_eq!(Gpu::new(RDNA2, &source.replace('@', "")).run(), Ok(()));
}

#[test]
fn rdna3_keeps_some_neighbours_apart() {
    let permute = "v_cmpx_eq_u32 v0, v0; @; v_permlane16_b32 v2, v0, 0, 0";
    contrast(&[RDNA3], permute, "v_mov_b32 v3, v3", "s_nop 7", "v_permlane follows v_cmpx");
    let clear: String = (8..24).map(|n| format!("v_mov_b32 v{n}, 0;")).collect();
    let wmma = "v_wmma_f32_16x16x16_f16 v[16:23], v[8:15], v[8:15], v[16:23]";
    let source =
        format!("{clear} {wmma}; @; v_wmma_f32_16x16x16_f16 v[24:31], v[16:23], v[8:15], v[24:31]");
    contrast(&[RDNA3], &source, "v_nop", "", "from the WMMA before");
    contrast(
        &[RDNA3],
        &format!("{clear} v_mov_b32 v9, @; {wmma}"),
        "1",
        "v0",
        "differs between groups",
    );
    // `v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, vN`, which the assembler refuses for v4.
    contrast(&[RDNA3], ".long 0xca100100, 0x0202010@", "5", "4", "register bank");
}

#[test]
fn rdna2_keeps_the_denormal_mode_from_float_atomics() {
    contrast(
        &[RDNA2],
        "global_atomic_fmin v1, v0, s[0:1]; s_nop @; s_denorm_mode 0",
        "2",
        "1",
        "s_denorm_mode",
    );
}
