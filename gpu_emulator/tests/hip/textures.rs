//! The texture unit understands the descriptors that HIP makes, and the code that clang makes.

use test_support::WAVE64_MODELS;

use crate::harness::{Run, code_object};

fn check(gpus: &str) {
    // GCN cannot take gradients and coordinates of different sizes.
    let (scenario, flags, last) = match WAVE64_MODELS.contains(&gpus) {
        true => ("all_but_halves", &["-DWITHOUT_HALVES"][..], ""),
        false => ("everything", &[][..], "halves\n"),
    };
    let code_objects = vec![code_object("textures", gpus, flags)];
    let run = Run { program: "textures", scenario, gpus, code_objects, options: "", stats: None };
    assert_eq!(run.printed(), format!("arrays\npitched\nlinear\nformats\nsurface\n{last}"));
}

#[test]
fn rdna2() {
    check("gfx1030");
}

#[test]
fn rdna3() {
    check("gfx1100");
}

#[test]
fn rdna4() {
    check("gfx1201");
}

#[test]
#[ignore = "slow"]
fn the_other_families() {
    ["gfx803", "gfx900", "gfx906", "gfx908", "gfx1010", "gfx1151"].into_iter().for_each(check);
}
