//! Runs an instruction for each lane: moves addresses and data between registers and the unit.

use half::f16;

use super::descriptor::{DescriptorReaders, Element, Image, Sampler, Shape};
use super::format::Format;
use super::instruction::{Instruction, Kind, Lod, MAX_ADDRESSES};
use super::sample::{Point, Unit};
use super::{Machine, Texel, refuse};
use crate::isa::FaultKind;
use crate::isa::exec::simd;
use crate::isa::wave::Row;

type Result<T> = std::result::Result<T, FaultKind>;

const MAX_LANES: usize = 64;

fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

fn descriptor<const N: usize>(machine: &impl Machine, first: u32) -> [u32; N] {
    std::array::from_fn(|index| machine.scalar(first + index as u32))
}

impl Instruction {
    pub fn execute<M: Machine>(&self, read: &DescriptorReaders, machine: &mut M) -> Result<()> {
        if machine.exec() == 0 {
            return Ok(());
        }
        if let Kind::Buffer { .. } = self.kind {
            let (indexed, offset) = (self.idxen, self.offen);
            let buffer = (read.buffer)(&descriptor(machine, self.resource))?;
            let scalar_offset = machine.scalar(self.scalar);
            return self.transfer(machine, &buffer.element, |addresses| {
                let index = if indexed { addresses[0] } else { 0 };
                let offset = if offset { addresses[usize::from(indexed)] } else { 0 };
                buffer.address(index, offset.wrapping_add(self.offset), scalar_offset)
            });
        }
        let image = (read.image)(&descriptor(machine, self.resource))?;
        if let Some(layered) = self.declares_layers {
            let (shaped, declared) = (self.shaped(image.shape, layered), machine.vgprs());
            return match shaped.address_registers().find(|&register| register >= declared) {
                Some(register) => Err(FaultKind::RegisterOutOfRange { register, declared }),
                None => shaped.execute(read, machine),
            };
        }
        let level = |index: u32| image.levels().get(index as usize);
        match self.kind {
            Kind::Sample { lod, offset, gather } => {
                refuse(gather && image.shape.axes() != 2, "gathers from lines and volumes")?;
                let mut sampler = (read.sampler)(&descriptor(machine, self.scalar))?;
                sampler.normalized &= !self.unnormalized;
                self.sample(machine, &image, &sampler, lod, offset)
            }
            Kind::Load { mip } | Kind::Store { mip } => {
                self.transfer(machine, &image.element, |addresses| {
                    let at = self.coordinates(image.shape, addresses).map(|at| at as i32);
                    let index = if mip { addresses[self.shape.coordinates()] } else { 0 };
                    Ok(level(index).and_then(|level| level.address(at)))
                })
            }
            _ => {
                refuse(self.d16, "16-bit answers about an image")?;
                self.load(machine, image.element.format, |machine, lane| {
                    let [index, ..] = self.addresses(machine, lane);
                    let [width, height, depth] = level(index).map_or([0; 3], |level| level.size);
                    let depth = if image.shape == Shape::Cube { depth / 6 } else { depth };
                    let height = if image.shape == Shape::Lines { depth } else { height };
                    Ok([width, height, depth, image.levels().len() as u32])
                })
            }
        }
    }

    /// Loads or stores the texel that `locate` finds from each lane's addresses.
    fn transfer<M: Machine>(
        &self,
        machine: &mut M,
        element: &Element,
        locate: impl Fn(&[u32]) -> Result<Option<u64>>,
    ) -> Result<()> {
        if !self.is_store() {
            return self.load(machine, element.format, |machine, lane| {
                let address = locate(&self.addresses(machine, lane))?;
                Ok(element.swizzle(element.read(machine, address)?))
            });
        }
        for lane in lanes(machine.exec()) {
            let mut texel = [0; 4];
            for (channel, index) in lanes(self.mask.into()).zip(0..) {
                texel[channel] = match self.d16 {
                    false => machine.vector(self.data + index, lane),
                    true => {
                        let pair = machine.vector(self.data + index / 2, lane);
                        element.format.widen((pair >> (index % 2 * 16)) as u16)
                    }
                };
            }
            if let Some(address) = locate(&self.addresses(machine, lane))? {
                element.write(machine, address, texel)?;
            }
        }
        Ok(())
    }

    fn sample<M: Machine>(
        &self,
        machine: &mut M,
        image: &Image,
        sampler: &Sampler,
        lod: Lod,
        has_offset: bool,
    ) -> Result<()> {
        let unit = Unit { image, sampler };
        // The addresses are an offset, gradients, coordinates and a level, in that order.
        let (gradients, axes) = (usize::from(has_offset), self.shape.axes());
        let has_gradients = matches!(lod, Lod::Gradients | Lod::HalfGradients);
        let body = gradients + if has_gradients { 2 * axes } else { 0 };
        let position = |addresses: &[u32]| {
            self.coordinates(image.shape, &addresses[body..]).map(f32::from_bits)
        };
        let lod_matters = sampler.level_filter.is_some() || sampler.magnify != sampler.minify;
        let at_base = lod == Lod::Zero || !lod_matters && !has_gradients;
        // SAFETY: no instruction runs unless `simd::supported` holds.
        if at_base && !has_offset && unsafe { self.sample_rows(machine, &unit) }.is_some() {
            return Ok(());
        }
        self.load(machine, image.element.format, |machine, lane| {
            let addresses = self.addresses(machine, lane);
            let packed = if has_offset { addresses[0] } else { 0 };
            let offset = [26, 18, 10].map(|shift| (packed << shift) as i32 >> 26);
            let point = Point { at: position(&addresses), offset };
            let lod = match lod {
                Lod::Given => f32::from_bits(addresses[body + self.shape.coordinates()]),
                Lod::Gradients | Lod::HalfGradients => {
                    unit.lod_of([gradients, gradients + axes].map(|first| {
                        let given =
                            addresses[first..first + axes].iter().map(|&bits| f32::from_bits(bits));
                        let mut gradient = [0.0; 3];
                        gradient.iter_mut().zip(given).for_each(|(slot, value)| *slot = value);
                        gradient
                    }))
                }
                Lod::Neighbours if lod_matters => {
                    let of = |index| position(&self.addresses(machine, lane & !3 | index));
                    let (origin, others) = (of(0), [of(1), of(2)]);
                    unit.lod_of(others.map(|to| [0, 1, 2].map(|axis| to[axis] - origin[axis])))
                }
                _ => 0.0,
            };
            match self.gathers() {
                true => unit.gather(machine, &point, lod, self.mask.trailing_zeros() as usize),
                false => unit.sample(machine, &point, lod),
            }
        })
    }

    /// The fast path, for a plain sample at level of detail 0 by the first 32 lanes.
    #[target_feature(enable = "avx2,popcnt")]
    fn sample_rows(&self, machine: &mut impl Machine, unit: &Unit) -> Option<()> {
        let exec = u32::try_from(machine.exec()).ok()?;
        if self.gathers() || self.a16 || self.d16 {
            return None;
        }
        let mut given = [Row::default(); 3];
        for (row, register) in given.iter_mut().zip(self.address_registers()) {
            *row = *machine.row(register);
        }
        let at = self.coordinates(unit.image.shape, &given);
        let texels = unit.sample_rows(machine, at, exec)?;
        for (channel, register) in lanes(self.mask.into()).zip(self.data..) {
            simd::write(machine.row(register), &texels[channel], exec);
        }
        Some(())
    }

    /// Puts each lane's texel in its registers, once all lanes have read their addresses.
    fn load<M: Machine>(
        &self,
        machine: &mut M,
        format: Format,
        mut fetch: impl FnMut(&mut M, usize) -> Result<Texel>,
    ) -> Result<()> {
        let mut texels = [[0; 4]; MAX_LANES];
        for lane in lanes(machine.exec()) {
            texels[lane] = fetch(machine, lane)?;
        }
        let channels = if self.gathers() { 0xf } else { self.mask };
        for (channel, index) in lanes(channels.into()).zip(0..) {
            for lane in lanes(machine.exec()) {
                let value = texels[lane][channel];
                if self.d16 {
                    let (register, shift) = (self.data + index / 2, index % 2 * 16);
                    let kept = machine.vector(register, lane) & !(0xffff << shift);
                    let half = u32::from(format.narrow(value));
                    machine.set_vector(register, lane, kept | half << shift);
                } else {
                    machine.set_vector(self.data + index, lane, value);
                }
            }
        }
        Ok(())
    }

    /// A lane's addresses, with those of 16 bits widened.
    fn addresses(&self, machine: &impl Machine, lane: usize) -> [u32; MAX_ADDRESSES] {
        let mut addresses = [0; MAX_ADDRESSES];
        let (mut slots, mut registers) = (addresses.iter_mut(), self.address_registers());
        let mut next = || registers.next().map_or(0, |register| machine.vector(register, lane));
        for (count, packed) in self.address_runs() {
            let mut word = 0;
            for (index, slot) in (0..count).zip(&mut slots) {
                word = if packed && index % 2 == 1 { word >> 16 } else { next() };
                *slot = match packed {
                    false => word,
                    true if self.samples() => f16::from_bits(word as u16).to_f32().to_bits(),
                    true => word & 0xffff,
                };
            }
        }
        addresses
    }

    /// The x, y and z or layer that an image of this shape takes from the instruction's
    /// coordinates. The two shapes may differ: HIP copies every image as an array of planes.
    fn coordinates<T: Copy + Default>(&self, image: Shape, given: &[T]) -> [T; 3] {
        let last = self.shape.coordinates() - 1;
        let has_y = |shape: Shape| shape.axes() > 1;
        let has_z = |shape: Shape| shape == Shape::Volume || shape.is_layered();
        let y = if has_y(self.shape) && has_y(image) { given[1] } else { T::default() };
        let z = if has_z(self.shape) && has_z(image) { given[last] } else { T::default() };
        [given[0], y, z]
    }
}
