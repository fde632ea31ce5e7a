//! RDNA2's one hazard that compute code can meet, from LLVM's `GCNHazardRecognizer`.

use crate::isa::inst::Inst;
use crate::isa::judge::Hazards;
use crate::isa::operations::{Access, Action, Atomic};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Recent {
    /// The wait states that must still pass after a floating-point atomic.
    float_atomic: u8,
}

impl Hazards for Recent {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        use Atomic::{FloatCompareSwap, FloatMax, FloatMin};
        self.float_atomic = match inst.operation.action {
            Action::SetMode(4) if self.float_atomic > 0 => {
                return Err("s_denorm_mode is within three wait states of a floating-point atomic");
            }
            Action::Memory(Access::Atomic(FloatMin | FloatMax | FloatCompareSwap, _))
                if inst.is_vmem() =>
            {
                3
            }
            Action::Wait(_) | Action::Call => 0,
            _ if inst.is_valu() => 0,
            _ => self.float_atomic.saturating_sub(inst.wait_states()),
        };
        Ok(())
    }
}
