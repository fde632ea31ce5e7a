//! Lets every lane progress on its own, in the kernels that [`lane_waits`] says need it.
//!
//! The kernel becomes one loop, in which each lane remembers where to resume. A lane runs until it
//! reaches a collective, a barrier or the end of a polling loop's trip, and yields. With all lanes
//! back together, each kind of collective is carried out, in one place, for the lanes whose members
//! have all arrived or exited. The loop ends when every lane has.

use super::{Options, collectives, demote, lane_waits};
use crate::ir::cfg::Cfg;
use crate::ir::{
    Block, BlockData, Builder, Function, Instruction, Op, Terminator, Type, Value, Variable,
};

// What a lane waits for. Meetings count up from `FIRST_MEETING`.
const NOTHING: u32 = 0;
const FINISHED: u32 = 1;
const FIRST_MEETING: u32 = 2;

/// One kind of collective or barrier, with the variables through which all its uses pass.
struct Meeting {
    op: Op,
    ty: Type,
    operands: Vec<Operand>,
    result: Variable,
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    /// A barrier's number and size stay constants, which decide how it is expanded.
    Fixed(Value),
    Passed(Variable),
}

struct Scheduler {
    resume_at: Variable,
    waits_for: Variable,
    /// Where lanes go when they yield.
    rendezvous: Block,
    resume_points: Vec<Block>,
    meetings: Vec<Meeting>,
}

/// Says whether the kernel needed it.
pub fn run(function: &mut Function, options: &Options) -> bool {
    let Some(polling) = lane_waits::find(function, options) else { return false };
    let cfg = Cfg::new(function);
    demote::phis(function);
    let mut scheduler = Scheduler {
        resume_at: function.variables.push(Type::I32),
        waits_for: function.variables.push(Type::I32),
        rendezvous: function.blocks.push(Default::default()),
        resume_points: Vec::new(),
        meetings: Vec::new(),
    };
    let head = function.blocks.push(Default::default());
    let is_meeting = |op: &Op| matches!(op, Op::Collective(_) | Op::Barrier { .. });
    // A loop with a resume point inside goes round through the scheduler, or it would be irreducible.
    for blocks in cfg.loops() {
        let yields = |block: &Block| {
            polling.contains(block)
                || function.blocks[*block].values.iter().any(|&v| is_meeting(&function[v].op))
        };
        if blocks.iter().any(yields) {
            scheduler.cut_back_edges(function, &blocks);
        }
    }
    for &block in &cfg.order {
        if cfg.successors[block].is_empty() {
            let b = Builder::new(function, block);
            b.set(scheduler.waits_for, FINISHED);
            b.jump(scheduler.rendezvous);
        }
    }
    function.rewrite(|b, _, instruction| {
        is_meeting(&instruction.op).then(|| scheduler.meet(b, instruction))
    });
    // The entry block stays outside the loop, and leads into it as any other yield does.
    let terminator = std::mem::take(&mut function.blocks[Function::ENTRY].terminator);
    let b = Builder::new(function, Function::ENTRY);
    if terminator == Terminator::Jump(scheduler.rendezvous) {
        b.jump(head);
    } else {
        let start = b.function_mut().blocks.push(BlockData { values: Vec::new(), terminator });
        b.set(scheduler.waits_for, NOTHING);
        b.set(scheduler.resume_at, scheduler.resume_points.len() as u32);
        scheduler.resume_points.push(start);
        b.jump(head);
    }
    scheduler.close_loop(function, head);
    demote::values(function);
    true
}

impl Scheduler {
    /// Yields, to go on at `block`.
    fn suspend(&mut self, b: &Builder, block: Block) {
        b.set(self.resume_at, self.resume_points.len() as u32);
        self.resume_points.push(block);
        b.jump(self.rendezvous);
    }

    fn cut_back_edges(&mut self, function: &mut Function, blocks: &[Block]) {
        let detour = function.blocks.push(Default::default());
        self.suspend(&Builder::new(function, detour), blocks[0]);
        for &block in blocks {
            let targets = function.blocks[block].terminator.successors_mut();
            targets.iter_mut().filter(|to| **to == blocks[0]).for_each(|to| *to = detour);
        }
    }

    /// Hands a collective's operands to its meeting, and gives the result once that has happened.
    fn meet(&mut self, b: &Builder, instruction: &Instruction) -> Value {
        let Instruction { op, args, ty, .. } = instruction;
        let op = match *op {
            Op::Barrier { kind, .. } => Op::Barrier { kind, aligned: true },
            _ => op.clone(),
        };
        let is_barrier = matches!(op, Op::Barrier { .. });
        let stays =
            |arg: Value| is_barrier && b.type_of(arg) == Type::I32 && b.as_constant(arg).is_some();
        let fits = |(operand, &arg): (&Operand, &Value)| match *operand {
            Operand::Fixed(fixed) => fixed == arg,
            Operand::Passed(variable) => {
                !stays(arg) && b.function().variables[variable] == b.type_of(arg)
            }
        };
        let known = self
            .meetings
            .iter()
            .position(|it| it.op == op && it.operands.iter().zip(args).all(fits));
        let index = known.unwrap_or_else(|| {
            let operand = |&arg: &Value| match stays(arg) {
                true => Operand::Fixed(arg),
                false => Operand::Passed(b.declare(b.type_of(arg))),
            };
            let (operands, result) = (args.iter().map(operand).collect(), b.declare(Type::I32));
            self.meetings.push(Meeting { op, ty: *ty, operands, result });
            self.meetings.len() - 1
        });
        for (operand, &arg) in self.meetings[index].operands.iter().zip(args) {
            if let Operand::Passed(variable) = *operand {
                b.set(variable, arg);
            }
        }
        b.set(self.waits_for, FIRST_MEETING + index as u32);
        let resume = b.new_block();
        self.suspend(b, resume);
        b.switch_to(resume);
        b.get(self.meetings[index].result)
    }

    /// Builds the dispatch to the resume points, and the rendezvous.
    fn close_loop(mut self, function: &mut Function, head: Block) {
        let b = Builder::new(function, head);
        let (resume_at, waits_for, end) = (self.resume_at, self.waits_for, b.new_block());
        b.when(b.ne(b.get(waits_for), NOTHING), || b.jump(self.rendezvous));
        let last = self.resume_points.pop().unwrap_or(self.rendezvous);
        for (&block, index) in self.resume_points.iter().zip(0u32..) {
            b.when(b.eq(b.get(resume_at), index), || b.jump(block));
        }
        b.jump(last);

        b.switch_to(self.rendezvous);
        let alive = b.ballot(b.ne(b.get(waits_for), FINISHED));
        for (meeting, index) in self.meetings.iter().zip(FIRST_MEETING..) {
            b.when(b.eq(b.get(waits_for), index), || self.hold(&b, meeting, alive));
        }
        // The test is the same in all lanes, so none is held outside the loop.
        b.branch(b.ne(alive, 0), head, end);
        b.switch_to(end);
        b.terminate(Terminator::Return);
    }

    /// Carries a meeting out for those of its waiting lanes that miss nobody.
    fn hold(&self, b: &Builder, meeting: &Meeting, alive: Value) {
        let operand = |operand: &Operand| match *operand {
            Operand::Fixed(value) => value,
            Operand::Passed(variable) => b.get(variable),
        };
        let args: Vec<_> = meeting.operands.iter().map(operand).collect();
        let (members, present) = match meeting.op {
            Op::Collective(_) => (b.and(args[0], alive), collectives::lanes_with_same(b, args[0])),
            _ => (alive, b.ballot(b.bool(true))),
        };
        b.when(b.eq(b.and(members, b.not(present)), 0), || {
            let result = b.push(meeting.op.clone(), meeting.ty, &args);
            if meeting.ty != Type::VOID {
                b.set(meeting.result, result);
            }
            b.set(self.waits_for, NOTHING);
        });
    }
}
