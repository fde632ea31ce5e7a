//! What depends on the release of HIP under test: the GPUs that it takes, and what it can lack.

use hip_bindings::{Version, releases};
use test_support::{MODELS, emulated_on, hip_version};

use crate::harness::arguments;

/// The emulator's options, if there are any, under which the HIP under test lacks a feature that
/// needs both a release that `has` it and a kernel driver with dma-bufs.
pub fn options_without(has: fn(&str) -> bool) -> Option<&'static str> {
    match &*hip_version() {
        old if !has(old) => Some(""),
        "6.3.3" => Some("old-driver"),
        // Debian's builds do not run on a driver that old.
        _ => None,
    }
}

#[test]
fn a_gpu_runs_a_kernel_on_just_the_releases_that_doctor_names() {
    assert!(MODELS.iter().all(|gpu| releases::accepting(gpu).is_some()));
    let version = hip_version();
    let numbers: Vec<_> = version.split('.').map(|number| number.parse().unwrap()).collect();
    let release = Version { major: numbers[0], minor: numbers[1] };
    for gpu in ["gfx803", "gfx900", "gfx1151", "gfx1201"] {
        let mut run = emulated_on(&version, gpu);
        let output = run.arg("--").args(arguments("first_tensor")).output().unwrap();
        let is_named = releases::accepting(gpu).unwrap().contains(&release);
        assert_eq!(output.status.success(), is_named, "{gpu}: {output:?}");
    }
}
