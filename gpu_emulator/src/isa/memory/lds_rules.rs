//! What some families ask of an access to LDS, beyond that it lies inside.

use super::atomic::aligned;
use crate::isa::FaultKind;
use crate::isa::inst::scalar;
use crate::isa::instruction_set::LdsRule;
use crate::isa::operations::{Access, Action};
use crate::isa::wave::{Op, Shared, Step, Wave, lanes_of};

/// Checks the addresses in `src[0]`, before the access itself.
pub fn check(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let (inst, config) = (&shared.insts[usize::from(op.at)], shared.config);
    let (bytes, offset) = match inst.operation.action {
        // The offsets of a pair count whole elements.
        Action::Memory(Access::Pair { bytes, .. }) => (bytes, 0),
        Action::Memory(
            Access::Load { bytes, .. } | Access::Store { bytes, .. } | Access::Atomic(_, bytes),
        ) => (bytes, inst.mods.imm as u32),
        _ => return Ok(()),
    };
    let limit = match config.isa.memory.lds_rule {
        Some(LdsRule::AlignedBelowM0) => wave.scalars.get(scalar::M0),
        Some(LdsRule::AlignedInWgpMode) if config.wgp_mode && bytes > 4 => u32::MAX,
        _ => return Ok(()),
    };
    let addresses = wave.row(op.src[0]);
    for lane in lanes_of(wave.scalars.get(op.exec)) {
        let address = addresses[lane].wrapping_add(offset);
        aligned(address.into(), address.into(), bytes.next_power_of_two().into())?;
        if address.saturating_add(bytes.into()) > limit {
            return Err(FaultKind::Hazard("an access to LDS ends past the limit in M0").into());
        }
    }
    Ok(())
}
