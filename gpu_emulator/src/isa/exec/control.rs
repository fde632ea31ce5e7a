//! Branches, hardware registers, messages and clocks.

use super::float::Environment;
use super::lanes::ScalarSource;
use crate::isa::FaultKind;
use crate::isa::inst::scalar;
use crate::isa::wave::{Op, Shared, Step, Wave, hidden};

/// `s_memtime` runs at 2.5 GHz.
const SHADER_TICKS_PER_CLOCK_TICK: u64 = 25;

/// Jumps to `k[0]` if the bits `k[1]` of a scalar pair are (or are not) all zero.
pub fn branch<const IF_ZERO: bool>(wave: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    if (wave.scalars.pair(op.src[0]) & op.k[1] == 0) == IF_ZERO {
        wave.pc = op.k[0];
    }
    Ok(())
}

/// Jumps, and leaves the return address in the destination.
pub fn call(wave: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    let target = u64::read(wave, op, 0);
    wave.scalars.set_pair(op.dst, wave.pc);
    wave.pc = target;
    Ok(())
}

pub fn set_environment(_: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    Environment(op.k[0] as u32).install();
    Ok(())
}

pub fn set_mode(wave: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    wave.mode = op.k[0] as u32;
    Ok(())
}

mod register {
    pub const MODE: u64 = 1;
    pub const STATUS: u64 = 2;
    pub const TRAP_STATUS: u64 = 3;
    pub const MEMORY_BASES: u64 = 15;
    pub const FLAT_SCRATCH_LOW: u64 = 20;
    pub const FLAT_SCRATCH_HIGH: u64 = 21;
    pub const ID1: u64 = 23;
    pub const ID2: u64 = 24;
    pub const SHADER_CYCLES: u64 = 29;
}

/// The register, first bit and mask that an immediate names.
fn register_field(imm: u64) -> (u64, u32, u32) {
    let offset = (imm >> 6 & 31) as u32;
    (imm & 63, offset, u32::MAX >> (31 - (imm >> 11 & 31)) << offset)
}

pub fn get_register(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let (id, offset, mask) = register_field(op.k[1]);
    let config = shared.config;
    let value = match id {
        register::MODE => wave.mode,
        register::STATUS => wave.scalars.get(scalar::SCC),
        register::TRAP_STATUS | register::ID2 => 0,
        register::MEMORY_BASES => {
            (config.shared_aperture >> 48 << 16 | config.private_aperture >> 48) as u32
        }
        register::FLAT_SCRATCH_LOW => wave.scalars.get(hidden::FLAT_SCRATCH),
        register::FLAT_SCRATCH_HIGH => wave.scalars.get(hidden::FLAT_SCRATCH + 1),
        // Every group believes that it has the first work-group processor to itself.
        register::ID1 => (wave.index % 4) << 8 | (wave.index / 4),
        register::SHADER_CYCLES => (wave.cycles + u64::from(op.at)) as u32 & 0xf_ffff,
        _ => return Err(FaultKind::NotModelled("this hardware register").into()),
    };
    wave.scalars.set(op.dst, (value & mask) >> offset);
    Ok(())
}

pub fn set_register(wave: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    let (id, offset, mask) = register_field(op.k[1]);
    let value = u32::read(wave, op, 0) << offset & mask;
    let target = match id {
        register::MODE => &mut wave.mode,
        register::FLAT_SCRATCH_LOW => &mut wave.scalars.0[usize::from(hidden::FLAT_SCRATCH)],
        register::FLAT_SCRATCH_HIGH => &mut wave.scalars.0[usize::from(hidden::FLAT_SCRATCH + 1)],
        _ => return Err(FaultKind::NotModelled("writing this hardware register").into()),
    };
    *target = *target & !mask | value;
    Ok(())
}

pub fn shader_time(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    wave.scalars.set_pair(op.dst, shared.host.clock() * SHADER_TICKS_PER_CLOCK_TICK);
    Ok(())
}

pub fn real_time(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    wave.scalars.set_pair(op.dst, shared.host.clock());
    Ok(())
}

/// `s_sendmsg` and `s_sendmsg_rtn`: the message is `k[0]`, and the reply has `k[1]` dwords.
pub fn message(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    const INTERRUPT: u64 = 1;
    const DEALLOCATE_VGPRS: u64 = 3;
    const GET_DOORBELL: u64 = 128;
    const GET_REAL_TIME: u64 = 131;
    let reply = match op.k[0] {
        INTERRUPT => {
            shared.host.interrupt(wave.scalars.get(scalar::M0));
            0
        }
        DEALLOCATE_VGPRS | GET_DOORBELL => 0,
        GET_REAL_TIME => shared.host.clock(),
        _ => return Err(FaultKind::NotModelled("this message").into()),
    };
    for dword in 0..op.k[1] as u16 {
        wave.scalars.set(op.dst + dword, (reply >> (32 * dword)) as u32);
    }
    Ok(())
}

pub fn trap(_: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    Err(FaultKind::Trap(op.k[0] as u16).into())
}

/// `s_movrels` and `s_movreld`: M0 is added to the source's or the destination's number.
pub fn move_relative<const SOURCE: bool, const DWORDS: u16>(
    wave: &mut Wave,
    _: &mut Shared,
    op: &Op,
) -> Step {
    let m0 = wave.scalars.get(scalar::M0);
    let moved = u32::from(if SOURCE { op.src[0] } else { op.dst }).saturating_add(m0);
    if moved > u32::from(u16::from(scalar::VCC) - DWORDS) {
        return Err(FaultKind::Hazard("M0 points past the last SGPR").into());
    }
    let (dst, value) = match SOURCE {
        true => (op.dst, wave.scalars.pair(moved as u16)),
        false => (moved as u16, u64::read(wave, op, 0)),
    };
    for dword in 0..DWORDS {
        wave.scalars.set(dst + dword, (value >> (32 * dword)) as u32);
    }
    Ok(())
}

pub fn move_pair(wave: &mut Wave, _: &mut Shared, op: &Op) -> Step {
    let value = u64::read(wave, op, 0);
    wave.scalars.set_pair(op.dst, value);
    Ok(())
}
