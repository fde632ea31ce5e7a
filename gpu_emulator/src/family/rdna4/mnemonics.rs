//! The mnemonics of RDNA4 that differ from the names of their operations.

use crate::isa::opcodes::Renamings;

pub const RENAMED: Renamings = &[
    ("atomic_sub_clamp_u32", "atomic_csub_u32"),
    ("s_add_co_ci_u32", "s_addc_u32"),
    ("s_add_co_i32", "s_add_i32"),
    ("s_add_co_u32", "s_add_u32"),
    ("s_addk_co_i32", "s_addk_i32"),
    ("s_sub_co_ci_u32", "s_subb_u32"),
    ("s_sub_co_i32", "s_sub_i32"),
    ("s_sub_co_u32", "s_sub_u32"),
    ("s_wait_alu", "s_waitcnt_depctr"),
    ("s_wait_dscnt", "s_waitcnt_lgkmcnt"),
    ("s_wait_expcnt", "s_waitcnt_expcnt"),
    ("s_wait_loadcnt", "s_waitcnt_vmcnt"),
    ("s_wait_storecnt", "s_waitcnt_vscnt"),
    ("v_mad_co_i64_i32", "v_mad_i64_i32"),
    ("v_mad_co_u64_u32", "v_mad_u64_u32"),
    // These keep RDNA3's names, but not its meanings.
    ("ds_bpermute_b32", "ds_whole_bpermute_b32"),
    ("ds_permute_b32", "ds_whole_permute_b32"),
    ("s_waitcnt", "s_wait_idle"),
    ("v_dot2_bf16_bf16", "v_floored_dot2_bf16_bf16"),
    ("v_dot2_f16_f16", "v_floored_dot2_f16_f16"),
    ("v_dot2_f32_bf16", "v_floored_dot2_f32_bf16"),
    ("v_dot2_f32_f16", "v_floored_dot2_f32_f16"),
    ("v_dot2acc_f32_bf16", "v_floored_dot2acc_f32_bf16"),
    ("v_dot2acc_f32_f16", "v_floored_dot2acc_f32_f16"),
    ("v_wmma_bf16_16x16x16_bf16", "v_tile_bf16_bf16"),
    ("v_wmma_f16_16x16x16_f16", "v_tile_f16_f16"),
    ("v_wmma_f32_16x16x16_bf16", "v_tile_f32_bf16"),
    ("v_wmma_f32_16x16x16_f16", "v_tile_f32_f16"),
    ("v_wmma_i32_16x16x16_iu4", "v_tile_i32_iu4"),
    ("v_wmma_i32_16x16x16_iu8", "v_tile_i32_iu8"),
];
