//! Whole machines: the failures that users have reported, several GPUs, several processes, and the
//! graphs and pools that span them. `CUPRITE_TEST_HIP` chooses the release of HIP.

mod hardware;
#[path = "../driver/harness.rs"]
mod harness;
mod mappings;
mod new_rocm;
mod radeon;
mod releases;
mod reports;
mod scratch;
mod survival;

use harness::{printed, printed_quietly, scenario_on};
use test_support::RDNA2_AND_RDNA3;

/// Tests that run the scenario of their name, which checks its own results and prints nothing.
macro_rules! scenarios {
    ($($name:ident $(on $gpus:literal)?;)*) => {$(
        #[test]
        fn $name() {
            let gpus = [$($gpus,)? harness::GPU][0];
            assert_eq!(printed_quietly(&mut scenario_on(gpus, "", stringify!($name))), "");
        }
    )*};
}

scenarios! {
    capture_extends_a_graph;
    nodes_describe_themselves;
    graph_memory_moves_and_is_returned;
    a_launch_keeps_its_user_objects;
    a_branch_may_wait_for_a_later_one;
    one_capture_spans_two_gpus on "gfx1100,gfx1030";
    pools_give_way_when_memory_is_short on "gfx1034";
    a_linked_file_runs_in_a_profiled_range;
}

#[test]
fn devices_answer_consistently() {
    for (options, expected) in [("", "peers\n"), ("no-large-bar", "not peers\n")] {
        let mut run = scenario_on("gfx1100,gfx1030", options, "devices_answer_consistently");
        assert_eq!(printed_quietly(&mut run), expected);
    }
}

#[test]
fn a_texture_that_a_kernel_cannot_sample_is_an_error_and_gives_no_texels() {
    for gpu in RDNA2_AND_RDNA3 {
        for name in ["reference_that_is_refused", "texture_newer_than_its_launch"] {
            let (_, said) = printed(&mut scenario_on(gpu, "", name));
            assert!(said.contains("which stands for a texture"), "{name} on {gpu}: {said}");
        }
    }
}
