//! Puts the zeros back into the A of `mma.sp`.
//!
//! A row is a series of chunks of four units, of which two are stored, and a nibble of metadata gives
//! their places. A unit has 16 bits (an f16, or half a tf32) or 8 (a byte, or two 4-bit elements).
//! So each stored word stands for two dense ones, which neighbouring lanes hold.

use crate::error::Result;
use crate::ir::Value;
use crate::lower::{Instr, Ty};

/// Takes the metadata and the selector, and gives the dense words of a lane's two rows.
pub(super) fn expand(i: &Instr, element: Ty, rows: [Vec<Value>; 2]) -> Result<[Vec<Value>; 2]> {
    let has_byte_units = element.bits() <= 8;
    // The selector picks the lanes of each quad whose metadata counts.
    let suppliers = rows[0].len() as u32 * if has_byte_units { 2 } else { 1 };
    let (metadata, selector) = (i.read(4, Ty::B32)?, i.immediate(5)?);
    if !(0..i64::from(4 / suppliers)).contains(&selector) {
        return Err(i.invalid(&format!("needs a sparsity selector below {}", 4 / suppliers)));
    }
    let from_quad = |value, member| i.read_lane(value, i.or(i.and(i.lane(), !3), member));
    let supplied =
        |supplier: u32| from_quad(metadata, i.i32(selector as u32 * suppliers + supplier));
    let parity = i.and(i.lane(), 1);

    let dense_word = |row: u32, span: u32, stored, half: u32| {
        let holder = i.or(i.lshr(i.and(i.lane(), 2), 1), 2 * half);
        let stored = from_quad(stored, holder);
        let (metadata, nibble, chunk, unit_bits) = if has_byte_units {
            let chunk = i.lshr(stored, i.mul(parity, 16));
            (supplied(2 * span + row), i.or(i.mul(holder, 2), parity), chunk, 8)
        } else {
            (supplied(span), i.or(holder, 4 * row), stored, 16)
        };
        let places = i.lshr(metadata, i.mul(nibble, 4));
        let [first, second] = [0, 1].map(|unit: u32| {
            let value = i.and(i.lshr(chunk, unit * unit_bits), (1 << unit_bits) - 1);
            let position = i.mul(i.and(i.lshr(places, 2 * unit), 3), unit_bits);
            let placed = i.shl(value, i.and(position, 31));
            if has_byte_units {
                placed
            } else {
                i.select(i.eq(i.lshr(position, 5), parity), placed, 0)
            }
        });
        i.or(first, second)
    };
    Ok([0, 1].map(|row| {
        let spans = rows[row as usize].iter().zip(0..);
        spans
            .flat_map(|(&stored, span)| [0, 1].map(|half| dense_word(row, span, stored, half)))
            .collect()
    }))
}
