//! What the names in a function's body mean.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Ty;
use crate::ast;
use crate::error::{Error, Result};
use crate::ir::{Block, Builder, Value, Variable};

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Register(Register),
    /// A variable in memory, and a pointer to it that is valid throughout the function.
    Memory(&'a ast::Variable, Value),
    /// A kernel's parameter, and its offset in the argument segment.
    KernelParameter(&'a ast::Variable, u32),
    Label(Block),
    BranchTargets(&'a [String]),
    CallTargets(&'a [String]),
    Prototype(&'a ast::Signature),
}

#[derive(Clone, Copy)]
pub struct Register {
    declaration: u32,
    /// The number in `%r7`.
    index: u32,
    pub ty: Ty,
    pub lanes: u32,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Symbol<'a>>,
    /// `%r<N>`: the prefix, the register and N.
    ranges: FxHashMap<&'a str, (Register, u32)>,
}

#[derive(Default)]
pub struct Names<'a> {
    scopes: Vec<Scope<'a>>,
    declarations: u32,
    /// Made on first use, since a range may declare millions of registers.
    variables: RefCell<FxHashMap<(u32, u32, u32), Variable>>,
}

impl<'a> Names<'a> {
    pub fn enter(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn leave(&mut self) {
        self.scopes.pop();
    }

    pub fn define(&mut self, name: &'a str, symbol: Symbol<'a>) -> Result<()> {
        match self.scopes.last_mut().and_then(|scope| scope.names.insert(name, symbol)) {
            Some(_) => Err(Error::invalid(format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    pub fn define_register(&mut self, declared: &'a ast::Variable) -> Result<Register> {
        if !declared.dimensions.is_empty() {
            return Err(Error::invalid("a register cannot be an array"));
        }
        self.declarations += 1;
        let (ty, lanes) = (Ty::of_register(declared.ty), declared.lanes);
        let register = Register { declaration: self.declarations, index: 0, ty, lanes };
        match (declared.count, self.scopes.last_mut()) {
            (Some(count), Some(scope)) => {
                _ = scope.ranges.insert(&declared.name, (register, count))
            }
            _ => self.define(&declared.name, Symbol::Register(register))?,
        }
        Ok(register)
    }

    pub fn find(&self, name: &str) -> Option<Symbol<'a>> {
        let digits = name.bytes().rev().take(10).take_while(u8::is_ascii_digit).count();
        let in_range = |scope: &Scope, split: usize| {
            let &(register, count) = scope.ranges.get(&name[..split])?;
            let index = name[split..].parse().ok().filter(|&index| index < count)?;
            Some(Symbol::Register(Register { index, ..register }))
        };
        self.scopes.iter().rev().find_map(|scope| {
            // A prefix may itself end in a digit.
            let ranged = (name.len() - digits..name.len()).find_map(|at| in_range(scope, at));
            scope.names.get(name).copied().or(ranged)
        })
    }

    /// The variable that holds one lane of a register.
    pub fn variable(&self, builder: &Builder, register: Register, lane: u32) -> Variable {
        let key = (register.declaration, register.index, lane);
        *self.variables.borrow_mut().entry(key).or_insert_with(|| builder.declare(register.ty.ir()))
    }
}
