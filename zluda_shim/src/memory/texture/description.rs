//! What a program says about a texture or a surface, checked and turned into an object.

use guest::log;
use kernel_compiler::abi::texture::{
    Edge, Extent, Image, Sampling, Shape, Texel, TextureObject, View,
};

use super::array::{Array, CUmipmappedArray, Storage};
use super::{Textures, format, limit};
use crate::base::cuda::laid_out_as;
use crate::base::cuda::*;
use crate::base::error::{Error, Result, valid};

pub const FLAGS: u32 = CU_TRSF_READ_AS_INTEGER
    | CU_TRSF_NORMALIZED_COORDINATES
    | CU_TRSF_SRGB
    | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION
    | CU_TRSF_SEAMLESS_CUBEMAP;

/// The device reports 256, which the texture unit needs, but programs assume NVIDIA's figure.
const PITCH_ALIGNMENT: usize = 32;
/// Likewise NVIDIA's limits on the width and the height of pitched memory.
const LARGEST_PITCHED: [usize; 2] = [131_072, 65_000];

/// `CUDA_RESOURCE_DESC`, with the widest member of its union. The others are prefixes of that.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Resource {
    pub kind: CUresourcetype,
    /// An array, a mipmapped array or an address.
    pub handle: usize,
    pub format: CUarray_format,
    pub channels: u32,
    /// For linear memory, in bytes.
    pub width: usize,
    pub height: usize,
    pub pitch: usize,
    pub reserved: [u64; 11],
    pub flags: u32,
}
laid_out_as!(Resource, CUDA_RESOURCE_DESC);

impl Resource {
    pub fn new(kind: CUresourcetype, handle: usize) -> Self {
        Self { kind, handle, ..Self::default() }
    }

    /// All of the resource, and its array's storage if it has one.
    fn resolve(&self, textures: &Textures) -> Result<(View, Option<Storage>)> {
        valid(self.flags == 0)?;
        let (storage, levels) = match self.kind {
            CU_RESOURCE_TYPE_ARRAY => {
                let array = Array::named(textures.memory, self.handle)?;
                (array.storage, array.level..array.level + 1)
            }
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
                let mipmap = textures.memory.mipmaps.get(CUmipmappedArray::from_bits(self.handle));
                let storage = mipmap.map_err(|_| Error::InvalidValue)?.storage;
                (storage, 0..storage.image.levels)
            }
            _ => return Ok((self.in_memory(textures)?, None)),
        };
        storage.check_access(&textures.tenant)?;
        let Storage { image, texel, .. } = storage;
        Ok((
            View { image, texel, levels, slices: 0..image.size[2], extent: Extent::default() },
            Some(storage),
        ))
    }

    /// As on NVIDIA's driver, the memory need not be allocated until a kernel reads it.
    fn in_memory(&self, textures: &Textures) -> Result<View> {
        let limit = |attribute| limit(textures.tenant.device, attribute);
        let texel = format::stored(self.format, self.channels)?;
        let alignment = limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
        valid(self.handle != 0 && self.handle.is_multiple_of(alignment))?;
        let (width, height, own_pitch) = match self.kind {
            CU_RESOURCE_TYPE_LINEAR => {
                let width = self.width / texel.bytes() as usize;
                valid(width <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH))?;
                (width, 1, None)
            }
            CU_RESOURCE_TYPE_PITCH2D => {
                valid(self.pitch.is_multiple_of(PITCH_ALIGNMENT))?;
                valid(self.pitch <= limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH))?;
                valid(self.width <= LARGEST_PITCHED[0] && self.height <= LARGEST_PITCHED[1])?;
                (self.width, self.height, Some(self.pitch as u32))
            }
            _ => return Err(Error::InvalidValue),
        };
        let image = Image {
            layout: textures.tenant.device.target.textures,
            address: self.handle as u64,
            shape: if own_pitch.is_some() { Shape::Plane } else { Shape::Buffer },
            size: [width as u32, height as u32, 1],
            element_bytes: texel.bytes(),
            levels: 1,
            own_pitch,
        };
        let rows = if own_pitch.is_some() { image.size[1] } else { 0 };
        let extent = Extent { size: [image.size[0], rows, 0], axes: 2 };
        Ok(View { image, texel, levels: 0..1, slices: 0..1, extent })
    }

    /// Checks it, for a reference that is about to be bound to it.
    pub fn check(&self, textures: &Textures) -> Result {
        self.resolve(textures).map(drop)
    }
}

pub const DEFAULT_SAMPLING: CUDA_TEXTURE_DESC = CUDA_TEXTURE_DESC {
    addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3],
    filterMode: CU_TR_FILTER_MODE_POINT,
    flags: 0,
    maxAnisotropy: 0,
    mipmapFilterMode: CU_TR_FILTER_MODE_POINT,
    mipmapLevelBias: 0.0,
    minMipmapLevelClamp: 0.0,
    maxMipmapLevelClamp: 0.0,
    borderColor: [0.0; 4],
    reserved: [0; 12],
};

#[derive(Clone, Copy)]
pub struct Description {
    pub resource: Resource,
    /// A surface has none.
    pub sampling: Option<CUDA_TEXTURE_DESC>,
    pub view: Option<CUDA_RESOURCE_VIEW_DESC>,
    /// A reference's own format, which replaces an array's of the same size.
    pub element: Option<Texel>,
}

impl Description {
    /// The object, and whether a kernel can sample it. One that tries in vain faults.
    pub fn encode(&self, textures: &Textures) -> Result<(TextureObject, bool)> {
        let (mut view, storage) = self.resource.resolve(textures)?;
        if let Some(storage) = storage {
            self.view.map_or(Ok(()), |asked| narrow(&mut view, &storage, &asked))?;
            view.extent = self.extent(&view, &storage.description);
        }
        if let Some(texel) = self.element.filter(|texel| texel.bytes() == view.texel.bytes()) {
            view.texel = texel;
        }
        let sampling = match &self.sampling {
            Some(asked) => {
                view.texel = format::sampled(view.texel, asked.flags);
                self.sampling(asked, &view)?
            }
            None => {
                valid(self.resource.kind == CU_RESOURCE_TYPE_ARRAY)?;
                // A surface addresses the faces of cubes as layers.
                if view.image.shape == Shape::Cubes {
                    view.image.shape = Shape::Layers;
                }
                Sampling::default()
            }
        };
        let (object, obstacle) = TextureObject::new(&view, &sampling);
        if let Some(obstacle) = obstacle {
            log::once(format_args!(
                "a texture with {obstacle} is sampled in software, which is not supported for \
                 mipmaps, seamless cubes or more than 4 GiB"
            ));
        }
        // With no texture unit, kernels are compiled for software from the start.
        if object.is_in_software() && view.image.layout.has_images() {
            textures.start_software_sampling();
        }
        Ok((object, obstacle.is_none()))
    }

    /// Layers follow the last axis, and a texture counts whole cubes where a surface counts faces.
    fn extent(&self, view: &View, array: &CUDA_ARRAY3D_DESCRIPTOR) -> Extent {
        let [width, height, depth] = view.image.level(view.levels.start).size;
        let (slices, is_line) = (view.slices.len() as u32, array.Height == 0);
        let is_texture = self.sampling.is_some();
        let (size, axes) = match view.image.shape {
            Shape::Plane if is_line => ([width, is_texture.into(), 0], 1),
            Shape::Buffer | Shape::Plane => ([width, height, 0], 2),
            Shape::Volume => ([width, height, depth], 3),
            Shape::Layers if is_line => ([width, slices, 0], 1),
            Shape::Cubes if is_texture => {
                let layered = array.Flags & CUDA_ARRAY3D_LAYERED != 0;
                ([width, height, if layered { slices / 6 } else { 0 }], 2)
            }
            Shape::Layers | Shape::Cubes => ([width, height, slices], 2),
        };
        Extent { size, axes }
    }

    fn sampling(&self, asked: &CUDA_TEXTURE_DESC, view: &View) -> Result<Sampling> {
        valid(asked.flags & !FLAGS == 0)?;
        valid(asked.filterMode.max(asked.mipmapFilterMode) <= CU_TR_FILTER_MODE_LINEAR)?;
        let shape = view.image.shape;
        let normalized = asked.flags & CU_TRSF_NORMALIZED_COORDINATES != 0
            || shape == Shape::Cubes
            || (self.resource.kind == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY && view.image.levels > 1);
        let mut edges = [Edge::Clamp; 3];
        let axes = if shape == Shape::Volume { 3 } else { 2 };
        for (edge, mode) in edges.iter_mut().zip(asked.addressMode).take(axes) {
            *edge = match mode {
                CU_TR_ADDRESS_MODE_WRAP if normalized => Edge::Wrap,
                CU_TR_ADDRESS_MODE_MIRROR if normalized => Edge::Mirror,
                CU_TR_ADDRESS_MODE_BORDER => Edge::Border,
                ..=CU_TR_ADDRESS_MODE_MIRROR => Edge::Clamp,
                _ => return Err(Error::InvalidValue),
            };
        }
        if asked.maxAnisotropy > 1 && view.levels.len() > 1 {
            log::once("anisotropic filtering is not supported, so slanted samples are blurrier");
        }
        // A reference passes through such states while its settings are changed one by one.
        if asked.filterMode == CU_TR_FILTER_MODE_LINEAR
            && view.texel.is_integer()
            && self.element.is_none()
        {
            log::once(
                "a texture that gives integers cannot be filtered, so it gives the nearest texel",
            );
        }
        let has_border = edges.contains(&Edge::Border) && shape != Shape::Buffer;
        let colour = if has_border { asked.borderColor } else { [0.0; 4] };
        Ok(Sampling {
            edges,
            normalized,
            filtered: blends(asked.filterMode, view.texel),
            filtered_between_levels: view.levels.len() > 1
                && blends(asked.mipmapFilterMode, view.texel),
            level_bias: asked.mipmapLevelBias,
            level_range: [asked.minMipmapLevelClamp, asked.maxMipmapLevelClamp],
            seamless_cube: asked.flags & CU_TRSF_SEAMLESS_CUBEMAP != 0,
            border: format::border(view.texel, colour),
        })
    }
}

/// CUDA defines linear filtering only for textures that give floats.
fn blends(mode: CUfilter_mode, texel: Texel) -> bool {
    mode == CU_TR_FILTER_MODE_LINEAR && !texel.is_integer()
}

/// Applies a resource view.
fn narrow(view: &mut View, storage: &Storage, asked: &CUDA_RESOURCE_VIEW_DESC) -> Result {
    let texel = format::viewed(asked.format)?;
    valid(texel.bytes() == view.texel.bytes())?;
    let (whole, size) = (storage.description, view.image.level(view.levels.start).size);
    let given =
        [(asked.width, whole.Width), (asked.height, whole.Height), (asked.depth, whole.Depth)];
    valid(
        given.into_iter().zip(size).all(|((given, whole), size)| given == whole.min(size as usize)),
    )?;

    let (first, last) = (asked.firstMipmapLevel, asked.lastMipmapLevel);
    valid(first <= last && (last as usize) < view.levels.len())?;
    view.levels = view.levels.start + first..view.levels.start + last + 1;

    let slices_per_layer = match view.image.shape {
        Shape::Layers => 1,
        Shape::Cubes => 6,
        Shape::Buffer | Shape::Plane | Shape::Volume => view.slices.end,
    };
    valid(
        asked.firstLayer <= asked.lastLayer && asked.lastLayer < view.slices.end / slices_per_layer,
    )?;
    view.slices = asked.firstLayer * slices_per_layer..(asked.lastLayer + 1) * slices_per_layer;
    view.texel = texel;
    Ok(())
}
