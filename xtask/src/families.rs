//! The suites of the GPU families other than RDNA2 and RDNA3, on which all the other suites run.

use anyhow::{Result, ensure};
use test_support::emulated;

use crate::process::run;
use crate::recorded::harness;

/// One chip for each set of instructions that the translator uses.
const CHIPS: [&str; 7] = ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1151", "gfx1201"];

/// The recorded suites, each with the number of its scenarios in a sample.
const SUITES: [(&str, u32); 7] = [
    ("ptx", 60),
    ("ptx/more", 15),
    ("textures", 4),
    ("driver", 6),
    ("blas", 0),
    ("cudnn", 0),
    ("convolution", 0),
];

/// The areas of the textures' suite for a GPU that samples in software.
const WITHOUT_MIPMAPS_OR_SEAMS: [&str; 5] = [
    "formats/*",
    "surfaces/*",
    "sampling/address_modes/*",
    "sampling/gathers/*",
    "sampling/offsets/*",
];

pub fn sample() -> Result<()> {
    on_each(true)
}

pub fn all() -> Result<()> {
    on_each(false)
}

fn on_each(is_sample: bool) -> Result<()> {
    let mut failures = Vec::new();
    for gpu in CHIPS {
        for (suite, size) in SUITES.into_iter().filter(|&(_, size)| size > 0 || !is_sample) {
            let mut harness = harness(emulated(gpu), suite);
            if (gpu, suite) == ("gfx90a", "textures") {
                harness.args(WITHOUT_MIPMAPS_OR_SEAMS);
            }
            if is_sample {
                // Each chip gets other scenarios, and the same ones every time.
                harness.args([format!("--sample={size}"), format!("--seed={gpu}")]);
            }
            println!("-- {suite} on {gpu}");
            failures.extend(run(&mut harness).err().map(|error| error.to_string()));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
