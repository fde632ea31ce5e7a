//! Random programs that parse, so that mutants reach lowering and the passes.

use std::sync::LazyLock;

use fastrand::Rng;

use crate::{HEADER, pick};

pub static EXAMPLES: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("../instructions.txt").lines().collect());
static MODIFIERS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    EXAMPLES.iter().flat_map(|example| mnemonic(example).split('.').skip(1)).collect()
});

const LABELS: usize = 3;
const OPERANDS: &str = "p;!q;h;r;s;d;e;w;_;0;1;-1;31;64;0x80000000;0x7fffffffffffffff;0f7FC00000;\
    1.5;%tid.x;%laneid;%clock64;f;stack;tile;tile+4;[d];[r];[stack+4];[tile+-8];[in+4];[0];r|p;\
    r.b1;{r};{r, s};{h, h};{d, e};{r, _, 1, s};(r);()";
/// What the passes look for: addresses, waits, and values that differ between lanes.
const COMMON: &str = "mov.u64 d, stack;mov.u64 e, tile;cvta.local.u64 d, d;cvta.shared.u64 e, e;\
    cvta.to.global.u64 d, e;selp.b64 d, d, e, p;mad.wide.u32 d, r, 4, d;add.s64 e, e, 4;\
    sub.s64 e, d, e;ld.u64 e, [d];st.u64 [d], e;ld.u32 r, [e];st.local.v2.u32 [stack+8], {r, s};\
    ld.local.u8 h, [stack+9];ld.volatile.u32 r, [d];atom.cas.b32 s, [e], r, s;bar.sync 0;\
    barrier.sync 1, 64;shfl.sync.down.b32 s, r, 1, 31, -1;shfl.sync.idx.b32 r, s, r, 31, s;\
    setp.lt.u32 p, r, s;setp.ne.u32 q, s, 0;mov.u32 r, %tid.x;add.u32 s, s, 1;\
    mul.f32 r, r, s;add.f32 s, r, s;call.uni f, (r);ret;exit;\
    ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r, s}, [tile];\
    mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r, s}, {r, s, s, r}, {s, r}, {r, s}";

fn mnemonic(example: &str) -> &str {
    example.split(' ').next().unwrap()
}

fn one_of(random: &mut Rng, list: &'static str) -> &'static str {
    pick(random, &list.split(';').collect::<Vec<_>>())
}

/// An example with one modifier or operand added, dropped or replaced.
fn mutated_example(random: &mut Rng) -> String {
    let example = pick(random, &EXAMPLES);
    let mut modifiers: Vec<_> = mnemonic(example).split('.').collect();
    let mut operands: Vec<_> = example[mnemonic(example).len()..].split(',').collect();
    let (parts, first, new) = match random.bool() {
        true => (&mut modifiers, 1, pick(random, &MODIFIERS)),
        false => (&mut operands, 0, one_of(random, OPERANDS)),
    };
    let at = random.usize(first..=parts.len());
    let (dropped, added) = pick(random, &[(0, 1), (1, 0), (1, 1), (1, 1)]);
    parts.splice(at..parts.len().min(at + dropped), [new].into_iter().take(added));
    format!("{} {}", modifiers.join("."), operands.join(","))
}

fn body(random: &mut Rng, length: usize) -> String {
    let statement = |random: &mut Rng| {
        let instruction = match random.usize(..24) {
            0 => mutated_example(random),
            1..3 => pick(random, &EXAMPLES).into(),
            3..8 => format!("bra L{}", random.usize(..LABELS)),
            _ => one_of(random, COMMON).into(),
        };
        format!("{}{instruction};\n", pick(random, &["", "", "@p ", "@!q "]))
    };
    let mut lines: Vec<_> = (0..random.usize(..length)).map(|_| statement(random)).collect();
    for label in 0..LABELS {
        lines.insert(random.usize(..=lines.len()), format!("L{label}:\n"));
    }
    lines.concat()
}

/// A module whose kernel and function have these statements, and keep their results.
pub fn module(kernel: &str, function: &str) -> String {
    let framed = |statements| {
        format!(
            "{{ .reg .pred p, q; .reg .b16 h; .reg .b32 r, s; .reg .b64 d, e; .reg .b128 w;
            .local .align 16 .b8 stack[32]; targets: .branchtargets next, next;
            ld.global.v2.u64 {{d, e}}, [out]; ld.global.v2.u32 {{r, s}}, [d];
            setp.eq.u32 p|q, r, %laneid;\n{statements}
            next: @p st.global.v2.u32 [d], {{r, s}}; st.global.u16 [e], h; ret; }}\n"
        )
    };
    format!(
        "{HEADER}.global .align 16 .u64 out[2]; .shared .align 16 .b8 tile[256];
        .func f(.reg .b32 x) {} .entry k(.param .u64 in) {}",
        framed(function),
        framed(kernel)
    )
}

pub fn program(random: &mut Rng) -> Vec<u8> {
    match random.bool() {
        true => module(&(mutated_example(random) + ";"), ""),
        false => module(&body(random, 24), &body(random, 8)),
    }
    .into()
}
