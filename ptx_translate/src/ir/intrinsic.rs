//! The intrinsics: operations that most passes know only by their signature and their effects.
//!
//! The table below is the one definition of both. The builder takes a result's type from it, the
//! verifier checks every use against it, and the back end says how each is spelled for LLVM.

use super::float::Rounding;
use super::image::{CubePart, Dimension, IMAGE, SAMPLER_OR_BUFFER, Sample, TEXEL};
use super::mma::{Mfma, Wmma};
use super::{Space, Type};

/// What an intrinsic may do besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// Nothing: the result depends on this lane's operands alone.
    Pure,
    /// The result depends on other lanes of the wave, so the operation stays where it is.
    CrossLane,
    /// Anything.
    Any,
}

/// The lane that each lane reads, in the patterns that a vector instruction has built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dpp {
    /// Within each four lanes: two bits for each, the first lane's lowest.
    Quads(u8),
    /// Its own number, with these of the low four bits inverted.
    RowXor(u8),
    /// This lane of its own sixteen.
    RowShare(u8),
    /// The lane so many below it, round its own sixteen.
    RowRotate(u8),
}

/// A row is `Name { fields }: effects, operands => result`. In the types, `$t` is that of the first
/// operand, and a condition on it or on the fields may follow `where`.
macro_rules! intrinsics {
    ($t:ident; $(
        $(#[$doc:meta])*
        $name:ident $({ $($field:ident: $field_type:ty),* })?:
            $effects:ident, $operands:expr => $result:expr $(, where $condition:expr)?;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($(#[$doc])* $name $({ $($field: $field_type),* })?,)*
        }

        #[allow(unused_variables, reason = "each column of a row needs only some of its fields")]
        impl Intrinsic {
            pub fn effects(self) -> Effects {
                match self { $(Self::$name { .. } => Effects::$effects,)* }
            }

            /// The type of the result, given that of the first operand, or `VOID` if there is none.
            pub fn result(self, $t: Type) -> Type {
                match self { $(Self::$name $({ $($field),* })? => $result,)* }
            }

            /// Whether these are the types of its operands and of its result.
            pub fn accepts(self, operands: &[Type], result: Type) -> bool {
                let $t = operands.first().copied().unwrap_or(Type::VOID);
                result == self.result($t) && match self {
                    $(Self::$name $({ $($field),* })? => {
                        $($condition &&)? <[Type]>::eq(operands, &$operands[..])
                    })*
                }
            }
        }
    };
}

const VOID: Type = Type::VOID;
const I1: Type = Type::I1;
const I32: Type = Type::I32;
const F32: Type = Type::F32;
const HALVES: Type = Type::F16.vector(2);
const GENERIC: Type = Type::ptr(Space::Flat);
const GLOBAL: Type = Type::ptr(Space::Global);

fn is_f32_or_f64(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

intrinsics! { t;
    // Integers, and vectors of them.
    Min { signed: bool }: Pure, [t, t] => t, where t.is_int();
    Max { signed: bool }: Pure, [t, t] => t, where t.is_int();
    /// The most negative number gives itself.
    Abs: Pure, [t] => t, where t.is_int();
    SaturatingAdd { signed: bool }: Pure, [t, t] => t, where t.is_int();
    SaturatingSub { signed: bool }: Pure, [t, t] => t, where t.is_int();
    /// Also gives the carry.
    CarryingAdd: Pure, [t, t] => Type::pair(t, I1), where t.is_int() && !t.is_vector();
    /// Also gives the borrow.
    BorrowingSub: Pure, [t, t] => Type::pair(t, I1), where t.is_int() && !t.is_vector();
    CountOnes: Pure, [t] => t, where t.is_int();
    /// Zero gives the width.
    LeadingZeros: Pure, [t] => t, where t.is_int();
    /// Zero gives poison.
    TrailingZeros: Pure, [t] => t, where t.is_int();
    ReverseBits: Pure, [t] => t, where t.is_int();
    /// `(high, low, amount)`: the half that the bits are shifted into. The amount wraps.
    FunnelShift { left: bool }: Pure, [t, t, t] => t, where t.is_int();
    /// `(high, low, selector)`: each byte of the selector picks one of the eight bytes.
    PermuteBytes: Pure, [I32; 3] => I32;

    // Floats. These are exact, or correctly rounded.
    FAbs: Pure, [t] => t, where t.is_float();
    /// `(magnitude, sign)`
    CopySign: Pure, [t, t] => t, where t.is_float();
    /// Skips any NaN, and orders -0 below +0.
    FMin: Pure, [t, t] => t, where t.is_float();
    /// As `FMin`.
    FMax: Pure, [t, t] => t, where t.is_float();
    /// Quiets a NaN, and flushes a subnormal if the wave's mode does.
    Canonicalize: Pure, [t] => t, where t.is_float();
    ToIntegral { rounding: Rounding }: Pure, [t] => t, where t.is_float();
    Sqrt: Pure, [t] => t, where t.is_float();
    /// `(x, exponent)`
    Ldexp: Pure, [t, I32] => t, where is_f32_or_f64(t);
    /// The first half of `frexp`.
    Fraction: Pure, [t] => t, where is_f32_or_f64(t);
    /// The second half of `frexp`.
    Exponent: Pure, [t] => I32, where is_f32_or_f64(t);
    /// Whether it is in a union of the sets in [`super::float::class`].
    IsClass { classes: u32 }: Pure, [t] => I1.vector(t.lanes()), where t.is_float();
    /// Rounds towards zero and saturates. NaN gives 0.
    ToInt { signed: bool, to: Type }: Pure, [t] => to, where is_f32_or_f64(t) && to.is_int();
    /// As `ToInt`, in one instruction, which LLVM cannot fold.
    ToWord { signed: bool }: Pure, [t] => I32, where is_f32_or_f64(t);
    /// The operand, with its origin hidden from LLVM.
    Opaque: Pure, [t] => t, where is_f32_or_f64(t);

    // Approximations. LLVM makes the first four out of the hardware's, and minds subnormals.
    Sin: Pure, [F32] => F32;
    Cos: Pure, [F32] => F32;
    Log2: Pure, [F32] => F32;
    Exp2: Pure, [F32] => F32;
    /// This and the next four are one instruction each, and flush f32 subnormals in any mode.
    NativeLog2: Pure, [F32] => F32;
    NativeExp2: Pure, [F32] => F32;
    NativeSqrt: Pure, [F32] => F32;
    NativeRcp: Pure, [t] => t, where is_f32_or_f64(t);
    NativeRsqrt: Pure, [t] => t, where is_f32_or_f64(t);

    // Products. The back end expands a dot product that the chip lacks.
    /// `(a, b, sum)`
    HalfDot: Pure, [HALVES, HALVES, F32] => F32;
    /// `(a, b, sum)`, for elements of `bits` that are signed or not in each word. The sum wraps.
    IntDot { bits: u8, signed: [bool; 2] }: Pure, [I32; 3] => I32, where matches!(bits, 4 | 8);
    /// `(row of A, column of B, sums)`, in the GPU's layout. Every lane takes part, running or not.
    Wmma { kind: Wmma }: CrossLane, [kind.line(), kind.line(), kind.sums()] => kind.sums();
    /// `(row of A, column of B, sums)`. Each sixteen lanes use the rows of their `quad`. Every lane of the
    /// wave takes part, running or not.
    Mfma { kind: Mfma, quad: u8 }:
        CrossLane, [kind.line(), kind.line(), kind.sums()] => kind.sums(), where quad < 4;

    // Memory.
    IsShared: Pure, [GENERIC] => I1;
    IsPrivate: Pure, [GENERIC] => I1;
    /// The shared memory that comes before the dynamic part.
    StaticSharedBytes: Pure, [] => I32;
    /// Sixteen bytes of zeros.
    Zeros: Pure, [] => GLOBAL;
    /// `(to, from, length)`: starts to copy so many words, with zeros after `length` bytes. A pass
    /// expands this and the next two.
    CopyAsync { words: u8 }: Any, [Type::ptr(Space::Shared), GLOBAL, I32] => VOID;
    /// Makes a group of the copies that this thread has started since the last one.
    CommitCopies: Any, [] => VOID;
    /// Waits for all `but` so many of the latest groups. With 0, also for copies that are in none.
    AwaitCopies { but: u8 }: Any, [] => VOID;
    /// An address at or a little above the last that this lane's calls have taken. The back end
    /// expands it.
    CallStackTop: Any, [] => I32;

    // Textures.
    /// `(x, y, z)` of a direction.
    Cube { part: CubePart }: Pure, [F32; 3] => F32;
    /// `(buffer, index)`: an element, converted by its format. Past the end it is zero.
    BufferLoad: Pure, [SAMPLER_OR_BUFFER, I32] => TEXEL;
    /// `(texel, buffer, index)`. Past the end it does nothing.
    BufferStore: Any, [TEXEL, SAMPLER_OR_BUFFER, I32] => VOID;
    /// `(coordinates…, any level, image)`
    ImageLoad { dimension: Dimension, has_level: bool }:
        Pure, [vec![I32; dimension.coordinates() + usize::from(has_level)], vec![IMAGE]].concat()
        => TEXEL;
    /// `(texel, coordinates…, image)`
    ImageStore { dimension: Dimension }:
        Any, [vec![TEXEL], vec![I32; dimension.coordinates()], vec![IMAGE]].concat() => VOID;
    /// See [`Sample::operands`].
    ImageSample { how: Sample }: Pure, how.operands() => TEXEL;

    // Time and place.
    /// Waits for every wave of the block that has not ended.
    BlockBarrier: Any, [] => VOID;
    /// Lets other waves run for a moment.
    Sleep: Any, [] => VOID;
    /// The constant-rate counter.
    RealTime: Any, [] => Type::I64;
    /// `%smid` and `%nsmid`. A pass expands them.
    ProcessorNumber: Any, [] => I32;
    Processors: Pure, [] => I32;
    /// A number below 256 for the processor that runs the block. The back end expands it.
    ProcessorId: Any, [] => I32;

    // These restrain LLVM, and cost no instruction.
    /// LLVM may not copy this, nor move an access to memory across it.
    Pin: Any, [] => VOID;
    /// LLVM must take all memory to have been written here.
    ClobberMemory: Any, [] => VOID;
    /// The operand, which LLVM must compute no later than here.
    Anchor: CrossLane, [t] => t, where matches!(t.bits(), 32 | 64);
    /// LLVM must keep the jump over this block, for a wave of which no lane enters it.
    KeepJump: Any, [] => VOID;
    /// LLVM schedules the instructions before this apart from those after it.
    ScheduleApart: Any, [] => VOID;

    // These are about a wave, where the rest of the IR is about a warp.
    /// `(value, lane)`: what that lane of the wave holds. The lane must be wave-uniform.
    WaveBroadcast: CrossLane, [t, I32] => t, where matches!(t, Type::I32 | Type::I64);
    /// The running lanes of the wave, which has so many, that give true.
    WaveBallot { lanes: u8 }: CrossLane, [I1] => Type::int(lanes.into());
    /// `(four times a lane, value)`: what that lane of the wave holds, by way of the LDS unit.
    WavePermute: CrossLane, [I32, I32] => I32;
    WaveDpp { pattern: Dpp }: CrossLane, [I32] => I32;
    /// Each of sixteen lanes reads the lane that its four bits of `sources` name, in its own
    /// sixteen or `across` in the other sixteen.
    WavePermuteRows { across: bool, sources: u64 }: CrossLane, [I32] => I32;
    /// Each lane reads the one of its warp that has the bits `kept` of its own number, with the bits
    /// `inverted` then inverted. This goes by way of the LDS unit, but needs no address.
    WaveSwizzle { kept: u8, inverted: u8 }: CrossLane, [I32] => I32;
    /// The operand plus the number of lanes before this one, in the wave's first 32 or its `upper` 32.
    WaveLanesBefore { upper: bool }: Pure, [I32] => I32;

    // The registers from which the back end computes the above, and the launch's inputs.
    WorkItemId { axis: u8 }: Pure, [] => I32, where axis < 3;
    WorkGroupId { axis: u8 }: Pure, [] => I32, where axis < 3;
    HardwareId: Any, [] => I32;
    StackPointer: Any, [] => Type::ptr(Space::Private);
}
