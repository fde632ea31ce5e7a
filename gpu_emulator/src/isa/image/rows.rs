//! Samples for 32 lanes at once, in the common case: one level of an image that is no cube, with no
//! tap on a border. The results have the same bits as `sample`'s, which serves every other case.

use super::Machine;
use super::descriptor::{Filter, Level, Shape};
use super::sample::{ONE, Unit};
use crate::isa::exec::simd;
use crate::isa::wave::{LANES, Row, lanes_of};

/// On one axis, each lane's two neighbouring texels. An upper one without weight is the lower again.
#[derive(Default)]
struct Taps {
    offsets: [Row; 2],
    upper_weight: Row,
    /// The lanes whose upper texel has any weight.
    blended: u32,
}

impl Taps {
    /// The offsets and the weights of each tap that any lane needs.
    #[inline(always)]
    fn needed(&self) -> impl Iterator<Item = (&Row, Row)> {
        let lower_weight = Row::from_fn(|lane| ONE as u32 - self.upper_weight[lane]);
        let count = 1 + usize::from(self.blended != 0);
        self.offsets.iter().zip([lower_weight, self.upper_weight]).take(count)
    }
}

impl Unit<'_> {
    /// The channels at level of detail 0 for the lanes of `exec`, or `None`, with nothing done.
    #[target_feature(enable = "avx2,popcnt")]
    pub fn sample_rows(
        &self,
        machine: &mut impl Machine,
        at: [Row; 3],
        exec: u32,
    ) -> Option<[Row; 4]> {
        let (shape, format) = (self.image.shape, self.image.element.format);
        let (filter, level, next_level_weight) = self.choose_level(0.0);
        let level = &self.image.levels()[level as usize];
        let extent = level.extent();
        if shape == Shape::Cube || next_level_weight != 0 || extent >= 1 << 31 {
            return None;
        }
        let mut taps: [Taps; 3] = Default::default();
        for axis in 0..shape.axes() {
            // Idle lanes follow an active one, so that they stay inside the image.
            let idle = Row::splat(at[axis][exec.trailing_zeros() as usize % LANES]);
            let at = simd::select(exec, &at[axis], &idle);
            taps[axis] = self.taps(level, axis, &at, self.filter_on(axis, filter))?;
        }
        if shape.is_layered() {
            let layer = |lane| (f32::from_bits(at[2][lane]) as u32).min(level.size[2] - 1);
            taps[2].offsets[0] = Row::from_fn(|lane| layer(lane) * level.strides[2] as u32);
        }
        let blended = taps[0].blended | taps[1].blended | taps[2].blended;
        if format.is_integer() && (filter == Filter::Linear || blended != 0) {
            return None;
        }
        let base = machine.window(level.address, extent)?;

        let (mut sums, mut nearest, mut reads) = ([[0f64; LANES]; 4], None, 0);
        for (z, z_weight) in taps[2].needed() {
            for (y, y_weight) in taps[1].needed() {
                for (x, x_weight) in taps[0].needed() {
                    let offsets = Row::from_fn(|lane| x[lane] + y[lane] + z[lane]);
                    // SAFETY: each offset is that of a texel of the level, which the window holds.
                    let texels =
                        format.unpack_rows(&unsafe { gather(base, &offsets, format.bytes) });
                    nearest.get_or_insert(texels);
                    let weight =
                        Row::from_fn(|lane| x_weight[lane] * y_weight[lane] * z_weight[lane]);
                    reads += (exec & simd::mask(|lane| weight[lane] != 0)).count_ones();
                    if blended != 0 {
                        for (sum, texel) in sums.iter_mut().zip(&texels[..format.channels()]) {
                            add(sum, texel, &weight);
                        }
                    }
                }
            }
        }
        machine.count_read(u64::from(reads) * format.bytes as u64);

        // One texel alone keeps its bits.
        let mut texels = nearest?;
        if blended != 0 {
            for (texel, sum) in texels[..format.channels()].iter_mut().zip(&sums) {
                let mean = Row::from_fn(|lane| ((sum[lane] / ONE.pow(3) as f64) as f32).to_bits());
                simd::write(texel, &mean, blended);
            }
        }
        Some(self.image.element.swizzle_with(&texels, Row::splat))
    }

    #[inline(always)]
    fn taps(&self, level: &Level, axis: usize, at: &Row, filter: Filter) -> Option<Taps> {
        /// Adding this to a whole number leaves it in the low bits.
        const SHIFTER: f64 = 1.5 * (1u64 << 52) as f64;
        let size = level.size[axis];
        let scale = (if self.sampler.normalized { size } else { 1 } * ONE as u32) as f32;
        let limit = (1 << 30) as f32 / scale;
        if simd::mask(|lane| f32::from_bits(at[lane]).abs() < limit) != u32::MAX {
            return None;
        }
        let (rounding, linear) = (self.sampler.rounding(), u32::from(filter == Filter::Linear));
        let fixed = Row::from_fn(|lane| {
            let position = f64::from(f32::from_bits(at[lane])) * f64::from(scale) + rounding;
            ((position.floor() + SHIFTER).to_bits() as u32).wrapping_sub(linear * ONE as u32 / 2)
        });
        let upper_weight = Row::from_fn(|lane| fixed[lane] & (linear * (ONE as u32 - 1)));
        let lower = Row::from_fn(|lane| (fixed[lane] as i32 >> 8) as u32);
        let upper = Row::from_fn(|lane| lower[lane].wrapping_add(upper_weight[lane].min(1)));
        let mut offsets = [lower, upper];
        for row in &mut offsets {
            for lane in lanes_of(simd::mask(|lane| row[lane] >= size)) {
                let position = (row[lane] as i32).into();
                row[lane] = self.sampler.edges[axis].fold(position, size.into())? as u32;
            }
            *row = Row::from_fn(|lane| row[lane] * level.strides[axis] as u32);
        }
        Some(Taps { offsets, upper_weight, blended: simd::mask(|lane| upper_weight[lane] != 0) })
    }
}

/// A texel without weight adds nothing, even if it is not finite.
#[inline(always)]
fn add(sum: &mut [f64; LANES], texel: &Row, weight: &Row) {
    let texel = Row::from_fn(|lane| if weight[lane] == 0 { 0 } else { texel[lane] });
    for (lane, sum) in sum.iter_mut().enumerate() {
        *sum += f64::from(f32::from_bits(texel[lane])) * f64::from(weight[lane] as i32);
    }
}

/// # Safety
///
/// As [`simd::gather`], for elements of `bytes` bytes, a power of two.
#[inline(always)]
unsafe fn gather(base: *mut u8, offsets: &Row, bytes: usize) -> [Row; 4] {
    let mut rows = [Row::default(); 4];
    // SAFETY: the contract is the caller's.
    unsafe {
        match bytes {
            1 => simd::gather::<1>(&[base], offsets, &mut rows),
            2 => simd::gather::<2>(&[base], offsets, &mut rows),
            4 => simd::gather::<4>(&[base], offsets, &mut rows),
            8 => simd::gather::<8>(&[base], offsets, &mut rows),
            _ => simd::gather::<16>(&[base], offsets, &mut rows),
        }
    }
    rows
}
