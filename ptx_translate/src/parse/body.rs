//! Statements, instructions and operands.

use super::Parser;
use super::lexer::Token;
use crate::ast::{Guard, Instruction, Linkage, Operand, Space, Statement};
use crate::error::Result;

impl Parser<'_> {
    /// From a `{` to its `}`.
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let outer_statics = self.statics_in_scope.count();
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.at("{") {
                statements.push(Statement::Block(self.nested(Self::block)?));
            } else {
                self.nested(|parser| parser.statement(&mut statements))?;
            }
        }
        self.statics_in_scope.truncate(outer_statics);
        Ok(statements)
    }

    fn statement(&mut self, into: &mut Vec<Statement>) -> Result<()> {
        if self.token == Token::Dotted {
            return self.directive(into);
        }
        if self.eat(";") {
            return Ok(());
        }
        let span = self.span();
        let guard = self.eat("@").then(|| self.guard()).transpose()?;
        let word = self.take(Token::Name, "an instruction")?;
        if guard.is_none() && self.eat(":") {
            let name = self.renamed(word).to_owned();
            into.push(if self.eat(".callprototype") {
                Statement::CallPrototype(name, self.prototype()?)
            } else if self.eat(".calltargets") {
                Statement::CallTargets(name, self.list(";", Self::name)?)
            } else if self.eat(".branchtargets") {
                Statement::BranchTargets(name, self.branch_targets()?)
            } else {
                Statement::Label(name, span)
            });
            return Ok(());
        }
        let mut modifiers = Vec::new();
        while self.token == Token::Dotted {
            modifiers.push(self.take(Token::Dotted, "a modifier")?[1..].into());
        }
        let operands = self.list(";", |parser| {
            if word == "call" && parser.eat("(") {
                return parser.list(")", Self::operand).map(Operand::List);
            }
            parser.operand()
        })?;
        let opcode = word.into();
        into.push(Statement::Instruction(Instruction { guard, opcode, modifiers, operands, span }));
        Ok(())
    }

    fn directive(&mut self, into: &mut Vec<Statement>) -> Result<()> {
        if self.at(".pragma") {
            into.extend(self.pragma()?.into_iter().map(Statement::Pragma));
        } else if !self.debug_directive()? {
            let linkage = self.linkage();
            for mut variable in self.variables(linkage)? {
                if !matches!(variable.space, Space::Global | Space::Const) {
                    into.push(Statement::Variable(variable));
                } else if linkage != Linkage::Extern {
                    variable.linkage = Linkage::Local;
                    self.statics.push(variable);
                }
            }
        }
        Ok(())
    }

    fn guard(&mut self) -> Result<Guard> {
        let negated = self.eat("!");
        Ok(Guard { predicate: self.word()?, negated })
    }

    /// Labels, where `L<3>` stands for `L0, L1, L2`.
    fn branch_targets(&mut self) -> Result<Vec<String>> {
        let ranges = self.list(";", |parser| {
            let name = parser.name()?;
            if !parser.eat("<") {
                return Ok(vec![name]);
            }
            let count = parser.count()?;
            parser.imply(u64::from(count).saturating_mul(name.len() as u64 + 64))?;
            parser.expect(">")?;
            Ok((0..count).map(|index| format!("{name}{index}")).collect())
        })?;
        Ok(ranges.into_iter().flatten().collect())
    }

    fn operand(&mut self) -> Result<Operand> {
        let first = self.nested(Self::single_operand)?;
        if !self.eat("|") {
            return Ok(first);
        }
        Ok(Operand::Pair(first.into(), self.nested(Self::single_operand)?.into()))
    }

    fn single_operand(&mut self) -> Result<Operand> {
        let text = self.text();
        if self.at_symbol() {
            self.named_operand()
        } else if self.eat("[") {
            self.bracketed()
        } else if self.eat("{") {
            self.list("}", Self::operand).map(Operand::Vector)
        } else if self.eat("_") {
            Ok(Operand::Sink)
        } else if self.eat("!") || self.eat("-") {
            if self.at_symbol() {
                let wrap = if text == "!" { Operand::Not } else { Operand::Negate };
                return Ok(wrap(self.named_operand()?.into()));
            }
            let first = self.prefixed(text)?;
            self.constant_from(first).map(Operand::from)
        } else if self.token == Token::Punctuation && !matches!(text, "(" | "+" | "~") {
            Err(self.expected("an operand"))
        } else {
            self.constant().map(Operand::from)
        }
    }

    fn named_operand(&mut self) -> Result<Operand> {
        let name = self.word()?;
        if self.token == Token::Dotted {
            let component = self.take(Token::Dotted, "a component")?[1..].into();
            return Ok(Operand::Component(name, component));
        }
        if self.eat("[") {
            let index = self.operand()?;
            self.expect("]")?;
            return Ok(Operand::Element(name, index.into()));
        }
        Ok(match self.displacement()? {
            Some(offset) => Operand::Offset(name, offset),
            None => Operand::Name(name),
        })
    }

    /// What follows a `[`.
    fn bracketed(&mut self) -> Result<Operand> {
        let mut parts = self.separated(Self::operand)?;
        self.expect("]")?;
        // Says where the variable is visible, not how to reach it.
        self.eat(".unified");
        Ok(match &mut parts[..] {
            [Operand::Name(base)] => {
                Operand::Address { base: Some(std::mem::take(base)), offset: 0 }
            }
            [Operand::Offset(base, offset)] => {
                Operand::Address { base: Some(std::mem::take(base)), offset: *offset }
            }
            [Operand::Int(offset)] => Operand::Address { base: None, offset: *offset },
            [element @ Operand::Element(..)] => std::mem::replace(element, Operand::Sink),
            _ => Operand::Tuple(parts),
        })
    }
}
