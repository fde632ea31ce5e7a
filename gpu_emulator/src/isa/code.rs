//! Remembers lowered code, and the judge's verdicts on it.
//!
//! A [`Block`] is a straight run of instructions. A [`Visit`] is a block as reached with one
//! [`History`], and points at the visits that have followed it, so a wave on a trodden path takes no
//! lock and checks nothing.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::decode::decode;
use super::exec::simd;
use super::inst::{Encoding, Inst};
use super::judge::History;
use super::lower::{Exit, Lowering, Target};
use super::timing::Plan;
use super::wave::{Op, Shared, Wave};
use super::{Counts, Fault, FaultKind, Host, InstructionSet};

const MAX_INSTRUCTIONS: usize = 250;
/// The longest instruction.
const MAX_BYTES: u64 = 20;
/// Paths multiply where branches skip loads. Further visits to a block are judged afresh each time.
const MAX_VISITS: usize = 512;

/// What a block depends on in the wave that reaches it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Start {
    pc: u64,
    mode: u32,
    leaves_barrier: bool,
}

impl Start {
    #[inline(always)]
    fn of(&Wave { pc, mode, leaves_barrier, .. }: &Wave) -> Start {
        Start { pc, mode, leaves_barrier }
    }
}

#[derive(Default)]
pub struct Block {
    start: u64,
    pub end: u64,
    pub insts: Vec<Inst>,
    pub ops: Vec<Op>,
    pub counts: Counts,
    pub exit: Exit,
    /// Made when an observed group first runs it.
    pub plan: OnceLock<Plan>,
}

impl Block {
    /// An instruction that cannot run ends the block, and faults only once it is the first.
    fn new(target: Target, wave: &Wave, host: &dyn Host) -> Result<Block, Fault> {
        let mut block = Block { start: wave.pc, end: wave.pc, ..Block::default() };
        let mut lowering = Lowering::new(target, wave.mode);
        while block.insts.len() < MAX_INSTRUCTIONS {
            match block.extend(target, &mut lowering, host) {
                Ok(None) if wave.leaves_barrier && block.has_read_lds() => block.exit = Exit::Yield,
                Ok(None) => continue,
                Ok(Some(exit)) => block.exit = exit,
                Err(_) if !block.insts.is_empty() => {}
                Err((kind, instruction)) => {
                    return Err(Fault { kind, pc: wave.pc, wave: wave.index, instruction });
                }
            }
            break;
        }
        block.ops = lowering.finish();
        Ok(block)
    }

    fn has_read_lds(&self) -> bool {
        self.insts.last().is_some_and(|inst| inst.encoding == Encoding::Ds && inst.dst.is_some())
    }

    fn extend(
        &mut self,
        target: Target,
        lowering: &mut Lowering,
        host: &dyn Host,
    ) -> Result<Option<Exit>, (FaultKind, String)> {
        let address = self.end;
        let unread = |kind| (kind, "(an instruction fetch)".into());
        if !simd::supported() {
            return Err(unread(FaultKind::NotModelled("a GPU on a CPU without AVX2")));
        }
        let region = host
            .region(address)
            .ok_or_else(|| unread(FaultKind::Unmapped { address, write: false }))?;
        let offset = address - region.base;
        let len = MAX_BYTES.min(region.len - offset);
        // SAFETY: the region holds those bytes, and the host keeps it readable.
        let code =
            unsafe { std::slice::from_raw_parts(region.host.add(offset as usize), len as usize) };
        let inst = decode(target.isa, target.wave64, code).map_err(|kind| {
            let words = code
                .as_chunks()
                .0
                .iter()
                .take(2)
                .map(|&word| format!("{:#010x}", u32::from_le_bytes(word)));
            (kind, format!(".long {}", words.collect::<Vec<_>>().join(", ")))
        })?;
        let next = address + u64::from(inst.len);
        let exit = lowering
            .add(&inst, self.insts.len() as u8, next)
            .map_err(|kind| (kind, inst.to_string()))?;
        self.end = next;
        self.counts[inst.class()] += 1;
        self.counts.dual_issue += u64::from(inst.dual.is_some());
        self.counts.matrix_passes += inst.matrix_passes().map_or(0, u64::from);
        self.insts.push(inst);
        Ok(exit)
    }

    /// Runs some of its micro-operations.
    #[inline(always)]
    pub fn run(
        &self,
        ops: Range<usize>,
        wave: &mut Wave,
        shared: &mut Shared,
    ) -> Result<(), Fault> {
        for op in &self.ops[ops] {
            // SAFETY: a block exists only if the CPU has the features that handlers use.
            if let Err(kind) = unsafe { (op.run)(wave, shared, op) } {
                return Err(self.fault(op.at.into(), wave, *kind));
            }
        }
        Ok(())
    }

    /// A fault at one of its instructions.
    fn fault(&self, at: usize, wave: &Wave, kind: FaultKind) -> Fault {
        let pc = self.start + self.insts[..at].iter().map(|inst| u64::from(inst.len)).sum::<u64>();
        Fault { kind, pc, wave: wave.index, instruction: self.insts[at].to_string() }
    }
}

pub struct Visit {
    start: Start,
    block: Arc<Block>,
    after: History,
    /// Null, or visits that the same [`CodeCache`] owns.
    next: [AtomicPtr<Visit>; 4],
}

impl Visit {
    /// The visit before a kernel's first block.
    pub fn origin(isa: &InstructionSet) -> Visit {
        let (start, block, next) = Default::default();
        Visit { start, block, after: History::new(isa), next }
    }
}

struct Visits {
    block: Arc<Block>,
    by_history: FxHashMap<History, Arc<Visit>>,
}

/// Decoded code, shared by all work-groups of a GPU. Nothing is ever removed from it.
#[derive(Default)]
pub struct CodeCache {
    blocks: Mutex<FxHashMap<(Target, Start), Visits>>,
}

impl CodeCache {
    /// The visit that a wave makes after `last`, and whether the cache keeps it.
    fn visit(
        &self,
        last: &Visit,
        target: Target,
        wave: &Wave,
        host: &dyn Host,
    ) -> Result<(Arc<Visit>, bool), Fault> {
        let mut before = Cow::Borrowed(&last.after);
        let is_flat_load = |inst: &&Inst| inst.encoding == Encoding::Flat && inst.dst.is_some();
        if let Some(load) = last.block.insts.last().filter(is_flat_load) {
            before.to_mut().resolve_flat_load(load, wave.reached);
        }
        let mut blocks = self.blocks.lock();
        let Visits { block, by_history } = match blocks.entry((target, Start::of(wave))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let block = Arc::new(Block::new(target, wave, host)?);
                entry.insert(Visits { block, by_history: FxHashMap::default() })
            }
        };
        if let Some(visit) = by_history.get(&*before) {
            return Ok((visit.clone(), true));
        }
        let mut after = History::clone(&before);
        for (at, inst) in block.insts.iter().enumerate() {
            after.admit(inst).map_err(|kind| block.fault(at, wave, kind))?;
        }
        let next = Default::default();
        let visit = Arc::new(Visit { start: Start::of(wave), block: block.clone(), after, next });
        let kept = by_history.len() < MAX_VISITS;
        if kept {
            by_history.insert(before.into_owned(), visit.clone());
        }
        Ok((visit, kept))
    }
}

/// A wave's latest visit.
pub struct Cursor {
    visit: NonNull<Visit>,
    /// Keeps alive a visit that the cache does not.
    owned: Option<Arc<Visit>>,
}

// SAFETY: it is a shared reference to a `Visit`, which is `Sync`.
unsafe impl Send for Cursor {}

impl Cursor {
    /// A cursor before a kernel's first block. `origin` remembers the way there.
    pub fn new(origin: &Arc<Visit>) -> Cursor {
        Cursor { visit: NonNull::from(&**origin), owned: Some(origin.clone()) }
    }

    /// Moves on to the block at the wave's program counter.
    ///
    /// # Safety
    ///
    /// This cursor and its origin have only ever been used with `code`.
    #[inline(always)]
    pub unsafe fn advance<'a>(
        &mut self,
        code: &'a CodeCache,
        target: Target,
        wave: &mut Wave,
        host: &dyn Host,
    ) -> Result<&'a Block, Fault> {
        // SAFETY: the visit is owned by this cursor or by `code`.
        let last = unsafe { self.visit.as_ref() };
        let jumped = if wave.pc == last.block.end { 0 } else { 1 + (wave.pc >> 2) as u32 % 3 };
        let link = &last.next[(jumped as usize | usize::from(wave.reached)) % 4];
        // SAFETY: a link is null or points into `code`.
        match unsafe { link.load(Acquire).as_ref() } {
            Some(next) if next.start == Start::of(wave) => self.visit = next.into(),
            _ => {
                let (next, kept) = code.visit(last, target, wave, host)?;
                if kept {
                    link.store(Arc::as_ptr(&next).cast_mut(), Release);
                }
                self.visit = NonNull::from(&*next);
                self.owned = Some(next);
            }
        }
        wave.reached = 0;
        // SAFETY: the visit is alive, and `code` owns every block.
        Ok(unsafe { &*Arc::as_ptr(&self.visit.as_ref().block) })
    }
}
