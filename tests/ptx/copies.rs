//! Asynchronous copies, whose stores the translator puts off.

use test_support::RDNA2_AND_RDNA3;

use super::*;

/// The program passes on an NVIDIA H200.
#[test]
fn a_copy_has_arrived_wherever_it_was_waited_for() {
    let scratch = Scratch::new();
    let program = scratch.program("copies.cu");
    for gpu in RDNA2_AND_RDNA3 {
        let lines = printed_quietly(&mut on_gpu(gpu, &program));
        let is_right = |line: &&String| {
            line.ends_with(" 0 words wrong, cudaSuccess") && !line.contains(": 0 pieces")
        };
        assert_eq!(lines.iter().filter(is_right).count(), 11, "{gpu}: {lines:#?}");
    }
}
