//! The suites of the GPU families other than RDNA2 and RDNA3, on which all the other suites run.

use anyhow::{Result, ensure};
use test_support::{GPU_VARIABLE, OTHER_FAMILIES, emulated, root};

use crate::process::run;
use crate::recorded::{FOLDER, harness};
use crate::suites::cargo_test_command;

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

pub fn sample() -> Result<()> {
    on_each(true)
}

pub fn all() -> Result<()> {
    on_each(false)
}

fn on_each(is_sample: bool) -> Result<()> {
    let mut failures = Vec::new();
    for gpu in OTHER_FAMILIES {
        for (suite, size) in SUITES.into_iter().filter(|&(_, size)| size > 0 || !is_sample) {
            let mut harness = harness(emulated(gpu), suite);
            let lacks = root().join(FOLDER).join(suite).join(format!("{gpu}.toml"));
            if lacks.exists() {
                harness.arg("--excuses").arg(lacks);
            }
            if is_sample {
                // Each chip gets other scenarios, and the same ones every time.
                harness.args([format!("--sample={size}"), format!("--seed={gpu}")]);
            }
            println!("-- {suite} on {gpu}");
            failures.extend(run(&mut harness).err().map(|error| error.to_string()));
        }
        if !is_sample {
            let mut scenarios = cargo_test_command();
            scenarios.env(GPU_VARIABLE, gpu).args(["--workspace", "--test", "driver"]);
            // These are slow, and the same on every GPU.
            scenarios.args(["--", "--skip=leak_nothing"]);
            failures.extend(run(&mut scenarios).err().map(|error| error.to_string()));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
