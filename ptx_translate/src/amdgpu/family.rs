//! How the families' instruction sets differ. Each question is one `match`, with no default.

use std::ops::Range;

use crate::ir::float::Rounding;
use crate::target::Family::{self, Rdna1, Rdna2, Rdna3, Rdna4};

/// What vector assembly must begin with, since LLVM does not guard it against hazards.
pub fn assembly_prologue(family: Family) -> Option<&'static str> {
    match family {
        Rdna3 => Some("s_waitcnt_depctr 0xfff"),
        Rdna1 | Rdna2 | Rdna4 => None,
    }
}

/// The instruction that makes the wave round floats of every width this way.
pub fn set_rounding(family: Family, rounding: Rounding) -> String {
    // Two bits for f32, and two for the other widths.
    let mode = match rounding {
        Rounding::Nearest => 0b0000,
        Rounding::Up => 0b0101,
        Rounding::Down => 0b1010,
        Rounding::Zero => 0b1111,
    };
    match family {
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => format!("s_round_mode {mode}"),
    }
}

/// The instruction that makes the wave flush f32 subnormals, or keep them.
pub fn set_flushing(family: Family, flush: bool) -> String {
    // The low two bits keep f32 operands and results, and the high two those of other widths.
    let mode = if flush { 0b1100 } else { 0b1111 };
    match family {
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => format!("s_denorm_mode {mode}"),
    }
}

/// The call that reads the constant-rate counter.
pub fn real_time_call(family: Family) -> &'static str {
    match family {
        Rdna1 | Rdna2 => "llvm.amdgcn.s.memrealtime()",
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
        // `HW_ID1`
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => {
            HardwareId { register: 23, processor: 10..14, array: 16..17, engine: 18..21 }
        }
    }
}

/// Whether the stack pointer counts the bytes of the whole wave, and not those of one lane.
pub fn stack_pointer_counts_the_wave(family: Family) -> bool {
    match family {
        Rdna1 | Rdna2 => true,
        Rdna3 | Rdna4 => false,
    }
}

/// Whether `v_permlane16`, `v_permlanex16` and DPP's `row_xmask` and `row_share` exist.
pub fn has_row_permutes(family: Family) -> bool {
    match family {
        Rdna1 | Rdna2 | Rdna3 | Rdna4 => true,
    }
}
