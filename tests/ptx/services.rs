//! Device printf, assert, trap, malloc and free.

use test_support::RDNA2_AND_RDNA3;

use super::*;

fn prints_as_on_nvidia(name: &str) {
    let scratch = Scratch::new();
    let program = scratch.program(&format!("{name}.cu"));
    let recorded = fs::read_to_string(fixture(&format!("programs/{name}.txt"))).unwrap();
    for gpu in RDNA2_AND_RDNA3 {
        assert_eq!(printed_quietly(&mut on_gpu(gpu, &program)), Vec::from_iter(recorded.lines()));
    }
}

#[test]
fn printf() {
    prints_as_on_nvidia("printf");
}

#[test]
fn malloc_and_free() {
    prints_as_on_nvidia("heap");
}

#[test]
fn printf_from_many_threads_wraps_its_buffer_and_reports_overflow() {
    let scratch = Scratch::new();
    let (lines, stderr) = printed(&mut on_gpu(GPU, &scratch.program("printf_flood.cu")));
    let of_round = |round: u32| {
        let mut found: Vec<_> =
            lines.iter().filter(|it| it.starts_with(&format!("{round} "))).collect();
        found.sort();
        found
    };
    let whole =
        |round, threads| Vec::from_iter((0..threads).map(|it| format!("{round} thread {it:04}")));
    for round in [0, 1, 2, 4] {
        assert_eq!(of_round(round), Vec::from_iter(&whole(round, 70)));
    }
    let (flood, all) = (of_round(3), whole(3, 2000));
    assert!(flood.len() >= 70 && flood.iter().all(|line| all.contains(line)), "{flood:?}");
    assert_eq!(lines.len(), 4 * 70 + flood.len());
    // The host may read fast enough to lose nothing, but it must say so if it does.
    assert_eq!(stderr.contains("cudaLimitPrintfFifoSize"), flood.len() < all.len(), "{stderr}");
}

#[test]
fn a_failed_assert_or_a_trap_is_sticky_and_hangs_nothing() {
    let scratch = Scratch::new();
    let program = scratch.program("faults.cu");
    let message = |thread| {
        format!(
            "faults.cu:103: void assert_before_barrier(int): block: [0,1,0], thread: [{thread},0,0] \
             Assertion `blockIdx.y == 0 || threadIdx.x < bound` failed."
        )
    };
    for gpu in RDNA2_AND_RDNA3 {
        let (lines, stderr) = printed(on_gpu(gpu, &program).arg("assert"));
        assert_eq!(lines, ["holding: 0", "last words", "failing: 710", "afterwards: 710"]);
        let mut messages = Vec::from_iter(stderr.lines());
        messages.sort_unstable();
        assert_eq!(messages, [94, 95].map(message));

        let (lines, _) = printed(on_gpu(gpu, &program).arg("trap"));
        assert_eq!(lines, ["holding: 0", "failing: 719", "afterwards: 719"]);
    }
}
