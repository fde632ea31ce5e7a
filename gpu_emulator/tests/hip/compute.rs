//! clang's code gives the CPU's answers: integers, floats of three sizes, libm, LDS, shuffles,
//! atomics, scratch, calls and printf.

use cuprite_emulator::family::{self, Model};
use test_support::{RDNA2_AND_RDNA3, WAVE64_MODELS};

use crate::harness::{Run, code_object};

const WAVE64: [&str; 3] =
    ["-mwavefrontsize64", "-U__AMDGCN_WAVEFRONT_SIZE", "-D__AMDGCN_WAVEFRONT_SIZE=64"];

/// The expressions take long to compile, and differ only between instruction sets.
fn check(gpus: &str, wave_size: u32, with_expressions: bool) {
    let (scenario, mut flags) = if with_expressions {
        ("everything", vec![])
    } else {
        ("all_but_expressions", vec!["-DWITHOUT_EXPRESSIONS"])
    };
    flags.extend(WAVE64.iter().filter(|_| wave_size == 64 && !WAVE64_MODELS.contains(&gpus)));
    // For this chip alone, clang flushes by default.
    flags.extend((gpus == "gfx803").then_some("-fno-gpu-flush-denormals-to-zero"));
    let code_objects = vec![code_object("compute", gpus, &flags)];
    let run = Run { program: "compute", scenario, gpus, code_objects, options: "", stats: None };
    let printed = run.printed();
    let mut lines: Vec<_> = printed.lines().collect();
    lines.sort_unstable();
    let expected = [
        "item 1 of print: 0.25",
        "item 105 of print: 26.25",
        "item 41 of print: 10.25",
        "item 65 of print: 16.25",
        &format!("wave{wave_size}"),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn rdna2_wave32() {
    check("gfx1030", 32, true);
}

#[test]
fn rdna2_wave64() {
    check("gfx1030", 64, true);
}

#[test]
fn rdna3_wave32() {
    check("gfx1100", 32, true);
}

#[test]
fn rdna3_wave64() {
    check("gfx1100", 64, true);
}

#[test]
fn the_other_models_of_rdna2_and_rdna3() {
    let models =
        RDNA2_AND_RDNA3.iter().flat_map(|gpu| &Model::named(gpu).unwrap().family.models[1..]);
    models
        .zip([32, 64].into_iter().cycle())
        .for_each(|(model, size)| check(model.name, size, false));
}

#[test]
fn rdna4() {
    check("gfx1201", 32, false);
}

#[test]
fn gcn_and_cdna() {
    ["gfx906", "gfx90a"].into_iter().for_each(|gpu| check(gpu, 64, false));
}

#[test]
#[ignore = "slow"]
fn the_expressions_of_the_other_families() {
    for family in family::ALL.iter().filter(|it| !RDNA2_AND_RDNA3.contains(&it.models[0].name)) {
        for wave_size in [32, 64].into_iter().filter(|&size| size >= family.geometry.wave_size) {
            check(family.models[0].name, wave_size, true);
        }
    }
}
