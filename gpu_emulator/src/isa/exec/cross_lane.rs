//! Instructions that move data between lanes, or between registers chosen at run time.

use super::simd::{self, kernel};
use crate::isa::FaultKind;
use crate::isa::inst::{Extension, scalar};
use crate::isa::wave::{Handler, LANES, Op, Row, Shared, Step, UNIFORM, Wave, lanes_of, vgpr_row};

/// Options of [`SHUFFLE`], which go in `src[1]`.
pub mod shuffle {
    /// An inactive lane may be read.
    pub const FETCH_INACTIVE: u16 = 1;
    /// A lane with no valid source reads zero, rather than being left out.
    pub const BOUND_CONTROL: u16 = 2;
    /// Each lane has its own select, in the row `src[2]`.
    pub const BY_LANE: u16 = 4;
    /// Read from the other row of 16.
    pub const CROSS: u16 = 16;
}

/// DPP and `v_permlane`. Each row of 16 lanes is permuted by the nibbles of the scalars
/// `src[2]` and `src[3]`. `k[1]` holds the lanes whose source is in range and, above them,
/// those that may be written. The lanes to write come out in `mask`.
pub const SHUFFLE: Handler = kernel!(|wave, _, op| {
    let options = op.src[1];
    let selects = if options & shuffle::BY_LANE != 0 {
        *wave.row(op.src[2])
    } else {
        let (low, high) = (wave.uniform(op, 2), wave.uniform(op, 3));
        let words = simd::select(0xff00_ff00, &Row::splat(high), &Row::splat(low));
        Row::from_fn(|lane| words[lane] >> (lane % 8 * 4))
    };
    let cross = u32::from(options & shuffle::CROSS);
    let sources = Row::from_fn(|lane| selects[lane] & 15 | (lane as u32 & 16 ^ cross));
    let exec = wave.scalars.get(op.exec);
    let readable = if options & shuffle::FETCH_INACTIVE != 0 { u32::MAX } else { exec };
    let valid = op.k[1] as u32 & simd::mask(|lane| readable >> sources[lane] & 1 != 0);
    *wave.row_mut(op.dst) =
        simd::select(valid, &simd::permute(wave.row(op.src[0]), &sources), &Row::default());
    let written = if options & shuffle::BOUND_CONTROL != 0 { u32::MAX } else { valid };
    wave.scalars.set(op.mask, exec & written & (op.k[1] >> 32) as u32);
    Ok(())
});

/// GCN's DPP controls that cross rows, for both halves of the wave at once. The values come out in
/// two rows, and the lanes to write in the pair at `mask`.
pub fn shift_wave(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let extension = shared.insts[usize::from(op.at)].mods.extension;
    let Extension::Dpp16 { control, row_mask, bank_mask, bound_ctrl, .. } = extension else {
        return Err(FaultKind::UnknownInstruction.into());
    };
    let (exec, mut written) = (wave.exec(shared.config), 0);
    for lane in 0..64u32 {
        let source = match control {
            0x130 => lane + 1,
            0x134 => (lane + 1) % 64,
            0x138 => lane.wrapping_sub(1),
            0x13c => (lane + 63) % 64,
            0x142 => (lane & !15).wrapping_sub(1),
            _ => (lane & !31).wrapping_sub(1),
        };
        let valid = source < 64 && exec >> source & 1 != 0;
        let (row, from) = locate(shared, op.src[0], source);
        let value = if valid { wave.row(row)[from] } else { 0 };
        wave.row_mut(op.dst + lane as u16 / 32)[lane as usize % LANES] = value;
        let enabled = row_mask >> (lane / 16) & bank_mask >> (lane % 16 / 4) & 1 != 0;
        written |= u64::from(enabled && (valid || bound_ctrl)) << lane;
    }
    wave.scalars.set_pair(op.mask, exec & written);
    Ok(())
}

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

/// `ds_bpermute` across all lanes of the wave. With `INACTIVE` it reads inactive lanes too.
#[inline(always)]
fn pull_across<const INACTIVE: bool>(wave: &mut Wave, shared: &Shared, op: &Op) -> Step {
    let (exec, last) = (wave.exec(shared.config), shared.config.wave_size / 64);
    let row = |first: u16, half: u32| if half == 0 { first } else { Wave::upper_row(first) };
    let mut visible = [Row::default(); 2];
    for (visible, half) in visible.iter_mut().zip([0, last]) {
        let readable = if INACTIVE { u32::MAX } else { (exec >> (32 * half)) as u32 };
        *visible = simd::select(readable, wave.row(row(op.src[1], half)), &Row::default());
    }
    for half in 0..=last {
        let addresses = wave.row(row(op.src[0], half));
        let sources = Row::from_fn(|lane| addresses[lane].wrapping_add(op.k[0] as u32) / 4);
        let mut values = simd::permute(&visible[0], &sources);
        if last > 0 {
            let upper = simd::mask(|lane| sources[lane] & 32 != 0);
            values = simd::select(upper, &simd::permute(&visible[1], &sources), &values);
        }
        simd::write(wave.row_mut(row(op.dst, half)), &values, (exec >> (32 * half)) as u32);
    }
    Ok(())
}

pub const WHOLE_BACKWARD_PERMUTE: Handler =
    kernel!(|wave, shared, op| pull_across::<false>(wave, shared, op));
pub const FETCHING_BACKWARD_PERMUTE: Handler =
    kernel!(|wave, shared, op| pull_across::<true>(wave, shared, op));

/// `ds_permute`, within one half of the wave or across the `WHOLE` of it.
pub fn forward_permute<const WHOLE: bool>(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let halves = if WHOLE { shared.config.wave_size as usize / LANES } else { 1 };
    let row = |first: u16, half: usize| if half == 0 { first } else { Wave::upper_row(first) };
    let exec = [0, 1].map(|half| wave.scalars.get(op.exec + half));
    let mut results = [Row::default(); 2];
    for (half, &exec) in exec[..halves].iter().enumerate() {
        for lane in lanes_of(exec) {
            let address = wave.row(row(op.src[0], half))[lane].wrapping_add(op.k[0] as u32);
            let target = address as usize / 4;
            results[target / LANES % halves][target % LANES] = wave.row(row(op.src[1], half))[lane];
        }
    }
    for half in 0..halves {
        simd::write(wave.row_mut(row(op.dst, half)), &results[half], exec[half]);
    }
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
    move_by(wave, shared, op, wave.scalars.get(scalar::M0))
}

/// `v_mov_b32` under VGPR indexing: M0 holds the index, and says which operands it applies to.
pub fn move_indexed(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let m0 = wave.scalars.get(scalar::M0);
    let k = [m0 >> 12 & u32::from(op.src[0] & UNIFORM == 0), m0 >> 15 & 1].map(u64::from);
    move_by(wave, shared, &Op { k, ..*op }, m0 & 0xff)
}

fn move_by(wave: &mut Wave, shared: &Shared, op: &Op, distance: u32) -> Step {
    let moved = |row: u16, relative: u64| {
        if relative == 0 {
            return Ok(row);
        }
        let register = u32::from(row - vgpr_row(0, op.half)).saturating_add(distance);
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
