//! The texture unit understands the descriptors that HIP makes, and the code that clang makes.

use crate::harness::{Run, code_object};

fn check(gpus: &str) {
    let code_objects = vec![code_object("textures", gpus, &[])];
    let (program, scenario) = ("textures", "everything");
    let run = Run { program, scenario, gpus, code_objects, options: "", stats: None };
    assert_eq!(run.printed(), "arrays\nhalves\npitched\nlinear\nformats\nsurface\n");
}

#[test]
fn rdna2() {
    check("gfx1030");
}

#[test]
fn rdna3() {
    check("gfx1100");
}
