//! Kernels: what is true of one in every context, and its compilations.

use std::ffi::CString;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use kernel_compiler::abi::{BlockShape, Variant};
use kernel_compiler::{CompiledKernel, Compiler, KernelInfo, Recompile};

use super::image::reported;
use super::{CUfunction, Environment, Function, Library, cluster, occupancy, shared};
use crate::base::cuda::*;
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, RwLock, rank};
use crate::device::{ContextId, Device, MAX_BLOCK, USUAL_SHARED};

pub type CUkernel = Handle<Kernel>;
object!(Kernel, Kernel, InvalidHandle);

pub struct Kernel {
    pub handle: CUkernel,
    pub library: Arc<Library>,
    pub info: KernelInfo,
    pub c_name: CString,
    devices: Box<[OnDevice]>,
    /// A stale entry is one whose context was torn down.
    functions: RwLock<rank::KernelFunctions, Vec<(ContextId, CUfunction)>>,
}

/// What code is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// To answer the program's questions.
    Answers,
    /// For a launch, soon. It may be quick, or for any block.
    First,
    /// For a launch that must have the code of its own shape, fully optimised.
    Full,
}

type Compilation = (Variant, Need, Result<Arc<CompiledKernel>>);

#[derive(Default)]
struct OnDevice {
    settings: Settings,
    /// Lasting failures are kept too: a program that ignores one would otherwise compile at every launch.
    compiled: Mutex<rank::Compiled, Vec<Compilation>>,
    /// The most waves per SIMD that an occupancy answer has counted on.
    promised_waves: AtomicU32,
    static_shared: OnceLock<u32>,
}

/// The attributes that a program may set. A function's hide those of its kernel.
pub struct Settings {
    max_dynamic_shared: AtomicI32,
    /// What the program last asked that to be, and was given unless the GPU has too little.
    asked_dynamic_shared: AtomicI32,
    carveout: AtomicI32,
    /// One for each of [`CLUSTER_SETTINGS`]. None changes a launch, since a cluster has one block.
    cluster: [AtomicI32; 5],
}

/// The cluster's three extents, whether it may be unusually large, and how to schedule it.
const CLUSTER_SETTINGS: RangeInclusive<u32> = CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH
    ..=CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;

const UNSET: i32 = i32::MIN;

impl Default for Settings {
    fn default() -> Self {
        let [max_dynamic_shared, asked_dynamic_shared, carveout] = [UNSET; 3].map(AtomicI32::new);
        Self {
            max_dynamic_shared,
            asked_dynamic_shared,
            carveout,
            cluster: [UNSET; _].map(AtomicI32::new),
        }
    }
}

impl Kernel {
    pub(super) fn new(library: Arc<Library>, info: &KernelInfo) -> Result<Arc<Self>> {
        let code = library.code;
        code.kernels.create(|handle| Self {
            handle,
            library,
            info: info.clone(),
            c_name: CString::new(info.name.as_str()).unwrap_or_default(),
            devices: code.memory.devices.all().iter().map(|_| OnDevice::default()).collect(),
            functions: RwLock::default(),
        })
    }

    /// The kernel's instance in a context.
    pub fn function(self: &Arc<Self>, environment: &Arc<Environment>) -> Result<Arc<Function>> {
        let (context, table) = (environment.tenant.id, &self.library.code.functions);
        let known = self.functions.read().iter().copied().find(|(owner, _)| *owner == context);
        if let Some(function) = known.and_then(|(_, function)| table.get(function).ok()) {
            return Ok(function);
        }
        let function = self.library.module(environment)?.function(self)?;
        let mut functions = self.functions.write();
        functions.retain(|(owner, function)| *owner != context && table.get(*function).is_ok());
        functions.push((context, function.handle));
        Ok(function)
    }

    /// Checks the shape of a launch's blocks.
    pub fn check_block(&self, block: [u32; 3]) -> Result {
        valid((0..3).all(|axis| (1..=MAX_BLOCK[axis]).contains(&block[axis])))?;
        valid(BlockShape::Exact(block).max_threads() <= self.info.max_threads())?;
        valid(self.info.tuning.required_threads.is_none_or(|required| required == block))
    }

    fn on(&self, device: &Device) -> &OnDevice {
        &self.devices[device.ordinal as usize]
    }

    pub fn settings(&self, device: &Device) -> &Settings {
        &self.on(device).settings
    }

    fn compile(
        &self,
        device: &Device,
        variant: Variant,
        need: Need,
    ) -> Result<Arc<CompiledKernel>> {
        let mut compiled = self.on(device).compiled.lock();
        let will_do = |(other, made_for, result): &&Compilation| {
            let is_full = result.as_ref().is_ok_and(|code| !code.is_quick());
            *other == variant && (*made_for == need || (is_full && need != Need::Answers))
        };
        if let Some((_, _, known)) = compiled.iter().find(will_do) {
            return known.clone();
        }
        let (gpu, image) = (&device.properties.architecture, self.library.image.get()?);
        let make = match need {
            Need::Answers => Compiler::code_to_describe,
            Need::First => Compiler::first_code,
            Need::Full => Compiler::compile,
        };
        let result = make(&self.library.code.compiler, image, &self.info.name, &variant, gpu);
        let result = result.map(Arc::new).map_err(reported);
        if !matches!(result, Err(Error::OperatingSystem)) {
            compiled.push((variant, need, result.clone()));
        }
        result
    }

    /// Code that serves launches of `key`, and keeps the promise that has been made.
    pub(super) fn code_for(
        &self,
        device: &Device,
        key: Variant,
        promised: u32,
        need: Need,
    ) -> Result<Arc<CompiledKernel>> {
        let (compiler, image) = (&self.library.code.compiler, self.library.image.get()?);
        let stand_in = self.described(device).filter(|code| code.variant.serves(&key));
        let stand_in = stand_in.filter(|code| match (need, compiler.recompile) {
            (Need::First, Recompile::Background | Recompile::Wait) => true,
            _ => code.variant == key && !code.is_quick(),
        });
        if promised == 0 && stand_in.is_none() {
            return self.compile(device, key, need);
        }
        // Most code keeps a promise unasked, so that of a run which made none may do.
        let ready = compiler.ready(image, &self.info.name, &key, &device.target);
        let ready = ready.filter(|code| occupancy::waves_per_simd(device, code) >= promised);
        // Every promise was made from the stand-in, so it keeps them.
        ready.map(Arc::new).or(stand_in).map_or_else(
            || self.compile(device, Variant { min_waves_per_simd: Some(promised), ..key }, need),
            Ok,
        )
    }

    /// The variant that takes any block the kernel allows. Questions are answered from it, so the
    /// answers do not depend on what has been launched. It then stands in for the launches' own code.
    pub fn general(&self, device: &Device) -> Result<Arc<CompiledKernel>> {
        self.compile(device, self.info.variant_for(None), Need::Answers)
    }

    /// That, if it has been asked for.
    fn described(&self, device: &Device) -> Option<Arc<CompiledKernel>> {
        let compiled = self.on(device).compiled.lock();
        compiled.iter().find(|(_, need, _)| *need == Need::Answers)?.2.clone().ok()
    }

    /// Any variant that has been compiled.
    pub fn compiled(&self, device: &Device) -> Option<Arc<CompiledKernel>> {
        self.on(device).compiled.lock().iter().find_map(|(_, _, result)| result.clone().ok())
    }

    /// The same in every variant.
    pub fn static_shared(&self, device: &Device) -> Result<u32> {
        let known = &self.on(device).static_shared;
        if let Some(&bytes) = known.get() {
            return Ok(bytes);
        }
        let bytes = match self.compiled(device) {
            Some(code) => code.static_shared_bytes,
            None => {
                let (compiler, image) = (&self.library.code.compiler, self.library.image.get()?);
                compiler.static_shared_bytes(image, &self.info, &device.target).map_err(reported)?
            }
        };
        Ok(*known.get_or_init(|| bytes))
    }

    /// That, or 0 if nobody has asked. Opting in to more than the usual shared memory asks.
    pub fn known_static_shared(&self, device: &Device) -> u32 {
        self.on(device).static_shared.get().copied().unwrap_or(0)
    }

    /// Binds all later launches to code of which this many waves fit on a SIMD.
    pub fn promise_waves(&self, device: &Device, waves: u32) {
        self.on(device).promised_waves.fetch_max(waves, Ordering::Relaxed);
    }

    #[inline]
    pub fn promised_waves(&self, device: &Device) -> u32 {
        self.on(device).promised_waves.load(Ordering::Relaxed)
    }

    #[inline]
    fn setting(
        &self,
        device: &Device,
        own: &Settings,
        pick: impl Fn(&Settings) -> &AtomicI32,
    ) -> Option<i32> {
        let values =
            [own, self.settings(device)].map(|settings| pick(settings).load(Ordering::Relaxed));
        values.into_iter().find(|&value| value != UNSET)
    }

    /// The most dynamic shared memory that a launch may ask for.
    #[inline]
    pub fn max_dynamic_shared(&self, device: &Device, own: &Settings, static_shared: u32) -> u32 {
        let set = self.setting(device, own, |settings| &settings.max_dynamic_shared);
        set.map_or(USUAL_SHARED.saturating_sub(static_shared), |bytes| bytes as u32)
    }

    /// The most that NVIDIA's driver would let it ask for, which the program may be counting on.
    #[inline]
    pub fn asked_dynamic_shared(&self, device: &Device, own: &Settings, static_shared: u32) -> u32 {
        let set = self.setting(device, own, |settings| &settings.asked_dynamic_shared);
        set.map_or(USUAL_SHARED.saturating_sub(static_shared), |bytes| bytes as u32)
    }

    /// `own` are the settings of the function that was asked, or else the kernel's.
    pub fn attribute(&self, device: &Device, own: &Settings, id: u32) -> Result<i32> {
        /// The compute capability that we report.
        const BINARY_VERSION: u32 = 86;
        Ok(match id {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => self.info.max_threads(),
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => self.static_shared(device)?,
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => self.library.index()?.const_size as u32,
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => self.general(device)?.scratch_bytes,
            CU_FUNC_ATTRIBUTE_NUM_REGS => self.general(device)?.vgprs.clamp(1, 255),
            // Libraries choose their launch shapes by this, to match the code that they were given.
            CU_FUNC_ATTRIBUTE_PTX_VERSION => self.info.header.target,
            CU_FUNC_ATTRIBUTE_BINARY_VERSION => self.info.header.target.max(BINARY_VERSION),
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                self.max_dynamic_shared(device, own, self.static_shared(device)?)
            }
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                return Ok(self.setting(device, own, |settings| &settings.carveout).unwrap_or(-1));
            }
            CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET => self.info.tuning.explicit_cluster.into(),
            _ if CLUSTER_SETTINGS.contains(&id) => {
                let at = (id - CLUSTER_SETTINGS.start()) as usize;
                let set = || self.setting(device, own, |settings| &settings.cluster[at]);
                self.declared_extent(at).unwrap_or_else(|| set().unwrap_or(0) as u32)
            }
            // The modes of the cache and of shared memory, and features that we lack.
            _ if id < CU_FUNC_ATTRIBUTE_MAX => 0,
            _ => return Err(Error::InvalidValue),
        } as i32)
    }

    /// The cluster's extent along an axis, if the PTX fixes it.
    fn declared_extent(&self, axis: usize) -> Option<u32> {
        self.info.tuning.required_cluster?.get(axis).copied()
    }

    /// `environment` is that of a context on the device in which the kernel is likely to run.
    pub fn set_attribute(
        &self,
        device: &Device,
        environment: Option<&Environment>,
        own: &Settings,
        id: u32,
        value: i32,
    ) -> Result {
        let setting = match id {
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                let asked = u32::try_from(value).map_err(|_| Error::InvalidValue)?;
                let total = asked + self.static_shared(device)?;
                valid(total <= shared::MOST_ON_NVIDIA)?;
                own.asked_dynamic_shared.store(value, Ordering::Relaxed);
                shared::check_request(self, total)?;
                environment.inspect(|environment| shared::prepare(environment, total));
                &own.max_dynamic_shared
            }
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                valid((-1..=100).contains(&value))?;
                &own.carveout
            }
            _ if CLUSTER_SETTINGS.contains(&id) => {
                let at = (id - CLUSTER_SETTINGS.start()) as usize;
                let agrees = self.declared_extent(at).is_none_or(|it| it == value as u32);
                ensure(agrees, Error::NotPermitted)?;
                valid(value >= 0)?;
                if id <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH {
                    cluster::check(&[value as u32]).map_err(|_| cluster::refused(self))?;
                }
                &own.cluster[at]
            }
            _ => return Err(Error::InvalidValue),
        };
        setting.store(value, Ordering::Relaxed);
        Ok(())
    }
}
