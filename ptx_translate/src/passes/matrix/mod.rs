//! Turns matrix products into WMMA or [`mfma`] where the GPU has it, and into dot products elsewhere.
//!
//! All want a row of A and a column of B in one lane or two, and WMMA has a layout of its own
//! for sums. Changing layouts costs more than the product, so the changes are instructions of their
//! own ([`Relayout`]): [`layouts`] does away with those that it can, and [`moves`] expands the rest.

mod addresses;
mod control;
pub mod depth;
mod exchanges;
pub mod layouts;
mod line_loads;
pub mod mfma;
pub mod moves;
pub mod pairs;
pub mod small_sums;

use super::simplify;
use crate::ir::float::Arithmetic;
use crate::ir::mma::{Factors, Lines, Product, Relayout, Wmma, WmmaFactors, word_of};
use crate::ir::{Builder, Cast, Function, Intrinsic, Op, Type, Value};
use crate::target::Matrices;

pub fn run(function: &mut Function, matrices: Matrices) {
    if !contains(function, |op| matches!(op, Op::Mma { .. })) {
        return;
    }
    function.rewrite(|b, _, instruction| {
        let Op::Mma { factors, tiles } = instruction.op else { return None };
        let product = Product::of(factors, tiles, &instruction.args);
        let d = match (wmma_for(factors, matrices), mfma::for_factors(factors, matrices)) {
            (Some(kind), _) => in_tiles(b, &product, kind.lines(), |lines, sums| {
                multiply_by_wmma(b, kind, lines, sums)
            }),
            (_, Some(kind)) => {
                in_tiles(b, &product, [Lines::QuarterRow, Lines::WmmaColumn], |lines, sums| {
                    mfma::multiply(b, (kind, factors), lines, sums)
                })
            }
            (None, None) => multiply_by_dots(b, &product),
        };
        Some(b.vector(&d))
    });
    simplify::run(function);
}

fn contains(function: &Function, is_wanted: impl Fn(&Op) -> bool) -> bool {
    function.placed().any(|value| is_wanted(&function[value].op))
}

/// The value whose bits these are.
fn uncast(function: &Function, mut value: Value) -> Value {
    while function[value].op == Op::Cast(Cast::Bitcast) {
        value = function[value].args[0];
    }
    value
}

/// LLVM would sink the arithmetic that gives `value` into a later block. What it is made from cannot
/// follow, and would fill the registers meanwhile.
fn anchored(b: &Builder, value: Value) -> Value {
    b.intrinsic(Intrinsic::Anchor, &[value])
}

/// This lane's line, or its half of one, from the words of one set of lines or of two.
fn gather(b: &Builder, lines: Lines, sets: &[Vec<Value>]) -> Vec<Value> {
    let of_quad = |(&near, &far)| {
        let ty = b.type_of(near).vector(lines.words());
        b.elements(b.push(Op::Relayout(Relayout::Gather(lines)), ty, &[near, far]))
    };
    sets[0].iter().zip(&sets[sets.len() - 1]).flat_map(of_quad).collect()
}

/// Each lane computes its own elements of D.
fn multiply_by_dots(b: &Builder, product: &Product) -> Vec<Value> {
    let rows: Vec<_> = product.a.chunks(1).map(|row| gather(b, Lines::OwnRow, row)).collect();
    let mut d = Vec::new();
    for (tile, c) in product.b.chunks(1).zip(product.c.chunks(4)) {
        let columns = [false, true].map(|odd| gather(b, Lines::OwnColumn { odd }, tile));
        for (element, &c) in c.iter().enumerate() {
            let pairs = rows[element / 2].iter().zip(&columns[element % 2]);
            let start = b.fpext(c, product.factors.accumulator());
            let sum = pairs.fold(start, |sum, (&x, &y)| dot(b, product.factors, [x, y], sum));
            d.push(b.fptrunc(anchored(b, sum), b.type_of(c)));
        }
    }
    d
}

/// Adds the products of the elements of two words to `sum`.
fn dot(b: &Builder, factors: Factors, words: [Value; 2], sum: Value) -> Value {
    let read_as = |ty| words.map(|word| b.bitcast(word, ty));
    match factors {
        Factors::F16 => {
            let [x, y] = read_as(Type::F16.vector(2));
            b.intrinsic(Intrinsic::HalfDot, &[x, y, sum])
        }
        Factors::Bf16 => {
            let [low, high] = [words.map(|x| b.shl(x, 16)), words.map(|x| b.and(x, !0xffff))];
            dot(b, Factors::F32, high, dot(b, Factors::F32, low, sum))
        }
        Factors::Float8(formats) => {
            let [x, y] = [0, 1].map(|at| formats[at].widen(b, words[at]));
            x.into_iter().zip(y).fold(sum, |sum, pair| dot(b, Factors::F16, pair.into(), sum))
        }
        Factors::F32 => {
            let [x, y] = read_as(Type::F32);
            b.fma(x, y, sum)
        }
        Factors::F64(rounding) => {
            let [x, y] = read_as(Type::F64);
            b.arithmetic(Arithmetic::Fma, rounding, &[x, y, sum])
        }
        Factors::Bits { xor } => {
            let [x, y] = words;
            b.add(
                sum,
                b.intrinsic(Intrinsic::CountOnes, &[if xor { b.xor(x, y) } else { b.and(x, y) }]),
            )
        }
        Factors::Int { bits, signed } => {
            let dot = |signed, [x, y]: [Value; 2], sum| {
                b.intrinsic(Intrinsic::IntDot { bits, signed: [signed; 2] }, &[x, y, sum])
            };
            if signed[0] == signed[1] {
                return dot(signed[0], words, sum);
            }
            // A signed element is its low bits less its top bit.
            let top_bits = if bits == 8 { 0x8080_8080u32 } else { 0x8888_8888 };
            let [with_sign, without] = if signed[0] { words } else { [words[1], words[0]] };
            let [top, low] = [top_bits, !top_bits].map(|mask| [b.and(with_sign, mask), without]);
            b.sub(dot(false, low, sum), dot(false, top, b.i32(0)))
        }
    }
}

/// The matrix instruction for these factors, if the chip has one.
fn wmma_for(factors: Factors, matrices: Matrices) -> Option<Wmma> {
    let is_shared = match matrices {
        Matrices::None | Matrices::Cdna1Mfma | Matrices::Cdna2Mfma => return None,
        Matrices::Rdna3Wmma => false,
        Matrices::Rdna4Wmma => true,
    };
    let factors = match factors {
        Factors::F16 => WmmaFactors::F16,
        Factors::Bf16 => WmmaFactors::Bf16,
        Factors::Float8(formats) if matrices.take_float8() => WmmaFactors::Float8(formats),
        Factors::Int { bits, signed } => WmmaFactors::Int { bits, signed },
        Factors::Float8(_) | Factors::F32 | Factors::F64(_) | Factors::Bits { .. } => return None,
    };
    Some(Wmma { factors, is_shared })
}

/// Brings the operands into the layout of a tile of 16 by 16 sums, and the result back. `multiply` is
/// given the words of this lane's row and column, and its eight sums.
fn in_tiles(
    b: &Builder,
    product: &Product,
    [row, column]: [Lines; 2],
    multiply: impl FnOnce([&[Value]; 2], Value) -> Value,
) -> Vec<Value> {
    let (rows, columns) = (gather(b, row, &product.a), gather(b, column, &product.b));
    let ty = b.type_of(product.c[0]).vector(8);
    let per_word = word_of(ty).bits() / ty.element().bits();
    let pack = |elements| b.bitcast(b.vector(elements), word_of(ty));
    let packed: Vec<_> = product.c.chunks(per_word as usize).map(pack).collect();
    let c = b.push(Op::Relayout(Relayout::ToWmma), ty, &packed);
    let d = multiply([&rows, &columns], b.fpext(c, product.factors.accumulator().vector(8)));
    let d = b.fptrunc(d, ty);
    let d = b.push(Op::Relayout(Relayout::ToPtx), word_of(ty).vector(packed.len() as u32), &[d]);
    let unpack = |word| b.elements(b.bitcast(word, ty.vector(per_word)));
    b.elements(d).into_iter().flat_map(unpack).collect()
}

fn multiply_by_wmma(b: &Builder, kind: Wmma, [rows, columns]: [&[Value]; 2], sums: Value) -> Value {
    let words = kind.line().bits() as usize / 32;
    let operand = |chunk: &[Value]| {
        let padded = chunk.iter().copied().chain(std::iter::repeat(b.i32(0))).take(words);
        b.bitcast(b.vector(&padded.collect::<Vec<_>>()), kind.line())
    };
    rows.chunks(words).zip(columns.chunks(words)).fold(sums, |sums, (row, column)| {
        b.intrinsic(Intrinsic::Wmma { kind }, &[operand(row), operand(column), sums])
    })
}
