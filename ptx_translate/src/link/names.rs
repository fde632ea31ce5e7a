//! Finds the names that a function uses and does not declare itself.

use rustc_hash::{FxHashMap, FxHashSet};

use super::TRAP_ROUTINE;
use crate::ast::{Function, Instruction, Operand, Statement, Variable};
use crate::error::Span;

/// The digits of the greatest register number.
const MAX_DIGITS: usize = 10;

/// One use of a name from outside the function.
pub(super) struct Use<'a> {
    pub name: &'a str,
    /// Whether it is called directly, rather than taken as a value.
    pub called: bool,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Uses<'a> {
    pub names: Vec<Use<'a>>,
    pub calls_indirectly: bool,
    pub has_textures: bool,
    scopes: Vec<Scope<'a>>,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashSet<&'a str>,
    /// `%r<N>`: the prefix and N.
    families: FxHashMap<&'a str, u32>,
}

impl<'a> Scope<'a> {
    fn declare(&mut self, variable: &'a Variable) {
        if let Some(count) = variable.count {
            self.families.insert(&variable.name, count);
        } else {
            self.names.insert(&variable.name);
        }
    }

    fn has(&self, name: &str) -> bool {
        // The prefix may itself end in digits.
        let first_digit = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        let first_digit = first_digit.max(name.len().saturating_sub(MAX_DIGITS));
        let in_family = |split| {
            let (prefix, number) = name.split_at(split);
            let count = self.families.get(prefix);
            count.is_some_and(|&count| number.parse().is_ok_and(|number: u32| number < count))
        };
        (first_digit..name.len()).any(in_family) || self.names.contains(name)
    }
}

impl<'a> Uses<'a> {
    pub(super) fn of(function: &'a Function) -> Self {
        let mut parameters = Scope::default();
        for parameter in function.signature.params.iter().chain(&function.signature.returns) {
            parameters.declare(parameter);
        }
        let mut uses = Self { scopes: vec![parameters], ..Self::default() };
        uses.block(function.body.as_deref().unwrap_or_default(), function.span);
        uses
    }

    fn block(&mut self, statements: &'a [Statement], mut span: Span) {
        // A label can be used before it is defined; a variable cannot.
        let labels = statements.iter().filter_map(|statement| match statement {
            Statement::Label(name, _)
            | Statement::CallPrototype(name, _)
            | Statement::CallTargets(name, _)
            | Statement::BranchTargets(name, _) => Some(name.as_str()),
            _ => None,
        });
        let depth = self.scopes.len();
        self.scopes.push(Scope { names: labels.collect(), ..Scope::default() });
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) => {
                    span = instruction.span;
                    self.instruction(instruction);
                }
                Statement::Variable(variable) => self.scopes[depth].declare(variable),
                Statement::Block(inner) => self.block(inner, span),
                Statement::CallTargets(_, names) | Statement::BranchTargets(_, names) => {
                    names.iter().for_each(|name| self.value(name, span));
                }
                Statement::Label(..) | Statement::CallPrototype(..) | Statement::Pragma(_) => {}
            }
        }
        self.scopes.pop();
    }

    fn instruction(&mut self, instruction: &'a Instruction) {
        let span = instruction.span;
        if let Some(guard) = &instruction.guard {
            self.value(&guard.predicate, span);
        }
        match instruction.opcode.as_str() {
            "trap" | "brkpt" => self.names.push(Use { name: TRAP_ROUTINE, called: true, span }),
            "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" => self.has_textures = true,
            _ => {}
        }
        let mut before_callee = instruction.opcode == "call";
        for operand in &instruction.operands {
            match operand {
                Operand::Name(name) if std::mem::take(&mut before_callee) => {
                    if self.is_declared(name) {
                        self.calls_indirectly = true;
                    } else {
                        self.names.push(Use { name, called: true, span });
                    }
                }
                _ => self.operand(operand, span),
            }
        }
    }

    fn operand(&mut self, operand: &'a Operand, span: Span) {
        match operand {
            Operand::Name(name)
            | Operand::Component(name, _)
            | Operand::Offset(name, _)
            | Operand::Address { base: Some(name), .. } => self.value(name, span),
            Operand::Element(name, index) => {
                self.value(name, span);
                self.operand(index, span);
            }
            Operand::Tuple(parts) | Operand::Vector(parts) | Operand::List(parts) => {
                parts.iter().for_each(|part| self.operand(part, span));
            }
            Operand::Pair(first, second) => {
                self.operand(first, span);
                self.operand(second, span);
            }
            Operand::Not(inner) | Operand::Negate(inner) => self.operand(inner, span),
            Operand::Address { base: None, .. }
            | Operand::Int(_)
            | Operand::F32(_)
            | Operand::F64(_)
            | Operand::Sink => {}
        }
    }

    fn value(&mut self, name: &'a str, span: Span) {
        if !self.is_declared(name) {
            self.names.push(Use { name, called: false, span });
        }
    }

    fn is_declared(&self, name: &str) -> bool {
        self.scopes.iter().rev().any(|scope| scope.has(name))
    }
}
