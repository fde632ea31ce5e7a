//! Questions about pointers.

use super::prelude::*;
use crate::base::cuda::*;
use crate::context;
use crate::memory::pointer::{self, Answer, Pointer};

#[export]
fn cuMemGetAddressRange_v2(base: Out<u64>, size: Out<u64>, address: u64) -> Result {
    let (start, length) =
        Pointer::look_up(&DRIVER.memory, address).range(&context::current()?.tenant)?;
    base.write_optional(start);
    size.write_optional(length);
    Ok(())
}

#[export]
fn cuMemHostGetDevicePointer_v2(alias: Out<u64>, address: u64, flags: u32) -> Result {
    context::current()?;
    valid(flags == 0)?;
    alias.write(Pointer::look_up(&DRIVER.memory, address).device_alias()?)
}

#[export]
fn cuMemHostGetFlags(flags: Out<u32>, address: u64) -> Result {
    context::current()?;
    flags.write(Pointer::look_up(&DRIVER.memory, address).host_flags()?)
}

fn write_answer(out: Out<c_void>, answer: Answer) -> Result {
    match answer {
        Answer::Narrow(value) => out.cast().write(value),
        Answer::Wide(value) => out.cast().write(value),
        Answer::Null(_) => out.cast().write(0u64),
        Answer::Unwritten => Ok(()),
    }
}

#[export]
fn cuPointerGetAttribute(out: Out<c_void>, attribute: u32, address: u64) -> Result {
    let pointer = Pointer::look_up(&DRIVER.memory, address);
    valid(pointer.is_known())?;
    let answer = pointer.answer(attribute, context::top_tenant)?;
    write_answer(out, answer)?;
    if let Answer::Null(error) = answer { Err(error) } else { Ok(()) }
}

#[export]
fn cuPointerGetAttributes(
    count: u32,
    attributes: In<u32>,
    outs: In<Out<c_void>>,
    address: u64,
) -> Result {
    valid(count > 0)?;
    let pointer = Pointer::look_up(&DRIVER.memory, address);
    let mut asked = attributes.slice(count as usize)?.iter().zip(outs.slice(count as usize)?);
    asked.try_for_each(|(&attribute, &out)| {
        write_answer(out, pointer.answer(attribute, context::top_tenant)?)
    })
}

#[export]
fn cuPointerSetAttribute(value: In<u32>, attribute: u32, address: u64) -> Result {
    valid(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)?;
    pointer::set_sync_memops(&DRIVER.memory, address, value.read()? != 0)
}
