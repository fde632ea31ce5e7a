//! Atomics. Lanes take their turns in ascending order.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use half::{bf16, f16};

use super::buffer::Buffer;
use super::spaces::{Flat, Global, Lds, Request, Space};
use super::target::{Target, note_footprint};
use super::{Checked, ordering};
use crate::isa::FaultKind;
use crate::isa::exec::float::{self, Float, mode};
use crate::isa::exec::simd::element;
use crate::isa::inst::Encoding;
use crate::isa::operations::{Access, Action, Atomic};
use crate::isa::wave::{Handler, Op, Shared, Step, Wave, lanes_of, vgpr_row};

/// The operand is in the rows from `src[1]` on, and a second one in those from `k[1]` on.
pub fn handler(encoding: Encoding) -> Handler {
    match encoding {
        Encoding::Ds => update::<Lds>,
        Encoding::Flat => update::<Flat>,
        Encoding::Mubuf => update::<Buffer>,
        _ => update::<Global>,
    }
}

/// One lane's update. Values of four bytes are extended with zeros.
struct Update {
    operation: Atomic,
    bytes: usize,
    data: u64,
    other: u64,
    /// As a field of the MODE register.
    denormals: u32,
}

impl Update {
    #[inline(always)]
    fn apply(&self, old: u64) -> u64 {
        let Update { data, other, .. } = *self;
        let signed = |value: u64| (value << (64 - 8 * self.bytes)) as i64;
        match self.operation {
            Atomic::Swap => data,
            Atomic::CompareSwap => {
                if old == other {
                    data
                } else {
                    old
                }
            }
            Atomic::Add => old.wrapping_add(data),
            Atomic::Subtract => old.wrapping_sub(data),
            Atomic::ReverseSubtract => data.wrapping_sub(old),
            Atomic::ClampedSubtract => old.saturating_sub(data),
            Atomic::ConditionalSubtract => old.checked_sub(data).unwrap_or(old),
            // Single precision holds enough bits that rounding twice does no harm.
            Atomic::HalvesAdd => halves(old, data, |a, b| {
                f16::from_f32(f16::from_bits(a).to_f32() + f16::from_bits(b).to_f32()).to_bits()
            }),
            Atomic::BrainsAdd => halves(old, data, |a, b| {
                bf16::from_f32(bf16::from_bits(a).to_f32() + bf16::from_bits(b).to_f32()).to_bits()
            }),
            Atomic::SignedMin => {
                if signed(data) < signed(old) {
                    data
                } else {
                    old
                }
            }
            Atomic::SignedMax => {
                if signed(data) > signed(old) {
                    data
                } else {
                    old
                }
            }
            Atomic::Min => old.min(data),
            Atomic::Max => old.max(data),
            Atomic::And => old & data,
            Atomic::Or => old | data,
            Atomic::Xor => old ^ data,
            Atomic::MaskOr => old & !data | other,
            Atomic::Increment => {
                if old >= data {
                    0
                } else {
                    old + 1
                }
            }
            Atomic::Decrement => {
                if old == 0 || old > data {
                    data
                } else {
                    old - 1
                }
            }
            _ if self.bytes == 4 => self
                .float([old, data, other].map(|bits| f32::from_bits(bits as u32)))
                .to_bits()
                .into(),
            _ => self.float([old, data, other].map(f64::from_bits)).to_bits(),
        }
    }

    fn float<F: Float>(&self, values @ [old, data, _]: [F; 3]) -> F {
        let flush =
            |value: F, kept: u32| if self.denormals & kept == 0 { value.flush() } else { value };
        let [a, b, other] = values.map(|value| flush(value, 1));
        // Minimum and maximum flush only to compare.
        let unflushed = |chosen: F| match chosen.is_nan() {
            true => chosen,
            false if a.is_nan() || chosen.is_below(a) || a.is_below(chosen) => data,
            false => old,
        };
        match self.operation {
            Atomic::FloatAdd => flush(a + b, 2),
            Atomic::NumberMin => unflushed(float::number::<false, F>(b, a)),
            Atomic::NumberMax => unflushed(float::number::<true, F>(b, a)),
            Atomic::FloatMin => unflushed(float::min(a, b, mode::IEEE.into())),
            Atomic::FloatMax => unflushed(float::max(a, b, mode::IEEE.into())),
            _ => {
                if a == other {
                    b
                } else {
                    a
                }
            }
        }
    }

    fn on_global(
        &mut self,
        wave: &Wave,
        shared: &mut Shared,
        op: &Op,
        address: u64,
    ) -> Checked<u64> {
        let region = shared.regions.find(address, true)?;
        let (pointer, rest) = region.rest(address);
        if rest < self.bytes as u64 {
            return Err(FaultKind::Unmapped { address: address + rest, write: true }.into());
        }
        let crosses = matches!(self.operation, Atomic::Add | Atomic::Swap | Atomic::CompareSwap);
        let options = &shared.config.options;
        let on_bus = region.system && shared.insts[usize::from(op.at)].bypass.l2;
        if on_bus && (!options.host_atomics || options.pcie_atomics && !crosses) {
            return Err(FaultKind::PcieAtomic { address }.into());
        }
        aligned(pointer as u64, address, self.bytes)?;
        if self.operation == Atomic::FloatAdd {
            // The L2 cache's adder knows nothing of the wave's mode.
            let single = shared.config.isa.memory.atomic_add_denormals;
            self.denormals = if self.bytes == 4 { single } else { 3 };
        }
        ordering::before_atomic(wave, shared, address, self.bytes);
        shared.counts.global_bytes += self.bytes as u64;
        // SAFETY: the region holds these bytes and is writable, and they are aligned.
        let (Ok(old) | Err(old)) = unsafe {
            match self.bytes {
                4 => AtomicU32::from_ptr(pointer.cast())
                    .fetch_update(SeqCst, SeqCst, |old| Some(self.apply(old.into()) as u32))
                    .map(u64::from)
                    .map_err(u64::from),
                _ => AtomicU64::from_ptr(pointer.cast())
                    .fetch_update(SeqCst, SeqCst, |old| Some(self.apply(old))),
            }
        };
        Ok(old)
    }
}

fn halves(old: u64, data: u64, add: fn(u16, u16) -> u16) -> u64 {
    [0, 16].map(|at| u64::from(add((old >> at) as u16, (data >> at) as u16)) << at).iter().sum()
}

pub(super) fn aligned(position: u64, address: u64, bytes: usize) -> Step {
    match position & (bytes as u64 - 1) {
        0 => Ok(()),
        _ => Err(FaultKind::Misaligned { address, alignment: bytes as u32 }.into()),
    }
}

fn update<S: Space>(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let inst = &shared.insts[usize::from(op.at)];
    let Action::Memory(Access::Atomic(operation, bytes)) = inst.operation.action else {
        return Err(FaultKind::UnknownInstruction.into());
    };
    let bytes = usize::from(bytes);
    let request = Request::new(wave, op, bytes, true);
    for lane in lanes_of(request.exec) {
        let [data, other] =
            [op.src[1], op.k[1] as u16].map(|row| element(wave.rows(row, bytes / 4), lane) as u64);
        let denormals = wave.mode >> if bytes == 4 { 4 } else { 6 };
        let mut update = Update { operation, bytes, data, other, denormals };
        let target = S::target(wave, shared, &request, lane, 0, request.bytes);
        let old = match target {
            Target::Global(address) => {
                note_footprint(shared, op, address, true);
                update.on_global(wave, shared, op, address)?
            }
            Target::Lds(offset) => {
                aligned(offset.into(), offset.into(), bytes)?;
                let old = target.read(wave, shared, op, lane, bytes)? as u64;
                target.write(wave, shared, op, lane, bytes, update.apply(old).into())?;
                old
            }
            Target::Scratch(_) => return Err(FaultKind::Hazard("scratch takes no atomics").into()),
            Target::Nowhere => 0,
        };
        if inst.dst.is_some() {
            wave.reached |= if S::FLAT { target.reached() } else { 0 };
            wave.set_element(op.dst, bytes, lane, old.into());
        }
    }
    Ok(())
}

/// `ds_append` and `ds_consume`: adds `k[1]` for each active lane to the counter at `k[0]`.
pub fn append(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let exec = wave.exec(shared.config);
    let counter =
        Target::Lds((wave.scalars.get(crate::isa::inst::scalar::M0) & 0xffff) + op.k[0] as u32);
    let old = counter.read(wave, shared, op, 0, 4)?;
    counter.write(
        wave,
        shared,
        op,
        0,
        4,
        old + u128::from(op.k[1]) * u128::from(exec.count_ones()),
    )?;
    for half in 0..2 {
        let row = op.dst + vgpr_row(0, half) - vgpr_row(0, 0);
        lanes_of((exec >> (32 * half)) as u32)
            .for_each(|lane| wave.row_mut(row)[lane] = old as u32);
    }
    Ok(())
}
