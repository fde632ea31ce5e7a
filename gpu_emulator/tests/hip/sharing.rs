//! Memory that several addresses, GPUs or processes share.

use cuprite_emulator::family::Model;
use test_support::{accepts, has_virtual_memory, hip_version, output_of, shares_without_dkms};

use crate::harness::Run;

fn scenario<'a>(scenario: &'a str, gpus: &'a str) -> Run<'a> {
    Run::with_plain_kernels("sharing", scenario, gpus)
}

#[test]
fn all_models_work_at_once() {
    let mut names: Vec<_> = Model::all().map(|model| model.name).collect();
    assert_eq!(names, test_support::MODELS);
    names.retain(|gpu| accepts(&hip_version(), gpu));
    scenario("several_gpus", &names.join(",")).printed();
}

#[test]
fn a_peer_is_reached_only_through_a_large_bar() {
    let run = |name, options| Run { options, ..scenario(name, "gfx1030,gfx1100") };
    assert_eq!(run("peers", "").printed(), "1\n");
    run("several_gpus", "no-large-bar").printed();
    let (allowed, complaint) = run("peers", "no-large-bar").failure();
    assert_eq!(allowed, "0\n");
    // Up to 6.0 HIP refuses the launch itself.
    let cause =
        if hip_version().as_str() < "6.1" { "hipModuleLaunch" } else { "gfx1100: kernel add" };
    assert!(complaint.contains(cause), "{complaint}");
}

#[test]
fn two_virtual_addresses_share_memory_until_one_is_unmapped() {
    let (printed, complaint) = scenario("virtual_memory", "gfx1100").failure();
    assert_eq!(printed == "42\n", has_virtual_memory(&hip_version()), "{complaint}");
    assert_eq!(
        complaint.contains("unmapped address"),
        has_virtual_memory(&hip_version()),
        "{complaint}"
    );
}

#[test]
fn another_process_opens_an_allocation() {
    // ROCr has two ways: by a name that AMD's driver gives, and by passing a dma-buf.
    let by_dma_buf = shares_without_dkms(&hip_version()).then_some(("", "0", true));
    let cases = [("dkms", "1", true), ("", "1", false)].into_iter().chain(by_dma_buf);
    for (options, by_name, works) in cases {
        let mut command = Run { options, ..scenario("ipc", "gfx1100") }.command();
        let outcome = output_of(command.env("HSA_ENABLE_IPC_MODE_LEGACY", by_name));
        assert_eq!(outcome.is_ok(), works, "{options} {by_name}: {outcome:?}");
    }
}

#[test]
fn an_exported_chunk_outlives_its_process() {
    let outcome = output_of(&mut scenario("shared_chunk", "gfx1100").command());
    assert_eq!(outcome.is_ok(), has_virtual_memory(&hip_version()), "{outcome:?}");
}

#[test]
fn forking_does_not_disturb_the_parent() {
    scenario("forks", "gfx1100").printed();
}
