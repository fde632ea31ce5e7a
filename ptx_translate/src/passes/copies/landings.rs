//! Picks the places where copies land. Landing early is always right, and they land in order.
//!
//! | A copy lands before | Because |
//! |---|---|
//! | A wait for its group, or a call, which may hold one; and a return | PTX demands it |
//! | Its own instruction runs again | That needs its registers |
//! | A stretch of work that needs the registers | A spill would wait for it too. A store in the midst of the work would stop LLVM from mixing its loads and arithmetic |
//! | A loop in which it would land | It would hold its registers in every trip |
//! | A fence, its second barrier, and a write to shared memory after its first | It would have arrived by then on NVIDIA's GPUs, so a missing wait goes unnoticed there |

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;

use super::words_of;
use crate::ir::cfg::{Cfg, Nest};
use crate::ir::{
    Block, Builder, Effects, Function, Instruction, Intrinsic, Op, Ordering, Space, Terminator,
    Value,
};
use crate::passes::Options;
use crate::passes::pressure::{self, Pressure, SPARE_WORDS};

/// So many words go out together even where registers are short.
const LEAST_WORDS: u32 = 16;
const MOST_WORDS: u32 = 64;
/// Counting stops here, and any wait then lands the copy.
const MANY_COMMITS: u32 = 8;

/// For each instruction, the copies that land just before it.
pub type Landings = SecondaryMap<Value, Vec<Value>>;

/// A copy that may be in flight, with the most that may have happened since it started.
#[derive(Clone, Copy, PartialEq)]
struct Flight {
    copy: Value,
    commits: u32,
    has_passed_barrier: bool,
}

/// Adds an instruction to each block at whose end something lands.
pub fn find(function: &mut Function, options: &Options) -> Landings {
    let cfg = Cfg::new(function);
    let (nest, pressure) = (cfg.nest(), pressure::measure(function, &cfg, options));
    let registers = pressure::limit(options).saturating_sub(SPARE_WORDS);
    let mut planner = Planner { function, cfg: &cfg, nest, pressure, registers, loops: Vec::new() };
    planner.loops = planner.nest.loops.iter().map(|blocks| planner.room_in(blocks)).collect();

    let mut at_starts = SecondaryMap::<Block, Vec<Flight>>::new();
    let (mut landings, mut at_ends) = (Landings::new(), SecondaryMap::<Block, Vec<Value>>::new());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let mut flights = at_starts[block].clone();
            for &value in &function.blocks[block].values {
                let due = planner.due_before(value, &flights);
                landings[value] = flights.drain(..due).map(|it| it.copy).collect();
                pass(function, value, &mut flights);
            }
            let due = planner.due_after(block, &flights);
            at_ends[block] = flights.drain(..due).map(|it| it.copy).collect();
            for &next in &cfg.successors[block] {
                changed |= join(&mut at_starts[next], &flights);
            }
        }
    }
    for (block, due) in at_ends.iter_mut().filter(|(_, due)| !due.is_empty()) {
        let end = Builder::new(function, block).intrinsic(Intrinsic::AwaitCopies { but: 0 }, &[]);
        landings[end] = std::mem::take(due);
    }
    landings
}

/// Takes the flights past an instruction.
fn pass(function: &Function, value: Value, flights: &mut Vec<Flight>) {
    match function[value].op {
        Op::Intrinsic(Intrinsic::CopyAsync { .. }) => {
            flights.push(Flight { copy: value, commits: 0, has_passed_barrier: false });
        }
        Op::Intrinsic(Intrinsic::CommitCopies) => {
            flights.iter_mut().for_each(|it| it.commits = MANY_COMMITS.min(it.commits + 1));
        }
        Op::Barrier { .. } => flights.iter_mut().for_each(|it| it.has_passed_barrier = true),
        _ => {}
    }
}

/// Adds the flights of another path, keeping the oldest first. Says whether anything was new.
fn join(known: &mut Vec<Flight>, others: &[Flight]) -> bool {
    let before = known.clone();
    for other in others {
        match known.iter_mut().find(|it| it.copy == other.copy) {
            Some(same) => {
                same.commits = same.commits.max(other.commits);
                same.has_passed_barrier |= other.has_passed_barrier;
            }
            None => known.push(*other),
        }
    }
    known.sort_by_key(|it| Reverse((it.commits, it.has_passed_barrier)));
    *known != before
}

/// How many flights there are up to the last that `is_due`.
fn through_last(flights: &[Flight], is_due: impl Fn(&Flight) -> bool) -> usize {
    flights.iter().rposition(is_due).map_or(0, |at| at + 1)
}

/// What an instruction means to the copies in flight.
enum Event {
    Copy {
        words: u32,
    },
    Wait {
        but: u32,
    },
    /// Whatever follows may rely on every copy.
    Ordering,
    /// A barrier, or a write to shared memory.
    Handover,
    /// A part of the computation between copies, and not of their addresses.
    Work,
}

fn event(function: &Function, value: Value) -> Option<Event> {
    let Instruction { op, args, .. } = &function[value];
    let may_be_shared = op.accesses_memory()
        && matches!(function.space_behind(args[0]), Some(Space::Shared | Space::Flat));
    Some(match *op {
        Op::Intrinsic(Intrinsic::CopyAsync { words }) => Event::Copy { words: words.into() },
        Op::Intrinsic(Intrinsic::AwaitCopies { but }) => Event::Wait { but: but.into() },
        Op::Call(_) | Op::Fence(..) => Event::Ordering,
        Op::Atomic(_, order, _) | Op::CompareExchange(order, _) if order != Ordering::Relaxed => {
            Event::Ordering
        }
        Op::Barrier { .. } => Event::Handover,
        _ if may_be_shared && op.writes_memory() => Event::Handover,
        Op::Load(_) if may_be_shared => Event::Work,
        Op::Intrinsic(it) if it.effects() == Effects::CrossLane => Event::Work,
        Op::ReadLane | Op::Collective(_) => Event::Work,
        _ => return None,
    })
}

struct Planner<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    nest: Nest,
    pressure: Pressure,
    /// What the function's values and the copies have between them.
    registers: u32,
    /// For each loop, the words that can stay in flight all through it.
    loops: Vec<u32>,
}

impl Planner<'_> {
    fn room_at(&self, value: Value) -> u32 {
        self.registers.saturating_sub(self.pressure[value]).min(MOST_WORDS)
    }

    fn room_in(&self, blocks: &[Block]) -> u32 {
        let values = blocks.iter().flat_map(|&block| &self.function.blocks[block].values);
        let room = |&value: &Value| match event(self.function, value) {
            None | Some(Event::Work) => self.room_at(value),
            Some(_) => 0,
        };
        values.map(room).min().unwrap_or(MOST_WORDS)
    }

    fn words(&self, flights: &[Flight]) -> u32 {
        flights.iter().filter_map(|it| words_of(self.function, it.copy)).sum()
    }

    /// How many of the oldest flights land before an instruction.
    fn due_before(&self, value: Value, flights: &[Flight]) -> usize {
        match event(self.function, value) {
            Some(Event::Copy { words }) => {
                let room = self.room_at(value).max(LEAST_WORDS) - words;
                let fits = |&landed: &usize| self.words(&flights[landed..]) <= room;
                let own = through_last(flights, |it| it.copy == value);
                (own..flights.len()).find(fits).unwrap_or(flights.len())
            }
            Some(Event::Wait { but: 0 } | Event::Ordering) => flights.len(),
            Some(Event::Wait { but }) => {
                through_last(flights, |it| it.commits > but || it.commits == MANY_COMMITS)
            }
            Some(Event::Handover) => through_last(flights, |it| it.has_passed_barrier),
            Some(Event::Work) if self.words(flights) > self.room_at(value) => flights.len(),
            Some(Event::Work) | None => 0,
        }
    }

    /// How many land at the end of a block.
    fn due_after(&self, block: Block, flights: &[Flight]) -> usize {
        let Planner { function, cfg, nest, .. } = self;
        if matches!(function.blocks[block].terminator, Terminator::Return | Terminator::Exit) {
            return flights.len();
        }
        let due_before = |&next: &Block| {
            let mut entered = nest.around(next).filter(|&it| !nest.contains(it, block));
            if entered.any(|it| self.words(flights) > self.loops[it]) {
                return flights.len();
            }
            // A copy under a condition makes way on both paths, or the other would keep it in flight.
            let values = &function.blocks[next].values;
            let only_copies = || {
                let is_copy =
                    |&it: &Value| matches!(event(function, it), None | Some(Event::Copy { .. }));
                cfg.predecessors[next].len() == 1 && values.iter().all(is_copy)
            };
            match !flights.is_empty() && only_copies() {
                true => through_last(flights, |it| values.contains(&it.copy)),
                false => 0,
            }
        };
        cfg.successors[block].iter().map(due_before).max().unwrap_or(0)
    }
}
