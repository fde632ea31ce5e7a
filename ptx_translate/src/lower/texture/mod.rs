//! Textures and surfaces. Every instruction starts from a handle, which is the address of a
//! [`TextureObject`]. Where lanes hold different handles, LLVM loops over the distinct descriptors.

mod fetch;
mod software;
mod surface;

use super::{Instr, Opcode, Ty, op};
use crate::abi::texture::TextureObject;
use crate::ast::Operand;
use crate::error::Result;
use crate::ir::image::{Dimension, IMAGE, SAMPLER_OR_BUFFER};
use crate::ir::{Access, AccessKind, Intrinsic, Op, Space, Type, Value};

pub(super) const OPCODES: &[Opcode] = &[
    op("tex", fetch::tex),
    op("tld4", fetch::tld4),
    op("txq", query),
    op("suq", query),
    op("suld", surface::load),
    op("sust", surface::store),
    op("sured", surface::reduce),
];

/// The object that a handle names.
#[derive(Clone, Copy)]
struct Object<'i, 'a, 'f> {
    i: &'i Instr<'a, 'f>,
    pointer: Value,
}

impl<'i, 'a, 'f> Object<'i, 'a, 'f> {
    fn new(i: &'i Instr<'a, 'f>, handle: &Operand) -> Result<Self> {
        Ok(Object { i, pointer: i.pointer(i.read_operand(handle, Ty::U64)?, Space::Constant) })
    }

    /// Reads operand `index`, `[handle, coordinates]`, and gives the coordinates as words.
    fn with_coordinates(i: &'i Instr<'a, 'f>, index: usize) -> Result<(Self, Vec<Value>)> {
        let (handle, coordinates) = match i.operand(index)? {
            Operand::Tuple(parts) if parts.len() == 2 => (&parts[0], &parts[1]),
            Operand::Tuple(parts) if parts.len() == 3 => {
                return Err(i.unsupported("has a separate sampler, which only OpenCL uses"));
            }
            _ => return Err(i.invalid("needs a handle and coordinates in brackets")),
        };
        let words = i.components_of(coordinates).into_iter();
        let words = words.map(|word| i.read_operand(&word, Ty::B32)).collect::<Result<_>>()?;
        Ok((Self::new(i, handle)?, words))
    }

    fn field(self, offset: u32, ty: Type) -> Value {
        let align = 1 << (offset | TextureObject::SIZE).trailing_zeros();
        let load = Op::Load(Access { align, kind: AccessKind::Invariant });
        self.i.push(load, ty, &[self.i.offset(self.pointer, offset)])
    }

    fn word(self, offset: u32, index: usize) -> Value {
        self.field(offset + 4 * index as u32, Type::I32)
    }

    fn size(self, axis: usize) -> Value {
        self.word(TextureObject::SIZE_IN_ELEMENTS, axis)
    }

    fn has(self, flag: u32) -> Value {
        self.i.ne(self.i.and(self.word(TextureObject::FLAGS, 0), flag), 0)
    }

    fn image(self) -> Value {
        self.field(TextureObject::IMAGE, IMAGE)
    }

    /// An element of one of the buffers, converted by its format. Past the end it is zero.
    fn element(self, buffer: u32, index: Value) -> Value {
        self.i.intrinsic(Intrinsic::BufferLoad, &[self.field(buffer, SAMPLER_OR_BUFFER), index])
    }
}

#[derive(Clone, Copy)]
struct Geometry {
    /// Coordinates other than the layer.
    axes: usize,
    layered: bool,
    cube: bool,
}

impl Geometry {
    fn take(i: &Instr) -> Result<Geometry> {
        if i.has("2dms") || i.has("a2dms") {
            return Err(i.unsupported("reads a multisampled texture, which only graphics can make"));
        }
        let flat = |axes, layered| Geometry { axes, layered, cube: false };
        i.required(&[
            ("1d", flat(1, false)),
            ("2d", flat(2, false)),
            ("3d", flat(3, false)),
            ("a1d", flat(1, true)),
            ("a2d", flat(2, true)),
            ("cube", Geometry { axes: 3, layered: false, cube: true }),
            ("acube", Geometry { axes: 3, layered: true, cube: true }),
        ])
    }

    /// Splits PTX's coordinates into the layer, which comes first, and one word for each axis.
    fn split(self, i: &Instr, words: &[Value]) -> Result<(Option<Value>, Vec<Value>)> {
        let first = usize::from(self.layered);
        let axes = words.get(first..first + self.axes);
        let axes = axes.ok_or_else(|| i.invalid("has too few coordinates"))?;
        Ok((self.layered.then(|| words[0]), axes.to_vec()))
    }

    fn dimension(self) -> Dimension {
        match self {
            Geometry { cube: true, .. } => Dimension::Cubes,
            Geometry { layered: true, .. } => Dimension::Layers,
            Geometry { axes: 3, .. } => Dimension::Volume,
            _ => Dimension::Plane,
        }
    }
}

/// Gives a line its y of zero.
fn as_plane(i: &Instr, mut axes: Vec<Value>) -> Vec<Value> {
    if let [x] = axes[..] {
        axes.push(i.constant(i.type_of(x), 0));
    }
    axes
}

fn query(i: &Instr) -> Result<()> {
    let axis = i.choice(&[("width", 0), ("height", 1), ("depth", 2)]).ok_or_else(|| {
        i.unsupported("asks for more than a size, which NVIDIA's CUDA driver refuses too")
    })?;
    i.ty_in(&[Ty::B32])?;
    let object = match i.operand(1)? {
        Operand::Address { base: Some(name), offset: 0 } => {
            Object::new(i, &Operand::Name(name.clone()))?
        }
        _ => return Err(i.invalid("needs a handle in brackets")),
    };
    let mut answer = object.word(TextureObject::EXTENT, axis);
    if i.flag("level") {
        let shrinks = i.uge(object.word(TextureObject::AXES, 0), axis as u32 + 1);
        let level = i.select(shrinks, i.min(i.read(2, Ty::B32)?, 31, false), 0);
        answer = i.max(i.lshr(answer, level), i.min(answer, 1, false), false);
    }
    i.write(0, Ty::B32, answer)
}
