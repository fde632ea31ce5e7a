//! What stands in for dot instructions, on the chips that lack them, gives the recorded results.
//!
//! The emulator models no such chip. So the cases are compiled ahead of time for a gfx1030 whose row
//! denies its dot instructions, and the driver then finds that code in its cache.

use std::fs;
use std::path::Path;
use std::process::Command;

use kernel_compiler::{Compiler, target_named, worker_beside};
use ptx_translate::link::kernel_of;
use ptx_translate::pipeline::{Emit, translate};
use ptx_translate::target::Dots;
use serde_json::Value;
use test_support::{dist, emulated, output_of, root};

const GPU: &str = "gfx1030";

/// Each recorded `dp4a`, and an `mma` of each kind of factors that dot instructions can take.
fn recorded_cases() -> Vec<Value> {
    let family = |name: &str| {
        let file = root().join(format!("tests/conformance/ptx/{name}.jsonl.xz"));
        let lines = output_of(Command::new("xz").arg("-dc").arg(file)).unwrap();
        Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let names = |case: &Value, part: &str| case["name"].as_str().unwrap().contains(part);
    let mut cases = family("int");
    cases.retain(|case| names(case, "dp4a"));
    assert!(!cases.is_empty());
    let products = family("mma");
    for factors in [
        "f16.f16.f16.f16",
        "f32.f16.f16.f32",
        "f32.e4m3.e5m2",
        "s8.s8",
        "s8.u8",
        "u8.s8",
        "u8.u8",
        "s4.s4",
        "s4.u4",
        "u4.s4",
        "u4.u4",
    ] {
        let is_wanted = |case: &&Value| names(case, "mma.m16n8") && names(case, factors);
        cases.push(products.iter().find(is_wanted).expect(factors).clone());
    }
    cases
}

fn kernels_in(cache: &Path) -> usize {
    let files = fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension() == Some("kernel".as_ref())).count()
}

#[test]
fn a_chip_without_dot_instructions_gives_the_recorded_results() {
    let (cases, scratch) = (recorded_cases(), tempfile::tempdir().unwrap());
    let cache = scratch.path().join("cache");
    let worker = worker_beside(&dist("lib/libcuda.so.1"));
    let compiler = Compiler::with_cache(worker, Some(cache.clone()));
    let mut without = target_named(GPU).unwrap();
    without.dots = Dots::None;
    for case in &cases {
        let [text, name] = ["ptx", "entry"].map(|field| case[field].as_str().unwrap());
        let module = compiler.load(Vec::from(text).into()).unwrap();
        let kernel = module.index().unwrap().kernel(name).unwrap();
        let block = serde_json::from_value(case["block"].clone()).unwrap();
        let variant = compiler.precompile(&module, kernel, block, &without).unwrap().variant;
        // LLVM knows that a gfx1030 has dot instructions, and may find its own way back to some.
        let llvm = translate(&kernel_of(text, name).unwrap(), &without, &variant, Emit::Llvm);
        assert!(!llvm.unwrap().text.contains("dot"), "{}", case["name"]);
    }

    let precompiled = kernels_in(&cache);
    let mut run = emulated(GPU);
    run.env("CUPRITE_CACHE_DIR", &cache).arg("--").arg(dist("bin/cuprite"));
    run.args(["selftest", "--jobs", "1", "--suite"]);
    output_of(run.arg(crate::write_suite("without-dots", GPU, &cases))).unwrap();
    assert_eq!(kernels_in(&cache), precompiled, "the driver compiled code of its own");
}
