//! The encodings of vector arithmetic, and their DPP and SDWA extensions.

use super::*;

impl Decoder<'_> {
    /// Takes the DPP dword if `code` asks for one. Returns the real first source and that dword.
    fn dpp(&mut self, inst: &mut Inst, code: u32) -> Decoded<(u32, u32)> {
        if !matches!(code, DPP8 | DPP8_FETCH_INACTIVE | DPP16) {
            return Ok((code, 0));
        }
        let opcode = inst.opcode;
        let wide = opcode.src.iter().chain([&opcode.dst]).any(|ty| ty.dwords(false) > 1);
        if matches!(opcode.action, Action::Rows(..)) {
            return Err(FaultKind::NotModelled("DPP or SDWA on this instruction"));
        } else if wide || !matches!(opcode.action, Action::Alu { .. } | Action::Compare { .. }) {
            return Err(UNKNOWN);
        }
        let word = self.next_word()?;
        let control = bits(word, 8, 9) as u16;
        inst.mods.extension = match control {
            _ if code != DPP16 => {
                Extension::Dpp8 { selects: word >> 8, fetch_inactive: code != DPP8 }
            }
            0x100 | 0x110 | 0x120 | 0x130..=0x13f | 0x142..=0x14f | 0x170.. => return Err(UNKNOWN),
            _ => Extension::Dpp16 {
                control,
                row_mask: bits(word, 28, 4) as u8,
                bank_mask: bits(word, 24, 4) as u8,
                bound_ctrl: bit(word, 19),
                fetch_inactive: bit(word, 18),
            },
        };
        Ok((FIRST_VGPR + bits(word, 0, 8), if code == DPP16 { word } else { 0 }))
    }

    fn vector_dst(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        if ty == Ty::Sgpr { self.scalar_dst(code, ty) } else { Ok(self.vgpr(code, ty)) }
    }

    /// Fills in what VOP1, VOP2, VOPC and VOPD leave unsaid.
    fn implicit_operands(&mut self, inst: &mut Inst) -> Decoded<()> {
        let opcode = inst.opcode;
        if opcode.src[2] == Ty::Mask {
            inst.src[2] = self.vcc();
        } else if opcode.has(flag::LITERAL_LAST) {
            inst.src[2] = self.operand(LITERAL, opcode.src[2])?;
        } else if opcode.has(flag::LITERAL_MIDDLE) {
            inst.src[2] = inst.src[1];
            inst.src[1] = self.operand(LITERAL, opcode.src[1])?;
        }
        if opcode.has(flag::WRITES_MASK) && !inst.mask.is_some() {
            inst.mask = self.vcc();
        }
        self.tied_operands(inst);
        Ok(())
    }

    fn tied_operands(&self, inst: &mut Inst) {
        if inst.opcode.has(flag::ACCUMULATES) {
            inst.src[2] = inst.dst;
        }
        if inst.opcode.has(flag::READS_VCC) {
            inst.src[3] = self.vcc();
        }
        if inst.opcode.has(flag::WRITES_EXEC) {
            inst.mask = self.at(Place::Scalar(scalar::EXEC), Ty::Mask);
        }
    }

    /// VOP1, VOP2 and VOPC.
    pub(super) fn short_vector(&mut self, word: u32) -> Decoded<Inst> {
        let mut inst = match word >> 25 {
            0x3f => self.begin(Encoding::Vop1, bits(word, 9, 8))?,
            0x3e => self.begin(Encoding::Vopc, bits(word, 17, 8))?,
            number => self.begin(Encoding::Vop2, number)?,
        };
        let opcode = inst.opcode;
        inst.dst = self.vector_dst(bits(word, 17, 8), opcode.dst)?;
        if bits(word, 0, 9) == SDWA && !self.rdna3() {
            self.sdwa(&mut inst, bits(word, 9, 8))?;
        } else {
            let (first, dpp) = self.dpp(&mut inst, bits(word, 0, 9))?;
            inst.src[0] = self.operand(first, opcode.src[0])?;
            inst.src[1] = self.vgpr(bits(word, 9, 8), opcode.src[1]);
            for (source, at) in inst.src.iter_mut().zip([20, 22]) {
                (source.neg, source.abs) = (bit(dpp, at), bit(dpp, at + 1));
            }
            inst.mods.op_sel_hi = 7;
        }
        if self.rdna3() {
            // The top bit of a 16-bit operand's register number chooses the half.
            for operand in inst.src.iter_mut().chain([&mut inst.dst]) {
                if let (Place::Vgpr(number), true) = (operand.place, operand.ty.is_16_bit()) {
                    operand.place = Place::Vgpr(number & 127);
                    operand.part = Part::Word((number >> 7) as u8);
                }
            }
        }
        self.implicit_operands(&mut inst)?;
        Ok(inst)
    }

    fn sdwa(&mut self, inst: &mut Inst, second: u32) -> Decoded<()> {
        if !matches!(inst.opcode.action, Action::Alu { .. } | Action::Compare { .. }) {
            return Err(FaultKind::NotModelled("DPP or SDWA on this instruction"));
        }
        let word = self.next_word()?;
        let part = |at| match bits(word, at, 3) as u8 {
            byte @ 0..=3 => Ok(Part::Byte(byte)),
            half @ 4..=5 => Ok(Part::Word(half - 4)),
            6 => Ok(Part::Dword),
            _ => Err(UNKNOWN),
        };
        for (index, (number, at)) in [(bits(word, 0, 8), 16), (second, 24)].into_iter().enumerate()
        {
            let code = if bit(word, at + 7) { number } else { FIRST_VGPR + number };
            let source = self.operand(code, inst.opcode.src[index])?;
            if source.dwords > 1 || inst.dst.dwords > 1 || self.literal {
                return Err(UNKNOWN);
            }
            if source.is_some() {
                let [sext, neg, abs] = [3, 4, 5].map(|offset| bit(word, at + offset));
                inst.src[index] = Operand { part: part(at)?, sext, neg, abs, ..source };
            }
        }
        let mut unused = 0;
        if inst.encoding != Encoding::Vopc {
            inst.dst.part = part(8)?;
            unused = bits(word, 11, 2) as u8;
            inst.mods.clamp = bit(word, 13);
            inst.mods.omod = bits(word, 14, 2) as u8;
        } else if bit(word, 15) {
            inst.mask = self.operand(bits(word, 8, 7), Ty::Mask)?;
        }
        inst.mods.extension = Extension::Sdwa { unused };
        if unused == 3 { Err(UNKNOWN) } else { Ok(()) }
    }

    /// The three sources of VOP3 and VOP3P.
    fn long_sources(&mut self, inst: &mut Inst, word: u32, types: [Ty; 3]) -> Decoded<()> {
        let mut codes = [0, 9, 18].map(|at| bits(word, at, 9));
        if self.rdna3() {
            codes[0] = self.dpp(inst, codes[0])?.0;
        }
        let explicit = if inst.opcode.has(flag::ACCUMULATES) { 2 } else { 3 };
        for index in 0..explicit {
            inst.src[index] = self.operand(codes[index], types[index])?;
        }
        if self.literal && inst.mods.extension != Extension::None { Err(UNKNOWN) } else { Ok(()) }
    }

    pub(super) fn vop3(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        let mut inst = match bits(word, 16, 10) {
            number @ 0..0x100 => self.begin(Encoding::Vopc, number)?,
            number @ 0x100..0x140 => self.begin(Encoding::Vop2, number - 0x100)?,
            number @ 0x180..0x200 => self.begin(Encoding::Vop1, number - 0x180)?,
            number => self.begin(Encoding::Vop3, number)?,
        };
        let opcode = inst.opcode;
        if opcode.has(flag::SHORT_ONLY) {
            return Err(UNKNOWN);
        }
        inst.encoding = Encoding::Vop3;
        inst.dst = self.vector_dst(bits(word, 0, 8), opcode.dst)?;
        self.long_sources(&mut inst, second, opcode.src)?;
        let mut abs = 0;
        if opcode.has(flag::WRITES_MASK) && inst.dst.is_some() {
            inst.mask = self.operand(bits(word, 8, 7), Ty::Mask)?;
        } else {
            if opcode.has(flag::WRITES_MASK) && !opcode.has(flag::WRITES_EXEC) {
                inst.mask = self.scalar_dst(bits(word, 0, 8), Ty::Mask)?;
            }
            abs = bits(word, 8, 3);
            // RDNA2 selects halves only for opcodes that have no short form.
            if self.rdna3() || opcode.encoding == Encoding::Vop3 {
                inst.mods.op_sel = bits(word, 11, 4) as u8;
            }
        }
        inst.mods.clamp = bit(word, 15);
        inst.mods.omod = bits(second, 27, 2) as u8;
        for (operand, index) in inst.src[..3].iter_mut().chain([&mut inst.dst]).zip(0..) {
            if operand.ty.is_16_bit() {
                operand.part = Part::Word(inst.mods.op_sel >> index & 1);
            }
            if index < 3 {
                (operand.neg, operand.abs) = (bit(second, 29 + index), bit(abs, index));
            }
        }
        self.tied_operands(&mut inst);
        Ok(inst)
    }

    pub(super) fn vop3p(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        let mut inst = self.begin(Encoding::Vop3p, bits(word, 16, 7))?;
        let opcode = inst.opcode;
        inst.dst = self.vgpr(bits(word, 0, 8), opcode.dst);
        inst.mods = Modifiers {
            clamp: bit(word, 15),
            op_sel: bits(word, 11, 3) as u8,
            op_sel_hi: (bits(second, 27, 2) | bits(word, 14, 1) << 2) as u8,
            neg_lo: bits(second, 29, 3) as u8,
            neg_hi: bits(word, 8, 3) as u8,
            ..Modifiers::default()
        };
        let mods = inst.mods;
        if !opcode.has(flag::MIXED) {
            self.long_sources(&mut inst, second, opcode.src)?;
            return Ok(inst);
        }
        let types = [0, 1, 2].map(|i| if mods.op_sel_hi >> i & 1 != 0 { Ty::F16 } else { Ty::F32 });
        self.long_sources(&mut inst, second, types)?;
        for (index, source) in inst.src[..3].iter_mut().enumerate() {
            if source.ty == Ty::F16 {
                source.part = Part::Word(mods.op_sel >> index & 1);
            }
            source.neg = mods.neg_lo >> index & 1 != 0;
            source.abs = mods.neg_hi >> index & 1 != 0;
        }
        if opcode.has(flag::HIGH_RESULT) {
            inst.dst.part = Part::Word(1);
        }
        Ok(inst)
    }

    pub(super) fn vopd(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        if self.wave64 {
            return Err(UNKNOWN);
        }
        let mut half = |number, sources, dst| {
            let mut inst = self.begin(Encoding::Vopd, number)?;
            inst.dst = self.vgpr(dst, inst.opcode.dst);
            inst.src[0] = self.operand(bits(sources, 0, 9), inst.opcode.src[0])?;
            inst.src[1] = self.vgpr(bits(sources, 9, 8), inst.opcode.src[1]);
            self.implicit_operands(&mut inst).map(|()| inst)
        };
        let mut x = half(bits(word, 22, 4), word, second >> 24)?;
        let y = half(bits(word, 17, 5), second, bits(second, 17, 7) << 1 | !second >> 24 & 1)?;
        x.dual = Some(Box::new(y));
        Ok(x)
    }
}
