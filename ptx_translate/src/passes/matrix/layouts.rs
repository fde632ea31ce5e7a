//! Does away with changes of layout.
//!
//! - A line whose words come from shared memory is loaded whole by the lane that wants it.
//! - Sums that go from one WMMA to the next stay in its layout, even if their rows are scaled.
//! - Both hold through phis, so around loops; what changes are left then move out of the loops.
//!
//! A value in another layout belongs to other lanes. So it passes only a phi at which all lanes
//! choose alike, and changes layout only where the whole warp is running.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Addresses;
use super::control::{CONVERGE, Control};
use super::line_loads::{Loaded, load_line};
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
        addresses: Addresses::new(&control),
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
    /// One operation, done to each of the sums that are its operand with this index.
    Arithmetic(usize),
    Loads(Lines, Loaded),
    Phis,
}

struct Shortcuts<'f> {
    function: &'f mut Function,
    control: &'f Control,
    places: SecondaryMap<Value, Place>,
    addresses: Addresses<'f>,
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
            let is_for_dots =
                matches!(change.op, Op::Relayout(Relayout::Gather(lines)) if !lines.are_for_wmma());
            let is_local = self.places[change.args[0]].block == self.places[value].block
                && matches!(self.source(&change), Some(Source::Loads(..)));
            if (is_local || !is_for_dots)
                && let Some(result) = self.avoid(&change, Some(value))
            {
                self.replacements.insert(value, result);
            }
        }
        while let Some((phi, change)) = self.open_phis.pop() {
            for (edge, change) in self.on_edges(&change) {
                let avoided = self.avoid(&change, None);
                let input = avoided
                    .unwrap_or_else(|| carry_out(&Builder::new(self.function, edge), change));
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

    fn source(&mut self, change: &Instruction) -> Option<Source> {
        let (args, place) = (&change.args, self.places[change.args[0]]);
        if args.iter().any(|&arg| self.places[arg].block != place.block) {
            return None;
        }
        let (block, Control { whole, joins, .. }) = (place.block?, self.control);
        let first = self.function[args[0]].clone();
        match (&change.op, &first.op) {
            (_, Op::Phi(_)) => {
                let all = args.iter().all(|&arg| matches!(self.function[arg].op, Op::Phi(_)));
                (all && whole.contains(block) && !joins.contains(block)).then_some(Source::Phis)
            }
            (Op::Relayout(Relayout::ToWmma), Op::Extract(_)) => {
                let function = &*self.function;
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
            (Op::Relayout(Relayout::ToWmma), _) if whole.contains(block) => self.arithmetic(change),
            (&Op::Relayout(Relayout::Gather(lines)), _) => {
                let mut how = |word| Loaded::of(self.function, &mut self.addresses, word);
                let loaded = how(args[0])?;
                let fits = (loaded != Loaded::Words || whole.contains(block))
                    && args.iter().all(|&arg| self.places[arg].epoch == place.epoch)
                    && args.iter().all(|&arg| how(arg) == Some(loaded));
                fits.then_some(Source::Loads(lines, loaded))
            }
            _ => None,
        }
    }

    /// The other operands change their layout in place of the sums. That pays if each has only one
    /// value for a row, which all tiles of those rows share.
    fn arithmetic(&mut self, change: &Instruction) -> Option<Source> {
        let (function, ty) = (&*self.function, change.ty.element());
        let first = function[change.args[0]].clone();
        let is_alike = |&arg: &Value| {
            let other = &function[arg];
            *other == Instruction { args: other.args.clone(), ..first.clone() }
                && other.args.iter().all(|&operand| function[operand].ty == ty)
        };
        (first.op.is_pure() && first.ty == ty && change.args.iter().all(is_alike)).then_some(())?;
        let varies = |&index: &usize| {
            let operands = self.of_operand(change, index).args;
            let mut elements = operands.iter().enumerate();
            elements.any(|(at, &operand)| operand != operands[at & 2])
        };
        let [index] = (0..first.args.len()).filter(varies).collect::<Vec<_>>()[..] else {
            return None;
        };
        // A long chain of arithmetic would take time to follow, and registers for its operands.
        let sums = self.of_operand(change, index);
        matches!(self.function[sums.args[0]].op, Op::Phi(_) | Op::Extract(_))
            .then_some(Source::Arithmetic(index))
    }

    /// For a change whose operands are results of one operation, the same change of an operand of that.
    fn of_operand(&self, change: &Instruction, index: usize) -> Instruction {
        let operand = |&arg: &Value| uncast(self.function, self.function[arg].args[index]);
        Instruction { args: change.args.iter().map(operand).collect(), ..change.clone() }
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
    fn pays(&mut self, change: &Instruction) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![change.clone()]);
        while let Some(change) = pending.pop() {
            match self.source(&change) {
                Some(Source::Phis) if seen.insert(change.clone()) => {
                    pending.extend(self.on_edges(&change).into_iter().map(|(_, change)| change));
                }
                Some(Source::Arithmetic(index)) => pending.push(self.of_operand(&change, index)),
                Some(Source::Sums(_) | Source::Loads(..)) => return true,
                _ => {}
            }
        }
        false
    }

    /// What a load like `load` can follow and still come before `user` in its block. A whole
    /// line takes four times the registers of a word, so it is loaded late.
    fn latest_load(&self, load: Value, user: Value) -> Option<Value> {
        let (load, user) = (self.places[load], self.places[user]);
        let values = &self.function.blocks[load.block?].values;
        let is_early = |&value: &Value| {
            let place = self.places[value];
            place.epoch <= load.epoch && place < user
        };
        values[..values.partition_point(is_early)].last().copied()
    }

    /// The result of `change`, if it can be had without moving anything between lanes.
    fn avoid(&mut self, change: &Instruction, user: Option<Value>) -> Option<Value> {
        if let Some(&known) = self.known.get(change) {
            return Some(known);
        }
        let source = self.source(change).filter(|_| self.pays(change))?;
        let mut last = change.args.iter().copied().max_by_key(|&arg| self.places[arg])?;
        let user = user.filter(|&user| self.places[user].block == self.places[last].block);
        if let (Source::Loads(..), Some(user)) = (&source, user) {
            last = self.latest_load(last, user)?;
        }
        let mut operands = Vec::new();
        if let Source::Arithmetic(index) = source {
            for at in 0..self.function[last].args.len() {
                let change = self.of_operand(change, at);
                operands.push(if at == index {
                    Ok(self.avoid(&change, None)?)
                } else {
                    Err(change)
                });
            }
        }
        let b = Builder::new(self.function, self.scratch);
        let result = match source {
            Source::Sums(sums) => sums,
            Source::Arithmetic(_) => {
                let changed =
                    |it: Result<_, _>| b.elements(it.unwrap_or_else(|it| carry_out(&b, it)));
                let operands: Vec<_> = operands.into_iter().map(changed).collect();
                let element = |at: usize| {
                    let args = operands.iter().map(|operand| operand[at]).collect();
                    b.append(Instruction { args, ..b.definition(last) })
                };
                b.vector(&(0..change.ty.lanes() as usize).map(element).collect::<Vec<_>>())
            }
            Source::Loads(lines, loaded) => {
                b.converge_warp();
                let words = [change.args[0], change.args[1]];
                load_line(&b, &mut self.addresses, lines, loaded, words)
            }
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

/// Builds a change after all, from operands that have lost their casts.
fn carry_out(b: &Builder, change: Instruction) -> Value {
    b.converge_warp();
    let args = change.args.iter().map(|&arg| b.bitcast(arg, word_of(change.ty))).collect();
    b.append(Instruction { args, ..change })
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
