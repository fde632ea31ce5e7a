//! Machine code to [`Inst`]. Only the field layouts are here; opcodes come from the table.

use super::inst::{Encoding, Extension, Inst, Modifiers, Operand, Part, Place, Ty, scalar, slot};
use super::table::{self, Access, Action, Opcode, flag};
use super::{FaultKind, Generation, image};

type Decoded<T> = Result<T, FaultKind>;
const UNKNOWN: FaultKind = FaultKind::UnknownInstruction;

const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const LITERAL: u32 = 255;
const FIRST_VGPR: u32 = 256;

/// Decodes the instruction at the start of `code`.
pub fn decode(generation: Generation, wave64: bool, code: &[u8]) -> Decoded<Inst> {
    let mut decoder = Decoder { generation, wave64, code, fixed: 1, literal: false };
    let mut inst = decoder.instruction()?;
    inst.len = 4 * (decoder.fixed as u8 + u8::from(decoder.literal));
    Ok(inst)
}

fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

fn bit(word: u32, at: u32) -> bool {
    word >> at & 1 != 0
}

fn signed(word: u32, width: u32) -> i32 {
    (word << (32 - width)) as i32 >> (32 - width)
}

struct Decoder<'a> {
    generation: Generation,
    wave64: bool,
    code: &'a [u8],
    /// Dwords taken so far, without the literal.
    fixed: usize,
    literal: bool,
}

impl Decoder<'_> {
    fn rdna3(&self) -> bool {
        self.generation == Generation::Rdna3
    }

    fn word(&self, index: usize) -> Decoded<u32> {
        let bytes = self.code.get(4 * index..).and_then(|rest| rest.first_chunk());
        bytes.map(|bytes| u32::from_le_bytes(*bytes)).ok_or(UNKNOWN)
    }

    fn next_word(&mut self) -> Decoded<u32> {
        self.fixed += 1;
        self.word(self.fixed - 1)
    }

    fn begin(&self, encoding: Encoding, number: u32) -> Decoded<Inst> {
        Ok(Inst {
            opcode: table::find(self.generation, encoding, number).ok_or(UNKNOWN)?,
            generation: self.generation,
            encoding,
            len: 0,
            dst: Operand::default(),
            mask: Operand::default(),
            src: Default::default(),
            mods: Modifiers::default(),
            dual: None,
            image: None,
        })
    }

    fn at(&self, place: Place, ty: Ty) -> Operand {
        match ty {
            Ty::N => Operand::default(),
            _ => {
                let part = if ty.is_16_bit() { Part::Word(0) } else { Part::Dword };
                Operand { place, ty, dwords: ty.dwords(self.wave64), part, ..Operand::default() }
            }
        }
    }

    fn vgpr(&self, number: u32, ty: Ty) -> Operand {
        self.at(Place::Vgpr(number as u16), ty)
    }

    fn vcc(&self) -> Operand {
        self.at(Place::Scalar(scalar::VCC), Ty::Mask)
    }

    /// An operand by its 9-bit number.
    fn operand(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        let dwords = u32::from(ty.dwords(self.wave64));
        let place = match code {
            _ if ty == Ty::N => Place::None,
            124 | 125 => Place::Scalar(code as u8 ^ u8::from(self.rdna3())),
            0..=127 if !code.is_multiple_of(dwords.min(4)) || code + dwords > 128 => {
                return Err(UNKNOWN);
            }
            0..=127 | 235..=238 | 253 => Place::Scalar(code as u8),
            128..=208 | 240..=248 => Place::Inline(code as u8),
            LITERAL => {
                self.literal = true;
                Place::Literal(self.word(self.fixed)?)
            }
            FIRST_VGPR.. if ty != Ty::Mask => Place::Vgpr((code - FIRST_VGPR) as u16),
            _ => return Err(UNKNOWN),
        };
        Ok(self.at(place, ty))
    }

    fn scalar_dst(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        if code > 127 && ty != Ty::N { Err(UNKNOWN) } else { self.operand(code, ty) }
    }

    fn instruction(&mut self) -> Decoded<Inst> {
        let word = self.word(0)?;
        match word >> 23 {
            0x000..=0x0ff => self.short_vector(word),
            0x17d => self.salu(word, Encoding::Sop1, bits(word, 8, 8)),
            0x17e => self.salu(word, Encoding::Sopc, bits(word, 16, 7)),
            0x17f => {
                let mut inst = self.begin(Encoding::Sopp, bits(word, 16, 7))?;
                inst.mods.imm = bits(word, 0, 16) as i32;
                Ok(inst)
            }
            0x160..=0x17c => self.sopk(word),
            0x100..=0x15f => self.salu(word, Encoding::Sop2, bits(word, 23, 7)),
            _ => match word >> 26 {
                0x32 if self.rdna3() => self.vopd(word),
                0x33 if word >> 23 == 0x198 => self.vop3p(word),
                0x35 => self.vop3(word),
                0x36 => self.ds(word),
                0x37 => self.flat(word),
                0x38 => self.mubuf(word),
                0x3a => Err(FaultKind::NotModelled("typed buffer instructions")),
                0x3c => self.image(),
                0x3d => self.smem(word),
                _ => Err(UNKNOWN),
            },
        }
    }

    fn salu(&mut self, word: u32, encoding: Encoding, number: u32) -> Decoded<Inst> {
        let mut inst = self.begin(encoding, number)?;
        let opcode = inst.opcode;
        inst.dst = self.scalar_dst(bits(word, 16, 7), opcode.dst)?;
        inst.src[0] = self.operand(bits(word, 0, 8), opcode.src[0])?;
        if encoding == Encoding::Sop1 {
            inst.mods.imm = bits(word, 0, 8) as i32;
        } else {
            inst.src[1] = self.operand(bits(word, 8, 8), opcode.src[1])?;
        }
        if opcode.has(flag::ACCUMULATES) {
            inst.src[1] = inst.dst;
        }
        Ok(inst)
    }

    fn sopk(&mut self, word: u32) -> Decoded<Inst> {
        let mut inst = self.begin(Encoding::Sopk, bits(word, 23, 5))?;
        let opcode = inst.opcode;
        let register = if opcode.has(flag::LITERAL_LAST) { LITERAL } else { bits(word, 16, 7) };
        inst.mods.imm = bits(word, 0, 16) as i32;
        inst.dst = self.operand(register, opcode.dst)?;
        inst.src[0] = self.operand(register, opcode.src[0])?;
        let value = if opcode.src[1] == Ty::I16 { signed(word, 16) } else { inst.mods.imm };
        inst.src[1] = self.at(Place::Literal(value as u32), Ty::B32);
        Ok(inst)
    }

    fn smem(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        let mut inst = self.begin(Encoding::Smem, bits(word, 18, 8))?;
        inst.dst = self.operand(bits(word, 6, 7), inst.opcode.dst)?;
        inst.src[slot::BASE] = self.operand(2 * bits(word, 0, 6), inst.opcode.src[0])?;
        if inst.src[slot::BASE].is_some() {
            inst.src[slot::SCALAR_OFFSET] = self.operand(second >> 25, Ty::B32)?;
            inst.mods.imm = signed(second, 21);
            inst.mods.glc = bit(word, if self.rdna3() { 14 } else { 16 });
            inst.mods.dlc = bit(word, if self.rdna3() { 13 } else { 14 });
        }
        Ok(inst)
    }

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
    fn short_vector(&mut self, word: u32) -> Decoded<Inst> {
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

    fn vop3(&mut self, word: u32) -> Decoded<Inst> {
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

    fn vop3p(&mut self, word: u32) -> Decoded<Inst> {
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

    fn vopd(&mut self, word: u32) -> Decoded<Inst> {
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

    fn ds(&mut self, word: u32) -> Decoded<Inst> {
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

    fn flat(&mut self, word: u32) -> Decoded<Inst> {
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

    fn image(&mut self) -> Decoded<Inst> {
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

    fn mubuf(&mut self, word: u32) -> Decoded<Inst> {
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
