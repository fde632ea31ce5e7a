//! The error that RDNA3's matrix instructions may add to a recorded case's exact sums.
//! `docs/reference/numerics.md` derives the bound.
//!
//! It is in proportion to the magnitudes of an element's terms. The case's own kernel adds those
//! up, in whatever layout it has, when it is run on the magnitudes of its inputs.

use anyhow::Result;
use ptx_translate::target::Target;

use super::case::{Argument, Bytes, Case, Type};
use crate::doctor::kernel_driver;

/// Whether the current device's products are RDNA3's WMMA. Runs in the probe.
pub fn is_inexact() -> Result<bool> {
    let pci = cuda_client::describe(cuda_client::current_device()?)?.pci;
    let node =
        kernel_driver::nodes().into_iter().flatten().find(|it| it.pci.eq_ignore_ascii_case(&pci));
    let target = node.and_then(|node| Target::from_name(&node.target));
    Ok(target.is_some_and(|target| target.matrices.are_inexact()))
}

/// How many products the floating-point WMMAs of this PTX add to an element, if each runs once.
pub fn products(ptx: &str) -> u32 {
    let depth = |opcode: &str| {
        let parts: Vec<_> = opcode.split('.').collect();
        let is_product = matches!(parts[..], ["mma", ..] | ["wmma", "mma", ..]);
        let is_exact = parts.iter().any(|it| ["s32", "tf32", "f64", "m8n8k4"].contains(it));
        let depth = |part: &&str| part.strip_prefix('m')?.split_once('k')?.1.parse::<u32>().ok();
        parts.iter().find_map(depth).filter(|_| is_product && !is_exact)
    };
    ptx.split_whitespace().filter(|word| word.contains("mma.")).filter_map(depth).sum()
}

/// The case with no negative input.
pub fn on_magnitudes(case: &Case) -> Case {
    let mut case = case.clone();
    for argument in &mut case.args {
        if let Argument::In { r#type, data } | Argument::Inout { r#type, data, .. } = argument
            && r#type.float_format().is_some()
        {
            let tops = data.0.iter_mut().skip(r#type.size() - 1).step_by(r#type.size());
            tops.for_each(|byte| *byte &= 0x7f);
        }
    }
    case
}

pub struct Allowance {
    pub products: u32,
    /// The results of [`on_magnitudes`].
    pub magnitudes: Vec<Bytes>,
}

impl Allowance {
    /// Whether an element of an argument is near enough to the exact sum.
    pub fn covers(&self, index: usize, at: usize, r#type: Type, expected: u64, got: u64) -> bool {
        let size = r#type.size();
        let magnitude = r#type.elements(&self.magnitudes[index].0[at * size..][..size])[0];
        let [Some(magnitude), Some(expected), Some(got)] = [magnitude, expected, got]
            .map(|bits| r#type.to_float(bits).filter(|it| it.is_finite()))
        else {
            return false;
        };
        let narrowing = if size < 4 { 2.0 } else { 1.0 };
        // What no thread writes reads as a negative magnitude, and so must be equal.
        (got - expected).abs()
            <= narrowing * f64::from(self.products + 3) * 2f64.powi(-24) * magnitude
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_products_of_narrow_floats_count() {
        let forms = [
            ("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32", 8),
            ("mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.f32.e4m3.e5m2.f32", 64),
            ("wmma.mma.sync.aligned.row.col.m32n8k16.f16.f32", 16),
            ("wmma.load.a.sync.aligned.row.m16n16k16.f16", 0),
            ("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32", 0),
            ("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", 0),
            ("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64", 0),
            ("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", 0),
        ];
        for (opcode, count) in forms {
            assert_eq!(products(&format!("{opcode} d, a; {opcode} d, a;")), 2 * count, "{opcode}");
        }
    }
}
