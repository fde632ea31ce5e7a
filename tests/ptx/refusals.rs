//! A launch that we refuse, and NVIDIA's driver would have run, fails the next copy too.

use test_support::RDNA2_AND_RDNA3;

use super::*;

#[test]
fn only_our_own_refusals_are_sticky() {
    const SHARED: &str = "kernel seven(int*) needs 92160 bytes of shared memory";
    const NO_ROOM: &str = "first 1, launch 701, copy 701, got 0";
    let cases = [
        ("shared", NO_ROOM, SHARED),
        ("shared-cooperative", NO_ROOM, SHARED),
        ("shared-captured", NO_ROOM, SHARED),
        ("shared-node", NO_ROOM, SHARED),
        ("shared-old", "first 1, launch 0, copy 701, got 0", SHARED),
        ("shared-unused", "first 1, launch 0, copy 0, got 7", SHARED),
        ("no-opting-in", "first 0, launch 1, copy 0, got 0", ""),
        ("absurd", "first 1, launch 1, copy 0, got 0", ""),
        ("attribute", "first 0, launch 801, copy 801, got 0", "launch attribute 12"),
        ("large-array", "first 0, launch 701, copy 701, got 0", "bytes of local memory"),
        ("full", "first 2, launch 0, copy 0, got 7", "no memory left to load kernel seven(int*)"),
    ];
    let scratch = Scratch::new();
    let program = scratch.nvcc(CUDA_VERSION, &["-arch=compute_80", "-lcuda"], &["refusals.cu"]);
    for gpu in RDNA2_AND_RDNA3 {
        for (case, output, message) in cases {
            let (lines, stderr) = printed(on_gpu(gpu, &program).arg(case));
            assert_eq!(lines, [output], "{gpu}, {case}: {stderr}");
            assert_says(&stderr, message);
        }
    }
}

/// Each runtime loads code in a way of its own.
#[test]
fn a_kernel_without_ptx_is_refused_at_its_launch_and_its_file_is_named() {
    for (version, gpu) in ["11.8", "12.9", "13.2"].into_iter().zip(RDNA2_AND_RDNA3.iter().cycle()) {
        let (first, second) = (Scratch::new(), Scratch::new());
        let options = ["-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=sm_80"];
        let library = first.path("libfive.so");
        fs::rename(first.nvcc(version, &options, &["no_ptx_library.cu"]), &library).unwrap();
        let sources = ["no_ptx_main.cu", library.to_str().unwrap()];
        let program = second.nvcc(version, &["-arch=compute_80"], &sources);
        let (lines, stderr) = printed(&mut on_gpu(gpu, &program));
        assert_eq!(lines, ["probe 209", "copy 0, got 7", "launch 209", "copy 209"], "{version}");
        assert_says(
            &stderr,
            &format!("{}: the image holds NVIDIA machine code", library.display()),
        );
    }
}
