//! Failures that are found while a kernel is translated, and happen only if a thread gets there.
//!
//! The thread writes the failure's code where `trap` writes 1, and ends. The message stays on the
//! host, since a code object holds no data.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::abi::{HiddenArgs, KernelInput, ParamLayout, services};
use crate::error::{Error, ErrorKind};
use crate::ir::{Access, AccessKind, Builder, Flags, Op, Ordering, Scope, Space, Terminator, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    /// A hash of the kernel's name and the error, so all kernels can report through one word.
    pub code: u64,
    pub error: Error,
}

/// The traps of one kernel.
#[derive(Default)]
pub struct Traps {
    kernel: String,
    params: ParamLayout,
    raised: RefCell<BTreeMap<u64, Error>>,
}

impl Traps {
    pub fn new(input: &KernelInput) -> Self {
        Self { kernel: input.kernel.name.clone(), params: input.params.clone(), ..Self::default() }
    }

    /// Ends the current block by failing the launch with `error`. This calls no routine and needs
    /// no variable, so it serves lowering and every pass.
    pub fn raise(&self, b: &Builder, error: Error) {
        let code = FxBuildHasher.hash_one((&self.kernel, error.span(), error.message())) | 1 << 63;
        self.raised.borrow_mut().insert(code, error);

        let field = |block, offset: usize| b.offset(b.pointer(block, Space::Global), offset as u32);
        let block = b.hidden(&self.params, HiddenArgs::SERVICES, Type::I64);
        let ring = field(block, services::BLOCK_FAULTS + services::CHANNEL_RING);
        let flag = field(b.load_as(AccessKind::Invariant, Type::I64, ring), services::RING_TRAPPED);
        let kind = AccessKind::Atomic(Ordering::Release, Scope::System);
        let store = Op::Store(Access { align: 8, kind });
        b.flagged(b.push(store, Type::VOID, &[flag, b.i64(code)]), Flags::WAIT_FREE);
        b.terminate(Terminator::Abort);
    }

    /// The first that stands for something with no equivalent, rather than for a program's bug.
    pub fn first_refusal(&self) -> Option<Error> {
        let mut errors = self.list().into_iter().map(|trap| trap.error);
        errors.find(|error| error.kind() == ErrorKind::Unsupported)
    }

    /// All that were raised, in the order of the text.
    pub fn list(&self) -> Vec<Trap> {
        let raised = self.raised.borrow();
        let mut traps =
            Vec::from_iter(raised.iter().map(|(&code, error)| Trap { code, error: error.clone() }));
        traps.sort_by_key(|trap| trap.error.span().map(|it| (it.unit, it.line, it.column)));
        traps
    }
}
