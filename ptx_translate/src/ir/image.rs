//! The forms of the texture unit's intrinsics, and the types of their operands.

use super::Type;

/// What the texture unit gives. Integers are carried as the bits of floats.
pub const TEXEL: Type = Type::F32.vector(4);
/// The descriptor of an image.
pub const IMAGE: Type = Type::I32.vector(8);
/// The descriptor of a sampler, or of a buffer.
pub const SAMPLER_OR_BUFFER: Type = Type::I32.vector(4);

/// The shape of an image. A line is a plane of height 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    Plane,
    Volume,
    Layers,
    /// One cube or several. The third coordinate gives the layer and the face.
    Cubes,
}

impl Dimension {
    pub fn coordinates(self) -> usize {
        if self == Dimension::Plane { 2 } else { 3 }
    }

    /// The coordinates that have a derivative.
    fn axes(self) -> usize {
        if self == Dimension::Volume { 3 } else { 2 }
    }
}

/// How a sample chooses among an image's levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LevelChoice {
    Base,
    Given,
    FromGradients,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    pub dimension: Dimension,
    pub level: LevelChoice,
    pub has_offset: bool,
    /// The channel to take from each of the four texels that a filter would blend.
    pub gather: Option<u8>,
}

impl Sample {
    /// Any offsets, packed in a word; any two gradients; the coordinates; any level; the image; and
    /// the sampler.
    pub fn operands(self) -> Vec<Type> {
        let for_level = match self.level {
            LevelChoice::Base => 0,
            LevelChoice::Given => 1,
            LevelChoice::FromGradients => 2 * self.dimension.axes(),
        };
        let floats = std::iter::repeat_n(Type::F32, self.dimension.coordinates() + for_level);
        let offsets = self.has_offset.then_some(Type::I32).into_iter();
        offsets.chain(floats).chain([IMAGE, SAMPLER_OR_BUFFER]).collect()
    }
}

/// What the hardware works out from a direction into a cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CubePart {
    /// The face that it points at, from 0 to 5.
    Face,
    /// Twice its largest part, with its sign.
    Width,
    /// Its parts along that face.
    X,
    Y,
}
