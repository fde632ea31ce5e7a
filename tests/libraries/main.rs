//! The libraries that preloading the driver brings in. `tests/conformance/blas` checks cuBLAS's answers.

mod coverage;
mod fronts;
mod nccl;

use std::fs;
use std::process::Command;

use anyhow::Result;
use test_support::{
    CUDA_VERSION, RDNA2_AND_RDNA3, cuda_prefix, dist, emulated, hip_prefix, output_of, root,
};

/// Runs a function of `checks.py`, and gives what Cuprite printed.
fn check(cuprite: Command, name: &str) -> String {
    check_with(cuprite, name, &[])
}

fn check_with(mut cuprite: Command, name: &str, arguments: &[&str]) -> String {
    cuprite.args(["--", "python3"]).arg(root().join("tests/libraries/checks.py")).arg(name);
    let output = cuprite.args(arguments).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{name}: {}\n{errors}", output.status);
    errors
}

#[test]
fn nvml_lists_every_gpu_in_cudas_order_without_starting_hip() {
    let mut cuprite = emulated("gfx1036,gfx1100");
    cuprite.env("CUDA_VISIBLE_DEVICES", "0,1");
    assert_eq!(check(cuprite, "nvml"), "");
}

#[test]
fn nvml_reads_what_amdgpu_tells_and_refuses_the_rest_in_silence() {
    let mut cuprite = emulated("gfx1036,gfx1100");
    cuprite.env("CUDA_VISIBLE_DEVICES", "0,1");
    assert_eq!(check(cuprite, "nvml_readings"), "");
}

#[test]
fn nvml_lists_an_integrated_gpu_beside_a_card_only_if_it_is_named() {
    assert_eq!(check(emulated("gfx1036,gfx1100,gfx1030"), "nvml_beside_integrated"), "");
}

#[test]
fn nvml_without_a_gpu_says_that_no_driver_is_loaded() {
    let mut cuprite = test_support::cuprite();
    cuprite.arg("run").arg("--hip").arg(dist("share"));
    assert!(check(cuprite, "nvml_without_gpu").contains("HIP"));
}

#[test]
fn nvrtc_gives_ptx_for_a_cubin_and_it_runs() {
    let mut cuprite = emulated("gfx1100");
    cuprite.env("CUDA_HOME", cuda_prefix(CUDA_VERSION));
    assert_eq!(check(cuprite, "nvrtc"), "");
}

/// These two GPUs have few multiprocessors, so small products reach both sizes of tile.
#[test]
fn large_products_are_exact_in_every_layout_and_at_every_edge() {
    for gpu in ["gfx1036", "gfx1103"] {
        assert_eq!(check(emulated(gpu), "products"), "");
    }
}

#[test]
fn pedantic_modes_keep_off_rdna3s_inexact_matrix_instructions() {
    assert_eq!(check(emulated("gfx1100"), "pedantic_products"), "");
}

#[test]
fn a_convolution_reaches_images_beyond_4_gib() {
    assert_eq!(check(emulated("gfx1030"), "far_images"), "");
}

#[test]
fn integer_products_are_exact_in_the_tiled_orders() {
    assert_eq!(check(emulated("gfx1030"), "tiled_products"), "");
}

#[test]
fn a_missing_function_names_itself_once() {
    let said = check(emulated("gfx1100"), "missing_functions");
    let lines: Vec<_> = said.lines().collect();
    assert_eq!(lines.len(), 3, "{said}");
    for (line, name) in lines.iter().zip([
        "cublasUint8gemmBias",
        "cublasLtLoggerSetFile",
        "cudnnCreateFusedOpsPlan",
    ]) {
        assert!(line.contains(name) && line.contains("not supported"), "{line}");
    }
}

#[test]
fn a_missing_function_returns_the_right_kind_of_nothing() {
    check(emulated("gfx1100"), "missing_functions_without_a_status");
}

#[track_caller]
fn assert_sticky(cuprite: Command, what: &str) {
    let said = check_with(cuprite, "refused", &[what]);
    let is_right = |line: &str| line.contains(what) && line.contains("all later GPU work fail");
    assert!(matches!(said.lines().collect::<Vec<_>>()[..], [line] if is_right(line)), "{said}");
}

#[test]
fn refused_work_fails_the_next_copy_and_wait() {
    let refusals = [
        "cublasUint8gemmBias",
        "cublasIsamax",
        "cudnnFusedOpsExecute",
        "convolution of 8-bit integers",
        "cuGraphicsMapResources",
        "PLANE_OFFSET",
        "no device memory",
    ];
    for (what, gpu) in refusals.into_iter().zip(RDNA2_AND_RDNA3.into_iter().cycle()) {
        assert_sticky(emulated(gpu), what);
    }
}

/// A HIP with a rocBLAS that computes nothing, answers each product with `status`, and says when it
/// makes a handle.
fn with_mock_rocblas(status: u32) -> Result<(Command, tempfile::TempDir)> {
    const MOCK: &str = "#include <stdio.h>
        int rocblas_create_handle(long *handle) { *handle = 1; STATUS || fputs(\"made \", stderr); return 0; }
        int rocblas_set_stream(void) { return 0; }
        int rocblas_gemm_strided_batched_ex(void) { return STATUS; }
        int rocblas_gemm_batched_ex(void) { return STATUS; }";
    let prefix = tempfile::tempdir()?;
    let lib = prefix.path().join("lib");
    fs::create_dir_all(lib.join("rocblas/library"))?;
    for file in fs::read_dir(hip_prefix().join("lib"))?.flatten() {
        std::os::unix::fs::symlink(file.path(), lib.join(file.file_name()))?;
    }
    fs::write(lib.join("rocblas/library/TensileLibrary_lazy_gfx1100.dat"), "")?;
    fs::write(lib.join("mock.c"), MOCK)?;
    let arguments =
        ["-shared", "-fPIC", "mock.c", &format!("-DSTATUS={status}"), "-o", "librocblas.so.4"];
    output_of(Command::new("gcc").current_dir(&lib).args(arguments))?;

    let mut cuprite = test_support::cuprite();
    cuprite.args(["run", "--emulate", "gfx1100", "--hip"]).arg(prefix.path());
    Ok((cuprite, prefix))
}

#[test]
fn a_failure_of_rocblas_fails_the_next_copy_and_wait() -> Result<()> {
    let (cuprite, _prefix) = with_mock_rocblas(6)?;
    assert_sticky(cuprite, "rocBLAS failed");
    Ok(())
}

#[test]
fn a_destroyed_stream_leaves_its_rocblas_handle_to_the_next() -> Result<()> {
    let (cuprite, _prefix) = with_mock_rocblas(0)?;
    assert_eq!(check(cuprite, "products_in_passing_streams"), "made made ");
    Ok(())
}

#[test]
fn rocblas_gets_no_product_for_which_it_has_only_generic_kernels() -> Result<()> {
    let (cuprite, prefix) = with_mock_rocblas(0)?;
    for (product, target) in [
        ("HH_HPA", "gfx1100"),
        ("HH_HPA", "fallback"),
        ("HS_HPA", "fallback"),
        ("HS_HPA", "gfx90a"),
    ] {
        let file =
            format!("TensileLibrary_Type_{product}_Contraction_l_Ailk_Bljk_Cijk_Dijk_{target}.dat");
        fs::write(prefix.path().join("lib/rocblas/library").join(file), "")?;
    }
    assert_eq!(check(cuprite, "untuned_products"), "made ");
    Ok(())
}

#[test]
fn a_reduction_needs_no_memory_beyond_the_programs_workspace() {
    assert_eq!(check(emulated("gfx1030"), "reduces_in_its_workspace"), "");
}

#[test]
fn what_programs_probe_or_nvidia_refuses_too_leaves_the_gpu_usable() {
    check(emulated("gfx1100"), "probes");
}
