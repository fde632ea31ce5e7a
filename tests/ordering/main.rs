//! A block's barriers, and `cuprite selftest`'s protocols and grid barriers, under the emulator's weak modes.
//!
//! Each protocol is also run without its fences. That must go wrong in those modes and only there,
//! which shows that it is the fences' code that the modes are testing.

use std::fs;
use std::path::Path;

use test_support::{
    CUDA_VERSION, OTHER_FAMILIES, RDNA2_AND_RDNA3, WAVE64_MODELS, cuprite, dist, emulated,
    emulated_command, nvcc, output_of, root,
};

/// The emulator's defaults are the weak modes.
const WEAK: &str = "";
const STRONG: &str = "no-stale-caches,no-pcie-atomics";
const BETWEEN_BLOCKS: [&str; 4] =
    ["--name=ordering/message-*", "--name=ordering/lock", "--family", "ordering"];
const WITH_THE_HOST: [&str; 4] =
    ["--name=host-message-", "--name=host-lock", "--family", "ordering"];

fn gpus() -> impl Iterator<Item = &'static str> {
    RDNA2_AND_RDNA3.into_iter().chain(OTHER_FAMILIES)
}

/// Runs some tests, of which so many must pass and fail, and gives what was printed.
fn expect(gpu: &str, modes: &str, options: &[&str], [passed, failed]: [u32; 2]) -> String {
    let mut selftest = emulated_command("selftest", gpu);
    selftest.env("CUPRITE_EMULATOR_OPTIONS", modes).args(options);
    let output = selftest.arg("--suite").arg(dist("share/cuprite/selftest")).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let tally = format!("\n{passed} passed, {failed} failed\n");
    assert!(printed.ends_with(&tally), "{gpu}, {modes}, {options:?}: {printed}");
    printed
}

fn needs_fences(protocols: &[&str]) {
    let unfenced = [protocols, &["--control"]].concat();
    for gpu in gpus() {
        expect(gpu, WEAK, protocols, [4, 0]);
        let printed = expect(gpu, WEAK, &unfenced, [0, 4]);
        assert_eq!(printed.matches("], got [").count(), 4, "{printed}");
        expect(gpu, STRONG, &unfenced, [4, 0]);
    }
}

#[test]
fn protocols_between_blocks_hold_only_with_their_fences() {
    needs_fences(&BETWEEN_BLOCKS);
}

#[test]
fn protocols_with_the_host_hold_only_with_their_fences() {
    needs_fences(&WITH_THE_HOST);
}

/// The control's barrier orders only shared memory, as ours does wherever that seems enough.
#[test]
fn a_barrier_orders_global_memory_wherever_that_can_show() {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ordering-barriers");
    let source = root().join("tests/ordering/barriers.cu");
    output_of(nvcc(CUDA_VERSION).arg("-arch=compute_80").arg(source).arg("-o").arg(&program))
        .unwrap();
    for gpu in gpus() {
        let printed = output_of(emulated(gpu).arg("--").arg(&program)).unwrap();
        // A block of GCN's has a single cache, so its controls have no stale line to read.
        let control = if WAVE64_MODELS.contains(&gpu) { "right" } else { "wrong" };
        let held =
            printed.lines().filter(|it| it.ends_with(&format!(": right, control {control}")));
        assert_eq!(held.count(), 7, "{gpu}: {printed}");
    }
}

/// The code of a kernel in which `d` is a global address, `s` a shared word and `r` a register.
fn assembly(gpu: &str, body: &str) -> String {
    let file = tempfile::NamedTempFile::with_suffix(".ptx").unwrap();
    let ptx = format!(
        ".version 7.0\n.target sm_80\n.address_size 64
        .entry k(.param .b64 data) {{
            .reg .b32 r; .reg .b64 d; .shared .b32 s;
            ld.param.b64 d, [data]; mov.u32 r, %tid.x; {body}
        }}"
    );
    fs::write(&file, ptx).unwrap();
    output_of(cuprite().arg("compile").arg(file.path()).args(["--gpu", gpu, "--emit", "asm"]))
        .unwrap()
}

/// LLVM by itself would make both of these loads scalar, and no fence invalidates that cache.
#[test]
fn a_load_after_an_acquire_avoids_the_scalar_cache() {
    let is_vector_load = |fence: &str| {
        let body = format!(
            "atom.global.exch.b32 r, [d+128], 1; {fence}
            ld.global.b32 r, [d]; st.global.b32 [d+256], r;"
        );
        assembly("gfx1100", &body).contains("global_load")
    };
    assert!(is_vector_load("membar.gl;") && !is_vector_load(""));
}

/// Another warp may hand the store on to the whole device, and can wait only for its own.
#[test]
fn on_gcn_a_release_for_the_block_waits_for_its_stores() {
    let waits = |release: &str| {
        let body = format!("st.global.b32 [d], r; {release} ld.volatile.shared.b32 r, [s];");
        let code = assembly("gfx906", &body);
        code[code.find("global_store").unwrap()..code.find("ds_").unwrap()].contains("vmcnt(0)")
    };
    for release in [
        "membar.cta; st.volatile.shared.b32 [s], r;",
        "st.release.cta.shared.b32 [s], r;",
        "red.release.cta.shared.add.u32 [s], r;",
        "atom.acq_rel.cta.shared.cas.b32 r, [s], 0, r;",
    ] {
        assert!(waits(release), "{release}");
    }
    assert!(!waits("st.volatile.shared.b32 [s], r;"));
}

#[test]
fn atomics_on_host_memory_use_only_what_pcie_carries() {
    for gpu in gpus() {
        expect(gpu, WEAK, &["--family=ordering", "--name=host-atomics"], [2, 0]);
    }
}

#[test]
fn a_grid_barrier_holds_at_full_occupancy_and_not_beyond() {
    for gpu in gpus() {
        expect(gpu, WEAK, &["--family=grid_barrier"], [5, 0]);
    }
    let overfull = ["--family=grid_barrier", "--name=one-warp", "--control", "--timeout=20"];
    let printed = expect("gfx1036", WEAK, &overfull, [0, 1]);
    assert!(printed.contains("did not all meet"), "{printed}");
}
