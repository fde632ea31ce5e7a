//! One instruction being lowered: its modifiers, and a builder placed where it goes.
//!
//! A lowering takes the modifiers and operands that it understands. Any that it leaves is an error,
//! so that no modifier is ever ignored by accident.

use std::cell::Cell;
use std::ops::Deref;

use super::{Context, Lowering, Ty};
use crate::ast;
use crate::error::{Error, Result};
use crate::ir::Builder;
use crate::target::Target;

pub struct Instr<'a, 'f> {
    pub ast: &'a ast::Instruction,
    pub(super) function: &'a Lowering<'a, 'f>,
    taken_modifiers: Cell<u64>,
    taken_operands: Cell<usize>,
}

impl<'f> Deref for Instr<'_, 'f> {
    type Target = Builder<'f>;

    fn deref(&self) -> &Builder<'f> {
        self.function.builder
    }
}

impl<'a, 'f> Instr<'a, 'f> {
    pub(super) fn new(ast: &'a ast::Instruction, function: &'a Lowering<'a, 'f>) -> Result<Self> {
        if ast.modifiers.len() > u64::BITS as usize {
            return Err(Error::invalid("too many modifiers"));
        }
        Ok(Instr { ast, function, taken_modifiers: Cell::new(0), taken_operands: Cell::new(0) })
    }

    pub(super) fn context(&self) -> &'a Context<'a> {
        self.function.context
    }

    pub fn target(&self) -> &'a Target {
        self.context().target
    }

    pub fn opcode(&self) -> &'a str {
        &self.ast.opcode
    }

    /// Whether the modifier is there. This does not take it.
    pub fn has(&self, modifier: &str) -> bool {
        self.ast.has(modifier)
    }

    /// Takes the first remaining modifier that `parse` understands.
    pub fn take<T>(&self, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let taken = self.taken_modifiers.get();
        let remaining =
            self.ast.modifiers.iter().enumerate().filter(|(at, _)| taken >> at & 1 == 0);
        let (at, parsed) = { remaining }.find_map(|(at, text)| Some((at, parse(text)?)))?;
        self.taken_modifiers.set(taken | 1 << at);
        Some(parsed)
    }

    /// Takes a modifier, and says whether it was there.
    pub fn flag(&self, modifier: &str) -> bool {
        self.take(|text| (text == modifier).then_some(())).is_some()
    }

    /// Takes the first remaining modifier that is one of `names`.
    pub fn any_of(&self, names: &[&str]) -> Option<&'a str> {
        self.take(|text| names.contains(&text).then_some(text))
    }

    /// Takes the first remaining modifier that `options` lists, and gives its meaning.
    pub fn choice<T: Copy>(&self, options: &[(&str, T)]) -> Option<T> {
        self.take(|text| options.iter().find(|(name, _)| *name == text).map(|&(_, value)| value))
    }

    /// As [`Self::choice`], for a modifier that must be there.
    pub fn required<T: Copy>(&self, options: &[(&str, T)]) -> Result<T> {
        self.choice(options).ok_or_else(|| self.needs(options.iter().map(|(name, _)| *name)))
    }

    /// Takes the first remaining type.
    pub fn ty(&self) -> Result<Ty> {
        self.take(Ty::from_name).ok_or_else(|| self.invalid("lacks a type"))
    }

    /// Takes the first remaining type, which must be one of `allowed`.
    pub fn ty_in(&self, allowed: &[Ty]) -> Result<Ty> {
        let ty = self.take(Ty::from_name).filter(|ty| allowed.contains(ty));
        ty.ok_or_else(|| self.needs(allowed.iter().map(|ty| ty.name())))
    }

    /// Operand `index`, counting the destination as 0. This takes it and all before it.
    pub fn operand(&self, index: usize) -> Result<&'a ast::Operand> {
        self.taken_operands.set(self.taken_operands.get().max(index + 1));
        self.ast.operands.get(index).ok_or_else(|| self.invalid("has too few operands"))
    }

    pub fn operand_count(&self) -> usize {
        self.ast.operands.len()
    }

    /// An error that reads "`mnemonic` `complaint`".
    pub fn invalid(&self, complaint: &str) -> Error {
        Error::invalid(format!("`{}` {complaint}", self.ast.mnemonic()))
    }

    pub fn unsupported(&self, complaint: &str) -> Error {
        Error::unsupported(format!("`{}` {complaint}", self.ast.mnemonic()))
    }

    fn needs<'n>(&self, names: impl Iterator<Item = &'n str>) -> Error {
        self.invalid(&format!("needs one of .{}", names.collect::<Vec<_>>().join(", .")))
    }

    /// Rejects whatever the lowering did not take.
    pub(super) fn finish(&self) -> Result<()> {
        if let Some(modifier) = self.take(Some) {
            return Err(self.unsupported(&format!("cannot be translated with .{modifier}")));
        }
        if self.taken_operands.get() < self.operand_count() {
            return Err(self.invalid("has too many operands"));
        }
        Ok(())
    }
}
