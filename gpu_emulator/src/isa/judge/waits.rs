//! Checks that a wave waits for each load before it uses the register.
//!
//! Hardware counts the instructions in flight, and a wait lasts until a counter has fallen to a
//! limit. A load has therefore arrived if at least that many younger ones share its counter.

use super::Span;
use crate::isa::FaultKind;
use crate::isa::inst::{Encoding, Inst, Operand, Place, scalar};
use crate::isa::operations::Action;
use crate::isa::wave::reached;

/// What a wait counter can count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    /// A vector memory instruction that returns data, unless it samples.
    Load,
    Sample,
    /// A vector memory instruction that returns nothing.
    Store,
    Lds,
    /// Scalar memory instructions and messages.
    Scalar,
    /// No instruction that is modelled exports, but code still waits for it.
    Export,
    /// Nor does any trace rays.
    Ray,
}

/// One of a family's wait counters.
pub struct Counter {
    /// As `s_waitcnt` spells it.
    pub name: &'static str,
    pub counts: &'static [Traffic],
    /// All ones. With this many younger instructions it would overflow, so the hardware has waited.
    pub largest: u8,
    /// Shifts its limit to the low bits of `s_waitcnt`'s immediate, if it has a place there.
    pub in_waitcnt: Option<fn(u32) -> u32>,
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

/// The kind of a memory instruction, and the traffic that it makes.
fn traffic_of(inst: &Inst) -> Option<(Kind, &'static [Traffic])> {
    let returns = inst.dst.is_some();
    Some(match (inst.operation.action, inst.encoding) {
        (Action::Message, _) | (_, Encoding::Smem) => (Kind::Scalar, &[Traffic::Scalar]),
        (Action::InvalidateScope, _) => (Kind::Memory, &[Traffic::Load]),
        (_, Encoding::Ds) => (Kind::Lds, &[Traffic::Lds]),
        (_, Encoding::Flat) if returns => (Kind::Flat, &[Traffic::Load, Traffic::Lds]),
        (_, Encoding::Flat) => (Kind::Flat, &[Traffic::Store, Traffic::Lds]),
        _ if inst.image.as_ref().is_some_and(|image| image.0.samples()) => {
            (Kind::Sampler, &[Traffic::Sample])
        }
        _ if inst.is_vmem() && returns => (Kind::Memory, &[Traffic::Load]),
        _ if inst.is_vmem() => (Kind::Memory, &[Traffic::Store]),
        _ => return None,
    })
}

/// The counters that count any of this traffic, each with its place in the family's list.
fn counters_of(
    inst: &Inst,
    traffic: &[Traffic],
) -> impl Iterator<Item = (usize, &'static Counter)> {
    let counters = inst.isa.counters.iter().enumerate();
    counters.filter(|(_, counter)| counter.counts.iter().any(|counted| traffic.contains(counted)))
}

/// The place of each counter that counts an instruction, and how many that counter holds.
pub fn counters_raised_by(inst: &Inst) -> impl Iterator<Item = (usize, u8)> {
    let traffic = traffic_of(inst).map_or(&[][..], |(_, traffic)| traffic);
    counters_of(inst, traffic).map(|(index, counter)| (index, counter.largest))
}

/// A load that one counter has not yet shown to have arrived. A flat load may be here twice.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Load {
    span: Span,
    kind: Kind,
    counter: u8,
    /// The instructions counted there since.
    younger: u8,
}

/// The loads that may still be in flight, oldest first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Loads(Vec<Load>);

impl Loads {
    pub fn admit(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        if let Action::Wait(_) = inst.operation.action {
            inst.waits().for_each(|(counter, _, limit)| self.wait(counter, limit));
            return Ok(());
        }
        let traffic = traffic_of(inst);
        self.check(inst, traffic.map(|(kind, _)| kind))?;
        let Some((kind, traffic)) = traffic else { return Ok(()) };
        // Scalar loads return in any order, so only a count of zero says anything about them.
        for (index, counter) in counters_of(inst, traffic).filter(|_| kind != Kind::Scalar) {
            let ordered = self.0.iter_mut().filter(|load| load.kind != Kind::Scalar);
            let counted = ordered.filter(|load| usize::from(load.counter) == index);
            counted.for_each(|load| load.younger += 1);
            self.wait(index, counter.largest);
        }
        if inst.dst.is_some() {
            self.forget(inst, kind);
            self.add(inst, kind, traffic);
        }
        Ok(())
    }

    /// Leaves the flat load that has just run with only the counters of the spaces that it reached.
    pub fn resolve_flat(&mut self, inst: &Inst, spaces: u8) {
        self.forget(inst, Kind::Flat);
        match spaces {
            0 => {}
            reached::MEMORY => self.add(inst, Kind::Memory, &[Traffic::Load]),
            reached::LDS => self.add(inst, Kind::Lds, &[Traffic::Lds]),
            _ => self.add(inst, Kind::Flat, &[Traffic::Load, Traffic::Lds]),
        }
    }

    /// An instruction may not read a register that a load is still to write. It may write one only
    /// if it is itself a load that arrives later.
    fn check(&self, inst: &Inst, kind: Option<Kind>) -> Result<(), FaultKind> {
        let branches_on_vcc =
            matches!(inst.operation.action, Action::Branch { on: scalar::VCC, .. });
        let vcc = Operand { place: Place::Scalar(scalar::VCC), dwords: 1, ..Operand::default() };
        for load in &self.0 {
            let in_order = match kind {
                _ if load.kind != Kind::Lds && !inst.isa.loads_overwrite_in_order => false,
                Some(Kind::Flat) => load.kind != Kind::Sampler,
                kind => kind == Some(load.kind) && load.kind != Kind::Scalar,
            };
            let reads = inst.reads().chain(branches_on_vcc.then_some(&vcc));
            let mut used = reads.chain(inst.writes().filter(|_| !in_order)).map(Span::of);
            if let Some(span) = used.find(|span| span.overlaps(load.span)) {
                return Err(FaultKind::MissingWait { register: span.shared_register(load.span) });
            }
        }
        Ok(())
    }

    fn wait(&mut self, counter: usize, limit: u8) {
        self.0.retain(|load| usize::from(load.counter) != counter || load.younger < limit);
    }

    /// Drops the loads of one kind to an instruction's destination.
    fn forget(&mut self, inst: &Inst, kind: Kind) {
        let span = Span::of(&inst.dst);
        self.0.retain(|load| load.span != span || load.kind != kind);
    }

    fn add(&mut self, inst: &Inst, kind: Kind, traffic: &[Traffic]) {
        let span = Span::of(&inst.dst);
        let load = |(index, _)| Load { span, kind, counter: index as u8, younger: 0 };
        self.0.extend(counters_of(inst, traffic).map(load));
    }
}
