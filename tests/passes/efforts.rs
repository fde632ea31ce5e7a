//! Quick code and full code give the same results, in a kernel with every shape that the worker cuts up.

use test_support::{RDNA2_AND_RDNA3, dist, emulated};

use crate::directed::Directed;
use crate::{directed_case, write_suite};

const LOOPS: u32 = 30;
const EXITS: u32 = 100;
const STORES: u32 = 1200;
const APPROXIMATIONS: [&str; 7] = ["rcp", "rsqrt", "sqrt", "sin", "cos", "lg2", "ex2"];
const OPERANDS: [f32; 4] = [0.7, 3.0, 5.3, 11.9];

fn repeated(count: u32, text: impl Fn(u32) -> String) -> String {
    (0..count).map(text).collect()
}

/// Counts in `%out` the approximations of a constant that differ from those of the same number when
/// it comes from memory. One constant is plain, and only a loop's unrolling shows the other.
fn approximations() -> String {
    let of_operand = |(at, operand): (usize, &f32)| {
        let compare = |name| {
            format!(
                "{name}.approx.ftz.f32 %r3, %r0; {name}.approx.ftz.f32 %r4, %r1; {name}.approx.ftz.f32 %r5, %r2;
                setp.ne.b32 %p, %r3, %r4; setp.ne.or.b32 %p, %r3, %r5, %p; @%p add.u32 %out, %out, 1;\n"
            )
        };
        format!(
            "mov.b32 %r1, {bits}; st.volatile.global.b32 [%own], %r1; ld.volatile.global.b32 %r0, [%own];
            mov.b32 %r2, 0; mov.b32 %r3, 0;
            TWICE{at}: xor.b32 %r2, %r2, %r3; add.u32 %r3, %r3, %r1; setp.ne.u32 %p, %r2, %r1; @%p bra TWICE{at};
            {}",
            APPROXIMATIONS.map(compare).concat(),
            bits = operand.to_bits(),
        )
    };
    OPERANDS.iter().enumerate().map(of_operand).collect()
}

fn body() -> String {
    let loops = repeated(LOOPS, |at| {
        format!(
            "add.u32 %r1, %r1, %t;
            LOOP{at}: mad.lo.u32 %out, %out, 3, %r0; add.u32 %r0, %r0, 7; setp.lt.u32 %p, %r0, %r1;
            @%p bra LOOP{at};\n"
        )
    });
    let stores = repeated(STORES, |at| {
        format!(
            "ld.volatile.global.b32 %r0, [%own + {}]; mad.lo.u32 %out, %out, 5, %r0;
            st.volatile.global.b32 [%own + {}], %out;\n",
            4 + at % 7 * 4,
            4 + (at + 3) % 7 * 4
        )
    });
    // `%r2` is set among the exits and read far behind them. The lanes that are left vote.
    let exits = repeated(EXITS, |at| {
        let keep = if at % 40 == 5 { "mov.b32 %r2, %out;" } else { "" };
        format!(
            "setp.eq.u32 %p, %r1, {at}; vote.sync.ballot.b32 %r0, !%p, %r3; @%p bra END;
            mov.b32 %r3, %r0; mad.lo.u32 %out, %out, 9, %r2; xor.b32 %out, %out, %r3; {keep}\n"
        )
    });
    format!(
        "{} mov.b32 %r0, 0; mov.b32 %r1, 0; {loops} {stores}
        mul.lo.u32 %r1, %t, 2; mov.b32 %r2, 1; mov.b32 %r3, -1; {exits} END:",
        approximations()
    )
}

fn expected(thread: u32) -> u32 {
    let mad = |a: u32, b, c| a.wrapping_mul(b).wrapping_add(c);
    let (mut out, mut counter) = (0, 0);
    for at in 0..LOOPS {
        loop {
            (out, counter) = (mad(out, 3, counter), counter + 7);
            if counter >= (at + 1) * thread {
                break;
            }
        }
    }
    let mut words = [0; 7];
    for at in 0..STORES as usize {
        out = mad(out, 5, words[at % 7]);
        words[(at + 3) % 7] = out;
    }
    let mut kept = 1;
    for at in 0..EXITS.min(2 * thread) {
        let stays = |lane: &u32| 2 * (thread / 32 * 32 + lane) > at;
        out = mad(out, 9, kept) ^ (0..32).filter(stays).map(|lane| 1 << lane).sum::<u32>();
        if at % 40 == 5 {
            kept = out;
        }
    }
    out
}

#[test]
fn quick_and_full_code_give_the_same_results() {
    let case = directed_case(&Directed { name: "every cut", body: &body(), expected });
    for gpu in RDNA2_AND_RDNA3 {
        let suite = write_suite("efforts", gpu, std::slice::from_ref(&case));
        for (recompile, is_quick) in [("background", true), ("off", false)] {
            let mut run = emulated(gpu);
            run.env("CUPRITE_RECOMPILE", recompile).env("CUDA_CACHE_DISABLE", "1");
            run.env("CUPRITE_LOG", "debug").arg("--").arg(dist("bin/cuprite"));
            let output = run.args(["selftest", "--suite"]).arg(&suite).output().unwrap();
            let log = [output.stdout, output.stderr].concat();
            let log = String::from_utf8_lossy(&log);
            assert!(output.status.success(), "{gpu}, {recompile}: {log}");
            assert_eq!(log.contains("quickly in"), is_quick, "{gpu}, {recompile}: {log}");
        }
    }
}
