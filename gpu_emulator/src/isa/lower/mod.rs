//! Instructions to micro-operations: all that can be settled before a wave runs is settled here.

mod memory;
mod operands;
mod vector;

use super::exec::control;
use super::exec::float::{Environment, mode};
use super::inst::{Encoding, FIRST_AGPR, Inst, Operand, Place, Ty, scalar};
use super::judge::Traffic;
use super::memory::ordering;
use super::operations::{Action, flag};
use super::wave::{Handler, Op, STAGED_ROWS, UNIFORM, hidden, vgpr_row};
use super::{Config, FaultKind, InstructionSet, Options};

/// All that lowered code depends on, apart from its address and the MODE register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    pub isa: &'static InstructionSet,
    pub wave64: bool,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub options: Options,
}

impl From<&Config> for Target {
    fn from(config: &Config) -> Target {
        let &Config { isa, vgprs, agprs, sgprs, options, .. } = config;
        Target { isa, wave64: config.wave_size == 64, vgprs, agprs, sgprs, options }
    }
}

impl Target {
    /// Checks an operand against what the kernel declares.
    fn has_registers(&self, operand: &Operand) -> Result<(), FaultKind> {
        let end = |first: u16| u32::from(first) + u32::from(operand.dwords);
        match operand.place {
            Place::Vgpr(first @ ..FIRST_AGPR) if end(first) > self.vgprs => {
                Err(FaultKind::RegisterOutOfRange {
                    register: end(first) - 1,
                    declared: self.vgprs,
                })
            }
            Place::Vgpr(first @ FIRST_AGPR..) if end(first - FIRST_AGPR) > self.agprs => {
                Err(FaultKind::Hazard(
                    "an accumulation register is past those that the kernel declares",
                ))
            }
            Place::Scalar(first @ ..scalar::VCC) if end(first.into()) > self.sgprs => {
                Err(FaultKind::Hazard("an SGPR is past those that the kernel declares"))
            }
            _ => Ok(()),
        }
    }
}

/// What a wave does after the last instruction of a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Continue,
    /// Lets the other waves have their turn.
    Yield,
    Barrier,
    Sleep,
    End,
}

/// A vector source: a row, or a place in the scalar file or'ed with a constant.
#[derive(Clone, Copy)]
struct Value {
    at: u16,
    constant: u32,
}

impl Value {
    const ZERO: Value = Value::constant(0);

    const fn row(at: u16) -> Value {
        Value { at, constant: 0 }
    }

    const fn constant(constant: u32) -> Value {
        Value { at: UNIFORM | hidden::ZERO as u16, constant }
    }

    const fn scalar(index: u8) -> Value {
        Value { at: UNIFORM | index as u16, constant: 0 }
    }
}

/// Where a scalar operand is read from. Anything else reads as zero.
fn scalar_source(operand: &Operand) -> u8 {
    match operand.place {
        Place::Scalar(n @ scalar::SHARED_BASE..=scalar::PRIVATE_LIMIT) => {
            hidden::APERTURES + 2 * (n - scalar::SHARED_BASE)
        }
        Place::Scalar(n) if n != scalar::NULL => n,
        _ => hidden::ZERO,
    }
}

fn scalar_destination(operand: &Operand) -> u8 {
    match operand.place {
        Place::Scalar(n) if n != scalar::NULL => n,
        _ => hidden::SINK,
    }
}

/// The work-group's barrier has the number -1.
fn is_group_barrier(inst: &Inst) -> bool {
    inst.src[0].constant().map_or(inst.mods.imm as u16, |number| number as u16) == u16::MAX
}

/// Lowers the instructions of one block.
pub struct Lowering {
    target: Target,
    mode: u32,
    /// What the operations so far leave in MXCSR.
    environment: Environment,
    ops: Vec<Op>,
    /// The position of the instruction in the block.
    at: u8,
    /// The half of the wave, the scalar that holds its lanes, and the temporary rows in use.
    half: u8,
    exec: u8,
    temporaries: u16,
}

impl Lowering {
    pub fn new(target: Target, mode: u32) -> Lowering {
        let (environment, exec) = (Environment::DEFAULT, scalar::EXEC);
        Lowering {
            target,
            mode: mode | target.isa.fixed_mode,
            environment,
            ops: Vec::new(),
            at: 0,
            half: 0,
            exec,
            temporaries: 0,
        }
    }

    pub fn finish(mut self) -> Vec<Op> {
        self.require(Environment::DEFAULT);
        self.ops
    }

    /// Adds the instruction that ends at `next`, and tells whether it ends the block.
    pub fn add(&mut self, inst: &Inst, at: u8, next: u64) -> Result<Option<Exit>, FaultKind> {
        self.at = at;
        self.begin_half(0);
        inst.reads().chain(inst.writes()).try_for_each(|it| self.target.has_registers(it))?;
        let imm = inst.mods.imm as u64;
        let jump = next.wrapping_add_signed(4 * i64::from(imm as i16));
        match inst.operation.action {
            Action::Nothing | Action::WaitForAlu => {}
            Action::Scalar(handler) => _ = self.scalar(handler, inst),
            Action::Branch { on, if_zero } => {
                let handler =
                    if if_zero { control::branch::<true> } else { control::branch::<false> };
                let bits = if self.target.wave64 && on != scalar::SCC { 64 } else { 32 };
                self.emit(handler, 0, &[Value::scalar(on)]).k = [jump, u64::MAX >> (64 - bits)];
                return Ok(Some(Exit::Continue));
            }
            Action::Call => {
                let op = self.scalar(control::call, inst);
                if inst.encoding == Encoding::Sopk {
                    op.k[0] = jump;
                }
                return Ok(Some(Exit::Continue));
            }
            Action::GetPc => self.scalar(control::move_pair, inst).k[0] = next,
            Action::End => return Ok(Some(Exit::End)),
            Action::Barrier => return Ok(Some(Exit::Barrier)),
            Action::Signal | Action::AwaitSignals if !is_group_barrier(inst) => {
                return Err(FaultKind::NotModelled("any barrier but the work-group's"));
            }
            Action::Signal => {
                let first =
                    if inst.operation.has(flag::WRITES_MASK) { scalar::SCC } else { hidden::SINK };
                self.emit(control::signal, first.into(), &[]);
            }
            Action::AwaitSignals => {
                self.emit(control::check_signalled, 0, &[]);
                return Ok(Some(Exit::Barrier));
            }
            Action::Sleep => return Ok(Some(Exit::Sleep)),
            Action::Trap => {
                self.emit(control::trap, 0, &[]).k[0] = imm;
                return Ok(Some(Exit::End));
            }
            Action::Illegal => {
                return Err(FaultKind::Hazard("this instruction stops the wave for good"));
            }
            Action::Message => {
                self.scalar(control::message, inst).k = [imm, inst.dst.dwords.into()]
            }
            Action::SetRegister => {
                self.scalar(control::set_register, inst);
                return Ok(Some(Exit::Continue));
            }
            Action::SetMode(first) => self.set_mode(15 << first, (imm as u32) << first),
            Action::Indexing { enables, handler } => {
                if let Some(handler) = handler {
                    let op = self.scalar(handler, inst);
                    op.k[1] = imm;
                }
                if let Some(enables) = enables {
                    self.set_mode(mode::INDEXING, if enables { u32::MAX } else { 0 });
                }
            }
            Action::Wait(_) if scalar_source(&inst.src[0]) != hidden::ZERO => {
                return Err(FaultKind::NotModelled("a wait whose count is in a register"));
            }
            Action::Wait(_) => {
                let mut limited =
                    inst.waits().filter(|&(_, counter, limit)| limit < counter.largest);
                if limited.any(|(_, counter, _)| counter.counts.contains(&Traffic::Store)) {
                    self.emit(ordering::wait_for_stores, 0, &[]);
                }
            }
            Action::Invalidate(cache) => self.invalidate(cache),
            Action::InvalidateScope => inst.bypass.caches().for_each(|it| self.invalidate(it)),
            Action::ScalarLoad => self.scalar_load(inst),
            Action::Memory(_) | Action::Append(_) | Action::Image(_) => {
                self.memory(inst);
                // Which counter a flat load uses is known only once it has run.
                let flat_load = inst.encoding == Encoding::Flat && inst.dst.is_some();
                return Ok(flat_load.then_some(Exit::Continue));
            }
            _ if inst.operation.has(flag::UNIFORM) => self.uniform(inst),
            _ => self.vector(inst)?,
        }
        Ok(None)
    }

    fn emit(&mut self, run: Handler, dst: u16, sources: &[Value]) -> &mut Op {
        let source = |index: usize| sources.get(index).copied().unwrap_or(Value::ZERO);
        self.ops.push_mut(Op {
            run,
            dst,
            src: std::array::from_fn(|index| source(index).at),
            constants: std::array::from_fn(|index| source(index).constant),
            exec: self.exec,
            mask: hidden::SINK,
            half: self.half,
            at: self.at,
            k: [0; 2],
        })
    }

    fn scalar(&mut self, handler: Handler, inst: &Inst) -> &mut Op {
        let sources = [0, 1].map(|index| Value::row(scalar_source(&inst.src[index]).into()));
        let op = self.emit(handler, scalar_destination(&inst.dst).into(), &sources);
        op.k = [0, 1].map(|index| inst.src[index].constant().unwrap_or(0));
        op
    }

    fn set_mode(&mut self, bits: u32, value: u32) {
        self.mode = self.mode & !bits | value & bits;
        let stored = self.mode & !self.target.isa.fixed_mode;
        self.emit(control::set_mode, 0, &[]).k[0] = stored.into();
    }

    /// Makes the following operations run in this floating-point environment.
    fn require(&mut self, environment: Environment) {
        if std::mem::replace(&mut self.environment, environment) != environment {
            self.emit(control::set_environment, 0, &[]).k[0] = environment.0.into();
        }
    }

    /// The denormal field of the MODE register that governs a type.
    fn denormals(&self, ty: Ty) -> u32 {
        self.mode >> if ty == Ty::F32 { 4 } else { 6 } & 3
    }

    fn halves(&self) -> std::ops::Range<u8> {
        0..1 + u8::from(self.target.wave64)
    }

    fn begin_half(&mut self, half: u8) {
        (self.half, self.exec, self.temporaries) = (half, scalar::EXEC + half, 0);
    }

    /// The first of `count` rows that are free until the next half begins.
    fn temporary(&mut self, count: u8) -> u16 {
        let first = self.temporaries;
        self.temporaries += u16::from(count);
        assert!(self.temporaries <= STAGED_ROWS);
        first
    }

    /// The first row of a VGPR operand; for any other, a staged one.
    fn row(&self, operand: &Operand) -> u16 {
        match operand.place {
            Place::Vgpr(register) => vgpr_row(register, self.half),
            _ => STAGED_ROWS,
        }
    }
}
