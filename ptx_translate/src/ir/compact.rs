//! Renumbers a function's blocks and values in the order in which passes walk them.
//!
//! Three in four of the values that lowering makes only read or write a register. Once they are
//! gone, a large kernel's passes would spend their time on cache misses in the gaps.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::{Block, BlockData, Function, Instruction, Op, Terminator, Type, Value, cfg};

impl Function {
    /// Does nothing unless there is much to gain. No phi may name an unreachable block.
    pub fn compact(&mut self) {
        let used =
            self.floating.len() + self.blocks.values().map(|it| it.values.len()).sum::<usize>();
        if self.values.len() < used + used / 2 {
            return;
        }
        let (order, mut blocks) =
            (cfg::reverse_postorder(self), PrimaryMap::<Block, BlockData>::new());
        let mut new_block = SecondaryMap::with_default(Self::ENTRY);
        for block in order {
            new_block[block] = blocks.push(std::mem::take(&mut self.blocks[block]));
        }

        let mut values = PrimaryMap::<Value, Instruction>::with_capacity(2 * used);
        let mut new_value = SecondaryMap::<Value, Option<Value>>::new();
        new_value.resize(self.values.len());
        let mut floating: Vec<_> = self.floating.values_mut().collect();
        floating.sort_unstable();
        for value in floating.into_iter().chain(blocks.values_mut().flat_map(|it| &mut it.values)) {
            let vacant = Instruction::new(Op::Undefined, Type::VOID, &[]);
            let moved = values.push(std::mem::replace(&mut self.values[*value], vacant));
            new_value[std::mem::replace(value, moved)] = Some(moved);
        }

        let renumber = |value: &mut Value| {
            *value = new_value[*value].expect("operands are placed or floating")
        };
        for Instruction { op, args, .. } in values.values_mut() {
            args.iter_mut().for_each(renumber);
            if let Op::Phi(sources) = op {
                sources.iter_mut().for_each(|source| *source = new_block[*source]);
            }
        }
        for terminator in blocks.values_mut().map(|block| &mut block.terminator) {
            terminator.successors_mut().iter_mut().for_each(|next| *next = new_block[*next]);
            if let Terminator::Branch(condition, _) = terminator {
                renumber(condition);
            }
        }
        (self.blocks, self.values) = (blocks, values);
    }
}
