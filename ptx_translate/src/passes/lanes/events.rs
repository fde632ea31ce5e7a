//! The instructions by which the lanes of a warp depend on each other.

use crate::ir::{
    Barrier, Block, Collective, Flags, Function, Instruction, Intrinsic, Op, Space, Value,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    None,
    /// A collective or a barrier, whose members may come to it in different places.
    Meeting(Value),
    /// An instruction that the whole warp runs as one: an `.aligned` one, or a shuffle from before
    /// Volta, whose programs count on lockstep.
    Aligned,
}

impl Event {
    pub fn of(function: &Function, value: Value) -> Event {
        match function[value].op {
            Op::Collective(Collective::Converge)
            | Op::Barrier { aligned: true, .. }
            | Op::Intrinsic(Intrinsic::Mfma { .. })
            | Op::ReadLane => Event::Aligned,
            Op::Collective(_) | Op::Barrier { .. } => Event::Meeting(value),
            _ => Event::None,
        }
    }

    /// The event that a block starts with.
    pub fn at(function: &Function, block: Block) -> Event {
        function.blocks[block].values.first().map_or(Event::None, |&it| Event::of(function, it))
    }

    pub fn meeting(self) -> Option<Value> {
        if let Event::Meeting(value) = self { Some(value) } else { None }
    }
}

/// Starts a block at each event. Aligned ones that follow each other share a block.
pub fn split(function: &mut Function) {
    function.rewrite(|b, value, _| {
        let event = Event::of(&b.function(), value);
        let follows = event == Event::at(&b.function(), b.current_block());
        if event != Event::None && !follows {
            let next = b.new_block();
            b.jump(next);
            b.switch_to(next);
        }
        None
    });
}

/// A collective's members, unless the whole warp takes part.
pub fn member_mask(function: &Function, meeting: Value) -> Option<Value> {
    let Instruction { op, args, .. } = &function[meeting];
    let is_full = function.constant(args[0]) == Some(u32::MAX.into());
    (matches!(op, Op::Collective(_)) && !is_full).then_some(args[0])
}

/// Where a wave holds two warps, whether this is the hardware's barrier, to which both must come as one.
pub fn is_for_the_wave(op: &Op) -> bool {
    matches!(op, Op::Barrier { kind: Barrier::Sync | Barrier::Count, .. })
}

/// Whether another thread could see what this instruction writes. Any store can end a wait.
pub fn writes(function: &Function, value: Value) -> bool {
    let Instruction { op, args, flags, .. } = &function[value];
    match op {
        Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(..) => {
            !flags.contains(Flags::WAIT_FREE)
                && function.space_behind(args[0]) != Some(Space::Private)
        }
        _ => matches!(op, Op::Call(_) | Op::Barrier { kind: Barrier::Enter, .. }),
    }
}
