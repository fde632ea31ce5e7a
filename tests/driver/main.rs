//! The driver under C and CUDA programs, for what no recording of NVIDIA's driver can show.
//! The programs check their own results; the tests here check what is printed.

mod harness;

use std::path::PathBuf;
use std::process::Command;

use harness::*;
use test_support::{
    CUDA_VERSION, HIP_VERSION, RDNA2_AND_RDNA3, cuda_prefix, deps, dist, emulated,
    has_virtual_memory, hip_version, nvcc,
};

/// Tests that run the scenario of their name, which must print this and nothing else.
macro_rules! scenarios {
    ($($name:ident $(prints $expected:expr)?;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(printed_quietly(&mut scenario(stringify!($name))), concat!("", $($expected)?));
        }
    )*};
}

scenarios! {
    a_linked_program_runs_a_kernel;
    functions_of_cuda_13_2;
    a_later_minor_release_finds_its_functions;
    a_launch_chooses_its_limit_on_shared_memory;
    the_undocumented_tables_name_contexts_and_streams;
    stale_handles_are_refused;
    foreign_and_null_handles_are_refused;
    per_thread_calls_avoid_the_legacy_stream;
    first_launch_during_capture prints "counted 41\ncounted 42\n";
    first_launch_behind_a_blocked_stream prints "counted 41\ncounted 41\ncounted 41\n";
    every_block_shape_runs;
    later_launches_are_checked_as_the_first;
    a_long_run_of_launches_keeps_its_order;
    launches_allocate_nothing;
    exit_with_everything_alive prints "counted 41\ncounted 41\nstopped\n";
    exit_with_work_that_never_ends;
    exit_while_other_threads_work;
    a_forked_child_gets_errors;
    a_destroyed_texture_serves_earlier_launches;
    arrays_go_with_their_context;
}

/// Tests that run the scenario of their name on both instruction sets, where HIP has what it needs.
macro_rules! scenarios_on_both {
    ($($name:ident $(if $possible:expr)?;)*) => {$(
        #[test]
        fn $name() {
            let gpus = chosen_gpu().map_or(RDNA2_AND_RDNA3.map(String::from).into(), |it| vec![it]);
            for gpu in gpus.iter()$(.filter(|_| $possible))? {
                assert_eq!(printed_quietly(&mut scenario_on(gpu, "", stringify!($name))), "");
            }
        }
    )*};
}

scenarios_on_both! {
    no_stream_is_behind_a_kernel_that_polls;
    many_kernels_wait_for_each_other;
    calls_do_not_wait_behind_a_kernel_that_polls;
    a_stream_holds_only_so_many_calls;
    branches_wait_for_each_other;
    memory_calls_do_not_wait_for_a_kernel_that_polls;
    a_block_does_not_pin_a_larger_one;
    pending_frees_make_room;
    graphs_share_their_temporaries if can_map();
    what_a_graph_leaves_is_not_shared if can_map();
    addresses_can_be_mapped_again if can_map();
    copies_and_memsets_leave_a_read_only_mapping_alone if can_map();
}

fn can_map() -> bool {
    has_virtual_memory(&hip_version()) && chosen_gpu().is_none_or(|gpu| gpu != "gfx803")
}

/// Users of RDNA3 set this to save power.
#[test]
fn streams_are_independent_with_one_hardware_queue() {
    let mut run = scenario("no_stream_is_behind_a_kernel_that_polls");
    printed_quietly(run.env("GPU_MAX_HW_QUEUES", "1"));
}

#[test]
fn imported_memory_stays_on_its_gpu() {
    if can_map() {
        printed_quietly(&mut scenario_on(
            "gfx1100,gfx1030",
            "",
            "imported_memory_stays_on_its_gpu",
        ));
    }
}

#[test]
fn a_refused_reduction_is_sticky() {
    let (_, stderr) = printed(&mut scenario("a_refused_reduction_is_sticky"));
    assert_mentions(our_message(&stderr), &["not reduce"]);
}

#[test]
fn constructors_and_destructors_can_use_the_gpu() {
    let compile = |options: &[&str], name| {
        build(nvcc(CUDA_VERSION).arg("-arch=sm_86").args(options).arg(source("plugin.cu")), name)
    };
    let plugin = compile(&["-DPLUGIN", "-shared", "-Xcompiler=-fPIC"], "plugin.so");
    let program = compile(&["-ldl"], "opens-plugin");
    for gpu in RDNA2_AND_RDNA3 {
        for start in ["cold", "warm", "race"] {
            let printed =
                printed_quietly(emulated(gpu).arg("--").args([&program, &plugin]).arg(start));
            assert_eq!(printed, "opened 1 41 cudaSuccess\nclosing 1 42 cudaSuccess\n".repeat(2));
        }
    }
}

/// The one line that we print among a program's errors.
fn our_message(stderr: &str) -> &str {
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("cuprite: ")).collect();
    assert_eq!(lines.len(), 1, "{stderr}");
    lines[0]
}

fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn build_with_runtime(version: &str, options: &[&str], name: &str) -> PathBuf {
    build(nvcc(version).arg("-w").args(options).arg(source("runtime.cu")), name)
}

fn run_with_runtime(version: &str, options: &[&str]) -> String {
    let program = build_with_runtime(version, options, &format!("runtime-{version}"));
    let mut run = emulated(GPU);
    run.env("LD_LIBRARY_PATH", cuda_prefix(version).join("lib"));
    printed_quietly(run.arg("--").arg(program))
}

#[test]
fn the_shared_runtime_of_cuda_11_works() {
    assert_eq!(run_with_runtime("11.8", &["-cudart=shared"]), "runtime 11080\n");
}

#[test]
fn the_texture_references_of_cuda_11_work() {
    let program = build(nvcc("11.8").arg("-w").arg(source("references.cu")), "references");
    assert_eq!(
        printed_quietly(emulated(GPU).arg("--").arg(program)),
        "cudaSuccess: 1 0 129 0.25\n"
    );
}

#[test]
fn unsupported_textures_are_explained() {
    let (_, stderr) = printed(&mut scenario("unsupported_textures_are_explained"));
    assert_eq!(stderr.lines().count(), 4, "{stderr}");
    let in_software = match chosen_gpu().as_deref() {
        Some("gfx90a") => "no texture unit",
        _ => "neither black nor",
    };
    assert_mentions(&stderr, &["block-compressed", "video formats", "sparse", in_software]);
}

#[test]
fn the_static_runtime_of_cuda_12_works() {
    assert_eq!(run_with_runtime("12.9", &[]), "runtime 12090\n");
}

#[test]
fn the_static_runtime_of_cuda_13_works_with_per_thread_streams() {
    assert_eq!(run_with_runtime("13.2", &["-default-stream=per-thread"]), "runtime 13020\n");
}

#[test]
fn a_program_without_ptx_is_told_how_to_rebuild() {
    let options = ["-DMACHINE_CODE_ONLY", "-gencode=arch=compute_86,code=sm_86"];
    let program = build_with_runtime(CUDA_VERSION, &options, "machine-code-only");
    let (_, stderr) = printed(emulated(GPU).arg("--").arg(program));
    assert_mentions(our_message(&stderr), &["no PTX", "code=compute_"]);
}

/// What a program is told on this machine itself, with this HIP and every GPU hidden from it.
fn told_without_a_gpu(hip: PathBuf) -> String {
    let [program, arguments @ ..] = arguments("without_a_gpu");
    let mut run = Command::new(program);
    run.args(arguments).env("LD_LIBRARY_PATH", dist("lib")).env("CUPRITE_HIP", hip);
    our_message(&printed(run.env("ROCR_VISIBLE_DEVICES", "-1")).1).into()
}

#[test]
fn without_rocm_the_library_loads_and_says_so() {
    assert_mentions(&told_without_a_gpu(source("")), &["HIP", "nstall ROCm"]);
}

#[test]
fn without_a_gpu_the_library_loads_and_says_so() {
    assert_mentions(&told_without_a_gpu(deps(format!("hip-{HIP_VERSION}"))), &["no AMD GPU"]);
}

#[test]
fn pointer_queries_never_reach_hip() {
    // At this level HIP logs every call made to it.
    let (_, log) = printed(scenario("host_pointers").env("AMD_LOG_LEVEL", "3"));
    let (before, rest) = log.split_once("<queries>\n").unwrap();
    assert!(before.contains("hipMalloc"), "{log}");
    assert!(rest.starts_with("</queries>"), "{rest}");
}

#[test]
fn the_log_works_until_the_last_exit_handler() {
    let (_, log) = printed(scenario("exit_with_everything_alive").env("CUPRITE_LOG", "trace"));
    assert_mentions(
        &log,
        &[
            "TRACE: cuInit(flags: 0) -> Success cpu_us=",
            "cuCtxSynchronize() -> Deinitialized cpu_us=",
        ],
    );
}

#[test]
fn registered_memory_works_with_and_without_svm() {
    for (options, expected) in [("", "same address\n"), ("no-svm", "another address\n")] {
        assert_eq!(printed_quietly(&mut scenario_on(GPU, options, "registered_memory")), expected);
    }
}

#[test]
fn host_memory_can_be_mapped_with_and_without_svm() {
    for (options, expected) in [("", "same address\n"), ("no-svm", "another address\n")] {
        assert_eq!(printed_quietly(&mut scenario_on(GPU, options, "mapped_host_memory")), expected);
    }
}

#[test]
fn managed_memory_works_with_and_without_svm() {
    for options in ["", "no-svm"] {
        printed_quietly(&mut scenario_on(GPU, options, "managed_memory_moves_with_its_contents"));
    }
}

#[test]
fn work_passes_between_two_gpus() {
    for (options, expected) in [("", "peers\n"), ("no-large-bar", "not peers\n")] {
        let mut run = scenario_on("gfx1100,gfx1030", options, "work_passes_between_two_gpus");
        assert_eq!(printed_quietly(&mut run), expected);
    }
}

/// Emulating all 2^32 threads is left to the slow suite, which sets the variable.
#[test]
fn a_wide_grid_is_split() {
    let name = match std::env::var_os("CUPRITE_TEST_WHOLE_GRID") {
        Some(_) => "a_wide_grid_runs_to_its_end",
        None => "a_wide_grid_is_not_wrapped",
    };
    printed_quietly(&mut scenario(name));
}

#[test]
fn cooperative_grids_fill_the_gpu() {
    for gpu in ["gfx1036", "gfx1103"] {
        printed_quietly(&mut scenario_on(gpu, "", "cooperative_grids_fill_the_gpu"));
    }
}

#[test]
fn eight_threads_leak_nothing() {
    print!("{}", printed_quietly(&mut scenario("eight_threads_leak_nothing")));
}

/// glibc counts the free blocks that each thread keeps at hand as in use, so it is told to keep none.
/// The kernel cache starts empty: ROCr keeps a little for each code object, and specialised code from
/// another test would double their number.
fn stays_flat(name: &str) {
    let (mut run, cache) = (scenario(name), tempfile::tempdir().unwrap());
    run.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0").env("CUPRITE_CACHE_DIR", cache.path());
    print!("{}", printed_quietly(&mut run));
}

#[test]
fn launches_leak_nothing() {
    stays_flat("launches_leak_nothing");
}

#[test]
fn loading_and_allocating_leak_nothing() {
    stays_flat("loading_and_allocating_leak_nothing");
}

#[test]
fn a_fault_ends_every_wait() {
    let (_, stderr) = printed(&mut scenario("a_fault_ends_every_wait"));
    assert_mentions(our_message(&stderr), &["null pointer", "store_when_told"]);
}
