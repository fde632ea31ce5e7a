//! Message passing and locks, between blocks and with the host, under the emulator's weak modes.
//!
//! Each protocol is also run without its fences. That must go wrong in those modes and only there,
//! which shows that it is the fences' code that the modes are testing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use test_support::{CUDA_VERSION, RDNA2_AND_RDNA3, cuprite, emulated, nvcc, output_of, root};

const WEAK: &str = "stale-caches,pcie-atomics";
const BETWEEN_BLOCKS: &[&str] = &["message-volatile", "message-acquire", "message-uniform", "lock"];
const WITH_THE_HOST: &[&str] =
    &["host-message-volatile", "host-message-acquire", "host-message-uniform", "host-lock"];

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ordering-protocols");
    let mut nvcc = nvcc(CUDA_VERSION);
    nvcc.args(["-arch=compute_80", "-std=c++17"]).arg(root().join("tests/ordering/protocols.cu"));
    output_of(nvcc.arg("-o").arg(&program)).unwrap();
    program
});

fn command(gpu: &str, modes: &str, fences: &str, protocols: &[&str]) -> Command {
    let mut run = emulated(gpu);
    run.env("CUPRITE_EMULATOR_OPTIONS", modes).arg("--").arg(&*PROGRAM).arg(fences).args(protocols);
    run
}

/// The protocols in which something arrived wrong.
fn broken<'a>(gpu: &str, modes: &str, fences: &str, protocols: &[&'a str]) -> Vec<&'a str> {
    let printed = output_of(&mut command(gpu, modes, fences, protocols)).unwrap();
    assert_eq!(printed.lines().count(), protocols.len(), "{printed}");
    let verdicts = protocols.iter().zip(printed.lines());
    verdicts.filter(|(_, wrong)| *wrong != "0").map(|(&protocol, _)| protocol).collect()
}

fn needs_fences(protocols: &[&str]) {
    for gpu in RDNA2_AND_RDNA3 {
        assert_eq!(broken(gpu, WEAK, "fenced", protocols), [""; 0], "{gpu}");
        assert_eq!(broken(gpu, WEAK, "unfenced", protocols), protocols, "{gpu}");
        assert_eq!(broken(gpu, "", "unfenced", protocols), [""; 0], "{gpu}");
    }
}

#[test]
fn protocols_between_blocks_hold_only_with_their_fences() {
    needs_fences(BETWEEN_BLOCKS);
}

#[test]
fn protocols_with_the_host_hold_only_with_their_fences() {
    needs_fences(WITH_THE_HOST);
}

/// LLVM by itself would make both of these loads scalar, and no fence invalidates that cache.
#[test]
fn a_load_after_an_acquire_avoids_the_scalar_cache() {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ordering-acquire.ptx");
    let is_vector_load = |fence: &str| {
        let ptx = format!(
            ".version 7.0\n.target sm_80\n.address_size 64
            .entry k(.param .b64 data) {{
                .reg .b32 r; .reg .b64 d;
                ld.param.b64 d, [data]; atom.global.exch.b32 r, [d+128], 1; {fence}
                ld.global.b32 r, [d]; st.global.b32 [d+256], r;
            }}"
        );
        fs::write(&file, ptx).unwrap();
        let options = ["--gpu", "gfx1100", "--emit", "asm"];
        output_of(cuprite().arg("compile").arg(&file).args(options))
            .unwrap()
            .contains("global_load")
    };
    assert!(is_vector_load("membar.gl;") && !is_vector_load(""));
}

#[test]
fn atomics_on_host_memory_use_only_what_pcie_carries() {
    let protocols = ["host-atomics-by-parameter", "host-atomics-by-variable"];
    for gpu in RDNA2_AND_RDNA3 {
        assert_eq!(broken(gpu, WEAK, "fenced", &protocols), [""; 0], "{gpu}");
        let output = command(gpu, WEAK, "unfenced", &protocols[1..]).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains("PCIe"), "{gpu}: {complaint}");
    }
}
