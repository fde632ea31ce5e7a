//! Checks what hardware leaves to the program: waiting for loads, and keeping apart the
//! instructions that form a hazard.
//!
//! The verdict depends only on the path that a wave has taken, never on its data, so [`History`]
//! is a value that `code` can remember.

use super::inst::{Encoding, Inst, Operand, Part, Place, scalar};
use super::table::{Access, Action, Atomic, Counter, flag};
use super::{FaultKind, Generation, disassemble};

/// With this many younger instructions a counter would overflow, so the hardware has waited.
const COUNTER_LIMIT: u8 = 63;
/// The positions of the vector memory counter, and of the one for LDS and scalar memory.
const VM: usize = 0;
const LGKM: usize = 1;

/// Halves of registers: those of the VGPRs, then those of the scalars.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Span {
    start: u16,
    end: u16,
}

impl Span {
    const SCALARS: u16 = 1024;

    fn of(operand: &Operand) -> Span {
        let start = match operand.place {
            Place::Vgpr(n) => 2 * n,
            Place::Scalar(n) if n != scalar::NULL => Span::SCALARS + 2 * u16::from(n),
            _ => return Span { start: 0, end: 0 },
        };
        match operand.part {
            Part::Word(half) => {
                Span { start: start + u16::from(half), end: start + u16::from(half) + 1 }
            }
            _ => Span { start, end: start + 2 * u16::from(operand.dwords) },
        }
    }

    fn overlaps(self, other: Span) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    /// The first register that two spans share.
    fn shared_register(self, other: Span) -> String {
        let first = self.start.max(other.start);
        match first.checked_sub(Span::SCALARS) {
            Some(half) => disassemble::scalar_name((half / 2) as u8, 1),
            None => format!("v{}", first / 2),
        }
    }
}

/// Loads of one kind write their registers in order, but for scalar ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Memory,
    Sampler,
    Lds,
    /// A flat load that has not yet run, or that reached both LDS and memory.
    Flat,
    Scalar,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Load {
    span: Span,
    kind: Kind,
    /// For each counter that still covers it, the instructions counted there since.
    younger: [Option<u8>; 2],
}

/// A transcendental result that cannot be read yet.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Transcendental {
    span: Span,
    valus_since: u8,
    others_since: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum LastValu {
    #[default]
    Harmless,
    WroteExec,
    Matrix(Span),
}

/// All of a wave's past that bears on what it may do next.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct History {
    loads: Vec<Load>,
    transcendentals: Vec<Transcendental>,
    last_valu: LastValu,
    /// The wait states that must still pass after a floating-point atomic.
    float_atomic: u8,
}

impl History {
    /// Checks the next instruction, and records it.
    pub fn admit(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        self.check_loads(inst)?;
        match inst.generation {
            Generation::Rdna2 => self.rdna2_hazards(inst),
            Generation::Rdna3 => self.rdna3_hazards(inst),
        }
        .map_err(FaultKind::Hazard)
    }

    /// Says which counters cover the flat load that has just run, one bit for each.
    pub fn resolve_flat_load(&mut self, reached: u8) {
        let Some(load) = self.loads.last_mut() else { return };
        load.younger = [VM, LGKM].map(|counter| (reached >> counter & 1 != 0).then_some(0));
        load.kind = [Kind::Flat, Kind::Memory, Kind::Lds, Kind::Flat][usize::from(reached & 3)];
        self.retire();
    }

    fn retire(&mut self) {
        self.loads.retain(|load| load.younger != [None; 2]);
    }

    fn wait(&mut self, counter: usize, limit: u8) {
        for load in &mut self.loads {
            load.younger[counter].take_if(|younger| *younger >= limit);
        }
        self.retire();
    }

    fn check_loads(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        let returns = inst.dst.is_some();
        let (kind, counted) = match (inst.opcode.action, inst.encoding) {
            (Action::Wait(None), _) => {
                let [vm, _, lgkm] = inst.wait_limits();
                self.wait(VM, vm);
                self.wait(LGKM, lgkm);
                return Ok(());
            }
            (Action::Wait(Some(counter @ (Counter::Loads | Counter::LdsAndScalar))), _) => {
                self.wait(
                    if counter == Counter::Loads { VM } else { LGKM },
                    inst.mods.imm as u8 & COUNTER_LIMIT,
                );
                return Ok(());
            }
            (Action::Message, _) | (_, Encoding::Smem) => (Some(Kind::Scalar), [false, true]),
            (_, Encoding::Ds) => (Some(Kind::Lds), [false, true]),
            (_, Encoding::Flat) => (Some(Kind::Flat), [returns, true]),
            _ if inst.image.as_ref().is_some_and(|image| image.0.samples()) => {
                (Some(Kind::Sampler), [true, false])
            }
            _ if inst.is_vmem() => (Some(Kind::Memory), [returns, false]),
            _ => (None, [false; 2]),
        };
        let branches_on_vcc = matches!(inst.opcode.action, Action::Branch { on: scalar::VCC, .. });
        let vcc = Operand { place: Place::Scalar(scalar::VCC), dwords: 1, ..Operand::default() };
        for load in &self.loads {
            let in_order = match kind {
                Some(Kind::Flat) => load.kind != Kind::Sampler,
                kind => kind == Some(load.kind) && load.kind != Kind::Scalar,
            };
            let reads = inst.reads().chain(branches_on_vcc.then_some(&vcc));
            let mut used = reads.chain(inst.writes().filter(|_| !in_order)).map(Span::of);
            if let Some(span) = used.find(|span| span.overlaps(load.span)) {
                return Err(FaultKind::MissingWait { register: span.shared_register(load.span) });
            }
        }
        let Some(kind) = kind else { return Ok(()) };
        // Scalar loads return in any order, so only a count of zero says anything about them.
        for counter in
            [VM, LGKM].into_iter().filter(|&counter| counted[counter] && kind != Kind::Scalar)
        {
            let ordered = self.loads.iter_mut().filter(|load| load.kind != Kind::Scalar);
            ordered
                .filter_map(|load| load.younger[counter].as_mut())
                .for_each(|younger| *younger += 1);
            self.wait(counter, COUNTER_LIMIT);
        }
        if returns {
            let span = Span::of(&inst.dst);
            self.loads.retain(|load| load.span != span || load.kind != kind);
            self.loads.push(Load {
                span,
                kind,
                younger: counted.map(|counted| counted.then_some(0)),
            });
        }
        Ok(())
    }

    fn rdna2_hazards(&mut self, inst: &Inst) -> Result<(), &'static str> {
        use Atomic::{FloatCompareSwap, FloatMax, FloatMin};
        let idle = inst.opcode.name(inst.generation) == "s_nop";
        self.float_atomic = match inst.opcode.action {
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
            _ => self
                .float_atomic
                .saturating_sub(1 + if idle { inst.mods.imm as u8 & 15 } else { 0 }),
        };
        Ok(())
    }

    fn rdna3_hazards(&mut self, inst: &Inst) -> Result<(), &'static str> {
        let action = inst.opcode.action;
        if !inst.is_valu() {
            let drains = matches!(action, Action::WaitForAlu) && inst.mods.imm >> 12 == 0;
            // Compilers count on a call or a return taking long enough.
            let calls = matches!(action, Action::Call);
            if drains || calls || inst.is_vmem() || inst.encoding == Encoding::Ds {
                self.transcendentals.clear();
            }
            if calls {
                self.last_valu = LastValu::Harmless;
            }
            return Ok(());
        }
        let reads = |span: Span| inst.reads().any(|source| Span::of(source).overlaps(span));
        if self.transcendentals.iter().any(|result| reads(result.span)) {
            return Err("a transcendental result is read too soon, with no s_waitcnt_depctr");
        }
        match (self.last_valu, action) {
            (LastValu::WroteExec, Action::PermuteRows { .. } | Action::SwapHalves) => {
                return Err("v_permlane follows v_cmpx with no vector instruction between");
            }
            (LastValu::Matrix(result), Action::Matrix(_))
                if inst.src[..2].iter().any(|source| Span::of(source).overlaps(result)) =>
            {
                return Err(
                    "WMMA takes A or B from the WMMA before, with no vector instruction between",
                );
            }
            _ => {}
        }
        if inst.dual.as_ref().is_some_and(|second| share_a_port(inst, second)) {
            return Err("a dual-issue pair reads one register bank twice through one port");
        }

        let transcendental = inst.opcode.has(flag::TRANS);
        self.transcendentals.retain_mut(|result| {
            result.valus_since += 1;
            result.others_since += u8::from(transcendental);
            result.valus_since <= 5 && result.others_since <= 1
        });
        let span = Span::of(&inst.dst);
        if transcendental {
            self.transcendentals.push(Transcendental { span, valus_since: 0, others_since: 0 });
        }
        self.last_valu = match action {
            Action::Matrix(_) => LastValu::Matrix(span),
            _ if inst.opcode.has(flag::WRITES_EXEC) => LastValu::WroteExec,
            _ => LastValu::Harmless,
        };
        Ok(())
    }
}

/// The first two ports see four banks of VGPRs, and the third only two.
fn share_a_port(x: &Inst, y: &Inst) -> bool {
    x.src.iter().zip(&y.src).zip([4, 4, 2]).any(|((x, y), banks)| match (x.place, y.place) {
        (Place::Vgpr(x), Place::Vgpr(y)) => x % banks == y % banks,
        _ => false,
    })
}
