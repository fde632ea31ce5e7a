//! Texture and surface references.

use super::prelude::*;
use crate::base::cuda::*;
use crate::code::reference::{CUreference, Kind, Reference, References, Settings};
use crate::code::{CUfunction, CUmodule};
use crate::context;
use crate::memory::texture::array::{CUarray, CUmipmappedArray, Storage};
use crate::memory::texture::description::{FLAGS, Resource};
use crate::memory::texture::{self, format};

fn settings(reference: CUreference) -> Result<Settings> {
    Ok(Reference::get(&DRIVER.code, reference, Kind::Texture)?.settings())
}

fn sampling(reference: CUreference) -> Result<CUDA_TEXTURE_DESC> {
    Ok(settings(reference)?.sampling)
}

/// Changes how a texture is sampled, if the new value is `allowed`.
fn set(reference: CUreference, allowed: bool, set: impl FnOnce(&mut CUDA_TEXTURE_DESC)) -> Result {
    let reference = Reference::get(&DRIVER.code, reference, Kind::Texture)?;
    valid(allowed)?;
    reference.change(|settings| set(&mut settings.sampling))
}

/// Binds a reference, which takes on the `element` of the resource.
fn bind(reference: &Reference, resource: Resource, element: (CUarray_format, u32)) -> Result {
    resource.check(&context::current()?.environment.textures)?;
    reference.change(|settings| (settings.bound, settings.element) = (Some(resource), element))
}

/// Binds a texture to an array, whose format replaces its own if the flags say so.
fn bind_array(reference: &Reference, resource: Resource, array: &Storage, flags: u32) -> Result {
    let element = match flags {
        0 => reference.settings().element,
        CU_TRSA_OVERRIDE_FORMAT => (array.description.Format, array.description.NumChannels),
        _ => return Err(Error::InvalidValue),
    };
    bind(reference, resource, element)
}

/// The handle or the address of what is bound, if that is one of these kinds of resource.
fn bound(settings: Settings, kinds: &[CUresourcetype]) -> Result<usize> {
    let resource = settings.bound.filter(|resource| kinds.contains(&resource.kind));
    Ok(resource.ok_or(Error::InvalidValue)?.handle)
}

#[export]
fn cuModuleGetTexRef(reference: Out<CUreference>, module: CUmodule, name: Text) -> Result {
    reference.write(References::find(&module.get()?, name.str()?, Kind::Texture)?)
}

#[export]
fn cuModuleGetSurfRef(reference: Out<CUreference>, module: CUmodule, name: Text) -> Result {
    reference.write(References::find(&module.get()?, name.str()?, Kind::Surface)?)
}

#[export]
fn cuTexRefCreate(reference: Out<CUreference>) -> Result {
    context::current()?;
    reference.required()?.write(Reference::create(&DRIVER.code)?)
}

#[export]
fn cuTexRefDestroy(reference: CUreference) -> Result {
    Reference::get(&DRIVER.code, reference, Kind::Texture)?.destroy(&DRIVER.code)
}

/// A kernel has all the references of its module, so this only checks that one is bound.
#[export]
fn cuParamSetTexRef(function: CUfunction, _unit: i32, reference: CUreference) -> Result {
    function.get()?;
    valid(settings(reference)?.bound.is_some())
}

#[export]
fn cuSurfRefSetArray(reference: CUreference, array: CUarray, flags: u32) -> Result {
    let (reference, shape) =
        (Reference::get(&DRIVER.code, reference, Kind::Surface)?, array.get()?.description());
    valid(flags == 0 && shape.Flags & CUDA_ARRAY3D_SURFACE_LDST != 0)?;
    let resource = Resource::new(CU_RESOURCE_TYPE_ARRAY, array.bits());
    bind(&reference, resource, (shape.Format, shape.NumChannels))
}

#[export]
fn cuSurfRefGetArray(array: Out<usize>, reference: CUreference) -> Result {
    let settings = Reference::get(&DRIVER.code, reference, Kind::Surface)?.settings();
    array.write(bound(settings, &[CU_RESOURCE_TYPE_ARRAY])?)
}

#[export]
fn cuTexRefSetArray(reference: CUreference, array: CUarray, flags: u32) -> Result {
    let reference = Reference::get(&DRIVER.code, reference, Kind::Texture)?;
    let resource = Resource::new(CU_RESOURCE_TYPE_ARRAY, array.bits());
    bind_array(&reference, resource, &array.get()?.storage, flags)
}

#[export]
fn cuTexRefGetArray(array: Out<usize>, reference: CUreference) -> Result {
    array.write(bound(settings(reference)?, &[CU_RESOURCE_TYPE_ARRAY])?)
}

#[export]
fn cuTexRefSetMipmappedArray(
    reference: CUreference,
    mipmap: CUmipmappedArray,
    flags: u32,
) -> Result {
    let reference = Reference::get(&DRIVER.code, reference, Kind::Texture)?;
    let resource = Resource::new(CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, mipmap.bits());
    bind_array(&reference, resource, &mipmap.get()?.storage, flags)
}

#[export]
fn cuTexRefGetMipmappedArray(mipmap: Out<usize>, reference: CUreference) -> Result {
    mipmap.write(bound(settings(reference)?, &[CU_RESOURCE_TYPE_MIPMAPPED_ARRAY])?)
}

/// Binds from the aligned address below, and tells the program how far off that is. The runtime
/// unbinds a reference by binding it to address 0.
#[export]
fn cuTexRefSetAddress_v2(
    offset: Out<usize>,
    reference: CUreference,
    address: usize,
    size: usize,
) -> Result {
    let (reference, context) =
        (Reference::get(&DRIVER.code, reference, Kind::Texture)?, context::current()?);
    let skipped =
        address % texture::limit(context.tenant.device, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    valid(skipped == 0 || !offset.is_null())?;
    let (format, channels) = reference.settings().element;
    let start = Resource::new(CU_RESOURCE_TYPE_LINEAR, address - skipped);
    let resource = Resource { format, channels, width: size.saturating_add(skipped), ..start };
    if address != 0 {
        resource.check(&context.environment.textures)?;
    }
    offset.write_optional(skipped);
    reference.change(|settings| settings.bound = Some(resource))
}

#[export(also = cuTexRefSetAddress2D_v2)]
fn cuTexRefSetAddress2D_v3(
    reference: CUreference,
    shape: In<CUDA_ARRAY_DESCRIPTOR>,
    address: usize,
    pitch: usize,
) -> Result {
    let reference = Reference::get(&DRIVER.code, reference, Kind::Texture)?;
    let CUDA_ARRAY_DESCRIPTOR {
        Width: width,
        Height: height,
        Format: format,
        NumChannels: channels,
    } = shape.read()?;
    let start = Resource::new(CU_RESOURCE_TYPE_PITCH2D, address);
    bind(
        &reference,
        Resource { format, channels, width, height, pitch, ..start },
        (format, channels),
    )
}

#[export]
fn cuTexRefGetAddress_v2(address: Out<usize>, reference: CUreference) -> Result {
    address
        .write(bound(settings(reference)?, &[CU_RESOURCE_TYPE_LINEAR, CU_RESOURCE_TYPE_PITCH2D])?)
}

#[export]
fn cuTexRefSetFormat(reference: CUreference, format: CUarray_format, channels: u32) -> Result {
    let reference = Reference::get(&DRIVER.code, reference, Kind::Texture)?;
    format::stored(format, channels)?;
    reference.change(|settings| settings.element = (format, channels))
}

#[export]
fn cuTexRefGetFormat(
    format: Out<CUarray_format>,
    channels: Out<u32>,
    reference: CUreference,
) -> Result {
    let element = settings(reference)?.element;
    format.write_optional(element.0);
    channels.write_optional(element.1);
    valid(!format.is_null() || !channels.is_null())
}

#[export]
fn cuTexRefSetAddressMode(reference: CUreference, axis: u32, mode: CUaddress_mode) -> Result {
    set(reference, axis < 3, |sampling| sampling.addressMode[axis as usize] = mode)
}

#[export]
fn cuTexRefGetAddressMode(mode: Out<CUaddress_mode>, reference: CUreference, axis: u32) -> Result {
    mode.write(*sampling(reference)?.addressMode.get(axis as usize).ok_or(Error::InvalidValue)?)
}

#[export]
fn cuTexRefSetFilterMode(reference: CUreference, mode: CUfilter_mode) -> Result {
    set(reference, true, |sampling| sampling.filterMode = mode)
}

#[export]
fn cuTexRefGetFilterMode(mode: Out<CUfilter_mode>, reference: CUreference) -> Result {
    mode.write(sampling(reference)?.filterMode)
}

#[export]
fn cuTexRefSetMipmapFilterMode(reference: CUreference, mode: CUfilter_mode) -> Result {
    set(reference, mode <= CU_TR_FILTER_MODE_LINEAR, |sampling| sampling.mipmapFilterMode = mode)
}

#[export]
fn cuTexRefGetMipmapFilterMode(mode: Out<CUfilter_mode>, reference: CUreference) -> Result {
    mode.write(sampling(reference)?.mipmapFilterMode)
}

#[export]
fn cuTexRefSetMipmapLevelBias(reference: CUreference, bias: f32) -> Result {
    set(reference, true, |sampling| sampling.mipmapLevelBias = bias)
}

#[export]
fn cuTexRefGetMipmapLevelBias(bias: Out<f32>, reference: CUreference) -> Result {
    bias.write(sampling(reference)?.mipmapLevelBias)
}

#[export]
fn cuTexRefSetMipmapLevelClamp(reference: CUreference, least: f32, most: f32) -> Result {
    set(reference, true, |sampling| {
        (sampling.minMipmapLevelClamp, sampling.maxMipmapLevelClamp) = (least, most);
    })
}

#[export]
fn cuTexRefGetMipmapLevelClamp(least: Out<f32>, most: Out<f32>, reference: CUreference) -> Result {
    let sampling = sampling(reference)?;
    least.write(sampling.minMipmapLevelClamp)?;
    most.write(sampling.maxMipmapLevelClamp)
}

#[export]
fn cuTexRefSetMaxAnisotropy(reference: CUreference, ratio: u32) -> Result {
    set(reference, true, |sampling| sampling.maxAnisotropy = ratio)
}

#[export]
fn cuTexRefGetMaxAnisotropy(ratio: Out<u32>, reference: CUreference) -> Result {
    ratio.write(sampling(reference)?.maxAnisotropy)
}

#[export]
fn cuTexRefSetBorderColor(reference: CUreference, colour: In<[f32; 4]>) -> Result {
    let colour = colour.read()?;
    set(reference, true, |sampling| sampling.borderColor = colour)
}

#[export]
fn cuTexRefGetBorderColor(colour: Out<[f32; 4]>, reference: CUreference) -> Result {
    colour.write(sampling(reference)?.borderColor)
}

#[export]
fn cuTexRefSetFlags(reference: CUreference, flags: u32) -> Result {
    set(reference, flags & !FLAGS == 0, |sampling| sampling.flags = flags)
}

#[export]
fn cuTexRefGetFlags(flags: Out<u32>, reference: CUreference) -> Result {
    flags.write(sampling(reference)?.flags)
}
