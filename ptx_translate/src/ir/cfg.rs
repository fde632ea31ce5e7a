//! The control-flow graph: orders, predecessors, dominators and cycles.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Block, BlockData, Function, Terminator};

pub type Edges = SecondaryMap<Block, SmallVec<[Block; 2]>>;

/// The reachable blocks, each before its successors except along back edges.
pub fn reverse_postorder(function: &Function) -> Vec<Block> {
    order_from(Function::ENTRY, |block| function.blocks[block].terminator.successors())
}

fn order_from<'a>(root: Block, successors: impl Fn(Block) -> &'a [Block]) -> Vec<Block> {
    let mut seen = EntitySet::new();
    let mut order = Vec::new();
    let mut stack = vec![(root, successors(root).iter().rev())];
    seen.insert(root);
    while let Some((block, remaining)) = stack.last_mut() {
        match remaining.next() {
            Some(&next) if seen.insert(next) => stack.push((next, successors(next).iter().rev())),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The reachable part of a function's graph.
pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<Block>,
    pub predecessors: Edges,
    pub successors: Edges,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let order = reverse_postorder(function);
        let (mut predecessors, mut successors) = (Edges::new(), Edges::new());
        for &block in &order {
            for &successor in function.blocks[block].terminator.successors() {
                predecessors[successor].push(block);
                successors[block].push(successor);
            }
        }
        Cfg { order, predecessors, successors }
    }

    /// The part of any graph on blocks that can be reached from the entry block.
    pub fn from_edges(successors: Edges) -> Self {
        let order = order_from(Function::ENTRY, |block| &successors[block]);
        let mut predecessors = Edges::new();
        for &block in &order {
            successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        Cfg { order, predecessors, successors }
    }

    /// The graph without the blocks that lead straight to the failure of the launch. A block that
    /// polls might not get there.
    pub fn without_failures(mut self, function: &Function) -> Self {
        let all = || self.order.iter().copied();
        let can_end = self.leading_to(all().filter(|&it| self.successors[it].is_empty()), |_| true);
        let ends_well = |block: Block| {
            let BlockData { values, terminator } = &function.blocks[block];
            matches!(terminator, Terminator::Return | Terminator::Exit)
                || values.iter().any(|&value| function[value].is_poll())
        };
        let survives =
            self.leading_to(all().filter(|&it| ends_well(it) || !can_end.contains(it)), |_| true);
        if survives.contains(Function::ENTRY) {
            self.order.retain(|&block| survives.contains(block));
            self.successors.values_mut().for_each(|to| to.retain(|to| survives.contains(*to)));
        }
        self
    }

    pub fn dominators(&self) -> Dominators {
        Dominators::new(&self.order, &self.predecessors)
    }

    /// Post-dominators, rooted at an imaginary block that follows every block for which `is_end`
    /// holds. Blocks that reach no such block are left out.
    pub fn post_dominators(&self, is_end: impl Fn(Block) -> bool) -> Dominators {
        // Past the blocks that `without_failures` has left out too, which keep their predecessors.
        let end = Block::new(self.predecessors.keys().count().max(1));
        let (mut into, mut out_of) = (self.predecessors.clone(), self.successors.clone());
        for &block in self.order.iter().filter(|&&block| is_end(block)) {
            into[end].push(block);
            out_of[block].push(end);
        }
        Dominators::new(&order_from(end, |block| &into[block]), &out_of)
    }

    /// The blocks that can be reached from `start`, going on only from those that `passes` allows.
    pub fn reach(&self, start: Block, passes: impl Fn(Block) -> bool) -> FxHashSet<Block> {
        let (mut reached, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some(block) = pending.pop() {
            if reached.insert(block) && passes(block) {
                pending.extend(&self.successors[block]);
            }
        }
        reached
    }

    /// The `ends`, and the blocks that lead to one, as far back as `passes` allows.
    pub fn leading_to(
        &self,
        ends: impl IntoIterator<Item = Block>,
        passes: impl Fn(Block) -> bool,
    ) -> EntitySet<Block> {
        let (mut reached, mut pending) = (EntitySet::new(), Vec::from_iter(ends));
        while let Some(block) = pending.pop() {
            if reached.insert(block) {
                pending.extend(self.predecessors[block].iter().filter(|&&from| passes(from)));
            }
        }
        reached
    }

    pub fn nest(&self) -> Nest {
        let (loops, mut innermost, mut parents) = (self.loops(), SecondaryMap::new(), Vec::new());
        for (index, blocks) in loops.iter().enumerate() {
            parents.push(innermost[blocks[0]]);
            blocks.iter().for_each(|&block| innermost[block] = Some(index));
        }
        Nest { loops, innermost, parents }
    }

    /// Every loop, nested and irreducible ones too, as its blocks with the header first. Outer loops
    /// come before those in them, which are the cycles that pass none of their entries.
    pub fn loops(&self) -> Vec<Vec<Block>> {
        let mut loops = self.cycles(&self.order);
        let mut next = 0;
        while let Some(outer) = loops.get(next) {
            let body: FxHashSet<_> = outer.iter().collect();
            let is_entry =
                |at: Block| self.predecessors[at].iter().any(|from| !body.contains(from));
            let inner =
                self.cycles(&Vec::from_iter(outer.iter().copied().filter(|&it| !is_entry(it))));
            loops.extend(inner);
            next += 1;
        }
        loops
    }

    /// The strongly connected components of the graph on `blocks` that hold a cycle, each in the
    /// order of `blocks`.
    fn cycles(&self, blocks: &[Block]) -> Vec<Vec<Block>> {
        let position: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let neighbours = |edges: &Edges, at: usize| -> SmallVec<[usize; 2]> {
            edges[blocks[at]].iter().filter_map(|block| position.get(block).copied()).collect()
        };
        // Kosaraju: finish order on the graph, then flood the reversed graph.
        let mut seen = vec![false; blocks.len()];
        let mut finished = Vec::new();
        let mut stack: Vec<_> = (0..blocks.len()).rev().map(|at| (at, false)).collect();
        while let Some((at, done)) = stack.pop() {
            if done {
                finished.push(at);
            } else if !std::mem::replace(&mut seen[at], true) {
                stack.push((at, true));
                stack.extend(neighbours(&self.successors, at).into_iter().map(|to| (to, false)));
            }
        }
        let mut cycles = Vec::new();
        for &root in finished.iter().rev() {
            let (mut component, mut stack) = (Vec::new(), vec![root]);
            while let Some(at) = stack.pop() {
                if std::mem::replace(&mut seen[at], false) {
                    component.push(at);
                    stack.extend(neighbours(&self.predecessors, at));
                }
            }
            if component.len() > 1
                || component.len() == 1 && self.successors[blocks[root]].contains(&blocks[root])
            {
                component.sort_unstable();
                cycles.push(component.into_iter().map(|at| blocks[at]).collect());
            }
        }
        cycles
    }
}

/// How loops lie in each other. A loop is known by its index.
pub struct Nest {
    /// As [`Cfg::loops`] gives them.
    pub loops: Vec<Vec<Block>>,
    innermost: SecondaryMap<Block, Option<usize>>,
    parents: Vec<Option<usize>>,
}

impl Nest {
    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&index| self.parents[index])
    }

    pub fn contains(&self, index: usize, block: Block) -> bool {
        self.around(block).any(|holder| holder == index)
    }
}

/// A dominator tree.
pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    pub children: Edges,
    /// Each block's place in a preorder walk of the tree, and the place after its last descendant.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    /// Cooper, Harvey and Kennedy's iteration over a reverse postorder.
    fn new(order: &[Block], predecessors: &Edges) -> Self {
        let mut number = SecondaryMap::<Block, Option<usize>>::new();
        order.iter().enumerate().for_each(|(at, &block)| number[block] = Some(at));
        let mut above = vec![usize::MAX; order.len()];
        above[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (at, &block) in order.iter().enumerate().skip(1) {
                // Last first, or a block that ends many early exits climbs the tree for each.
                let known = predecessors[block].iter().rev().filter_map(|&source| number[source]);
                let common = known.filter(|&at| above[at] != usize::MAX).reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = above[a] } else { b = above[b] }
                    }
                    a
                });
                let common = common.unwrap_or(usize::MAX);
                changed |= std::mem::replace(&mut above[at], common) != common;
            }
        }
        let mut size = vec![1; order.len()];
        for at in (1..order.len()).rev() {
            size[above[at]] += size[at];
        }
        let mut tree = Dominators {
            parent: SecondaryMap::new(),
            children: Edges::new(),
            span: SecondaryMap::new(),
        };
        let mut next_free = vec![1; order.len()];
        tree.span[order[0]] = (0, size[0]);
        for (at, &block) in order.iter().enumerate().skip(1) {
            let start = next_free[above[at]];
            next_free[above[at]] += size[at];
            next_free[at] = start + 1;
            tree.span[block] = (start, start + size[at]);
            tree.parent[block] = Some(order[above[at]]);
            tree.children[order[above[at]]].push(block);
        }
        tree
    }

    /// The immediate dominator; `None` for the root and for blocks outside the tree.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// A block's place in a preorder walk of the tree.
    pub fn preorder(&self, block: Block) -> u32 {
        self.span[block].0
    }

    /// Whether every path from the root to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let ((start, end), (at, after)) = (self.span[a], self.span[b]);
        after != 0 && (start..end).contains(&at)
    }
}
