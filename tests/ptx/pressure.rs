//! Arithmetic that the translator reorders, to save registers.

use std::fmt::Write;

use super::*;

const ROWS: u64 = 4;
const COLUMNS: u64 = 6;
const DEPTH: u64 = 64;
/// Where B starts among the shared words, of which number `n` is `n % 7`.
const B: u64 = ROWS * DEPTH;

/// A product of tiles, which has all of A in 256 registers. `midway` comes after its first column.
fn product(midway: &str) -> String {
    let mut body = String::from(
        ".shared .f32 words[1024]; .reg .f32 a<256>, b, c<24>, total; .reg .u32 t, n, r, s;
        .reg .u64 w; .reg .pred p; mov.u32 t, %tid.x; mov.u32 s, words; mov.u32 n, t;
        fill: rem.u32 r, n, 7; cvt.rn.f32.u32 b, r; mad.lo.u32 r, n, 4, s; st.shared.f32 [r], b;
        add.u32 n, n, 8; setp.lt.u32 p, n, 1024; @p bra fill;
        mad.lo.u32 s, t, 4, s; bar.sync 0; mov.f32 total, 0.0;",
    );
    let load = |register: String, at: u64| format!("ld.shared.f32 {register}, [s + {}];", 4 * at);
    body.extend((0..ROWS * COLUMNS).map(|at| load(format!("c{at}"), at)));
    body += "bar.sync 0;";
    body.extend((0..B).map(|at| load(format!("a{at}"), at)));
    for column in 0..COLUMNS {
        for step in 0..DEPTH {
            body += &load("b".into(), B + step * COLUMNS + column);
            for row in 0..ROWS {
                let (a, c) = (step * ROWS + row, column * ROWS + row);
                writeln!(body, "fma.rn.f32 c{c}, a{a}, b, c{c};").unwrap();
            }
        }
        body += if column == 0 { midway } else { "" };
    }
    body += "bar.sync 0;";
    body.extend((0..ROWS * COLUMNS).map(|at| format!("fma.rn.f32 total, c{at}, {at}.0, total;")));
    body += "cvt.rni.u64.f32 w, total; mad.wide.u32 %rd0, t, 8, %rd0; st.u64 [%rd0], w;";
    SEVEN.replace("st.u64 [%rd0], 7;", &body)
}

#[test]
fn a_product_is_reordered_so_that_it_does_not_spill_but_no_load_passes_a_store() {
    let total = |thread: u64| {
        let word = |at: u64| (thread + at) % 7;
        let element = |at: u64| {
            let term = |step| word(step * ROWS + at % ROWS) * word(B + step * COLUMNS + at / ROWS);
            word(at) + (0..DEPTH).map(term).sum::<u64>()
        };
        (0..ROWS * COLUMNS).map(|at| at * element(at)).sum()
    };
    let words: [u64; 32] = std::array::from_fn(|at| if at < 8 { total(at as u64) } else { 0 });
    let scratch = Scratch::new();
    let plain = scratch.write("plain.ptx", product(""));
    let overwriting = scratch.write("overwriting.ptx", product("st.shared.f32 [s + 800], 9.0;"));
    let mut run = launcher(&[&plain, &overwriting].map(|file| request("data", file, "k")));
    let lines = printed_quietly(run.env("CUPRITE_RECOMPILE", "off"));
    assert_eq!(lines, [format!("{words:?}"), format!("{words:?}")]);

    let mut compile = test_support::cuprite();
    compile.args(["compile", "--gpu", GPU, "--block", "8", "--emit", "asm"]).arg(plain);
    let assembly = output_of(&mut compile).unwrap();
    assert!(assembly.contains(".vgpr_spill_count: 0"), "{assembly}");
}
