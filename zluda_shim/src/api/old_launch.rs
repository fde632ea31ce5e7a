//! The ways of launching that CUDA has deprecated.

use kernel_compiler::abi::ParamLayout;

use super::function::function_of;
use super::launch::{Parameters, prepare};
use super::prelude::*;
use crate::capture;
use crate::cuda::*;
use crate::launch::{Shape, staged};
use crate::module::{CUfunction, Function};
use crate::stream::{CUstream, DefaultStream, Role, Work};

#[export]
fn cuFuncSetBlockShape(function: CUfunction, x: u32, y: u32, z: u32) -> Result {
    staged::set_block(&*function_of(function)?, [x, y, z])
}

#[export]
fn cuFuncSetSharedSize(function: CUfunction, bytes: u32) -> Result {
    staged::set_dynamic_shared(&*function_of(function)?, bytes)
}

/// The kernel's own parameter list decides how many bytes a launch passes.
#[export]
fn cuParamSetSize(function: CUfunction, bytes: u32) -> Result {
    function_of(function).and(valid(bytes <= ParamLayout::MAX_SIZE))
}

#[export]
fn cuParamSeti(function: CUfunction, offset: u32, value: u32) -> Result {
    staged::set_argument(&*function_of(function)?, offset, &value.to_le_bytes())
}

#[export]
fn cuParamSetf(function: CUfunction, offset: u32, value: f32) -> Result {
    cuParamSeti(function, offset, value.to_bits())
}

#[export]
fn cuParamSetv(function: CUfunction, offset: u32, bytes: In<u8>, count: u32) -> Result {
    staged::set_argument(&*function_of(function)?, offset, bytes.slice(count as usize)?)
}

#[export]
fn cuLaunch(function: CUfunction) -> Result {
    cuLaunchGrid(function, 1, 1)
}

#[export]
fn cuLaunchGrid(function: CUfunction, width: u32, height: u32) -> Result {
    cuLaunchGridAsync(function, width, height, Handle::NULL)
}

#[export]
fn cuLaunchGridAsync(function: CUfunction, width: u32, height: u32, stream: CUstream) -> Result {
    let stream = DefaultStream::Legacy.resolve(stream)?;
    let function = Function::in_context(function, &stream.context)?;
    stream.submit(Work::Launch(staged::launch(function, width, height)?))
}

/// `CUDA_LAUNCH_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceLaunch {
    function: CUfunction,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    stream: CUstream,
    parameters: Parameters,
}
laid_out_as!(DeviceLaunch, CUDA_LAUNCH_PARAMS);

/// Each grid is cooperative, and the streams wait for each other before and after them.
#[export]
fn cuLaunchCooperativeKernelMultiDevice(list: In<DeviceLaunch>, count: u32, flags: u32) -> Result {
    const NOT_BEFORE: u32 = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC;
    const NOT_AFTER: u32 = CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC;
    valid(count > 0 && flags & !(NOT_BEFORE | NOT_AFTER) == 0)?;
    let (mut streams, mut launches) = (Vec::new(), Vec::new());
    for entry in list.slice(count as usize)? {
        let DeviceLaunch { function, grid, block, dynamic_shared, stream, parameters } = *entry;
        let stream = DefaultStream::Legacy.resolve(stream)?;
        valid(matches!(stream.role, Role::Blocking | Role::NonBlocking))?;
        capture::refuse(&stream)?;
        let shape = Shape { grid, block, dynamic_shared, cooperative: true };
        launches.push(prepare(&stream.context, function, shape, parameters, In::NULL)?);
        streams.push(stream);
    }
    let devices: Vec<_> = streams.iter().map(|stream| stream.context.device).collect();
    valid(devices.iter().enumerate().all(|(index, device)| !devices[..index].contains(device)))?;

    let meet_unless = |flag: u32| {
        let streams = if flags & flag == 0 { &streams[..] } else { &[] };
        let markers = streams.iter().map(|stream| stream.ordered_queue()?.marker());
        for marker in markers.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            streams.iter().try_for_each(|stream| stream.queue.wait_for(marker.clone()))?;
        }
        Ok(())
    };
    meet_unless(NOT_BEFORE)?;
    let mut launches = streams.iter().zip(launches);
    launches.try_for_each(|(stream, launch)| stream.submit(Work::Launch(launch)))?;
    meet_unless(NOT_AFTER)
}
