//! Instructions as text, spelt as LLVM's disassembler spells them.

mod immediates;

use std::fmt::{self, Display, Formatter, Write};

use self::immediates::*;
use super::decode::decode;
use super::inst::{
    Encoding, Extension, FIRST_AGPR, INLINE_FLOATS, Inst, Operand, Part, Place, Ty, scalar, slot,
};
use super::instruction_set::look_up;
use super::operations::{Access, Action, Waited, flag};
use super::{FaultKind, InstructionSet};

/// The length in bytes and the text of the instruction at the start of `code`.
pub fn disassemble(
    isa: &'static InstructionSet,
    wave_size: u32,
    code: &[u8],
) -> Result<(usize, String), FaultKind> {
    decode(isa, wave_size == 64, code).map(|inst| (inst.len.into(), inst.to_string()))
}

/// The name of `count` scalar registers.
pub fn scalar_name(first: u8, count: u8) -> String {
    let named = match (first, count) {
        (scalar::VCC, 1) => "vcc_lo",
        (scalar::VCC, _) => "vcc",
        (107, _) => "vcc_hi",
        (scalar::TTMP..=123, _) => return range("ttmp", (first - scalar::TTMP).into(), count),
        (scalar::FLAT_SCRATCH, 1) => "flat_scratch_lo",
        (scalar::FLAT_SCRATCH, _) => "flat_scratch",
        (141, _) => "flat_scratch_hi",
        (scalar::M0, _) => "m0",
        (scalar::NULL, _) => "null",
        (scalar::EXEC, 1) => "exec_lo",
        (scalar::EXEC, _) => "exec",
        (127, _) => "exec_hi",
        (scalar::SHARED_BASE, _) => "src_shared_base",
        (236, _) => "src_shared_limit",
        (237, _) => "src_private_base",
        (scalar::PRIVATE_LIMIT, _) => "src_private_limit",
        (scalar::SCC, _) => "src_scc",
        _ => return range("s", first.into(), count),
    };
    named.into()
}

/// The name of `count` VGPRs or accumulation registers.
pub fn vector_name(first: u16, count: u8) -> String {
    match first.checked_sub(FIRST_AGPR) {
        Some(first) => range("a", first, count),
        None => range("v", first, count),
    }
}

fn range(prefix: &str, first: u16, count: u8) -> String {
    match count {
        1 => format!("{prefix}{first}"),
        _ => format!("{prefix}[{first}:{}]", first + u16::from(count) - 1),
    }
}

/// A constant. A literal that could have been inline is marked.
fn constant(operand: &Operand, value: u64, pair: bool) -> String {
    let (value, integer) = match operand.ty {
        ty if ty.is_64_bit() => (value, value as i64),
        Ty::F16 | Ty::B16 | Ty::Bf16 => (value & 0xffff, i64::from(value as i16)),
        _ => (value & 0xffff_ffff, i64::from(value as i32)),
    };
    let float = INLINE_FLOATS.iter().find(|&&(_, half, brain, single, double)| match operand.ty {
        ty if ty.is_64_bit() => value == double,
        Ty::B16 | Ty::F16 | Ty::PkF16 | Ty::F16x2 => value == u64::from(half),
        Ty::Bf16 | Ty::Bf16x2 => value == u64::from(brain),
        _ => value == u64::from(single),
    });
    let literal = matches!(operand.place, Place::Literal(_));
    match float {
        Some(_) if literal && pair => format!("{value:#x}"),
        _ if literal && (float.is_some() || (-16..=64).contains(&integer)) => {
            format!("lit({value:#x})")
        }
        _ if (-16..=64).contains(&integer) => integer.to_string(),
        Some(&(_, half, ..)) if matches!(operand.ty, Ty::U16 | Ty::I16) => format!("{half:#x}"),
        Some(("0.15915494", ..)) if operand.ty.is_64_bit() => "0.15915494309189532".into(),
        Some((text, ..)) => (*text).into(),
        None if operand.ty == Ty::F64 => format!("{:#x}", value >> 32),
        None if operand.ty.is_16_bit() => format!("{:#x}", value as u16),
        None => format!("{:#x}", value as u32),
    }
}

fn bit_list(name: &str, bits: impl Iterator<Item = u8>) -> String {
    format!(" {name}:[{}]", bits.map(|bit| bit.to_string()).collect::<Vec<_>>().join(","))
}

fn part_name(part: Part) -> String {
    match part {
        Part::Byte(n) => format!("BYTE_{n}"),
        Part::Word(n) => format!("WORD_{n}"),
        Part::Dword => "DWORD".into(),
    }
}

/// Small immediates are decimal.
fn small(imm: i32) -> String {
    if imm <= 64 { imm.to_string() } else { format!("{imm:#x}") }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(image) = &self.image {
            return write!(
                f,
                "{} {}",
                self.mnemonic,
                image.0.text(&(self.isa.memory.spell_controls)(self))
            );
        }
        let mut modifiers = String::new();
        let operands = match self.encoding {
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc => self.salu_operands(),
            Encoding::Sopk => self.sopk_operands(),
            Encoding::Sopp => self.sopp_operand().into_iter().collect(),
            _ if self.is_valu() => {
                self.vector_modifiers(&mut modifiers)?;
                self.vector_operands()
            }
            _ => self.memory_operands(&mut modifiers)?,
        };
        write!(f, "{}{}", self.mnemonic, self.suffix())?;
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        f.write_str(&modifiers)?;
        self.dual.iter().try_for_each(|dual| write!(f, " :: {dual}"))
    }
}

impl Inst {
    fn text(&self, operand: &Operand) -> String {
        let halves =
            self.isa.names_halves && operand.ty.is_16_bit() && !self.operation.has(flag::MIXED);
        let mut text = match operand.place {
            Place::None => "off".into(),
            Place::Vgpr(n) if halves => {
                format!("v{n}.{}", if operand.part == Part::Word(1) { 'h' } else { 'l' })
            }
            Place::Vgpr(n) => vector_name(n, operand.dwords),
            Place::Scalar(n) => scalar_name(n, operand.dwords),
            Place::Inline(_) | Place::Literal(_) => {
                // Where this instruction's inline constants are repeated, no literal equals one.
                let pair = self.operation.name == "v_pk_fmac_f16" && self.isa.repeats_inline_halves;
                constant(operand, operand.constant().unwrap_or_default(), pair)
            }
        };
        if operand.abs {
            text = format!("|{text}|");
        }
        match (operand.neg, operand.sext) {
            (true, _) if operand.constant().is_some() && !operand.abs => format!("neg({text})"),
            (true, _) => format!("-{text}"),
            (_, true) => format!("sext({text})"),
            _ => text,
        }
    }

    fn texts<'a>(&self, operands: impl IntoIterator<Item = &'a Operand>) -> Vec<String> {
        operands.into_iter().filter(|o| o.is_some()).map(|o| self.text(o)).collect()
    }

    fn suffix(&self) -> &'static str {
        let long = self.encoding == Encoding::Vop3;
        match self.mods.extension {
            Extension::Sdwa { .. } => "_sdwa",
            Extension::None if !self.two_forms => "",
            Extension::None if self.operation.src[0] == Ty::N => "",
            Extension::None if long => "_e64",
            Extension::None => "_e32",
            _ if long || self.encoding == Encoding::Vop3p => "_e64_dpp",
            _ if self.encoding == Encoding::Vopc => "",
            _ => "_dpp",
        }
    }

    fn salu_operands(&self) -> Vec<String> {
        if self.operation.has(flag::UNIFORM) {
            return self.vector_operands();
        }
        let explicit = if self.operation.has(flag::ACCUMULATES) { 1 } else { 2 };
        let mut operands = self.texts([&self.dst].into_iter().chain(&self.src[..explicit]));
        if self.operation.name.starts_with("s_sendmsg") {
            operands.push(message(self.isa, self.mods.imm));
        } else if self.operation.name == "s_set_gpr_idx_on" {
            operands.push(indexed_operands(self.mods.imm));
        }
        operands
    }

    fn sopk_operands(&self) -> Vec<String> {
        let imm = self.mods.imm;
        let operand = if self.dst.is_some() { self.dst } else { self.src[0] };
        let register = match operand.place {
            // No constant can be inline here, so none is marked as a literal.
            Place::Literal(value) => {
                constant(&Operand { place: Place::None, ..operand }, value.into(), false)
            }
            _ => self.text(&operand),
        };
        match &*self.operation.name {
            "s_getreg_b32" => vec![register, self.hardware_register()],
            "s_setreg_b32" | "s_setreg_imm32_b32" => vec![self.hardware_register(), register],
            "s_call_b64" => vec![register, imm.to_string()],
            _ => vec![register, format!("{imm:#x}")],
        }
    }

    fn hardware_register(&self) -> String {
        let imm = self.mods.imm;
        let number = imm as u32 & 63;
        let known = look_up(self.isa.hardware_registers, number);
        let name = known.map_or(number.to_string(), |(name, _)| format!("HW_REG_{name}"));
        match (imm >> 6 & 31, (imm >> 11) + 1) {
            (0, 32) => format!("hwreg({name})"),
            (offset, width) => format!("hwreg({name}, {offset}, {width})"),
        }
    }

    fn sopp_operand(&self) -> Option<String> {
        let imm = self.mods.imm;
        Some(match &*self.operation.name {
            "s_waitcnt" => {
                let fields = self
                    .waits()
                    .map(|(_, counter, limit)| ((counter.name, limit), counter.largest));
                counters(fields.collect())
            }
            "s_waitcnt_depctr" => dependency_counters(imm),
            "s_set_gpr_idx_mode" => indexed_operands(imm),
            "s_barrier_wait" => small(imm),
            _ if matches!(
                self.operation.action,
                Action::Wait(Waited::One(_) | Waited::WithLds(_))
            ) =>
            {
                format!("{imm:#x}")
            }
            "s_delay_alu" => delay(imm),
            "s_sendmsg" => message(self.isa, imm),
            "s_clause" | "s_round_mode" | "s_set_inst_prefetch_distance" => {
                format!("{imm:#x}")
            }
            _ if self.operation.src[0] == Ty::N && imm == 0 => return None,
            _ if self.operation.src[0] == Ty::U16 => small(imm),
            _ => imm.to_string(),
        })
    }

    fn vector_operands(&self) -> Vec<String> {
        let operation = self.operation;
        let mut operands = self.texts([&self.dst]);
        if !operation.has(flag::WRITES_EXEC) || self.exec.is_some() {
            operands.extend(self.texts([&self.mask]));
        }
        let hidden_third = operation.has(flag::ACCUMULATES)
            || self.encoding == Encoding::Vopd && operation.src[2] == Ty::Mask;
        let first = operands.len();
        operands.extend(self.texts(&self.src[..if hidden_third { 2 } else { 3 }]));
        for (index, which) in [(1, flag::LITERAL_MIDDLE), (2, flag::LITERAL_LAST)] {
            if let (true, Place::Literal(value)) = (operation.has(which), self.src[index].place) {
                operands[first + index] = format!("{value:#x}");
            }
        }
        operands
    }

    fn vector_modifiers(&self, out: &mut String) -> fmt::Result {
        let mods = &self.mods;
        let sources =
            self.operation.src.iter().filter(|ty| !matches!(ty, Ty::N | Ty::Mask)).count();
        let per_source = |mask: u8| (0..sources).map(move |index| mask >> index & 1);
        let bytes = [&self.dst, &self.src[0]].into_iter().find(|operand| operand.ty == Ty::B8);
        for (name, value) in ["cbsz", "abid", "blgp"].into_iter().zip(mods.broadcasts) {
            if value != 0 {
                write!(out, " {name}:{value}")?;
            }
        }
        if let Some(operand) = bytes {
            if let Part::Byte(byte @ 1..) = operand.part {
                write!(out, " byte_sel:{byte}")?;
            }
        } else if self.encoding == Encoding::Vop3p {
            let mixed = self.operation.has(flag::MIXED);
            let lists = [
                ("op_sel", mods.op_sel, 0),
                ("op_sel_hi", mods.op_sel_hi, u8::from(!mixed)),
                ("neg_lo", mods.neg_lo, 0),
                ("neg_hi", mods.neg_hi, 0),
            ];
            for (name, mask, usual) in lists.into_iter().take(if mixed { 2 } else { 4 }) {
                if per_source(mask).any(|bit| bit != usual) {
                    *out += &bit_list(name, per_source(mask));
                }
            }
        } else if self.operation.has(flag::PERMUTES) && mods.op_sel != 0 {
            *out += &bit_list("op_sel", per_source(mods.op_sel).take(2));
        } else if mods.op_sel != 0 && self.operation.src[2] != Ty::Mask {
            let result = (!self.operation.has(flag::WRITES_EXEC)).then_some(mods.op_sel >> 3);
            *out += &bit_list("op_sel", per_source(mods.op_sel).chain(result));
        }
        if mods.clamp {
            *out += " clamp";
        }
        *out += ["", " mul:2", " mul:4", " div:2"][usize::from(mods.omod)];
        match mods.extension {
            Extension::None => {}
            Extension::Sdwa { unused } => {
                if self.dst.is_some() {
                    let unused = ["PAD", "SEXT", "PRESERVE"][usize::from(unused)];
                    let part = part_name(self.dst.part);
                    write!(out, " dst_sel:{part} dst_unused:UNUSED_{unused}")?;
                }
                for (index, source) in self.src[..sources.min(2)].iter().enumerate() {
                    write!(out, " src{index}_sel:{}", part_name(source.part))?;
                }
            }
            Extension::Dpp8 { selects, fetch_inactive } => {
                *out += &bit_list("dpp8", (0..8).map(|lane| (selects >> (3 * lane) & 7) as u8));
                *out += if fetch_inactive { " fi:1" } else { "" };
            }
            Extension::Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive } => {
                *out += &dpp_control(self.isa, control);
                write!(out, " row_mask:{row_mask:#x} bank_mask:{bank_mask:#x}")?;
                *out += if bound_ctrl { " bound_ctrl:1" } else { "" };
                *out += if fetch_inactive { " fi:1" } else { "" };
            }
        }
        Ok(())
    }

    fn memory_operands(&self, out: &mut String) -> Result<Vec<String>, fmt::Error> {
        let mods = &self.mods;
        let [address, data, base, scalar_offset] = &self.src;
        let mut operands = self.texts([&self.dst]);
        let mut offset = (mods.imm != 0).then(|| format!(" offset:{}", mods.imm));
        match self.encoding {
            Encoding::Smem if base.is_some() => {
                let sign = if mods.imm < 0 { "-" } else { "" };
                let hex = format!("{sign}{:#x}", mods.imm.abs());
                operands.extend(self.texts([base, scalar_offset]));
                let is_written =
                    mods.imm != 0 || mods.has_both_offsets || self.isa.memory.spells_zero_offset;
                offset = is_written.then(|| format!(" offset:{hex}"));
                if !scalar_offset.is_some() {
                    offset = None;
                    operands.push(hex);
                } else if scalar_offset.place == Place::Scalar(scalar::NULL)
                    && offset.take().is_some()
                {
                    operands[2] = hex;
                }
            }
            Encoding::Ds => {
                operands.extend(self.texts(&self.src));
                if let Action::Memory(Access::Pair { .. }) = self.operation.action {
                    let both = [mods.imm & 255, mods.imm >> 8].into_iter().enumerate();
                    let used = both.filter(|(_, offset)| *offset != 0);
                    offset = Some(used.map(|(i, offset)| format!(" offset{i}:{offset}")).collect());
                } else if self.operation.name == "ds_swizzle_b32" {
                    offset = offset.map(|_| format!(" offset:{}", swizzle(mods.imm)));
                }
            }
            Encoding::Mubuf if base.is_some() => {
                operands = self.texts([if data.is_some() { data } else { &self.dst }]);
                operands.extend([address, base, scalar_offset].map(|operand| self.text(operand)));
            }
            Encoding::Flat | Encoding::Global | Encoding::Scratch
                if matches!(self.operation.action, Action::Memory(_)) =>
            {
                operands.push(self.text(address));
                operands.extend(self.texts([data]));
                if self.encoding != Encoding::Flat {
                    operands.push(self.text(&self.src[slot::BASE]));
                }
            }
            _ => {}
        }
        let words = [
            (mods.idxen, " idxen"),
            (mods.offen, " offen"),
            (true, &offset.unwrap_or_default()),
            (true, &(self.isa.memory.spell_controls)(self)),
        ];
        words.iter().filter(|word| word.0).try_for_each(|word| out.write_str(word.1))?;
        Ok(operands)
    }
}
