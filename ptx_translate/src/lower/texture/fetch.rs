//! `tex` and `tld4`, on the texture unit.

use super::{Geometry, Instr, Object, Ty, as_plane, software};
use crate::abi::texture::TextureObject;
use crate::error::Result;
use crate::ir::image::{CubePart, LevelChoice, SAMPLER_OR_BUFFER, Sample, TEXEL};
use crate::ir::{FloatCompare, Intrinsic, Type, Value};
use crate::target::Descriptors;

pub(super) enum Level {
    Base,
    Given(Value),
    /// The coordinates' derivatives along two directions.
    Gradients([Vec<Value>; 2]),
}

/// The operands of a `tex` or a `tld4`.
pub(super) struct Fetch {
    pub geometry: Geometry,
    /// Whether the coordinates and the level are integers, which address texels with no filtering.
    pub whole: bool,
    /// A line has a y too, as do its offset and its gradients.
    pub at: Vec<Value>,
    pub layer: Option<Value>,
    pub level: Level,
    pub offset: Option<Vec<Value>>,
    /// The channel that `tld4` gathers.
    pub gather: Option<u8>,
}

pub(super) fn tex(i: &Instr) -> Result<()> {
    lower(i, None)
}

pub(super) fn tld4(i: &Instr) -> Result<()> {
    lower(i, Some(i.required(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)])?))
}

fn lower(i: &Instr, gather: Option<u8>) -> Result<()> {
    let result_type = i.ty_in(&[Ty::U32, Ty::S32, Ty::F32, Ty::F16, Ty::F16x2])?;
    i.required(&[(if result_type == Ty::F16x2 { "v2" } else { "v4" }, ())])?;
    let (object, words) = Object::with_coordinates(i, 1)?;
    let fetch = Fetch::read(i, &words, gather)?;

    // GCN3 gathers integers from half a texel further on.
    let layout = i.context().target.textures;
    let is_shifted = matches!(layout, Descriptors::Gcn3)
        && gather.is_some()
        && matches!(result_type, Ty::U32 | Ty::S32);
    let texel = if !layout.has_images() || is_shifted {
        fetch.in_software(object)
    } else if i.context().variant.software_sampling {
        let (texel, in_software) = (i.declare(TEXEL), object.has(TextureObject::IN_SOFTWARE));
        i.set(texel, i.undefined(TEXEL));
        i.when(in_software, || i.set(texel, fetch.in_software(object)));
        i.when(i.not(in_software), || i.set(texel, fetch.in_hardware(object)));
        i.get(texel)
    } else {
        fetch.in_hardware(object)
    };

    let mut channels = i.elements(texel);
    if result_type.ir().element() == Type::F16 {
        // Unfenced, LLVM has the texture unit convert, which truncates where NVIDIA rounds.
        for channel in &mut channels {
            *channel = i.fptrunc(i.opaque(*channel), Type::F16);
        }
        channels =
            channels.chunks(result_type.ir().lanes() as usize).map(|c| i.vector(c)).collect();
    }
    let (results, resident) = i.pair(0)?;
    let results = i.components_of(results);
    if results.len() != channels.len() {
        return Err(i.invalid(&format!("writes {} registers", channels.len())));
    }
    for (register, value) in results.iter().zip(channels) {
        i.write_operand(register, result_type, value)?;
    }
    // There are no sparse arrays.
    resident.map_or(Ok(()), |resident| i.write_operand(resident, Ty::Pred, i.bool(true)))
}

impl Fetch {
    fn read(i: &Instr, words: &[Value], gather: Option<u8>) -> Result<Fetch> {
        let geometry = Geometry::take(i)?;
        if gather.is_some() && geometry.axes != 2 && !geometry.cube {
            return Err(i.invalid("gathers only from planes and cubes"));
        }
        let floats_only = geometry.cube || gather.is_some() || i.has("grad");
        let ty = i.ty_in(if floats_only { &[Ty::F32] } else { &[Ty::F32, Ty::S32] })?;
        let (layer, at) = geometry.split(i, words)?;
        let per_axis = |index, ty| -> Result<Vec<Value>> {
            let values = i.read_vector(index, ty)?;
            let values = values.get(..geometry.axes);
            let values = values.ok_or_else(|| i.invalid("needs a value for each axis"))?;
            Ok(as_plane(i, values.to_vec()))
        };
        let modes: &[&str] = if gather.is_some() { &[] } else { &["base", "level", "grad"] };
        let (level, mut next) = match i.any_of(modes) {
            Some("level") => (Level::Given(i.read(2, ty)?), 3),
            Some("grad") => (Level::Gradients([per_axis(2, Ty::F32)?, per_axis(3, Ty::F32)?]), 4),
            _ => (Level::Base, 2),
        };
        let is_vector = |index: usize| {
            matches!(i.ast.operands[index], crate::ast::Operand::Vector(_))
                || i.components_of(&i.ast.operands[index]).len() > 1
        };
        let mut offset = None;
        if next < i.operand_count() && is_vector(next) && !geometry.cube {
            offset = Some(per_axis(next, Ty::S32)?);
            next += 1;
        }
        if next < i.operand_count() {
            return Err(i.unsupported("compares depths, and only graphics can set how"));
        }
        let mut at: Vec<_> = at.into_iter().map(|word| i.bitcast(word, ty.ir())).collect();
        if geometry.axes == 1 {
            // NVIDIA reads a lone line at its upper edge, where a filter blends in any border
            // above it, and a layer's line along its middle.
            let middle = geometry.layered && ty == Ty::F32;
            at.push(if middle { i.float(Type::F32, 0.5) } else { i.constant(ty.ir(), 0) });
        }
        Ok(Fetch { geometry, whole: ty == Ty::S32, at, layer, level, offset, gather })
    }

    /// Integer coordinates, with the offset added.
    pub fn whole_position(&self, i: &Instr) -> Vec<Value> {
        match &self.offset {
            Some(offset) => self.at.iter().zip(offset).map(|(&at, &by)| i.add(at, by)).collect(),
            None => self.at.clone(),
        }
    }

    pub fn indexes_a_line(&self) -> bool {
        self.whole && self.geometry.axes == 1 && self.layer.is_none()
    }

    /// To software, the faces of cubes are layers.
    fn in_software(&self, object: Object) -> Value {
        if !self.geometry.cube {
            return software::fetch(object, self);
        }
        let i = object.i;
        let face = CubeFace::new(i, &self.at);
        let last_cube = i.sub(i.udiv(object.size(2), 6), 1);
        let cube = self.layer.map_or(i.i32(0), |layer| i.min(layer, last_cube, false));
        let layer = Some(i.add(i.mul(cube, 6), i.fptoui(face.face, Type::I32)));
        let at = face.position(i, 0.5).into();
        software::fetch(object, &Fetch { at, layer, level: Level::Base, offset: None, ..*self })
    }

    fn in_hardware(&self, object: Object) -> Value {
        if self.whole { self.load(object) } else { self.sample(object) }
    }

    fn load(&self, object: Object) -> Value {
        let i = object.i;
        let at = self.whole_position(i);
        if self.indexes_a_line() {
            return object.element(TextureObject::LINE, at[0]);
        }
        let level = if let Level::Given(level) = self.level { Some(level) } else { None };
        let operands = at.into_iter().chain(self.layer).chain(level).chain([object.image()]);
        let (dimension, has_level) = (self.geometry.dimension(), level.is_some());
        i.intrinsic(Intrinsic::ImageLoad { dimension, has_level }, &Vec::from_iter(operands))
    }

    fn sample(&self, object: Object) -> Value {
        let i = object.i;
        let mut operands = Vec::new();
        if let Some(offset) = &self.offset {
            let fields = offset.iter().zip([0, 8, 16]).map(|(&by, at)| i.shl(i.and(by, 63), at));
            operands.push(fields.fold(i.i32(0), |packed, field| i.or(packed, field)));
        }
        let layer = self.layer.map(|layer| i.uitofp(layer, Type::F32));
        let cube = self.geometry.cube.then(|| CubeFace::new(i, &self.at));
        if let Level::Gradients(gradients) = &self.level {
            operands.extend(gradients.iter().flat_map(|gradient| match &cube {
                Some(face) => face.gradient(i, gradient),
                None => gradient.clone(),
            }));
        }
        operands.extend(match &cube {
            Some(face) => face.coordinates(i, layer),
            None => self.at.iter().copied().chain(layer).collect(),
        });
        let level = match self.level {
            Level::Base => LevelChoice::Base,
            Level::Gradients(_) => LevelChoice::FromGradients,
            Level::Given(level) => {
                operands.push(level);
                LevelChoice::Given
            }
        };
        let sampler = match self.level {
            _ if self.gather.is_some() => TextureObject::GATHER_SAMPLER,
            Level::Base => TextureObject::BASE_SAMPLER,
            _ => TextureObject::LEVEL_SAMPLER,
        };
        let sampler = object.field(sampler, SAMPLER_OR_BUFFER);
        operands.extend([object.image(), sampler]);
        let (dimension, has_offset) = (self.geometry.dimension(), self.offset.is_some());
        let how = Sample { dimension, level, has_offset, gather: self.gather };
        i.intrinsic(Intrinsic::ImageSample { how }, &operands)
    }
}

/// The face of a cube that a direction points at.
struct CubeFace<'d> {
    direction: &'d [Value],
    /// 0 to 5, as a float.
    face: Value,
    /// The reciprocal of the cube's width, which is twice the direction's largest part.
    scale: Value,
}

impl<'d> CubeFace<'d> {
    fn new(i: &Instr, direction: &'d [Value]) -> Self {
        let width = i.fabs(i.intrinsic(Intrinsic::Cube { part: CubePart::Width }, direction));
        let face = i.intrinsic(Intrinsic::Cube { part: CubePart::Face }, direction);
        CubeFace { direction, face, scale: i.intrinsic(Intrinsic::NativeRcp, &[width]) }
    }

    /// The position on the face, whose side is 1 and whose middle is at `centre`.
    fn position(&self, i: &Instr, centre: f64) -> [Value; 2] {
        [CubePart::X, CubePart::Y].map(|part| {
            let along = i.intrinsic(Intrinsic::Cube { part }, self.direction);
            i.fma(along, self.scale, i.float(Type::F32, centre))
        })
    }

    /// The hardware wants positions from 1 to 2, and eight face numbers to a layer.
    fn coordinates(&self, i: &Instr, layer: Option<Value>) -> Vec<Value> {
        let [x, y] = self.position(i, 1.5);
        let in_layer = |layer| i.fma(layer, i.float(Type::F32, 8.0), self.face);
        vec![x, y, layer.map_or(self.face, in_layer)]
    }

    /// The derivative of the position on the face, by the quotient rule. Its signs do not matter.
    fn gradient(&self, i: &Instr, gradient: &[Value]) -> Vec<Value> {
        let [on_x, before_z] = [2, 4].map(|face| i.fcmp(FloatCompare::Olt, self.face, face));
        let on_y = i.xor(on_x, before_z);
        let turned = |v: &[Value]| {
            let major = i.select(on_x, v[0], i.select(on_y, v[1], v[2]));
            [major, i.select(on_x, v[2], v[0]), i.select(on_y, v[2], v[1])]
        };
        let (at, slope) = (turned(self.direction), turned(gradient));
        let growth = i.fmul(slope[0], i.intrinsic(Intrinsic::NativeRcp, &[at[0]]));
        let along = |axis: usize| i.fmul(i.fma(i.fneg(at[axis]), growth, slope[axis]), self.scale);
        vec![along(1), along(2)]
    }
}
