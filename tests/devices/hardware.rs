//! A Radeon's dispatcher, page tables, bus and resets, as its kernel driver's source describes them.

use crate::harness::{GPU, printed, printed_quietly, scenario_on};
use crate::reports::our_lines;

#[test]
fn processors_are_numbered_densely() {
    for (gpu, options) in [(GPU, ""), ("gfx1031", "harvested")] {
        printed_quietly(&mut scenario_on(gpu, options, "processors_are_numbered_densely"));
    }
}

#[test]
fn a_mapping_is_ready_at_once() {
    printed_quietly(&mut scenario_on(GPU, "slow-mappings", "a_mapping_is_ready_at_once"));
}

/// Each process has an emulated GPU to itself, so this shows the turns, and not the deadlock.
#[test]
fn the_cooperative_grids_of_two_processes_take_turns() {
    let locks = tempfile::tempdir().unwrap();
    let run =
        |name| printed(scenario_on(GPU, "", name).env("CUPRITE_EMULATOR_LOCKS", locks.path()));
    for name in ["a_rivals_grid_ends", "a_rival_is_killed"] {
        let (_, stderr) = run(name);
        assert!(our_lines(&stderr).is_empty(), "{name}: {stderr}");
    }
    let (rival, stderr) = run("a_rival_is_stopped");
    assert!(matches!(our_lines(&stderr)[..], [line] if line.contains(&rival)), "{stderr}");
}

#[test]
fn a_bus_without_atomics_is_reported_at_the_first_launch_at_risk() {
    let run = |options| printed(&mut scenario_on(GPU, options, "an_atomic_on_host_memory"));
    let (sum, stderr) = run("");
    assert!(sum == "33" && our_lines(&stderr).is_empty(), "{sum}\n{stderr}");

    let (_, stderr) = run("no-host-atomics");
    let (before, after) = stderr.split_once("so far no risk").unwrap();
    assert!(our_lines(before).is_empty(), "{stderr}");
    assert!(our_lines(after)[0].contains("no PCIe atomics"), "{stderr}");
}

#[test]
fn setting_up_overtakes_a_large_grid() {
    printed_quietly(&mut scenario_on("gfx1036", "", "setting_up_overtakes_a_large_grid"));
}

#[test]
fn a_reset_is_sticky_and_explained() {
    let (_, stderr) = printed(&mut scenario_on(GPU, "reset-after=2000", "a_reset_is_sticky"));
    let [message] = our_lines(&stderr)[..] else { panic!("{stderr}") };
    assert!(["was reset", "in flight: relay"].iter().all(|it| message.contains(it)), "{message}");
}
