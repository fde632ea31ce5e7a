//! Builds what a thread learns from the launch and from its warp.

use crate::abi::ParamLayout;
use crate::ir::*;

impl Builder<'_> {
    pub fn input(&self, input: Input) -> Value {
        let ty = if input == Input::Arguments { Type::ptr(Space::Constant) } else { Type::I32 };
        self.push(Op::Input(input), ty, &[])
    }

    /// The field of [`crate::abi::HiddenArgs`] at `offset`.
    pub fn hidden(&self, params: &ParamLayout, offset: u32, ty: Type) -> Value {
        let field = self.offset(self.input(Input::Arguments), params.hidden_offset() + offset);
        self.load_as(AccessKind::Invariant, ty, field)
    }

    /// The thread's place in its warp, 0 to 31.
    pub fn lane(&self) -> Value {
        self.input(Input::Lane)
    }

    /// The thread's place in its block, with x counting fastest.
    pub fn thread_in_block(&self) -> Value {
        [1, 0].into_iter().fold(self.input(Input::ThreadId(2)), |outer, axis| {
            let scaled = self.mul(outer, self.input(Input::BlockSize(axis)));
            self.add(scaled, self.input(Input::ThreadId(axis)))
        })
    }

    pub fn threads_in_block(&self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.input(Input::BlockSize(axis)));
        self.mul(self.mul(x, y), z)
    }

    /// The 32-bit `value` that `lane` (0 to 31) of this warp holds. That lane must be running too.
    /// Where `lane` is a function of [`Self::lane`], a pass picks the cheapest instruction.
    pub fn read_lane(&self, value: Value, lane: impl Operand) -> Value {
        let word = self.push(Op::ReadLane, Type::I32, &[self.to_int(value), self.i32(lane)]);
        self.bitcast(word, self.type_of(value))
    }

    /// As [`Self::read_lane`], for a value of 32 or 64 bits.
    pub fn read_wide_lane(&self, value: Value, lane: Value) -> Value {
        let ty = self.type_of(value);
        let words = self.elements(self.bitcast(value, Type::I32.vector(ty.bits() / 32)));
        let words: Vec<_> = words.into_iter().map(|word| self.read_lane(word, lane)).collect();
        self.bitcast(self.vector(&words), ty)
    }

    /// The mask of this warp's running lanes in which `condition` holds.
    pub fn ballot(&self, condition: Value) -> Value {
        self.push(Op::Ballot, Type::I32, &[condition])
    }

    /// The running lanes of a wave of two warps in which `condition` holds.
    pub fn ballot_of_both_warps(&self, condition: Value) -> Value {
        self.intrinsic(Intrinsic::WaveBallot { lanes: 64 }, &[condition])
    }

    /// The lowest lane of a mask that is not empty.
    pub fn lowest_lane(&self, mask: Value) -> Value {
        self.intrinsic(Intrinsic::TrailingZeros, &[mask])
    }

    /// Marks a point that the whole warp reaches together, as PTX's `.sync.aligned` promises.
    pub fn converge_warp(&self) {
        self.push(Op::Collective(Collective::Converge), Type::VOID, &[self.i32(-1)]);
    }

    /// Makes what the running lanes have written visible to each other. This emits no code.
    pub fn order_memory_in_warp(&self) {
        self.fence(Ordering::Release, Scope::Warp);
        self.intrinsic(Intrinsic::Pin, &[]);
        self.fence(Ordering::Acquire, Scope::Warp);
    }
}
