//! `cvt`.

use super::float::{clamp_to_unit, relu, respecting_ftz};
use super::minifloat::{self, Excess};
use super::rounding::{self, ROUNDINGS, narrow};
use super::{read_sources, saturate};
use crate::error::Result;
use crate::ir::float::{Rounding, Subnormals, class};
use crate::ir::float8::Float8;
use crate::ir::{Intrinsic, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] =
    &[op("cvt", pack).when(|i| i.has("pack")), op("cvt", convert)];

const TO_INTEGRAL: &[(&str, Rounding)] = &[
    ("rni", Rounding::Nearest),
    ("rzi", Rounding::Zero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];
/// Formats of the GPUs that have block-scaled matrix products.
const MICROSCALING: &[&str] = &["e2m1", "e2m3", "e3m2", "ue8m0", "e4m3x4", "e5m2x4"];

fn is_integer(ty: Ty) -> bool {
    ty.is_integer() && ty.bits() >= 8 && !ty.ir().is_vector()
}

fn is_float(ty: Ty) -> bool {
    matches!(ty, Ty::F16 | Ty::Bf16 | Ty::F32 | Ty::F64)
}

fn convert(i: &Instr) -> Result<()> {
    if let Some(format) = i.take(|name| MICROSCALING.iter().find(|&it| name.starts_with(it))) {
        return Err(i.unsupported(&format!("cannot be translated with .{format}")));
    }
    let (to, from) = (i.ty()?, i.ty()?);
    let result = match (to, from) {
        (Ty::F16x2 | Ty::Bf16x2, Ty::F32) => {
            let (rounding, finish) = (i.required(&ROUNDINGS[..2])?, Finish::take(i));
            let half = |x| finish.apply(i, narrow(i, rounding, x, to.ir().element()));
            let [high, low] = i.sources(from)?;
            i.vector(&[half(low), half(high)])
        }
        (Ty::Tf32, Ty::F32) => to_tf32(i)?,
        (Ty::E4m3x2 | Ty::E5m2x2, Ty::F32 | Ty::F16x2 | Ty::Bf16x2) => to_float8(i, to, from)?,
        (Ty::F16x2, Ty::E4m3x2 | Ty::E5m2x2) => from_float8(i, from)?,
        _ if is_integer(to) && is_integer(from) => {
            let mut x = i.read(1, from)?;
            if i.flag("sat") {
                x = saturate(i, x, from.is_signed(), to.bits(), to.is_signed());
            }
            i.resize(x, to.ir(), from.is_signed())
        }
        _ if is_integer(to) && is_float(from) => float_to_integer(i, to, from)?,
        _ if is_float(to) && is_integer(from) => {
            // No integer becomes a subnormal.
            takes_ftz(i, to, from);
            let (rounding, x) = (i.required(ROUNDINGS)?, i.read(1, from)?);
            clamp_if_asked(i, rounding::from_integer(i, rounding, x, from.is_signed(), to.ir()))
        }
        _ if is_float(to) && is_float(from) => clamp_if_asked(i, float_to_float(i, to, from)?),
        _ => return Err(i.invalid("cannot convert between these types")),
    };
    i.write(0, to, result)
}

fn takes_ftz(i: &Instr, to: Ty, from: Ty) -> bool {
    (to == Ty::F32 || from == Ty::F32) && i.flag("ftz")
}

fn clamp_if_asked(i: &Instr, x: Value) -> Value {
    if i.type_of(x) != Type::BF16 && i.flag("sat") { clamp_to_unit(i, x) } else { x }
}

/// What follows a conversion from f32 to a 16-bit float.
#[derive(Clone, Copy)]
struct Finish {
    relu: bool,
    finite: bool,
}

impl Finish {
    fn take(i: &Instr) -> Self {
        Finish { relu: i.flag("relu"), finite: i.flag("satfinite") }
    }

    fn apply(self, i: &Instr, mut x: Value) -> Value {
        if self.finite {
            let step = i.zext(i.is_class(x, class::INFINITE), Type::I16);
            x = i.bitcast(i.sub(i.to_int(x), step), i.type_of(x));
        }
        if self.relu { relu(i, x) } else { x }
    }
}

/// Rounds an f16, an f32 or an f64 to a whole number.
fn to_integral(i: &Instr, rounding: Rounding, ftz: bool, x: Value) -> Value {
    let round = |x: &[Value]| i.intrinsic(Intrinsic::ToIntegral { rounding }, x);
    match rounding {
        Rounding::Nearest | Rounding::Zero => round(&[x]),
        // Only these can tell a subnormal from zero.
        Rounding::Down | Rounding::Up => respecting_ftz(i, ftz, &[x], round),
    }
}

fn float_to_integer(i: &Instr, to: Ty, from: Ty) -> Result<Value> {
    // The conversion saturates with or without it.
    i.flag("sat");
    let (rounding, ftz) = (i.required(TO_INTEGRAL)?, takes_ftz(i, to, from));
    let via = if from == Ty::F64 { Type::F64 } else { Type::F32 };
    let source = i.widen(i.read(1, from)?, via);
    let x = if rounding == Rounding::Zero { source } else { to_integral(i, rounding, ftz, source) };
    let signed = to.is_signed();
    let mut integer = if to.bits() == 64 || i.as_constant(source).is_some() {
        i.intrinsic(Intrinsic::ToInt { signed, to: to.ir() }, &[x])
    } else {
        let word = i.intrinsic(Intrinsic::ToWord { signed }, &[x]);
        i.trunc(saturate(i, word, signed, to.bits(), signed), to.ir())
    };
    if from == Ty::F64 || to.bits() == 64 {
        let top_bit = i.bits(to.ir(), 1 << (to.bits() - 1));
        integer = i.select(i.is_class(source, class::NAN), top_bit, integer);
    }
    Ok(integer)
}

fn float_to_float(i: &Instr, to: Ty, from: Ty) -> Result<Value> {
    let (x, ftz) = (i.read(1, from)?, takes_ftz(i, to, from));
    if to == from {
        return Ok(match (i.choice(TO_INTEGRAL), to) {
            (Some(rounding), Ty::Bf16) => {
                let whole = to_integral(i, rounding, false, i.widen(x, Type::F32));
                narrow(i, Rounding::Nearest, whole, Type::BF16)
            }
            (Some(rounding), _) => to_integral(i, rounding, ftz, x),
            (None, Ty::F32) if ftz || i.has("sat") => {
                respecting_ftz(i, ftz, &[x], |x| i.intrinsic(Intrinsic::Canonicalize, x))
            }
            (None, _) => x,
        });
    }
    if to.bits() > from.bits() {
        // The result is exact, so any rounding will do.
        i.choice(ROUNDINGS);
        return Ok(match from {
            Ty::F32 => respecting_ftz(i, ftz, &[x], |x| i.fpext(x[0], Type::F64)),
            Ty::Bf16 if ftz => i.flush(i.widen(x, to.ir())),
            _ => i.widen(x, to.ir()),
        });
    }
    if to.bits() == from.bits() {
        let rounding = i.choice(ROUNDINGS).unwrap_or(Rounding::Nearest);
        return Ok(narrow(i, rounding, i.widen(x, Type::F32), to.ir()));
    }
    let rounding = i.required(ROUNDINGS)?;
    Ok(match (to, from) {
        (Ty::F32, _) if ftz => {
            let narrowed = match rounding {
                Rounding::Nearest => i.with_subnormals(i.fptrunc(x, Type::F32), Subnormals::Flush),
                _ => i.flush(narrow(i, rounding, x, Type::F32)),
            };
            rounding::flush_narrowed(i, rounding, narrowed, x)
        }
        (_, Ty::F32) => {
            // NVIDIA's hardware ignores `.ftz` on the way to f16.
            let x = if ftz && to == Ty::Bf16 { i.flush(x) } else { x };
            Finish::take(i).apply(i, narrow(i, rounding, x, to.ir()))
        }
        _ => narrow(i, rounding, x, to.ir()),
    })
}

fn relu_if_asked(i: &Instr) -> impl Fn(Value) -> Value {
    let asked = i.flag("relu");
    move |x| if asked { relu(i, x) } else { x }
}

fn to_tf32(i: &Instr) -> Result<Value> {
    let ways = [("rna", Excess::TiesAway), ("rn", Excess::TiesToEven), ("rz", Excess::Dropped)];
    let x = relu_if_asked(i)(i.read(1, Ty::F32)?);
    Ok(minifloat::to_tf32(i, x, i.required(&ways)?, i.flag("satfinite")))
}

fn float8_format(i: &Instr, ty: Ty) -> Result<Float8> {
    i.required(&ROUNDINGS[..1])?;
    minifloat::float8_of(ty).ok_or_else(|| i.invalid("needs an 8-bit float type"))
}

fn to_float8(i: &Instr, to: Ty, from: Ty) -> Result<Value> {
    let (format, rectify) = (float8_format(i, to)?, relu_if_asked(i));
    i.required(&[("satfinite", ())])?;
    let low_first = match from {
        Ty::F32 => read_sources(i, 2, from)?.into_iter().rev().collect(),
        _ => i.elements(i.read(1, from)?),
    };
    let encode = |x| format.encode(i, rectify(i.widen(x, Type::F32)));
    Ok(i.vector(&low_first.into_iter().map(encode).collect::<Vec<_>>()))
}

fn from_float8(i: &Instr, from: Ty) -> Result<Value> {
    Ok(relu_if_asked(i)(float8_format(i, from)?.decode(i, i.read(1, from)?)))
}

/// `cvt.pack`: saturates two integers and shifts them into a word.
fn pack(i: &Instr) -> Result<()> {
    i.flag("pack");
    i.required(&[("sat", ())])?;
    let to = i.ty_in(&[Ty::U2, Ty::S2, Ty::U4, Ty::S4, Ty::U8, Ty::S8, Ty::U16, Ty::S16])?;
    let sources: [Value; 2] = i.sources(i.ty_in(&[Ty::S32])?)?;
    let rest = if to.bits() == 16 { i.i32(0) } else { i.read(3, i.ty_in(&[Ty::B32])?)? };
    let word = sources.into_iter().fold(rest, |word, x| {
        let field = i.and(saturate(i, x, true, to.bits(), to.is_signed()), (1 << to.bits()) - 1);
        i.or(i.shl(word, to.bits()), field)
    });
    i.write(0, Ty::U32, word)
}
