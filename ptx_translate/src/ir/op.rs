//! The operations of the IR, with their operands. Where LLVM has the same operation, it has LLVM's
//! meaning, poison included.

use super::float::{Arithmetic, Rounding};
use super::mma::{Factors, Relayout};
use super::{Block, Effects, FunctionId, Intrinsic, SharedId, Slot, Variable};

/// A shift by the width or more is poison, and division by zero is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    FDiv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntCompare {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

/// `O…` is false and `U…` is true when an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatCompare {
    Oeq,
    One,
    Olt,
    Ole,
    Ogt,
    Oge,
    Ord,
    Ueq,
    Une,
    Ult,
    Ule,
    Ugt,
    Uge,
    Uno,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    Bitcast,
    PtrToInt,
    IntToPtr,
    AddrSpace,
}

/// The update of an atomic read-modify-write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rmw {
    Exchange,
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    Inc,
    Dec,
    FAdd,
    FMin,
    FMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// The threads that an atomic operation or a fence orders memory with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Warp,
    Block,
    Device,
    System,
}

/// How a load or a store touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: u32,
    pub kind: AccessKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Plain,
    /// Nothing writes the location while the kernel runs.
    Invariant,
    /// Nothing has written the location since the kernel began, but something may later.
    ReadOnly,
    /// The data will not be needed again soon.
    Streaming,
    Volatile,
    Atomic(Ordering, Scope),
}

impl AccessKind {
    /// Whether a load can give something that the kernel wrote.
    pub fn sees_writes(self) -> bool {
        !matches!(self, AccessKind::Invariant | AccessKind::ReadOnly)
    }

    /// Whether threads can talk to each other through such accesses.
    pub fn is_observable(self) -> bool {
        matches!(self, AccessKind::Volatile | AccessKind::Atomic(..))
    }
}

/// What the launch tells a thread. Axes count from x = 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    ThreadId(u8),
    BlockSize(u8),
    BlockId(u8),
    GridSize(u8),
    /// The thread's place in its warp of 32, whatever the width of the wave.
    Lane,
    /// A `Constant` pointer to the kernel's arguments.
    Arguments,
}

/// An operation that the lanes named by a member mask (operand 0) do together, possibly from
/// different places in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// `(mask)`: waits for the members and orders memory among them.
    Sync,
    /// `(mask)`: only waits for the members, who all use this same instruction.
    Converge,
    /// `(mask, i32 value, i32 lane)`: the value that `lane` gives.
    Shuffle,
    /// `(mask, i1)`: the members that give true.
    Ballot,
    /// `(mask, i32 or i64)`: the members that give the same value as this lane.
    Match,
    /// `(mask, i32)`: the members' values, combined.
    Reduce(Rmw),
}

/// An operation on one of a block's sixteen barriers: `(i32 barrier, i32 threads, i1 vote)`, where
/// 0 threads means all that have not exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    Arrive,
    Sync,
    /// Waits, and gives the number of threads that voted true.
    Count,
    /// Arrives at a barrier that is a word in LDS, and gives the round that must end. It is what is
    /// left of any of the others once the wait is a loop of its own.
    Enter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a scalar, or of every element of a vector.
    Const(u128),
    /// Some value of the type: LLVM's `undef`.
    Undefined,
    /// The function's parameter with this index.
    Parameter(u32),
    /// A `Private` pointer to a stack slot.
    Slot(Slot),
    /// A `Shared` pointer to a shared variable.
    Shared(SharedId),

    /// One operand for each of these predecessors.
    Phi(Vec<Block>),
    /// Reads a variable. The `ssa` pass removes these and the next.
    Get(Variable),
    /// `(value)`
    Set(Variable),

    /// `(a, b)`
    Binary(Binary),
    /// `(a, b)`, or `(a, b, c)` for a fused multiply-add. Only a scalar f32 or f64 can be rounded
    /// in a direction.
    Arithmetic(Arithmetic, Rounding),
    /// `(a)`
    FNeg,
    /// `(a, b)`
    IntCompare(IntCompare),
    /// `(a, b)`
    FloatCompare(FloatCompare),
    /// `(condition, if true, if false)`
    Select,
    /// `(a)`
    Cast(Cast),
    /// `(a)`: some fixed value if `a` is poison or undefined.
    Freeze,
    /// `(vector or pair)`
    Extract(u32),
    /// `(vector, element)`
    Insert(u32),
    /// `(pointer, index)`: the pointer plus `index` times this many bytes.
    Offset(u32),
    Intrinsic(Intrinsic),

    /// `(pointer)`
    Load(Access),
    /// `(pointer, value)`
    Store(Access),
    /// `(pointer, value)`: gives the old value.
    Atomic(Rmw, Ordering, Scope),
    /// `(pointer, expected, new)`: gives the old value.
    CompareExchange(Ordering, Scope),
    Fence(Ordering, Scope),
    /// `(i32 bytes)`: stack memory with this alignment, until the function returns.
    Alloca(u32),
    /// A `Private` pointer that stands for all that `Alloca` has taken so far.
    StackSave,
    /// `(such a pointer)`: frees what `Alloca` has taken since.
    StackRestore,
    /// `(arguments…)`: gives whether the thread exited. Results come back through pointers.
    Call(FunctionId),
    /// Asks that the loop which this block heads be left rolled.
    NoUnroll,

    Input(Input),
    /// `(i32 value, i32 lane)`: the value in that lane of this warp, which must be running too.
    ReadLane,
    /// `(i1)`: the running lanes of this warp that give true.
    Ballot,
    Collective(Collective),
    /// The operands of a [`super::mma::Product`]: gives D as a vector. The whole warp is running.
    Mma {
        factors: Factors,
        tiles: u8,
    },
    /// `(i32 shared address of a row)`: this lane's word of one of the matrices that `ldmatrix` loads.
    /// The whole warp is running.
    MatrixWord {
        matrix: u8,
        transposed: bool,
    },
    /// The whole warp is running.
    Relayout(Relayout),
    /// `aligned` promises that all lanes of a warp use this same instruction.
    Barrier {
        kind: Barrier,
        aligned: bool,
    },
}

impl Op {
    /// Whether this is a value that belongs to no block and is available everywhere.
    pub fn is_floating(&self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Undefined | Parameter(_) | Slot(_) | Shared(_))
    }

    /// Whether the result depends on this lane's operands alone.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        match self {
            Binary(_) | Arithmetic(..) | FNeg | IntCompare(_) | FloatCompare(_) | Select
            | Cast(_) | Extract(_) | Insert(_) | Offset(_) | Input(_) => true,
            Intrinsic(intrinsic) => intrinsic.effects() == Effects::Pure,
            _ => self.is_floating(),
        }
    }

    /// Whether the operation must happen even if nothing uses its result.
    pub fn has_effects(&self) -> bool {
        use Op::*;
        match self {
            Set(_)
            | Store(_)
            | Atomic(..)
            | CompareExchange(..)
            | Fence(..)
            | Call(_)
            | StackSave
            | StackRestore
            | NoUnroll
            | Collective(_)
            | Barrier { .. } => true,
            Load(access) => access.kind.is_observable(),
            Intrinsic(intrinsic) => intrinsic.effects() == Effects::Any,
            _ => false,
        }
    }

    /// Whether the operation may change memory that the program can read.
    pub fn writes_memory(&self) -> bool {
        matches!(self, Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(_))
    }

    /// Whether the operation reads global memory through the texture unit.
    pub fn reads_texels(&self) -> bool {
        use Intrinsic::{BufferLoad, ImageLoad, ImageSample};
        matches!(self, Op::Intrinsic(BufferLoad | ImageLoad { .. } | ImageSample { .. }))
    }

    /// Whether operand 0 is the address of a memory access.
    pub fn accesses_memory(&self) -> bool {
        matches!(self, Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(..))
    }
}
