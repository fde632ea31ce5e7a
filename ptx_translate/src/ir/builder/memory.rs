//! Builds pointers, accesses to memory, and fences.

use crate::ir::*;

impl Builder<'_> {
    /// The pointer with this integer address.
    pub fn pointer(&self, address: Value, space: Space) -> Value {
        let address = self.resize(address, space.address_type(), false);
        self.cast(Cast::IntToPtr, address, Type::ptr(space))
    }

    /// `pointer` plus a signed number of bytes.
    pub fn offset(&self, pointer: Value, bytes: impl Operand) -> Value {
        let ty = self.type_of(pointer);
        let index = ty.space().map_or(Type::I64, Space::address_type);
        self.push(Op::Offset(1), ty, &[pointer, self.resize(bytes.value(self, index), index, true)])
    }

    /// A pointer to `bytes` of the function's stack frame.
    pub fn stack_slot(&self, bytes: u32, align: u32) -> Value {
        let data = SlotData { element: Type::I8, count: bytes, align };
        let slot = self.function_mut().slots.push(data);
        self.push(Op::Slot(slot), Type::ptr(Space::Private), &[])
    }

    /// A plain load from an address aligned to the size of `ty`.
    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        self.load_as(AccessKind::Plain, ty, pointer)
    }

    pub fn load_as(&self, kind: AccessKind, ty: Type, pointer: Value) -> Value {
        self.push(Op::Load(Access { align: natural_alignment(ty), kind }), ty, &[pointer])
    }

    /// A plain store to an address aligned to the size of `value`.
    pub fn store(&self, pointer: Value, value: Value) {
        self.store_as(AccessKind::Plain, pointer, value);
    }

    pub fn store_as(&self, kind: AccessKind, pointer: Value, value: Value) {
        let align = natural_alignment(self.type_of(value));
        self.push(Op::Store(Access { align, kind }), Type::VOID, &[pointer, value]);
    }

    /// A relaxed read-modify-write; gives the old value.
    pub fn atomic(&self, update: Rmw, scope: Scope, pointer: Value, value: Value) -> Value {
        let op = Op::Atomic(update, Ordering::Relaxed, scope);
        self.push(op, self.type_of(value), &[pointer, value])
    }

    /// A relaxed compare-and-swap; gives the old value.
    pub fn compare_exchange(&self, scope: Scope, pointer: Value, old: Value, new: Value) -> Value {
        let op = Op::CompareExchange(Ordering::Relaxed, scope);
        self.push(op, self.type_of(new), &[pointer, old, new])
    }

    /// Replaces the integer at `pointer` by `change` of it, atomically; gives the old value.
    pub fn update_atomically(
        &self,
        scope: Scope,
        ty: Type,
        pointer: Value,
        change: impl FnOnce(Value) -> Value,
    ) -> Value {
        let seen = self.load_as(AccessKind::Atomic(Ordering::Relaxed, scope), ty, pointer);
        let seen = self.variable(seen);
        self.repeat(|| {
            let assumed = self.get(seen);
            let found = self.compare_exchange(scope, pointer, assumed, change(assumed));
            self.set(seen, found);
            self.ne(found, assumed)
        });
        self.get(seen)
    }

    pub fn fence(&self, ordering: Ordering, scope: Scope) {
        self.push(Op::Fence(ordering, scope), Type::VOID, &[]);
    }
}

fn natural_alignment(ty: Type) -> u32 {
    1 << ty.bytes().trailing_zeros()
}
