//! Sampling by ordinary code, for the textures that the hardware cannot sample: chiefly those with
//! a pitch that is no multiple of 256 bytes, or a border colour of their own, and all on a GPU with
//! no texture unit. They have one level.
//! Each texel is a formatted buffer load, and weights have 8 fractional bits, as in hardware.

use super::fetch::Fetch;
use super::{Instr, Object};
use crate::abi::texture::{Edge, TextureObject};
use crate::ir::float::Rounding;
use crate::ir::image::TEXEL;
use crate::ir::{FloatCompare, Intrinsic, Type, Value};

/// A texel's place on one axis.
#[derive(Clone, Copy)]
struct Tap {
    /// In elements, from the start of the texture.
    offset: Value,
    in_border: Value,
}

/// Two neighbouring texels, and the weight of the second in 256ths.
struct Span {
    taps: [Tap; 2],
    weight: Value,
}

pub(super) fn fetch(object: Object, fetch: &Fetch) -> Value {
    let i = object.i;
    if fetch.whole {
        return decoded(object, load(object, fetch));
    }
    let layer = fetch.layer.map_or(i.i32(0), |layer| {
        i.mul(i.min(layer, i.sub(object.size(2), 1), false), stride(object, 2))
    });
    let origin = Tap { offset: layer, in_border: i.bool(false) };
    let spans: Vec<Span> = (0..fetch.at.len()).map(|axis| span(object, fetch, axis)).collect();
    let Some(channel) = fetch.gather else { return blend(object, origin, &spans) };
    let corners = [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(x, y)| {
        let place = step(object, step(object, origin, spans[0].taps[x]), spans[1].taps[y]);
        i.extract(texel(object, place), channel.into())
    });
    i.vector(&corners)
}

/// Address modes do not apply to integer coordinates: outside the texture everything is zero.
fn load(object: Object, fetch: &Fetch) -> Value {
    let at = fetch.whole_position(object.i);
    if fetch.indexes_a_line() {
        return object.element(TextureObject::SOFTWARE_LINE, at[0]);
    }
    object.element(TextureObject::BUFFER, index(object, at.into_iter().chain(fetch.layer)))
}

/// The element at these integer coordinates. Outside the texture, it is past the buffer's end.
pub(super) fn index(object: Object, at: impl IntoIterator<Item = Value>) -> Value {
    let i = object.i;
    let mut place = Tap { offset: i.i32(0), in_border: i.bool(false) };
    for (axis, at) in at.into_iter().enumerate() {
        let offset = i.mul(at, stride(object, axis));
        place = step(object, place, Tap { offset, in_border: i.uge(at, object.size(axis)) });
    }
    i.select(place.in_border, i.i32(u32::MAX), place.offset)
}

/// Interpolates along each axis in turn. A weight of zero keeps a texel's bits, as integers need.
fn blend(object: Object, origin: Tap, spans: &[Span]) -> Value {
    let i = object.i;
    let Some((span, inner)) = spans.split_last() else { return texel(object, origin) };
    let [low, high] = span.taps.map(|tap| blend(object, step(object, origin, tap), inner));
    let weight = i.fmul(i.uitofp(span.weight, Type::F32), 1.0 / 256.0);
    let mixed = i.fma(i.fsub(high, low), i.vector(&[weight; 4]), low);
    i.select(i.eq(span.weight, 0), low, mixed)
}

fn span(object: Object, fetch: &Fetch, axis: usize) -> Span {
    /// Far outside any texture, and clear of overflow.
    const LIMIT: i32 = 1 << 30;
    let i = object.i;
    let float = |number| i.float(Type::F32, number);
    let filtered = i.or(object.has(TextureObject::FILTERED), i.bool(fetch.gather.is_some()));
    let size = i.uitofp(object.size(axis), Type::F32);
    let scale = i.fmul(i.select(object.has(TextureObject::NORMALIZED), size, 1), 256);
    // A filter rounds to the nearest step, and counts from the centre of the first texel.
    let steps = i.fma(fetch.at[axis], scale, i.select(filtered, float(0.5 - 128.0), 0));
    let steps = i.intrinsic(Intrinsic::ToIntegral { rounding: Rounding::Down }, &[steps]);
    let steps = i.intrinsic(Intrinsic::ToInt { signed: true, to: Type::I32 }, &[steps]);
    let steps = i.max(i.min(steps, LIMIT, true), -LIMIT, true);
    let first = i.add(i.ashr(steps, 8), fetch.offset.as_ref().map_or(i.i32(0), |by| by[axis]));
    Span {
        taps: [first, i.add(first, 1)].map(|index| tap(object, axis, index)),
        weight: i.select(filtered, i.and(steps, 255), 0),
    }
}

/// Applies the axis's address mode to the index of a texel.
fn tap(object: Object, axis: usize, index: Value) -> Tap {
    let i = object.i;
    let (size, edge) = (object.size(axis), object.word(TextureObject::EDGES, axis));
    let [wraps, mirrors, has_border] =
        [Edge::Wrap, Edge::Mirror, Edge::Border].map(|mode| i.eq(edge, mode as u32));
    let period = i.select(mirrors, i.add(size, size), size);
    let rest = i.srem(index, period);
    let rest = i.add(rest, i.select(i.slt(rest, 0), period, 0));
    let repeated = i.min(rest, i.sub(i.sub(i.add(size, size), 1), rest), false);
    let clamped = i.max(i.min(index, i.sub(size, 1), true), 0, true);
    Tap {
        offset: i.mul(i.select(i.or(wraps, mirrors), repeated, clamped), stride(object, axis)),
        in_border: i.and(has_border, i.uge(index, size)),
    }
}

/// The elements from one texel to the next on an axis.
fn stride(object: Object, axis: usize) -> Value {
    let bytes = match axis {
        0 => return object.i.i32(1),
        1 => TextureObject::PITCH,
        _ => TextureObject::SLICE_PITCH,
    };
    object.i.lshr(object.word(bytes, 0), object.word(TextureObject::ELEMENT_SHIFT, 0))
}

fn step(object: Object, from: Tap, by: Tap) -> Tap {
    let i = object.i;
    Tap { offset: i.add(from.offset, by.offset), in_border: i.or(from.in_border, by.in_border) }
}

fn texel(object: Object, place: Tap) -> Value {
    let border = object.field(TextureObject::BORDER, TEXEL);
    let stored = object.element(TextureObject::BUFFER, place.offset);
    object.i.select(place.in_border, border, decoded(object, stored))
}

/// Buffers have no sRGB formats, so the curve is undone here.
fn decoded(object: Object, stored: Value) -> Value {
    let i = object.i;
    let (texel, encoded) = (i.variable(stored), object.word(TextureObject::SRGB_CHANNELS, 0));
    i.when(i.ne(encoded, 0), || {
        let mut channels = i.elements(i.get(texel));
        for (channel, index) in channels.iter_mut().zip(0..3) {
            *channel = i.select(i.uge(encoded, index + 1), from_srgb(i, *channel), *channel);
        }
        i.set(texel, i.vector(&channels));
    });
    i.get(texel)
}

fn from_srgb(i: &Instr, value: Value) -> Value {
    let float = |number| i.float(Type::F32, number);
    let base = i.fma(value, float(1.0 / 1.055), float(0.055 / 1.055));
    let power = i.intrinsic(
        Intrinsic::NativeExp2,
        &[i.fmul(i.intrinsic(Intrinsic::NativeLog2, &[base]), 2.4)],
    );
    i.select(i.fcmp(FloatCompare::Ole, value, 0.04045), i.fmul(value, 1.0 / 12.92), power)
}
