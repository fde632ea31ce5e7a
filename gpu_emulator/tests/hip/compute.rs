//! clang's code gives the CPU's answers: integers, floats of three sizes, libm, LDS, shuffles,
//! atomics, scratch, calls and printf.

use test_support::{MODELS, RDNA2_AND_RDNA3};

use crate::harness::{Run, code_object};

const WAVE64: [&str; 3] =
    ["-mwavefrontsize64", "-U__AMDGCN_WAVEFRONT_SIZE", "-D__AMDGCN_WAVEFRONT_SIZE=64"];

fn check(gpus: &str, wave_size: u32) {
    // The expressions take long to compile, and differ only between instruction sets.
    let (scenario, mut flags) = if RDNA2_AND_RDNA3.contains(&gpus) {
        ("everything", vec![])
    } else {
        ("all_but_expressions", vec!["-DWITHOUT_EXPRESSIONS"])
    };
    flags.extend(WAVE64.iter().filter(|_| wave_size == 64));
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
    check("gfx1030", 32);
}

#[test]
fn rdna2_wave64() {
    check("gfx1030", 64);
}

#[test]
fn rdna3_wave32() {
    check("gfx1100", 32);
}

#[test]
fn rdna3_wave64() {
    check("gfx1100", 64);
}

#[test]
fn the_other_models() {
    let others = MODELS.into_iter().filter(|gpu| !RDNA2_AND_RDNA3.contains(gpu));
    others.zip([32, 64].into_iter().cycle()).for_each(|(gpu, wave_size)| check(gpu, wave_size));
}
