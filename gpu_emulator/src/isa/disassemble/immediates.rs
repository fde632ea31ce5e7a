//! The immediates that pack several fields, as text.

use super::bit_list;
use crate::isa::instruction_set::{InstructionSet, look_up};

/// Names and values of wait counters, with their maxima: those at the maximum are left out,
/// unless all are.
pub fn counters(fields: Vec<((&str, u8), u8)>) -> String {
    let all = fields.iter().all(|((_, value), max)| value == max);
    let shown = fields.iter().filter(|((_, value), max)| all || value != max);
    shown.map(|((name, value), _)| format!("{name}({value})")).collect::<Vec<_>>().join(" ")
}

pub fn dependency_counters(imm: i32) -> String {
    const UNASSIGNED: i32 = 0x60;
    if imm & UNASSIGNED != 0 {
        return format!("{imm:#x}");
    }
    let fields = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 15),
        ("depctr_va_sdst", 9, 7),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 7),
    ];
    counters(fields.map(|(name, at, max)| ((name, (imm >> at) as u8 & max), max)).into())
}

pub fn delay(imm: i32) -> String {
    let dependency = |id| match id {
        1..=4 => format!("VALU_DEP_{id}"),
        5..=7 => format!("TRANS32_DEP_{}", id - 4),
        8 => "FMA_ACCUM_CYCLE_1".into(),
        _ => format!("SALU_CYCLE_{}", id - 8),
    };
    let (first, skip, second) = (imm & 15, imm >> 4 & 7, imm >> 7 & 15);
    let fields = [
        (first != 0).then(|| format!("instid0({})", dependency(first))),
        (skip == 1).then(|| "instskip(NEXT)".into()),
        (skip > 1).then(|| format!("instskip(SKIP_{})", skip - 1)),
        (second != 0).then(|| format!("instid1({})", dependency(second))),
        (imm == 0).then(|| "0".into()),
    ];
    fields.into_iter().flatten().collect::<Vec<_>>().join(" | ")
}

pub fn message(isa: &InstructionSet, id: i32) -> String {
    match look_up(isa.messages, id as u32) {
        Some((name, _)) => format!("sendmsg(MSG_{name})"),
        None => format!("sendmsg({id}, 0, 0)"),
    }
}

/// The operands that VGPR indexing applies to.
pub fn indexed_operands(imm: i32) -> String {
    let names = ["SRC0", "SRC1", "SRC2", "DST"].into_iter().zip(0..);
    let chosen: Vec<_> = names.filter(|(_, bit)| imm >> bit & 1 != 0).map(|it| it.0).collect();
    if imm > 15 { format!("{imm:#x}") } else { format!("gpr_idx({})", chosen.join(",")) }
}

pub fn dpp_control(isa: &InstructionSet, control: u16) -> String {
    let name = match control >> 4 {
        0..=15 => return bit_list("quad_perm", (0..4).map(|i| (control >> (2 * i) & 3) as u8)),
        0x13 => {
            return format!(
                " wave_{}:1",
                ["shl", "rol", "shr", "ror"][usize::from(control >> 2 & 3)]
            );
        }
        0x14 if control >= 0x142 => return format!(" row_bcast:{}", 15 + 16 * (control & 1)),
        0x14 if control == 0x140 => return " row_mirror".into(),
        0x14 => return " row_half_mirror".into(),
        0x10 => "shl",
        0x11 => "shr",
        0x12 => "ror",
        0x15 => isa.dpp.share,
        _ => "xmask",
    };
    format!(" row_{name}:{}", control & 15)
}

pub fn swizzle(imm: i32) -> String {
    let (and, or, xor) = (imm & 31, imm >> 5 & 31, imm >> 10 & 31);
    let pattern = match imm {
        0xe000.. => format!("FFT,{and}"),
        0xc000.. => format!("ROTATE,{},{or}", xor & 1),
        0x8100.. => return imm.to_string(),
        0x8000.. => {
            format!("QUAD_PERM,{},{},{},{}", imm & 3, imm >> 2 & 3, imm >> 4 & 3, imm >> 6 & 3)
        }
        _ if and == 31 && or == 0 && xor.count_ones() == 1 => format!("SWAP,{xor}"),
        _ if and == 31 && or == 0 && xor > 0 && (xor + 1).count_ones() == 1 => {
            format!("REVERSE,{}", xor + 1)
        }
        _ if and < 31 && (32 - and).count_ones() == 1 && or < 32 - and && xor == 0 => {
            format!("BROADCAST,{},{or}", 32 - and)
        }
        _ => {
            let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
            let symbol = |at| {
                ['0', 'p', 'i', '1'][(2 * (from_zero >> at & 1) + (from_one >> at & 1)) as usize]
            };
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(symbol).collect::<String>())
        }
    };
    format!("swizzle({pattern})")
}
