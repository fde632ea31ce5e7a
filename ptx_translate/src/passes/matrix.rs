//! Turns matrix products into WMMA where the GPU has it, and into dot instructions elsewhere.
//!
//! WMMA wants a whole row of A and a whole column of B in each lane, and leaves a column of D there.
//! The changes of layout are steps of their own ([`gather`] and [`to_ptx_layout`]), and cost more
//! than the product. Products that share an operand share its gathering, through LLVM.

use crate::ir::float::Arithmetic;
use crate::ir::mma::{Factors, Product};
use crate::ir::{Builder, Effects, Function, Op, Type, Value};
use crate::target::Target;

/// The lanes that share a row of A or a column of B.
const QUAD: u32 = 4;

pub fn run(function: &mut Function, target: &Target) {
    if !function.placed().any(|value| matches!(function[value].op, Op::Mma { .. })) {
        return;
    }
    function.rewrite(|b, _, instruction| {
        let Op::Mma { factors, tiles } = instruction.op else { return None };
        let product = Product::of(factors, tiles, &instruction.args);
        let d = match Wmma::for_factors(factors).filter(|_| target.has_wmma()) {
            Some(wmma) => wmma.multiply(b, &product),
            None => multiply_by_dots(b, target, &product),
        };
        Some(b.vector(&d))
    });
}

/// A word of 32 or 64 bits from another lane.
fn fetch(b: &Builder, word: Value, lane: Value) -> Value {
    let ty = b.type_of(word);
    let halves = b.elements(b.bitcast(word, Type::I32.vector(ty.bits() / 32)));
    let halves: Vec<_> = halves.into_iter().map(|half| b.read_lane(half, lane)).collect();
    b.bitcast(b.vector(&halves), ty)
}

/// The whole of a row or a column, from the quad that starts at `first`.
fn line(b: &Builder, words: &[Value], first: Value) -> Vec<Value> {
    let of_quad = |&word| (0..QUAD).map(move |member| fetch(b, word, b.or(first, member)));
    words.iter().flat_map(of_quad).collect()
}

fn lane_has(b: &Builder, bit: u32) -> Value {
    b.ne(b.and(b.lane(), bit), 0)
}

/// Each lane computes its own elements of D.
fn multiply_by_dots(b: &Builder, target: &Target, product: &Product) -> Vec<Value> {
    let rows = product.a.each_ref().map(|words| line(b, words, b.and(b.lane(), !(QUAD - 1))));
    let even_column = b.mul(b.and(b.lane(), QUAD - 1), 2 * QUAD);
    let mut d = Vec::new();
    for (tile, c) in product.b.iter().zip(product.c.chunks(4)) {
        let columns = [0, QUAD].map(|odd| line(b, tile, b.or(even_column, odd)));
        for (element, &c) in c.iter().enumerate() {
            let pairs = rows[element / 2].iter().zip(&columns[element % 2]);
            d.push(pairs.fold(c, |sum, (&x, &y)| dot(b, target, product.factors, [x, y], sum)));
        }
    }
    d
}

/// Adds the products of the elements of two words to `sum`.
fn dot(b: &Builder, target: &Target, factors: Factors, words: [Value; 2], sum: Value) -> Value {
    let read_as = |ty| words.map(|word| b.bitcast(word, ty));
    let unclamped =
        |name, [x, y]: [Value; 2]| b.intrinsic(name, b.type_of(sum), &[x, y, sum, b.bool(false)]);
    match factors {
        Factors::F16 => unclamped("llvm.amdgcn.fdot2", read_as(Type::F16.vector(2))),
        Factors::Bf16 => {
            let [low, high] = [words.map(|x| b.shl(x, 16)), words.map(|x| b.and(x, !0xffff))];
            dot(b, target, Factors::F32, high, dot(b, target, Factors::F32, low, sum))
        }
        Factors::F32 => {
            let [x, y] = read_as(Type::F32);
            b.fma(x, y, sum)
        }
        Factors::F64(rounding) => {
            let [x, y] = read_as(Type::F64);
            b.arithmetic(target, Arithmetic::Fma, rounding, &[x, y, sum])
        }
        Factors::Bits { xor } => {
            let [x, y] = words;
            b.add(sum, b.math("llvm.ctpop", &[if xor { b.xor(x, y) } else { b.and(x, y) }]))
        }
        Factors::Int { bits, signed } => {
            let (unsigned_dot, signed_dot, top_bits) = match bits {
                8 => ("llvm.amdgcn.udot4", "llvm.amdgcn.sdot4", 0x8080_8080u32),
                _ => ("llvm.amdgcn.udot8", "llvm.amdgcn.sdot8", 0x8888_8888),
            };
            if signed[0] == signed[1] {
                return unclamped(if signed[0] { signed_dot } else { unsigned_dot }, words);
            }
            // A signed element is its low bits less its top bit.
            let [with_sign, without] = if signed[0] { words } else { [words[1], words[0]] };
            let top = [b.and(with_sign, top_bits), without, b.i32(0), b.bool(false)];
            let low = unclamped(unsigned_dot, [b.and(with_sign, !top_bits), without]);
            b.sub(low, b.math(unsigned_dot, &top))
        }
    }
}

/// One of the instructions that multiply 16 by 16 matrices.
struct Wmma {
    name: &'static str,
    /// A row of A, or a column of B.
    line: Type,
}

impl Wmma {
    fn for_factors(factors: Factors) -> Option<Self> {
        let (name, line) = match factors {
            Factors::F16 => ("llvm.amdgcn.wmma.f32.16x16x16.f16", Type::F16.vector(16)),
            Factors::Bf16 => ("llvm.amdgcn.wmma.f32.16x16x16.bf16", Type::I16.vector(16)),
            Factors::Int { bits: 8, .. } => {
                ("llvm.amdgcn.wmma.i32.16x16x16.iu8", Type::I32.vector(4))
            }
            Factors::Int { .. } => ("llvm.amdgcn.wmma.i32.16x16x16.iu4", Type::I32.vector(2)),
            Factors::F32 | Factors::F64(_) | Factors::Bits { .. } => return None,
        };
        Some(Wmma { name, line })
    }

    /// WMMA leaves row `2r + h` of column `j` in register `r` of lane `16h + j`. Rows and columns are
    /// fed in the order that puts each result within four lanes of the one that PTX wants it in.
    fn multiply(&self, b: &Builder, product: &Product) -> Vec<Value> {
        let bits =
            |mask: u32, right: u32, left: u32| b.shl(b.lshr(b.and(b.lane(), mask), right), left);
        // Lane 8l + 2r + h feeds row 8l + 4h + r; lane 8n + 4p + t feeds column 2t + p of tile n.
        let rows = gather(b, &product.a, b.or(bits(6, 1, 2), bits(1, 0, 4)));
        let columns = gather(b, &product.b, b.or(bits(3, 0, 3), bits(4, 0, 0)));

        let accumulator = product.factors.accumulator();
        let words = self.line.bits() as usize / 32;
        let operand = |chunk: &[Value]| {
            let padded = chunk.iter().copied().chain(std::iter::repeat(b.i32(0))).take(words);
            b.bitcast(b.vector(&padded.collect::<Vec<_>>()), self.line)
        };
        let steps = rows.chunks(words).zip(columns.chunks(words));
        let sums = steps.fold(b.bits(accumulator.vector(8), 0), |sums, (row, column)| {
            let (x, y) = (operand(row), operand(column));
            let args = match product.factors {
                Factors::Int { signed, .. } => {
                    vec![b.bool(signed[0]), x, b.bool(signed[1]), y, sums, b.bool(false)]
                }
                _ => vec![x, y, sums],
            };
            b.intrinsic_with(Effects::CrossLane, self.name, b.type_of(sums), &args)
        });

        let add = |(x, &c)| if accumulator.is_float() { b.fadd(x, c) } else { b.add(x, c) };
        to_ptx_layout(b, sums, product.b.len()).into_iter().zip(&product.c).map(add).collect()
    }
}

/// A whole line from the quad that starts at `first`. Of two sets of lines, lanes 8 to 15 and 24 to
/// 31 take from the second.
fn gather(b: &Builder, sets: &[Vec<Value>], first: Value) -> Vec<Value> {
    let [near, far] = sets else { return line(b, &sets[0], first) };
    // Neighbours in a quad offer different sets, so that one exchange serves both kinds of reader.
    let (takes_far, is_odd) = (lane_has(b, 8), lane_has(b, 1));
    let first = b.or(first, b.zext(takes_far, Type::I32));
    let mut words = Vec::new();
    for (&near, &far) in near.iter().zip(far) {
        let offers = swap_if(b, is_odd, [near, far]);
        for pair in [0, 2] {
            let taken = [0, 1].map(|odd| b.read_lane(offers[odd], b.xor(first, pair + odd as u32)));
            words.extend(swap_if(b, takes_far, taken));
        }
    }
    words
}

fn swap_if(b: &Builder, condition: Value, [x, y]: [Value; 2]) -> [Value; 2] {
    [b.select(condition, y, x), b.select(condition, x, y)]
}

/// Transposes WMMA's result: what was numbered by registers 0 to 3 comes to be numbered by lanes 0,
/// 4, 8 and 12, and the other way about.
fn to_ptx_layout(b: &Builder, sums: Value, tiles: usize) -> Vec<Value> {
    let transpose = |distance: u32, x, y| {
        let is_far = lane_has(b, distance);
        let taken = b.read_lane(b.select(is_far, x, y), b.xor(b.lane(), distance));
        [b.select(is_far, taken, x), b.select(is_far, y, taken)]
    };
    let mut d = vec![Vec::new(); tiles];
    for rows in b.elements(sums).chunks(4) {
        let [even, odd] = [0, 1].map(|row| match tiles {
            // A lone tile was fed twice, so both halves of the lanes have it already.
            1 => vec![b.select(lane_has(b, 8), rows[row + 2], rows[row])],
            _ => transpose(8, rows[row], rows[row + 2]).into(),
        });
        for (tile, elements) in d.iter_mut().enumerate() {
            elements.extend(transpose(4, even[tile], odd[tile]));
        }
    }
    d.concat()
}
