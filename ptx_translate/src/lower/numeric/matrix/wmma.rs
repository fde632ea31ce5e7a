//! `wmma`. PTX calls the layout of a fragment unspecified, but programs rely on it, so this is the
//! layout of NVIDIA's GPUs: that of the `mma` tiles which make up the product.
//!
//! A product with more columns than rows is done transposed. The *tall* operand, usually A, has
//! tiles of 16 lines, and the *narrow* one has tiles of 8. A line is a row of A or a column of B.

use super::*;
use crate::ir::{Access, AccessKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Matrix {
    A,
    B,
    Accumulator,
}

type Types = &'static [Ty];

/// Shapes, the types of their factors, and those of their accumulators.
const SHAPES: &[(&[[u32; 3]], Types, Types)] = {
    use Ty::*;
    &[
        (&[[16, 16, 16], [32, 8, 16], [8, 32, 16]], &[F16, Bf16, S8, U8], &[F16, F32, S32]),
        (&[[16, 16, 8]], &[Tf32], &[F32]),
        (&[[8, 8, 4]], &[F64], &[F64]),
        (&[[8, 8, 32]], &[S4, U4], &[S32]),
        (&[[8, 8, 128]], &[B1], &[S32]),
    ]
};

/// One matrix, as the lanes hold it.
struct Fragment {
    matrix: Matrix,
    shape: Shape,
    element: Ty,
}

impl Fragment {
    fn new(i: &Instr, matrix: Matrix, shape: Shape, element: Ty) -> Result<Self> {
        let exists = SHAPES.iter().any(|&(shapes, factors, accumulators)| {
            let types = if matrix == Matrix::Accumulator { accumulators } else { factors };
            shapes.contains(&[shape.m, shape.n, shape.k]) && types.contains(&element)
        });
        match exists {
            true => Ok(Fragment { matrix, shape, element }),
            false => Err(i.invalid("has no such shape for these types")),
        }
    }

    fn is_transposed(&self) -> bool {
        self.shape.n > self.shape.m
    }

    fn lines_are_rows(&self) -> bool {
        self.matrix == Matrix::A || (self.matrix == Matrix::Accumulator && !self.is_transposed())
    }

    /// The number of lines, and the elements in each.
    fn size(&self) -> (u32, u32) {
        let Shape { m, n, k } = self.shape;
        match self.matrix {
            Matrix::A => (m, k),
            Matrix::B => (n, k),
            Matrix::Accumulator => (m.max(n), m.min(n)),
        }
    }

    /// How many neighbouring elements of a line one lane holds.
    fn run_length(&self) -> u32 {
        match self.matrix {
            Matrix::Accumulator => 2,
            _ => word_type(self.element).bits() / self.element.bits(),
        }
    }

    /// Lane 0's runs in register order: the line and the first element of each.
    fn runs(&self) -> Vec<(u32, u32)> {
        let (lines, length) = self.size();
        let is_narrow = self.matrix == if self.is_transposed() { Matrix::A } else { Matrix::B };
        let tile = if is_narrow { 8 } else { lines.min(16) };
        let mut runs = Vec::new();
        for first in (0..lines).step_by(tile as usize) {
            for start in (0..length).step_by(4 * self.run_length() as usize) {
                runs.extend((first..first + tile).step_by(8).map(|line| (line, start)));
            }
        }
        runs
    }

    /// An f16 factor always has eight registers, and repeats itself to fill them.
    fn registers(&self) -> u32 {
        if self.element == Ty::F16 && self.matrix != Matrix::Accumulator {
            return 8;
        }
        let (lines, length) = self.size();
        lines * length * self.element.bits() / 32 / word_type(self.element).bits()
    }

    /// The words of a factor, for each group of eight lines.
    fn read_lines(&self, i: &Instr, operand: usize) -> Result<Vec<Vec<Value>>> {
        let mut lines = vec![Vec::new(); self.size().0 as usize / 8];
        let words = read_fragment(i, operand, self.element, self.registers())?;
        for ((line, _), word) in self.runs().into_iter().zip(words) {
            lines[line as usize / 8].push(word);
        }
        Ok(lines)
    }
}

/// Where a lane's part of a fragment lies in memory.
struct Pieces {
    fragment: Fragment,
    ty: Type,
    /// In register order.
    pointers: Vec<Value>,
}

impl Pieces {
    fn take(i: &Instr, matrix: Matrix, address_operand: usize) -> Result<Self> {
        converge(i);
        order_memory(i);
        let fragment = Fragment::new(i, matrix, Shape::take(i)?, i.ty()?)?;
        let (bits, run) = (fragment.element.bits(), fragment.run_length());
        let lines_are_contiguous = is_row_major(i)? == fragment.lines_are_rows();
        if bits < 8 && !lines_are_contiguous {
            return Err(i.invalid("needs A in .row and B in .col"));
        }
        let (lines, length) = fragment.size();
        let stride = match i.operand_count() {
            3 => i.read(2, Ty::U32)?,
            _ => i.i32(if lines_are_contiguous { length } else { lines }),
        };
        let base = i.address(address_operand, i.state_space())?;
        let index_type = i.type_of(base).space().map_or(Type::I64, |space| space.address_type());
        let bytes = |elements: Value| match bits {
            8.. => i.mul(i.zext(elements, index_type), bits / 8),
            _ => i.udiv(i.zext(elements, index_type), 8 / bits),
        };
        let advance = |pointer, line, element| {
            let (major, minor) =
                if lines_are_contiguous { (line, element) } else { (element, line) };
            let across = i.mul(bytes(stride), i.zext(major, index_type));
            i.offset(pointer, i.add(across, bytes(minor)))
        };
        let mine = advance(base, i.lshr(i.lane(), 2), i.mul(i.and(i.lane(), 3), run));
        let count = if lines_are_contiguous { 1 } else { run };
        let of_run = |(line, start): (u32, u32)| {
            (start..start + count).map(move |element| advance(mine, i.i32(line), i.i32(element)))
        };
        let pointers = fragment.runs().into_iter().flat_map(of_run).collect();
        Ok(Pieces { fragment, ty: Type::int(run * bits / count), pointers })
    }

    fn access(&self) -> Access {
        Access { align: self.ty.bytes(), kind: AccessKind::Plain }
    }
}

/// Programs pass matrices between lanes through memory, relying on these instructions alone.
fn order_memory(i: &Instr) {
    i.converge_warp();
    i.order_memory_in_warp();
}

/// The same bits as `values`, in values of another width.
fn regroup(b: &Builder, values: &[Value], to: Type) -> Vec<Value> {
    let from = b.type_of(values[0]);
    let groups = values.chunks(to.bits().div_ceil(from.bits()) as usize);
    let parts = to.vector(from.bits().div_ceil(to.bits()));
    groups.flat_map(|group| b.elements(b.bitcast(b.vector(group), parts))).collect()
}

pub(super) fn load(i: &Instr) -> Result<()> {
    i.flag("load");
    let matrix = i.required(&[("a", Matrix::A), ("b", Matrix::B), ("c", Matrix::Accumulator)])?;
    let pieces = Pieces::take(i, matrix, 1)?;
    let load = |&pointer| i.push(Op::Load(pieces.access()), pieces.ty, &[pointer]);
    let word = word_type(pieces.fragment.element);
    let words = regroup(i, &pieces.pointers.iter().map(load).collect::<Vec<_>>(), word.ir());
    i.write_vector(0, word, &words.repeat(pieces.fragment.registers() as usize / words.len()))
}

pub(super) fn store(i: &Instr) -> Result<()> {
    i.flag("store");
    let pieces = Pieces::take(i, i.required(&[("d", Matrix::Accumulator)])?, 0)?;
    let words = read_fragment(i, 1, pieces.fragment.element, pieces.fragment.registers())?;
    for (&pointer, value) in pieces.pointers.iter().zip(regroup(i, &words, pieces.ty)) {
        i.push(Op::Store(pieces.access()), Type::VOID, &[pointer, value]);
    }
    order_memory(i);
    Ok(())
}

pub(super) fn multiply(i: &Instr) -> Result<()> {
    i.required(&[("mma", ())])?;
    converge(i);
    // The layouts matter only to the loads.
    is_row_major(i)?;
    is_row_major(i)?;
    let shape = Shape::take(i)?;
    let (d_type, second) = (i.ty()?, i.ty()?);
    let types @ [_, a_type, b_type, c_type] = match i.take(Ty::from_name) {
        Some(third) => [d_type, second, third, i.ty()?],
        None => [d_type, Ty::F16, Ty::F16, second],
    };
    if a_type != b_type {
        return Err(i.invalid("needs A and B of one type"));
    }
    let arithmetic = Arithmetic::take(i, types)?;
    let (a, b) =
        (Fragment::new(i, Matrix::A, shape, a_type)?, Fragment::new(i, Matrix::B, shape, b_type)?);
    let (mut tall, mut narrow) = (a.read_lines(i, 1)?, b.read_lines(i, 2)?);
    if a.is_transposed() {
        std::mem::swap(&mut tall, &mut narrow);
    }
    let count = shape.m * shape.n / 32;
    let mut c = read_accumulator(i, 3, c_type, d_type, count)?;
    if tall.len() == 1 {
        tall.push(vec![i.constant(word_type(a_type).ir(), 0)]);
        c.resize(4, i.constant(i.type_of(c[0]), 0));
    }
    let tiles: Vec<_> = narrow.iter().map(Vec::as_slice).collect();
    let products = tall.chunks(2).zip(c.chunks(4 * tiles.len()));
    let d: Vec<_> =
        products.flat_map(|(a, c)| arithmetic.multiply(i, [&a[0], &a[1]], &tiles, c)).collect();
    write_accumulator(i, d_type, &d[..count as usize])
}
