//! The operations of the IR, with their operands. Where LLVM has the same operation, it has LLVM's
//! meaning, poison included.

use std::borrow::Cow;

use super::mma::{Factors, Relayout};
use super::{Block, FunctionId, SharedId, Slot, Variable};

/// Defines an enum together with LLVM's spelling of each variant.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub fn spelling(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    };
}

spelled! {
    /// A shift by the width or more is poison, and division by zero is undefined.
    Binary {
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
        And "and", Or "or", Xor "xor", Shl "shl", LShr "lshr", AShr "ashr",
        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv",
    }
}

spelled! {
    IntCompare {
        Eq "eq", Ne "ne", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge",
        Slt "slt", Sle "sle", Sgt "sgt", Sge "sge",
    }
}

spelled! {
    /// `O…` is false and `U…` is true when an operand is NaN.
    FloatCompare {
        Oeq "oeq", One "one", Olt "olt", Ole "ole", Ogt "ogt", Oge "oge", Ord "ord",
        Ueq "ueq", Une "une", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge", Uno "uno",
    }
}

spelled! {
    Cast {
        Trunc "trunc", ZExt "zext", SExt "sext", FpTrunc "fptrunc", FpExt "fpext",
        FpToUi "fptoui", FpToSi "fptosi", UiToFp "uitofp", SiToFp "sitofp", Bitcast "bitcast",
        PtrToInt "ptrtoint", IntToPtr "inttoptr", AddrSpace "addrspacecast",
    }
}

spelled! {
    /// The update of an atomic read-modify-write.
    Rmw {
        Exchange "xchg", Add "add", And "and", Or "or", Xor "xor",
        SMin "min", SMax "max", UMin "umin", UMax "umax", Inc "uinc_wrap", Dec "udec_wrap",
        FAdd "fadd", FMin "fmin", FMax "fmax",
    }
}

spelled! {
    Ordering {
        Relaxed "monotonic", Acquire "acquire", Release "release", AcqRel "acq_rel",
        SeqCst "seq_cst",
    }
}

spelled! {
    /// The threads that an atomic operation or a fence orders memory with.
    Scope { Wave "wavefront", Block "workgroup", Device "agent", System "" }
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
    /// The data will not be needed again soon.
    Streaming,
    Volatile,
    Atomic(Ordering, Scope),
}

impl AccessKind {
    /// Whether threads can talk to each other through such accesses.
    pub fn is_observable(self) -> bool {
        matches!(self, AccessKind::Volatile | AccessKind::Atomic(..))
    }
}

/// What an intrinsic or a piece of assembly may do besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effects {
    /// Nothing: the result depends on this lane's operands alone.
    Pure,
    /// The result depends on other lanes, so the operation stays where it is.
    CrossLane,
    /// Anything.
    Any,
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
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a scalar, or of every element of a vector.
    Const(u128),
    /// Some value of the type: LLVM's `undef`.
    Undefined,
    /// A metadata string, as an operand of an intrinsic.
    Metadata(&'static str),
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
    /// An LLVM intrinsic. Its name needs no type suffix.
    Intrinsic(Cow<'static, str>, Effects),
    /// Inline assembly: its text and LLVM's constraints.
    Asm(Box<(String, String)>, Effects),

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
        matches!(self, Const(_) | Undefined | Metadata(_) | Parameter(_) | Slot(_) | Shared(_))
    }

    /// Whether the result depends on this lane's operands alone.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        match self {
            Binary(_) | FNeg | IntCompare(_) | FloatCompare(_) | Select | Cast(_) | Extract(_)
            | Insert(_) | Offset(_) | Input(_) => true,
            Intrinsic(_, effects) | Asm(_, effects) => *effects == Effects::Pure,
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
            | NoUnroll
            | Collective(_)
            | Barrier { .. } => true,
            Load(access) => access.kind.is_observable(),
            Intrinsic(_, effects) | Asm(_, effects) => *effects == Effects::Any,
            _ => false,
        }
    }

    /// Whether the operation may change memory that the program can read.
    pub fn writes_memory(&self) -> bool {
        matches!(self, Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(_))
    }

    /// Whether operand 0 is the address of a memory access.
    pub fn accesses_memory(&self) -> bool {
        matches!(self, Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(..))
    }
}
