//! How the families' instruction sets differ. Each question is one `match`, with no default.

use std::ops::Range;

use crate::ir::float::Rounding;
use crate::target::Family::{self, Gcn3, Gcn5, Rdna1, Rdna2, Rdna3, Rdna4};

/// The parts of a wave's mode that are to be set.
#[derive(Clone, Copy)]
pub struct Mode {
    /// For floats of every width.
    pub rounding: Option<Rounding>,
    /// Whether to flush f32 subnormals.
    pub flushes: Option<bool>,
}

impl Mode {
    /// Two bits for f32, and two for the other widths.
    fn rounding_bits(self) -> Option<u32> {
        self.rounding.map(|rounding| match rounding {
            Rounding::Nearest => 0b0000,
            Rounding::Up => 0b0101,
            Rounding::Down => 0b1010,
            Rounding::Zero => 0b1111,
        })
    }

    /// The low two bits keep f32 operands and results, and the high two those of other widths.
    fn subnormal_bits(self) -> Option<u32> {
        self.flushes.map(|flushes| if flushes { 0b1100 } else { 0b1111 })
    }

    /// RDNA has an instruction for each part.
    fn instructions(self) -> [Option<String>; 2] {
        [
            self.subnormal_bits().map(|bits| format!("s_denorm_mode {bits}")),
            self.rounding_bits().map(|bits| format!("s_round_mode {bits}")),
        ]
    }

    /// GCN writes a run of bits in the register, which has the two parts side by side.
    fn register_write(self) -> String {
        let parts = [self.rounding_bits(), self.subnormal_bits()];
        let (first, count) =
            (if parts[0].is_some() { 0 } else { 4 }, parts.iter().flatten().count());
        let bits = parts.into_iter().flatten().rev().fold(0, |bits, part| bits << 4 | part);
        format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, {first}, {}), {bits}", 4 * count)
    }
}

/// Assembly that runs one vector instruction in `mode`, and goes back to `usual`. LLVM guards it
/// against no hazard, so it waits for whatever might come before or after.
pub fn in_mode(family: Family, mode: Mode, instruction: String, usual: Mode) -> Vec<String> {
    let prologue = match family {
        // Writes of one register need two wait states between them. On gfx90a, the result of an MFMA
        // of ours needs five before it is read, and that of a dot product three.
        Gcn3 | Gcn5 => {
            let idle = |states: u32| format!("s_nop {}", states - 1);
            let (set, restore) = (mode.register_write(), usual.register_write());
            return vec![idle(4), set, instruction, idle(1), restore, idle(2)];
        }
        Rdna3 => Some("s_waitcnt_depctr 0xfff".to_owned()),
        Rdna1 | Rdna2 | Rdna4 => None,
    };
    let lines = [prologue].into_iter().chain(mode.instructions()).chain([Some(instruction)]);
    lines.chain(usual.instructions().into_iter().rev()).flatten().collect()
}

/// Whether LLVM makes a release for the block wait for the wave's stores. On GCN it need not, since the
/// block has one cache. But another wave may then release for the device, which waits only for its own.
pub fn block_release_waits(family: Family) -> bool {
    match family {
        Gcn3 | Gcn5 => false,
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => true,
    }
}

/// The call that reads the constant-rate counter.
pub fn real_time_call(family: Family) -> &'static str {
    match family {
        Gcn3 | Gcn5 | Rdna1 | Rdna2 => "llvm.amdgcn.s.memrealtime()",
        // The message is `MSG_RTN_GET_REALTIME`.
        Rdna3 | Rdna4 => "llvm.amdgcn.s.sendmsg.rtn(i32 131)",
    }
}

/// The hardware register that says where a wave runs.
pub struct HardwareId {
    pub register: u32,
    /// The bits that number the processor in its array, the array in its engine, and the engine.
    pub processor: Range<u32>,
    pub array: Range<u32>,
    pub engine: Range<u32>,
}

pub fn hardware_id(family: Family) -> HardwareId {
    match family {
        // `HW_ID`. Only CDNA has more than four engines; elsewhere their third bit is 0.
        Gcn3 | Gcn5 => HardwareId { register: 4, processor: 8..12, array: 12..13, engine: 13..16 },
        // `HW_ID1`
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => {
            HardwareId { register: 23, processor: 10..14, array: 16..17, engine: 18..21 }
        }
    }
}

/// Whether the stack pointer counts the bytes of the whole wave, and not those of one lane.
pub fn stack_pointer_counts_the_wave(family: Family) -> bool {
    match family {
        Gcn3 | Gcn5 | Rdna1 | Rdna2 => true,
        Rdna3 | Rdna4 => false,
    }
}

/// Whether a sine takes only the fraction of a turn, which LLVM then computes, losing the sign of 0.
pub fn sine_needs_a_fraction(family: Family) -> bool {
    match family {
        Gcn3 => true,
        Gcn5 | Rdna1 | Rdna2 | Rdna3 | Rdna4 => false,
    }
}

/// Whether `v_permlane16`, `v_permlanex16` and DPP's `row_xmask` and `row_share` exist.
pub fn has_row_permutes(family: Family) -> bool {
    match family {
        Gcn3 | Gcn5 => false,
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => true,
    }
}
