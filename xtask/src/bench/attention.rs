//! The cost of PyTorch's f16 attention, beside the least that its WMMA could cost.

use anyhow::Result;
use test_support::{deps, emulated, root};

use super::{Row, Target, measure};
use crate::setup::{self, frameworks::TORCH};

/// Heads, tokens and a head's size, and whether there is a mask. Each gets another kernel: the first
/// has so few blocks that PyTorch splits its keys, and a mask rules out flash attention.
const CASES: [([u32; 3], bool); 4] =
    [([4, 512, 64], false), ([8, 1024, 64], false), ([8, 768, 128], false), ([8, 768, 64], true)];

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&TORCH])?;
    let python = deps(TORCH.folder).join("bin/python");
    let script = root().join("xtask/src/bench/attention.py");
    let mut rows = Vec::new();
    for gpu in gpus {
        let Some(floor) = measure::wmma_floor(gpu) else { continue };
        for (sizes @ [heads, tokens, size], is_masked) in CASES {
            let (script, sizes) = (script.to_string_lossy(), sizes.map(|it| it.to_string()));
            let mut arguments = vec![&*script, &sizes[0], &sizes[1], &sizes[2]];
            arguments.extend(is_masked.then_some("masked"));
            let (_, kernels) = measure::observe(emulated(gpu), &python, &arguments)?;
            let mask = if is_masked { ", masked" } else { "" };
            let case = format!("{heads} heads of {size} over {tokens} tokens{mask}");
            measure::print_profile(&format!("{gpu}, {case}"), &kernels);
            rows.push(Row {
                what: format!("{case}, cost / the floor of its WMMA"),
                gpu: gpu.to_string(),
                unit: measure::MILLIONS_UNIT,
                ours: kernels.values().map(|kernel| kernel.cost as f64).sum::<f64>() / 1e6,
                baseline: floor * f64::from(2 * heads * tokens * tokens * size) / 1e6,
                target: Target::Ratio(3.0),
            });
        }
    }
    Ok(rows)
}
