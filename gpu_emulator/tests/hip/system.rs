//! The driver, the queues and the dispatcher, as HIP sees them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use serde_json::Value;
use test_support::{MODELS, RDNA2_AND_RDNA3, accepts, emulated, hip_version, output_of};

use crate::harness::{Run, code_object};

fn scenario<'a>(scenario: &'a str, gpus: &'a str) -> Run<'a> {
    Run::with_plain_kernels("system", scenario, gpus)
}

fn with_options<'a>(name: &'a str, options: &'a str) -> Run<'a> {
    Run { options, ..scenario(name, "gfx1100") }
}

fn stats_of(file: &Path) -> Vec<Value> {
    serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn every_model_reports_itself() {
    let expected = "\
        Radeon RX 580, 36 WGPs, 1340 MHz, 8 GiB\n\
        Radeon RX Vega 56, 56 WGPs, 1471 MHz, 8 GiB\n\
        AMD Radeon VII, 60 WGPs, 1750 MHz, 16 GiB\n\
        AMD Instinct MI100, 120 WGPs, 1502 MHz, 32 GiB\n\
        AMD Instinct MI210, 104 WGPs, 1700 MHz, 64 GiB\n\
        AMD Radeon RX 5700 XT, 20 WGPs, 1905 MHz, 8 GiB\n\
        AMD Radeon RX 5500 XT, 11 WGPs, 1845 MHz, 8 GiB\n\
        AMD Radeon RX 6900 XT, 40 WGPs, 2250 MHz, 16 GiB\n\
        AMD Radeon RX 6700 XT, 20 WGPs, 2581 MHz, 12 GiB\n\
        AMD Radeon RX 6600 XT, 16 WGPs, 2589 MHz, 8 GiB\n\
        AMD Radeon RX 6500 XT, 8 WGPs, 2815 MHz, 4 GiB\n\
        AMD Radeon Graphics, 1 WGPs, 2200 MHz, 4 GiB\n\
        AMD Radeon RX 7900 XTX, 48 WGPs, 2500 MHz, 24 GiB\n\
        AMD Radeon RX 7800 XT, 30 WGPs, 2430 MHz, 16 GiB\n\
        AMD Radeon RX 7600, 16 WGPs, 2655 MHz, 8 GiB\n\
        AMD Radeon 780M, 6 WGPs, 2700 MHz, 4 GiB\n\
        AMD Radeon 890M, 8 WGPs, 2900 MHz, 4 GiB\n\
        AMD Radeon 8060S, 20 WGPs, 2900 MHz, 16 GiB\n\
        AMD Radeon RX 9060 XT, 16 WGPs, 3130 MHz, 16 GiB\n\
        AMD Radeon RX 9070 XT, 32 WGPs, 2970 MHz, 16 GiB\n";
    let rows = MODELS.into_iter().zip(expected.split_inclusive('\n'));
    let (gpus, expected): (Vec<_>, String) =
        rows.filter(|(gpu, _)| accepts(&hip_version(), gpu)).unzip();
    assert_eq!(scenario("describe", &gpus.join(",")).printed(), expected);
}

#[test]
fn integrated_gpus_are_marked_in_either_order() {
    let marked = |gpus| scenario("integrated", gpus).printed();
    // Older releases do not look at the driver's flag.
    let expected = if hip_version().as_str() >= "6.3" { ["10", "01"] } else { ["00", "00"] };
    assert_eq!(["gfx1036,gfx1100", "gfx1100,gfx1103"].map(marked), expected);
}

#[test]
fn sysfs_describes_each_gpu() {
    assert_eq!(scenario("sysfs", "gfx1100,gfx1030").printed(), "64 MiB\n");
    let mut cat = emulated("gfx1100,gfx1034");
    let files = ["device", "mem_info_vram_total", "hwmon/hwmon2/freq1_input"];
    cat.args(["--", "cat"])
        .args(files.map(|file| format!("/sys/bus/pci/devices/0000:04:00.0/{file}")));
    assert_eq!(output_of(&mut cat).unwrap(), "0x743f\n4294967296\n2815000000\n");
}

#[test]
fn bad_settings_are_refused_with_the_choices() {
    let message = scenario("describe", "gfx1100,gfx700").failure().1;
    assert!(message.contains("`gfx700`") && message.contains("gfx1103"), "{message}");
    let message = with_options("describe", "svm,fast").failure().1;
    assert!(message.contains("`fast`") && message.contains("large-bar"), "{message}");
}

#[test]
fn copies_arrive() {
    scenario("copies", "gfx1030").printed();
    with_options("copies", "no-large-bar,no-svm").printed();
    output_of(scenario("copies", "gfx1100").command().env("HSA_ENABLE_SDMA", "0")).unwrap();
}

#[test]
fn registered_memory_keeps_its_address_only_with_svm() {
    assert_eq!(with_options("registered", "no-svm").printed(), "different\n");
    assert_eq!(with_options("registered", "").printed(), "same\n");
}

#[test]
fn vram_is_limited_and_starts_as_seeded_junk() {
    assert_ne!(with_options("vram", "").printed(), with_options("vram", "seed=1").printed());
}

#[test]
fn the_cpu_reads_vram_only_through_a_large_bar() {
    assert_eq!(
        with_options("host_reads_vram", "no-large-bar").output().status.signal(),
        Some(libc::SIGSEGV)
    );
    assert_eq!(with_options("host_reads_vram", "").printed(), "42\n");
}

#[test]
fn an_old_driver_cannot_report_free_memory() {
    let run = Run { options: "old-driver", ..scenario("old_driver", "gfx1030,gfx1030,gfx1100") };
    let output = run.output();
    let complaint = String::from_utf8(output.stderr).unwrap();
    // A ROCr that was built with assertions gives up at its first queue, as on a real old driver.
    let gave_up = complaint.contains("AvailableMemory failed");
    let expected = if gave_up { "answered\n" } else { "answered\ncopied\n" };
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected, "{complaint}");
}

#[test]
fn arrays_keep_their_texels() {
    for gpu in RDNA2_AND_RDNA3 {
        scenario("arrays", gpu).printed();
    }
}

#[test]
fn a_cooperative_grid_is_resident() {
    let outcome = output_of(&mut scenario("cooperative", "gfx1103").command());
    // HIP 5 uses global wave sync on RDNA3 too.
    assert_eq!(outcome.is_ok(), hip_version().as_str() >= "6", "{outcome:?}");
}

#[test]
fn a_stream_waits_for_a_value() {
    scenario("stream_values", "gfx1100").printed();
}

#[test]
fn streams_wait_through_another_packet_on_cdna2() {
    scenario("stream_values", "gfx90a").printed();
    scenario("waits", "gfx90a").printed();
}

#[test]
fn new_code_replaces_old_at_the_same_address() {
    for gpu in ["gfx803", "gfx1100"] {
        let mut run = scenario("reloaded", gpu);
        run.code_objects.push(code_object(
            "system",
            gpu,
            &["-DEDITION=2", "-nogpuinc", "-nogpulib"],
        ));
        run.printed();
    }
}

#[test]
fn long_dispatches_use_every_core() {
    let cores = std::thread::available_parallelism().unwrap().to_string();
    output_of(scenario("all_cores", "gfx1100").command().env("CORES", cores)).unwrap();
}

#[test]
fn hips_own_kernels_are_compiled_once() {
    let folder = tempfile::tempdir().unwrap();
    let entries = |enabled| {
        let mut command = scenario("counted", "gfx1100").command();
        command.env("AMD_COMGR_CACHE_DIR", folder.path()).env("AMD_COMGR_CACHE", enabled);
        output_of(&mut command).unwrap();
        let files = fs::read_dir(folder.path().join("cuprite-emulator")).into_iter().flatten();
        files.map(|file| file.unwrap()).map(|file| (file.path(), file.ino())).collect()
    };
    let uncached: BTreeMap<_, _> = entries("0");
    let (cold, warm) = (entries("1"), entries("1"));
    assert!(uncached.is_empty());
    // From HIP 6.4 on comgr has a cache of its own.
    assert_eq!(cold.is_empty(), hip_version().as_str() >= "6.4");
    assert_eq!(cold, warm);

    cold.keys().for_each(|file| fs::write(file, [0; 100]).unwrap());
    entries("1");
    assert!(cold.is_empty() || cold.keys().any(|file| fs::metadata(file).unwrap().len() > 100));
}

#[test]
fn every_item_of_every_dispatch_runs_once() {
    for gpu in RDNA2_AND_RDNA3 {
        scenario("dispatch", gpu).printed();
    }
}

#[test]
fn groups_queues_and_the_host_can_wait_for_each_other() {
    scenario("waits", "gfx1100").printed();
}

#[test]
fn a_missing_barrier_shows_unless_the_program_opts_out() {
    for gpu in RDNA2_AND_RDNA3 {
        for (options, seen) in [("", "1 0\n"), ("run-ahead", "1 0\n"), ("no-run-ahead", "1 1\n")] {
            assert_eq!(Run { options, ..scenario("race", gpu) }.printed(), seen, "{gpu} {options}");
        }
    }
}

#[test]
fn residency_is_limited() {
    // Six work-group processors, each with 64 waves and 128 KiB of LDS.
    assert_eq!(scenario("residency", "gfx1103").printed(), "48\n12\n18\n");
}

#[test]
fn scratch_is_asked_for_and_limits_residency() {
    // A group takes 4 MiB. A GPU full of them is above ROCr's limit, so each launch asks. When memory
    // is short, ROCr gives each of the 12 or 16 compute units as many groups as all can have.
    for (gpu, options, resident, requests) in [
        ("gfx1103", "", "48\n48\n24\n", 3),
        ("gfx1034", "", "64\n64\n16\n", 3),
        ("gfx1103", "no-rocr-scratch", "48\n48\n48\n", 0),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let run = Run { options, stats: Some(file.path()), ..scenario("scratch", gpu) };
        assert_eq!(run.printed(), resident, "{gpu} {options}");
        let stats = stats_of(file.path());
        let record = stats.iter().find(|record| record["kernel"] == "gather_with_scratch").unwrap();
        assert_eq!(
            (&record["launches"], &record["scratch_requests"]),
            (&3.into(), &requests.into())
        );
    }
}

#[test]
fn a_fault_is_explained_and_stops_all_queues() {
    let output = scenario("fault_stops_all_queues", "gfx1100").output();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{message}");
    assert_eq!(output.stdout, b"0x12345000\n");
    for part in ["kernel store", "unmapped address 0x12345678", "global_store_b32"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_trap_reaches_the_runtime_and_the_stats_survive_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let message = Run { stats: Some(file.path()), ..scenario("trap", "gfx1030") }.failure().1;
    assert!(
        message.contains("kernel trap") && message.contains("HSA_STATUS_ERROR_EXCEPTION"),
        "{message}"
    );
    assert!(stats_of(file.path()).iter().any(|record| record["kernel"] == "trap"));
}

#[test]
fn stats_add_up_over_processes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for gpu in RDNA2_AND_RDNA3 {
        let mut command = scenario("counted", gpu).command();
        output_of(command.env("CUPRITE_EMULATOR_STATS", file.path())).unwrap();
    }
    // A process that never opens the GPU leaves the file alone.
    output_of(emulated("gfx1100").env("CUPRITE_EMULATOR_STATS", file.path()).args(["--", "ls"]))
        .unwrap();

    let (runtime, own): (Vec<_>, Vec<_>) =
        stats_of(file.path()).into_iter().partition(|record| record["runtime"] == true);
    assert!(!runtime.is_empty());
    let [record] = &own[..] else { panic!("{own:?}") };
    // Two processes, with two launches each of three groups of two waves.
    let waves = 24;
    assert_eq!(record["kernel"], "counted");
    assert_eq!(record["launches"], 4);
    assert_eq!(record["waves"], waves);
    assert_eq!(record["instructions"]["transcendental"], 101 * waves);
    assert_eq!(record["instructions"]["salu"], 102 * waves);
    assert_eq!(record["instructions"]["branch"], 102 * waves);
    assert_eq!(record["cost"], (4 * 101 + 102 + 102) * waves);
    assert_eq!((&record["vgprs"], &record["scratch_bytes"]), (&10.into(), &0.into()));
    assert_eq!((&record["block"], &record["block_limit"]), (&64.into(), &1024.into()));
    assert_eq!(record["occupancy"], 16.0);
}
