//! Branches, hardware registers, messages and clocks.

use super::float::Environment;
use super::lanes::ScalarSource;
use crate::isa::FaultKind;
use crate::isa::inst::scalar;
use crate::isa::instruction_set::{Message, Register, look_up};
use crate::isa::wave::{Arrival, Op, Shared, Step, Wave, hidden};

const HOST_CLOCK_MHZ: u64 = 100;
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

/// The register, first bit and mask that an immediate names.
fn register_field(shared: &Shared, imm: u64) -> (Register, u32, u32) {
    let known = look_up(shared.config.isa.hardware_registers, imm as u32 & 63);
    let register = known.map_or(Register::NotModelled, |(_, register)| register);
    let offset = (imm >> 6 & 31) as u32;
    (register, offset, u32::MAX >> (31 - (imm >> 11 & 31)) << offset)
}

pub fn get_register(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let (register, offset, mask) = register_field(shared, op.k[1]);
    let config = shared.config;
    let value = match register {
        Register::Mode => wave.mode,
        Register::Status => wave.scalars.get(scalar::SCC),
        Register::Zero => 0,
        Register::MemoryBases => {
            (config.shared_aperture >> 48 << 16 | config.private_aperture >> 48) as u32
        }
        Register::FlatScratchLow => wave.scalars.get(hidden::FLAT_SCRATCH),
        Register::FlatScratchHigh => wave.scalars.get(hidden::FLAT_SCRATCH + 1),
        Register::Position(encode) => encode(shared.host.position(), wave.index),
        Register::ShaderCycles { first, bits } => {
            ((wave.cycles + u64::from(op.at)) >> first) as u32 & u32::MAX >> (32 - bits)
        }
        Register::NotModelled => {
            return Err(FaultKind::NotModelled("this hardware register").into());
        }
    };
    wave.scalars.set(op.dst, (value & mask) >> offset);
    Ok(())
}

pub fn set_register(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let (register, offset, mask) = register_field(shared, op.k[1]);
    let value = u32::read(wave, op, 0) << offset & mask;
    let target = match register {
        Register::Mode => &mut wave.mode,
        Register::FlatScratchLow => &mut wave.scalars.0[usize::from(hidden::FLAT_SCRATCH)],
        Register::FlatScratchHigh => &mut wave.scalars.0[usize::from(hidden::FLAT_SCRATCH + 1)],
        _ => return Err(FaultKind::NotModelled("writing this hardware register").into()),
    };
    *target = *target & !mask | value;
    Ok(())
}

pub fn shader_time(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    wave.scalars.set_pair(op.dst, shared.host.clock() * SHADER_TICKS_PER_CLOCK_TICK);
    Ok(())
}

fn constant_counter(shared: &Shared) -> u64 {
    shared.host.clock() * u64::from(shared.config.isa.real_time_mhz) / HOST_CLOCK_MHZ
}

pub fn real_time(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    wave.scalars.set_pair(op.dst, constant_counter(shared));
    Ok(())
}

/// `s_sendmsg` and `s_sendmsg_rtn`: the message is `k[0]`, and the reply has `k[1]` dwords.
pub fn message(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let known = look_up(shared.config.isa.messages, op.k[0] as u32);
    let reply = match known.ok_or(FaultKind::NotModelled("this message"))?.1 {
        Message::Interrupt => {
            shared.host.interrupt(wave.scalars.get(scalar::M0));
            0
        }
        Message::DeallocateVgprs | Message::GetDoorbell => 0,
        Message::GetRealTime => constant_counter(shared),
    };
    for dword in 0..op.k[1] as u16 {
        wave.scalars.set(op.dst + dword, (reply >> (32 * dword)) as u32);
    }
    Ok(())
}

/// `s_barrier_signal`. The destination learns whether this wave is the first.
pub fn signal(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    if std::mem::replace(&mut wave.arrival, Arrival::Signalled) != Arrival::Outside {
        return Err(FaultKind::Hazard("the barrier is signalled twice with no wait between").into());
    }
    wave.scalars.set(op.dst, u32::from(*shared.signals == 0 && shared.config.waves > 1));
    *shared.signals += 1;
    Ok(())
}

pub fn check_signalled(wave: &mut Wave, shared: &mut Shared, _: &Op) -> Step {
    // A lone wave has no barrier, and compilers may leave out its signal.
    if wave.arrival == Arrival::Outside && shared.config.waves > 1 {
        return Err(
            FaultKind::Hazard("the wave waits for a barrier that it has not signalled").into()
        );
    }
    Ok(())
}

/// `s_set_gpr_idx`: M0 takes the index from a source, and the operands that it applies to from `k[1]`.
pub fn set_indexing<const INDEX: bool, const OPERANDS: bool>(
    wave: &mut Wave,
    _: &mut Shared,
    op: &Op,
) -> Step {
    let changed = (0xff * u32::from(INDEX)) | (0xf000 * u32::from(OPERANDS));
    let new = u32::read(wave, op, 0) & 0xff | (op.k[1] as u32) << 12;
    wave.scalars.set(scalar::M0, wave.scalars.get(scalar::M0) & !changed | new & changed);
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
