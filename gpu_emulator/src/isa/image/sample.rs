//! Addressing and filtering. Positions and levels of detail have 8 fractional bits, as in hardware,
//! and so have the filters' weights.

use super::descriptor::{Filter, Image, Level, Sampler, Shape};
use super::{Machine, Texel, refuse};
use crate::isa::FaultKind;

type Result<T> = std::result::Result<T, FaultKind>;

pub const ONE: i64 = 256;

/// Where one lane samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    /// The third is a volume's depth, a layer, or a cube's face plus 8 times its layer.
    pub at: [f32; 3],
    /// Whole texels to add.
    pub offset: [i32; 3],
}

/// On one axis, the lower of two neighbouring texels and the weight of the upper.
#[derive(Clone, Copy, Default)]
struct Span {
    first: i64,
    weight: i64,
}

pub struct Unit<'a> {
    pub image: &'a Image,
    pub sampler: &'a Sampler,
}

impl Unit<'_> {
    /// The level of detail for the coordinates' derivatives along two directions.
    pub fn lod_of(&self, gradients: [[f32; 3]; 2]) -> f32 {
        let size = self.image.levels()[0].size;
        let length = |gradient: [f32; 3]| -> f32 {
            let scale = |axis: usize| if self.sampler.normalized { size[axis] as f32 } else { 1.0 };
            (0..self.image.shape.axes()).map(|axis| (gradient[axis] * scale(axis)).powi(2)).sum()
        };
        length(gradients[0]).max(length(gradients[1])).log2() / 2.0
    }

    pub fn sample(&self, machine: &mut impl Machine, point: &Point, lod: f32) -> Result<Texel> {
        let levels = self.image.levels();
        let (filter, level, weight) = self.choose_level(lod);
        let mut sum = Sum::default();
        for (level, weight) in [(level, ONE - weight), (level + 1, weight)] {
            if weight != 0 {
                self.filter(machine, &levels[level as usize], point, filter, weight, &mut sum)?;
            }
        }
        let filtered = filter == Filter::Linear || sum.taps > 1;
        refuse(filtered && self.image.element.format.is_integer(), "the filtering of integers")?;
        Ok(self.image.element.swizzle(sum.finish()))
    }

    /// One channel of the four texels that a bilinear filter would blend.
    pub fn gather(
        &self,
        machine: &mut impl Machine,
        point: &Point,
        lod: f32,
        channel: usize,
    ) -> Result<Texel> {
        let levels = self.image.levels();
        let nearest =
            self.sampler.level_filter.map_or(0, |_| (self.clamp_lod(lod) + ONE / 2) / ONE);
        let level = &levels[(nearest as usize).min(levels.len() - 1)];
        let [x, y, z] = self.spans(level, point, Filter::Linear).map(|span| span.first);
        let mut result = [0; 4];
        for (value, (right, down)) in result.iter_mut().zip([(0, 1), (1, 1), (1, 0), (0, 0)]) {
            let texel = self.texel(machine, level, [x + right, y + down, z])?;
            *value = self.image.element.swizzle(texel)[channel];
        }
        Ok(result)
    }

    /// The filter within a level, the first level, and the weight of the next.
    pub fn choose_level(&self, lod: f32) -> (Filter, i64, i64) {
        let (sampler, lod) = (self.sampler, self.clamp_lod(lod));
        let filter = if lod > 0 { sampler.minify } else { sampler.magnify };
        let lod = lod.min((self.image.levels().len() as i64 - 1) * ONE);
        match sampler.level_filter {
            None => (filter, 0, 0),
            Some(Filter::Point) => (filter, (lod + ONE / 2) / ONE, 0),
            Some(Filter::Linear) => (filter, lod / ONE, lod % ONE),
        }
    }

    pub fn filter_on(&self, axis: usize, filter: Filter) -> Filter {
        self.sampler.depth_filter.filter(|_| axis == 2).unwrap_or(filter)
    }

    fn clamp_lod(&self, lod: f32) -> i64 {
        let [min, max] = self.sampler.lod_range;
        ((lod + self.sampler.lod_bias).max(min).min(max) * ONE as f32 + 0.5) as i64
    }

    fn filter(
        &self,
        machine: &mut impl Machine,
        level: &Level,
        point: &Point,
        filter: Filter,
        level_weight: i64,
        sum: &mut Sum,
    ) -> Result<()> {
        let taps = |span: Span| {
            let both = [(span.first, ONE - span.weight), (span.first + 1, span.weight)];
            both.into_iter().take(if span.weight == 0 { 1 } else { 2 })
        };
        let [across, down, deep] = self.spans(level, point, filter);
        for (z, z_weight) in taps(deep) {
            for (y, y_weight) in taps(down) {
                for (x, x_weight) in taps(across) {
                    let weight = level_weight * z_weight * y_weight * x_weight;
                    sum.add(self.texel(machine, level, [x, y, z])?, weight as f64);
                }
            }
        }
        Ok(())
    }

    fn spans(&self, level: &Level, point: &Point, filter: Filter) -> [Span; 3] {
        let (shape, sampler) = (self.image.shape, self.sampler);
        let mut spans = [Span::default(); 3];
        for (axis, span) in spans.iter_mut().enumerate().take(shape.axes()) {
            // A cube's faces span 1 to 2.
            let at = f64::from(point.at[axis]) - if shape == Shape::Cube { 1.0 } else { 0.0 };
            let texels = if sampler.normalized { at * f64::from(level.size[axis]) } else { at };
            let fixed = floor(texels * ONE as f64 + sampler.rounding())
                + i64::from(point.offset[axis]) * ONE;
            *span = match self.filter_on(axis, filter) {
                Filter::Point => Span { first: fixed >> 8, weight: 0 },
                Filter::Linear => {
                    Span { first: (fixed - ONE / 2) >> 8, weight: (fixed - ONE / 2) & (ONE - 1) }
                }
            };
        }
        let (layer, layers) = ((point.at[2] as i64).max(0), i64::from(level.size[2]));
        match shape {
            Shape::Cube => {
                spans[2].first = (layer / 8).min(layers / 6 - 1) * 6 + (layer % 8).min(5)
            }
            Shape::Lines | Shape::Planes => spans[2].first = layer.min(layers - 1),
            _ => {}
        }
        spans
    }

    /// The stored channels at a position that may be outside the image.
    fn texel(&self, machine: &mut impl Machine, level: &Level, mut at: [i64; 3]) -> Result<Texel> {
        let element = &self.image.element;
        for (axis, position) in at.into_iter().enumerate().take(self.image.shape.axes()) {
            let size = i64::from(level.size[axis]);
            if (0..size).contains(&position) {
                continue;
            }
            if self.image.shape == Shape::Cube && self.sampler.seamless_cube {
                return self.over_cube_edge(machine, level, at);
            }
            let Some(inside) = self.sampler.edges[axis].fold(position, size) else {
                let one = element.format.one();
                return Ok(self.sampler.border.map(|set| if set { one } else { 0 }));
            };
            at[axis] = inside;
        }
        element.read(machine, level.address(at.map(|position| position as i32)))
    }

    /// A texel just outside a cube's face: the neighbouring face's, or at a corner the mean of the
    /// three that meet there.
    fn over_cube_edge(
        &self,
        machine: &mut impl Machine,
        level: &Level,
        [x, y, layer]: [i64; 3],
    ) -> Result<Texel> {
        let size = i64::from(level.size[0]);
        let [x, y] = [x, y].map(|position| position.clamp(-1, size));
        let [near_x, near_y] = [x, y].map(|position| position.clamp(0, size - 1));
        let mut sum = Sum::default();
        let corner = x != near_x && y != near_y;
        let three = [[x, near_y], [near_x, y], [near_x, near_y]];
        let one = [[x, y]];
        for &position in if corner { &three[..] } else { &one } {
            let (face, [x, y]) = fold_onto_cube(layer % 6, position, size);
            let address = level.address([x, y, layer / 6 * 6 + face].map(|index| index as i32));
            sum.add(self.image.element.read(machine, address)?, 1.0);
        }
        Ok(sum.finish())
    }
}

/// The face and the texel that a position on or beside `face` falls on.
fn fold_onto_cube(face: i64, at: [i64; 2], size: i64) -> (i64, [i64; 2]) {
    /// For each face, the axis and the sign of its normal, of its x and of its y.
    const FRAMES: [[(usize, i64); 3]; 6] = [
        [(0, 1), (2, -1), (1, -1)],
        [(0, -1), (2, 1), (1, -1)],
        [(1, 1), (0, 1), (2, 1)],
        [(1, -1), (0, 1), (2, -1)],
        [(2, 1), (0, 1), (1, -1)],
        [(2, -1), (0, -1), (1, -1)],
    ];
    // In half texels from the cube's centre. A texel past the edge is bent round it.
    let [across, down] = at.map(|position| 2 * position + 1 - size);
    let outside = across.abs() > size || down.abs() > size;
    let local = [size - i64::from(outside), across.clamp(-size, size), down.clamp(-size, size)];
    let mut direction = [0; 3];
    for ((axis, sign), length) in FRAMES[face as usize].into_iter().zip(local) {
        direction[axis] = sign * length;
    }
    let seen_from = |frame: [(usize, i64); 3]| frame.map(|(axis, sign)| sign * direction[axis]);
    let landed = FRAMES.into_iter().map(seen_from).zip(0..).find(|(local, _)| local[0] == size);
    let ([_, across, down], face) = landed.unwrap_or((local, face));
    (face, [across, down].map(|length| (length + size - 1) / 2))
}

/// Rounds down without a library call. NaN is 0, and huge values stay clear of overflow.
fn floor(value: f64) -> i64 {
    let value = value.clamp(-1e17, 1e17);
    let whole = value as i64;
    whole - i64::from(whole as f64 > value)
}

/// A weighted mean of texels. One texel alone keeps its bits.
#[derive(Default)]
struct Sum {
    channels: [f64; 4],
    weight: f64,
    taps: u32,
    last: Texel,
}

impl Sum {
    fn add(&mut self, texel: Texel, weight: f64) {
        for (sum, channel) in self.channels.iter_mut().zip(texel) {
            *sum += f64::from(f32::from_bits(channel)) * weight;
        }
        self.weight += weight;
        self.taps += 1;
        self.last = texel;
    }

    fn finish(&self) -> Texel {
        match self.taps {
            1 => self.last,
            _ => self.channels.map(|sum| ((sum / self.weight) as f32).to_bits()),
        }
    }
}
