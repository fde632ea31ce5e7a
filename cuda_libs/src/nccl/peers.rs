//! A communicator's counterpart in RCCL, and who may use it when.
//!
//! The program keeps its own calls on a communicator apart, but does not know of those that wait in
//! a stream's backlog. So a call of the program's first waits for those, or else joins them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use c_edge::Failure;
use hip_bindings::rccl::{self, Comm, Rccl};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::config::Config;
use super::status::{Error, Result};
use super::turns::Line;
use crate::edge::driver;

/// How long an abort waits for a call of ours to leave RCCL. One that stays is waiting for a rank.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_micros(50);

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Destroyed,
    Aborted,
}

pub struct Peers {
    pub rccl: &'static Rccl,
    pub device: i32,
    pub is_blocking: bool,
    /// Zero until RCCL has made it, which may be after an abort. So the word is never freed.
    pub made: &'static AtomicUsize,
    /// RCCL keeps pointers into it.
    pub config: Option<Config>,
    /// What it is split from.
    pub parent: Weak<Self>,
    pub line: Line,
    /// Held while a thread of the driver's is in RCCL with it.
    pub in_use: Mutex<()>,
    is_closed: AtomicBool,
    is_cut_short: AtomicBool,
    /// The first failure of work whose call had returned.
    pub failure: OnceCell<Error>,
}

impl Peers {
    pub fn new(rccl: &'static Rccl, device: i32, config: Option<Config>, parent: Option<&Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            rccl,
            device,
            is_blocking: super::config::is_blocking(&config, parent.is_none_or(|parent| parent.is_blocking)),
            made: Box::leak(Box::default()),
            config,
            parent: parent.map(Arc::downgrade).unwrap_or_default(),
            line: Line::default(),
            in_use: Mutex::new(()),
            is_closed: AtomicBool::new(false),
            is_cut_short: AtomicBool::new(false),
            failure: OnceCell::new(),
        })
    }

    /// RCCL's handle, while it is valid.
    pub fn raw(&self) -> Result<Comm> {
        match self.made.load(Ordering::Acquire) {
            _ if self.is_closed.load(Ordering::Acquire) => {
                Err(Error::INVALID_VALUE.because("the communicator has been destroyed"))
            }
            0 => Err(Error::INVALID_VALUE.because("the communicator has not been initialised")),
            raw => Ok(raw),
        }
    }

    /// RCCL's handle, once all earlier work has reached RCCL. The GPU becomes HIP's current one.
    pub fn caught_up(&self) -> Result<Comm> {
        self.line.wait_until_empty(|| Ok(driver::select_for_hip(self.device)?))?;
        self.raw()
    }

    /// As [`Self::caught_up`], but that work is dropped, as is all that follows.
    pub fn cut_short(&self) -> Result<Comm> {
        self.is_cut_short.store(true, Ordering::Release);
        drop(self.in_use.try_lock_for(PATIENCE));
        driver::select_for_hip(self.device)?;
        self.raw()
    }

    /// Whether the program has given up the work that has not reached RCCL.
    pub fn drops_work(&self) -> bool {
        self.is_cut_short.load(Ordering::Acquire)
    }

    /// Refuses new work that would only be dropped.
    pub fn takes_work(&self) -> Result {
        match self.failure.get() {
            Some(&failure) => Err(failure),
            None if self.drops_work() => Err(Error::INVALID_USAGE.because("the communicator's work has been aborted")),
            None => Ok(()),
        }
    }

    /// What `ncclCommGetAsyncError` answers.
    pub fn state(&self) -> Result {
        self.failure.get().map_or(Ok(()), |&failure| Err(failure))?;
        // The program was told that its work is queued, and it is.
        let is_ours = !self.line.is_empty();
        self.rccls_state().or_else(|error| if is_ours && error == Error::IN_PROGRESS { Ok(()) } else { Err(error) })
    }

    fn rccls_state(&self) -> Result {
        // Where calls do not block, the question also tidies up after the last one.
        let _alone = (!self.is_blocking).then(|| self.in_use.try_lock().ok_or(Error::IN_PROGRESS)).transpose()?;
        if self.made.load(Ordering::Acquire) == 0
            && let Some(parent) = self.parent.upgrade()
        {
            parent.rccls_state()?;
        }
        let mut status = 0;
        // SAFETY: the handle is live, and the only pointer is a reference.
        unsafe { self.rccl.async_error(self.raw()?, &mut status) }?;
        if status == 0 { Ok(()) } else { Err(rccl::Error::Status(status).into()) }
    }

    /// Waits until RCCL has finished a call that did not block, and gives its outcome.
    pub fn settle(&self) -> Result {
        if self.is_blocking {
            return Ok(());
        }
        while let Err(error) = self.rccls_state() {
            if error != Error::IN_PROGRESS {
                return Err(error);
            }
            thread::sleep(PAUSE);
        }
        // Older releases keep the call's record in its thread's storage until the next, such as this.
        let _alone = self.in_use.lock();
        // SAFETY: the handle is live, and the only pointer is a reference.
        Ok(unsafe { self.rccl.count(self.raw()?, &mut 0) }?)
    }

    /// Frees RCCL's side. After an abort, work that has not reached RCCL is dropped.
    pub fn close(&self, end: End) -> Result {
        let raw = if end == End::Destroyed { self.caught_up() } else { self.cut_short() };
        self.is_closed.store(true, Ordering::Release);
        // Where calls do not block, a thread may be asking how the last one went.
        let _alone = (!self.is_blocking).then(|| self.in_use.try_lock_for(PATIENCE));
        // There is nothing to free, or HIP would hang or crash, as it does after a fault and at exit.
        let Ok(raw) = raw else { return Ok(()) };
        // SAFETY: the handle was live, and nobody gets it from now on.
        Ok(unsafe { if end == End::Destroyed { self.rccl.destroy(raw) } else { self.rccl.abort(raw) } }?)
    }
}
