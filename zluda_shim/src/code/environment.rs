//! A context's part of the code layer: all that its kernels can reach besides plain memory.

use std::sync::Arc;

use guest::log;
use kernel_compiler::abi::Variant;

use super::Code;
use super::services::Services;
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::lock::{RwLock, rank};
use crate::device::{Limit, MAX_BLOCK, Tenant};
use crate::memory::room;
use crate::memory::texture::Textures;

pub struct Environment {
    pub code: &'static Code,
    pub tenant: Arc<Tenant>,
    pub textures: Textures,
    services: RwLock<rank::Services, Option<Arc<Services>>>,
}

impl Environment {
    pub fn new(code: &'static Code, tenant: Arc<Tenant>) -> Self {
        let textures = Textures::new(code.memory, tenant.clone());
        Self { code, tenant, textures, services: RwLock::default() }
    }

    /// What the context's kernels can ask of the host.
    pub fn services(&self) -> Result<Arc<Services>> {
        if let Some(services) = &*self.services.read() {
            return Ok(services.clone());
        }
        // Declared first, so that if another thread wins it is freed outside the lock.
        let made = Arc::new(Services::new(self.code.memory, self.tenant.clone())?);
        let mut services = self.services.write();
        Ok(services.get_or_insert_with(|| made.clone()).clone())
    }

    /// The printf buffer and the heap keep the size that they had when a kernel first used them.
    pub fn set_limit(&self, limit: Limit, value: usize) -> Result {
        valid(!self.services.read().as_ref().is_some_and(|services| services.has_fixed(limit)))?;
        let room = || if limit == Limit::StackSize { self.check_stack(value) } else { Ok(()) };
        self.tenant.limits.set(limit, value, room)
    }

    /// NVIDIA's driver allocates larger stacks at once. We ask only that one block's would fit.
    fn check_stack(&self, limit: usize) -> Result {
        let (device, most) = (self.tenant.device, self.tenant.device.target.max_stack_bytes());
        if limit > most as usize {
            log::once(format_args!(
                "a thread's stack cannot have {limit} bytes: this GPU has room for {most}"
            ));
            return Err(Error::OutOfMemory);
        }
        let bytes = Variant::stack_for(limit).min(most);
        if bytes <= Variant::stack_for(self.tenant.limits.get(Limit::StackSize)) {
            return Ok(());
        }
        let need = device.scratch.rules.need(bytes, 1, MAX_BLOCK[0]);
        let checked = room::making_room(self.code.memory, || {
            let fits = need.wanted <= device.scratch.reserve()
                || need.least <= device.room_for_scratch()?;
            ensure(fits, Error::OutOfMemory)
        });
        if checked == Err(Error::OutOfMemory) {
            log::once(format_args!("the GPU has no room for stacks of {limit} bytes"));
        }
        checked
    }

    /// Unloads the modules, and drops the textures and the services. Libraries stay, and are
    /// instantiated again when next used.
    pub fn clear(&self) {
        for module in self.code.modules.all() {
            if module.tenant.id == self.tenant.id && module.unload().is_err() {
                module.remove();
            }
        }
        self.textures.clear();
        let services = self.services.write().take();
        drop(services);
    }
}
