//! What image, buffer and sampler descriptors (T#, V# and S# in AMD's manuals) say, and where
//! texels lie. Each family reads its own descriptors' bits into these types.

use super::format::{Format, MAX_BYTES};
use super::{Machine, Texel, refuse};
use crate::isa::FaultKind;

type Result<T> = std::result::Result<T, FaultKind>;

/// How a family reads the texture unit's descriptors.
#[derive(Clone, Copy)]
pub struct DescriptorReaders {
    pub image: fn(&[u32; 8]) -> Result<Image>,
    pub buffer: fn(&[u32; 4]) -> Result<Buffer>,
    pub sampler: fn(&[u32; 4]) -> Result<Sampler>,
}

/// A format, and where each channel of a result comes from.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub format: Format,
    select: [u32; 4],
}

impl Element {
    const FIRST_CHANNEL: u32 = 4;

    /// A select is 0 or 1 for that constant, or 4 to 7 for a stored channel.
    pub fn new(format: Format, select: [u32; 4]) -> Result<Element> {
        let channels = Self::FIRST_CHANNEL..Self::FIRST_CHANNEL + format.channels() as u32;
        let absent = select.iter().any(|select| *select > 1 && !channels.contains(select));
        refuse(absent, "the selection of a channel that the format lacks")?;
        Ok(Element { format, select })
    }

    pub fn swizzle(&self, texel: Texel) -> Texel {
        self.swizzle_with(&texel, |constant| constant)
    }

    #[inline(always)]
    pub fn swizzle_with<T: Copy>(&self, texel: &[T; 4], constant: impl Fn(u32) -> T) -> [T; 4] {
        self.select.map(|select| match select {
            0 => constant(0),
            1 => constant(self.format.one()),
            _ => texel[(select - Self::FIRST_CHANNEL) as usize],
        })
    }

    /// The stored channels of a texel. Out of range, where there is no address, they are zeros.
    pub fn read(&self, machine: &mut impl Machine, address: Option<u64>) -> Result<Texel> {
        let Some(address) = address else { return Ok([0; 4]) };
        let mut stored = [0; MAX_BYTES];
        machine.read(address, &mut stored[..self.format.bytes])?;
        Ok(self.format.unpack(stored))
    }

    /// Stores each value in the channel that a load would take it from.
    pub fn write(&self, machine: &mut impl Machine, address: u64, values: Texel) -> Result<()> {
        let mut texel = [0; 4];
        for (select, value) in self.select.into_iter().zip(values).rev() {
            if let Some(channel) = select.checked_sub(Self::FIRST_CHANNEL) {
                texel[channel as usize] = value;
            }
        }
        machine.write(address, &self.format.pack(texel)?[..self.format.bytes])
    }
}

/// The geometry that a descriptor declares, or that an instruction's addresses have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
    Lines,
    Planes,
}

impl Shape {
    /// The multisampled shapes, 6 and 7, are not modelled.
    pub fn from_code(code: u32) -> Option<Shape> {
        use Shape::*;
        [Line, Plane, Volume, Cube, Lines, Planes].get(code as usize).copied()
    }

    /// The axes that are filtered and that shrink from level to level.
    pub fn axes(self) -> usize {
        match self {
            Shape::Line | Shape::Lines => 1,
            Shape::Plane | Shape::Planes | Shape::Cube => 2,
            Shape::Volume => 3,
        }
    }

    pub fn is_layered(self) -> bool {
        matches!(self, Shape::Cube | Shape::Lines | Shape::Planes)
    }

    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(self.is_layered())
    }
}

/// One level of an image.
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    /// Width, height, and the depth or the number of layers in the view.
    pub size: [u32; 3],
    pub address: u64,
    /// The bytes from one texel to the next on each axis.
    pub strides: [u64; 3],
}

impl Level {
    /// The bytes from the start of the first texel to the end of the last.
    pub fn extent(&self) -> u64 {
        let last = (0..3).map(|axis| u64::from(self.size[axis] - 1) * self.strides[axis]);
        last.sum::<u64>() + self.strides[0]
    }

    /// The address of a texel, if it is in range.
    pub fn address(&self, at: [i32; 3]) -> Option<u64> {
        (0..3).try_fold(self.address, |address, axis| {
            let index = at[axis] as u32;
            (index < self.size[axis]).then(|| address + u64::from(index) * self.strides[axis])
        })
    }
}

/// How an image's levels lie in memory. All but the first are linear layouts of AMD's addrlib.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// Software cannot rely on a tiled layout. Here it is the next without any padding, which fits
    /// any allocation made for it.
    Tiled,
    /// A slice holds all its levels, smallest first. Each has room for rows of a multiple of 256
    /// bytes, though its rows may be multiples of less.
    SmallestFirst { row_granule: u32 },
    /// A slice holds all its levels, largest first, and all with the pitch of the first. If there
    /// are several, the descriptor gives the rows of them all in place of that pitch.
    Stacked,
    /// A level holds all its slices, and the largest comes first. The others are padded to powers of
    /// two, and so is that one if asked.
    ByLevel { pads_first: bool },
}

/// The fields of an image's descriptor.
pub struct View {
    pub element: Element,
    pub shape: Shape,
    pub base: u64,
    /// Width, height, and the depth or the number of layers in the view.
    pub size: [u32; 3],
    pub first_layer: u32,
    /// The layers of the whole image, as far as the descriptor shows.
    pub layers: u32,
    /// The levels in the view, and the last that the image has. They do not descend.
    pub base_level: usize,
    pub last_level: usize,
    pub max_level: usize,
    pub packing: Packing,
    /// The texels from one row to the next, if the descriptor gives them.
    pub own_pitch: Option<u32>,
}

impl View {
    /// Gives each level its offset, and the strides of its rows and slices.
    #[inline(always)]
    fn lay_out(&self, levels: &mut [Level], bytes: u32) -> Result<()> {
        let [width, height, _] = self.size;
        // In texels: what the room for a row is a multiple of, and what the row itself is.
        let (room, granule) = match self.packing {
            Packing::Tiled => (1, 1),
            Packing::SmallestFirst { row_granule } => (256 / bytes, row_granule / bytes),
            Packing::Stacked => (256 / bytes, 256 / bytes),
            Packing::ByLevel { .. } => (1, (64 / bytes).max(8)),
        };
        let one_level_only =
            matches!(self.packing, Packing::SmallestFirst { .. }) && levels.len() > 1;
        let own_pitch = match self.packing {
            Packing::Stacked if levels.len() > 1 => {
                let rows = (0..levels.len()).map(|index| height.div_ceil(1 << index)).sum();
                if self.own_pitch != Some(rows) {
                    return Err(FaultKind::Hazard(
                        "the image's pitch does not count the rows of its levels",
                    ));
                }
                Some(width.next_multiple_of(granule))
            }
            _ => self.own_pitch,
        };
        if own_pitch
            .is_some_and(|pitch| pitch < width || !pitch.is_multiple_of(granule) || one_level_only)
        {
            return Err(FaultKind::Hazard("the image's pitch is not one that its layout allows"));
        }
        let (count, first_pitch, mut end) = (levels.len(), own_pitch.unwrap_or(width), 0);
        for turn in 0..count {
            let ascends = matches!(self.packing, Packing::Stacked | Packing::ByLevel { .. });
            let index = if ascends { turn } else { count - 1 - turn };
            let level = &mut levels[index];
            let (mut pitch, mut rows, mut slices) = (first_pitch, height.div_ceil(1 << index), 1);
            match self.packing {
                Packing::Stacked => {}
                Packing::ByLevel { pads_first } => {
                    slices = if self.shape == Shape::Volume { level.size[2] } else { self.layers };
                    rows = level.size[1];
                    if index > 0 || pads_first {
                        rows = rows.next_power_of_two();
                        slices = if self.shape == Shape::Cube && !pads_first {
                            slices
                        } else {
                            slices.next_power_of_two()
                        };
                    }
                    if index > 0 {
                        // The pitch grows until a slice is a multiple of this many texels.
                        let slice = (256 / bytes).max(64);
                        pitch = (pitch >> index).next_power_of_two().max(granule).max(slice / rows);
                    }
                }
                _ => pitch = pitch.div_ceil(1 << index).next_multiple_of(granule),
            }
            let slice = u64::from(pitch.next_multiple_of(room) * bytes) * u64::from(rows);
            (level.address, level.strides[1], level.strides[2]) =
                (end, (pitch * bytes).into(), slice);
            end += slice * u64::from(slices);
        }
        if !matches!(self.packing, Packing::ByLevel { .. }) {
            levels.iter_mut().for_each(|level| level.strides[2] = end);
        }
        Ok(())
    }
}

pub struct Image {
    pub element: Element,
    pub shape: Shape,
    levels: [Level; 16],
    base_level: usize,
    last_level: usize,
}

impl Image {
    pub fn new(view: &View) -> Result<Image> {
        let &View { element, shape, size: [width, height, depth], base_level, last_level, .. } =
            view;
        let bytes = element.format.bytes as u32;
        refuse(!bytes.is_power_of_two(), "images of 12-byte texels")?;
        if depth == 0 || shape == Shape::Cube && (width != height || !depth.is_multiple_of(6)) {
            return Err(FaultKind::Hazard("the image's layers do not fit its type"));
        }
        let mut levels = [Level::default(); 16];
        let levels_in_use = &mut levels[..=view.max_level];
        for (index, level) in levels_in_use.iter_mut().enumerate() {
            let shrunk = |size: u32| (size >> index).max(1);
            let depth = if shape == Shape::Volume { shrunk(depth) } else { depth };
            (level.size, level.strides[0]) = ([shrunk(width), shrunk(height), depth], bytes.into());
        }
        view.lay_out(levels_in_use, bytes)?;
        for level in levels_in_use {
            level.address += view.base + u64::from(view.first_layer) * level.strides[2];
        }
        Ok(Image { element, shape, levels, base_level, last_level })
    }

    /// The levels in the view, largest first.
    pub fn levels(&self) -> &[Level] {
        &self.levels[self.base_level..=self.last_level]
    }
}

pub struct Buffer {
    pub element: Element,
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    /// What is checked: 0 the index and the offset, 1 the index, 2 only that there are records,
    /// 3 the offset in bytes, and 4 the bytes from the buffer's start.
    pub range_check: u32,
}

impl Buffer {
    /// The address of an element, if it is in range.
    pub fn address(&self, index: u32, offset: u32, scalar_offset: u32) -> Result<Option<u64>> {
        let bytes = self.element.format.bytes as u64;
        let end = u64::from(offset) + bytes;
        let inside = match self.range_check {
            0 => index < self.records && end <= self.stride.into(),
            1 => index < self.records,
            2 => self.records != 0,
            4 => u64::from(index) * u64::from(self.stride) + end <= self.records.into(),
            _ => end + u64::from(scalar_offset) <= self.records.into(),
        };
        let within = index.wrapping_mul(self.stride).wrapping_add(offset);
        let address = self.base + u64::from(scalar_offset) + u64::from(within);
        let alignment = bytes.min(4);
        if inside && !address.is_multiple_of(alignment) {
            return Err(FaultKind::Misaligned { address, alignment: alignment as u32 });
        }
        Ok(inside.then_some(address))
    }
}

/// What a coordinate outside the image means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Wrap,
    Mirror,
    Clamp,
    Border,
}

impl Edge {
    /// The texel that stands for a position outside `0..size`; `None` is the border.
    #[inline(always)]
    pub fn fold(self, position: i64, size: i64) -> Option<i64> {
        match self {
            Edge::Wrap => Some(position.rem_euclid(size)),
            Edge::Mirror => {
                let turned = position.rem_euclid(2 * size);
                Some(turned.min(2 * size - 1 - turned))
            }
            Edge::Clamp => Some(position.clamp(0, size - 1)),
            Edge::Border => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Point,
    Linear,
}

pub struct Sampler {
    pub edges: [Edge; 3],
    pub normalized: bool,
    /// Whether coordinates are cut off at 8 fractional bits, rather than rounded.
    pub truncate: bool,
    pub seamless_cube: bool,
    pub magnify: Filter,
    pub minify: Filter,
    /// `None` is the filter of the other axes.
    pub depth_filter: Option<Filter>,
    /// `None` samples the base level only.
    pub level_filter: Option<Filter>,
    pub lod_range: [f32; 2],
    pub lod_bias: f32,
    /// Which channels of the border are 1 rather than 0.
    pub border: [bool; 4],
}

impl Sampler {
    /// What is added to a position before it is cut off at 8 fractional bits.
    pub fn rounding(&self) -> f64 {
        if self.truncate { 0.0 } else { 0.5 }
    }
}
