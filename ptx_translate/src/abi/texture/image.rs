//! Where an image's texels lie. Every image has the hardware's linear layout, so that copies and
//! surface accesses are ordinary memory operations. The layouts are those of AMD's address library.

use std::ops::Range;

use crate::target::Descriptors::{self, *};

/// How a channel's bits are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    Uint,
    Sint,
    Float,
    /// As `Unorm`, with the sRGB curve on all channels but alpha.
    Srgb,
}

/// The format of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texel {
    /// 8, 16 or 32; or 10, in a word whose fourth channel has the remaining two bits.
    pub bits: u32,
    /// 1, 2 or 4.
    pub channels: u32,
    pub number: Number,
}

impl Texel {
    pub fn bytes(self) -> u32 {
        if self.bits == 10 { 4 } else { self.bits / 8 * self.channels }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// For NVIDIA the last of several channels is alpha, even the second of two.
    pub fn srgb_channels(self) -> u32 {
        if self.number == Number::Srgb { (self.channels - 1).max(1) } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Linear memory, which may be far longer than a plane is wide.
    Buffer,
    Plane,
    Volume,
    Layers,
    Cubes,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub layout: Descriptors,
    /// A multiple of [`Self::ALIGNMENT`].
    pub address: u64,
    pub shape: Shape,
    /// The first level's width, height and number of slices.
    pub size: [u32; 3],
    pub element_bytes: u32,
    pub levels: u32,
    /// The bytes from row to row, for a plane of one level that the program laid out.
    pub own_pitch: Option<u32>,
}

/// One level of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub address: u64,
    pub size: [u32; 3],
    pub element_bytes: u32,
    pub pitch: u32,
    pub slice_pitch: u64,
}

impl Image {
    /// Of an image's address, and of the rows that a program lays out.
    pub const ALIGNMENT: u32 = 256;
    /// The largest width and height that the texture unit takes.
    pub const MAX_SIDE: u32 = 16384;

    /// The bytes that the image takes.
    pub fn bytes(&self) -> u64 {
        (0..self.levels).map(|level| self.bytes_of(level)).sum()
    }

    pub fn level(&self, index: u32) -> Level {
        let [width, height, depth] = self.size.map(|length| (length >> index).max(length.min(1)));
        let (before, after, all) = (0..index, index + 1..self.levels, 0..self.levels);
        let (offset, slice_pitch) = match self.layout {
            // Each level holds all of its slices.
            Gcn3 => (before.map(|level| self.bytes_of(level)).sum(), self.slice(index..index + 1)),
            // Each slice holds all of its levels: the largest first, or on RDNA the smallest.
            Gcn5 | BuffersOnly => (self.slice(before), self.slice(all)),
            Rdna1 | Rdna2 | Rdna3 | Rdna4 => (self.slice(after), self.slice(all)),
        };
        // RDNA4 packs a level's rows closer, and leaves the rest of its room empty.
        let pitch = match (self.layout, self.own_pitch) {
            (Rdna4, None) => self.row(self.size[0].div_ceil(1 << index), Self::ALIGNMENT / 2),
            _ => self.room(index)[0],
        };
        Level {
            address: self.address + offset,
            size: [width, height, if self.shape == Shape::Volume { depth } else { self.size[2] }],
            element_bytes: self.element_bytes,
            pitch,
            slice_pitch,
        }
    }

    /// The pitch that the hardware assumes for the first level, if a descriptor names none.
    pub(super) fn implied_pitch(&self) -> u32 {
        Image { own_pitch: None, ..*self }.level(0).pitch
    }

    /// The rows in a slice, of all levels together.
    pub(super) fn rows(&self) -> u32 {
        (0..self.levels).map(|level| self.room(level)[1]).sum()
    }

    fn row(&self, elements: u32, alignment: u32) -> u32 {
        let bytes = u64::from(elements) * u64::from(self.element_bytes);
        bytes.next_multiple_of(alignment.into()) as u32
    }

    /// What a level is given: the bytes of a row, the rows of a slice, and the slices.
    fn room(&self, level: u32) -> [u32; 3] {
        let [width, height, slices] = self.size;
        let [halved_width, rows] = [width, height].map(|length| length.div_ceil(1 << level));
        match (self.own_pitch, self.layout) {
            (Some(pitch), _) => [pitch, height, slices],
            (_, Gcn3) => self.room_on_gcn3(level),
            (_, Gcn5 | BuffersOnly) => [self.row(width, Self::ALIGNMENT), rows, slices],
            (_, Rdna1 | Rdna2 | Rdna3 | Rdna4) => {
                [self.row(halved_width, Self::ALIGNMENT), rows, slices]
            }
        }
    }

    /// Each level's sides and layers are padded to powers of two, and every slice is a multiple of 64 elements
    /// and of 256 bytes.
    fn room_on_gcn3(&self, level: u32) -> [u32; 3] {
        let pad = |length: u32| if self.levels > 1 { length.next_power_of_two() } else { length };
        let [width, height, slices] = self.size;
        let halved = |length: u32| (length >> level).max(1);
        let (bytes, rows) = (self.element_bytes, pad(halved(height)));
        let (step, whole) = ((8 * bytes).max(64), (64 * bytes).max(Self::ALIGNMENT));
        let mut pitch = self.row(halved(self.row(pad(width), whole) / bytes), step);
        while !(u64::from(pitch) * u64::from(rows)).is_multiple_of(whole.into()) {
            pitch += step;
        }
        [pitch, rows, pad(if self.shape == Shape::Volume { halved(slices) } else { slices })]
    }

    /// The bytes of one slice of these levels.
    fn slice(&self, levels: Range<u32>) -> u64 {
        let of_room = |[row, rows, _]: [u32; 3]| u64::from(row) * u64::from(rows);
        levels.map(|level| of_room(self.room(level))).sum()
    }

    fn bytes_of(&self, level: u32) -> u64 {
        self.slice(level..level + 1) * u64::from(self.room(level)[2])
    }
}

impl Level {
    /// The bytes from the start of the first texel to the end of the last.
    pub fn span(&self) -> u64 {
        let [width, height, depth] = self.size.map(u64::from);
        if self.size.contains(&0) {
            return 0;
        }
        (depth - 1) * self.slice_pitch
            + (height - 1) * u64::from(self.pitch)
            + width * u64::from(self.element_bytes)
    }
}
