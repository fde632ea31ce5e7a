//! Virtual memory: HIP's own, ours where HIP has none, and a GPU that can have neither.

use test_support::{has_virtual_memory, hip_version};

use crate::harness::{GPU, printed, printed_quietly, scenario_on};
use crate::releases::options_without;
use crate::reports::our_lines;

#[test]
fn mappings_work_with_and_without_hips_help() {
    let with = has_virtual_memory(&hip_version()).then_some("");
    for options in with.into_iter().chain(options_without(has_virtual_memory)) {
        let run =
            |gpus, options: &str, name| printed_quietly(&mut scenario_on(gpus, options, name));
        assert_eq!(run(GPU, options, "virtual_memory_is_as_advertised"), "1\n");
        run(GPU, options, "a_reservation_is_filled_piece_by_piece");
        run("gfx1100,gfx1030", options, "a_peer_is_let_into_a_pool_and_a_mapping");
        for options in [options, &format!("no-large-bar,{options}")] {
            run("gfx1100,gfx1030", options, "a_mapping_is_copied_across_gpus");
        }
    }
}

#[test]
fn processes_share_a_mapping() {
    if has_virtual_memory(&hip_version()) {
        printed_quietly(&mut scenario_on(GPU, "", "processes_share_a_mapping"));
    }
}

#[test]
fn without_hips_help_memory_keeps_its_first_address() {
    let Some(options) = options_without(has_virtual_memory) else { return };
    for name in ["memory_takes_turns_at_one_address", "most_of_the_gpu_is_mapped_and_given_back"] {
        printed_quietly(&mut scenario_on("gfx1032", options, name));
    }
    let (_, said) = printed(&mut scenario_on(GPU, options, "memory_is_neither_moved_nor_shared"));
    let says_what_it_needs = |line: &str| line.contains("needs HIP 6.1 or later");
    assert!(
        matches!(our_lines(&said)[..], [a, b] if says_what_it_needs(a) && says_what_it_needs(b)),
        "{said}"
    );
}

#[test]
fn a_gpu_with_narrow_addresses_says_that_it_has_no_virtual_memory() {
    let (supported, said) =
        printed(&mut scenario_on("gfx803", "", "virtual_memory_is_as_advertised"));
    assert!(supported == "0\n" && said.contains("addresses are narrower"), "{supported}{said}");
}
