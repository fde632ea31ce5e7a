//! Instructions that move data between lanes, or between registers chosen at run time.

use super::simd::{self, kernel};
use crate::isa::FaultKind;
use crate::isa::inst::scalar;
use crate::isa::wave::{Handler, LANES, Op, Row, Shared, Step, Wave, lanes_of, vgpr_row};

/// Options of [`SHUFFLE`], which go in `src[1]`.
pub mod shuffle {
    /// An inactive lane may be read.
    pub const FETCH_INACTIVE: u16 = 1;
    /// A lane with no valid source reads zero, rather than being left out.
    pub const BOUND_CONTROL: u16 = 2;
    /// Read from the other row of 16.
    pub const CROSS: u16 = 16;
}

/// DPP and `v_permlane`. Each row of 16 lanes is permuted by the nibbles of the scalars
/// `src[2]` and `src[3]`. `k[1]` holds the lanes whose source is in range and, above them,
/// those that may be written. The lanes to write come out in `mask`.
pub const SHUFFLE: Handler = kernel!(|wave, _, op| {
    let options = op.src[1];
    let low = wave.uniform(op, 2);
    let high = wave.uniform(op, 3);
    let words = simd::select(0xff00_ff00, &Row::splat(high), &Row::splat(low));
    let cross = u32::from(options & shuffle::CROSS);
    let sources =
        Row::from_fn(|lane| words[lane] >> (lane % 8 * 4) & 15 | (lane as u32 & 16 ^ cross));
    let exec = wave.scalars.get(op.exec);
    let readable = if options & shuffle::FETCH_INACTIVE != 0 { u32::MAX } else { exec };
    let valid = op.k[1] as u32 & simd::mask(|lane| readable >> sources[lane] & 1 != 0);
    *wave.row_mut(op.dst) =
        simd::select(valid, &simd::permute(wave.row(op.src[0]), &sources), &Row::default());
    let written = if options & shuffle::BOUND_CONTROL != 0 { u32::MAX } else { valid };
    wave.scalars.set(op.mask, exec & written & (op.k[1] >> 32) as u32);
    Ok(())
});

/// Active lanes read `data` from other lanes; an inactive source gives zero.
#[inline(always)]
fn pull(wave: &mut Wave, op: &Op, data: u16, sources: &Row) -> Step {
    let exec = wave.scalars.get(op.exec);
    let visible = simd::select(exec, wave.row(data), &Row::default());
    simd::write(wave.row_mut(op.dst), &simd::permute(&visible, sources), exec);
    Ok(())
}

pub const BACKWARD_PERMUTE: Handler = kernel!(|wave, _, op| {
    let addresses = wave.row(op.src[0]);
    let sources = Row::from_fn(|lane| addresses[lane].wrapping_add(op.k[0] as u32) / 4);
    pull(wave, op, op.src[1], &sources)
});

pub fn forward_permute(wave: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    let exec = wave.scalars.get(op.exec);
    let mut result = Row::default();
    for lane in lanes_of(exec) {
        let target = wave.row(op.src[0])[lane].wrapping_add(op.k[0] as u32) / 4;
        result[target as usize % LANES] = wave.row(op.src[1])[lane];
    }
    simd::write(wave.row_mut(op.dst), &result, exec);
    Ok(())
}

pub const SWIZZLE: Handler = kernel!(|wave, _, op| {
    let pattern = op.k[0] as u32;
    let (mask, middle, top) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let sources = match pattern {
        0xe000.. => Row::from_fn(|lane| {
            (lane as u32).reverse_bits() >> 27 >> mask.count_ones() | lane as u32 & mask
        }),
        0xc000.. => {
            let step = if top & 1 == 0 { middle } else { 32 - middle };
            Row::from_fn(|lane| lane as u32 & mask | (lane as u32 + step) & !mask)
        }
        0x8000.. => Row::from_fn(|lane| lane as u32 & !3 | pattern >> (lane % 4 * 2) & 3),
        _ => Row::from_fn(|lane| (lane as u32 & mask | middle) ^ top),
    };
    pull(wave, op, op.src[0], &sources)
});

/// The row and the lane within it that hold a wave's lane of the VGPR at `row`.
fn locate(shared: &Shared, row: u16, lane: u32) -> (u16, usize) {
    let lane = lane & (shared.config.wave_size - 1);
    (row + vgpr_row(0, (lane / 32) as u8) - vgpr_row(0, 0), lane as usize % LANES)
}

pub fn read_first_lane(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    // With no lane active this counts to the wave's size or beyond, which comes to lane 0.
    let exec = wave.exec(shared.config);
    let (row, lane) = locate(shared, op.src[0], exec.trailing_zeros());
    wave.scalars.set(op.dst, wave.row(row)[lane]);
    Ok(())
}

pub fn read_lane(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let (row, lane) = locate(shared, op.src[0], wave.uniform(op, 1));
    wave.scalars.set(op.dst, wave.row(row)[lane]);
    Ok(())
}

pub fn write_lane(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let (row, lane) = locate(shared, op.dst, wave.uniform(op, 1));
    wave.row_mut(row)[lane] = wave.uniform(op, 0);
    Ok(())
}

/// `v_mbcnt`: adds the set bits below each lane, in the low or high (`k[0]`) word of a mask.
pub const COUNT_BELOW: Handler = kernel!(|wave, _, op| {
    let below = match u64::from(op.half).cmp(&op.k[0]) {
        std::cmp::Ordering::Less => Row::splat(0),
        std::cmp::Ordering::Equal => Row::from_fn(|lane| (1 << lane) - 1),
        std::cmp::Ordering::Greater => Row::splat(u32::MAX),
    };
    let (bits, base) = (wave.source(op, 0), wave.source(op, 1));
    let sums =
        Row::from_fn(|lane| base[lane].wrapping_add((bits[lane] & below[lane]).count_ones()));
    let exec = wave.scalars.get(op.exec);
    simd::write(wave.row_mut(op.dst), &sums, exec);
    Ok(())
});

/// `v_movrel*`: M0 is added to the source's number if `k[0]`, and the destination's if `k[1]`.
pub fn move_relative(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let m0 = wave.scalars.get(scalar::M0);
    let moved = |row: u16, relative: u64| {
        if relative == 0 {
            return Ok(row);
        }
        let register = u32::from(row - vgpr_row(0, op.half)).saturating_add(m0);
        match shared.config.vgprs {
            declared if register < declared => Ok(vgpr_row(register as u16, op.half)),
            declared => Err(FaultKind::RegisterOutOfRange { register, declared }),
        }
    };
    let exec = wave.scalars.get(op.exec);
    if exec != 0 {
        let value = wave.source(&Op { src: [moved(op.src[0], op.k[0])?; 4], ..*op }, 0);
        simd::write(wave.row_mut(moved(op.dst, op.k[1])?), &value, exec);
    }
    Ok(())
}
