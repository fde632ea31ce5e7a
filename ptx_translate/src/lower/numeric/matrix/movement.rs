//! `ldmatrix`, `stmatrix` and `movmatrix`, on 8 by 8 matrices of 16-bit elements.
//!
//! Lane `8m + r` supplies the address of row `r` of matrix `m`. Lane `4g + t` holds elements `2t` and
//! `2t + 1` of row `g`, or with `.trans` of column `g`.

use super::converge;
use crate::error::Result;
use crate::ir::{Cast, Space, Type, Value};
use crate::lower::{Instr, Ty};

fn take_shape(i: &Instr) -> Result<()> {
    converge(i);
    if !i.flag("m8n8") {
        return Err(i.unsupported("can be translated only with .m8n8"));
    }
    i.ty_in(&[Ty::B16]).map(drop)
}

/// For each matrix, pointers to the parts of this lane's register: one word, or two halves.
fn places(i: &Instr, operand: usize) -> Result<Vec<Vec<Value>>> {
    take_shape(i)?;
    let (count, transposed) = (i.required(&[("x1", 1), ("x2", 2), ("x4", 4)])?, i.flag("trans"));
    // Even a generic address must point into shared memory.
    let pointer =
        i.cast(Cast::AddrSpace, i.address(operand, i.state_space())?, Type::ptr(Space::Shared));
    let address = i.ptr_to_int(pointer, Type::I32);
    let (line, pair) = (i.lshr(i.lane(), 2), i.mul(i.and(i.lane(), 3), 2));
    let place = |matrix: u32, row, column| {
        let start = i.read_lane(address, i.or(row, 8 * matrix));
        i.offset(i.pointer(start, Space::Shared), i.mul(column, 2))
    };
    let parts = |matrix| match transposed {
        true => vec![place(matrix, pair, line), place(matrix, i.or(pair, 1), line)],
        false => vec![place(matrix, line, pair)],
    };
    Ok((0..count).map(parts).collect())
}

fn part_type(parts: &[Value]) -> Type {
    Type::int(32 / parts.len() as u32)
}

pub(super) fn load(i: &Instr) -> Result<()> {
    let load = |parts: &Vec<Value>| {
        i.vector(&parts.iter().map(|&place| i.load(part_type(parts), place)).collect::<Vec<_>>())
    };
    i.write_vector(0, Ty::B32, &places(i, 1)?.iter().map(load).collect::<Vec<_>>())
}

pub(super) fn store(i: &Instr) -> Result<()> {
    let places = places(i, 0)?;
    let words = super::read_fragment(i, 1, Ty::B16, places.len() as u32)?;
    for (parts, word) in places.iter().zip(words) {
        let values = i.elements(i.bitcast(word, part_type(parts).vector(parts.len() as u32)));
        parts.iter().zip(values).for_each(|(&place, value)| i.store(place, value));
    }
    Ok(())
}

pub(super) fn transpose(i: &Instr) -> Result<()> {
    take_shape(i)?;
    i.required(&[("trans", ())])?;
    let (word, lane) = (i.read(1, Ty::B32)?, i.lane());
    let even_row = i.or(i.mul(i.and(lane, 3), 8), i.lshr(lane, 3));
    let [low, high] = [0, 4].map(|odd| i.read_lane(word, i.or(even_row, odd)));
    let halves = i.select(i.eq(i.and(lane, 4), 0), i.i32(0x0504_0100), 0x0706_0302);
    i.write(0, Ty::B32, i.math("llvm.amdgcn.perm", &[high, low, halves]))
}
