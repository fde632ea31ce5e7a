//! Arrays and mipmapped arrays. Each is one device allocation, laid out as an [`Image`].

use std::sync::Arc;

use guest::log;
use kernel_compiler::abi::texture::{Image, Level, Shape, Texel};

use super::format;
use crate::base::cuda::*;
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::handle::{Handle, object};
use crate::device::{ContextId, Device, Tenant};
use crate::memory::{Memory, allocation};

pub type CUarray = Handle<Array>;
pub type CUmipmappedArray = Handle<Mipmap>;
object!(Array, Array, InvalidHandle);
object!(Mipmap, Mipmap, InvalidHandle);

/// The memory behind an array, or behind all the levels of a mipmapped one.
#[derive(Clone, Copy)]
pub struct Storage {
    pub image: Image,
    pub texel: Texel,
    /// Of the first level.
    pub description: CUDA_ARRAY3D_DESCRIPTOR,
    owner: ContextId,
    device: i32,
}

impl Storage {
    /// The number of `levels` is brought into the range that the size allows.
    fn allocate(
        memory: &'static Memory,
        tenant: &Tenant,
        description: CUDA_ARRAY3D_DESCRIPTOR,
        levels: u32,
    ) -> Result<Self> {
        let texel = format::stored(description.Format, description.NumChannels)?;
        let (shape, size) = geometry(tenant.device, &description)?;
        let longest = size[0].max(size[1]).max(if shape == Shape::Volume { size[2] } else { 1 });
        let levels = levels.clamp(1, longest.ilog2() + 1);
        let mut image = Image {
            layout: tenant.device.target.textures,
            address: 0,
            shape,
            size,
            element_bytes: texel.bytes(),
            levels,
            own_pitch: None,
        };
        image.address = allocation::allocate_device(memory, tenant, image.bytes() as usize)?;
        Ok(Self { image, texel, description, owner: tenant.id, device: tenant.device.ordinal })
    }

    /// Whether a context's kernels may read it.
    pub fn check_access(&self, tenant: &Tenant) -> Result {
        let reachable = self.owner == tenant.id || tenant.has_peer_on(self.device);
        ensure(reachable, Error::PeerAccessNotEnabled)
    }
}

/// Checks a size against the flags and the device's limits.
fn geometry(device: &Device, description: &CUDA_ARRAY3D_DESCRIPTOR) -> Result<(Shape, [u32; 3])> {
    const FLAGS: u32 = CUDA_ARRAY3D_LAYERED
        | CUDA_ARRAY3D_SURFACE_LDST
        | CUDA_ARRAY3D_CUBEMAP
        | CUDA_ARRAY3D_TEXTURE_GATHER;
    let CUDA_ARRAY3D_DESCRIPTOR {
        Width: width, Height: height, Depth: depth, Flags: flags, ..
    } = *description;
    if flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING) != 0 {
        log::once("sparse arrays and deferred mapping are not supported; use ordinary arrays");
        return Err(Error::NotSupported);
    }
    valid(width > 0 && flags & !FLAGS == 0)?;
    valid(flags & CUDA_ARRAY3D_TEXTURE_GATHER == 0 || (height > 0 && depth == 0))?;
    let layered = flags & CUDA_ARRAY3D_LAYERED != 0;
    let (shape, side, slices) = if flags & CUDA_ARRAY3D_CUBEMAP != 0 {
        valid(width == height && depth > 0 && depth % 6 == 0 && (layered || depth == 6))?;
        let side = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH;
        (Shape::Cubes, side, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS)
    } else if layered {
        valid(depth > 0)?;
        let side = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH;
        (Shape::Layers, side, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS)
    } else if depth > 0 {
        valid(height > 0)?;
        let side = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH;
        (Shape::Volume, side, side)
    } else {
        let side = CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH;
        (Shape::Plane, side, side)
    };
    let [side, slices] = [side, slices].map(|attribute| super::limit(device, attribute));
    if width.max(height) > side || depth > slices {
        log::once(format_args!(
            "an array of {width} x {height} x {depth} is too large: this kind may have sides of \
             {side} and {slices} slices; use linear or pitched memory"
        ));
        return Err(Error::InvalidValue);
    }
    Ok((shape, [width, height, depth].map(|length| length.max(1) as u32)))
}

/// An array, or one level of a mipmapped array.
pub struct Array {
    pub handle: CUarray,
    pub storage: Storage,
    pub level: u32,
    belongs_to_mipmap: bool,
}

impl Array {
    pub fn create(
        memory: &'static Memory,
        tenant: &Tenant,
        description: CUDA_ARRAY3D_DESCRIPTOR,
    ) -> Result<CUarray> {
        Self::new(memory, Storage::allocate(memory, tenant, description, 1)?, 0, false)
    }

    fn new(
        memory: &Memory,
        storage: Storage,
        level: u32,
        belongs_to_mipmap: bool,
    ) -> Result<CUarray> {
        Ok(memory
            .arrays
            .create(|handle| Self { handle, storage, level, belongs_to_mipmap })?
            .handle)
    }

    /// A level stays until its mipmapped array is destroyed.
    pub fn destroy(&self, memory: &'static Memory) -> Result {
        if self.belongs_to_mipmap {
            return Ok(());
        }
        allocation::free_device(memory, self.storage.image.address)?;
        memory.arrays.remove(self.handle).map(drop)
    }

    /// An array that a structure names. There a bad handle is a bad value.
    pub fn named(memory: &Memory, handle: usize) -> Result<Arc<Self>> {
        memory.arrays.get(CUarray::from_bits(handle)).map_err(|_| Error::InvalidValue)
    }

    /// A dimension that the array does not have is 0.
    pub fn description(&self) -> CUDA_ARRAY3D_DESCRIPTOR {
        let (first, size) = (self.storage.description, self.texels().size.map(|n| n as usize));
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: size[0],
            Height: size[1].min(first.Height),
            Depth: size[2].min(first.Depth),
            ..first
        }
    }

    pub fn texels(&self) -> Level {
        self.storage.image.level(self.level)
    }
}

pub struct Mipmap {
    pub handle: CUmipmappedArray,
    pub storage: Storage,
    levels: Vec<CUarray>,
}

impl Mipmap {
    pub fn create(
        memory: &'static Memory,
        tenant: &Tenant,
        description: CUDA_ARRAY3D_DESCRIPTOR,
        levels: u32,
    ) -> Result<CUmipmappedArray> {
        let storage = Storage::allocate(memory, tenant, description, levels)?;
        let levels =
            (0..storage.image.levels).map(|level| Array::new(memory, storage, level, true));
        let levels = levels.collect::<Result<_>>()?;
        Ok(memory.mipmaps.create(|handle| Self { handle, storage, levels })?.handle)
    }

    pub fn destroy(&self, memory: &'static Memory) -> Result {
        allocation::free_device(memory, self.storage.image.address)?;
        memory.mipmaps.remove(self.handle)?;
        self.levels.iter().try_for_each(|&level| memory.arrays.remove(level).map(drop))
    }

    pub fn level(&self, index: u32) -> Result<CUarray> {
        self.levels.get(index as usize).copied().ok_or(Error::InvalidValue)
    }
}

/// Makes the handles of a context's arrays stale. Their memory goes with the rest of its memory.
pub(super) fn forget_all(memory: &'static Memory, owner: ContextId) {
    for array in memory.arrays.all().filter(|array| array.storage.owner == owner) {
        let _ = memory.arrays.remove(array.handle);
    }
    for mipmap in memory.mipmaps.all().filter(|mipmap| mipmap.storage.owner == owner) {
        let _ = memory.mipmaps.remove(mipmap.handle);
    }
}
