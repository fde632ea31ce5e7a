//! Builds variables and control flow.

use crate::ir::*;

impl Builder<'_> {
    /// A new variable, which holds `initial` from here on.
    pub fn variable(&self, initial: Value) -> Variable {
        let variable = self.declare(self.type_of(initial));
        self.set(variable, initial);
        variable
    }

    pub fn declare(&self, ty: Type) -> Variable {
        self.function_mut().variables.push(ty)
    }

    pub fn get(&self, variable: Variable) -> Value {
        let ty = self.function().variables[variable];
        self.push(Op::Get(variable), ty, &[])
    }

    pub fn set(&self, variable: Variable, value: impl Operand) {
        let ty = self.function().variables[variable];
        self.push(Op::Set(variable), Type::VOID, &[value.value(self, ty)]);
    }

    pub fn new_block(&self) -> Block {
        self.function_mut().blocks.push(BlockData::default())
    }

    pub fn current_block(&self) -> Block {
        self.block.get()
    }

    pub fn switch_to(&self, block: Block) {
        self.block.set(block);
    }

    /// Ends the current block. What is built before the next `switch_to` is unreachable.
    pub fn terminate(&self, terminator: Terminator) {
        self.function_mut().blocks[self.block.get()].terminator = terminator;
        self.switch_to(self.new_block());
    }

    pub fn jump(&self, target: Block) {
        self.terminate(Terminator::Jump(target));
    }

    pub fn branch(&self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Terminator::Branch(condition, [if_true, if_false]));
    }

    /// Ends the thread.
    pub fn exit(&self) {
        self.terminate(Terminator::Exit);
    }

    /// Runs what `body` builds only where `condition` holds.
    pub fn when<T>(&self, condition: Value, body: impl FnOnce() -> T) -> T {
        let (inside, after) = (self.new_block(), self.new_block());
        self.branch(condition, inside, after);
        self.switch_to(inside);
        let result = body();
        self.jump(after);
        self.switch_to(after);
        result
    }

    /// Runs what `body` builds, and again for as long as the condition that it gives holds.
    pub fn repeat(&self, body: impl FnOnce() -> Value) {
        let (head, after) = (self.new_block(), self.new_block());
        self.jump(head);
        self.switch_to(head);
        self.branch(body(), head, after);
        self.switch_to(after);
    }
}
