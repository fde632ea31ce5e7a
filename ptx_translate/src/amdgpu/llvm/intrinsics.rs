//! The call of LLVM's that each intrinsic is, with the constant operands that LLVM wants besides.
//!
//! Names have no type suffix and no declaration, since LLVM's parser supplies both.

use std::fmt::{Display, Result, Write};

use super::operands::{list, typed};
use crate::amdgpu::family;
use crate::ir::float::Rounding;
use crate::ir::float8::Float8;
use crate::ir::image::{CubePart, Dimension, LevelChoice, Sample};
use crate::ir::mma::{Mfma, Wmma, WmmaFactors};
use crate::ir::{Dpp, Function, Intrinsic, Value};
use crate::target::{Dots, Target};

/// What follows an image's descriptors: no report of missing texels, and the usual caching.
const IMAGE_CONTROLS: &str = "i32 0, i32 0";
const ALL_CHANNELS: u32 = 0xf;

/// Writes `name(operands)`.
pub fn write_call(
    out: &mut String,
    target: &Target,
    function: &Function,
    intrinsic: Intrinsic,
    args: &[Value],
) -> Result {
    use Intrinsic as I;
    let (all, arg) = (list(function, args), |index: usize| typed(function, args[index]));
    let sign = |signed| if signed { 's' } else { 'u' };
    let axis_name = |axis: u8| ["x", "y", "z"][usize::from(axis)];
    macro_rules! call {
        ($($text:tt)*) => { write!(out, $($text)*) };
    }
    match intrinsic {
        I::Min { signed } => call!("llvm.{}min({all})", sign(signed)),
        I::Max { signed } => call!("llvm.{}max({all})", sign(signed)),
        I::Abs => call!("llvm.abs({all}, i1 false)"),
        I::SaturatingAdd { signed } => call!("llvm.{}add.sat({all})", sign(signed)),
        I::SaturatingSub { signed } => call!("llvm.{}sub.sat({all})", sign(signed)),
        I::CarryingAdd => call!("llvm.uadd.with.overflow({all})"),
        I::BorrowingSub => call!("llvm.usub.with.overflow({all})"),
        I::CountOnes => call!("llvm.ctpop({all})"),
        I::LeadingZeros => call!("llvm.ctlz({all}, i1 false)"),
        I::TrailingZeros => call!("llvm.cttz({all}, i1 true)"),
        I::ReverseBits => call!("llvm.bitreverse({all})"),
        I::FunnelShift { left: true } => call!("llvm.fshl({all})"),
        I::FunnelShift { left: false } => call!("llvm.fshr({all})"),
        I::PermuteBytes => call!("llvm.amdgcn.perm({all})"),

        I::FAbs => call!("llvm.fabs({all})"),
        I::CopySign => call!("llvm.copysign({all})"),
        I::FMin => call!("llvm.minimumnum({all})"),
        I::FMax => call!("llvm.maximumnum({all})"),
        I::Canonicalize => call!("llvm.canonicalize({all})"),
        I::ToIntegral { rounding: Rounding::Nearest } => call!("llvm.roundeven({all})"),
        I::ToIntegral { rounding: Rounding::Zero } => call!("llvm.trunc({all})"),
        I::ToIntegral { rounding: Rounding::Down } => call!("llvm.floor({all})"),
        I::ToIntegral { rounding: Rounding::Up } => call!("llvm.ceil({all})"),
        I::Sqrt => call!("llvm.sqrt({all})"),
        I::Ldexp => call!("llvm.ldexp({all})"),
        I::Fraction => call!("llvm.amdgcn.frexp.mant({all})"),
        I::Exponent => call!("llvm.amdgcn.frexp.exp({all})"),
        I::IsClass { classes } => call!("llvm.is.fpclass({all}, i32 {classes})"),
        I::ToInt { signed, .. } => call!("llvm.fpto{}i.sat({all})", sign(signed)),

        I::Sin => call!("llvm.sin({all})"),
        I::Cos => call!("llvm.cos({all})"),
        I::Log2 => call!("llvm.log2({all})"),
        I::Exp2 => call!("llvm.exp2({all})"),
        I::NativeLog2 => call!("llvm.amdgcn.log({all})"),
        I::NativeExp2 => call!("llvm.amdgcn.exp2({all})"),
        I::NativeSqrt => call!("llvm.amdgcn.sqrt({all})"),
        I::NativeRcp => call!("llvm.amdgcn.rcp({all})"),
        I::NativeRsqrt => call!("llvm.amdgcn.rsq({all})"),

        // The last operand of these says that the sum does not saturate.
        I::HalfDot => call!("llvm.amdgcn.fdot2({all}, i1 false)"),
        I::IntDot { bits, signed } => match (target.dots, signed, 32 / bits) {
            (_, [false, false], count) => call!("llvm.amdgcn.udot{count}({all}, i1 false)"),
            (Dots::None | Dots::OnlyIntegers | Dots::SameSigns, _, count) => {
                call!("llvm.amdgcn.sdot{count}({all}, i1 false)")
            }
            (Dots::AnySigns, _, count) => {
                call!("llvm.amdgcn.sudot{count}({}, i1 false)", with_signs(function, args, signed))
            }
        },
        I::Wmma { kind } => write_wmma(out, kind, function, args),
        I::Mfma { kind, quad } => {
            let name = match kind {
                Mfma::F32 => "f32.4x4x1f32",
                Mfma::F16 => "f32.4x4x4f16",
                Mfma::TwoBf16 => "f32.4x4x2bf16",
                Mfma::FourBf16 => "f32.4x4x4bf16.1k",
                Mfma::I8 => "i32.4x4x4i8",
            };
            // Groups of 2^2 products share their rows, and the columns stay in their lanes.
            call!("llvm.amdgcn.mfma.{name}({all}, i32 2, i32 {quad}, i32 0)")
        }

        I::IsShared => call!("llvm.amdgcn.is.shared({all})"),
        I::IsPrivate => call!("llvm.amdgcn.is.private({all})"),
        I::StaticSharedBytes => call!("llvm.amdgcn.groupstaticsize()"),

        I::Cube { part: CubePart::Face } => call!("llvm.amdgcn.cubeid({all})"),
        I::Cube { part: CubePart::Width } => call!("llvm.amdgcn.cubema({all})"),
        I::Cube { part: CubePart::X } => call!("llvm.amdgcn.cubesc({all})"),
        I::Cube { part: CubePart::Y } => call!("llvm.amdgcn.cubetc({all})"),
        // No offset for the lane, none for the wave, and the usual caching.
        I::BufferLoad => call!("llvm.amdgcn.struct.buffer.load.format({all}, i32 0, i32 0, i32 0)"),
        I::BufferStore => {
            call!("llvm.amdgcn.struct.buffer.store.format({all}, i32 0, i32 0, i32 0)")
        }
        I::ImageLoad { dimension, has_level } => {
            let (mip, shape) = (if has_level { ".mip" } else { "" }, shape(dimension));
            call!(
                "llvm.amdgcn.image.load{mip}.{shape}(i32 {ALL_CHANNELS}, {all}, {IMAGE_CONTROLS})"
            )
        }
        I::ImageStore { dimension } => {
            let (texel, rest) = (arg(0), list(function, &args[1..]));
            call!("llvm.amdgcn.image.store.{}", shape(dimension))?;
            call!("({texel}, i32 {ALL_CHANNELS}, {rest}, {IMAGE_CONTROLS})")
        }
        I::ImageSample { how } => write_sample(out, how, all),

        I::BlockBarrier => call!("llvm.amdgcn.s.barrier()"),
        I::Sleep => call!("llvm.amdgcn.s.sleep(i32 1)"),
        I::RealTime => out.write_str(family::real_time_call(target.family)),
        I::Pin => call!("llvm.amdgcn.wave.barrier()"),
        I::ScheduleApart => call!("llvm.amdgcn.sched.barrier(i32 0)"),

        I::WaveBroadcast => call!("llvm.amdgcn.readlane({all})"),
        I::WaveBallot { .. } => call!("llvm.amdgcn.ballot({all})"),
        I::WavePermute => call!("llvm.amdgcn.ds.bpermute({all})"),
        // Every lane is written, so the old value is of no interest, and one that is not running
        // reads as zero.
        I::WaveDpp { pattern } => {
            let control = match pattern {
                Dpp::Quads(sources) => u32::from(sources),
                Dpp::RowRotate(lanes) => 0x120 + u32::from(lanes),
                Dpp::RowShare(lane) => 0x150 + u32::from(lane),
                Dpp::RowXor(mask) => 0x160 + u32::from(mask),
            };
            call!(
                "llvm.amdgcn.update.dpp(i32 undef, {all}, i32 {control}, i32 15, i32 15, i1 true)"
            )
        }
        I::WavePermuteRows { across, sources } => {
            let (low, high) = (sources as i32, (sources >> 32) as i32);
            call!("llvm.amdgcn.permlane{}16", if across { "x" } else { "" })?;
            call!("(i32 undef, {all}, i32 {low}, i32 {high}, i1 false, i1 true)")
        }
        I::WaveSwizzle { kept, inverted } => {
            call!(
                "llvm.amdgcn.ds.swizzle({all}, i32 {})",
                u32::from(inverted) << 10 | u32::from(kept)
            )
        }
        I::WaveLanesBefore { upper } => {
            call!("llvm.amdgcn.mbcnt.{}(i32 -1, {all})", if upper { "hi" } else { "lo" })
        }

        I::WorkItemId { axis } => call!("llvm.amdgcn.workitem.id.{}()", axis_name(axis)),
        I::WorkGroupId { axis } => call!("llvm.amdgcn.workgroup.id.{}()", axis_name(axis)),
        I::HardwareId => {
            const ALL_32_BITS: u32 = 31 << 11;
            let field = family::hardware_id(target.family).register | ALL_32_BITS;
            call!("llvm.amdgcn.s.getreg(i32 {field})")
        }
        I::StackPointer => call!("llvm.stacksave()"),

        // The first four are assembly, the next is a variable, and a pass expands the others.
        // LLVM rejects this line.
        I::Opaque
        | I::Anchor
        | I::ClobberMemory
        | I::KeepJump
        | I::Zeros
        | I::ToWord { .. }
        | I::CopyAsync { .. }
        | I::CommitCopies
        | I::AwaitCopies { .. }
        | I::ProcessorNumber
        | I::Processors
        | I::ProcessorId
        | I::CallStackTop => call!("unexpanded {intrinsic:?}"),
    }
}

/// `(a, b, sum)`, where each factor follows a flag for whether it is signed.
fn with_signs(function: &Function, args: &[Value], [first, second]: [bool; 2]) -> String {
    let [a, b, sum] = [0, 1, 2].map(|index| typed(function, args[index]));
    format!("i1 {first}, {a}, i1 {second}, {b}, {sum}")
}

fn write_wmma(out: &mut String, kind: Wmma, function: &Function, args: &[Value]) -> Result {
    let (all, depth) = (list(function, args), kind.depth());
    match kind.factors {
        WmmaFactors::F16 => write!(out, "llvm.amdgcn.wmma.f32.16x16x{depth}.f16({all})"),
        WmmaFactors::Bf16 => write!(out, "llvm.amdgcn.wmma.f32.16x16x{depth}.bf16({all})"),
        WmmaFactors::Float8(formats) => {
            let [a, b] = formats.map(|it| if it == Float8::E4m3 { "fp8" } else { "bf8" });
            write!(out, "llvm.amdgcn.wmma.f32.16x16x{depth}.{a}.{b}({all})")
        }
        WmmaFactors::Int { bits, signed } => {
            let operands = with_signs(function, args, signed);
            write!(out, "llvm.amdgcn.wmma.i32.16x16x{depth}.iu{bits}({operands}, i1 false)")
        }
    }
}

fn shape(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Plane => "2d",
        Dimension::Volume => "3d",
        Dimension::Layers => "2darray",
        Dimension::Cubes => "cube",
    }
}

fn write_sample(out: &mut String, how: Sample, operands: impl Display) -> Result {
    let (action, channels) = how.gather.map_or(("sample", ALL_CHANNELS), |it| ("gather4", 1 << it));
    let level = match how.level {
        LevelChoice::Base => "lz",
        LevelChoice::Given => "l",
        LevelChoice::FromGradients => "d",
    };
    let offset = if how.has_offset { ".o" } else { "" };
    write!(out, "llvm.amdgcn.image.{action}.{level}{offset}.{}", shape(how.dimension))?;
    // The flag leaves it to the sampler whether coordinates are normalised.
    write!(out, "(i32 {channels}, {operands}, i1 false, {IMAGE_CONTROLS})")
}
