//! Vector arithmetic: the pipeline around a formula, and the instructions that cross lanes.

use super::{Lowering, Value, scalar_destination};
use crate::isa::FaultKind;
use crate::isa::exec::control;
use crate::isa::exec::cross_lane::{self, SHUFFLE, shuffle};
use crate::isa::exec::float::{Environment, mode};
use crate::isa::exec::matrix::option;
use crate::isa::exec::modifiers::{MOVE, REPACK};
use crate::isa::inst::{Encoding, Extension, Inst, Operand, Part, Place, Ty, scalar};
use crate::isa::operations::{Action, flag};
use crate::isa::wave::{Handler, STAGED_ROWS, hidden, vgpr_row};

/// The lane of a row that DPP16 reads, which may lie outside it.
fn dpp_source(control: i32, lane: i32) -> i32 {
    let n = control & 15;
    match control >> 4 {
        0..=15 => lane & !3 | control >> (lane % 4 * 2) & 3,
        0x10 => lane + n,
        0x11 => lane - n,
        0x12 => (lane - n) & 15,
        0x14 => lane ^ 15 >> n,
        0x15 => n,
        _ => lane ^ n,
    }
}

/// One dword of an operand of two, given its stored value.
fn dword_of(operand: &Operand, value: Value, dword: u8) -> Value {
    match operand.constant() {
        Some(constant) => Value::constant((constant >> (32 * dword)) as u32),
        None => Value::row(value.at + u16::from(dword)),
    }
}

/// Whether DPP reads from outside a lane's own row of 16.
fn crosses_rows(extension: Extension) -> bool {
    matches!(extension, Extension::Dpp16 { control: 0x130..=0x13f | 0x142 | 0x143, .. })
}

impl Lowering {
    /// A vector formula on scalars. It runs in one lane, and a comparison's mask is then SCC.
    pub(super) fn uniform(&mut self, inst: &Inst) {
        let mut inst = inst.clone();
        inst.dst.part = Part::Dword;
        if inst.operation.has(flag::HIGH_SOURCE) {
            inst.src[0].part = Part::Word(1);
        }
        self.exec = hidden::FIRST_LANE;
        self.compute(&inst, scalar::SCC, false);
        if inst.dst.is_some() {
            let dst = scalar_destination(&inst.dst).into();
            self.emit(cross_lane::read_lane, dst, &[Value::row(STAGED_ROWS)]);
        }
    }

    pub(super) fn vector(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        let action = inst.operation.action;
        let needs_register = match action {
            Action::Alu { .. } | Action::Compare { .. } | Action::MovePair => 0,
            Action::Rows(_, [from_register, _]) if inst.src[1].ty == Ty::N => {
                from_register as usize
            }
            Action::Rows(..) => 0,
            Action::PermuteRows { .. } if !inst.src[2].is_some() => 2,
            Action::OneLane(_) => usize::from(inst.dst.ty == Ty::Sgpr),
            Action::Matrix(..) => 2,
            _ => 1,
        };
        if inst.src[..needs_register].iter().any(|source| source.vgprs().is_empty()) {
            return Err(FaultKind::UnknownInstruction);
        }
        match action {
            _ if self.mode & mode::INDEXING != 0 && inst.is_valu() => self.indexed(inst)?,
            Action::Crossbar(handler) if inst.operation.has(flag::WHOLE_WAVE) => {
                let sources = inst.src.map(|source| self.raw(&source));
                self.emit(handler, self.row(&inst.dst), &sources).k[0] = inst.mods.imm as u64;
            }
            Action::OneLane(handler) => {
                let to_scalar = inst.dst.ty == Ty::Sgpr;
                let dst = if to_scalar {
                    scalar_destination(&inst.dst).into()
                } else {
                    self.row(&inst.dst)
                };
                self.emit(handler, dst, &inst.src.map(|source| self.raw(&source)));
            }
            Action::Matrix(handler, _) => self.matrix(inst, handler),
            Action::SwapHalves if self.target.wave64 => {
                let source = inst.src[0].vgprs().start;
                self.exec = hidden::ONES;
                let halves = [1, 0].map(|half| self.copy(Value::row(vgpr_row(source, half))));
                for (value, half) in halves.into_iter().zip(0..) {
                    self.begin_half(half);
                    self.emit(MOVE, self.row(&inst.dst), &[value]);
                }
            }
            Action::SwapHalves => {}
            _ => self.both_halves(inst),
        }
        Ok(())
    }

    /// After `s_set_gpr_idx_on`, M0 says which operands' numbers it is added to.
    fn indexed(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        if inst.operation.name != "v_mov_b32" || inst.mods.extension != Extension::None {
            return Err(FaultKind::NotModelled("VGPR indexing on anything but v_mov_b32"));
        }
        for half in self.halves() {
            self.begin_half(half);
            self.emit(cross_lane::move_indexed, self.row(&inst.dst), &[self.raw(&inst.src[0])]);
        }
        Ok(())
    }

    fn both_halves(&mut self, inst: &Inst) {
        if crosses_rows(inst.mods.extension) {
            self.emit(cross_lane::shift_wave, STAGED_ROWS, &[self.raw(&inst.src[0])]).mask =
                hidden::DPP_EXEC;
        }
        // The second half must not see the mask that the first writes.
        let staged = self.target.wave64 && inst.mask.is_some();
        let mask = scalar_destination(&inst.mask);
        for half in self.halves() {
            self.begin_half(half);
            let (dst, sources) = (self.row(&inst.dst), inst.src.map(|source| self.raw(&source)));
            match inst.operation.action {
                Action::Rows(handler, constants) => self.emit(handler, dst, &sources).k = constants,
                Action::Crossbar(handler) => {
                    self.emit(handler, dst, &sources).k[0] = inst.mods.imm as u64
                }
                Action::PermuteRows { across } => {
                    let options =
                        u16::from(inst.mods.op_sel & 3) | if across { shuffle::CROSS } else { 0 };
                    let options =
                        options | if inst.src[2].is_some() { 0 } else { shuffle::BY_LANE };
                    let moved =
                        self.shuffle(sources[0], options, [sources[1], sources[2]], u64::MAX);
                    self.emit(MOVE, dst, &[moved]);
                }
                Action::MovePair => {
                    let values = [0, 1].map(|index| {
                        let dword = inst.mods.op_sel >> index & 1;
                        self.copy(dword_of(&inst.src[index], sources[index], dword))
                    });
                    for (value, row) in values.into_iter().zip(dst..) {
                        self.emit(MOVE, row, &[value]);
                    }
                }
                Action::Swap => {
                    let sides = [&inst.src[0], &inst.dst];
                    let values = sides.map(|side| {
                        let value = self.read(inst, side, self.raw(side));
                        self.copy(value)
                    });
                    self.write(inst, sides[0], values[1]);
                    self.write(inst, sides[1], values[0]);
                }
                _ => match &inst.dual {
                    Some(second) => self.dual(inst, second),
                    None => {
                        _ = self.compute(
                            inst,
                            if staged { hidden::MASK_OUT + half } else { mask },
                            false,
                        )
                    }
                },
            }
        }
        if staged {
            for mask in [mask].into_iter().chain(inst.exec.is_some().then_some(scalar::EXEC)) {
                self.emit(control::move_pair, mask.into(), &[Value::row(hidden::MASK_OUT.into())]);
            }
        }
    }

    /// Each of a pair reads the registers as they were before either.
    fn dual(&mut self, x: &Inst, y: &Inst) {
        let overwrites = y.src.iter().any(|source| source.place == x.dst.place);
        let deferred = self.compute(x, hidden::SINK, overwrites);
        self.compute(y, hidden::SINK, false);
        if let Some(result) = deferred {
            self.write(x, &x.dst, result);
        }
    }

    /// Emits a shuffle, after which only the lanes that it enables take part.
    fn shuffle(&mut self, value: Value, options: u16, selects: [Value; 2], lanes: u64) -> Value {
        let row = self.temporary(1);
        let op = self.emit(SHUFFLE, row, &[value, Value::row(options), selects[0], selects[1]]);
        (op.mask, op.k[1]) = (hidden::DPP_EXEC, lanes);
        self.exec = hidden::DPP_EXEC;
        Value::row(row)
    }

    fn dpp(&mut self, extension: Extension, value: Value) -> Value {
        let (sources, rows, banks, bound_control, fetch_inactive) = match extension {
            Extension::None | Extension::Sdwa { .. } => return value,
            _ if crosses_rows(extension) => {
                self.exec = hidden::DPP_EXEC + self.half;
                return Value::row(STAGED_ROWS + u16::from(self.half));
            }
            Extension::Dpp8 { selects, fetch_inactive } => {
                let source = |lane| (lane & 8 | selects as usize >> (lane % 8 * 3) & 7) as i32;
                (std::array::from_fn::<_, 16, _>(source), 15, 15, true, fetch_inactive)
            }
            Extension::Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive } => {
                let sources = std::array::from_fn(|lane| dpp_source(control.into(), lane as i32));
                (sources, row_mask >> (2 * self.half), bank_mask, bound_ctrl, fetch_inactive)
            }
        };
        let selects = sources.iter().rev().fold(0, |all, source| all << 4 | (source & 15) as u64);
        let lanes = (0..32).fold(0, |lanes, lane| {
            let in_range = (0..16).contains(&sources[lane % 16]);
            let enabled = rows >> (lane / 16) & banks >> (lane % 16 / 4) & 1;
            lanes | (u64::from(in_range) | u64::from(enabled) << 32) << lane
        });
        let options = (shuffle::FETCH_INACTIVE * u16::from(fetch_inactive))
            | (shuffle::BOUND_CONTROL * u16::from(bound_control));
        self.shuffle(
            value,
            options,
            [selects as u32, (selects >> 32) as u32].map(Value::constant),
            lanes,
        )
    }

    /// What MXCSR must hold for a formula, if it matters.
    fn environment_of(&self, inst: &Inst) -> Option<Environment> {
        let operation = inst.operation;
        let input = operation.types().find(|ty| ty.is_float())?;
        if operation.has(flag::TRANS) {
            return Some(Environment::DEFAULT);
        }
        let double = matches!(operation.dst, Ty::F16 | Ty::PkF16)
            || operation.types().any(|ty| ty == Ty::F64);
        let rounding =
            if operation.has(flag::NEAREST) { 0 } else { self.mode >> if double { 2 } else { 0 } };
        // Halves are flushed as they are converted.
        let kept = |ty: Ty| match ty.component().unwrap_or(ty) {
            ty @ (Ty::F32 | Ty::F64) => self.denormals(ty),
            _ => 3,
        };
        Some(Environment::new(rounding, kept(input) & 1 | kept(operation.dst) & 2))
    }

    /// Runs a formula for one half of the wave. If `defer`, the result is returned, not written.
    fn compute(&mut self, inst: &Inst, mask: u8, defer: bool) -> Option<Value> {
        let (operation, mods) = (inst.operation, &inst.mods);
        let kernel = match operation.action {
            Action::Alu { saturating: Some(kernel), .. } if mods.clamp => kernel,
            Action::Alu { kernel, .. } | Action::Compare { kernel } => kernel,
            _ => return None,
        };
        if let Some(environment) = self.environment_of(inst) {
            self.require(environment);
        }
        let mut stored = inst.src.map(|source| self.stored(inst, &source));
        let (unmoved, exec) = (stored[0], self.exec);
        stored[0] = self.dpp(mods.extension, unmoved);
        if inst.src[0].dwords == 2 && stored[0].at != unmoved.at {
            // The upper dword lands in the row after the lower.
            self.exec = exec;
            self.dpp(mods.extension, Value::row(unmoved.at + 1));
        }
        let first = if operation.has(flag::SIGNS) { mods.neg_lo.into() } else { self.mode };
        let constants = [first, self.target.options.seed].map(u64::from);

        if let Some(ty) = inst.dst.ty.component() {
            let results =
                [(mods.op_sel, mods.neg_lo), (mods.op_sel_hi, mods.neg_hi)].map(|(high, neg)| {
                    let sources: [_; 3] = std::array::from_fn(|index| {
                        let source = inst.src[index];
                        let ty = source.ty.component().unwrap_or(Ty::N);
                        let (part, neg) = (Part::Word(high >> index & 1), neg >> index & 1 != 0);
                        let (part, value) = match ty {
                            Ty::F32 => {
                                (Part::Dword, dword_of(&source, stored[index], high >> index & 1))
                            }
                            _ => (part, stored[index]),
                        };
                        self.read(inst, &Operand { ty, part, neg, ..source }, value)
                    });
                    let row = self.temporary(1);
                    self.emit(kernel, row, &sources).k = constants;
                    Value::row(row)
                });
            for (result, half) in results.into_iter().zip(0..) {
                let (place, part) = match ty {
                    Ty::F32 => (Place::Vgpr(inst.dst.vgprs().start + u16::from(half)), Part::Dword),
                    _ => (inst.dst.place, Part::Word(half)),
                };
                self.write(inst, &Operand { place, ty, part, dwords: 1, ..inst.dst }, result);
            }
            return None;
        }

        let sources: [_; 4] =
            std::array::from_fn(|index| self.whole_source(inst, index, stored[index]));
        let direct = !defer && (!inst.dst.is_some() || self.is_plain(inst, &inst.dst));
        if !direct && !defer && operation.has(flag::COPIES) && !mods.clamp && mods.omod == 0 {
            self.write(inst, &inst.dst, sources[0]);
            return None;
        }
        let row = if direct { self.row(&inst.dst) } else { self.temporary(inst.dst.dwords) };
        let op = self.emit(kernel, row, &sources);
        (op.mask, op.k) = (mask, constants);
        if !direct && !defer {
            self.write(inst, &inst.dst, Value::row(row));
        }
        defer.then_some(Value::row(row))
    }

    /// A source as it is stored. Where `op_sel` cannot repeat an inline half, some families do.
    fn stored(&self, inst: &Inst, source: &Operand) -> Value {
        let value = self.raw(source);
        let repeats = match source.ty {
            Ty::F16x2 | Ty::PkF16 => inst.encoding != Encoding::Vop3p,
            ty => ty == Ty::Bf16x2,
        };
        match source.place {
            Place::Inline(_) if repeats && inst.isa.repeats_inline_halves => {
                Value::constant((value.constant & 0xffff) * 0x1_0001)
            }
            _ => value,
        }
    }

    /// A source of an instruction that is not packed, though a dot product's sources are.
    fn whole_source(&mut self, inst: &Inst, index: usize, value: Value) -> Value {
        let (mods, source) = (&inst.mods, inst.src[index]);
        if inst.encoding != Encoding::Vop3p || inst.operation.has(flag::MIXED) {
            return self.read(inst, &source, value);
        }
        let bit = |mask: u8| u64::from(mask >> index & 1);
        let shifts = bit(mods.op_sel) << 4 | bit(mods.op_sel_hi) << 12;
        let flips = bit(mods.neg_lo) << 15 | bit(mods.neg_hi) << 31;
        match source.ty {
            Ty::F16x2 | Ty::Bf16x2 | Ty::PkI16 if shifts != 16 << 8 || flips != 0 => {
                let row = self.temporary(1);
                self.emit(REPACK, row, &[value]).k = [shifts, flips];
                Value::row(row)
            }
            Ty::F32 => {
                let (neg, abs) = (bit(mods.neg_lo) != 0, bit(mods.neg_hi) != 0);
                self.read(inst, &Operand { neg, abs, ..source }, value)
            }
            _ => value,
        }
    }

    fn matrix(&mut self, inst: &Inst, handler: Handler) {
        self.require(Environment::DEFAULT);
        let (mods, short) = (&inst.mods, inst.operation.has(flag::SHORT_RESULT));
        let mut sources = inst.src.map(|source| self.raw(&source));
        if inst.src[2].vgprs().is_empty() {
            if short {
                let brain = inst.operation.name.ends_with("bf16");
                let half = Operand { ty: if brain { Ty::Bf16 } else { Ty::F16 }, ..inst.src[2] };
                sources[2].constant = (self.raw(&half).constant & 0xffff) * 0x1_0001;
            }
            self.exec = hidden::ONES;
            let upper = dword_of(&inst.src[2], sources[2], 1);
            sources[2] = self.copy(sources[2]);
            if inst.src[2].ty.is_64_bit() {
                self.copy(upper);
            }
        }
        let options = u64::from(mods.neg_lo) << option::NEG_LO
            | u64::from(mods.neg_hi) << option::NEG_HI
            | u64::from(mods.op_sel >> 2) << option::HIGH
            | u64::from(mods.clamp) << option::CLAMP;
        self.emit(handler, self.row(&inst.dst), &sources).k[0] = options;
    }
}
