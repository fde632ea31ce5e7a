//! RDNA4's cache controls: a temporal hint in the low three bits, and a scope above it.

use crate::isa::inst::{Bypass, Encoding, Inst};
use crate::isa::operations::{Access, Action};

/// The scopes after the CU's own.
const ENGINE: u8 = 1;
const DEVICE: u8 = 2;
const SYSTEM: u8 = 3;

/// An access goes past each cache that does not serve the whole of its scope.
pub fn bypass(cache: u8) -> Bypass {
    let (hint, scope) = (cache & 7, cache >> 3);
    Bypass {
        nearest: scope >= ENGINE,
        array: scope >= DEVICE,
        // The hints that are non-temporal for the far caches.
        infinity_cache: matches!(hint, 1 | 5),
        l2: scope == SYSTEM,
    }
}

pub fn spell(inst: &Inst) -> String {
    let (hint, scope) = (inst.mods.cache & 7, inst.mods.cache >> 3);
    let stores = match &inst.image {
        Some(image) => image.0.is_store(),
        None if matches!(inst.operation.action, Action::InvalidateScope | Action::Nothing) => false,
        None => !inst.dst.is_some() && inst.encoding != Encoding::Smem,
    };
    let kind = if stores { "STORE" } else { "LOAD" };
    let hint = match (inst.operation.action, hint) {
        (_, 0) => String::new(),
        (Action::Memory(Access::Atomic(..)), 4..) if scope < DEVICE => {
            format!(" th:TH_ATOMIC_{hint:#x}")
        }
        (Action::Memory(Access::Atomic(..)), _) => {
            let names = [
                "RETURN",
                "NT",
                "NT_RETURN",
                "CASCADE_RT",
                "CASCADE_RT",
                "CASCADE_NT",
                "CASCADE_NT",
            ];
            format!(" th:TH_ATOMIC_{}", names[usize::from(hint - 1)])
        }
        (_, 3) if scope == SYSTEM => format!(" th:TH_{kind}_BYPASS"),
        (_, 3) if !stores => " th:TH_LOAD_LU".into(),
        (_, 7) if !stores => " th:0x7".into(),
        _ => {
            let names = ["NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
            format!(" th:TH_{kind}_{}", names[usize::from(hint - 1)])
        }
    };
    hint + ["", " scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"][usize::from(scope)]
}
