//! Each device's primary context, whose handle never changes.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use once_cell::sync::OnceCell;
use parking_lot::ReentrantMutex;

use super::{CUcontext, Context, MAP_HOST};
use crate::error::{Error, Result, valid};
use crate::{device, fault};

pub struct Primary {
    context: Arc<Context>,
    /// Held during tear-down, which calls the runtime's destructors, which may call us.
    retained: ReentrantMutex<Cell<u32>>,
}

pub fn of(ordinal: i32) -> Result<&'static Primary> {
    static ALL: OnceCell<Vec<Primary>> = OnceCell::new();
    device::get(ordinal)?;
    let new = |device| {
        Ok(Primary { context: Context::new(device, true, 0)?, retained: ReentrantMutex::default() })
    };
    let all = ALL.get_or_try_init(|| device::all().iter().map(new).collect::<Result<_>>())?;
    Ok(&all[ordinal as usize])
}

/// The handle, without retaining the context.
pub fn handle(ordinal: i32) -> Result<CUcontext> {
    Ok(of(ordinal)?.context.handle)
}

impl Primary {
    pub fn retain(&self) -> Result<CUcontext> {
        fault::check()?;
        let retained = self.retained.lock();
        retained.set(retained.get().saturating_add(1));
        self.context.active.store(true, Ordering::Release);
        Ok(self.context.handle)
    }

    pub fn release(&self) -> Result {
        let retained = self.retained.lock();
        retained.set(retained.get().checked_sub(1).ok_or(Error::InvalidContext)?);
        if retained.get() == 0 {
            self.reset();
        }
        Ok(())
    }

    /// Leaves the count alone: those who have retained the context still have to release it.
    pub fn reset(&self) {
        let _retained = self.retained.lock();
        self.context.tear_down();
        self.context.flags.store(0, Ordering::Relaxed);
    }

    pub fn flags(&self) -> u32 {
        self.context.flags() & !MAP_HOST
    }

    pub fn set_flags(&self, flags: u32) -> Result {
        valid(flags & MAP_HOST == 0)?;
        self.context.set_flags(flags)
    }

    pub fn is_active(&self) -> bool {
        self.context.is_active()
    }
}
