//! The mnemonics of GCN that differ from the names of their operations, beyond those of RDNA2.

use crate::isa::opcodes::Renamings;

pub const RENAMED: Renamings = &[
    ("s_dcache_inv_vol", "s_dcache_inv"),
    ("s_dcache_wb_vol", "s_dcache_wb"),
    ("v_add_i16", "v_add_nc_i16"),
    ("v_add_i32", "v_add_nc_i32"),
    ("v_add_u16", "v_add_nc_u16"),
    ("v_add_u32", "v_add_nc_u32"),
    ("v_addc_co_u32", "v_add_co_ci_u32"),
    ("v_div_fixup_legacy_f16", "v_div_fixup_f16"),
    ("v_fma_legacy_f16", "v_fma_f16"),
    ("v_mad_legacy_f16", "v_mad_f16"),
    ("v_mad_legacy_i16", "v_mad_i16"),
    ("v_mad_legacy_u16", "v_mad_u16"),
    ("v_sub_i16", "v_sub_nc_i16"),
    ("v_sub_i32", "v_sub_nc_i32"),
    ("v_sub_u16", "v_sub_nc_u16"),
    ("v_sub_u32", "v_sub_nc_u32"),
    ("v_subb_co_u32", "v_sub_co_ci_u32"),
    ("v_subbrev_co_u32", "v_subrev_co_ci_u32"),
    ("v_subrev_u32", "v_subrev_nc_u32"),
    ("wbinvl1", "gl0_inv"),
    ("wbinvl1_vol", "gl0_inv"),
    // These keep their names in RDNA, where they stay within half of a wave64.
    ("ds_bpermute_b32", "ds_whole_bpermute_b32"),
    ("ds_permute_b32", "ds_whole_permute_b32"),
];
