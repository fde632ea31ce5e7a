//! Collectives and barriers in a scheduled region.
//!
//! One whose members are all there is carried out in place. Otherwise the lanes leave their operands
//! and wait for the region's rendezvous, which has one copy of each kind of meeting.

use rustc_hash::FxHashMap;

use super::events::is_for_the_wave;
use crate::ir::{Block, Builder, Function, Instruction, Op, Type, Value, Variable};

struct Kind {
    op: Op,
    ty: Type,
    operands: Vec<Operand>,
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    /// A barrier's number and size stay constants, which decide how it is expanded.
    Fixed(Value),
    Passed(Variable),
}

pub struct Meetings {
    /// The lanes that are in the region, or were a moment ago. Nobody waits for the others: they
    /// come to no further meeting before the whole warp gathers.
    alive: Variable,
    /// The same for both warps, if a wave holds two.
    alive_in_wave: Option<Variable>,
    result: Variable,
    /// By position and type.
    operands: FxHashMap<(usize, Type), Variable>,
    kinds: Vec<Kind>,
    /// The blocks after which a lane waits, each with its kind of meeting. Those count from 1.
    pub pauses: FxHashMap<Block, u32>,
}

impl Meetings {
    pub fn new(function: &mut Function, pairs_warps: bool) -> Self {
        let [alive, result] = [(); 2].map(|()| function.variables.push(Type::I32));
        let (operands, kinds, pauses) = Default::default();
        let alive_in_wave = pairs_warps.then(|| function.variables.push(Type::I64));
        Meetings { alive, alive_in_wave, result, operands, kinds, pauses }
    }

    /// The running lanes of the whole wave in which `condition` holds.
    pub fn lanes_with(&self, b: &Builder, condition: Value) -> Value {
        match self.alive_in_wave {
            Some(_) => b.ballot_of_both_warps(condition),
            None => b.ballot(condition),
        }
    }

    /// The type of such a set of lanes.
    pub fn lanes_type(&self) -> Type {
        if self.alive_in_wave.is_some() { Type::I64 } else { Type::I32 }
    }

    /// Notes which lanes are in the region, and gives the variable that has the whole wave's.
    pub fn note_alive(&self, b: &Builder, is_inside: Value) -> Variable {
        b.set(self.alive, b.ballot(is_inside));
        self.alive_in_wave.inspect(|&all| b.set(all, b.ballot_of_both_warps(is_inside)));
        self.alive_in_wave.unwrap_or(self.alive)
    }

    /// Whether a lane that `waits_for` a kind needs the other warp too, if any kind does.
    pub fn needs_other_warp(&self, b: &Builder, waits_for: Value) -> Option<Value> {
        self.alive_in_wave?;
        let kinds = self.kinds.iter().zip(1u32..).filter(|(kind, _)| is_for_the_wave(&kind.op));
        kinds.map(|(_, number)| b.eq(waits_for, number)).reduce(|x, y| b.or(x, y))
    }

    pub fn kinds(&self) -> u32 {
        self.kinds.len() as u32
    }

    /// The variables through which waiting lanes and the rendezvous talk.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.operands.values().copied().chain([self.result])
    }

    /// Rebuilds the `meeting` that starts `block`, and gives the new blocks.
    pub fn add(&mut self, function: &mut Function, block: Block, meeting: Value) -> [Block; 3] {
        let Instruction { mut op, args, ty, .. } = function[meeting].clone();
        if let Op::Barrier { aligned, .. } = &mut op {
            *aligned = true;
        }
        function[meeting] = Instruction::new(Op::Get(self.result), Type::I32, &[]);
        let rest = std::mem::take(&mut function.blocks[block]);
        let after = function.blocks.push(rest);

        let b = Builder::new(function, block);
        let (at_once, pause) = (b.new_block(), b.new_block());
        b.branch(self.is_complete(&b, &op, args[0]), at_once, pause);
        b.switch_to(at_once);
        self.carry_out(&b, &op, ty, &args);
        b.jump(after);

        b.switch_to(pause);
        let is_barrier = matches!(op, Op::Barrier { .. });
        let leave = |(position, &arg): (usize, &Value)| {
            let ty = b.type_of(arg);
            if is_barrier && ty == Type::I32 && b.as_constant(arg).is_some() {
                return Operand::Fixed(arg);
            }
            let variable = *self.operands.entry((position, ty)).or_insert_with(|| b.declare(ty));
            b.set(variable, arg);
            Operand::Passed(variable)
        };
        let operands: Vec<_> = args.iter().enumerate().map(leave).collect();
        b.jump(after);
        let known = self.kinds.iter().position(|kind| kind.op == op && kind.operands == operands);
        let index = known.unwrap_or_else(|| {
            self.kinds.push(Kind { op, ty, operands });
            self.kinds.len() - 1
        });
        self.pauses.insert(pause, index as u32 + 1);
        [at_once, pause, after]
    }

    /// Carries out each kind for those that wait for it, and miss nobody or are `forced`. They then
    /// run what `release` builds.
    pub fn rendezvous(&self, b: &Builder, waits_for: Value, forced: Value, release: impl Fn()) {
        for (Kind { op, ty, operands }, number) in self.kinds.iter().zip(1u32..) {
            b.when(b.eq(waits_for, number), || {
                let operand = |operand: &Operand| match *operand {
                    Operand::Fixed(value) => value,
                    Operand::Passed(variable) => b.get(variable),
                };
                let args: Vec<_> = operands.iter().map(operand).collect();
                b.when(b.or(self.is_complete(b, op, args[0]), forced), || {
                    self.carry_out(b, op, *ty, &args);
                    release();
                });
            });
        }
    }

    fn carry_out(&self, b: &Builder, op: &Op, ty: Type, args: &[Value]) {
        let result = b.push(op.clone(), ty, args);
        b.set(self.result, if ty == Type::VOID { b.undefined(Type::I32) } else { result });
    }

    /// Whether all of this lane's fellow members are running, with the same mask as its own.
    fn is_complete(&self, b: &Builder, op: &Op, mask: Value) -> Value {
        if let Some(alive) = self.alive_in_wave.filter(|_| is_for_the_wave(op)) {
            return b.eq(b.and(b.get(alive), b.not(b.ballot_of_both_warps(b.bool(true)))), 0);
        }
        let mask = if let Op::Barrier { .. } = op { b.i32(-1) } else { mask };
        let members = b.and(mask, b.get(self.alive));
        let agrees = if b.as_constant(mask).is_some() {
            b.bool(true)
        } else {
            // Each lane asks the next of its members, in a ring. If all of them agree, all are alike.
            let own = b.shl(b.i32(1), b.lane());
            let above = b.and(members, b.neg(b.shl(own, 1)));
            let next = b.lowest_lane(b.select(b.ne(above, 0), above, b.or(members, own)));
            b.eq(b.freeze(b.read_lane(mask, next)), mask)
        };
        b.eq(b.and(members, b.not(b.ballot(agrees))), 0)
    }
}
