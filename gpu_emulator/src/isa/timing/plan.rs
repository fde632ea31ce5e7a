//! All of a block's timing that does not depend on its data, worked out once.
//!
//! A wave issues its instructions in order, each once the arithmetic that it reads has finished.
//! That gives the cycles between the instructions that use memory or wait for it.

use super::Processor;
use crate::isa::Class;
use crate::isa::inst::{Inst, Operand, Place};
use crate::isa::judge::counters_raised_by;
use crate::isa::operations::{Action, Cache};
use crate::isa::wave::{Op, hidden};

#[derive(Clone, Copy)]
pub enum Event {
    /// The micro-operation that comes next makes an access.
    Access,
    /// An instruction that has no addresses to look at goes through LDS, or through L0.
    Crossbar,
    Image,
    /// The latest access joins this wait counter, which holds so many.
    Count {
        counter: usize,
        largest: u8,
    },
    Wait {
        counter: usize,
        limit: u8,
    },
    Invalidate(Cache),
}

pub struct Step {
    /// How many micro-operations run before it.
    pub ops: usize,
    /// The cycles since the step before.
    pub cycles: u64,
    pub event: Event,
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// The cycles after the last step.
    pub rest: u64,
    /// The cycles for which it occupies the vector unit.
    pub vector_cycles: u64,
}

/// Where an operand's registers lie in a table of VGPRs and then scalars.
fn registers(operand: &Operand) -> std::ops::Range<usize> {
    let first = match operand.place {
        Place::Vgpr(register) => usize::from(register),
        Place::Scalar(register) => 512 + usize::from(register),
        _ => return 0..0,
    };
    first..first + usize::from(operand.dwords)
}

impl Plan {
    pub fn new(insts: &[Inst], ops: &[Op], processor: &Processor, wave_size: u32) -> Plan {
        let (mut steps, mut vector_cycles) = (Vec::new(), 0);
        let (mut now, mut last_step, mut ready, mut drained) = (0, 0, [0; 1024], 0);
        let mut first_op = 0;
        for (at, inst) in insts.iter().enumerate() {
            let (class, action) = (inst.class(), inst.operation.action);
            now = inst.reads().flat_map(registers).map(|at| ready[at]).fold(now, u64::max);
            if inst.drains_vector_unit() {
                now = now.max(drained);
            }

            let own_ops = ops[first_op..].iter().take_while(|op| usize::from(op.at) == at).count();
            let mut next_op = first_op;
            let mut step = |ops: Option<usize>, event| {
                next_op = ops.unwrap_or(next_op);
                let cycles = now - std::mem::replace(&mut last_step, now);
                steps.push(Step { ops: next_op, cycles, event });
            };
            match action {
                // Only the operations that have an address name a base.
                Action::Memory(_) | Action::ScalarLoad => (first_op..first_op + own_ops)
                    .filter(|&index| ops[index].mask != hidden::SINK)
                    .for_each(|index| step(Some(index), Event::Access)),
                Action::Crossbar(_) | Action::Append(_) => step(None, Event::Crossbar),
                Action::Image(_) => step(None, Event::Image),
                Action::Invalidate(cache) => step(None, Event::Invalidate(cache)),
                Action::InvalidateScope => {
                    inst.bypass.caches().for_each(|cache| step(None, Event::Invalidate(cache)))
                }
                _ => {}
            }
            for (counter, largest) in counters_raised_by(inst) {
                step(None, Event::Count { counter, largest });
            }
            for (counter, _, limit) in inst.waits() {
                step(None, Event::Wait { counter, limit });
            }
            first_op += own_ops;

            let passes = inst.matrix_passes().map_or(1, u64::from);
            let issue = (processor.issue)(class, wave_size) * passes;
            if class.is_vector() || class == Class::Salu {
                let done = now + (processor.latencies.arithmetic)(class).max(issue);
                inst.writes().flat_map(registers).for_each(|at| ready[at] = done);
                drained = if class.is_vector() { drained.max(done) } else { drained };
            }
            vector_cycles += if class.is_vector() { issue } else { 0 };
            now += if class.is_vector() { issue } else { issue.min(1) };
        }
        Plan { steps, rest: now - last_step, vector_cycles }
    }
}
