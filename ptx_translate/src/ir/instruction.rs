//! An operation together with its operands, its type and what it may assume.

use smallvec::SmallVec;

use super::float::Subnormals;
use super::{Op, Type, Value};

/// Permissions that an instruction carries. Dropping one is always correct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// A float multiply or add that our contraction pass may fuse. LLVM is never told.
    pub const CONTRACT: Flags = Flags(1);
    /// LLVM's `afn`.
    pub const APPROXIMATE: Flags = Flags(2);
    /// LLVM's `nsw`.
    pub const NO_SIGNED_WRAP: Flags = Flags(4);
    /// LLVM's `nuw`.
    pub const NO_UNSIGNED_WRAP: Flags = Flags(8);
    /// LLVM's `inbounds`.
    pub const IN_BOUNDS: Flags = Flags(16);
    /// An access, a fence or a sleep that neither waits for another thread nor ends another's wait.
    pub const WAIT_FREE: Flags = Flags(32);
    /// A load that a barrier need not wait for.
    pub const UNFENCED: Flags = Flags(64);
    /// A fence that is there only for the barrier beside it.
    pub const OF_BARRIER: Flags = Flags(128);
    /// A fence that need order only shared memory.
    pub const SHARED_ONLY: Flags = Flags(256);
    /// An access that is volatile only because of a hint about caches.
    pub const ONLY_HINTED: Flags = Flags(512);

    pub fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    pub args: SmallVec<[Value; 3]>,
    pub ty: Type,
    pub flags: Flags,
    pub subnormals: Subnormals,
}

// Passes walk over millions of these, so each is to fit one cache line.
const _: () = assert!(size_of::<Instruction>() <= 64);

/// Every pass clones every instruction, and `SmallVec`'s own `clone` goes element by element.
impl Clone for Instruction {
    #[inline]
    fn clone(&self) -> Self {
        Instruction { op: self.op.clone(), args: SmallVec::from_slice(&self.args), ..*self }
    }
}

impl Instruction {
    #[inline]
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Instruction {
            op,
            args: SmallVec::from_slice(args),
            ty,
            flags: Flags::NONE,
            subnormals: Subnormals::Either,
        }
    }

    /// Whether this reads memory in a way that sees other threads' writes.
    pub fn is_poll(&self) -> bool {
        let is_watched = match self.op {
            Op::Load(access) => access.kind.is_observable(),
            _ => matches!(self.op, Op::Atomic(..) | Op::CompareExchange(..)),
        };
        is_watched && !self.flags.contains(Flags::WAIT_FREE)
    }
}
