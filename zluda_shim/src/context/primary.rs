//! Each device's primary context, whose handle never changes.

use std::cell::Cell;
use std::sync::Arc;

use super::{CUcontext, Context, Contexts, MAP_HOST};
use crate::base::error::{Error, Result, valid};
use crate::base::fault;
use crate::base::lock::{ReentrantMutex, rank};
use crate::device::Device;

pub struct Primary {
    context: Arc<Context>,
    /// Held during tear-down, which calls the runtime's destructors, which may call us.
    retained: ReentrantMutex<rank::Primary, Cell<u32>>,
}

impl Contexts {
    pub fn primary(&'static self, device: &Device) -> Result<&'static Primary> {
        let new = |device| {
            Ok(Primary {
                context: Context::new(self, device, true, 0)?,
                retained: ReentrantMutex::default(),
            })
        };
        let all = || device.devices.all().iter().map(new).collect::<Result<_>>();
        Ok(&self.primaries.get_or_try_init(all)?[device.ordinal as usize])
    }
}

impl Primary {
    /// The handle, without retaining the context.
    pub fn handle(&self) -> CUcontext {
        self.context.handle
    }

    pub fn retain(&self) -> Result<CUcontext> {
        fault::check()?;
        let retained = self.retained.lock();
        retained.set(retained.get().saturating_add(1));
        self.context.tenant.set_active(true);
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
        _ = self.context.set_flags(0);
    }

    pub fn flags(&self) -> u32 {
        self.context.flags() & !MAP_HOST
    }

    pub fn set_flags(&self, flags: u32) -> Result {
        valid(flags & MAP_HOST == 0)?;
        self.context.set_flags(flags)
    }

    pub fn is_active(&self) -> bool {
        self.context.tenant.is_active()
    }
}
