//! `ncclResult_t`, and the text that explains the latest failure.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fmt::Display;

use c_edge::Failure;
use guest::log;
use hip_bindings::rccl;
use parking_lot::Mutex;

use super::engine;
use crate::edge::arguments::StaticText;
use crate::edge::stubs::Api;

/// Any `ncclResult_t` but success. Many come from RCCL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Error(pub u32);

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Our explanation of the latest failure, unless that was RCCL's.
static LAST: Mutex<Option<&'static CStr>> = Mutex::new(None);

impl Error {
    pub const CUDA: Self = Self(1);
    pub const SYSTEM: Self = Self(2);
    pub const INVALID_USAGE: Self = Self(5);
    /// Not a failure: a communicator that does not block has yet to finish the call.
    pub const IN_PROGRESS: Self = Self(7);

    /// Keeps the reason for `ncclGetLastError`, where NCCL would have failed too.
    #[cold]
    pub fn because(self, reason: impl Display) -> Self {
        // A program may hold on to any text that it was given.
        static TEXTS: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
        let (text, mut texts) = (CString::new(reason.to_string()).unwrap_or_default(), TEXTS.lock());
        let text = texts.get(&*text).copied().unwrap_or_else(|| Box::leak(text.into()));
        texts.insert(text);
        *LAST.lock() = Some(text);
        self
    }

    /// Also tells the user, where NCCL would have done the work.
    #[cold]
    pub fn told(self, reason: impl Display) -> Self {
        log::once(&reason);
        self.because(reason)
    }
}

/// Refuses an argument unless the rule `holds`.
pub fn require(holds: bool, otherwise: &str) -> Result {
    if holds { Ok(()) } else { Err(Error::INVALID_VALUE.because(otherwise)) }
}

impl Failure for Error {
    const INVALID_VALUE: Self = Self(4);
    const OUT_OF_MEMORY: Self = Self::SYSTEM;
    const BUG: Self = Self(3);

    fn code(self) -> u32 {
        self.0
    }
}

impl Api for Error {
    const MISSING: Self = Self::INVALID_USAGE;
}

impl From<cuda_client::Error> for Error {
    fn from(error: cuda_client::Error) -> Self {
        Self::CUDA.because(error)
    }
}

impl From<library_kernels::Error> for Error {
    fn from(error: library_kernels::Error) -> Self {
        match error {
            library_kernels::Error::NotBuilt => Self::BUG,
            library_kernels::Error::Driver(error) => error.into(),
        }
    }
}

impl From<rccl::Error> for Error {
    fn from(error: rccl::Error) -> Self {
        match error {
            rccl::Error::Status(status) => {
                if Self(status) != Self::IN_PROGRESS {
                    *LAST.lock() = None;
                }
                Self(status)
            }
            rccl::Error::Lacks(name) => {
                Self::INVALID_USAGE.told(format_args!("this RCCL is too old to have {name}; install a newer ROCm"))
            }
        }
    }
}

pub fn text(status: u32) -> StaticText {
    const TEXTS: [&CStr; 9] = [
        c"no error",
        c"unhandled cuda error (run with NCCL_DEBUG=INFO for details)",
        c"unhandled system error (run with NCCL_DEBUG=INFO for details)",
        c"internal error (run with NCCL_DEBUG=INFO for details)",
        c"invalid argument (run with NCCL_DEBUG=WARN for details)",
        c"invalid usage (run with NCCL_DEBUG=WARN for details)",
        c"remote process exited or there was a network error",
        c"NCCL operation in progress",
        c"timeout",
    ];
    TEXTS.get(status as usize).copied().unwrap_or(c"unknown result code").into()
}

/// What explains the latest failure.
pub fn reason() -> &'static CStr {
    let ours = *LAST.lock();
    ours.or_else(|| engine::loaded()?.last_error()).unwrap_or_default()
}

pub fn last() -> StaticText {
    reason().into()
}
