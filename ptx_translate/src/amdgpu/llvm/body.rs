//! The blocks and instructions of one function.

use std::fmt::{self, Display, Result, Write};

use cranelift_entity::EntitySet;

use super::assembly::Assembly;
use super::intrinsics::write_call;
use super::keywords::Keyword;
use super::operands::{bare, list, type_name, typed};
use super::{EMPTY, ONE, ONLY_LDS, PRIVATE_SPACE, ROLLED_LOOP, ZEROS, symbol};
use crate::amdgpu::family;
use crate::ir::float::Arithmetic;
use crate::ir::{
    Access, AccessKind, Binary, Flags, Function, Input, Instruction, Intrinsic, Module, Op,
    Ordering, Rmw, Scope, Space, Terminator, Type, Value, cfg,
};
use crate::target::Target;

pub struct Body<'a> {
    pub out: &'a mut String,
    pub target: &'a Target,
    pub module: &'a Module,
    pub function: &'a Function,
    pub is_kernel: bool,
}

impl Body<'_> {
    pub fn write(&mut self) -> Result {
        let (function, mut rolled) = (self.function, EntitySet::new());
        for block in cfg::reverse_postorder(function) {
            writeln!(self.out, "{block}:")?;
            if block == Function::ENTRY {
                for (id, slot) in function.slots.iter().filter(|(_, slot)| slot.count > 0) {
                    let (count, element, align) = (slot.count, type_name(slot.element), slot.align);
                    write!(self.out, "  %{id} = alloca [{count} x {element}]")?;
                    writeln!(self.out, ", align {align}, addrspace(5)")?;
                }
            }
            for &value in &function.blocks[block].values {
                match function[value].op {
                    Op::Input(Input::Arguments) => {}
                    Op::NoUnroll => _ = rolled.insert(block),
                    _ => {
                        self.instruction(value)?;
                        self.out.push('\n');
                    }
                }
            }
            let terminator = &function.blocks[block].terminator;
            // Only a back edge leads to a block that has been written.
            let repeats = terminator.successors().iter().any(|&next| rolled.contains(next));
            let hint = if repeats { format!(", !llvm.loop {ROLLED_LOOP}") } else { String::new() };
            match terminator {
                Terminator::Jump(target) => writeln!(self.out, "  br label %{target}{hint}"),
                Terminator::Branch(condition, [yes, no]) => {
                    let condition = typed(function, *condition);
                    writeln!(self.out, "  br {condition}, label %{yes}, label %{no}{hint}")
                }
                Terminator::Return | Terminator::Exit | Terminator::Abort if self.is_kernel => {
                    writeln!(self.out, "  ret void")
                }
                Terminator::Return => writeln!(self.out, "  ret i1 false"),
                Terminator::Exit | Terminator::Abort => writeln!(self.out, "  ret i1 true"),
                Terminator::Unreachable => writeln!(self.out, "  unreachable"),
            }?;
        }
        Ok(())
    }

    fn instruction(&mut self, value: Value) -> Result {
        let (function, out) = (self.function, &mut *self.out);
        let instruction @ Instruction { op, args, flags, .. } = &function[value];
        let ty = type_name(instruction.ty);
        let arg = |index: usize| typed(function, args[index]);
        let bare_arg = |index: usize| bare(function, args[index]);
        let all_args = list(function, args);
        let flag = |flag, text| if flags.contains(flag) { text } else { "" };
        let approximate = flag(Flags::APPROXIMATE, " afn");
        let memory_hints = || atomic_hints(op, instruction.ty, function[args[0]].ty.space());
        if releases_for_block(instruction) && !family::block_release_waits(self.target.family) {
            // There this is only a wait.
            writeln!(out, "  fence {}", order(Ordering::Release, Scope::Device))?;
        }
        if let Op::CompareExchange(ordering, scope) = *op {
            let failure = match ordering {
                Ordering::Release => Ordering::Relaxed,
                Ordering::AcqRel => Ordering::Acquire,
                other => other,
            };
            let (order, failure) = (order(ordering, scope), failure.keyword());
            writeln!(
                out,
                "  %{value}.pair = cmpxchg {all_args} {order} {failure}{}",
                memory_hints()
            )?;
            return write!(out, "  %{value} = extractvalue {{ {ty}, i1 }} %{value}.pair, 0");
        }
        match instruction.ty {
            Type::VOID => write!(out, "  ")?,
            _ => write!(out, "  %{value} = ")?,
        }
        if let Some(assembly) = Assembly::of(instruction, self.target.family, self.module.flush_f32)
        {
            let Assembly { lines, constraints, has_effects, attributes } = assembly;
            let (text, volatile) =
                (lines.join("\\0A"), if has_effects { " sideeffect" } else { "" });
            write!(out, "call {ty} asm{volatile} \"{text}\", \"{constraints}\"")?;
            return write!(out, "({all_args}) {attributes}");
        }
        match op {
            Op::Phi(sources) => {
                write!(out, "phi {ty}")?;
                sources.iter().enumerate().try_for_each(|(index, source)| {
                    let separator = if index == 0 { "" } else { "," };
                    write!(out, "{separator} [{}, %{source}]", bare_arg(index))
                })
            }
            Op::Binary(op) => {
                out.push_str(op.keyword());
                if matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) {
                    out.push_str(flag(Flags::NO_UNSIGNED_WRAP, " nuw"));
                    out.push_str(flag(Flags::NO_SIGNED_WRAP, " nsw"));
                }
                write!(out, " {}, {}", arg(0), bare_arg(1))
            }
            Op::Arithmetic(Arithmetic::Add, _) => write!(out, "fadd {}, {}", arg(0), bare_arg(1)),
            Op::Arithmetic(Arithmetic::Sub, _) => write!(out, "fsub {}, {}", arg(0), bare_arg(1)),
            Op::Arithmetic(Arithmetic::Mul, _) => write!(out, "fmul {}, {}", arg(0), bare_arg(1)),
            Op::Arithmetic(Arithmetic::Fma, _) => write!(out, "call {ty} @llvm.fma({all_args})"),
            Op::FNeg => write!(out, "fneg {all_args}"),
            Op::IntCompare(how) => {
                write!(out, "icmp {} {}, {}", how.keyword(), arg(0), bare_arg(1))
            }
            Op::FloatCompare(how) => {
                write!(out, "fcmp {} {}, {}", how.keyword(), arg(0), bare_arg(1))
            }
            Op::Select => write!(out, "select {all_args}"),
            Op::Cast(cast) => write!(out, "{} {all_args} to {ty}", cast.keyword()),
            Op::Freeze => write!(out, "freeze {all_args}"),
            Op::Extract(index) if function[args[0]].ty.is_pair() => {
                write!(out, "extractvalue {all_args}, {index}")
            }
            Op::Extract(index) => write!(out, "extractelement {all_args}, i32 {index}"),
            Op::Insert(index) => write!(out, "insertelement {all_args}, i32 {index}"),
            Op::Offset(scale) => {
                let in_bounds = flag(Flags::IN_BOUNDS, " inbounds");
                write!(out, "getelementptr{in_bounds} i{}, {all_args}", scale * 8)
            }
            Op::Intrinsic(Intrinsic::Zeros) => write!(out, "bitcast {ty} {ZEROS} to {ty}"),
            Op::Intrinsic(intrinsic) => {
                write!(out, "call{approximate} {ty} @")?;
                write_call(out, self.target, function, *intrinsic, args)
            }
            Op::Load(access) | Op::Store(access) => {
                let is_load = matches!(op, Op::Load(_));
                out.push_str(if is_load { "load " } else { "store " });
                out.push_str(match access.kind {
                    AccessKind::Volatile => "volatile ",
                    AccessKind::Atomic(..) => "atomic ",
                    _ => "",
                });
                match is_load {
                    true => write!(out, "{ty}, {}", arg(0))?,
                    false => write!(out, "{}, {}", arg(1), arg(0))?,
                }
                if let AccessKind::Atomic(ordering, scope) = access.kind {
                    write!(out, " {}", order(ordering, scope))?;
                }
                write!(out, ", align {}", access.align)?;
                match access.kind {
                    AccessKind::Invariant => write!(out, ", !invariant.load {EMPTY}"),
                    AccessKind::ReadOnly => write!(out, ", !amdgpu.noclobber {EMPTY}"),
                    AccessKind::Streaming => write!(out, ", !nontemporal {ONE}"),
                    _ => Ok(()),
                }
            }
            Op::Atomic(update, ordering, scope) => {
                let (update, order) = (update.keyword(), order(*ordering, *scope));
                write!(out, "atomicrmw {update} {all_args} {order}{}", memory_hints())
            }
            Op::Fence(ordering, scope) if flags.contains(Flags::SHARED_ONLY) => {
                write!(out, "fence {}, !mmra {ONLY_LDS}", order(*ordering, *scope))
            }
            Op::Fence(ordering, scope) => write!(out, "fence {}", order(*ordering, *scope)),
            Op::Call(callee) => {
                let (callee, comma) =
                    (symbol(self.module, *callee), if args.is_empty() { "" } else { ", " });
                write!(out, "call i1 {callee}(ptr addrspace(4) %arguments{comma}{all_args})")
            }
            // LLVM rejects this line, which names the operation that a pass should have removed.
            other => write!(out, "unexpanded {other:?}"),
        }
    }
}

/// Whether it hands earlier accesses to global memory on to the rest of the block.
fn releases_for_block(instruction: &Instruction) -> bool {
    let (Op::Fence(ordering, Scope::Block)
    | Op::Atomic(_, ordering, Scope::Block)
    | Op::CompareExchange(ordering, Scope::Block)
    | Op::Store(Access { kind: AccessKind::Atomic(ordering, Scope::Block), .. })) = instruction.op
    else {
        return false;
    };
    !matches!(ordering, Ordering::Relaxed | Ordering::Acquire)
        && !instruction.flags.contains(Flags::SHARED_ONLY)
}

fn order(ordering: Ordering, scope: Scope) -> impl Display {
    fmt::from_fn(move |out| match scope {
        Scope::System => out.write_str(ordering.keyword()),
        _ => write!(out, "syncscope(\"{}\") {}", scope.keyword(), ordering.keyword()),
    })
}

/// What lets LLVM use the native instruction for an atomic, in place of a compare-and-swap loop.
fn atomic_hints(op: &Op, ty: Type, space: Option<Space>) -> String {
    let mut hints = String::new();
    if space == Some(Space::Flat) {
        hints += &format!(", !noalias.addrspace {PRIVATE_SPACE}");
    }
    // The `atomics` pass keeps host memory from all of these but additions. They need no hint,
    // and with it an addition of 0 would become an `or`, which PCIe does not carry.
    if matches!(*op, Op::Atomic(update, _, scope) if update != Rmw::Add && scope != Scope::System) {
        hints += &format!(", !amdgpu.no.fine.grained.memory {EMPTY}");
    }
    // That pass also takes away every f32 addition in which subnormals could matter.
    if matches!(op, Op::Atomic(Rmw::FAdd, ..)) && ty == Type::F32 {
        hints += &format!(", !amdgpu.ignore.denormal.mode {EMPTY}");
    }
    hints
}
