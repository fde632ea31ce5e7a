//! The encodings that reach LDS, memory and images from each lane.

use super::*;

impl Decoder<'_> {
    pub(super) fn ds(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        let mut inst = self.begin(Encoding::Ds, bits(word, 18, 8))?;
        if bit(word, 17) {
            return Err(FaultKind::NotModelled("the global data share"));
        }
        inst.mods.imm = bits(word, 0, 16) as i32;
        inst.dst = self.vgpr(second >> 24, inst.opcode.dst);
        for (index, at) in [0, 8, 16].into_iter().enumerate() {
            inst.src[index] = self.vgpr(bits(second, at, 8), inst.opcode.src[index]);
        }
        narrow_data(&mut inst);
        Ok(inst)
    }

    /// The data operands of FLAT and MUBUF. An atomic returns a value only with `glc`.
    fn data_operands(&self, inst: &mut Inst, dst: u32, data: u32) {
        let Opcode { dst: result, src, action, .. } = inst.opcode;
        if inst.mods.glc || !matches!(action, Action::Memory(Access::Atomic(..))) {
            inst.dst = self.vgpr(dst, *result);
        }
        inst.src[slot::DATA] = self.vgpr(data, src[slot::DATA]);
        narrow_data(inst);
    }

    pub(super) fn flat(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        let (segment, [glc, slc, dlc], width) =
            if self.rdna3() { (16, [14, 15, 13], 13) } else { (14, [16, 17, 12], 12) };
        let encodings = [Encoding::Flat, Encoding::Scratch, Encoding::Global];
        let encoding = *encodings.get(bits(word, segment, 2) as usize).ok_or(UNKNOWN)?;
        let mut inst = self.begin(encoding, bits(word, 18, 7))?;
        if !self.rdna3() && bit(word, 13) {
            return Err(FaultKind::NotModelled("loads straight into LDS"));
        }
        [inst.mods.glc, inst.mods.slc, inst.mods.dlc] = [glc, slc, dlc].map(|at| bit(word, at));
        inst.mods.imm = match encoding {
            Encoding::Flat => bits(word, 0, width - 1) as i32,
            _ => signed(word, width),
        };
        let base = bits(second, 16, 7);
        let null = u32::from(scalar::NULL) - u32::from(self.rdna3());
        let (address, base_ty) = match encoding {
            Encoding::Global if base != null => (Ty::B32, Ty::B64),
            Encoding::Scratch => {
                let by_lane = if self.rdna3() { bit(second, 23) } else { base == null };
                let present = |there| if there { Ty::B32 } else { Ty::N };
                (present(by_lane), present(base != null && base != 127))
            }
            _ => (Ty::B64, Ty::N),
        };
        inst.src[slot::ADDRESS] = self.vgpr(bits(second, 0, 8), address);
        inst.src[slot::BASE] = self.operand(base, base_ty)?;
        self.data_operands(&mut inst, second >> 24, bits(second, 8, 8));
        Ok(inst)
    }

    pub(super) fn image(&mut self) -> Decoded<Inst> {
        const LONGEST: usize = 5;
        let words: Vec<_> = (0..LONGEST).map_while(|index| self.word(index).ok()).collect();
        let image = image::Instruction::decode(self.generation, &words)
            .ok_or(FaultKind::NotModelled("this texture instruction"))?;
        self.fixed = image.dwords();
        let mut inst = self.begin(Encoding::Image, 0)?;
        let mut sources: Vec<_> =
            image.address_registers().map(|n| self.vgpr(n, Ty::B32)).collect();
        for code in image.scalar_operands().into_iter().flatten() {
            sources.push(self.operand(code, Ty::B32)?);
        }
        let data = image.data_registers();
        let data = Operand { dwords: data.len() as u8, ..self.vgpr(data.start, Ty::B32) };
        if image.is_store() {
            sources.push(data);
        } else {
            inst.dst = data;
        }
        inst.image = Some(Box::new((image, sources)));
        Ok(inst)
    }

    pub(super) fn mubuf(&mut self, word: u32) -> Decoded<Inst> {
        let formatted = if self.rdna3() { [0..16, 38..40] } else { [0..8, 128..136] };
        if formatted.iter().any(|range| range.contains(&bits(word, 18, 8))) {
            return self.image();
        }
        let second = self.next_word()?;
        let mut inst = self.begin(Encoding::Mubuf, bits(word, 18, 8))?;
        if !matches!(inst.opcode.action, Action::Memory(_)) {
            return Ok(inst);
        }
        let both = u64::from(second) << 32 | u64::from(word);
        let places = if self.rdna3() { [54, 55, 12, 13, 53] } else { [12, 13, 54, 15, 55] };
        let [offen, idxen, slc, dlc, tfe] = places.map(|at| both >> at & 1 != 0);
        if tfe || !self.rdna3() && bit(word, 16) {
            return Err(FaultKind::NotModelled("buffer loads with tfe or into LDS"));
        }
        let (glc, imm) = (bit(word, 14), bits(word, 0, 12) as i32);
        inst.mods = Modifiers { offen, idxen, glc, slc, dlc, imm, ..Modifiers::default() };
        let address = [Ty::N, Ty::B32, Ty::B64][usize::from(offen) + usize::from(idxen)];
        inst.src[slot::ADDRESS] = self.vgpr(bits(second, 0, 8), address);
        inst.src[slot::BASE] = self.operand(4 * bits(second, 16, 5), Ty::R4)?;
        inst.src[slot::SCALAR_OFFSET] = self.operand(second >> 24, Ty::B32)?;
        self.data_operands(&mut inst, bits(second, 8, 8), bits(second, 8, 8));
        Ok(inst)
    }
}

/// Marks the half of a register that a narrow load writes or a narrow store reads.
fn narrow_data(inst: &mut Inst) {
    match inst.opcode.action {
        Action::Memory(Access::Load { part, .. }) => inst.dst.part = part,
        Action::Memory(Access::Store { part, .. }) => inst.src[slot::DATA].part = part,
        _ => {}
    }
}
