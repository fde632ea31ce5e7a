//! RDNA3's hazards, from chapter 7 of its manual and LLVM's `GCNHazardRecognizer`.

use crate::isa::inst::{Encoding, Inst, Place};
use crate::isa::judge::{Hazards, Span};
use crate::isa::operations::{Action, flag};

/// The transcendental results that cannot be read yet.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Transcendentals(Vec<Transcendental>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Transcendental {
    span: Span,
    valus_since: u8,
    others_since: u8,
}

impl Hazards for Transcendentals {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        if !inst.is_valu() {
            // Compilers count on a call or a return taking long enough.
            let calls = matches!(inst.operation.action, Action::Call);
            if inst.drains_vector_unit() || calls || inst.is_vmem() || inst.encoding == Encoding::Ds
            {
                self.0.clear();
            }
            return Ok(());
        }
        let reads = |span: Span| inst.reads().any(|source| Span::of(source).overlaps(span));
        if self.0.iter().any(|result| reads(result.span)) {
            return Err("a transcendental result is read too soon, with no s_waitcnt_depctr");
        }
        let transcendental = inst.operation.has(flag::TRANS);
        self.0.retain_mut(|result| {
            result.valus_since += 1;
            result.others_since += u8::from(transcendental);
            result.valus_since <= 5 && result.others_since <= 1
        });
        if transcendental {
            self.0.push(Transcendental {
                span: Span::of(&inst.dst),
                valus_since: 0,
                others_since: 0,
            });
        }
        Ok(())
    }
}

/// What the last vector instruction forbids to the next.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Neighbours {
    #[default]
    Harmless,
    WroteExec,
    Matrix(Span),
}

impl Hazards for Neighbours {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        let action = inst.operation.action;
        *self = match (*self, action) {
            (_, Action::Call) => Neighbours::Harmless,
            _ if !inst.is_valu() => *self,
            (Neighbours::WroteExec, Action::PermuteRows { .. } | Action::SwapHalves) => {
                return Err("v_permlane follows v_cmpx with no vector instruction between");
            }
            (Neighbours::Matrix(result), Action::Matrix(..))
                if inst.src[..2].iter().any(|source| Span::of(source).overlaps(result)) =>
            {
                return Err(
                    "WMMA takes A or B from the WMMA before, with no vector instruction between",
                );
            }
            (_, Action::Matrix(..)) => Neighbours::Matrix(Span::of(&inst.dst)),
            _ if inst.operation.has(flag::WRITES_EXEC) => Neighbours::WroteExec,
            _ => Neighbours::Harmless,
        };
        Ok(())
    }
}

/// The ports through which a dual-issue pair reads its VGPRs. If `SHARES`, both may read one
/// register through one port, and the second of two moves takes the third port.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Ports<const SHARES: bool = false>;

impl<const SHARES: bool> Hazards for Ports<SHARES> {
    fn admit(&mut self, x: &Inst) -> Result<(), &'static str> {
        let Some(y) = &x.dual else { return Ok(()) };
        let only_moves = SHARES && x.pair().all(|half| half.operation.name == "v_mov_b32");
        // The first two ports see four banks of VGPRs, and the third only two.
        let clash = x.src.iter().zip(&y.src).zip([4, 4, 2]).any(|((x, y), banks)| {
            match (x.place, y.place) {
                (Place::Vgpr(x), Place::Vgpr(y)) => x % banks == y % banks && !(SHARES && x == y),
                _ => false,
            }
        });
        match clash && !only_moves {
            true => Err("a dual-issue pair reads one register bank twice through one port"),
            false => Ok(()),
        }
    }
}
