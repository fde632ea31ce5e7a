//! Programs that were built with a sanitizer: they use the GPU, and their own faults are still found.

use std::path::{Path, PathBuf};

use test_support::{CUDA_VERSION, RDNA2_AND_RDNA3, cuda_prefix, llvm, nvcc, root};

use super::*;

/// `sum.cu`, with a fault that runs before it if `FAULT` is set.
fn build(folder: &Path, mut compiler: Command, sanitizer: &str) -> PathBuf {
    let (object, program) = (folder.join("sum.o"), folder.join(sanitizer));
    if !object.exists() {
        let mut nvcc = nvcc(CUDA_VERSION);
        nvcc.args(["-arch=compute_86", "-c", "-o"]).arg(&object);
        output_of(nvcc.arg(root().join("tests/cli/sum.cu"))).unwrap();
    }
    compiler.arg(format!("-fsanitize={sanitizer}")).arg(root().join("tests/cli/faults.cpp"));
    compiler.arg(object).arg("-L").arg(cuda_prefix(CUDA_VERSION).join("targets/x86_64-linux/lib"));
    compiler.args(["-lcudart_static", "-ldl", "-lrt", "-pthread", "-o"]).arg(&program);
    output_of(&mut compiler).unwrap();
    program
}

#[test]
fn sanitized_programs_use_the_gpu_and_are_still_checked() {
    let folder = tempfile::tempdir().unwrap();
    let (gcc, clang) = (|| Command::new("g++"), || llvm("clang++"));
    let cases = [
        (gcc(), "address,undefined", "overrun", "heap-buffer-overflow"),
        (gcc(), "leak", "leak", "12345 byte(s) leaked in 1 allocation"),
        (clang(), "address", "leak", "12345 byte(s) leaked in 1 allocation"),
        (clang(), "thread", "race", "ThreadSanitizer: data race"),
    ];
    for (compiler, sanitizer, fault, report) in cases {
        let program = build(folder.path(), compiler, sanitizer);
        let run = |gpu, fault: &str| {
            let mut run = emulated(gpu);
            run.env("CUDA_CACHE_DISABLE", "1").env("CUDA_VISIBLE_DEVICES", "0").env("FAULT", fault);
            outcome(run.arg("--").arg(&program))
        };
        for gpu in RDNA2_AND_RDNA3 {
            assert_eq!(run(gpu, ""), (0, "cudaSuccess 4950\n".into()), "{sanitizer} on {gpu}");
        }
        let (status, printed) = run(RDNA2_AND_RDNA3[0], fault);
        assert!(status != 0 && printed.contains(report), "{sanitizer}: {status}\n{printed}");
    }
}

#[test]
fn the_users_sanitizer_options_stay_and_may_replace_ours() {
    let folder = tempfile::tempdir().unwrap();
    let program = build(folder.path(), Command::new("g++"), "address");
    let mut run = emulated("gfx1100");
    run.env("ASAN_OPTIONS", "exitcode=77").env("FAULT", "overrun").arg("--").arg(&program);
    assert_says(&mut run, 77, &["heap-buffer-overflow"]);

    let mut run = emulated("gfx1100");
    run.args(["--", "env", "ASAN_OPTIONS=protect_shadow_gap=0"]).arg(&program);
    assert_says(&mut run, 0, &["cudaSuccess 4950"]);
}
