//! Addresses through a buffer's descriptor: bounds, strides, swizzling, and scratch that is
//! reached as a buffer.

use super::spaces::{Located, Request, Space, global_window, scratch_origin, scratch_row};
use super::target::Target;
use crate::isa::exec::simd;
use crate::isa::instruction_set::RangeCheck;
use crate::isa::wave::{LANES, Op, Row, Shared, Wave};
use crate::isa::{Class, SCRATCH_BASE};

/// A buffer's descriptor.
pub struct Buffer {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// The bytes that a swizzled buffer keeps together, or 0.
    element: u64,
    options: u32,
}

impl Buffer {
    const RAW: u32 = 3;
    const BYTES: u32 = 4;

    #[inline(always)]
    pub fn new(wave: &Wave, shared: &Shared, op: &Op) -> Buffer {
        let (first, second) = (wave.scalars.pair(op.mask), wave.scalars.pair(op.mask + 2));
        Buffer {
            base: first & ((1 << 48) - 1),
            stride: first >> 48 & 0x3fff,
            records: second & u64::from(u32::MAX),
            element: shared.config.isa.memory.swizzle_elements[(first >> 62) as usize],
            options: (second >> 32) as u32,
        }
    }

    fn adds_lane(&self) -> bool {
        self.options >> 23 & 1 != 0
    }

    /// What is checked, numbered as the texture unit's `range_check` is.
    #[inline(always)]
    fn bounds(&self, shared: &Shared, op: &Op) -> u32 {
        match shared.config.isa.memory.range_check {
            RangeCheck::Selected => self.options >> 28 & 3,
            _ if self.stride == 0 || !shared.insts[usize::from(op.at)].mods.idxen => Buffer::RAW,
            RangeCheck::Bytes if self.element == 0 => Buffer::BYTES,
            RangeCheck::Bytes | RangeCheck::IndexIfAny => 1,
        }
    }

    fn is_scratch(&self) -> bool {
        self.base >= SCRATCH_BASE && self.element == 4 && self.adds_lane()
    }
}

impl Space for Buffer {
    const BY_DWORD: bool = true;

    #[inline(always)]
    fn begin(wave: &Wave, shared: &mut Shared, op: &Op) {
        if op.half == 0 && Buffer::new(wave, shared, op).is_scratch() {
            shared.counts[Class::Global] -= 1;
            shared.counts[Class::Scratch] += 1;
        }
    }

    #[inline(always)]
    fn locate(wave: &mut Wave, shared: &mut Shared, request: &Request) -> Located {
        let (op, buffer) = (request.op, Buffer::new(wave, shared, request.op));
        if buffer.is_scratch() {
            return scratch_row::<Self>(wave, shared, request);
        }
        let skipped = u64::from(wave.uniform(op, 3)) + op.k[0];
        let size = buffer.records.saturating_sub(skipped) as u32;
        let lanes = request.exec
            & simd::mask(
                #[inline(always)]
                |lane| request.low[lane] < size,
            );
        let cut = simd::mask(
            #[inline(always)]
            |lane| size.wrapping_sub(request.low[lane]) < request.bytes,
        );
        if buffer.stride | buffer.element != 0
            || buffer.bounds(shared, op) != Buffer::RAW
            || lanes == 0
            || lanes & cut != 0
        {
            return Located::Scattered;
        }
        global_window(wave, shared, request, buffer.base + skipped, &Row::default(), lanes)
    }

    #[inline(always)]
    fn target(
        wave: &Wave,
        shared: &Shared,
        request: &Request,
        lane: usize,
        skip: u32,
        bytes: u32,
    ) -> Target {
        let (op, buffer) = (request.op, Buffer::new(wave, shared, request.op));
        let scalar = u64::from(wave.uniform(op, 3));
        let offset = u64::from(request.low[lane]) + op.k[0] + u64::from(skip);
        if buffer.is_scratch() {
            return Target::Scratch(
                scratch_origin(wave, shared, buffer.base + scalar) + u64::from(offset as u32),
            );
        }
        let own = if buffer.adds_lane() { lane + LANES * usize::from(op.half) } else { 0 };
        let index = u64::from(wave.lane(op, 2, lane)) + own as u64;
        let Buffer { stride, records, element, .. } = buffer;
        let end = offset + u64::from(bytes);
        let outside = match buffer.bounds(shared, op) {
            Buffer::BYTES => scalar + index * stride + end > records,
            1 => index >= records,
            2 => records == 0,
            Buffer::RAW if element == 0 || stride == 0 => scalar + end > records,
            _ => index >= records || end > stride,
        };
        let together = 8 << (buffer.options >> 21 & 3);
        let position = match offset.checked_div(element) {
            None => index * stride + offset,
            Some(elements) => {
                (index / together * stride + elements * element) * together
                    + index % together * element
                    + offset % element
            }
        };
        if outside { Target::Nowhere } else { Target::Global(buffer.base + scalar + position) }
    }
}
