//! Gives a kernel that recurses the room for it.
//!
//! HIP would size such a stack by a limit of its own, but some releases then cut all of a thread's
//! private memory to 16 KiB. So the code object is changed to declare a fixed size that includes it.

use ptx_translate::target::Target;
use rmpv::Value;

use crate::elf::{self, KernelMetadata};
use crate::error::{Error, Result};

/// Byte offsets in a kernel descriptor, and the bit of the second that asks for HIP's stack.
const DESCRIPTOR_PRIVATE_BYTES: usize = 4;
const DESCRIPTOR_PROPERTIES: usize = 56;
const USES_DYNAMIC_STACK: u16 = 1 << 11;

pub(crate) struct Stack {
    /// How far the stack pointer may go.
    pub end: u32,
    /// All of a thread's private memory.
    pub private_bytes: u32,
}

/// Makes room for `stack_bytes`, or for as many as the GPU has.
pub(crate) fn reserve(
    code: &mut [u8],
    kernel: &str,
    metadata: &KernelMetadata,
    stack_bytes: u32,
    target: &Target,
) -> Result<Stack> {
    if !metadata.dynamic_stack {
        // If LLVM has done away with a recursion, its checks read a register that nothing sets.
        return Ok(Stack { end: u32::MAX, private_bytes: metadata.scratch_bytes });
    }
    let unreadable = || Error::backend(kernel, "its code object does not describe its stack");
    // A call is allowed at the very end, so the largest frame must fit beyond it. LLVM gives each
    // function's with those of its callees. The kernel's own is left out: nothing calls it.
    let is_frame = |name: &[u8]| {
        name.strip_suffix(b".private_seg_size").is_some_and(|it| it != metadata.name.as_bytes())
    };
    let frames = elf::symbols(code, is_frame).ok_or_else(unreadable)?;
    let most = target.max_private_bytes();
    let spare = frames.into_iter().max().ok_or_else(unreadable)?.min(most.into()) as u32;
    let end = (metadata.scratch_bytes + stack_bytes).min(most - spare);
    let private_bytes = (end + spare).max(metadata.scratch_bytes).next_multiple_of(16);
    declare(code, private_bytes).ok_or_else(unreadable)?;
    Ok(Stack { end, private_bytes })
}

/// Puts the size in both places from which HIP reads it.
fn declare(code: &mut [u8], private_bytes: u32) -> Option<()> {
    let descriptor =
        elf::offset_of(code, *elf::symbols(code, |name| name.ends_with(b".kd"))?.first()?)?;
    *code.get_mut(descriptor + DESCRIPTOR_PRIVATE_BYTES..)?.first_chunk_mut()? =
        private_bytes.to_le_bytes();
    let properties = code.get_mut(descriptor + DESCRIPTOR_PROPERTIES..)?.first_chunk_mut()?;
    *properties = (u16::from_le_bytes(*properties) & !USES_DYNAMIC_STACK).to_le_bytes();

    let note = elf::metadata_note(code)?;
    let note = &mut code[note];
    let mut metadata = rmpv::decode::read_value(&mut &note[..]).ok()?;
    let Value::Array(kernels) = field(&mut metadata, "amdhsa.kernels")? else { return None };
    *field(kernels.first_mut()?, ".private_segment_fixed_size")? = private_bytes.into();
    // The key that goes is longer than the number can grow, and readers stop at the value's end.
    let Value::Map(fields) = kernels.first_mut()? else { return None };
    fields.retain(|(key, _)| key.as_str() != Some(".uses_dynamic_stack"));
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &metadata).ok()?;
    note.fill(0);
    note.get_mut(..bytes.len())?.copy_from_slice(&bytes);
    Some(())
}

fn field<'a>(map: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    let Value::Map(fields) = map else { return None };
    fields.iter_mut().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value)
}
