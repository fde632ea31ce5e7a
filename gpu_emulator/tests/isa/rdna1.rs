//! RDNA1's errata, none of which RDNA2 has.

use crate::harness::{Gpu, RDNA1, RDNA2};
use crate::judge::contrast;

#[test]
fn errata() {
    let load = "global_load_dword v2, v1, s[0:1]";
    let cases = [
        (
            &*format!("{load}; @; s_mov_b32 s0, 0"),
            "s_waitcnt_depctr 0xffe3",
            "s_nop 7",
            "memory instruction has yet",
        ),
        ("ds_write_b32 v1, v0; @; s_mov_b32 exec_lo, 1", "v_nop", "", "memory instruction has yet"),
        (
            "s_load_dword s9, s[0:1], 0; @; v_cmp_eq_u32 s0, v0, v0",
            "s_mov_b32 null, 0",
            "s_nop 7",
            "scalar load has yet",
        ),
        (
            "s_mov_b32 s9, exec_lo; @; v_cmpx_eq_u32 v0, v0",
            "s_waitcnt_depctr 0xfffe",
            "v_nop",
            "overwrites EXEC",
        ),
        (
            "v_cmpx_eq_u32 v0, v0; @; v_permlane16_b32 v2, v0, 0, 0",
            "v_mov_b32 v3, v3",
            "v_nop",
            "v_permlane follows",
        ),
        (
            &format!("ds_write_b32 v1, v0; s_branch 0; @; {load}"),
            "s_waitcnt_vscnt null, 0",
            "s_waitcnt 0",
            "either side",
        ),
        ("s_cbranch_execz @", "0x40", "0x3f", "0x3f"),
        (
            "v_mov_b32 v4, s0; v_mov_b32 v5, s1; flat_load_dword v2, v[4:5] offset:@",
            "0",
            "4",
            "has an offset",
        ),
        ("v_mov_b32 v1, @; ds_read_b64 v[2:3], v1", "8", "4", "not aligned to 8"),
    ];
    for (source, right, wrong, message) in cases {
        contrast(&[RDNA1], source, right, wrong, message);
        assert_eq!(Gpu::new(RDNA2, &source.replace('@', wrong)).run(), Ok(()), "{source}");
    }
}

#[test]
fn only_the_smaller_chip_has_dot_products() {
    let dot = crate::harness::assemble("gfx1012", 32, "v_dot4c_i32_i8 v2, v0, v0; s_endpgm");
    assert_eq!(Gpu::with_code("gfx1012", 32, dot.clone()).run(), Ok(()));
    assert!(Gpu::with_code(RDNA1, 32, dot).run().unwrap_err().to_string().contains("unknown"));
}
