//! Tells the kernels that may wait for another kernel, or for the host, from those that end by
//! themselves.
//!
//! To wait, a thread must look at global memory again and again, in a way that sees others' writes.
//! A false alarm costs only a hardware queue, so it is enough to find such a look in a loop.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::SERVICES_UNIT;
use crate::abi::KernelInput;
use crate::ast::{Function, Instruction, Operand, Statement};

impl KernelInput {
    /// Whether the kernel may run until something outside its grid has written to memory.
    pub fn polls(&self) -> bool {
        let functions = self.functions.values().map(|callee| &callee.function);
        let own = functions.filter(|function| function.span.unit != SERVICES_UNIT);
        let bodies: Vec<_> = own.chain([&self.kernel]).map(Body::of).collect();
        let a_callee_looks = bodies.iter().any(|body| !body.is_kernel && body.has(Body::looks));
        bodies.iter().any(|body| {
            // A function that calls may be called by its callee.
            let repeats_a_call =
                if body.is_kernel { body.repeats(Body::calls) } else { body.has(Body::calls) };
            body.repeats(Body::looks) || (a_callee_looks && repeats_a_call)
        })
    }
}

#[derive(Default)]
struct Body<'a> {
    is_kernel: bool,
    instructions: Vec<&'a Instruction>,
    /// From each backward branch's target to the branch, in order and joined where they overlap.
    /// Every cycle lies in one of them.
    loops: Vec<Range<usize>>,
    /// How often each name is an operand.
    mentions: FxHashMap<&'a str, u32>,
    /// The labels passed so far, in each open block.
    labels: Vec<FxHashMap<&'a str, usize>>,
}

impl<'a> Body<'a> {
    fn of(function: &'a Function) -> Self {
        let mut body = Self { is_kernel: function.is_kernel, ..Self::default() };
        body.add_block(function.body.as_deref().unwrap_or_default());
        body
    }

    fn add_block(&mut self, statements: &'a [Statement]) {
        let depth = self.labels.len();
        self.labels.push(FxHashMap::default());
        for statement in statements {
            match statement {
                Statement::Label(name, _) => {
                    self.labels[depth].insert(name, self.instructions.len());
                }
                Statement::Instruction(instruction) => self.add(instruction),
                Statement::Block(inner) => self.add_block(inner),
                _ => {}
            }
        }
        self.labels.pop();
    }

    fn add(&mut self, instruction: &'a Instruction) {
        self.instructions.push(instruction);
        instruction.operands.iter().for_each(|operand| self.mention(operand));
        let target = match (instruction.opcode.as_str(), instruction.operands.first()) {
            ("bra", Some(Operand::Name(label))) => {
                self.labels.iter().rev().find_map(|passed| passed.get(label.as_str())).copied()
            }
            ("brx", _) => Some(0),
            _ => None,
        };
        if let Some(mut start) = target {
            while let Some(earlier) = self.loops.pop_if(|earlier| earlier.end > start) {
                start = start.min(earlier.start);
            }
            self.loops.push(start..self.instructions.len());
        }
    }

    fn mention(&mut self, operand: &'a Operand) {
        match operand {
            Operand::Name(name)
            | Operand::Component(name, _)
            | Operand::Offset(name, _)
            | Operand::Address { base: Some(name), .. } => {
                *self.mentions.entry(name).or_default() += 1;
            }
            Operand::Tuple(parts) | Operand::Vector(parts) | Operand::List(parts) => {
                parts.iter().for_each(|part| self.mention(part));
            }
            Operand::Element(_, inner) | Operand::Not(inner) | Operand::Negate(inner) => {
                self.mention(inner);
            }
            _ => {}
        }
    }

    fn has(&self, test: fn(&Self, &Instruction) -> bool) -> bool {
        self.instructions.iter().any(|instruction| test(self, instruction))
    }

    fn repeats(&self, test: fn(&Self, &Instruction) -> bool) -> bool {
        let mut repeated = self.loops.iter().flat_map(|range| &self.instructions[range.clone()]);
        repeated.any(|instruction| test(self, instruction))
    }

    fn calls(&self, instruction: &Instruction) -> bool {
        instruction.opcode == "call"
    }

    /// Whether it can see what others write to global memory, or lets a plain load see that.
    fn looks(&self, instruction: &Instruction) -> bool {
        const FRESH: [&str; 6] = ["volatile", "relaxed", "acquire", "mmio", "cv", "cg"];
        let is_shared = instruction.modifiers.iter().any(|word| word.starts_with("shared"));
        match (instruction.opcode.as_str(), instruction.operands.first()) {
            _ if is_shared => false,
            ("ld", _) => FRESH.iter().any(|word| instruction.has(word)),
            // nvcc writes `atom` even where nothing reads the result.
            ("atom", Some(Operand::Name(result))) => self.mentions[result.as_str()] > 1,
            ("atom", result) => result != Some(&Operand::Sink),
            ("membar" | "fence" | "nanosleep", _) => true,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::link::Index;

    fn polls(callee: &str, kernel: &str) -> bool {
        let text = format!(
            ".version 8.0\n.target sm_80\n.address_size 64\n\
             .func f() {{ {callee} }}\n.entry k() {{ {kernel} }}"
        );
        let texts = [text.as_bytes()];
        Index::build(&texts).unwrap().extract(&texts, "k").unwrap().polls()
    }

    #[test]
    fn a_fresh_look_at_global_memory_in_a_loop_is_polling() {
        for (callee, kernel) in [
            ("", "L: ld.volatile.u32 v, [a]; @p bra L;"),
            ("", "L: { ld.acquire.gpu.global.u32 v, [a]; @p bra L; }"),
            ("", "L: atom.cas.b32 v, [a], 0, 1; setp.ne.u32 p, v, 0; @p bra L;"),
            ("", "L: membar.gl; ld.u32 v, [a]; @p bra L;"),
            ("", "bra B; A: ld.cv.u32 v, [a]; B: @p ret; C: @q bra A; bra C;"),
            ("ld.volatile.u32 v, [a];", "L: call f; @p bra L;"),
            ("ld.volatile.u32 v, [a]; @p call f;", "call f;"),
        ] {
            assert!(polls(callee, kernel), "{callee} / {kernel}");
        }
        for (callee, kernel) in [
            ("", "ld.volatile.u32 v, [a]; L: ld.global.u32 v, [a]; @p bra L; membar.gl;"),
            ("", "L: ld.volatile.shared.u32 v, [a]; @p bra L;"),
            ("", "L: atom.add.u32 v, [a], 1; @p bra L;"),
            ("", "{ @p bra L; L: } ld.volatile.u32 v, [a]; { @p bra L; L: }"),
            ("ld.volatile.u32 v, [a];", "call f; L: @p bra L;"),
        ] {
            assert!(!polls(callee, kernel), "{callee} / {kernel}");
        }
    }
}
