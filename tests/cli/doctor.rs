//! `cuprite doctor`, on an emulated machine with each problem.

use std::path::Path;

use test_support::{emulated_command, link_hip};

use super::*;

const READY: &str = "\nCuprite is ready.\n";

fn doctor(gpus: &str, variables: &[(&str, &str)]) -> Command {
    let mut doctor = emulated_command("doctor", gpus);
    doctor.env_remove("LD_LIBRARY_PATH").envs(variables.iter().copied());
    doctor
}

fn with_hip(prefix: &Path, gpus: &str) -> Command {
    let mut doctor = cuprite();
    doctor.args(["doctor", "--emulate", gpus, "--hip"]).arg(prefix);
    doctor
}

fn empty_library(file: &Path) {
    output_of(Command::new("cc").args(["-shared", "-xc", "/dev/null", "-o"]).arg(file)).unwrap();
}

#[test]
fn a_sound_machine_has_its_gpus_listed_and_runs_a_kernel_on_each() {
    let lines = [
        "CUDA device 1: AMD Radeon Graphics, gfx1036, 4.00 GiB, at 0000:03:00.0",
        "CUDA device 0: AMD Radeon RX 7900 XTX, gfx1100, 24.00 GiB, at 0000:04:00.0",
        "ok       kernel driver  amdgpu with KFD 1.16",
        "ok       access         /dev/kfd, /dev/dri/renderD128, /dev/dri/renderD129",
        "ok       HIP            6.3, ",
        "right results on device 0",
        "right results on device 1",
        READY,
    ];
    assert_says(&mut doctor("gfx1036,gfx1100", &[("CUDA_VISIBLE_DEVICES", "0,1")]), 0, &lines);
}

#[test]
fn an_integrated_gpu_beside_a_card_comes_with_the_way_to_name_it() {
    let lines = [
        "note     GPU            AMD Radeon Graphics, gfx1036, 4.00 GiB, at 0000:03:00.0: an integrated",
        "set CUDA_VISIBLE_DEVICES=1; or CUDA_VISIBLE_DEVICES=0,1 for every GPU",
        "CUDA device 0: AMD Radeon RX 6900 XT",
        READY,
    ];
    let printed = assert_says(&mut doctor("gfx1036,gfx1030", &[]), 0, &lines);
    assert!(!printed.contains("device 1"), "{printed}");
}

#[test]
fn each_fault_of_the_kernel_driver_has_its_fix() {
    let cases = [
        ("no-driver", 1, ["problem  kernel driver", "fix: sudo modprobe amdgpu"]),
        ("no-device-files", 1, ["cannot open /dev/kfd: No such", "--device /dev/kfd"]),
        ("kfd-denied", 1, ["cannot open /dev/kfd: Permission", "fix: sudo usermod -aG"]),
        ("render-denied", 1, ["/dev/dri/renderD128: Permission", "fix: sudo usermod -aG"]),
        ("no-host-atomics", 0, ["no PCIe atomics reach 0000:03:00.0", "fix: use a slot"]),
        ("old-driver", 0, ["KFD 1.8, which is too old", "fix: install a newer kernel"]),
    ];
    for (option, status, parts) in cases {
        let mut doctor = doctor("gfx1100", &[("CUPRITE_EMULATOR_OPTIONS", option)]);
        let printed = assert_says(&mut doctor, status, &parts);
        assert!(printed.contains("ok       HIP"), "{printed}");
    }
}

#[test]
fn sharing_between_processes_needs_a_recent_kernel_or_amds_driver() {
    for (options, parts) in [
        ("", ["ok       IPC", "by dma-buf"]),
        ("dkms,old-driver", ["ok       IPC", "AMD's own kernel driver"]),
        ("old-driver", ["note     IPC", "(amdgpu-dkms)"]),
    ] {
        assert_says(&mut doctor("gfx1100", &[("CUPRITE_EMULATOR_OPTIONS", options)]), 0, &parts);
    }
}

#[test]
fn each_stray_setting_is_named() {
    let ignored = "note     override       HSA_OVERRIDE_GFX_VERSION=10.3.0 is ignored";
    let cases = [
        ("HSA_OVERRIDE_GFX_VERSION", "10.3.0", 0, [ignored, "RX 6700 XT, gfx1031"]),
        ("HSA_OVERRIDE_GFX_VERSION_1", "9.0.6", 0, ["_1=9.0.6 is ignored", READY]),
        ("CUDA_VISIBLE_DEVICES", "", 1, ["CUDA_VISIBLE_DEVICES= hides it", "not run"]),
        ("ROCR_VISIBLE_DEVICES", "5", 1, ["ROCR_VISIBLE_DEVICES=5 hides it", "not run"]),
        ("CUDA_DEVICE_ORDER", "x", 1, ["CUDA_DEVICE_ORDER=x is not FASTEST_FIRST", "not run"]),
        ("CUPRITE_CACHE_DIR", "/dev/null/x", 1, ["cannot write in /dev/null/x", "right results"]),
        ("CUDA_CACHE_DISABLE", "1", 0, ["note     cache", "fix: unset CUDA_CACHE_DISABLE"]),
    ];
    for (variable, value, status, parts) in cases {
        assert_says(&mut doctor("gfx1031", &[(variable, value)]), status, &parts);
    }
}

#[test]
fn a_missing_or_broken_hip_is_explained() {
    let prefix = tempfile::tempdir().unwrap();
    let mut doctor = with_hip(prefix.path(), "gfx1100");
    assert_says(&mut doctor, 1, &["problem  HIP", "fix: install ROCm", "gfx1100 at 0000:03:00.0"]);

    let file = prefix.path().join("lib/libamdhip64.so.6");
    fs::create_dir(prefix.path().join("lib")).unwrap();
    fs::write(&file, "cut short").unwrap();
    assert_says(&mut doctor, 1, &["problem  HIP            cannot load", "fix: repair that ROCm"]);

    let crash = prefix.path().join("crash.c");
    fs::write(&crash, "int hipInit(int flags) { __builtin_trap(); }").unwrap();
    output_of(Command::new("cc").args(["-shared", "-o"]).arg(&file).arg(crash)).unwrap();
    assert_says(&mut doctor, 1, &["the process died (signal: 4", "ok       cache"]);
}

#[test]
fn rocblas_is_judged_for_each_gpu() {
    let prefix = tempfile::tempdir().unwrap();
    link_hip(prefix.path());
    let mut doctor = with_hip(prefix.path(), "gfx1100,gfx1103");
    doctor.env("CUDA_VISIBLE_DEVICES", "0,1");
    assert_says(&mut doctor, 0, &["note     rocBLAS", "no rocBLAS beside"]);

    let [file, kernels] =
        ["librocblas.so.4", "rocblas/library"].map(|it| prefix.path().join("lib").join(it));
    fs::create_dir_all(&kernels).unwrap();
    fs::write(kernels.join("TensileLibrary_lazy_gfx1100.dat"), "").unwrap();
    empty_library(&file);
    assert_says(&mut doctor, 0, &["with kernels for gfx1100", "has no kernels for gfx1103"]);

    fs::write(kernels.join("TensileLibrary_lazy_gfx803.dat"), "").unwrap();
    assert_says(&mut with_hip(prefix.path(), "gfx803"), 0, &["for gfx803 give wrong products"]);

    fs::write(&file, "cut short").unwrap();
    assert_says(&mut doctor, 0, &["it does not load"]);
}

/// As in AMD's Python wheels, which have one folder for HIP and one for each family's libraries.
#[test]
fn rocblas_is_found_in_another_wheel_and_its_kernels_in_a_folder_for_each_gpu() {
    let packages = tempfile::tempdir().unwrap();
    let core = packages.path().join("_rocm_sdk_core");
    link_hip(&core);
    for (wheel, gpu) in [("gfx103X_all", "gfx1030"), ("gfx110X_all", "gfx1100")] {
        let folder = packages.path().join(format!("_rocm_sdk_libraries_{wheel}/lib"));
        let kernels = folder.join("rocblas/library").join(gpu);
        fs::create_dir_all(&kernels).unwrap();
        fs::write(kernels.join(format!("TensileLibrary_lazy_{gpu}.dat")), "").unwrap();
        empty_library(&folder.join("librocblas.so.4"));
    }
    let parts = [
        "gfx103X_all/lib/librocblas.so.4, with kernels for gfx1030",
        "gfx110X_all/lib/librocblas.so.4, with kernels for gfx1100",
        "has no kernels for gfx1101",
    ];
    assert_says(&mut with_hip(&core, "gfx1100,gfx1030,gfx1101"), 0, &parts);
}

#[test]
fn another_driver_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("libcuda.so.1");
    empty_library(&file);
    let (folder, file) = (folder.path().to_str().unwrap(), file.to_str().unwrap());
    let on_path = ["note     libcuda", file, "start programs with `cuprite run`", READY];
    assert_says(&mut doctor("gfx1100", &[("LD_LIBRARY_PATH", folder)]), 0, &on_path);
    let preloaded = ["problem  libcuda", file, "fix: take it out of LD_PRELOAD"];
    assert_says(&mut doctor("gfx1100", &[("LD_PRELOAD", file)]), 1, &preloaded);
}

/// A copy of the tree outside the checkout, where `--emulate` implies no HIP.
fn copy_tree(folder: &Path) -> Command {
    output_of(Command::new("cp").arg("-R").args([dist("bin"), dist("lib")]).arg(folder)).unwrap();
    let mut doctor = Command::new(folder.join("bin/cuprite"));
    doctor.args(["doctor", "--emulate", "gfx1100"]).env("CUPRITE_CACHE_DIR", folder.join("cache"));
    doctor
}

/// AMD's packages link `/opt/rocm/lib` to a release only if all of that is installed.
#[test]
fn rocm_is_found_in_a_folder_for_each_release_and_in_wheels() {
    let scratch = tempfile::tempdir().unwrap();
    let (mut doctor, path) = (copy_tree(scratch.path()), |name| scratch.path().join(name));
    let wheel = "venv/lib/python3.13/site-packages/_rocm_sdk_core";
    for prefix in ["rocm/core-7.9", "rocm/core-7.14", wheel] {
        link_hip(&path(prefix));
    }
    fs::write(path("venv/pyvenv.cfg"), "").unwrap();
    doctor.env("PATH", path("venv/bin")).env_remove("ROCM_PATH");
    // A ROCm in /opt would come first.
    if !Path::new("/opt/rocm").exists() {
        assert_says(&mut doctor, 0, &["_rocm_sdk_core/lib/libamdhip64.so.6", READY]);
    }
    assert_says(
        doctor.env("ROCM_PATH", path("rocm")),
        0,
        &["core-7.14/lib/libamdhip64.so.6", READY],
    );
}

#[test]
fn rocm_is_found_by_its_usual_variables_and_a_broken_compiler_fails_the_kernel() {
    let scratch = tempfile::tempdir().unwrap();
    let (mut doctor, prefix) = (copy_tree(scratch.path()), scratch.path().join("rocm"));
    link_hip(&prefix);
    let library = prefix.join("lib/libamdhip64.so.6");
    let places = [
        ("LD_LIBRARY_PATH", prefix.join("lib")),
        ("CONDA_PREFIX", prefix.clone()),
        ("ROCM_PATH", prefix),
    ];
    // A ROCm in /opt would come before all but the last.
    let skipped = if Path::new("/opt/rocm").exists() { 2 } else { 0 };
    for (variable, place) in &places[skipped..] {
        for (other, _) in &places {
            doctor.env_remove(other);
        }
        assert_says(doctor.env(variable, place), 0, &[library.to_str().unwrap(), READY]);
    }
    fs::remove_file(scratch.path().join("lib/cuprite/cuprite-worker")).unwrap();
    assert_says(&mut doctor, 1, &["problem  kernel         failed on device 0", "cuprite-worker"]);
}
