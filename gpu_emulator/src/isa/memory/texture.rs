//! Gives the texture unit a wave to work on.

use super::target::Target;
use crate::isa::FaultKind;
use crate::isa::image::Machine;
use crate::isa::inst::scalar;
use crate::isa::wave::{LANES, Op, Row, Shared, Step, Wave, vgpr_row};

pub fn execute(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let image =
        shared.insts[usize::from(op.at)].image.as_ref().ok_or(FaultKind::UnknownInstruction)?;
    shared.lingering.begin_instruction();
    let readers = &shared.config.isa.textures;
    Ok(image.0.execute(readers, &mut Running { wave, shared, op })?)
}

struct Running<'a, 'b> {
    wave: &'a mut Wave,
    shared: &'a mut Shared<'b>,
    op: &'a Op,
}

impl Machine for Running<'_, '_> {
    fn exec(&self) -> u64 {
        self.wave.exec(self.shared.config)
    }

    fn scalar(&self, operand: u32) -> u32 {
        match operand as u8 {
            scalar::NULL => 0,
            128..=192 => operand - 128,
            193..=208 => 192u32.wrapping_sub(operand),
            register => self.wave.scalars.get(register),
        }
    }

    fn vgprs(&self) -> u32 {
        self.shared.config.vgprs
    }

    fn vector(&self, register: u32, lane: usize) -> u32 {
        self.wave.row(vgpr_row(register as u16, (lane / LANES) as u8))[lane % LANES]
    }

    fn set_vector(&mut self, register: u32, lane: usize, value: u32) {
        self.wave.row_mut(vgpr_row(register as u16, (lane / LANES) as u8))[lane % LANES] = value;
    }

    fn row(&mut self, register: u32) -> &mut Row {
        self.wave.row_mut(vgpr_row(register as u16, 0))
    }

    fn window(&mut self, address: u64, len: u64) -> Option<*mut u8> {
        let (start, rest) = self.shared.regions.find(address, false).ok()?.rest(address);
        (rest >= len && !self.shared.config.options.stale_textures).then_some(start)
    }

    fn count_read(&mut self, bytes: u64) {
        self.shared.counts.global_bytes += bytes;
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        for (piece, address) in bytes.chunks_mut(16).zip((address..).step_by(16)) {
            let value =
                Target::Global(address).read(self.wave, self.shared, self.op, 0, piece.len());
            piece.copy_from_slice(&value.map_err(|fault| *fault)?.to_le_bytes()[..piece.len()]);
        }
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        for (piece, address) in bytes.chunks(16).zip((address..).step_by(16)) {
            let value = piece.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte));
            let target = Target::Global(address);
            target
                .write(self.wave, self.shared, self.op, 0, piece.len(), value)
                .map_err(|fault| *fault)?;
        }
        Ok(())
    }
}
