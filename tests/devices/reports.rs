//! Five failures that users have reported. Each test first meets the failure with HIP alone, and
//! then runs a CUDA program on the same machine.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use test_support::{dist, emulated, hip_version, llvm, output_of, root};

use crate::harness::{GPU, build, printed, printed_quietly, scenario, scenario_on};

pub fn plain_source(name: &str) -> PathBuf {
    root().join("tests/devices/plain").join(name)
}

/// `plain/hip.c` on emulated GPUs.
fn plain_hip(gpus: &str, action: &str) -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        build(
            Command::new("cc").args(["-std=gnu17", "-Wall", "-Werror"]).arg(plain_source("hip.c")),
            "hip",
        )
    });
    let mut run = emulated(gpus);
    run.arg("--").arg(&*PROGRAM).arg(action);
    run
}

/// A kernel built for one GPU, as HIP's libraries carry them.
fn code_object(gpu: &str, name: &str) -> PathBuf {
    let mut clang = llvm("clang");
    clang.args(["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-mcode-object-version=5"]);
    build(
        clang.arg(format!("-mcpu={gpu}")).arg(plain_source("store.cl")),
        &format!("{name}-{gpu}.co"),
    )
}

/// Whether HIP's first device on a machine takes code that was built for `target`.
fn plain_hip_loads(gpus: &str, target: &str) -> bool {
    printed(plain_hip(gpus, "load").arg(code_object(target, gpus))).0 == "worked\n"
}

/// The name, kind and UUID of each device, all of which have run a kernel.
fn devices(gpus: &str, settings: &[(&str, &str)]) -> Vec<Vec<String>> {
    let listing =
        printed_quietly(scenario_on(gpus, "", "first_tensor").envs(settings.iter().copied()));
    listing.lines().map(|line| line.split('\t').map(String::from).collect()).collect()
}

fn kinds(devices: &[Vec<String>]) -> Vec<&str> {
    devices.iter().map(|device| device[1].as_str()).collect()
}

pub fn our_lines(stderr: &str) -> Vec<&str> {
    stderr.lines().filter(|line| line.starts_with("cuprite: ")).collect()
}

#[test]
fn host_pointers_do_not_flood_the_log() {
    const COMPLAINT: &str = "Cannot get amd_mem_obj for ptr";
    let log_of = |mut run: Command| printed(run.env("AMD_LOG_LEVEL", "3")).1;
    assert!(log_of(plain_hip("gfx1031", "ask-about-host-memory")).contains(COMPLAINT));

    let log = log_of(scenario_on("gfx1031", "", "training_step"));
    assert!(log.contains("hipMalloc"), "HIP does not log its calls:\n{log}");
    for unwanted in [COMPLAINT, "PointerGetAttribute", "hipMemGetAddressRange"] {
        assert!(!log.contains(unwanted), "{unwanted}:\n{log}");
    }
}

const INTEGRATED_FIRST: &str = "gfx1036,gfx1100";
const DISCRETE_FIRST: &str = "gfx1100,gfx1036";

#[test]
fn an_integrated_gpu_does_not_displace_the_card() {
    assert!(plain_hip_loads(DISCRETE_FIRST, "gfx1100"));
    assert!(!plain_hip_loads(INTEGRATED_FIRST, "gfx1100"));

    for gpus in [INTEGRATED_FIRST, DISCRETE_FIRST] {
        let found = devices(gpus, &[]);
        assert_eq!(kinds(&found), ["discrete"], "{gpus}");
        assert!(found[0][0].contains("7900 XTX"), "{found:?}");
    }
    assert_eq!(kinds(&devices("gfx1036", &[])), ["integrated"]);
}

/// If HIP applied them too, these would pick the other GPU, or none.
#[test]
fn cudas_variables_apply_to_our_numbering_once() {
    const VISIBLE: &str = "CUDA_VISIBLE_DEVICES";
    const BY_BUS: (&str, &str) = ("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    let with = |settings: &[_]| devices(INTEGRATED_FIRST, settings);
    let both = with(&[(VISIBLE, "1,0")]);
    assert_eq!(kinds(&both), ["integrated", "discrete"]);
    let (integrated, discrete) = (&both[..1], &both[1..]);

    assert_eq!(with(&[(VISIBLE, "0")]), discrete);
    assert_eq!(with(&[(VISIBLE, "1")]), integrated);
    assert_eq!(with(&[BY_BUS]), discrete);
    assert_eq!(with(&[(VISIBLE, "0"), BY_BUS]), discrete);
    assert_eq!(with(&[(VISIBLE, &integrated[0][2])]), integrated);
}

#[test]
fn an_old_kernel_driver_does_not_hide_free_memory() {
    for (gpus, sizes) in [
        ("gfx1030,gfx1031,gfx1032", "16 GiB\n12 GiB\n8 GiB\n"),
        ("gfx908,gfx908,gfx908", "32 GiB\n32 GiB\n32 GiB\n"),
    ] {
        let mut plain = plain_hip(gpus, "ask-for-free-memory");
        assert_eq!(printed(&mut plain).0, "worked\n");
        assert_eq!(printed(plain.env("CUPRITE_EMULATOR_OPTIONS", "old-driver")).0, "failed\n");

        let mut run = scenario_on(gpus, "old-driver", "free_memory_of_each_gpu");
        let (totals, stderr) = printed(&mut run);
        assert_eq!(totals, sizes);
        assert!(
            matches!(our_lines(&stderr)[..], [line] if line.contains("driver is too old")),
            "{stderr}"
        );
    }
}

#[test]
fn no_gpu_needs_to_pose_as_another() {
    for (gpu, relative) in [("gfx1103", "gfx1100"), ("gfx1031", "gfx1030")] {
        // Debian has patched its HIP 5 to run gfx1030's code on all of RDNA2.
        let is_patched = hip_version() == "5.7.1" && relative == "gfx1030";
        assert_eq!(plain_hip_loads(gpu, relative), is_patched, "{gpu}");

        let cache = tempfile::tempdir().unwrap();
        let mut run = scenario_on(gpu, "", "first_tensor");
        printed_quietly(
            run.env_remove("HSA_OVERRIDE_GFX_VERSION").env("CUPRITE_CACHE_DIR", cache.path()),
        );
        let target = format!("amdgcn-amd-amdhsa--{gpu}");
        let is_exact =
            |entry: &PathBuf| find(&fs::read(entry).unwrap(), target.as_bytes()).is_some();
        assert!(files_in(cache.path()).iter().any(is_exact), "no code for {gpu}");
    }
}

#[test]
fn a_fault_is_an_error_with_an_explanation() {
    let plain = plain_hip(GPU, "overrun").arg(code_object(GPU, "overrun")).output().unwrap();
    let stderr = String::from_utf8_lossy(&plain.stderr);
    if hip_version().starts_with('7') {
        assert_eq!(plain.stdout, b"error 700\n", "{stderr}");
    } else {
        assert!(stderr.contains("Memory access fault by GPU node-1"), "{stderr}");
        assert_eq!(plain.status.signal(), Some(6), "it should abort");
    }

    for (name, place) in [
        ("overrun", "128 bytes past the end of the 4194176-byte device allocation"),
        ("use_after_free", "8192 bytes into the freed 16777216-byte device allocation"),
    ] {
        let (address, stderr) = printed(&mut scenario(name));
        let [message] = our_lines(&stderr)[..] else { panic!("{stderr}") };
        for part in [address.trim(), place, "in flight: add"] {
            assert!(message.contains(part), "{part}: {message}");
        }
    }
}

#[test]
fn another_build_of_the_compiler_does_not_use_the_cache() {
    let scratch = tempfile::tempdir().unwrap();
    let (cache, tree) = (scratch.path().join("cache"), scratch.path().join("tree"));
    output_of(Command::new("cp").arg("-rL").arg(dist("")).arg(&tree)).unwrap();
    let entries_after_run = || {
        // The usual command, with the copy's `cuprite` in it.
        let usual = scenario("first_tensor");
        let words = std::iter::once(usual.get_program()).chain(usual.get_args()).map(PathBuf::from);
        let mut words = words
            .map(|word| word.strip_prefix(dist("")).map_or(word.clone(), |rest| tree.join(rest)));
        printed_quietly(
            Command::new(words.next().unwrap()).args(words).env("CUPRITE_CACHE_DIR", &cache),
        );
        let stamp =
            |path: PathBuf| (std::os::unix::fs::MetadataExt::ino(&path.metadata().unwrap()), path);
        files_in(&cache).into_iter().map(stamp).collect::<BTreeSet<_>>()
    };
    let cold = entries_after_run();
    assert_eq!(entries_after_run(), cold, "the same build compiled again");

    // The note that holds the linker's hash of the worker: its type, its owner, then the hash.
    const NOTE: &[u8] = b"\x03\0\0\0GNU\0";
    let worker = tree.join("lib/cuprite/cuprite-worker");
    let mut bytes = fs::read(&worker).unwrap();
    let hash = find(&bytes, NOTE).unwrap() + NOTE.len();
    bytes[hash] ^= 1;
    fs::remove_file(&worker).unwrap();
    fs::write(&worker, bytes).unwrap();
    fs::set_permissions(&worker, dist("bin/cuprite").metadata().unwrap().permissions()).unwrap();
    assert!(!entries_after_run().is_subset(&cold), "the other build compiled nothing");
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_file()).collect()
}

fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes.windows(wanted.len()).position(|window| window == wanted)
}
