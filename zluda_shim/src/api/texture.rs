//! Texture and surface objects.

use super::prelude::*;
use crate::base::cuda::*;
use crate::context;
use crate::memory::texture::description::{Description, Resource};
use crate::memory::texture::{self, format};

#[export]
fn cuDeviceGetTexture1DLinearMaxWidth(
    width: Out<usize>,
    format: CUarray_format,
    channels: u32,
    device: i32,
) -> Result {
    let device = DRIVER.devices.get(device)?;
    format::stored(format, channels)?;
    width.write(texture::limit(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH))
}

#[export]
fn cuTexObjectCreate(
    object: Out<u64>,
    resource: In<Resource>,
    sampling: In<CUDA_TEXTURE_DESC>,
    view: In<CUDA_RESOURCE_VIEW_DESC>,
) -> Result {
    let context = context::current()?;
    let (resource, sampling, view) = (resource.read()?, Some(sampling.read()?), view.read().ok());
    object.required()?.write(context.environment.textures.create(Description {
        resource,
        sampling,
        view,
        element: None,
    })?)
}

#[export]
fn cuSurfObjectCreate(object: Out<u64>, resource: In<Resource>) -> Result {
    let context = context::current()?;
    let description =
        Description { resource: resource.read()?, sampling: None, view: None, element: None };
    object.required()?.write(context.environment.textures.create(description)?)
}

#[export(also = cuSurfObjectDestroy)]
fn cuTexObjectDestroy(object: u64) -> Result {
    let context = context::current()?;
    if object == 0 { Ok(()) } else { context.environment.textures.destroy(object) }
}

fn description(object: u64) -> Result<Description> {
    context::current()?.environment.textures.description(object)
}

#[export(also = cuSurfObjectGetResourceDesc)]
fn cuTexObjectGetResourceDesc(resource: Out<Resource>, object: u64) -> Result {
    resource.write(description(object)?.resource)
}

/// NVIDIA's driver does not give the border colour back.
#[export]
fn cuTexObjectGetTextureDesc(sampling: Out<CUDA_TEXTURE_DESC>, object: u64) -> Result {
    let given = description(object)?.sampling.ok_or(Error::InvalidValue)?;
    sampling.write(CUDA_TEXTURE_DESC { borderColor: [0.0; 4], ..given })
}

#[export]
fn cuTexObjectGetResourceViewDesc(view: Out<CUDA_RESOURCE_VIEW_DESC>, object: u64) -> Result {
    // SAFETY: it is all integers.
    let none = unsafe { std::mem::zeroed() };
    view.write(description(object)?.view.unwrap_or(none))
}
