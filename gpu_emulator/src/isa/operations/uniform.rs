//! Floating point on scalars. Each operation takes its formula from a vector one.

use super::{Operation, Table, flag};

pub fn add(table: &mut Table) {
    let mut derive = |name: String, stem: &str, flags: u32| {
        let &Operation { dst, src, action, flags: own, .. } = &table.0[&format!("v_{stem}")];
        let flags = own & !flag::WRITES_MASK | flag::UNIFORM | flags;
        table.add(Operation { name, dst, src, action, flags });
    };
    derive("s_cvt_hi_f32_f16".into(), "cvt_f32_f16", flag::HIGH_SOURCE);
    let singles = "fmaak_f32 fmamk_f32 cvt_f32_i32 cvt_f32_u32 cvt_i32_f32 cvt_u32_f32 cvt_f16_f32 \
                   cvt_f32_f16 cvt_pk_rtz_f16_f32";
    singles.split(' ').for_each(|stem| derive(format!("s_{stem}"), stem, 0));

    let of_both_widths = [
        ("s", "add sub mul fmac min max min_num max_num minimum maximum ceil floor trunc rndne"),
        ("s", "cmp_lt cmp_eq cmp_le cmp_gt cmp_lg cmp_ge cmp_o cmp_u"),
        ("s", "cmp_nge cmp_nlg cmp_ngt cmp_nle cmp_neq cmp_nlt"),
        // These run in the vector unit all the same.
        ("v_s", "exp log rcp rsq sqrt"),
    ];
    for (prefix, stems) in of_both_widths {
        for stem in stems.split(' ').flat_map(|stem| [16, 32].map(|bits| format!("{stem}_f{bits}")))
        {
            derive(format!("{prefix}_{stem}"), &stem, 0);
        }
    }
}
