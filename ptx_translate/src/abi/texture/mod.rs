//! Texture and surface objects, as generated code reads them.
//!
//! A handle is the device address of a [`TextureObject`]. A `.texref` or `.surfref` variable is one
//! itself, so its address is a handle too. The driver says what it wants with a [`View`] and a
//! [`Sampling`], and knows nothing of the hardware's descriptors.

mod descriptor;
mod image;

use std::mem::offset_of;
use std::ops::Range;

pub use self::image::{Image, Level, Number, Shape, Texel};

/// The part of an image that an object shows, and how its elements are understood.
#[derive(Clone, Debug)]
pub struct View {
    pub image: Image,
    pub texel: Texel,
    pub levels: Range<u32>,
    /// Layers, or faces of cubes. A volume has all its slices.
    pub slices: Range<u32>,
    pub extent: Extent,
}

/// What `txq` and `suq` answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// The width, the height and the depth.
    pub size: [u32; 3],
    /// How many of those, from the first, halve from level to level.
    pub axes: u32,
}

/// What a coordinate outside the image means. The numbers are CUDA's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edge {
    Wrap,
    #[default]
    Clamp,
    Mirror,
    Border,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    pub edges: [Edge; 3],
    pub normalized: bool,
    pub filtered: bool,
    pub filtered_between_levels: bool,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub seamless_cube: bool,
    /// What a fetch gives for a texel of the border.
    pub border: [u32; 4],
}

/// Declares the object's fields, all of them words, with a constant for each one's byte offset.
macro_rules! object {
    ($($(#[$doc:meta])* $field:ident $offset:ident: $ty:ty,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct TextureObject { $($(#[$doc])* $field: $ty,)* }

        impl TextureObject {
            $(pub(crate) const $offset: u32 = offset_of!(TextureObject, $field) as u32;)*

            pub fn to_bytes(&self) -> Vec<u8> {
                let words = [$(Words::words(&self.$field)),*].concat();
                words.into_iter().flat_map(u32::to_le_bytes).collect()
            }
        }
    };
}

object! {
    /// The hardware's image descriptor. A line is a plane of height 1.
    image IMAGE: [u32; 8],
    /// The hardware's sampler descriptor for a fetch that names no level, which takes no bias.
    base_sampler BASE_SAMPLER: [u32; 4],
    /// The sampler for a fetch with a level or gradients.
    level_sampler LEVEL_SAMPLER: [u32; 4],
    /// The sampler for a gather, which picks the texels that a linear filter would.
    gather_sampler GATHER_SAMPLER: [u32; 4],
    /// The hardware's buffer descriptor for the first level, indexed by element.
    buffer BUFFER: [u32; 4],
    /// The buffer that an integer index into a line reads. As on NVIDIA's GPUs, it is empty unless
    /// the texture is over linear memory.
    line LINE: [u32; 4],
    /// The same for a fetch in software.
    software_line SOFTWARE_LINE: [u32; 4],
    /// What a fetch gives for a texel of the border.
    border BORDER: [u32; 4],
    /// The address of the first level, low word first.
    address ADDRESS: [u32; 2],
    /// The bytes from one slice to the next, low word first.
    slice_pitch SLICE_PITCH: [u32; 2],
    /// The first level's width, height and number of slices.
    size SIZE_IN_ELEMENTS: [u32; 3],
    /// The bytes from one row to the next.
    pitch PITCH: u32,
    /// The base-2 logarithm of the bytes in an element.
    element_shift ELEMENT_SHIFT: u32,
    /// The bits [`Self::IN_SOFTWARE`] to [`Self::SIGNED`].
    flags FLAGS: u32,
    /// How many channels, from the first, hold sRGB values.
    srgb_channels SRGB_CHANNELS: u32,
    /// Each axis's [`Edge`].
    edges EDGES: [u32; 3],
    /// The fields of the view's [`Extent`].
    extent EXTENT: [u32; 3],
    axes AXES: u32,
}

impl TextureObject {
    /// The space that an object takes, and its alignment.
    pub const SIZE: u32 = 256;

    /// Where a surface access goes that is out of range and must trap. This page is never mapped,
    /// and NVIDIA's driver also reports such an access as an illegal address.
    pub const TRAP_ADDRESS: u64 = 0xf000;

    /// Where the texture unit is sent for a texture that it cannot sample, so that a kernel which
    /// tries faults, and gets no wrong texels. Nothing is mapped there.
    pub const UNSAMPLED: Range<u64> = 15 << 40..16 << 40;

    pub(crate) const IN_SOFTWARE: u32 = 1;
    pub(crate) const NORMALIZED: u32 = 2;
    pub(crate) const FILTERED: u32 = 4;
    /// The elements are signed integers.
    pub(crate) const SIGNED: u32 = 8;

    /// The object and, if neither the texture unit nor software can sample it, the reason.
    pub fn new(view: &View, sampling: &Sampling) -> (Self, Option<&'static str>) {
        let View { image, texel, levels, slices, extent } = view;
        let layout = image.layout;
        let mut level = image.level(levels.start);
        if image.shape != Shape::Volume {
            level.address += u64::from(slices.start) * level.slice_pitch;
            level.size[2] = slices.len() as u32;
        }
        let border = descriptor::border(*texel, sampling);
        let obstacle = descriptor::obstacle(view)
            .or(border.is_none().then_some("a border that is neither black nor white"));
        // Software has one level, one face of a cube at a time, and a buffer's 32-bit offsets.
        let is_seamless = image.shape == Shape::Cubes && sampling.seamless_cube;
        let too_much = levels.len() > 1 || is_seamless || level.span() > 1 << 32;
        let flags = [
            (obstacle.is_some() && !too_much, Self::IN_SOFTWARE),
            (sampling.normalized, Self::NORMALIZED),
            (sampling.filtered, Self::FILTERED),
            (texel.number == Number::Sint, Self::SIGNED),
        ];
        let sampler = |sampling| descriptor::sampler(layout, &sampling, border.unwrap_or_default());
        let line =
            if image.shape == Shape::Buffer { level } else { Level { size: [0; 3], ..level } };
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let (mut for_unit, mut line_for_unit, mut by_unit) = (view.clone(), line, *sampling);
        if obstacle.is_some() {
            (for_unit.image.address, line_for_unit.address) =
                (Self::UNSAMPLED.start, Self::UNSAMPLED.start);
            // A sample of the border would touch no memory.
            by_unit.edges = [Edge::Clamp; 3];
        }
        let base = Sampling { level_bias: 0.0, ..by_unit };
        // With no texture unit, kernels sample everything in software.
        if too_much && !layout.has_images() {
            level.address = Self::UNSAMPLED.start;
        }
        let object = Self {
            image: descriptor::image(&for_unit),
            base_sampler: sampler(base),
            level_sampler: sampler(by_unit),
            gather_sampler: sampler(Sampling { filtered: true, ..base }),
            buffer: descriptor::buffer(layout, *texel, &level),
            line: descriptor::buffer(layout, *texel, &line_for_unit),
            software_line: descriptor::buffer(layout, *texel, &line),
            border: sampling.border,
            address: halves(level.address),
            slice_pitch: halves(level.slice_pitch),
            size: level.size.map(|length| length.max(1)),
            pitch: level.pitch,
            element_shift: texel.bytes().ilog2(),
            flags: flags.into_iter().filter(|(set, _)| *set).map(|(_, flag)| flag).sum(),
            srgb_channels: texel.srgb_channels(),
            edges: sampling.edges.map(|edge| edge as u32),
            extent: extent.size,
            axes: extent.axes,
        };
        (object, obstacle.filter(|_| too_much))
    }

    /// Whether the texture unit cannot sample it, so that only kernels compiled with
    /// [`Variant::software_sampling`](super::Variant::software_sampling) may.
    pub fn is_in_software(&self) -> bool {
        self.flags & Self::IN_SOFTWARE != 0
    }
}

const _: () = assert!(size_of::<TextureObject>() <= TextureObject::SIZE as usize);

trait Words {
    fn words(&self) -> &[u32];
}

impl Words for u32 {
    fn words(&self) -> &[u32] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Words for [u32; N] {
    fn words(&self) -> &[u32] {
        self
    }
}
