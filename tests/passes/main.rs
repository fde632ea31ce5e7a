//! Random programs give the same results with the optional passes on and off, and those of an
//! interpreter. `CUPRITE_TEST_SEEDS=FIRST..END` chooses other programs.

mod directed;
mod interpret;
mod matrix;
mod program;
mod ptx;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use directed::{DIRECTED, Directed, THREADS};
use program::{BLOCKS, Program};
use ptx_translate::abi::{BlockShape, Variant};
use ptx_translate::link::kernel_of;
use ptx_translate::pipeline::{Emit, Switches, translate_with};
use ptx_translate::target::Target;
use serde_json::{Value, json};
use test_support::{RDNA2_AND_RDNA3, dist, emulated, output_of};

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("CUPRITE_TEST_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("CUPRITE_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_pass_leaves_valid_ir() {
    for (seed, target) in seeds(0..300).zip(Vec::from_iter(Target::all()).iter().cycle()) {
        let program = Program::random(seed);
        let text = ptx::text(&program);
        let input = kernel_of(&text, "k").unwrap_or_else(|error| panic!("{error}\n{text}"));
        for block in [BlockShape::Exact(program.block), BlockShape::AtMost(128)] {
            let switches = Switches { every_pass: true, ..Switches::default() };
            translate_with(&input, target, &Variant::new(block), Emit::Llvm, switches)
                .unwrap_or_else(|error| panic!("seed {seed}, {block:?}: {error}\n{text}"));
        }
    }
}

#[test]
fn passes_change_the_cost_and_not_the_results() {
    let seeds = seeds(0..60);
    for (turn, gpu) in RDNA2_AND_RDNA3.into_iter().enumerate() {
        // The folder outlives a failure, so that `cuprite selftest --suite FOLDER --show` can print it.
        let suite = Path::new(env!("CARGO_TARGET_TMPDIR")).join("passes").join(gpu);
        let random = seeds.clone().skip(turn).step_by(RDNA2_AND_RDNA3.len()).map(random_case);
        write_suite(&suite, random.chain(DIRECTED.iter().chain(matrix::MATRIX).map(directed_case)));
        let [on, off] = ["4", "0"].map(|level| cost_of_passing(&suite, gpu, level));
        assert!(on < off, "on {gpu} the cost is {on} with the passes, and {off} without");
    }
}

fn hex(words: &[u32]) -> String {
    words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect()
}

fn buffer(before: &[u32], after: &[u32]) -> Value {
    let (data, expect) = (hex(before), hex(after));
    json!({"kind": "inout", "type": "u32", "data": data, "rule": {"cmp": "bits"}, "expect": expect})
}

/// A case in the format of the conformance suite.
fn case(name: &str, ptx: String, blocks: u32, block: [u32; 3], arguments: &[Value]) -> Value {
    json!({
        "name": format!("passes/{name}"), "ptx": ptx, "entry": "k", "args": arguments,
        "grid": [blocks, 1, 1], "block": block, "shared": 0,
        "rows": blocks * block.iter().product::<u32>(),
    })
}

fn random_case(seed: u64) -> Value {
    let program = Program::random(seed);
    let results = interpret::results(&program);
    let [before, after] = [&program.input, &results].map(|rows| rows.as_flattened().as_flattened());
    let parameter = json!({"kind": "value", "data": hex(&program.parameter)});
    let arguments = [buffer(before, after), parameter];
    case(&format!("seed {seed}"), ptx::text(&program), BLOCKS, program.block, &arguments)
}

fn directed_case(directed: &Directed) -> Value {
    let expected: Vec<_> = (0..THREADS).map(directed.expected).collect();
    let data = buffer(&[u32::MAX; THREADS as usize], &expected);
    case(directed.name, directed.ptx(), 1, [THREADS, 1, 1], &[data])
}

fn write_suite(folder: &Path, cases: impl Iterator<Item = Value>) {
    let file = folder.join("passes.jsonl");
    fs::create_dir_all(folder).unwrap();
    fs::write(&file, cases.map(|case| format!("{case}\n")).collect::<String>()).unwrap();
    output_of(Command::new("xz").args(["-0", "--force"]).arg(file)).unwrap();
}

/// Runs the cases, which must all pass, at a JIT optimisation level. Gives their modelled cost.
fn cost_of_passing(suite: &Path, gpu: &str, level: &str) -> u64 {
    let stats = suite.join(format!("stats-{level}.json"));
    let mut run = emulated(gpu);
    run.arg("--stats").arg(&stats).arg("--").arg(dist("bin/cuprite"));
    run.args(["selftest", "--suite"]).arg(suite);
    output_of(run.args(["--jobs", "1", "--jit-level", level])).unwrap();
    let kernels: Vec<Value> = serde_json::from_slice(&fs::read(stats).unwrap()).unwrap();
    kernels.iter().find(|it| it["kernel"] == "k").unwrap()["cost"].as_u64().unwrap()
}
