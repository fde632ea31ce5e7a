//! What a physical Radeon and its software do according to AMD's sources, and a program must survive.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use test_support::{deps, dist, emulated, hip_version, output_of, shares_without_dkms};

use crate::harness::{GPU, build, printed, printed_quietly, scenario, scenario_on};
use crate::releases::options_without;
use crate::reports::{our_lines, plain_source};

#[test]
fn an_error_of_a_queue_is_sticky_and_explained() {
    for (name, parts) in [
        ("wild_pointer", ["beyond the GPU's 48-bit address space", "in flight: add"]),
        ("illegal_instruction", ["HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION", "in flight: stray"]),
    ] {
        let (_, stderr) = printed(&mut scenario(name));
        let [message] = our_lines(&stderr)[..] else { panic!("{stderr}") };
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
}

/// gfx1100 has half as many registers again as the 780M that is often told to pose as it.
#[test]
fn an_override_changes_nothing_and_children_still_get_it() {
    let run = || scenario_on("gfx1103", "", "largest_block");
    let usual = printed_quietly(&mut run());
    for name in ["HSA_OVERRIDE_GFX_VERSION", "HSA_OVERRIDE_GFX_VERSION_1"] {
        assert_eq!(printed_quietly(run().env(name, "11.0.0")), format!("{usual}{name}=11.0.0\n"));
    }
}

/// Runs a scenario on each kernel driver that this HIP can share on, also with the setting that asks
/// ROCr for the way of AMD's own.
fn share_on_either_driver(name: &str) {
    let machines = [("dkms", Some("1")), ("no-dkms", Some("1")), ("no-dkms", None)];
    let count = if shares_without_dkms(&hip_version()) { machines.len() } else { 1 };
    for (driver, by_name) in &machines[..count] {
        let mut run = scenario_on(GPU, driver, name);
        run.envs(by_name.map(|setting| ("HSA_ENABLE_IPC_MODE_LEGACY", setting)));
        assert_eq!(printed_quietly(&mut run), "");
    }
}

#[test]
fn processes_share_memory_and_events() {
    share_on_either_driver("processes_share_memory_and_events");
}

#[test]
fn processes_share_a_pool() {
    share_on_either_driver("processes_share_a_pool");
}

#[test]
fn processes_share_a_reused_address() {
    share_on_either_driver("processes_share_a_reused_address");
}

#[test]
fn an_exporter_exits_cleanly_however_slow_rocrs_server_is() {
    let mut cc = Command::new("cc");
    let slow = build(cc.args(["-shared", "-fPIC"]).arg(plain_source("slow_server.c")), "slow.so");
    let driver = if shares_without_dkms(&hip_version()) { "no-dkms" } else { "dkms" };
    let mut run = scenario_on(GPU, driver, "processes_share_memory_and_events");
    // The second variable spoils memory as it is freed.
    printed_quietly(run.env("LD_PRELOAD", slow).env("MALLOC_PERTURB_", "165"));
}

#[test]
fn a_machine_that_cannot_share_memory_says_what_it_needs() {
    let Some(options) = options_without(shares_without_dkms) else { return };
    let (_, stderr) = printed(&mut scenario_on(GPU, options, "sharing_is_refused"));
    assert!(our_lines(&stderr).iter().any(|line| line.contains("(amdgpu-dkms)")), "{stderr}");
}

/// It would take all of the host's free memory for the GPU's.
#[test]
fn only_llama_cpp_is_not_told_that_a_gpu_is_integrated() {
    for (name, answer) in [("libggml-cuda.so.0", "0\n"), ("libother.so", "1\n")] {
        let mut cc = Command::new("cc");
        let library = build(cc.args(["-shared", "-fPIC"]).arg(plain_source("integrated.c")), name);
        let mut run = emulated("gfx1103");
        run.args(["--", "python3", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])"]);
        assert_eq!(printed_quietly(run.arg(library)), answer, "{name}");
    }
}

/// As `emulated`. NVML starts `cuprite gpus`, so where HIP needs its own C library, this uses a copy
/// of the tree in which that command is started by that library's loader.
fn emulated_with_nvml(gpu: &str, tree: &Path) -> Command {
    let hip = deps(format!("hip-{}", hip_version()));
    let lib = hip.join("lib/x86_64-linux-gnu");
    if !hip.join("bin/cuprite").exists() {
        return emulated(gpu);
    }
    output_of(Command::new("cp").arg("-R").args([dist("bin"), dist("lib")]).arg(tree)).unwrap();
    let [command, real, loader] = ["cuprite", "real", "loader"].map(|it| tree.join("bin").join(it));
    fs::rename(&command, &real).unwrap();
    // The command finds its tree by the running executable, which is then the loader.
    fs::copy(lib.join("ld-linux-x86-64.so.2"), loader).unwrap();
    let script = r#"exec "${0%/*}/loader" --library-path "$HIP_LIB" "${0%/*}/real" "$@""#;
    fs::write(&command, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(command, fs::Permissions::from_mode(0o755)).unwrap();
    let mut run = Command::new(hip.join("bin/cuprite"));
    run.arg(real).args(["run", "--emulate", gpu, "--hip"]).arg(hip).env("HIP_LIB", lib);
    run
}

#[test]
fn nvml_sees_what_an_integrated_gpu_takes_from_ordinary_memory() {
    let script = "\
import ctypes as c
cuda, nvml, context, gpu = c.CDLL('libcuda.so.1'), c.CDLL('libnvidia-ml.so.1'), c.c_void_p(), c.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0), cuda.cuCtxSetCurrent(context)
assert cuda.cuMemAlloc_v2(c.byref(c.c_uint64()), c.c_size_t(3 << 30)) == 0
nvml.nvmlInit_v2(), nvml.nvmlDeviceGetHandleByIndex_v2(0, c.byref(gpu))
memory = (c.c_uint64 * 3)()
assert nvml.nvmlDeviceGetMemoryInfo(gpu, memory) == 0
print([size >> 30 for size in memory])";
    let tree = tempfile::tempdir().unwrap();
    let mut run = emulated_with_nvml("gfx1103", tree.path());
    run.env("CUPRITE_EMULATOR_OPTIONS", "gtt").args(["--", "python3", "-c", script]);
    assert_eq!(printed_quietly(&mut run), "[4, 1, 3]\n", "total, free and used GiB");
}
