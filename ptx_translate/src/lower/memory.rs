//! Loads, stores, copies and cache hints.

use super::{Instr, Opcode, StateSpace, Ty, barrier, op};
use crate::ast::Operand;
use crate::error::Result;
use crate::ir::{Access, AccessKind, Flags, Intrinsic, Op, Ordering, Scope, Space, Type, Value};

pub(super) const OPCODES: &[Opcode] = &[
    op("ld", load),
    op("ldu", load),
    op("st", store),
    op("cp", copy_async).when(|i| i.has("async") && !i.has("mbarrier")),
    op("alloca", alloca),
    op("stacksave", stack_save),
    op("stackrestore", stack_restore),
    op("prefetch", address_hint),
    op("prefetchu", address_hint),
    op("applypriority", address_hint),
    op("discard", address_hint),
    op("createpolicy", create_policy),
];

impl Instr<'_, '_> {
    /// Takes the scope modifier.
    pub(super) fn scope(&self) -> Option<Scope> {
        self.choice(&[
            ("cta", Scope::Block),
            ("cluster", Scope::Device),
            ("gpu", Scope::Device),
            ("sys", Scope::System),
        ])
    }

    /// Takes the memory-order modifier.
    pub(super) fn ordering(&self) -> Option<Ordering> {
        self.choice(&[
            ("relaxed", Ordering::Relaxed),
            ("acquire", Ordering::Acquire),
            ("release", Ordering::Release),
            ("acq_rel", Ordering::AcqRel),
        ])
    }

    /// Takes `.v2`, `.v4` or `.v8`.
    pub(super) fn vector_lanes(&self) -> u32 {
        self.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    /// Takes the hints about eviction and prefetching, which change no result, and with
    /// `.L2::cache_hint` the policy, which is the last operand.
    pub(super) fn skip_cache_hints(&self) -> Result<()> {
        if self.flag("L2::cache_hint") {
            self.read(self.operand_count().saturating_sub(1), Ty::B64)?;
        }
        let is_hint = |text: &str| match text.split_once("::") {
            Some(("L1" | "L2", hint)) => {
                hint.starts_with("evict_") || ["no_allocate", "64B", "128B", "256B"].contains(&hint)
            }
            _ => false,
        };
        while self.take(|text| is_hint(text).then_some(())).is_some() {}
        Ok(())
    }
}

/// What a load or a store moves, and how.
struct Transfer {
    space: StateSpace,
    element: Ty,
    ty: Type,
    kind: AccessKind,
    /// For an ordered access too wide to be atomic, the fence that orders it.
    fence: Option<(Ordering, Scope)>,
    flags: Flags,
}

fn transfer(i: &Instr, allowed: Ordering) -> Result<Transfer> {
    let (space, lanes, element) = (i.state_space(), i.vector_lanes(), i.ty()?);
    if element.bits() < 8 || element.bits() * lanes > 256 {
        return Err(i.invalid("cannot move this type"));
    }
    let ty = if element.ir().is_vector() { Type::int(element.bits()) } else { element.ir() };
    let ty = ty.vector(lanes);
    i.skip_cache_hints()?;
    i.flag("weak");
    let cache = i.any_of(&["ca", "cg", "cs", "lu", "cv", "wb", "wt"]);
    let read_only = allowed == Ordering::Acquire && i.flag("nc");
    let ordering = i.ordering();
    let kind = match (ordering, cache) {
        (Some(ordering), _) if ordering == Ordering::Relaxed || ordering == allowed => {
            let scope = i.scope().ok_or_else(|| i.invalid("lacks a scope"))?;
            if i.flag("mmio") { AccessKind::Volatile } else { AccessKind::Atomic(ordering, scope) }
        }
        (Some(_), _) => return Err(i.invalid("cannot have this memory order")),
        _ if i.flag("volatile") => AccessKind::Volatile,
        _ if read_only || i.opcode() == "ldu" => AccessKind::ReadOnly,
        // Older code polls with `.cg`, relying on it to pass the first-level cache by.
        (_, Some("cg")) => AccessKind::Atomic(Ordering::Relaxed, Scope::Device),
        (_, Some("cv" | "wt")) => AccessKind::Atomic(Ordering::Relaxed, Scope::System),
        (_, Some("cs" | "lu")) => AccessKind::Streaming,
        _ => AccessKind::Plain,
    };
    let is_hinted =
        ordering.is_none() && kind == AccessKind::Atomic(Ordering::Relaxed, Scope::Device);
    let (kind, fence) = match (space, kind) {
        (StateSpace::Const | StateSpace::Entry, _) => (AccessKind::Invariant, None),
        (StateSpace::Local, _) => (AccessKind::Plain, None),
        // One volatile instruction keeps 16 bytes together, as programs expect.
        (_, AccessKind::Atomic(ordering, scope)) if ty.bits() > 64 => {
            (AccessKind::Volatile, (ordering != Ordering::Relaxed).then_some((ordering, scope)))
        }
        _ => (kind, None),
    };
    let flags =
        if is_hinted && kind == AccessKind::Volatile { Flags::ONLY_HINTED } else { Flags::NONE };
    Ok(Transfer { space, element, ty, kind, fence, flags })
}

impl Transfer {
    /// The type that memory sees. LLVM's atomic accesses take no vectors, and it cuts an access to a
    /// 128-bit integer in two, so that another thread could see half of it.
    fn in_memory(&self) -> Type {
        match self.kind {
            AccessKind::Atomic(..) => Type::int(self.ty.bits()),
            _ if self.element == Ty::B128 => Type::I32.vector(self.ty.bits() / 32),
            _ => self.ty,
        }
    }
}

fn load(i: &Instr) -> Result<()> {
    let transfer = transfer(i, Ordering::Acquire)?;
    let pointer = i.address(1, transfer.space)?;
    // In a kernel, `.param` also names the results of calls, which are on the stack and change.
    let on_stack = i.type_of(pointer).space() == Some(Space::Private);
    let kind = if on_stack { AccessKind::Plain } else { transfer.kind };
    let loaded = i.flagged(i.load_as(kind, transfer.in_memory(), pointer), transfer.flags);
    if let Some((ordering, scope)) = transfer.fence {
        i.fence(ordering, scope);
    }
    i.write_vector(0, transfer.element, &i.elements(i.bitcast(loaded, transfer.ty)))
}

fn store(i: &Instr) -> Result<()> {
    let mut transfer = transfer(i, Ordering::Release)?;
    if transfer.kind == AccessKind::Invariant {
        transfer.kind = AccessKind::Plain;
    }
    let pointer = i.address(0, transfer.space)?;
    if i.type_of(pointer).space() == Some(Space::Constant) {
        return Err(i.invalid("writes to read-only memory"));
    }
    let sources = i.components(1)?;
    if sources.len() != transfer.ty.lanes() as usize {
        return Err(i.invalid(&format!("stores {} values", transfer.ty.lanes())));
    }
    let element = transfer.ty.element();
    let read = |source| Ok(i.bitcast(i.read_operand(source, transfer.element)?, element));
    if let Some((ordering, scope)) = transfer.fence {
        i.fence(ordering, scope);
    }
    // A 256-bit store leaves out the elements that are `_`.
    if transfer.ty.bits() == 256 && sources.contains(&Operand::Sink) {
        for (source, at) in sources.iter().zip(0..).filter(|(it, _)| **it != Operand::Sink) {
            i.store_as(transfer.kind, i.offset(pointer, at * element.bytes()), read(source)?);
        }
        return Ok(());
    }
    let elements = sources.iter().map(read).collect::<Result<Vec<Value>>>()?;
    let data = i.bitcast(i.vector(&elements), transfer.in_memory());
    let access = Access { align: transfer.ty.bytes(), kind: transfer.kind };
    i.flagged(i.push(Op::Store(access), Type::VOID, &[pointer, data]), transfer.flags);
    barrier::complete_if_async(i, transfer.space, transfer.ty.bytes())
}

fn copy_async(i: &Instr) -> Result<()> {
    i.flag("async");
    let only = |intrinsic| Ok(_ = i.intrinsic(intrinsic, &[]));
    match i.any_of(&["commit_group", "wait_all", "wait_group", "ca", "cg"]) {
        Some("commit_group") => return only(Intrinsic::CommitCopies),
        Some("wait_all") => return only(Intrinsic::AwaitCopies { but: 0 }),
        // Waiting for more groups is always right.
        Some("wait_group") => {
            return only(Intrinsic::AwaitCopies { but: i.immediate(0)?.try_into().unwrap_or(0) });
        }
        Some(_) => {}
        None => return Err(i.invalid("needs .ca or .cg")),
    }
    if (i.state_space(), i.state_space()) != (StateSpace::Shared, StateSpace::Global) {
        return Err(i.invalid("must copy to .shared from .global"));
    }
    i.skip_cache_hints()?;
    let (to, from) = (i.address(0, StateSpace::Shared)?, i.address(1, StateSpace::Global)?);
    if [to, from].map(|it| i.type_of(it).space()) != [Space::Shared, Space::Global].map(Some) {
        return Err(i.invalid("must copy to .shared from .global"));
    }
    let size @ (4 | 8 | 16) = i.immediate(2)? else {
        return Err(i.invalid("copies 4, 8 or 16 bytes"));
    };
    // The source may be shorter, or ignored.
    let length = if i.operand_count() == 3 + usize::from(i.has("L2::cache_hint")) {
        i.i32(size)
    } else if i.register_bits(i.operand(3)?) == Some(1) {
        i.select(i.read(3, Ty::Pred)?, i.i32(0), size)
    } else {
        i.read(3, Ty::U32)?
    };
    i.intrinsic(Intrinsic::CopyAsync { words: size as u8 / 4 }, &[to, from, length]);
    Ok(())
}

fn alloca(i: &Instr) -> Result<()> {
    i.flag("local");
    let ty = i.ty_in(&[Ty::U32, Ty::U64])?;
    let size = i.trunc(i.read(1, ty)?, Type::I32);
    let align = if i.operand_count() > 2 { i.immediate(2)? } else { 8 };
    let align =
        u32::try_from(align).ok().filter(|align| align.is_power_of_two() && *align <= 1 << 23);
    let align = align.ok_or_else(|| i.invalid("needs a power of two as its alignment"))?;
    let pointer = i.push(Op::Alloca(align), Type::ptr(Space::Private), &[size]);
    i.write(0, ty, i.zext(i.ptr_to_int(pointer, Type::I32), ty.ir()))
}

fn stack_save(i: &Instr) -> Result<()> {
    let ty = i.ty_in(&[Ty::U32, Ty::U64])?;
    let top = i.push(Op::StackSave, Type::ptr(Space::Private), &[]);
    i.write(0, ty, i.zext(i.ptr_to_int(top, Type::I32), ty.ir()))
}

fn stack_restore(i: &Instr) -> Result<()> {
    let top = i.read(0, i.ty_in(&[Ty::U32, Ty::U64])?)?;
    i.push(Op::StackRestore, Type::VOID, &[i.pointer(top, Space::Private)]);
    Ok(())
}

/// Advice about an address, for which RDNA has no instruction.
fn address_hint(i: &Instr) -> Result<()> {
    i.any_of(&["L1", "L2"]);
    i.skip_cache_hints()?;
    i.address(0, i.state_space())?;
    if matches!(i.opcode(), "applypriority" | "discard") {
        i.immediate(1)?;
    }
    Ok(())
}

/// A policy is opaque, and every instruction that takes one ignores it.
fn create_policy(i: &Instr) -> Result<()> {
    while i.any_of(&["fractional", "range", "cvt", "global", "L2"]).is_some() {}
    i.skip_cache_hints()?;
    i.operand(i.operand_count().saturating_sub(1))?;
    i.write(0, i.ty_in(&[Ty::B64])?, i.i64(0))
}
