//! Calls.
//!
//! Scalar arguments are passed as integers. Results, which come first, and other arguments are passed
//! as pointers into the caller's frame; once a call is inlined, the `stack` pass turns them into
//! registers. A call through a pointer compares it with the address of each function that it could
//! reach.

use super::names::Symbol;
use super::{Instr, Opcode, Ty, op};
use crate::abi::ModuleFunction;
use crate::ast::{self, Operand, Signature};
use crate::error::Result;
use crate::ir::{Builder, Op, Space, Type, Value};

pub(super) const OPCODES: &[Opcode] = &[op("call", call)];

/// The types in which a function's results and arguments are passed.
pub(super) fn passed_as(signature: &Signature) -> Vec<Type> {
    let pointer = Type::ptr(Space::Private);
    let argument = |formal: &ast::Variable| match formal.size() {
        size @ ..=8 if formal.dimensions.is_empty() && formal.ty != ast::Type::Pred => {
            Type::int(8 * size as u32)
        }
        _ => pointer,
    };
    signature.returns.iter().map(|_| pointer).chain(signature.params.iter().map(argument)).collect()
}

/// A pointer to a new stack slot that holds `value`.
pub(super) fn on_stack(b: &Builder, value: Value) -> Value {
    let bytes = b.type_of(value).bytes();
    let home = b.stack_slot(bytes, bytes);
    b.store(home, value);
    home
}

fn call(i: &Instr) -> Result<()> {
    i.flag("uni");
    i.operand(i.operand_count().saturating_sub(1))?;
    let (results, rest) = leading_list(&i.ast.operands);
    let [Operand::Name(callee), rest @ ..] = rest else {
        return Err(i.invalid("lacks a function"));
    };
    let (arguments, rest) = leading_list(rest);
    let functions = &i.context().input.functions;
    let (signature, candidates) = match rest {
        [] => (&i.defined(callee)?.function.signature, None),
        [Operand::Name(targets)] => {
            let (signature, candidates) = reachable(i, targets, results.len(), arguments.len())?;
            (signature, Some(candidates))
        }
        _ => return Err(i.invalid("has too many operands")),
    };
    if results.len() != signature.returns.len() || arguments.len() != signature.params.len() {
        return Err(i.invalid(&format!("does not match the signature of `{callee}`")));
    }
    let formals = signature.returns.iter().chain(&signature.params);
    let mut homes = Vec::new();
    let mut in_registers = Vec::new();
    for (position, (actual, formal)) in results.iter().chain(arguments).zip(formals).enumerate() {
        if let Operand::Name(name) = actual
            && let Some(Symbol::Memory(variable, home)) = i.symbol(name)
            && variable.space == ast::Space::Param
        {
            homes.push(home);
            continue;
        }
        let home = i.stack_slot(super::size_of(formal)?, formal.alignment());
        let ty = Ty::of_register(formal.ty);
        for (part, lane) in i.components_of(actual).into_iter().zip(0..formal.lanes) {
            let place = i.offset(home, lane * formal.ty.size());
            if position < results.len() {
                in_registers.push((part, ty, place));
            } else {
                i.store(place, i.read_operand(&part, ty)?);
            }
        }
        homes.push(home);
    }
    match candidates {
        None => i.call_with(callee, &homes),
        Some(candidates) => {
            let address = i.read_operand(&Operand::Name(callee.clone()), Ty::U64)?;
            let after = i.new_block();
            for name in candidates {
                i.when(i.eq(address, functions[name].address), || {
                    i.call_with(name, &homes);
                    i.jump(after);
                });
            }
            // A wild pointer faults, as it would on any processor.
            let wild = i.invalid("went through a pointer to no function of its type");
            i.context().traps.raise(i, wild.at(i.ast.span));
            i.switch_to(after);
        }
    }
    in_registers
        .into_iter()
        .try_for_each(|(part, ty, place)| i.write_operand(&part, ty, i.load(ty.ir(), place)))
}

/// Splits off a leading `(a, b)`.
fn leading_list(operands: &[Operand]) -> (&[Operand], &[Operand]) {
    match operands {
        [Operand::List(list), rest @ ..] => (list, rest),
        _ => (&[], operands),
    }
}

/// The signature of an indirect call, and the functions that it could reach. `targets` names a
/// prototype, a list of targets or a table of pointers.
fn reachable<'a>(
    i: &Instr<'a, '_>,
    targets: &str,
    results: usize,
    arguments: usize,
) -> Result<(&'a Signature, Vec<&'a str>)> {
    let sizes = |list: &[ast::Variable]| list.iter().map(ast::Variable::size).collect::<Vec<_>>();
    let shape = |signature: &Signature| (sizes(&signature.returns), sizes(&signature.params));
    let symbol = i.symbol(targets);
    let fits = |name: &String, candidate: &ModuleFunction| {
        let ast::Function { signature, body, is_kernel, .. } = &candidate.function;
        let listed = match symbol {
            Some(Symbol::CallTargets(names)) => names.contains(name),
            Some(Symbol::Prototype(wanted)) => {
                candidate.address_taken && shape(signature) == shape(wanted)
            }
            _ => candidate.address_taken,
        };
        let counts = (signature.returns.len(), signature.params.len());
        listed && body.is_some() && !is_kernel && counts == (results, arguments)
    };
    let functions = &i.context().input.functions;
    let names: Vec<_> =
        functions.iter().filter(|(name, f)| fits(name, f)).map(|(name, _)| name.as_str()).collect();
    match (symbol, names.first()) {
        (Some(Symbol::Prototype(signature)), _) => Ok((signature, names)),
        (_, Some(&first)) => Ok((&functions[first].function.signature, names)),
        _ => Err(i.invalid(&format!("can reach no function through `{targets}`"))),
    }
}

impl<'a> Instr<'a, '_> {
    /// Calls a function that has no results, with these values.
    pub(super) fn call_named(&self, name: &str, arguments: &[Value]) -> Result<()> {
        let signature = &self.defined(name)?.function.signature;
        if !signature.returns.is_empty() || signature.params.len() != arguments.len() {
            return Err(self.invalid(&format!("does not match the signature of `{name}`")));
        }
        let homes: Vec<_> = arguments.iter().map(|&argument| on_stack(self, argument)).collect();
        self.call_with(name, &homes);
        Ok(())
    }

    fn defined(&self, name: &str) -> Result<&'a ModuleFunction> {
        let callee = self.context().input.functions.get(name);
        match callee.ok_or_else(|| super::operand::undeclared(name))? {
            callee if callee.function.is_kernel => Err(self.invalid("cannot call a kernel")),
            callee if callee.function.body.is_some() => Ok(callee),
            _ => {
                let name = crate::error::demangle(name);
                Err(self.unsupported(&format!("needs `{name}`, which the module does not define")))
            }
        }
    }

    fn call_with(&self, name: &str, homes: &[Value]) {
        let types = passed_as(&self.context().input.functions[name].function.signature);
        let pass =
            |(&home, ty): (&Value, Type)| if ty.is_int() { self.load(ty, home) } else { home };
        let args: Vec<_> = homes.iter().zip(types).map(pass).collect();
        let exited = self.push(Op::Call(self.context().function_id(name)), Type::I1, &args);
        self.when(exited, || self.exit());
    }
}
