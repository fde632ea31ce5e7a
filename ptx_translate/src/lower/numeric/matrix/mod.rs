//! The warp-wide matrix instructions, and what `mma` and `wmma.mma` share.

mod mma;
mod movement;
mod quad_pairs;
mod sparse;
mod wmma;

use super::minifloat::{TF32_MASK, float8_of};
use super::rounding::{ROUNDINGS, narrow};
use crate::error::Result;
use crate::ir::float::Rounding;
use crate::ir::mma::{Factors, Product};
use crate::ir::{Builder, Intrinsic, Op, Type, Value};
use crate::lower::{Instr, Opcode, Ty, op};

pub(super) const OPCODES: &[Opcode] = &[
    op("mma", mma::lower),
    op("wmma", wmma::load).when(|i| i.has("load")),
    op("wmma", wmma::store).when(|i| i.has("store")),
    op("wmma", wmma::multiply),
    op("ldmatrix", movement::load),
    op("stmatrix", movement::store),
    op("movmatrix", movement::transpose),
];

/// A is `m` by `k`, and B is `k` by `n`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    m: u32,
    n: u32,
    k: u32,
}

impl Shape {
    fn take(i: &Instr) -> Result<Self> {
        let parse = |text: &str| {
            let (m, rest) = text.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let [m, n, k] = [m, n, k].map(|number| number.parse::<u16>().ok().map(u32::from));
            Some(Shape { m: m?, n: n?, k: k? })
        };
        i.take(parse).ok_or_else(|| i.invalid("lacks a shape"))
    }
}

/// Takes `.sync.aligned`, and waits for the warp.
fn converge(i: &Instr) {
    i.flag("sync");
    i.flag("aligned");
    i.converge_warp();
}

/// Takes `.row` or `.col`.
fn is_row_major(i: &Instr) -> Result<bool> {
    i.required(&[("row", true), ("col", false)])
}

/// The registers that hold elements of this type.
fn word_type(element: Ty) -> Ty {
    if element == Ty::F64 { Ty::B64 } else { Ty::B32 }
}

/// Reads a fragment, which must have `count` registers.
fn read_fragment(i: &Instr, index: usize, element: Ty, count: u32) -> Result<Vec<Value>> {
    let words = i.read_vector(index, word_type(element))?;
    if words.len() != count as usize {
        return Err(i.invalid(&format!("needs {count} registers as operand {}", index + 1)));
    }
    Ok(words)
}

/// Reads this lane's `count` elements of C, in f32 if they are f16 and the sums are not.
fn read_accumulator(i: &Instr, index: usize, ty: Ty, sums: Ty, count: u32) -> Result<Vec<Value>> {
    let per_word = word_type(ty).bits() / ty.bits();
    let words = read_fragment(i, index, ty, count / per_word)?.into_iter();
    let elements = words.flat_map(|word| i.elements(i.bitcast(word, ty.ir().vector(per_word))));
    let widens = ty == Ty::F16 && sums != Ty::F16;
    Ok(elements.map(|x| if widens { i.fpext(x, Type::F32) } else { x }).collect())
}

fn write_accumulator(i: &Instr, ty: Ty, elements: &[Value]) -> Result<()> {
    if ty != Ty::F16 {
        return i.write_vector(0, ty, elements);
    }
    let half = |x| match i.type_of(x) {
        Type::F16 => x,
        _ => narrow(i, Rounding::Nearest, x, Type::F16),
    };
    let words: Vec<_> = elements.chunks(2).map(|x| i.vector(&[half(x[0]), half(x[1])])).collect();
    i.write_vector(0, Ty::F16x2, &words)
}

/// The arithmetic of a product.
struct Arithmetic {
    /// The elements of A and of B.
    inputs: [Ty; 2],
    factors: Factors,
    saturates: bool,
}

impl Arithmetic {
    /// Checks the types of D, A, B and C, and takes the modifiers that go with them.
    fn take(i: &Instr, [d, a, b, c]: [Ty; 4]) -> Result<Self> {
        use Ty::*;
        let int = |bits| Factors::Int { bits, signed: [a.is_signed(), b.is_signed()] };
        let float8 = match float8_of(a).zip(float8_of(b)) {
            Some(formats) if i.context().target.matrices.take_float8() => {
                Factors::Float8(formats.into())
            }
            _ => Factors::F16,
        };
        let (factors, accumulators): (_, &[Ty]) = match (a, b) {
            (F16, F16) => (Factors::F16, &[F16, F32]),
            (E4m3 | E5m2, E4m3 | E5m2) => (float8, &[F16, F32]),
            (Bf16, Bf16) => (Factors::Bf16, &[F32]),
            (Tf32, Tf32) => (Factors::F32, &[F32]),
            (F64, F64) => (Factors::F64(i.choice(ROUNDINGS).unwrap_or(Rounding::Nearest)), &[F64]),
            (S8 | U8, S8 | U8) => (int(8), &[S32]),
            (S4 | U4, S4 | U4) => (int(4), &[S32]),
            (B1, B1) => {
                i.required(&[("popc", ())])?;
                (Factors::Bits { xor: i.required(&[("xor", true), ("and", false)])? }, &[S32])
            }
            _ => return Err(i.invalid("cannot multiply these types")),
        };
        if !accumulators.contains(&d) || !accumulators.contains(&c) {
            return Err(i.invalid("cannot accumulate in this type"));
        }
        let saturates = matches!(factors, Factors::Int { .. }) && i.flag("satfinite");
        Ok(Arithmetic { inputs: [a, b], factors, saturates })
    }

    /// `a × tiles + c`, with operands as [`Product`] has them, but in PTX's element types.
    fn multiply(
        &self,
        b: &Builder,
        a: [&[Value]; 2],
        tiles: &[&[Value]],
        c: &[Value],
    ) -> Vec<Value> {
        let product = Product {
            factors: self.factors,
            a: a.map(|words| self.decode(b, self.inputs[0], words)),
            b: tiles.iter().map(|words| self.decode(b, self.inputs[1], words)).collect(),
            c: if self.saturates { vec![b.i32(0); c.len()] } else { c.into() },
        };
        let d = b.mma(&product);
        if !self.saturates {
            return d;
        }
        d.into_iter()
            .zip(c)
            .map(|(sum, &c)| b.intrinsic(Intrinsic::SaturatingAdd { signed: true }, &[sum, c]))
            .collect()
    }

    /// Converts words to what the factors hold.
    fn decode(&self, b: &Builder, element: Ty, words: &[Value]) -> Vec<Value> {
        let convert = |&word: &Value| match float8_of(element) {
            Some(format) if self.factors == Factors::F16 => format.widen(b, word),
            _ if element == Ty::Tf32 => vec![b.and(word, TF32_MASK)],
            _ => vec![word],
        };
        words.iter().flat_map(convert).collect()
    }
}

/// Separates the words of A, which alternate between a lane's upper row and its lower one.
fn split_rows(words: &[Value]) -> [Vec<Value>; 2] {
    [0, 1].map(|row| words.iter().copied().skip(row).step_by(2).collect())
}
