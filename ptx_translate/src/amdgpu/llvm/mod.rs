//! Writes a module as LLVM 22's text: here its variables, functions and attributes, and in the
//! submodules the instructions.

mod assembly;
mod body;
mod intrinsics;
mod keywords;
mod operands;

use std::fmt::{Result, Write};

use self::body::Body;
use self::operands::type_name;
use crate::abi::{self, BlockShape, ParamLayout, Variant};
use crate::ir::{FunctionId, Module};
use crate::target::Target;

/// Metadata that instructions refer to by number.
const METADATA: &str = "\
!llvm.module.flags = !{!0}
!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}
!1 = !{}
!2 = !{i32 1}
!3 = !{i32 5, i32 6}
!4 = distinct !{!4, !5}
!5 = !{!\"llvm.loop.unroll.disable\"}
!7 = !{!\"amdgpu-synchronize-as\", !\"local\"}
";
const EMPTY: &str = "!1";
const ONE: &str = "!2";
const PRIVATE_SPACE: &str = "!3";
const ROLLED_LOOP: &str = "!4";
const ONLY_LDS: &str = "!7";

/// The dot keeps it apart from the kernel's name.
const ZEROS: &str = "@.zeros";

/// The groups of attributes that assembly refers to.
const PURE_ASSEMBLY: &str = "#2";
const CLOBBERING_ASSEMBLY: &str = "#3";
const VOLATILE_ASSEMBLY: &str = "#4";
const CONVERGENT_ASSEMBLY: &str = "#5";

pub fn emit(module: &Module, params: &ParamLayout, target: &Target, variant: &Variant) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    _ = write_module(&mut text, module, params, target, variant);
    text
}

fn write_module(
    out: &mut String,
    module: &Module,
    params: &ParamLayout,
    target: &Target,
    variant: &Variant,
) -> Result {
    writeln!(out, "target triple = \"amdgcn-amd-amdhsa\"\n")?;
    writeln!(out, "{ZEROS} = private addrspace(1) constant [16 x i8] zeroinitializer, align 16")?;
    for (id, variable) in &module.shared {
        match variable.bytes {
            Some(bytes) => write!(out, "@{id} = internal addrspace(3) global [{bytes} x i8] undef"),
            None => write!(out, "@{id} = external addrspace(3) global [0 x i8]"),
        }?;
        writeln!(out, ", align {}", variable.best_align())?;
    }
    for (id, function) in &module.functions {
        if id == Module::KERNEL {
            let (name, size) = (abi::kernel_symbol(&function.name), params.segment_size());
            let shape = match variant.block {
                BlockShape::Exact(_) => " !reqd_work_group_size !6",
                BlockShape::AtMost(_) => "",
            };
            write!(out, "\ndefine protected amdgpu_kernel void @\"{name}\"")?;
            writeln!(
                out,
                "(ptr addrspace(4) byref([{size} x i8]) align 16 %arguments) #1{shape} {{"
            )?;
        } else {
            let name = symbol(module, id);
            // This puts the size of the frame into the code object, for the room beyond the stack's
            // end. LLVM might rename or drop an internal function.
            if module.uses_stack {
                writeln!(out, "\nmodule asm \".local {}.private_seg_size\"", &name[1..])?;
            }
            let linkage = if module.uses_stack { "hidden" } else { "internal" };
            write!(out, "\ndefine {linkage} i1 {name}(ptr addrspace(4) %arguments")?;
            for (index, ty) in function.parameters.iter().enumerate() {
                write!(out, ", {} %p{index}", type_name(*ty))?;
            }
            writeln!(out, ") #0 {{")?;
        }
        Body { out, target, module, function, is_kernel: id == Module::KERNEL }.write()?;
        writeln!(out, "}}")?;
    }

    let mut common = format!(
        "convergent nounwind \"target-cpu\"=\"{}\" \"target-features\"=\"+wavefrontsize{}\" \
         \"uniform-work-group-size\"=\"true\"",
        target.name(),
        target.wave.lanes()
    );
    if module.flush_f32 {
        common += " \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"";
    }
    if module.may_know_nulls {
        common += " null_pointer_is_valid";
    }
    let most = variant.block.max_threads();
    let least = if matches!(variant.block, BlockShape::Exact(_)) { most } else { 1 };
    write!(common, " \"amdgpu-flat-work-group-size\"=\"{least},{most}\"")?;
    if let Some(waves) = variant.min_waves_per_simd {
        write!(common, " \"amdgpu-waves-per-eu\"=\"{waves}\"")?;
    }
    writeln!(out, "\nattributes #0 = {{ {common} }}")?;
    writeln!(out, "attributes #1 = {{ norecurse {common} }}")?;
    for (group, attributes) in [
        (PURE_ASSEMBLY, "nounwind willreturn memory(none)"),
        (CONVERGENT_ASSEMBLY, "convergent nounwind willreturn memory(none)"),
        (CLOBBERING_ASSEMBLY, "convergent nounwind"),
        (VOLATILE_ASSEMBLY, "convergent nounwind memory(inaccessiblemem: readwrite)"),
    ] {
        writeln!(out, "attributes {group} = {{ {attributes} }}")?;
    }
    writeln!(out, "\n{METADATA}")?;
    if let BlockShape::Exact([x, y, z]) = variant.block {
        writeln!(out, "!6 = !{{i32 {x}, i32 {y}, i32 {z}}}")?;
    }
    Ok(())
}

/// The dot keeps a function's name apart from the kernel's, and from those that LLVM knows.
fn symbol(module: &Module, id: FunctionId) -> String {
    format!("@{id}.{}", abi::kernel_symbol(&module.functions[id].name))
}
