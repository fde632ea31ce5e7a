//! Recursion and `alloca` get the stack that the limit asks for, and fail cleanly beyond it.

use test_support::RDNA2_AND_RDNA3;

use super::*;

#[test]
fn the_stack_is_as_large_as_its_limit_and_no_overflow_aborts() {
    const RIGHT: (&str, &str) = ("limit 0, copy 0, right 40", "");
    const OVERFLOWS: (&str, &str) = ("limit 0, copy 700, right 0", "stack overflowed");
    let cases = [
        ("simple 60", RIGHT),
        ("simple 1000 32768", RIGHT),
        ("simple 5000 131072", RIGHT),
        ("simple 100000", OVERFLOWS),
        ("simple 100000 250000", OVERFLOWS),
        ("simple 60 400000", ("limit 2, copy 0, right 40", "cannot have 400000 bytes")),
        ("mutual 5 32768", RIGHT),
        ("mutual 50", OVERFLOWS),
        ("alloca 100", RIGHT),
        ("alloca 4000 32768", RIGHT),
        ("alloca 1000000", OVERFLOWS),
        ("large-kernel 60", RIGHT),
        ("large-kernel 100000", OVERFLOWS),
    ];
    let scratch = Scratch::new();
    let program = scratch.program("stack.cu");
    for gpu in RDNA2_AND_RDNA3 {
        for (arguments, (output, message)) in cases {
            let (lines, stderr) = printed(on_gpu(gpu, &program).args(arguments.split(' ')));
            assert_eq!(lines, [output], "{gpu}, {arguments}: {stderr}");
            assert_says(&stderr, message);
        }
    }
}
