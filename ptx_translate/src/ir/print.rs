//! The IR as text, for people.

use std::fmt::{self, Display, Formatter};

use super::float::Subnormals;
use super::{Function, Module, Op, Terminator, Type, Value, cfg};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.scheduled_regions > 0 {
            writeln!(out, "; regions in which lanes are scheduled: {}", self.scheduled_regions)?;
        }
        for (id, variable) in &self.shared {
            match variable.bytes {
                Some(bytes) => writeln!(out, "{id}: {bytes} bytes, align {}", variable.align)?,
                None => writeln!(out, "{id}: dynamic, align {}", variable.align)?,
            }
        }
        self.functions.iter().try_for_each(|(id, function)| write!(out, "{id}: {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "function {}{:?}", self.name, self.parameters)?;
        for (id, slot) in self.slots.iter().filter(|(_, slot)| slot.count > 0) {
            writeln!(out, "  {id}: [{} x {}], align {}", slot.count, slot.element, slot.align)?;
        }
        for block in cfg::reverse_postorder(self) {
            writeln!(out, "{block}:")?;
            for &value in &self.blocks[block].values {
                writeln!(out, "  {}", self.describe(value))?;
            }
            match &self.blocks[block].terminator {
                Terminator::Jump(target) => writeln!(out, "  jump {target}")?,
                Terminator::Branch(condition, [yes, no]) => {
                    writeln!(out, "  branch {}, {yes}, {no}", self.operand(*condition))?
                }
                Terminator::Return => writeln!(out, "  return")?,
                Terminator::Exit => writeln!(out, "  exit")?,
                Terminator::Abort => writeln!(out, "  abort")?,
                Terminator::Unreachable => writeln!(out, "  unreachable")?,
            }
        }
        Ok(())
    }
}

impl Function {
    /// One instruction, as a line of the listing.
    pub fn describe(&self, value: Value) -> String {
        let instruction = &self[value];
        let result = match instruction.ty {
            Type::VOID => String::new(),
            ty => format!("{value}: {ty} = "),
        };
        let op = match &instruction.op {
            Op::Binary(op) => format!("{op:?}"),
            Op::Cast(cast) => format!("{cast:?}"),
            Op::Intrinsic(intrinsic) => format!("{intrinsic:?}"),
            op => format!("{op:?}"),
        };
        let args: Vec<_> = instruction.args.iter().map(|&arg| self.operand(arg)).collect();
        let subnormals = match instruction.subnormals {
            Subnormals::Either => "",
            Subnormals::Flush => " (flushes)",
            Subnormals::Keep => " (keeps subnormals)",
        };
        format!("{result}{op} {}{subnormals}", args.join(", ")).trim_end().into()
    }

    fn operand(&self, value: Value) -> String {
        let ty = self[value].ty;
        match &self[value].op {
            Op::Const(bits) if ty.is_int() => ty.signed(*bits).to_string(),
            Op::Const(bits) => format!("{bits:#x}"),
            Op::Slot(slot) => slot.to_string(),
            Op::Shared(variable) => variable.to_string(),
            op if op.is_floating() => format!("{op:?}"),
            _ => value.to_string(),
        }
    }
}
