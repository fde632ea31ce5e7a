//! Random programs give the same results with the optional passes on and off, with the lane scheduler
//! forced on and not, and those of an interpreter. `CUPRITE_TEST_SEEDS=FIRST..END` chooses other programs.

mod directed;
mod efforts;
mod interpret;
mod matrix;
mod program;
mod ptx;
mod two_warps;
mod without_dots;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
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
        let exact = BlockShape::Exact(program.block);
        let forced = ptx::all_scheduled(&text);
        for (text, block) in [(&text, exact), (&text, BlockShape::AtMost(128)), (&forced, exact)] {
            let input = kernel_of(text, "k").unwrap_or_else(|error| panic!("{error}\n{text}"));
            let switches = Switches { every_pass: true, ..Switches::default() };
            translate_with(&input, target, &Variant::new(block), Emit::Llvm, switches)
                .unwrap_or_else(|error| panic!("seed {seed}, {block:?}: {error}\n{text}"));
        }
    }
}

#[test]
fn passes_change_the_cost_and_not_the_results() {
    for (gpu, seeds) in dealt(seeds(0..60)) {
        let cases = small_cases(seeds);
        let suite = write_suite("small", gpu, &cases);
        let [on, off] = ["4", "0"].map(|level| cost_of_passing(&suite, gpu, level));
        assert!(on < off, "on {gpu} the cost is {on} with the passes, and {off} without");
        let forced = write_suite("small-scheduled", gpu, &all_scheduled(cases));
        let forced = cost_of_passing(&forced, gpu, "4");
        assert!(
            on < forced,
            "on {gpu} the cost is {forced} with all lanes scheduled, and {on} without"
        );
    }
}

#[test]
fn programs_that_spill_give_the_same_results() {
    for (gpu, seeds) in dealt(seeds(0..4)) {
        let cases: Vec<_> =
            seeds.into_iter().map(|it| random_case(it, Program::large(it))).collect();
        for (name, cases) in [("large", cases.clone()), ("large-scheduled", all_scheduled(cases))] {
            let stats = stats_of_passing(&write_suite(name, gpu, &cases), gpu, "4");
            for spills in ["vgpr_spills", "sgpr_spills"] {
                assert!(stats[spills].as_u64() > Some(0), "{name} has no {spills} on {gpu}");
            }
        }
    }
}

/// gfx908 has MFMA too.
#[test]
fn waves_of_two_warps_give_the_same_results() {
    let (gpu, cases) = ("gfx908", small_cases(seeds(60..72).collect()));
    for (name, cases) in [("small", cases.clone()), ("small-scheduled", all_scheduled(cases))] {
        stats_of_passing(&write_suite(name, gpu, &cases), gpu, "4");
    }
}

#[test]
fn gfx803_saturates_with_a_constant_and_keeps_the_sign_of_a_sine() {
    let directed = [
        Directed {
            name: "a saturating difference",
            body: "mul.lo.u32 %r0, %t, 9; max.u32 %r0, %r0, 200; sub.u32 %out, %r0, 200;",
            expected: |thread| (9 * thread).saturating_sub(200),
        },
        Directed {
            name: "a saturating sum",
            body: "shl.b32 %r0, %t, 26; min.u32 %r0, %r0, 0x8765432f; add.u32 %out, %r0, 0x789abcd0;",
            expected: |thread| (thread << 26).saturating_add(0x789a_bcd0),
        },
        Directed {
            name: "the sine of a zero",
            body: "shl.b32 %r0, %t, 31; sin.approx.f32 %out, %r0;",
            expected: |thread| thread << 31,
        },
    ];
    let cases = Vec::from_iter(directed.iter().map(directed_case));
    stats_of_passing(&write_suite("directed", "gfx803", &cases), "gfx803", "4");
}

#[test]
fn two_warps_of_a_wave_meet_wherever_they_are() {
    let cases = Vec::from_iter(seeds(0..80).map(two_warps::random_case));
    let mut run = test_support::emulated_command("selftest", "gfx906");
    run.args(["--jobs=1", "--timeout=20", "--suite"]);
    output_of(run.arg(write_suite("two-warps", "gfx906", &cases))).unwrap();
}

/// The GPUs take the seeds in turn.
fn dealt(seeds: Range<u64>) -> impl Iterator<Item = (&'static str, Vec<u64>)> {
    let share = move |turn| seeds.clone().skip(turn).step_by(RDNA2_AND_RDNA3.len()).collect();
    RDNA2_AND_RDNA3.into_iter().zip((0..).map(share))
}

fn small_cases(seeds: Vec<u64>) -> Vec<Value> {
    let random = seeds.into_iter().map(|seed| random_case(seed, Program::random(seed)));
    random.chain(DIRECTED.iter().chain(matrix::MATRIX).map(directed_case)).collect()
}

fn all_scheduled(mut cases: Vec<Value>) -> Vec<Value> {
    for case in &mut cases {
        case["ptx"] = ptx::all_scheduled(case["ptx"].as_str().unwrap()).into();
    }
    cases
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

fn random_case(seed: u64, program: Program) -> Value {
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

/// The folder outlives a failure, so that `cuprite selftest --suite FOLDER --show` can print it.
fn write_suite(name: &str, gpu: &str, cases: &[Value]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("passes").join(name).join(gpu);
    let file = folder.join("passes.jsonl");
    fs::create_dir_all(&folder).unwrap();
    fs::write(&file, cases.iter().map(|case| format!("{case}\n")).collect::<String>()).unwrap();
    output_of(Command::new("xz").args(["-0", "--force"]).arg(file)).unwrap();
    folder
}

/// Runs the cases, which must all pass, at a JIT optimisation level. Gives their statistics.
fn stats_of_passing(suite: &Path, gpu: &str, level: &str) -> Value {
    let stats = suite.join(format!("stats-{level}.json"));
    let mut run = emulated(gpu);
    run.arg("--stats").arg(&stats).arg("--").arg(dist("bin/cuprite"));
    run.args(["selftest", "--suite"]).arg(suite);
    output_of(run.args(["--jobs", "1", "--jit-level", level])).unwrap();
    let kernels: Vec<Value> = serde_json::from_slice(&fs::read(stats).unwrap()).unwrap();
    kernels.into_iter().find(|it| it["kernel"] == "k").unwrap()
}

fn cost_of_passing(suite: &Path, gpu: &str, level: &str) -> u64 {
    stats_of_passing(suite, gpu, level)["cost"].as_u64().unwrap()
}
