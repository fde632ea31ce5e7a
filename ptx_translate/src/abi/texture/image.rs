//! Where an image's texels lie. Every image has the hardware's linear layout, so that copies and
//! surface accesses are ordinary memory operations.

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
    /// Of an image's address, and of its rows.
    pub const ALIGNMENT: u32 = 256;
    /// The largest width and height that the texture unit takes.
    pub const MAX_SIDE: u32 = 16384;

    /// The bytes that the image takes.
    pub fn bytes(&self) -> u64 {
        self.bytes_of(0) * u64::from(self.size[2])
    }

    pub fn level(&self, index: u32) -> Level {
        let [width, height, depth] = self.size.map(|length| (length >> index).max(length.min(1)));
        Level {
            address: self.address + self.bytes_of(index + 1),
            size: [width, height, if self.shape == Shape::Volume { depth } else { self.size[2] }],
            element_bytes: self.element_bytes,
            pitch: self.pitch(index),
            slice_pitch: self.bytes_of(0),
        }
    }

    fn pitch(&self, level: u32) -> u32 {
        let row = u64::from(self.size[0].div_ceil(1 << level)) * u64::from(self.element_bytes);
        self.own_pitch.unwrap_or(row.next_multiple_of(Self::ALIGNMENT.into()) as u32)
    }

    /// What the levels from `first` on take of a slice. It holds them smallest first, with their
    /// sizes rounded up.
    fn bytes_of(&self, first: u32) -> u64 {
        let rows = |level: u32| u64::from(self.size[1].div_ceil(1 << level));
        (first..self.levels).map(|level| u64::from(self.pitch(level)) * rows(level)).sum()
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
