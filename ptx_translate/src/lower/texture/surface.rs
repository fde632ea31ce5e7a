//! `suld`, `sust` and `sured`. Arrays have a linear layout, so these are ordinary memory accesses
//! after a range check. That gives CUDA's byte addressing, which image instructions lack.

use super::{Geometry, Instr, Object, Ty, as_plane, software};
use crate::abi::texture::TextureObject;
use crate::error::Result;
use crate::ir::image::{SAMPLER_OR_BUFFER, TEXEL};
use crate::ir::{AccessKind, Intrinsic, Rmw, Scope, Space, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum OutOfRange {
    Trap,
    Clamp,
    Zero,
}

/// The place that an instruction names, after clamping.
struct Place<'i, 'a, 'f> {
    object: Object<'i, 'a, 'f>,
    geometry: Geometry,
    mode: OutOfRange,
    /// x, y, and z or the layer.
    at: Vec<Value>,
    inside: Value,
}

impl<'i, 'a, 'f> Place<'i, 'a, 'f> {
    /// Reads operand `index`. `x` turns the object and the first coordinate into that coordinate
    /// and the largest value that it may have, which is negative if there is none.
    fn read(
        i: &'i Instr<'a, 'f>,
        index: usize,
        x: impl FnOnce(Object, Value) -> (Value, Value),
    ) -> Result<Self> {
        use OutOfRange::*;
        let geometry = Geometry::take(i)?;
        if geometry.cube {
            return Err(i.invalid("must address a cube's faces as layers"));
        }
        let mode = i.required(&[("trap", Trap), ("clamp", Clamp), ("zero", Zero)])?;
        let (object, words) = Object::with_coordinates(i, index)?;
        let (layer, axes) = geometry.split(i, &words)?;
        let mut at: Vec<Value> = as_plane(i, axes).into_iter().chain(layer).collect();
        let last_x;
        (at[0], last_x) = x(object, at[0]);
        let mut inside = i.sge(last_x, 0);
        for (axis, at) in at.iter_mut().enumerate() {
            let last = if axis == 0 { last_x } else { i.sub(object.size(axis), 1) };
            if mode != Clamp {
                inside = i.and(inside, i.ule(*at, last));
            } else if axis == 2 && geometry.layered {
                *at = i.min(*at, last, false);
            } else {
                *at = i.max(i.min(*at, last, true), 0, true);
            }
        }
        Ok(Place { object, geometry, mode, at, inside })
    }

    /// The place of an access of `bytes`, whose x counts bytes or else such accesses.
    fn of_bytes(i: &'i Instr<'a, 'f>, index: usize, bytes: u32, scaled: bool) -> Result<Self> {
        Self::read(i, index, |object, x| {
            let row = i.shl(object.size(0), object.word(TextureObject::ELEMENT_SHIFT, 0));
            let aligned = |offset| i.and(offset, bytes.wrapping_neg());
            (if scaled { i.mul(x, bytes) } else { aligned(x) }, aligned(i.sub(row, bytes)))
        })
    }

    /// Runs `access` on the pointer, in the lanes where the mode lets it happen.
    fn access(&self, access: impl FnOnce(Value)) {
        let (object, i) = (self.object, self.object.i);
        let wide = |word| i.zext(word, Type::I64);
        let row = i.mul(wide(self.at[1]), wide(object.word(TextureObject::PITCH, 0)));
        let mut address = i.add(object.field(TextureObject::ADDRESS, Type::I64), row);
        if let Some(&z) = self.at.get(2) {
            let slice_pitch = object.field(TextureObject::SLICE_PITCH, Type::I64);
            address = i.add(address, i.mul(wide(z), slice_pitch));
        }
        let address = i.add(address, wide(self.at[0]));
        let pointer = |address| i.pointer(address, Space::Global);
        match self.mode {
            OutOfRange::Trap => {
                access(pointer(i.select(self.inside, address, TextureObject::TRAP_ADDRESS)))
            }
            OutOfRange::Clamp => access(pointer(address)),
            OutOfRange::Zero => i.when(self.inside, || access(pointer(address))),
        }
    }
}

/// The type of each register, and of the memory that all of them fill.
fn data_types(i: &Instr) -> Result<(Ty, Type)> {
    let lanes = i.choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
    let ty = i.ty_in(&[Ty::B8, Ty::B16, Ty::B32, Ty::B64])?;
    if ty.bits() * lanes > 128 {
        return Err(i.invalid("moves more than 16 bytes"));
    }
    Ok((ty, ty.ir().vector(lanes)))
}

/// Bytes are held in wider registers.
fn register_type(i: &Instr, operand: &crate::ast::Operand, ty: Ty) -> Ty {
    let wider = i.register_bits(operand).filter(|&bits| bits > ty.bits());
    wider.map_or(ty, |bits| Ty::integer(bits, false))
}

pub(super) fn load(i: &Instr) -> Result<()> {
    use AccessKind::{Plain, Streaming, Volatile};
    i.required(&[("b", ())])?;
    let kind = i.choice(&[("ca", Plain), ("cg", Volatile), ("cs", Streaming), ("cv", Volatile)]);
    let (ty, memory) = data_types(i)?;
    let loaded = i.variable(i.bits(memory, 0));
    Place::of_bytes(i, 1, memory.bytes(), false)?
        .access(|pointer| i.set(loaded, i.load_as(kind.unwrap_or(Plain), memory, pointer)));
    let registers = i.components(0)?;
    if registers.len() != memory.lanes() as usize {
        return Err(i.invalid(&format!("writes {} registers", memory.lanes())));
    }
    registers.iter().zip(i.elements(i.get(loaded))).try_for_each(|(register, value)| {
        let held = register_type(i, register, ty);
        i.write_operand(register, held, i.zext(value, held.ir()))
    })
}

pub(super) fn store(i: &Instr) -> Result<()> {
    use AccessKind::{Plain, Streaming, Volatile};
    let formatted = i.required(&[("b", false), ("p", true)])?;
    let kind = i.choice(&[("wb", Plain), ("cg", Plain), ("cs", Streaming), ("wt", Volatile)]);
    let (ty, memory) = data_types(i)?;
    let read =
        |operand| Ok(i.trunc(i.read_operand(&operand, register_type(i, &operand, ty))?, ty.ir()));
    let values = i.components(1)?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    if values.len() != memory.lanes() as usize || formatted && ty != Ty::B32 {
        return Err(i.invalid("has data that does not fit its type"));
    }
    if formatted {
        return store_formatted(i, values);
    }
    Place::of_bytes(i, 0, memory.bytes(), false)?
        .access(|pointer| i.store_as(kind.unwrap_or(Plain), pointer, i.vector(&values)));
    Ok(())
}

/// The texture unit converts the channels, and drops a store that is out of range.
fn store_formatted(i: &Instr, mut channels: Vec<Value>) -> Result<()> {
    let place = Place::read(i, 0, |object, x| (x, i.sub(object.size(0), 1)))?;
    if place.mode == OutOfRange::Trap {
        let unmapped = i.pointer(i.i64(TextureObject::TRAP_ADDRESS), Space::Global);
        i.when(i.not(place.inside), || i.store_as(AccessKind::Volatile, unmapped, channels[0]));
    }
    channels.resize(4, i.i32(0));
    let mut operands = vec![i.bitcast(i.vector(&channels), TEXEL)];
    if !i.context().target.textures.has_images() {
        operands.push(place.object.field(TextureObject::BUFFER, SAMPLER_OR_BUFFER));
        operands.push(software::index(place.object, place.at));
        i.intrinsic(Intrinsic::BufferStore, &operands);
        return Ok(());
    }
    operands.extend(place.at.iter().copied().chain([place.object.image()]));
    i.intrinsic(Intrinsic::ImageStore { dimension: place.geometry.dimension() }, &operands);
    Ok(())
}

pub(super) fn reduce(i: &Instr) -> Result<()> {
    let by_element = i.required(&[("b", false), ("p", true)])?;
    let [unsigned, signed] = i.required(&[
        ("add", [Rmw::Add; 2]),
        ("and", [Rmw::And; 2]),
        ("or", [Rmw::Or; 2]),
        ("min", [Rmw::UMin, Rmw::SMin]),
        ("max", [Rmw::UMax, Rmw::SMax]),
    ])?;
    let ty = i.ty_in(&[Ty::B32, Ty::U32, Ty::S32, Ty::B64, Ty::U64, Ty::S64])?;
    let place = Place::of_bytes(i, 0, ty.bits() / 8, by_element)?;
    let value = i.read(1, ty)?;
    place.access(|pointer| {
        let update = |update| i.atomic(update, Scope::Device, pointer, value);
        if by_element && signed != unsigned {
            let is_signed = place.object.has(TextureObject::SIGNED);
            i.when(is_signed, || update(signed));
            i.when(i.not(is_signed), || update(unsigned));
        } else {
            update(if ty.is_signed() { signed } else { unsigned });
        }
    });
    Ok(())
}
