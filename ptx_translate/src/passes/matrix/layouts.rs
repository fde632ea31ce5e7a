//! Does away with changes of layout.
//!
//! - A line whose words come from `ldmatrix` is loaded whole by the lane that wants it.
//! - Sums that go from one WMMA to the next stay in its layout.
//! - Both hold through phis, so around loops; what changes are left then move out of the loops.
//!
//! A value in another layout belongs to other lanes. So it passes only a phi at which all lanes
//! choose alike, and changes layout only where the whole warp is running.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::{CONVERGE, Control};
use super::line_loads::load_line;
use super::{contains, uncast};
use crate::ir::cfg::Cfg;
use crate::ir::mma::{Lines, Relayout, word_of};
use crate::ir::{
    Block, BlockData, Builder, Function, Instruction, Op, Replacements, Terminator, Value,
};
use crate::passes::{Options, dead_code};

pub fn run(kernel: &mut Function, options: &Options) {
    if !contains(kernel, |op| matches!(op, Op::Relayout(_))) {
        return;
    }
    split_edges(kernel);
    let control = Control::new(kernel, options);
    let mut shortcuts = Shortcuts {
        places: places(kernel),
        scratch: kernel.blocks.push(BlockData::default()),
        function: kernel,
        control: &control,
        known: FxHashMap::default(),
        open_phis: Vec::new(),
        after: SecondaryMap::new(),
        replacements: Replacements::default(),
    };
    shortcuts.run();
    dead_code::run(kernel);
    leave_loops(kernel, &control);
}

/// Gives each way from a branch to a phi a block of its own, for what only that way needs.
fn split_edges(function: &mut Function) {
    for block in function.blocks.keys() {
        let Terminator::Branch(_, targets) = function.blocks[block].terminator else { continue };
        for (side, target) in targets.into_iter().enumerate() {
            let phis: Vec<_> = function.phis(target).copied().collect();
            if phis.is_empty() {
                continue;
            }
            let terminator = Terminator::Jump(target);
            let edge = function.blocks.push(BlockData { values: Vec::new(), terminator });
            function.blocks[block].terminator.successors_mut()[side] = edge;
            for phi in phis {
                let Op::Phi(sources) = &mut function[phi].op else { continue };
                sources.iter_mut().filter(|it| **it == block).take(1).for_each(|it| *it = edge);
            }
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    block: Option<Block>,
    /// Memory is the same for all of a block's values that have the same number here.
    epoch: u32,
    index: usize,
}

fn places(function: &Function) -> SecondaryMap<Value, Place> {
    let mut places = SecondaryMap::new();
    for (block, data) in &function.blocks {
        let mut epoch = 0;
        for (index, &value) in data.values.iter().enumerate() {
            epoch += u32::from(function[value].op.has_effects() && function[value].op != CONVERGE);
            places[value] = Place { block: Some(block), epoch, index };
        }
    }
    places
}

/// What the operands of a change of layout are, where that offers a way around it.
enum Source {
    /// The elements of these sums of WMMA's.
    Sums(Value),
    Loads(Lines),
    Phis,
}

struct Shortcuts<'f> {
    function: &'f mut Function,
    control: &'f Control,
    places: SecondaryMap<Value, Place>,
    /// The result of each change that has been avoided.
    known: FxHashMap<Instruction, Value>,
    /// New phis that still lack their inputs, each with the change that it stands for.
    open_phis: Vec<(Value, Instruction)>,
    /// New instructions are built in `scratch`, and go after an old one.
    scratch: Block,
    after: SecondaryMap<Value, Vec<Value>>,
    replacements: Replacements,
}

impl Shortcuts<'_> {
    fn run(&mut self) {
        for value in self.function.placed().collect::<Vec<_>>() {
            let Op::Relayout(Relayout::Gather(_) | Relayout::ToWmma) = self.function[value].op
            else {
                continue;
            };
            let mut change = self.function[value].clone();
            change.args.iter_mut().for_each(|arg| *arg = uncast(self.function, *arg));
            // Lines for dot instructions take four or eight times the registers: they stay local.
            let is_for_dots = matches!(
                change.op,
                Op::Relayout(Relayout::Gather(Lines::OwnRow | Lines::OwnColumn { .. }))
            );
            let is_local = self.places[change.args[0]].block == self.places[value].block
                && matches!(self.source(&change), Some(Source::Loads(_)));
            if (is_local || !is_for_dots)
                && let Some(result) = self.avoid(&change)
            {
                self.replacements.insert(value, result);
            }
        }
        while let Some((phi, change)) = self.open_phis.pop() {
            for (edge, change) in self.on_edges(&change) {
                let input = self.avoid(&change).unwrap_or_else(|| {
                    let b = Builder::new(self.function, edge);
                    b.converge_warp();
                    let ty = word_of(change.ty);
                    let args = change.args.iter().map(|&arg| b.bitcast(arg, ty)).collect();
                    b.append(Instruction { args, ..change })
                });
                self.function.add_phi_input(phi, edge, input);
            }
        }
        for block in self.function.blocks.keys() {
            let old = std::mem::take(&mut self.function.blocks[block].values);
            let with_new = |value| std::iter::once(value).chain(self.after[value].iter().copied());
            let mut values: Vec<_> = old.into_iter().flat_map(with_new).collect();
            values.sort_by_key(|&value| !matches!(self.function[value].op, Op::Phi(_)));
            self.function.blocks[block].values = values;
        }
        self.function.replace(&self.replacements);
    }

    fn source(&self, change: &Instruction) -> Option<Source> {
        let (function, args) = (&*self.function, &change.args);
        let (first, place) = (&function[args[0]], self.places[args[0]]);
        match (&change.op, &first.op) {
            (Op::Relayout(Relayout::ToWmma), Op::Extract(_)) => {
                let whole = &function[first.args[0]];
                let is_part = |(&arg, at)| {
                    function[arg].op == Op::Extract(at) && function[arg].args == first.args
                };
                let fits = whole.op == Op::Relayout(Relayout::ToPtx)
                    && function[whole.args[0]].ty == change.ty
                    && whole.ty.lanes() == args.len() as u32
                    && args.iter().zip(0..).all(is_part);
                fits.then(|| Source::Sums(whole.args[0]))
            }
            (&Op::Relayout(Relayout::Gather(lines)), &Op::MatrixWord { transposed, .. }) => {
                let far = self.places[args[1]];
                let fits = matches!(function[args[1]].op,
                        Op::MatrixWord { transposed: too, .. } if too == transposed)
                    && (far.block, far.epoch) == (place.block, place.epoch)
                    // A column takes eight loads, which pay only if they serve two words.
                    && !(transposed && args[0] == args[1]);
                fits.then_some(Source::Loads(lines))
            }
            (_, Op::Phi(_)) => {
                let is_beside = |&arg: &Value| {
                    matches!(function[arg].op, Op::Phi(_)) && self.places[arg].block == place.block
                };
                let (block, Control { whole, joins }) = (place.block?, self.control);
                let fits = whole.contains(block) && !joins.contains(block);
                (fits && args.iter().all(is_beside)).then_some(Source::Phis)
            }
            _ => None,
        }
    }

    /// For a change whose operands are phis, the same change on each way into their block.
    fn on_edges(&self, change: &Instruction) -> Vec<(Block, Instruction)> {
        let inputs = |phi: Value| {
            let Instruction { op, args, .. } = &self.function[phi];
            let sources = if let Op::Phi(sources) = op { &sources[..] } else { &[] };
            sources.iter().copied().zip(args.iter().map(|&arg| uncast(self.function, arg)))
        };
        let on_edge = |(edge, _)| {
            let input = |&phi: &Value| Some(inputs(phi).find(|input| input.0 == edge)?.1);
            let args = change.args.iter().filter_map(input).collect();
            (edge, Instruction { args, ..change.clone() })
        };
        inputs(change.args[0]).map(on_edge).collect()
    }

    /// Whether some way back through phis ends where the change can be avoided.
    fn pays(&self, change: &Instruction) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![change.clone()]);
        while let Some(change) = pending.pop() {
            match self.source(&change) {
                Some(Source::Phis) if seen.insert(change.clone()) => {
                    pending.extend(self.on_edges(&change).into_iter().map(|(_, change)| change));
                }
                Some(Source::Sums(_) | Source::Loads(_)) => return true,
                _ => {}
            }
        }
        false
    }

    /// The result of `change`, if it can be had without moving anything between lanes.
    fn avoid(&mut self, change: &Instruction) -> Option<Value> {
        if let Some(&known) = self.known.get(change) {
            return Some(known);
        }
        let source = self.source(change).filter(|_| self.pays(change))?;
        let last = change.args.iter().copied().max_by_key(|&arg| self.places[arg])?;
        let b = Builder::new(self.function, self.scratch);
        let result = match source {
            Source::Sums(sums) => sums,
            Source::Loads(lines) => load_line(&b, lines, [change.args[0], change.args[1]]),
            Source::Phis => {
                let phi = b.push(Op::Phi(Vec::new()), change.ty, &[]);
                self.open_phis.push((phi, change.clone()));
                if change.op == Op::Relayout(Relayout::ToWmma) {
                    // The old phis would keep the change alive within the loop.
                    b.converge_warp();
                    let ty = word_of(change.ty).vector(change.args.len() as u32);
                    let elements = b.elements(b.push(Op::Relayout(Relayout::ToPtx), ty, &[phi]));
                    for (&old, new) in change.args.iter().zip(elements) {
                        self.replacements.insert(old, b.bitcast(new, b.type_of(old)));
                    }
                }
                phi
            }
        };
        self.after[last].append(&mut self.function.blocks[self.scratch].values);
        self.known.insert(change.clone(), result);
        Some(result)
    }
}

/// Moves each change to PTX's layout towards its uses, as far as that takes it out of loops.
fn leave_loops(function: &mut Function, control: &Control) {
    let cfg = Cfg::new(function);
    let (dominators, places) = (cfg.dominators(), places(function));
    let mut depths = SecondaryMap::<Block, u32>::new();
    cfg.loops().into_iter().flatten().for_each(|block| depths[block] += 1);
    // Of the blocks on the way to a use, the earliest in the fewest loops.
    let best_block = |home: Block, used_in: Block| {
        let way = std::iter::successors(Some(used_in), |&block| dominators.parent(block));
        let way = way.take_while(|&block| block != home).filter(|&it| control.whole.contains(it));
        way.max_by_key(|&block| std::cmp::Reverse(depths[block]))
            .filter(|&block| depths[block] < depths[home])
    };

    let mut copies = FxHashMap::<(Value, Block), Vec<Value>>::default();
    let mut new = SecondaryMap::<Block, Vec<Value>>::new();
    let scratch = function.blocks.push(BlockData::default());
    for user in function.placed().collect::<Vec<_>>() {
        let Instruction { op, args, .. } = function[user].clone();
        for (at, arg) in args.into_iter().enumerate() {
            let element = function[uncast(function, arg)].clone();
            let (Op::Extract(index), Some(&change)) = (element.op, element.args.first()) else {
                continue;
            };
            if function[change].op != Op::Relayout(Relayout::ToPtx) {
                continue;
            }
            let used_in = if let Op::Phi(from) = &op { Some(from[at]) } else { places[user].block };
            let ends = places[change].block.zip(used_in);
            let Some(block) = ends.and_then(|(home, used_in)| best_block(home, used_in)) else {
                continue;
            };
            let b = Builder::new(function, scratch);
            let elements = copies.entry((change, block)).or_insert_with(|| {
                b.converge_warp();
                b.elements(b.append(b.definition(change)))
            });
            let copy = b.bitcast(elements[index as usize], b.type_of(arg));
            function[user].args[at] = copy;
            new[block].append(&mut function.blocks[scratch].values);
        }
    }
    for (block, values) in new.iter() {
        let phis = function.phis(block).count();
        function.blocks[block].values.splice(phis..phis, values.iter().copied());
    }
    dead_code::run(function);
}
